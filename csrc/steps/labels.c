// Steps on targets.
#include "steps/step.h"

// Arguments: the number of classes. The image is one stored value, a label.
static void one_hot(tt_call *call) {
    tt_sample *sample = call->sample;
    int classes = tt_argument(call);
    float label;
    if (sample->image.unread || !tt_image_is_stored(&sample->image))
        tt_fail(sample, TT_BAD_PROGRAM, 0);
    sample->kernels->convert(sample->image.view.data, sample->image.view.dtype, &label, TT_FLOAT, 1);
    sample->is_particular = true;
    if (!(label >= 0 && label < classes))
        tt_fail(sample, TT_BAD_LABEL, label);
    float *row =
        memset(tt_reserve(sample, TT_SLOT_TOTALS, classes * sizeof(float)), 0, classes * sizeof(float));
    row[(int)label] = 1;
    tt_image_reset(&sample->image, tt_planar_view(row, TT_FLOAT, 1, 1, classes));
}

// Masks travel as floats, which must hold their values exactly. One that they rounded is still too large.
static void check_mask(tt_call *call) {
    const float *range = tt_measure_ranges(call->sample);
    if (range[0] <= -0x1p24f || range[1] >= 0x1p24f)
        tt_fail(call->sample, TT_BAD_MASK, range[1] >= 0x1p24f ? range[1] : range[0]);
}

const tt_step_kind tt_label_steps[] = {{"one_hot", one_hot}, {"check_mask", check_mask}, {NULL, NULL}};
