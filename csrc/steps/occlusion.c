// Steps that hide part of the image.
#include "steps/step.h"

// Arguments: top and left, drawn; height, width, fill.
static void cutout(tt_call *call) {
    int top = tt_draw(call);
    int left = tt_draw(call);
    int height = tt_argument(call);
    int width = tt_argument(call);
    tt_image_fill(call->sample, (tt_rectangle){top, left, top + height, left + width}, tt_per_channel(call));
}

// Arguments: those of tt_draw_box; fill.
static void erase(tt_call *call) {
    tt_rectangle box;
    if (tt_draw_box(call, 1, &box))
        tt_image_fill(call->sample, box, tt_per_channel(call));
}

// Arguments: those of tt_draw_box; the largest value of uniform noise, or 0 for standard normal noise.
static void erase_with_noise(tt_call *call) {
    const tt_kernels *kernels = call->sample->kernels;
    tt_rectangle box;
    if (!tt_draw_box(call, 1, &box))
        return;
    float limit = tt_argument(call);
    tt_effect *effect = tt_add_noise(call, kernels->fill_with_noise, limit, 0);
    effect->area = box;
    if (limit == 0)
        tt_add_noise(call, kernels->add_normal_noise, 1, 0)->area = box;
}

const tt_step_kind tt_occlusion_steps[] = {
    {"cutout", cutout},
    {"erase", erase},
    {"erase_with_noise", erase_with_noise},
    {NULL, NULL},
};
