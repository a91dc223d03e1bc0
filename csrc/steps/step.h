// A step of a program, and how it reads its arguments. typedtensor/transforms writes them, in the order
// that each step's comment gives.
#pragma once

#include "pipeline/image.h"
#include "pipeline/random.h"

typedef struct tt_step tt_step;

typedef struct {
    tt_sample *sample;
    const tt_step *step;
    int next_argument;
    tt_random random;
} tt_call;

typedef void tt_step_function(tt_call *call);

struct tt_step {
    tt_step_function *run;
    uint32_t stream;
    double probability;
    const double *arguments;
    const float *float_arguments; // the same values
    int argument_count;
    const tt_step *children;
    int child_count;
};

typedef struct {
    const char *name;
    tt_step_function *run;
} tt_step_kind;

// Null if there is none.
tt_step_function *tt_find_step(const char *name);

tt_step_function tt_round_step, tt_scale_original_step;

void tt_run_step(tt_sample *sample, const tt_step *step);

TT_INLINE int tt_take_arguments(tt_call *call, int count) {
    if (count > call->step->argument_count - call->next_argument)
        tt_fail(call->sample, TT_BAD_PROGRAM, 0);
    call->next_argument += count;
    return call->next_argument - count;
}

TT_INLINE double tt_argument(tt_call *call) {
    return call->step->arguments[tt_take_arguments(call, 1)];
}

TT_INLINE const float *tt_per_channel(tt_call *call) {
    return call->step->float_arguments + tt_take_arguments(call, call->sample->image.view.channels);
}

// Using the generator makes the description particular to this sample.
TT_INLINE tt_random *tt_generator(tt_call *call) {
    call->sample->is_particular = true;
    return &call->random;
}

// Draws from a distribution: (0, low, high) is uniform, (-1, low, high) is uniform over the whole numbers
// from low to high, and (n, ...) is one of the n values that follow.
TT_INLINE double tt_draw(tt_call *call) {
    int kind = (int)tt_argument(call);
    const double *values = call->step->arguments + tt_take_arguments(call, kind > 0 ? kind : 2);
    if (kind > 0)
        return values[tt_random_below(tt_generator(call), kind)];
    if (kind < 0)
        return values[0] + tt_random_below(tt_generator(call), (int)(values[1] - values[0]) + 1);
    return values[0] + (values[1] - values[0]) * tt_random_unit(tt_generator(call));
}

// Arguments: the area as a share of the image, and the logarithm of width over height, both drawn.
// Finds a place for such a box at most `margin` short of the image's sides; false if ten draws do not fit.
bool tt_draw_box(tt_call *call, int margin, tt_rectangle *box);

// Inputs and targets share it, so it is drawn before either is made.
tt_mixing tt_draw_mixing(tt_sample *sample, const tt_step *step, int64_t position);

// Adds one of the noise effects, with fresh keys.
tt_effect *tt_add_noise(tt_call *call, tt_effect_kernel *kernel, float amount, float offset);

// The lowest value of each channel, and then the highest of each. Lasts until the next measurement.
const float *tt_measure_ranges(tt_sample *sample);
