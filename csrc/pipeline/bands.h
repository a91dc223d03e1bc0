// How an image is cut into bands, and what of its view each of them reads.
#pragma once

#include "pipeline/staging.h"
#include "pipeline/warp_plan.h"

// 12 KiB, which leaves room in the first-level cache for the pixels being read.
#define TT_BAND_FLOATS 3072

static inline bool tt_is_filtered(const tt_image *image) {
    return image->producer == TT_FILTER || image->producer == TT_HALVE;
}

static inline int tt_rows_per_band(const tt_image *image, bool is_read_back) {
    if (image->producer == TT_WARP)
        return tt_warp_band_rows(image, is_read_back);
    ptrdiff_t row_floats = (ptrdiff_t)image->view.channels * image->width;
    if (row_floats * image->height <= TT_BAND_FLOATS)
        return image->height;
    int rows = TT_MAX(TT_BAND_FLOATS / row_floats, 1);
    // A filter's rows share work.
    return tt_is_filtered(image) && !is_read_back ? TT_MIN(tt_padded(rows), image->height) : rows;
}

// The first row of a part: the start of the band nearest to its share of the rows.
static inline int tt_part_start(int height, int band_rows, int part, int parts) {
    if (part == 0 || part >= parts)
        return part ? height : 0;
    int64_t unit = (int64_t)parts * band_rows;
    return TT_MIN(((int64_t)part * height + unit / 2) / unit * band_rows, height);
}

// Small images are fetched whole, beforehand or by an earlier copy. In large ones, the hardware loses track
// of crops and flips.
static inline ptrdiff_t tt_copy_ahead(const tt_image *image) {
    const tt_view *view = &image->view;
    ptrdiff_t row_size = (ptrdiff_t)image->width * view->pixel_step * tt_itemsize(view->dtype);
    if (image->to_later || row_size * image->height <= TT_PREFETCH_BYTES || image->height == 1)
        return image->to_later;
    return (TT_PREFETCH_BYTES / row_size + 1) * image->rows.step * view->row_stride;
}

TT_INLINE tt_copy tt_plan_copy(tt_sample *sample, bool needs_pickers, bool picks_bytes) {
    const tt_image *image = &sample->image;
    tt_copy copy = {image->rows, image->columns, image->reflect, picks_bytes, tt_copy_ahead(image), NULL};
    if (needs_pickers || image->columns.step < 0 || image->columns.start < 0 ||
        image->columns.start + image->width > image->view.width) {
        copy.plan = tt_reserve(sample, TT_SLOT_PLAN, tt_copy_plan_size(image->width));
        sample->kernels->plan_copy(&image->view, &copy, image->width);
    }
    return copy;
}

// The view, with slack after the rows that the band is made from.
static inline tt_view tt_readable_view(tt_sample *sample, const tt_band *band) {
    const tt_image *image = &sample->image;
    int top = image->view.height, bottom = 0;
    for (int y = band->top; y < band->top + band->rows; y++) {
        int first = y - 1, count = 3;
        if (image->producer == TT_FILTER) {
            first = sample->plan.filter.rows.first[y];
            count = sample->plan.filter.rows.count;
        } else if (image->producer == TT_HALVE) {
            first = 2 * (image->rows.start + image->rows.step * y) - 2;
            count = 5;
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
