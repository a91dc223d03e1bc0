#include "pipeline/render.h"

#include "pipeline/bands.h"
#include "pipeline/levels.h"
#include "pipeline/source.h"
#include "pipeline/taps.h"
#include "pipeline/warp_plan.h"
#include "pipeline/warp_spans.h"

// A warp's plan depends on the pixels, and a copy's costs next to nothing.
static void make_plan(tt_sample *sample, int top, int bottom, bool is_repeat) {
    tt_producer producer = sample->image.producer;
    if (producer == TT_WARP)
        tt_plan_warp(sample, top, bottom, &sample->plan.warp);
    else if (producer == TT_FILTER && !is_repeat)
        sample->plan.filter = tt_plan_filter(sample, top);
    else if (producer == TT_HALVE && !is_repeat)
        sample->plan.halving = tt_plan_halving(sample, top);
    else if (producer == TT_COPY)
        sample->plan.copy = tt_plan_copy(sample, false, false);
}

static void produce(tt_sample *sample, const tt_band *band) {
    const tt_plan *plan = &sample->plan;
    const tt_image *image = &sample->image;
    const tt_kernels *kernels = sample->kernels;
    if (image->producer == TT_WARP)
        return kernels->warp(plan->warp.view, &image->warp, &plan->warp, band);
    tt_view readable;
    const tt_view *view = &image->view;
    if (image->end) {
        readable = tt_readable_view(sample, band);
        view = &readable;
    }
    if (image->producer == TT_COPY)
        kernels->copy(view, &plan->copy, band);
    else if (image->producer == TT_FILTER)
        (plan->filter.pickers ? kernels->short_filter : kernels->filter)(view, &plan->filter, band);
    else if (image->producer == TT_HALVE)
        kernels->halve(view, &plan->halving, band);
    else
        kernels->sharpen(view, image->sharpness, image->sharpness_limit, band);
}

// Pixels that are stored as uint16 may be warped as floats, with any fill. Those stored as bytes may not.
static bool keeps_range(const tt_image *image) {
    bool fits = image->producer == TT_WARP;
    for (int i = 0; fits && i < image->view.channels; i++)
        fits = image->warp.fill[i] >= 0 && image->warp.fill[i] <= UINT16_MAX;
    return fits || tt_is_filtered(image);
}

// A producer streams its own results only if they are floats, in rows of whole lines, that nothing
// comes back to. Streaming parts of lines to several planes or rows by turns is up to four times slower than
// not streaming.
static bool producer_streams(const tt_sample *sample, const tt_target *target, bool is_planned) {
    const tt_image *image = &sample->image;
    bool takes_turns = image->producer == TT_WARP     ? image->view.channels > 1
                       : image->producer == TT_FILTER ? is_planned && !sample->plan.filter.pickers
                                                      : tt_is_packed(&image->view);
    return (sample->kernels->lanes == TT_MAX_LANES || !takes_turns) && target->distance == TT_STREAMED &&
           target->dtype == TT_FLOAT && !image->effect_count && image->producer != TT_HALVE &&
           ((uintptr_t)target->data | image->width * sizeof(float)) % 64 == 0;
}

// Whether the producer writes the result itself, and not a band in scratch.
static bool writes_directly(const tt_sample *sample, const tt_target *target) {
    const tt_image *image = &sample->image;
    if (!target->data || tt_is_interleaved(image, target))
        return false;
    if (target->dtype != TT_FLOAT)
        return target->dtype == image->view.dtype && !image->scaling.gain && !image->effect_count &&
               keeps_range(image);
    // A warp's arithmetic hides what ordinary stores cost, so a second pass would only add to it. So does a
    // filter's, on narrow targets.
    bool is_busy = image->producer == TT_WARP || (image->producer != TT_COPY && !image->effect_count &&
                                                  sample->kernels->lanes < TT_MAX_LANES);
    return target->distance != TT_STREAMED || is_busy || producer_streams(sample, target, false) ||
           !tt_outlet_streams(image, target);
}

// Makes rows [top, end) in the target itself or, if there is an outlet, by way of that.
TT_INLINE void make_bands(tt_sample *sample, const tt_target *target, tt_outlet *outlet, tt_band *band,
                          int band_rows, int top, int end) {
    const tt_image *image = &sample->image;
    for (band->top = top; band->top < end; band->top += band->rows) {
        band->rows = TT_MIN(band_rows, end - band->top);
        if (!outlet)
            band->data =
                (uint8_t *)target->data + (ptrdiff_t)band->top * band->width * tt_itemsize(band->dtype);

        produce(sample, band);
        for (int i = 0; i < image->effect_count; i++)
            image->effects[i].apply(band, &image->effects[i]);
        if (outlet && target->data) {
            outlet->is_last = band->top + band->rows >= end;
            tt_store_band(sample, target, band, outlet);
        }
    }
}

void tt_render(tt_sample *sample, const tt_target *target) {
    const tt_image *image = &sample->image;
    if (image->producer == TT_WARP)
        tt_narrow_warp(&sample->image);
    if (image->unread)
        tt_source_read(sample);
    if (tt_may_take_levels(image, target) && tt_render_levels(sample, target))
        return;
    tt_band band = {.dtype = TT_FLOAT,
                    .channels = image->view.channels,
                    .width = image->width,
                    .scaling = image->scaling};
    bool is_in_place = writes_directly(sample, target);
    int band_rows = tt_rows_per_band(image, !is_in_place || image->effect_count);
    // The general filter's bands are whole vectors of rows, and it is chosen only as it is planned.
    int unit = image->producer == TT_FILTER ? TT_MAX_LANES : band_rows;
    int top = tt_part_start(image->height, unit, target->part, target->parts);
    int end = tt_part_start(image->height, unit, target->part + 1, target->parts);
    make_plan(sample, top, end, target->is_repeat);
    if (image->producer == TT_FILTER && !sample->plan.filter.pickers)
        band_rows = TT_MIN(tt_padded(band_rows), image->height);

    tt_outlet outlet;
    if (is_in_place) {
        band.plane_stride = (ptrdiff_t)image->height * band.width;
        band.dtype = target->dtype;
        band.distance =
            producer_streams(sample, target, true) ? TT_STREAMED : TT_MIN(target->distance, TT_FAR);
    } else {
        outlet = tt_open_outlet(sample, target, band_rows, &band);
    }
    int passes =
        image->producer == TT_WARP && is_in_place && !image->effect_count && tt_warps_planes_apart(image)
            ? band.channels
            : 1;
    for (int pass = 0; pass < passes; pass++) {
        if (passes > 1) {
            sample->plan.warp.first_channel = pass;
            sample->plan.warp.end_channel = pass + 1;
        }
        make_bands(sample, target, is_in_place ? NULL : &outlet, &band, band_rows, top, end);
    }
}
