// The producer for separable filters that have few taps and shrink little, such as enlarging and blurring.
// Each vector's taps then lie in one window of the source row, so rows are filtered as they are read, into
// a ring, and the vertical pass needs no transposing.
#pragma once

static void tt_plan_short_filter_kernel(const tt_view *view, const tt_filter *filter) {
    tt_column_picker *pickers = filter->pickers;
    for (int x = 0; x < filter->columns.length; x += TT_LANES)
        *pickers++ =
            tt_plan_columns(view->dtype, (tt_i32)tt_load_u32(filter->columns.first + x) * view->pixel_step);
    for (int i = 0; i < TT_SHORT_TAPS; i++)
        filter->ring_rows[i] = -1;
}

// `channels` is a constant, and so is `count` for the commonest filters.
TT_INLINE void tt_filter_across(tt_dtype dtype, int channels, int count, tt_view view,
                                const tt_filter *filter, const uint8_t *row, float *target) {
    tt_taps taps = filter->columns;
    const tt_column_picker *pickers = filter->pickers;
    int window_step = filter->is_shrinking ? TT_MAX_PIXEL_STEP : view.pixel_step;
    for (ptrdiff_t x = 0; x < taps.length; x += TT_LANES) {
        tt_column_picker picker = *pickers++;
        tt_f32 sums[TT_MAX_PIXEL_STEP] = {0};
        for (int t = 0; t < count; t++) {
            tt_f32 weights = tt_load(taps.weights + t * taps.stride + x);
            tt_f32 values[TT_MAX_PIXEL_STEP];
            tt_pick(dtype, channels, row + t * view.pixel_step * tt_itemsize(dtype), &picker, window_step,
                    values);
            for (int i = 0; i < channels; i++)
                sums[i] = t ? tt_fma(values[i], weights, sums[i]) : values[i] * weights;
        }
        for (int i = 0; i < channels; i++)
            tt_store(target + i * taps.stride + x, sums[i]);
    }
}

#define TT_FOR_TAP_COUNT(count, call)                                                                        \
    ((count) == 2 ? call(2) : (count) == 3 ? call(3) : (count) == 5 ? call(5) : call(count))

TT_INLINE void tt_filter_row_as(tt_dtype dtype, const tt_view *view, const tt_filter *filter, int row,
                                float *target) {
    const uint8_t *pixels = view->data + row * view->row_stride;
    // Rows of a crop lie apart, where the hardware does not look.
    const uint8_t *ahead = pixels + 4 * view->row_stride;
    for (int channel = 0; channel < view->channels; channel += tt_is_packed(view) ? view->channels : 1)
        for (ptrdiff_t at = 0; at < view->width * view->pixel_step * tt_itemsize(dtype); at += 64)
            __builtin_prefetch(ahead + channel * view->channel_stride + at);
    for (int channel = 0, step; channel < view->channels; channel += step) {
        const uint8_t *plane = pixels + channel * view->channel_stride;
        float *place = target + channel * filter->columns.stride;
#define TT_FOUR(count) tt_filter_across(dtype, 4, count, *view, filter, plane, place)
#define TT_THREE(count) tt_filter_across(dtype, 3, count, *view, filter, plane, place)
#define TT_ONE(count) tt_filter_across(dtype, 1, count, *view, filter, plane, place)
        step = tt_is_packed(view) && view->channels >= 3 ? view->channels : 1;
        step == 4   ? TT_FOR_TAP_COUNT(filter->columns.count, TT_FOUR)
        : step == 3 ? TT_FOR_TAP_COUNT(filter->columns.count, TT_THREE)
                    : TT_FOR_TAP_COUNT(filter->columns.count, TT_ONE);
    }
}

__attribute__((noinline)) static void tt_filter_row(const tt_view *view, const tt_filter *filter, int row,
                                                    float *target) {
    TT_FOR_DTYPE(view->dtype, tt_filter_row_as, view, filter, row, target);
}

// The row filtered across, which is made unless the ring holds it.
TT_INLINE const float *tt_ring_row(const tt_view *view, const tt_filter *filter, int row) {
    int place = row & filter->ring_mask;
    float *filtered = filter->buffer + (ptrdiff_t)place * view->channels * filter->columns.stride;
    if (filter->ring_rows[place] != row) {
        filter->ring_rows[place] = row;
        tt_filter_row(view, filter, row, filtered);
    }
    return filtered;
}

TT_INLINE tt_f32 tt_sum_rows(int count, const float *const rows[], const float weights[], ptrdiff_t at) {
    tt_f32 sum = tt_load(rows[0] + at) * weights[0];
    for (int t = 1; t < count; t++)
        sum = tt_fma(tt_load(rows[t] + at), tt_splat(weights[t]), sum);
    return sum;
}

// `dtype` is the band's, and a constant. Only floats are scaled.
TT_INLINE void tt_filter_down(tt_dtype dtype, int count, const tt_view *view, const tt_filter *filter,
                              tt_band band) {
    ptrdiff_t stride = filter->columns.stride;
    for (int y = 0; y < band.rows; y++) {
        const float *rows[TT_SHORT_TAPS] = {0};
        float weights[TT_SHORT_TAPS] = {0};
        for (int t = 0; t < count; t++)
            rows[t] = tt_ring_row(view, filter, filter->rows.first[band.top + y] + t);
        for (int t = 0; t < count; t++)
            weights[t] = filter->rows.weights[t * filter->rows.stride + band.top + y];
        for (int channel = 0; channel < band.channels; channel++) {
            uint8_t *target = (uint8_t *)band.data +
                              (channel * band.plane_stride + (ptrdiff_t)y * band.width) * tt_itemsize(dtype);
            float gain = tt_gain(band.scaling, channel);
            float bias = tt_bias(band.scaling, channel);
            ptrdiff_t x = 0;
            for (; dtype == TT_UINT8 && x + 4 * TT_LANES <= band.width; x += 4 * TT_LANES) {
                tt_i32 levels[4];
                for (int i = 0; i < 4; i++)
                    levels[i] =
                        tt_to_i32(tt_sum_rows(count, rows, weights, channel * stride + x + i * TT_LANES));
                tt_store_four_u8(target + x, levels);
            }
            for (; x < band.width; x += TT_LANES) {
                tt_f32 sum = tt_sum_rows(count, rows, weights, channel * stride + x);
                tt_put(dtype, target, x, dtype == TT_FLOAT ? tt_scale_by(sum, gain, bias) : sum,
                       band.width - x, dtype == TT_UINT8 ? TT_NEAR : TT_MAX(band.distance, TT_FAR));
            }
        }
    }
}

static void tt_short_filter_kernel(const tt_view *view, const tt_filter *filter, const tt_band *band) {
#define TT_DOWN(count) TT_FOR_DTYPE(band->dtype, tt_filter_down, count, view, filter, *band)
    TT_FOR_TAP_COUNT(filter->rows.count, TT_DOWN);
}
