#include "pipeline/render.h"

#include "pipeline/source.h"
#include "pipeline/taps.h"
#include "pipeline/warp_plan.h"

// 12 KiB, which leaves room in the first-level cache for the pixels being read.
#define TT_BAND_FLOATS 3072

static bool is_filtered(const tt_image *image) {
    return image->producer == TT_FILTER || image->producer == TT_HALVE;
}

static int rows_per_band(const tt_image *image, bool is_read_back) {
    if (image->producer == TT_WARP)
        return tt_warp_band_rows(image, is_read_back);
    ptrdiff_t row_floats = (ptrdiff_t)image->view.channels * image->width;
    if (row_floats * image->height <= TT_BAND_FLOATS)
        return image->height;
    int rows = TT_MAX(TT_BAND_FLOATS / row_floats, 1);
    // A filter's rows share work.
    return is_filtered(image) && !is_read_back ? TT_MIN(tt_padded(rows), image->height) : rows;
}

// The first row of a part: the start of the band nearest to its share of the rows.
static int part_start(int height, int band_rows, int part, int parts) {
    if (part == 0 || part >= parts)
        return part ? height : 0;
    int64_t unit = (int64_t)parts * band_rows;
    return TT_MIN(((int64_t)part * height + unit / 2) / unit * band_rows, height);
}

// Small images are fetched whole beforehand. In large ones, the hardware loses track of crops and flips.
static ptrdiff_t copy_ahead(const tt_image *image) {
    const tt_view *view = &image->view;
    ptrdiff_t row_size = (ptrdiff_t)image->width * view->pixel_step * tt_itemsize(view->dtype);
    if (row_size * image->height <= TT_PREFETCH_BYTES || image->height == 1)
        return 0;
    return (TT_PREFETCH_BYTES / row_size + 1) * image->rows.step * view->row_stride;
}

TT_INLINE tt_copy plan_copy(tt_sample *sample, bool needs_pickers) {
    const tt_image *image = &sample->image;
    tt_copy copy = {image->rows, image->columns, image->reflect, copy_ahead(image), NULL};
    if (needs_pickers || image->columns.step < 0 || image->columns.start < 0 ||
        image->columns.start + image->width > image->view.width) {
        copy.plan = tt_reserve(sample, TT_SLOT_PLAN, tt_copy_plan_size(image->width));
        sample->kernels->plan_copy(&image->view, &copy, image->width);
    }
    return copy;
}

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
        sample->plan.copy = plan_copy(sample, false);
}

// The view, with slack after the rows that the band is made from.
static tt_view readable_view(tt_sample *sample, const tt_band *band) {
    const tt_image *image = &sample->image;
    int top = image->view.height, bottom = 0;
    for (int y = band->top; y < band->top + band->rows; y++) {
        int first = y - 1, count = 3;
        if (image->producer == TT_FILTER) {
            first = sample->plan.filter.rows.first[y];
            count = sample->plan.filter.rows.count;
        } else if (image->producer == TT_HALVE) {
            first = 2 * (image->rows.start + image->rows.step * y) - 1;
            count = 4;
        } else if (image->producer == TT_COPY) {
            first =
                tt_fold_index(image->rows.start + image->rows.step * y, image->view.height, image->reflect);
            count = 1;
        }
        top = TT_MIN(top, first);
        bottom = TT_MAX(bottom, first + count);
    }
    return tt_readable_rows(sample, image->view, TT_MAX(top, 0), TT_MIN(bottom, image->view.height));
}

static void produce(tt_sample *sample, const tt_band *band) {
    const tt_plan *plan = &sample->plan;
    const tt_image *image = &sample->image;
    const tt_kernels *kernels = sample->kernels;
    if (image->producer == TT_WARP)
        return kernels->warp(&image->view, &image->warp, &plan->warp, band);
    tt_view readable;
    const tt_view *view = &image->view;
    if (image->end) {
        readable = readable_view(sample, band);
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
    return fits || is_filtered(image);
}

// A producer streams its own results only if they are floats, in rows of whole lines, that nothing
// comes back to. Streaming parts of lines to several planes by turns is up to four times slower than not
// streaming.
static bool producer_streams(const tt_sample *sample, const tt_target *target, bool is_planned) {
    const tt_image *image = &sample->image;
    bool takes_turns = image->producer == TT_WARP ? image->view.channels > 1
                       : image->producer == TT_FILTER
                           ? tt_is_packed(&image->view) && is_planned && !sample->plan.filter.pickers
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

static bool takes_pixels(const tt_image *image, const tt_target *target) {
    return target->data && target->dtype == TT_UINT8 &&
           (!tt_is_interleaved(image, target) || image->view.channels == 3 || image->view.channels == 4);
}

// Whether stored pixels only have to be moved, or covered with a fill.
static bool only_moves_pixels(const tt_sample *sample) {
    const tt_image *image = &sample->image;
    bool moves = image->producer == TT_COPY && image->is_bytes && image->view.dtype == TT_UINT8;
    for (int i = 0; i < image->effect_count; i++)
        moves &= image->effects[i].apply == sample->kernels->fill;
    return moves;
}

static void move_pixels(tt_sample *sample, const tt_target *target) {
    const tt_image *image = &sample->image;
    if (!target->is_repeat)
        sample->plan.copy = plan_copy(sample, true);
    // Bands of bytes hold four times the rows.
    int band_rows = 4 * rows_per_band(image, true);
    tt_band band = {.dtype = TT_UINT8, .channels = image->view.channels, .width = image->width};
    band.plane_stride = tt_is_interleaved(image, target) ? 0 : (ptrdiff_t)image->height * image->width;
    band.top = part_start(image->height, band_rows, target->part, target->parts);
    for (int end = part_start(image->height, band_rows, target->part + 1, target->parts); band.top < end;
         band.top += band.rows) {
        band.rows = TT_MIN(band_rows, image->height - band.top);
        band.data = (uint8_t *)target->data +
                    (ptrdiff_t)band.top * band.width * (band.plane_stride ? 1 : band.channels);
        tt_view view = image->end ? readable_view(sample, &band) : image->view;
        sample->kernels->copy_pixels(&view, &sample->plan.copy, &band);
        for (int i = 0; i < image->effect_count; i++)
            sample->kernels->fill_pixels(&band, &image->effects[i]);
    }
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
    if (takes_pixels(image, target) && only_moves_pixels(sample))
        return move_pixels(sample, target);
    tt_band band = {.dtype = TT_FLOAT,
                    .channels = image->view.channels,
                    .width = image->width,
                    .scaling = image->scaling};
    bool is_in_place = writes_directly(sample, target);
    int band_rows = rows_per_band(image, !is_in_place || image->effect_count);
    // The general filter's bands are whole vectors of rows, and it is chosen only as it is planned.
    int unit = image->producer == TT_FILTER ? TT_MAX_LANES : band_rows;
    int top = part_start(image->height, unit, target->part, target->parts);
    int end = part_start(image->height, unit, target->part + 1, target->parts);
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
