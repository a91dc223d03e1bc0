// The general filter for any scale, layout and number of taps. It works on one vector's worth of rows at a
// time and transposes between the passes, so that both are plain multiply-adds of whole vectors.
#pragma once

// Wide images are cut into tiles, each with about this many floats between the passes.
#define TT_FILTER_TILE 16384

// Filters `count` elements of the rows that make result rows `top` onwards. Each gives a vector.
TT_INLINE void tt_filter_rows(tt_dtype dtype, const uint8_t *source, ptrdiff_t row_stride, tt_taps taps,
                              int top, ptrdiff_t count, float *transposed) {
    const int rows = TT_MIN(TT_LANES, taps.length - top);
    for (int i = 0; i < rows; i++)
        tt_sum_row(dtype, 1, source, row_stride, taps, top + i, count, transposed + i * TT_LANES,
                   TT_LANES * TT_LANES);
    for (const float *end = transposed + count * TT_LANES; transposed < end;
         transposed += TT_LANES * TT_LANES) {
        tt_f32 square[TT_LANES];
        for (int i = 0; i < TT_LANES; i++)
            square[i] = tt_load(transposed + TT_MIN(i, rows - 1) * TT_LANES);
        tt_transpose(square);
        for (int i = 0; i < TT_LANES; i++)
            tt_store(transposed + i * TT_LANES, square[i]);
    }
}

// For each lane's result index, the weighted sum of the vectors that lie `step` bytes apart from its source.
// `is_even` is a constant: whether the first lane's weights serve them all.
TT_INLINE void tt_sum_taps(bool is_even, const uint8_t *base, const ptrdiff_t sources[TT_LANES],
                           ptrdiff_t step, const tt_taps *taps, int index, tt_f32 sums[TT_LANES]) {
    const float *weights = taps->weights + index;
    for (int i = 0; i < TT_LANES; i++)
        sums[i] = tt_load(base + sources[i]) * weights[is_even ? 0 : i];
    for (int t = 1; t < taps->count; t++) {
        base += step;
        weights += taps->stride;
        for (int i = 0; i < TT_LANES; i++)
            sums[i] = tt_fma(tt_load(base + sources[i]), tt_splat(weights[is_even ? 0 : i]), sums[i]);
    }
}

// Writes the first `rows` vectors below each other. For a whole square, all but `width` are constants.
TT_INLINE void tt_put_square(tt_dtype dtype, bool streams, int rows, ptrdiff_t remaining, ptrdiff_t width,
                             const tt_f32 square[TT_LANES], uint8_t *target) {
    const ptrdiff_t row_size = width * tt_itemsize(dtype);
#pragma GCC unroll 16
    for (int i = 0; i < TT_LANES; i++, target = tt_unknown(target + row_size)) {
        if (i == rows)
            break;
        // The next group's results, which these strides hide from the hardware.
        if (!streams)
            tt_fetch_place(target + TT_MAX_LANES * row_size);
        tt_put(dtype, target, 0, square[i], remaining, streams ? TT_STREAMED : TT_NEAR);
    }
}

// Makes an area of the channels [channel, channel + count), which `transposed` holds interleaved.
TT_INLINE void tt_filter_columns(tt_dtype dtype, const float *transposed, int first_column, int pixel_step,
                                 tt_taps taps, tt_band band, int channel, int count, tt_rectangle area) {
    const ptrdiff_t step = pixel_step * sizeof(tt_f32);
    const int rows = area.bottom - area.top;
    const bool streams = dtype == TT_FLOAT && band.distance == TT_STREAMED;
    for (int x = area.left; x < area.right; x += TT_LANES) {
        ptrdiff_t sources[TT_LANES];
        for (int i = 0; i < TT_LANES; i++)
            sources[i] = (taps.first[x + i] - first_column) * step;
        for (int k = 0; k < count; k++) {
            tt_f32 sums[TT_LANES];
            const uint8_t *base = (const uint8_t *)(transposed + k * TT_LANES);
            const bool is_even = x >= taps.even_start && x + TT_LANES <= taps.even_end;
            is_even ? tt_sum_taps(true, base, sources, step, &taps, x, sums)
                    : tt_sum_taps(false, base, sources, step, &taps, x, sums);
            tt_transpose(sums);
            for (int i = 0; dtype == TT_FLOAT && i < TT_LANES; i++)
                sums[i] = tt_scale_by(sums[i], tt_gain(band.scaling, channel + k),
                                      tt_bias(band.scaling, channel + k));
            uint8_t *target = (uint8_t *)band.data +
                              ((channel + k) * band.plane_stride + (ptrdiff_t)area.top * band.width + x) *
                                  tt_itemsize(dtype);
            if (rows < TT_LANES || band.width - x < TT_LANES)
                tt_put_square(dtype, streams, rows, band.width - x, band.width, sums, target);
            else if (streams)
                tt_put_square(dtype, true, TT_LANES, TT_LANES, band.width, sums, target);
            else
                tt_put_square(dtype, false, TT_LANES, TT_LANES, band.width, sums, target);
        }
    }
}

// The band starts at a multiple of TT_MAX_LANES rows.
__attribute__((noinline)) static void tt_filter_by_squares(const tt_view *view, const tt_filter *filter,
                                                           const tt_band *band) {
    const tt_taps *columns = &filter->columns;
    const ptrdiff_t step = view->pixel_step;
    const int together = tt_is_packed(view) ? band->channels : 1;
    const ptrdiff_t length =
        (tt_highest_tap(columns, 0, band->width) - tt_lowest_tap(columns, 0, band->width)) * step;
    int tiles = length * TT_LANES / TT_FILTER_TILE + 1;
    int tile_width = tt_padded((band->width + tiles - 1) / tiles);
    int last_tile = (band->width - 1) / tile_width;
    bool is_flipped = columns->first[0] > columns->first[band->width - 1];
    for (int channel = 0; channel < band->channels; channel += together) {
        const uint8_t *plane = view->data + channel * view->channel_stride;
        for (int y = 0; y < band->rows; y += TT_LANES)
            for (int tile = 0; tile <= last_tile; tile++) {
                int left = (is_flipped ? last_tile - tile : tile) * tile_width;
                tt_rectangle area = {y, left, band->rows, TT_MIN(left + tile_width, band->width)};
                int first = tt_lowest_tap(columns, left, area.right);
                TT_FOR_DTYPE(view->dtype, tt_filter_rows, plane + first * step * tt_itemsize(view->dtype),
                             view->row_stride, filter->rows, band->top + y,
                             (tt_highest_tap(columns, left, area.right) - first) * step + together,
                             filter->buffer);
                TT_FOR_DTYPE(band->dtype, tt_filter_columns, filter->buffer, first, step, *columns, *band,
                             channel, together, area);
            }
    }
}
