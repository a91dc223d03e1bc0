// Channels-last uint8 results of three or four channels. A pixel is a word, so nothing is interleaved.
#pragma once

// Writes up to a vector of pixels, and may overrun them by as much of the `room` bytes as it likes.
TT_INLINE void tt_put_pixels(int channels, uint8_t *target, tt_u32 words, ptrdiff_t room) {
    words = channels == 3 ? tt_drop_top_bytes(words) : words;
    if (__builtin_expect(room >= (ptrdiff_t)sizeof words, 1))
        return tt_store_u32(target, words);
    tt_copy_part(target, (const uint8_t *)&words, room);
}

// The copy producer, for a packed uint8 view with a plan, into such a band.
static void tt_copy_pixels_kernel(const tt_view *view, const tt_copy *copy, const tt_band *band) {
    const tt_view source = *view;
    const tt_copy job = *copy;
    const tt_column_picker *pickers = job.plan;
    const ptrdiff_t row_size = (ptrdiff_t)band->width * source.channels;
    uint8_t *target = band->data;
    const uint8_t *end = target + band->rows * row_size;
    for (int y = band->top; target < end; y++, target += row_size) {
        const uint8_t *row =
            source.data +
            tt_fold_index(job.rows.start + job.rows.step * y, source.height, job.reflect) * source.row_stride;
        for (ptrdiff_t at = 0, i = 0; at < row_size; at += TT_LANES * source.channels, i++) {
            __builtin_prefetch(row + job.ahead + at, 0, 2);
            tt_fetch_results(target + at);
            tt_put_pixels(source.channels, target + at, tt_pick_words(row, &pickers[i].whole),
                          end - target - at);
        }
    }
}

// The fill effect, with whole levels, on such a band.
static void tt_fill_pixels_kernel(const tt_band *band, const tt_effect *effect) {
    const int channels = band->channels;
    const tt_rectangle area = effect->area;
    tt_u32 words = {0};
    for (int i = 0; i < channels; i++)
        words |= (uint32_t)effect->values[i] << 8 * i;
    ptrdiff_t size = (ptrdiff_t)(area.right - area.left) * channels;
    for (int y = TT_MAX(area.top, band->top), end = TT_MIN(area.bottom, band->top + band->rows); y < end;
         y++) {
        uint8_t *run =
            (uint8_t *)band->data + ((ptrdiff_t)(y - band->top) * band->width + area.left) * channels;
        for (ptrdiff_t at = 0; at < size; at += TT_LANES * channels)
            tt_put_pixels(channels, run + at, words, size - at);
    }
}
