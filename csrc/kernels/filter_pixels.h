// The general filter for pixels of three or four packed channels, on narrow targets. Channels stay packed
// through both passes, so that only the results are sorted into planes.
#pragma once

// With more taps, squares are as quick. Three channels leave a lane idle, so they get there sooner.
#define TT_MOST_PIXEL_TAPS 12
#define TT_MOST_TAPS_OF_THREE 5
// Fewer rows than this spend too long on each vector's weights.
#define TT_FEWEST_PACKED_ROWS 4

TT_INLINE bool tt_suits_pixels(const tt_view *view, const tt_taps *taps) {
    return tt_is_packed(view) && view->channels >= 3 && view->channels == view->pixel_step &&
           taps->count <= (view->channels == 3 ? TT_MOST_TAPS_OF_THREE : TT_MOST_PIXEL_TAPS);
}

// Gives a vector for each channel. Each weight fills a pixel's block.
TT_INLINE void tt_sum_pixels(int channels, int count, const uint8_t *row, const int32_t offsets[TT_LANES],
                             tt_u32 weights[][4], tt_u32 sums[4]) {
    tt_f32 blocks[4], pixels[4];
    tt_gather_blocks(row, offsets, pixels);
    for (int i = 0; i < 4; i++)
        blocks[i] = pixels[i] * tt_from_bits(weights[0][i]);
    for (int t = 1; t < count; t++) {
        tt_gather_blocks(row + t * channels * sizeof(float), offsets, pixels);
        for (int i = 0; i < 4; i++)
            blocks[i] = tt_fma(pixels[i], tt_from_bits(weights[t][i]), blocks[i]);
    }
    tt_sort_blocks(blocks, NULL, sums);
}

// Filters packed rows across, into the band. Its dtype and channels are constants, and so is `count` for the
// commonest filters.
TT_INLINE void tt_sum_across(tt_dtype dtype, int channels, int count, tt_summed_rows rows, tt_taps taps,
                             tt_band band) {
    const ptrdiff_t row_size = band.width * tt_itemsize(dtype),
                    plane_size = band.plane_stride * tt_itemsize(dtype);
    const ptrdiff_t ahead = (rows.bottom - rows.top) * row_size;
    float gain[4], bias[4];
    for (int i = 0; i < channels; i++) {
        gain[i] = tt_gain(band.scaling, i);
        bias[i] = tt_bias(band.scaling, i);
    }
    for (int x = 0; x < band.width; x += TT_LANES) {
        int32_t offsets[TT_LANES];
        tt_store_u32(offsets, (tt_load_u32(taps.first + x) - rows.first_column) *
                                  (uint32_t)(channels * sizeof(float)));
        tt_u32 weights[TT_MOST_PIXEL_TAPS][4];
        for (int t = 0; t < count; t++) {
            tt_f32 each = tt_load(taps.weights + t * taps.stride + x);
            tt_sort_blocks((tt_f32[]){each, each, each, each}, NULL, weights[t]);
        }
        const float *source = rows.data, *end = source + (rows.bottom - rows.top) * rows.stride;
        uint8_t *place = (uint8_t *)band.data + rows.top * row_size + x * tt_itemsize(dtype);
        for (; source < end; source = tt_unknown(source + rows.stride), place += row_size) {
            tt_u32 sums[4];
            tt_sum_pixels(channels, count, (const uint8_t *)source, offsets, weights, sums);
            uint8_t *target = place;
#pragma GCC unroll 4
            for (int i = 0; i < channels; i++, target = tt_unknown(target + plane_size)) {
                tt_f32 sum = tt_from_bits(sums[i]);
                tt_fetch_place(target + ahead);
                tt_put(dtype, target, 0, dtype == TT_FLOAT ? tt_scale_by(sum, gain[i], bias[i]) : sum,
                       band.width - x, TT_NEAR);
            }
        }
    }
}

// Each is a function of its own, so that it has all of the registers.
#define TT_ACROSS(count) TT_FOR_DTYPE(band->dtype, tt_sum_across, channels, count, *rows, *taps, *band)
#define TT_ACROSS_FORM(name, number)                                                                         \
    __attribute__((noinline)) static void name(const tt_summed_rows *rows, const tt_taps *taps,              \
                                               const tt_band *band) {                                        \
        const int channels = number;                                                                         \
        TT_FOR_TAP_COUNT(taps->count, TT_ACROSS);                                                            \
    }
TT_ACROSS_FORM(tt_sum_three_across, 3)
TT_ACROSS_FORM(tt_sum_four_across, 4)

__attribute__((noinline)) static void tt_filter_by_pixels(const tt_view *view, const tt_filter *filter,
                                                          const tt_band *band) {
    const tt_taps *columns = &filter->columns;
    tt_summed_rows rows = {.data = filter->buffer, .first_column = tt_lowest_tap(columns, 0, band->width)};
    const ptrdiff_t length =
        (tt_highest_tap(columns, 0, band->width) + 1 - rows.first_column) * band->channels;
    rows.stride = tt_padded(length) + (TT_FILTER_BLOCK - 1) * TT_MAX_LANES;
    const int group =
        TT_MAX(TT_MIN(TT_WINDOWED_FLOATS / rows.stride, TT_WINDOWED_ROWS), TT_FEWEST_PACKED_ROWS);
    const uint8_t *source = view->data + rows.first_column * band->channels * tt_itemsize(view->dtype);
    for (rows.top = 0; rows.top < band->rows; rows.top = rows.bottom) {
        rows.bottom = TT_MIN(rows.top + group, band->rows);
        for (int y = rows.top; y < rows.bottom; y++)
            TT_FOR_DTYPE(view->dtype, tt_sum_row, 1, source, view->row_stride, filter->rows, band->top + y,
                         length, rows.data + (y - rows.top) * rows.stride, TT_LANES);
        (band->channels == 3 ? tt_sum_three_across : tt_sum_four_across)(&rows, columns, band);
    }
}
