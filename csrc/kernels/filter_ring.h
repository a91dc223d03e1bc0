// The short filter's first pass, which filters rows across as they are read, into a ring.
#pragma once

static void tt_plan_short_filter_kernel(const tt_view *view, tt_filter *filter) {
    const tt_taps *taps = &filter->columns;
    int step = view->pixel_step;
    bool is_shrinking = false;
    for (int x = 1; x < taps->length; x++)
        is_shrinking |= abs(taps->first[x] - taps->first[x - 1]) > 1;
    filter->lane_step = is_shrinking ? TT_MAX_PIXEL_STEP : step;
    int lanes = view->dtype == TT_FLOAT ? TT_LANES : TT_PICKER_LANES;
    // Only bytes come here with taps that need far windows.
    if (tt_is_narrow(view->dtype, filter->lane_step))
        filter->windows = tt_taps_fit(taps, taps->count, step, TT_LANES, 1) ? TT_ONE_WINDOW : TT_TAP_WINDOWS;
    else
        filter->windows = tt_taps_fit(taps, taps->count, step, lanes, 4)   ? TT_ONE_WINDOW
                          : tt_taps_fit(taps, 1, step, lanes, 4)           ? TT_TAP_WINDOWS
                          : tt_taps_fit(taps, taps->count, step, lanes, 8) ? TT_ONE_FAR_WINDOW
                                                                           : TT_FAR_TAP_WINDOWS;
    tt_column_picker *pickers = filter->pickers;
    for (int x = 0; x < taps->length; x += TT_LANES)
        *pickers++ =
            tt_plan_columns(view->dtype, filter->lane_step, (tt_i32)tt_load_u32(taps->first + x) * step);
}

// Rows of a crop lie apart, where the hardware does not look, so they are asked for at least this many ahead.
#define TT_FILTER_ROWS_AHEAD 6

// Rows of the view, and their places in the ring.
typedef struct {
    const uint8_t *sources[TT_RING_ROWS];
    float *targets[TT_RING_ROWS];
    int count;
    ptrdiff_t ahead; // how far on from each row to prefetch
    // Results to prefetch meanwhile, `result_step` bytes for each vector filtered.
    const uint8_t *results;
    ptrdiff_t result_step, plane_size;
} tt_ring_rows;

TT_INLINE float *tt_ring_row(const tt_view *view, const tt_filter *filter, int row) {
    return filter->buffer + (ptrdiff_t)(row & filter->ring_mask) * view->channels * filter->columns.stride;
}

// The first four parameters are constants, and so is `count` for the commonest filters. The rows share each
// vector's plan.
TT_INLINE void tt_filter_across(tt_dtype dtype, tt_windows windows, int lane_step, int channels, int count,
                                tt_view view, const tt_filter *filter, const tt_ring_rows *rows,
                                int first_channel) {
    tt_taps taps = filter->columns;
    const tt_column_picker *pickers = filter->pickers;
    const int row_count = rows->count;
    const bool is_shared = windows == TT_ONE_WINDOW || windows == TT_ONE_FAR_WINDOW;
    const bool is_far = windows == TT_ONE_FAR_WINDOW || windows == TT_FAR_TAP_WINDOWS;
    const int lines = channels == 1 && tt_is_narrow(dtype, lane_step)
                          ? 1
                          : ((is_far ? 8 : 4) * TT_LANES * tt_itemsize(dtype) + 63) / 64;
    const ptrdiff_t later = rows->ahead;
    const ptrdiff_t result_step = rows->result_step, plane_size = rows->plane_size;
    const uint8_t *results = rows->results + first_channel * plane_size;
    for (ptrdiff_t x = 0; x < taps.length; x += TT_LANES) {
        tt_column_picker picker = *pickers++;
        tt_f32 weights[TT_SHORT_TAPS];
        for (int t = 0; t < count; t++)
            weights[t] = tt_load(taps.weights + t * taps.stride + x);
        ptrdiff_t ahead = later + (ptrdiff_t)taps.first[x] * view.pixel_step * tt_itemsize(dtype);
        for (int row = 0; row < row_count; row++) {
            const uint8_t *source = rows->sources[row] + first_channel * view.channel_stride;
            float *target = rows->targets[row] + first_channel * taps.stride + x;
            for (int i = 0; i < lines; i++)
                __builtin_prefetch(source + ahead + 64 * i, 0, 2);
            for (int i = 0; i < channels; i++)
                tt_fetch_place(results + i * plane_size);
            results += result_step;
            tt_f32 sums[TT_MAX_PIXEL_STEP] = {0};
            for (int t = 0; t < count; t++) {
                tt_f32 values[TT_MAX_PIXEL_STEP];
                int shift = is_shared ? t * view.pixel_step : 0;
                const uint8_t *window = source + (t * view.pixel_step - shift) * tt_itemsize(dtype);
                for (int i = 0; is_far && i < channels; i++)
                    values[i] = tt_to_f32(tt_pick_far_u8(window, &picker.whole, shift, i));
                if (!is_far)
                    tt_pick(dtype, channels, window, &picker, lane_step, shift, values);
                for (int i = 0; i < channels; i++)
                    sums[i] = t ? tt_fma(values[i], weights[t], sums[i]) : values[i] * weights[t];
            }
            for (int i = 0; i < channels; i++)
                tt_store(target + i * taps.stride, sums[i]);
        }
    }
}

TT_INLINE void tt_filter_channels(tt_dtype dtype, tt_windows windows, const tt_view *view,
                                  const tt_filter *filter, const tt_ring_rows *rows) {
    for (int channel = 0, step; channel < view->channels; channel += step) {
#define TT_FOUR(count)                                                                                       \
    tt_filter_across(dtype, windows, TT_MAX_PIXEL_STEP, 4, count, *view, filter, rows, channel)
#define TT_THREE(count)                                                                                      \
    tt_filter_across(dtype, windows, TT_MAX_PIXEL_STEP, 3, count, *view, filter, rows, channel)
#define TT_ONE(count)                                                                                        \
    tt_filter_across(dtype, windows, TT_MAX_PIXEL_STEP, 1, count, *view, filter, rows, channel)
#define TT_NARROW_ONE(count) tt_filter_across(dtype, windows, 1, 1, count, *view, filter, rows, channel)
        step = tt_is_packed(view) && view->channels >= 3 ? view->channels : 1;
        step == 4                                ? TT_FOR_TAP_COUNT(filter->columns.count, TT_FOUR)
        : step == 3                              ? TT_FOR_TAP_COUNT(filter->columns.count, TT_THREE)
        : tt_is_narrow(dtype, filter->lane_step) ? TT_FOR_TAP_COUNT(filter->columns.count, TT_NARROW_ONE)
                                                 : TT_FOR_TAP_COUNT(filter->columns.count, TT_ONE);
    }
}

// Each dtype has a function of its own, so that one's loops do not take another's registers.
#define TT_ACROSS_RING(name, dtype)                                                                          \
    __attribute__((noinline)) static void name(const tt_view *view, const tt_filter *filter,                 \
                                               const tt_ring_rows *rows) {                                   \
        filter->windows == TT_ONE_WINDOW ? tt_filter_channels(dtype, TT_ONE_WINDOW, view, filter, rows)      \
                                         : tt_filter_channels(dtype, TT_TAP_WINDOWS, view, filter, rows);    \
    }
TT_ACROSS_RING(tt_filter_bytes, TT_UINT8)
TT_ACROSS_RING(tt_filter_uint16, TT_UINT16)
TT_ACROSS_RING(tt_filter_floats, TT_FLOAT)

__attribute__((noinline)) static void tt_filter_far_bytes(const tt_view *view, const tt_filter *filter,
                                                          const tt_ring_rows *rows) {
    filter->windows == TT_ONE_FAR_WINDOW
        ? tt_filter_channels(TT_UINT8, TT_ONE_FAR_WINDOW, view, filter, rows)
        : tt_filter_channels(TT_UINT8, TT_FAR_TAP_WINDOWS, view, filter, rows);
}

// Prefetches what filtering does not: the ends of later rows, and all of an image's first rows.
TT_INLINE void tt_fetch_rows(const tt_view *view, bool is_first, tt_ring_rows *rows) {
    int later = TT_MAX(rows->count, TT_FILTER_ROWS_AHEAD);
    ptrdiff_t size = view->width * view->pixel_step * tt_itemsize(view->dtype);
    rows->ahead = later * view->row_stride;
    if (size * view->height <= TT_PREFETCH_BYTES)
        return;
    for (int channel = 0; channel < tt_plane_count(view); channel++) {
        ptrdiff_t plane = channel * view->channel_stride;
        for (int i = 0; is_first && i < later; i++)
            for (ptrdiff_t at = 0; at < size + 63; at += 64)
                __builtin_prefetch(rows->sources[0] + plane + i * view->row_stride + at, 0, 2);
        // The last window reaches past its row.
        for (int i = 0; i < rows->count; i++)
            for (int past = -1; past < 64; past += 48)
                __builtin_prefetch(rows->sources[i] + plane + rows->ahead + size + past, 0, 2);
    }
}

// Memory would be idle while rows are filtered across, so it fetches the places of result rows [top, bottom).
TT_INLINE void tt_aim_at_results(const tt_band *band, int top, int bottom, tt_ring_rows *rows) {
    rows->results = (const uint8_t *)rows->targets[0];
    rows->result_step = rows->plane_size = 0;
    if (band->distance != TT_FAR)
        return;
    int itemsize = tt_itemsize(band->dtype);
    rows->results = (const uint8_t *)band->data + (ptrdiff_t)(top - band->top) * band->width * itemsize;
    rows->result_step = TT_MIN(TT_LANES * itemsize * (bottom - top) / rows->count, 64);
    rows->plane_size = band->plane_stride * itemsize;
}

// Filters across for as many of the band's rows from `y` on as the ring has room for, and gives the next. The
// ring already holds the taps of the row before.
__attribute__((noinline)) static int tt_fill_ring(const tt_view *view, const tt_filter *filter,
                                                  const tt_band *band, int y) {
    const int end = band->top + band->rows, top = y;
    const int32_t *firsts = filter->rows.first;
    const int count = filter->rows.count, start = firsts[y];
    tt_ring_rows rows;
    int listed = 0;
    for (int held = y > filter->top ? firsts[y - 1] : -count;
         y < end && abs(firsts[y] - start) + count <= filter->ring_mask + 1; held = firsts[y++]) {
        int first = firsts[y];
        int from = first < held ? first : TT_MAX(first, held + count);
        for (int to = first < held ? TT_MIN(held, first + count) : first + count; from < to; from++) {
            rows.sources[listed] = view->data + from * view->row_stride;
            rows.targets[listed++] = tt_ring_row(view, filter, from);
        }
    }
    rows.count = listed;
    if (!listed)
        return y;
    tt_fetch_rows(view, top == filter->top, &rows);
    tt_aim_at_results(band, top, y, &rows);
    (view->dtype == TT_FLOAT             ? tt_filter_floats
     : view->dtype == TT_UINT16          ? tt_filter_uint16
     : filter->windows <= TT_TAP_WINDOWS ? tt_filter_bytes
                                         : tt_filter_far_bytes)(view, filter, &rows);
    return y;
}
