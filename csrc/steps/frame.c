// Flips, crops and resizes.
#include "steps/step.h"

// Arguments: whether it is vertical.
static void flip(tt_call *call) {
    const tt_image *image = &call->sample->image;
    bool is_vertical = tt_argument(call);
    tt_axis rows = is_vertical ? (tt_axis){image->height - 1, -1} : (tt_axis){0, 1};
    tt_axis columns = is_vertical ? (tt_axis){0, 1} : (tt_axis){image->width - 1, -1};
    tt_image_select(call->sample, rows, columns, image->height, image->width);
}

static void crop_to(tt_call *call, int top, int left) {
    int height = tt_argument(call);
    int width = tt_argument(call);
    tt_padding padding = (int)tt_argument(call);
    tt_image_crop(call->sample, (tt_rectangle){top, left, top + height, left + width}, padding,
                  tt_per_channel(call));
}

// Arguments: top, left, height, width, padding, fill.
static void crop(tt_call *call) {
    int top = tt_argument(call);
    crop_to(call, top, tt_argument(call));
}

// The same, with top and left drawn.
static void random_crop(tt_call *call) {
    int top = tt_draw(call);
    crop_to(call, top, tt_draw(call));
}

// Arguments: height, width, the kind of filter.
static void resize(tt_call *call) {
    tt_axis_filter rows = {.length = tt_argument(call)};
    tt_axis_filter columns = {.length = tt_argument(call)};
    rows.kind = columns.kind = (int)tt_argument(call);
    if (rows.length != call->sample->image.height || columns.length != call->sample->image.width)
        tt_image_filter(call->sample, rows, columns);
}

// Arguments: those of tt_draw_box; the size of the central box to take if none fits; those of resize.
static void resized_crop(tt_call *call) {
    const tt_image *image = &call->sample->image;
    tt_rectangle box;
    bool fits = tt_draw_box(call, 0, &box);
    int height = tt_argument(call);
    int width = tt_argument(call);
    if (!fits) {
        int top = (image->height - height) / 2;
        int left = (image->width - width) / 2;
        box = (tt_rectangle){top, left, top + height, left + width};
    }
    tt_image_crop(call->sample, box, TT_EDGE, NULL);
    resize(call);
}

const tt_step_kind tt_frame_steps[] = {
    {"flip", flip},
    {"crop", crop},
    {"random_crop", random_crop},
    {"resize", resize},
    {"resized_crop", resized_crop},
    {NULL, NULL},
};
