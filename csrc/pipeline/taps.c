#include "pipeline/taps.h"

// A ring has more rows than the taps need, by a few or up to this size, since they share the reading of the
// plan.
#define TT_RING_FLOATS 3072

// The padding reads what the last result does.
static int result_index(const tt_taps *taps, tt_axis axis, int i) {
    return axis.start + axis.step * TT_MIN(i, taps->length - 1);
}

static void plan_nearest(const tt_taps *taps, tt_axis axis, int source_length, int full_length) {
    for (int i = 0; i < tt_padded(taps->length); i++) {
        taps->first[i] = (2 * (int64_t)result_index(taps, axis, i) + 1) * source_length / (2 * full_length);
        taps->weights[i] = 1;
    }
}

static void make_bell(float *bell, int radius, double sigma) {
    double total = bell[radius] = 1;
    for (int k = 1; k <= radius; k++)
        total += 2 * (bell[radius - k] = bell[radius + k] = exp(-0.5 * (k / sigma) * (k / sigma)));
    for (int k = 0; k <= 2 * radius; k++)
        bell[k] = bell[k] < 1e-20f ? 0 : bell[k] / total; // subnormal weights are slow on Intel
}

// A tap beyond the border adds its weight to the pixel that it mirrors.
static void plan_gaussian(tt_taps *taps, tt_axis axis, int source_length, const float *bell, int radius) {
    for (int t = 0; t < taps->count; t++)
        for (int i = 0; i < tt_padded(taps->length); i++)
            taps->weights[t * taps->stride + i] = bell[t];
    for (int i = 0; i < tt_padded(taps->length); i++) {
        int from = result_index(taps, axis, i) - radius;
        int first = taps->first[i] = TT_MIN(TT_MAX(from, 0), source_length - taps->count);
        if (from >= 0 && from + 2 * radius < source_length) {
            taps->even_start = taps->even_end ? taps->even_start : i;
            taps->even_end = i + 1;
        }
        if (i >= taps->length || i < taps->even_end)
            continue;
        for (int t = 0; t < taps->count; t++)
            taps->weights[t * taps->stride + i] = 0;
        for (int k = 0; k <= 2 * radius; k++)
            taps->weights[(tt_fold_index(from + k, source_length, true) - first) * taps->stride + i] +=
                bell[k];
    }
}

// For the `length` results along `axis`, of a filter over `source_length` pixels.
static tt_taps plan_taps(tt_sample *sample, tt_slot slot, tt_axis_filter filter, tt_axis axis, int length,
                         int source_length) {
    double scale = (double)source_length / filter.length;
    double support = filter.kind == TT_ANTIALIASED ? TT_MAX(scale, 1) : 1;
    int count = (int)ceil(2 * support);
    if (filter.kind == TT_GAUSSIAN)
        count = 2 * filter.radius + 1;
    else if (filter.kind == TT_NEAREST || scale == 1)
        count = 1;

    tt_taps taps = {.count = TT_MIN(count, source_length),
                    .length = length,
                    .stride = tt_staggered(length * sizeof(float)) / sizeof(float)};
    taps.first = tt_reserve(sample, slot, ((taps.count + 1) * taps.stride + count) * sizeof(float));
    taps.weights = (float *)(taps.first + taps.stride);
    if (filter.kind == TT_GAUSSIAN) {
        float *bell = taps.weights + taps.count * taps.stride;
        make_bell(bell, filter.radius, filter.sigma);
        plan_gaussian(&taps, axis, source_length, bell, filter.radius);
    } else if (count == 1) {
        plan_nearest(&taps, axis, source_length, filter.length);
    } else {
        sample->kernels->plan_triangle(&taps, axis, source_length, scale, support);
    }
    return taps;
}

// Whether the taps of each vector lie within a window of `size` elements a lane, on every target.
static bool fits_windows(const tt_taps *taps, int pixel_step, int size) {
    bool fits = true;
    for (int lanes = 4; lanes <= TT_MAX_LANES; lanes *= 2)
        fits &= tt_taps_fit(taps, 1, pixel_step, lanes, size);
    return fits;
}

// The two kernels round differently, so the choice depends neither on the target nor on the layout.
static bool is_short(const tt_view *view, const tt_filter *filter, int full_height) {
    // Where picking taps is slow, it is better left until shrinking has made the rows fewer.
    bool picks_slowly = view->dtype == TT_FLOAT || (view->dtype == TT_UINT16 && view->channels == 1);
    if (picks_slowly && view->height > full_height)
        return false;
    bool may_be_far = view->dtype == TT_UINT8 && filter->columns.count <= TT_FAR_TAPS;
    return TT_MAX(filter->rows.count, filter->columns.count) <= TT_SHORT_TAPS &&
           fits_windows(&filter->columns, tt_widest_filter_step(view), may_be_far ? 8 : 4);
}

static bool has_like_axes(const tt_image *image) {
    tt_axis_filter rows = image->row_filter, columns = image->column_filter;
    return rows.kind == columns.kind && rows.length == columns.length && rows.radius == columns.radius &&
           rows.sigma == columns.sigma && image->rows.start == image->columns.start &&
           image->rows.step == image->columns.step && image->height == image->width &&
           image->view.height == image->view.width;
}

tt_filter tt_plan_filter(tt_sample *sample, int top) {
    const tt_image *image = &sample->image;
    const tt_view *view = &image->view;
    tt_filter filter = {
        .rows =
            plan_taps(sample, TT_SLOT_ROW_TAPS, image->row_filter, image->rows, image->height, view->height),
        .top = top,
    };
    filter.columns = has_like_axes(image) ? filter.rows
                                          : plan_taps(sample, TT_SLOT_COLUMN_TAPS, image->column_filter,
                                                      image->columns, image->width, view->width);
    if (!is_short(view, &filter, image->row_filter.length)) {
        size_t floats = TT_MAX((tt_padded(view->width * view->pixel_step) + 4 * TT_MAX_LANES) * TT_MAX_LANES,
                               2 * TT_WINDOWED_FLOATS);
        filter.buffer = tt_reserve(sample, TT_SLOT_PLAN, floats * sizeof(float));
        return filter;
    }
    size_t row_floats = (size_t)view->channels * tt_padded(image->width);
    int ring_rows = TT_RING_ROWS;
    // Narrow targets spend longer on the plan, but a streamed result has to be written at an even pace.
    bool shares_more = sample->kernels->lanes < TT_MAX_LANES && sample->distance != TT_STREAMED;
    // The ring's rows are read side by side, so they may not outnumber a cache set's lines.
    bool takes_many = image->row_filter.length > view->height && view->row_stride % TT_CACHE_WAY;
    int spare_rows = !shares_more ? 2 : takes_many ? 8 : 4;
    while (ring_rows / 2 >= filter.rows.count + spare_rows && ring_rows * row_floats > TT_RING_FLOATS)
        ring_rows /= 2;
    filter.ring_mask = ring_rows - 1;
    size_t floats = (size_t)ring_rows * view->channels * filter.columns.stride;
    filter.buffer =
        tt_reserve(sample, TT_SLOT_PLAN, floats * sizeof(float) + tt_copy_plan_size(image->width));
    filter.pickers = filter.buffer + floats;
    sample->kernels->plan_short_filter(view, &filter);
    return filter;
}

tt_halving tt_plan_halving(tt_sample *sample, int top) {
    const tt_image *image = &sample->image;
    const ptrdiff_t vector_size = TT_MAX_LANES * sizeof(float), channels = image->view.channels;
    tt_halving halving = {.rows = image->rows,
                          .columns = image->columns,
                          .reach = image->row_filter.kind == TT_ANTIALIASED,
                          .top = top,
                          .plane_size =
                              ((2 * image->width + vector_size - 1) & -vector_size) + 2 * vector_size};
    const ptrdiff_t row_size = channels * halving.plane_size;
    halving.group = TT_MAX(TT_MIN(TT_RING_FLOATS * sizeof(float) / 2 / row_size, TT_MAX_LANES), 1);
    halving.sums_stride = tt_padded(halving.group * image->width) + 2 * TT_MAX_LANES;
    const ptrdiff_t sums_start = (1 + 2 * halving.group) * row_size;
    halving.carried =
        tt_reserve(sample, TT_SLOT_PLAN, sums_start + channels * halving.sums_stride * sizeof(uint16_t));
    halving.sorted = halving.carried + row_size;
    halving.sums = (uint16_t *)(halving.carried + sums_start);
    return halving;
}
