#include "pipeline/levels.h"

#include "pipeline/bands.h"
#include "pipeline/image.h"

// Whether all effects are fills with bytes, which are then scaled as the pixels are.
static bool keeps_levels(const tt_sample *sample) {
    const tt_image *image = &sample->image;
    for (const tt_effect *effect = image->effects; effect < image->effects + image->effect_count; effect++)
        if (effect->apply != sample->kernels->fill || effect->scaling.gain != image->scaling.gain ||
            !tt_are_bytes(effect->values, image->view.channels))
            return false;
    return true;
}

// Whether each of the result's planes lies in the view as one run.
static bool is_in_order(const tt_image *image, int together) {
    const tt_view *view = &image->view;
    return !image->effect_count && view->pixel_step == together && (together == 1 || tt_is_packed(view)) &&
           view->row_stride == (ptrdiff_t)image->width * together && view->width == image->width &&
           image->columns.start == 0 && image->columns.step == 1 && image->rows.step == 1 &&
           image->rows.start >= 0 && image->rows.start + image->height <= view->height;
}

static void move_levels(const tt_sample *sample, const tt_view *view, const tt_band *band) {
    sample->kernels->copy_pixels(view, &sample->plan.copy, band);
    for (int i = 0; i < sample->image.effect_count; i++)
        sample->kernels->fill_pixels(band, &sample->image.effects[i]);
}

// The target has `together` channels side by side. Levels that need no moving are scaled where they lie.
static void make_bands(tt_sample *sample, const tt_target *target, int together, bool moves) {
    const tt_image *image = &sample->image;
    const ptrdiff_t row_length = (ptrdiff_t)image->width * together, itemsize = tt_itemsize(target->dtype);
    const ptrdiff_t plane_length = image->height * row_length;
    // Memory is idle while a band is moved, so a wider result takes fewer rows.
    const int band_rows =
        TT_MIN((moves ? 4 / (int)itemsize : 4) * tt_rows_per_band(image, true), image->height);
    tt_band band = {.dtype = TT_UINT8,
                    .plane_stride = together > 1 ? 0 : plane_length,
                    .channels = image->view.channels,
                    .width = image->width};
    const ptrdiff_t ahead = tt_copy_ahead(image);
    tt_levels run = {.ahead = moves ? 0 : ahead,
                     .channels = together,
                     .scaling = image->scaling,
                     .dtype = target->dtype,
                     .streams = target->distance == TT_STREAMED};
    if (moves && !target->is_repeat)
        sample->plan.copy = tt_plan_copy(sample, true, together != 4 && image->view.pixel_step == 1);
    // Even a repeat has another sample to fetch.
    sample->plan.copy.ahead = ahead;
    band.top = tt_part_start(image->height, band_rows, target->part, target->parts);
    for (int end = tt_part_start(image->height, band_rows, target->part + 1, target->parts); band.top < end;
         band.top += band.rows) {
        band.rows = TT_MIN(band_rows, image->height - band.top);
        run.count = band.rows * row_length;
        uint8_t *place = (uint8_t *)target->data + band.top * row_length * itemsize;
        tt_view view = image->end ? tt_readable_view(sample, &band) : image->view;
        if (moves) {
            run.data = band.data =
                target->dtype == TT_UINT8 ? place : tt_reserve(sample, TT_SLOT_BAND, run.count);
            move_levels(sample, &view, &band);
        } else {
            run.data = view.data + (image->rows.start + band.top) * view.row_stride;
        }
        for (run.first_channel = 0; target->dtype != TT_UINT8 && run.first_channel < band.channels;
             run.first_channel += together, run.data += view.channel_stride, place += plane_length * itemsize)
            sample->kernels->scale_levels(&run, place);
    }
}

bool tt_render_levels(tt_sample *sample, const tt_target *target) {
    const tt_image *image = &sample->image;
    const int together = tt_channels_together(image, target);
    const bool scales = target->dtype == TT_FLOAT || target->dtype == TT_HALF || target->dtype == TT_BFLOAT16;
    const bool moves = !scales || !is_in_order(image, together);
    // Planes are sorted as quickly on their way to floats.
    const bool suits = scales ? together > 1 || !moves : target->dtype == TT_UINT8 && !image->scaling.gain;
    // Samples that take no steps may be of any width, which the floats of a plan could not count.
    if (moves && image->width > TT_MAX_SIDE)
        return false;
    if (!suits || together == 2 || together > TT_MAX_PIXEL_STEP || !keeps_levels(sample))
        return false;
    make_bands(sample, target, together, moves);
    return true;
}
