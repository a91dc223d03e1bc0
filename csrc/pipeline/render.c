#include "pipeline/render.h"

#include "pipeline/taps.h"

// 16 KiB, which leaves room in the first-level cache for the pixels being read.
#define TT_BAND_FLOATS 4096

typedef union {
    tt_copy copy;
    tt_filter filter;
} tt_plan;

// A warp's rounding depends on where bands start, so this depends on the image's size alone.
static int rows_per_band(const tt_image *image) {
    ptrdiff_t channels = image->view.channels;
    if (channels * image->width * image->height <= TT_BAND_FLOATS)
        return image->height;
    ptrdiff_t grid_planes = image->producer == TT_WARP ? 2 : 0;
    return TT_MIN(TT_MAX(TT_BAND_FLOATS / ((channels + grid_planes) * image->width), 1), image->height);
}

static void plan_grid(tt_sample *sample, int rows) {
    tt_scratch *scratch = sample->scratch;
    int width = sample->image.width;
    ptrdiff_t size = tt_padded((ptrdiff_t)rows * width);
    if (scratch->grid_width != width || scratch->grid_size < size) {
        float *grid = tt_reserve(sample, TT_SLOT_GRID, 2 * size * sizeof(float));
        for (int i = 0, x = 0, y = 0; i < size; i++) {
            grid[i] = x - width / 2;
            grid[size + i] = y;
            if (++x == width) {
                x = 0;
                y++;
            }
        }
        scratch->grid_width = width;
        scratch->grid_size = size;
    }
    sample->image.warp.grid = scratch->slots[TT_SLOT_GRID].data;
    sample->image.warp.grid_size = scratch->grid_size;
}

// A warp reads all of its source at once, so it fetches the next one while it computes.
static void plan_prefetch(tt_sample *sample) {
    tt_warp *warp = &sample->image.warp;
    ptrdiff_t pixels = (ptrdiff_t)sample->image.height * sample->image.width;
    warp->upcoming = sample->upcoming_size ? sample->upcoming : warp->table;
    warp->upcoming_step =
        sample->upcoming_size ? TT_MIN((sample->upcoming_size + pixels / 2) / pixels, 8) : 0;
    sample->upcoming_size = 0;
}

// Small images are fetched whole beforehand. In large ones, the hardware loses track of crops and flips.
static ptrdiff_t copy_ahead(const tt_image *image) {
    const tt_view *view = &image->view;
    ptrdiff_t row_size = (ptrdiff_t)image->width * view->pixel_step * tt_itemsize(view->dtype);
    if (row_size * image->height <= TT_PREFETCH_BYTES || image->height == 1)
        return 0;
    return (TT_PREFETCH_BYTES / row_size + 1) * image->rows.step * view->row_stride;
}

static void make_plan(tt_sample *sample, int band_rows, tt_plan *plan) {
    tt_image *image = &sample->image;
    const tt_view *view = &image->view;
    switch (image->producer) {
    case TT_COPY:
        plan->copy = (tt_copy){image->rows, image->columns, image->reflect, copy_ahead(image), NULL};
        if (image->columns.step < 0 || image->columns.start < 0 ||
            image->columns.start + image->width > view->width) {
            plan->copy.plan = tt_reserve(sample, TT_SLOT_PLAN, tt_copy_plan_size(image->width));
            sample->kernels->plan_copy(view, &plan->copy, image->width);
        }
        break;
    case TT_WARP:
        plan_grid(sample, band_rows);
        image->warp.table = tt_reserve(sample, TT_SLOT_PLAN, tt_warp_table_size(view));
        sample->kernels->plan_warp(view, &image->warp);
        plan_prefetch(sample);
        break;
    case TT_FILTER:
        plan->filter = tt_plan_filter(sample);
        break;
    case TT_SHARPEN:
        break;
    }
}

static void produce(const tt_sample *sample, const tt_plan *plan, const tt_band *band) {
    const tt_image *image = &sample->image;
    switch (image->producer) {
    case TT_COPY:
        sample->kernels->copy(&image->view, &plan->copy, band);
        break;
    case TT_WARP:
        sample->kernels->warp(&image->view, &image->warp, band);
        break;
    case TT_FILTER:
        (plan->filter.pickers ? sample->kernels->short_filter : sample->kernels->filter)(&image->view,
                                                                                         &plan->filter, band);
        break;
    case TT_SHARPEN:
        sample->kernels->sharpen(&image->view, image->sharpness, image->sharpness_limit, band);
        break;
    }
}

static void store(tt_sample *sample, const tt_band *band, tt_target target) {
    const tt_kernels *kernels = sample->kernels;
    ptrdiff_t itemsize = tt_itemsize(target.dtype);
    ptrdiff_t start = (ptrdiff_t)band->top * band->width;
    ptrdiff_t count = (ptrdiff_t)band->rows * band->width;
    if (!target.channels_last) {
        for (ptrdiff_t channel = 0; channel < band->channels; channel++) {
            uint8_t *place =
                (uint8_t *)target.data + (channel * sample->image.height * band->width + start) * itemsize;
            kernels->convert(band->data + channel * band->plane_stride, TT_FLOAT, place, target.dtype, count);
        }
        return;
    }
    void *place = (uint8_t *)target.data + start * band->channels * itemsize;
    if (target.dtype == TT_FLOAT) {
        kernels->interleave(band, place);
        return;
    }
    float *interleaved = tt_reserve(sample, TT_SLOT_INTERLEAVED, count * band->channels * sizeof(float));
    kernels->interleave(band, interleaved);
    kernels->convert(interleaved, TT_FLOAT, place, target.dtype, count * band->channels);
}

void tt_render(tt_sample *sample, tt_target target) {
    const tt_image *image = &sample->image;
    tt_band band = {.channels = image->view.channels, .width = image->width, .scaling = image->scaling};
    int band_rows = rows_per_band(image);
    tt_plan plan;
    make_plan(sample, band_rows, &plan);
    if (image->producer == TT_FILTER && !plan.filter.pickers)
        band_rows = TT_MIN(tt_padded(band_rows), image->height);

    target.channels_last &= band.channels > 1;
    bool is_in_place = target.data && target.dtype == TT_FLOAT && !target.channels_last;
    if (is_in_place) {
        band.plane_stride = (ptrdiff_t)image->height * band.width;
        band.is_far = sample->is_far;
    } else {
        band.plane_stride = (ptrdiff_t)band_rows * band.width;
        band.data = tt_reserve(sample, TT_SLOT_BAND, band.channels * band.plane_stride * sizeof(float));
    }
    int end = image->height;
    if (target.parts > 1) {
        int64_t part_rows = ((image->height - 1) / band_rows / target.parts + 1) * (int64_t)band_rows;
        band.top = TT_MIN(target.part * part_rows, end);
        end = TT_MIN(band.top + part_rows, end);
    }
    for (; band.top < end; band.top += band.rows) {
        band.rows = TT_MIN(band_rows, image->height - band.top);
        if (is_in_place)
            band.data = (float *)target.data + (ptrdiff_t)band.top * band.width;

        produce(sample, &plan, &band);
        for (int i = 0; i < image->effect_count; i++)
            image->effects[i].apply(&band, &image->effects[i]);
        if (!is_in_place && target.data)
            store(sample, &band, target);
    }
}
