// The general filter where a vector's taps lie in one window of a row. It takes whole rows in turn, and picks
// the taps by permutes.
#pragma once

// Up to this many rows share each vector's weights.
#define TT_WINDOWED_ROWS 8

// Rows that have been filtered down, with a plane for each element of a pixel.
typedef struct {
    float *data;
    ptrdiff_t stride, plane_stride;
    int first_column, top, bottom; // the last two count from the top of the band
} tt_summed_rows;

// Filters one plane across, into a channel of the band. Its dtype and the `vectors` in a window are
// constants.
TT_INLINE void tt_pick_across(tt_dtype dtype, int vectors, int count, tt_summed_rows rows, tt_taps taps,
                              tt_band band, int channel) {
    const float gain = tt_gain(band.scaling, channel), bias = tt_bias(band.scaling, channel);
    const ptrdiff_t ahead = (ptrdiff_t)(rows.bottom - rows.top) * band.width;
    for (int x = 0; x < band.width; x += TT_LANES) {
        int window = tt_lowest_tap(&taps, x, x + TT_LANES);
        tt_i32 index = (tt_i32)tt_load_u32(taps.first + x) - window;
        tt_f32 weights[TT_SHORT_TAPS];
        for (int t = 0; t < count; t++)
            weights[t] = tt_load(taps.weights + t * taps.stride + x);
        const float *source = rows.data + (window - rows.first_column);
        ptrdiff_t at = channel * band.plane_stride + (ptrdiff_t)rows.top * band.width + x;
        for (int y = rows.top; y < rows.bottom; y++, source += rows.stride, at += band.width) {
            tt_f32 values[4], sum = {0};
            for (int i = 0; i < vectors; i++)
                values[i] = tt_in_register(tt_load(source + i * TT_LANES));
            for (int t = 0; t < count; t++) {
                tt_f32 picked =
                    vectors == 2 ? tt_permute2(values, index + t) : tt_permute4(values, index + t);
                sum = t ? tt_fma(picked, weights[t], sum) : picked * weights[t];
            }
            if (band.distance == TT_FAR)
                tt_fetch_place((uint8_t *)band.data + (at + ahead) * tt_itemsize(dtype));
            tt_put(dtype, band.data, at, dtype == TT_FLOAT ? tt_scale_by(sum, gain, bias) : sum,
                   band.width - x, dtype == TT_FLOAT && band.distance == TT_STREAMED ? TT_STREAMED : TT_NEAR);
        }
    }
}

TT_INLINE void tt_filter_by_windows(const tt_view *view, const tt_filter *filter, const tt_band *band,
                                    bool is_wide) {
    const tt_taps *columns = &filter->columns;
    const int step = view->pixel_step, together = tt_is_packed(view) ? band->channels : 1;
    tt_summed_rows rows = {.first_column = tt_lowest_tap(columns, 0, band->width)};
    const ptrdiff_t length = tt_highest_tap(columns, 0, band->width) + 1 - rows.first_column;
    rows.stride = tt_padded(length) + (step == 1) * (TT_FILTER_BLOCK - 1) * TT_MAX_LANES;
    const int group = TT_MAX(TT_MIN(TT_WINDOWED_FLOATS / (rows.stride * step), TT_WINDOWED_ROWS), 1);
    rows.plane_stride = group * rows.stride;
#define TT_SUM(step)                                                                                         \
    TT_FOR_DTYPE(view->dtype, tt_sum_row, step, source, view->row_stride, filter->rows, band->top + y,       \
                 (length - 1) * step + together, filter->buffer + (y - rows.top) * rows.stride,              \
                 step == 1 ? TT_LANES : rows.plane_stride)
#define TT_PICK(vectors, count)                                                                              \
    TT_FOR_DTYPE(band->dtype, tt_pick_across, vectors, count, rows, *columns, *band, channel + k)
#define TT_PICK_FROM_TWO(count) TT_PICK(2, count)
#define TT_PICK_FROM_FOUR(count) TT_PICK(4, count)
    for (int channel = 0; channel < band->channels; channel += together) {
        const uint8_t *source =
            view->data + channel * view->channel_stride + rows.first_column * step * tt_itemsize(view->dtype);
        for (rows.top = 0; rows.top < band->rows; rows.top = rows.bottom) {
            rows.bottom = TT_MIN(rows.top + group, band->rows);
            for (int y = rows.top; y < rows.bottom; y++)
                step == 1 ? TT_SUM(1) : step == 3 ? TT_SUM(3) : TT_SUM(4);
            for (int k = 0; k < together; k++) {
                rows.data = filter->buffer + k * rows.plane_stride;
                is_wide ? TT_FOR_TAP_COUNT(columns->count, TT_PICK_FROM_FOUR)
                        : TT_FOR_TAP_COUNT(columns->count, TT_PICK_FROM_TWO);
            }
        }
    }
}
