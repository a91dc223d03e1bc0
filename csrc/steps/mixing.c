// Mixup and CutMix. As an image is made, what the next one takes of it is kept, so each is made only once.
//
// Arguments: whether this is the target; the input's height and width; the chance of mixing; and the alphas
// of Mixup and of CutMix, or 0.
#include "steps/step.h"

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

tt_mixing tt_draw_mixing(tt_sample *sample, const tt_step *step, int64_t position) {
    tt_call call = {sample, step, 1, tt_random_at(sample->seed, sample->epoch, position, step->stream, NULL)};
    int height = tt_argument(&call);
    int width = tt_argument(&call);
    double probability = tt_argument(&call);
    double mixup = tt_argument(&call);
    double cutmix = tt_argument(&call);
    if (probability < 1 && tt_random_unit(&call.random) >= probability)
        return (tt_mixing){.kind = TT_UNMIXED};
    if (cutmix == 0 || (mixup > 0 && tt_random_unit(&call.random) >= 0.5))
        return (tt_mixing){.kind = TT_BLENDED, .share = beta(&call.random, mixup)};
    tt_rectangle patch = draw_patch(&call.random, 1 - beta(&call.random, cutmix), height, width);
    double pasted = (double)(patch.bottom - patch.top) * (patch.right - patch.left) / height / width;
    return (tt_mixing){.kind = TT_PASTED, .share = 1 - pasted, .patch = patch};
}

// The effect covers what `mixing` takes from a partner, which lies in one of two slots.
static void add_exchange(tt_sample *sample, tt_effect_kernel *kernel, const tt_mixing *mixing,
                         bool is_target) {
    const tt_image *image = &sample->image;
    tt_effect *effect = tt_image_add_effect(sample, kernel);
    effect->plane_stride = (ptrdiff_t)image->height * image->width;
    effect->values = effect->totals = tt_reserve(sample, TT_SLOT_MIX + mixing->turn,
                                                 image->view.channels * effect->plane_stride * sizeof(float));
    effect->amount = mixing->share;
    if (mixing->kind == TT_UNMIXED || (mixing->kind == TT_PASTED && !is_target)) {
        if (mixing->patch.bottom > image->height || mixing->patch.right > image->width)
            tt_fail(sample, TT_BAD_PROGRAM, 0);
        effect->area = mixing->patch;
        effect->amount = 0;
    }
}

// The effects are added even if they are empty, so that later steps round alike whatever the next sample is.
static void mix(tt_call *call) {
    tt_sample *sample = call->sample;
    bool is_target = tt_argument(call);
    if (!sample->mixing)
        tt_fail(sample, TT_BAD_PROGRAM, 0);
    sample->is_particular = true;
    add_exchange(sample, sample->kernels->keep, sample->mixing + 1, is_target);
    add_exchange(sample, sample->kernels->blend, sample->mixing, is_target);
}

const tt_step_kind tt_mixing_steps[] = {{"mix", mix}, {NULL, NULL}};
