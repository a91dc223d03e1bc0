// Steps on targets, and the mixing that inputs and targets share.
#include "steps/step.h"

// Arguments: the number of classes. The image is one float, a label.
static void one_hot(tt_call *call) {
    tt_sample *sample = call->sample;
    int classes = tt_argument(call);
    float label = *tt_measure_ranges(sample);
    if (!(label >= 0 && label < classes))
        tt_fail(sample, TT_BAD_LABEL, label);
    float *row =
        memset(tt_reserve(sample, TT_SLOT_TOTALS, classes * sizeof(float)), 0, classes * sizeof(float));
    row[(int)label] = 1;
    tt_image_reset(&sample->image, tt_planar_view(row, TT_FLOAT, 1, 1, classes));
}

// Masks travel as floats, which must hold their values exactly.
static void check_mask(tt_call *call) {
    const float *range = tt_measure_ranges(call->sample);
    if (range[0] <= -0x1p24f || range[1] >= 0x1p24f)
        tt_fail(call->sample, TT_BAD_MASK, range[1] >= 0x1p24f ? range[1] : range[0]);
}

static double normal(tt_random *random) {
    double radius = sqrt(-2 * log(tt_random_unit(random)));
    return radius * cos(2 * M_PI * tt_random_unit(random));
}

// Marsaglia and Tsang's method. Small shapes give numbers that only a logarithm can hold.
static double log_gamma_variate(tt_random *random, double shape) {
    double boost = shape < 1 ? log(tt_random_unit(random)) / shape : 0;
    double centre = shape + (shape < 1) - 1.0 / 3;
    for (;;) {
        double x = normal(random);
        double root = 1 + x / sqrt(9 * centre);
        double cube = root * root * root;
        if (root > 0 && log(tt_random_unit(random)) < x * x / 2 + centre * (1 - cube + log(cube)))
            return log(centre * cube) + boost;
    }
}

static double beta(tt_random *random, double shape) {
    // Below this both logarithms can overflow, and the result is 0 or 1 already.
    shape = TT_MAX(shape, 1e-300);
    double first = log_gamma_variate(random, shape);
    return 1 / (1 + exp(log_gamma_variate(random, shape) - first));
}

// A box of about `share` of the area, centred anywhere and cut off at the borders.
static tt_rectangle draw_patch(tt_random *random, double share, int height, int width) {
    int y = tt_random_below(random, height);
    int x = tt_random_below(random, width);
    int half_height = (int)(sqrt(share) / 2 * height);
    int half_width = (int)(sqrt(share) / 2 * width);
    return (tt_rectangle){TT_MAX(y - half_height, 0), TT_MAX(x - half_width, 0),
                          TT_MIN(y + half_height, height), TT_MIN(x + half_width, width)};
}

// Arguments: whether this is the target; the alphas of Mixup and of CutMix, or 0; the input's height and
// width. An input and its target make the same draws.
static void mix(tt_call *call) {
    tt_sample *sample = call->sample;
    tt_random *random = tt_generator(call);
    if (!sample->partner)
        return;
    bool is_target = tt_argument(call);
    double mixup = tt_argument(call);
    double cutmix = tt_argument(call);
    int height = tt_argument(call);
    int width = tt_argument(call);
    bool is_cut = cutmix > 0 && (mixup == 0 || tt_random_unit(random) < 0.5);
    double kept = beta(random, is_cut ? cutmix : mixup);

    tt_effect *effect = tt_image_add_effect(sample, sample->kernels->blend);
    effect->values = sample->partner;
    effect->plane_stride = (ptrdiff_t)sample->image.height * sample->image.width;
    effect->amount = kept;
    if (!is_cut)
        return;
    tt_rectangle patch = draw_patch(random, 1 - kept, height, width);
    if (is_target) {
        effect->amount = 1 - (double)(patch.bottom - patch.top) * (patch.right - patch.left) / height / width;
    } else {
        effect->area = patch;
        effect->amount = 0;
    }
}

const tt_step_kind tt_label_steps[] = {
    {"one_hot", one_hot}, {"check_mask", check_mask}, {"mix", mix}, {NULL, NULL}};
