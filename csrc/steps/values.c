// Steps that change the units or the precision of values.
#include "pipeline/source.h"
#include "steps/step.h"

// Arguments: each channel's gain, then each one's bias.
static void scale(tt_call *call) {
    const float *gain = tt_per_channel(call);
    tt_image_scale(call->sample, (tt_scaling){gain, tt_per_channel(call)});
}

// The same for each column, with each list going on from its start for TT_MAX_LANES more.
static void scale_columns(tt_call *call) {
    tt_sample *sample = call->sample;
    int length = sample->image.width + TT_MAX_LANES;
    const float *gain = call->step->float_arguments + tt_take_arguments(call, 2 * length);
    tt_image_add_effect(sample, sample->kernels->scale_columns)->scaling = (tt_scaling){gain, gain + length};
}

// `step` is a constant.
TT_INLINE void scale_run(int step, const double *values, ptrdiff_t count, double gain, double bias,
                         float *scaled) {
    for (ptrdiff_t i = 0; i < count; i++)
        scaled[i] = values[i * step] * gain + bias;
}

// A first step for sources that floats do not hold exactly, where the mean may be most of a value.
// Arguments: how many equal parts the sample has; each part's gain, then each one's bias.
void tt_scale_original_step(tt_call *call) {
    tt_sample *sample = call->sample;
    const tt_view view = sample->image.unread ? tt_unread_pixels(sample) : sample->image.view;
    const int parts = tt_argument(call);
    const double *gain = call->step->arguments + tt_take_arguments(call, 2 * parts), *bias = gain + parts;
    if (tt_fits_float(view.dtype) || (view.pixel_step > 1 && parts != view.channels))
        tt_fail(sample, TT_BAD_PROGRAM, 0);
    const ptrdiff_t count = (ptrdiff_t)view.channels * view.height * view.width;
    const double *stored = (const double *)view.data;
    if (view.dtype != TT_DOUBLE || (uintptr_t)stored % sizeof(double)) {
        double *widened = tt_reserve(sample, TT_SLOT_TOTALS, count * sizeof(double));
        sample->kernels->convert(stored, view.dtype, widened, TT_DOUBLE, count);
        stored = widened;
    }
    float *floats = tt_reserve(sample, TT_SLOT_CONVERTED, count * sizeof(float));
    // Several parts of one channel are those of each row.
    const ptrdiff_t period = view.channels == 1 && parts > 1 ? view.width : count, length = period / parts;
    for (float *row = floats; row < floats + count; row += period, stored += period) {
        for (ptrdiff_t i = 0; length == 1 && i < parts; i++)
            row[i] = stored[i] * gain[i] + bias[i];
        for (ptrdiff_t i = 0; length > 1 && i < parts; i++)
            view.pixel_step == 1
                ? scale_run(1, stored + i * length, length, gain[i], bias[i], row + i * length)
            : view.pixel_step == 3 ? scale_run(3, stored + i, length, gain[i], bias[i], row + i * length)
                                   : scale_run(4, stored + i, length, gain[i], bias[i], row + i * length);
    }
    tt_image_reset(&sample->image, tt_planar_view(floats, TT_FLOAT, view.channels, view.height, view.width));
}

// Arguments: the lowest and the highest whole number.
void tt_round_step(tt_call *call) {
    tt_sample *sample = call->sample;
    float lowest = tt_argument(call);
    float highest = tt_argument(call);
    if (sample->image.is_bytes && lowest <= 0 && highest >= 255)
        return;
    tt_effect *effect = tt_image_add_effect(sample, sample->kernels->round);
    effect->offset = lowest;
    effect->limit = highest;
    sample->image.is_bytes = lowest >= 0 && highest <= 255;
}

const tt_step_kind tt_value_steps[] = {
    {"scale", scale},
    {"scale_columns", scale_columns},
    {"scale_original", tt_scale_original_step},
    {"round", tt_round_step},
    {NULL, NULL},
};
