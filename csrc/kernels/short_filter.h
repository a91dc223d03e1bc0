// The producer for separable filters that have few taps and shrink little, such as enlarging and blurring.
// Each vector's taps then lie in one window of the source row, so rows are filtered as they are read, into
// a ring, and the vertical pass needs no transposing.
#pragma once

TT_INLINE tt_f32 tt_sum_rows(int count, const float *const rows[], const float weights[], ptrdiff_t at) {
    tt_f32 sum = tt_load(rows[0] + at) * weights[0];
    for (int t = 1; t < count; t++)
        sum = tt_fma(tt_load(rows[t] + at), tt_splat(weights[t]), sum);
    return sum;
}

// `dtype` is the band's, and a constant. Only floats are scaled.
TT_INLINE void tt_filter_down(tt_dtype dtype, int count, const tt_view *view, const tt_filter *filter,
                              const tt_band *given) {
    const tt_band band = *given;
    ptrdiff_t stride = filter->columns.stride;
    for (int y = 0, ready = band.top; y < band.rows; y++) {
        if (band.top + y == ready)
            ready = tt_fill_ring(view, filter, given, ready);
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
            for (; dtype != TT_FLOAT && x + 4 * TT_LANES <= band.width; x += 4 * TT_LANES) {
                tt_i32 levels[4];
                for (int i = 0; i < 4; i++)
                    levels[i] =
                        tt_to_i32(tt_sum_rows(count, rows, weights, channel * stride + x + i * TT_LANES));
                tt_put_four(dtype, target + x * tt_itemsize(dtype), levels);
            }
            for (; dtype == TT_FLOAT && x + TT_MAX_LANES <= band.width; x += TT_MAX_LANES) {
                tt_f32 sums[TT_LINE_VECTORS];
                for (int i = 0; i < TT_LINE_VECTORS; i++)
                    sums[i] = tt_sum_rows(count, rows, weights, channel * stride + x + i * TT_LANES);
                for (int i = 0; i < TT_LINE_VECTORS; i++)
                    tt_put(TT_FLOAT, target, x + i * TT_LANES, tt_scale_by(sums[i], gain, bias), TT_LANES,
                           tt_distance_in_line(band.distance == TT_STREAMED, i == 0));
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
#define TT_DOWN(count) TT_FOR_DTYPE(band->dtype, tt_filter_down, count, view, filter, band)
    TT_FOR_TAP_COUNT(filter->rows.count, TT_DOWN);
}
