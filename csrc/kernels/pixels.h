// Moves and fills bytes without making floats of them. A pixel's channels share a word.
// The band is of uint8. Without a plane stride, its three or four channels are interleaved.
#pragma once

// Writes up to a vector of pixels, and may overrun them by as much of the `room` bytes as it likes.
TT_INLINE void tt_put_pixels(int channels, uint8_t *target, tt_u32 words, ptrdiff_t room) {
    words = channels == 3 ? tt_drop_top_bytes(words) : words;
    if (__builtin_expect(room >= (ptrdiff_t)sizeof words, 1))
        return tt_store_u32(target, words);
    tt_copy_part(target, (const uint8_t *)&words, room);
}

// The same to planes, each of which has that room.
TT_INLINE void tt_put_planes(int channels, uint8_t *target, ptrdiff_t stride, tt_u32 words, ptrdiff_t room) {
    if (__builtin_expect(room >= TT_LANES, 1))
        return channels == 1 ? tt_store_u8(target, (tt_i32)words)
                             : tt_store_planes(target, stride, channels, words);
#pragma GCC unroll 1
    for (int i = 0; i < channels; i++)
        tt_put_levels(TT_UINT8, target + i * stride, 0, (tt_i32)(words >> 8 * i & 0xff), room, TT_NEAR);
}

TT_INLINE const uint8_t *tt_copied_row(const tt_view *view, const tt_copy *copy, int channel, int y) {
    return view->data + channel * view->channel_stride +
           tt_fold_index(copy->rows.start + copy->rows.step * y, view->height, copy->reflect) *
               view->row_stride;
}

// Moves one plane, or interleaves three, a vector of bytes from each at a time. `channels` is a constant.
TT_INLINE void tt_move_bytes(int channels, tt_view view, tt_copy copy, tt_band band, int first) {
    uint8_t *target = (uint8_t *)band.data + first * band.plane_stride;
    const uint8_t *end = target + channels * tt_plane_size(&band);
    for (int y = band.top; target < end; y++, target += channels * band.width) {
        const uint8_t *row = tt_copied_row(&view, &copy, first, y);
        const tt_column_picker *picker = copy.plan;
        for (ptrdiff_t x = 0; x < band.width; x += sizeof(tt_u32), picker++) {
            tt_u32 bytes[3];
            for (int i = 0; i < channels; i++) {
                __builtin_prefetch(row + i * view.channel_stride + copy.ahead + x, 0, 2);
                bytes[i] = tt_pick_bytes(row + i * view.channel_stride, &picker->whole);
            }
            if (channels == 3)
                tt_zip3(1, (tt_u32[]){bytes[0], bytes[1], bytes[2]}, bytes);
            uint8_t *place = target + channels * x;
#pragma GCC unroll 3
            for (int i = 0; i < channels; i++, place += sizeof(tt_u32)) {
                tt_fetch_results(place);
                tt_put_pixels(4, place, bytes[i], TT_MAX(end - place, 0));
            }
        }
    }
}

TT_INLINE tt_u32 tt_pick_pixels(bool is_packed, int channels, const uint8_t *row, ptrdiff_t channel_stride,
                                tt_picker picker) {
    if (is_packed)
        return tt_pick_words(row, &picker);
    tt_u32 words = {0};
    for (int i = 0; i < channels; i++)
        words |= (tt_u32)tt_pick_u8(row + i * channel_stride, &picker, 0) << 8 * i;
    return words;
}

// The first three parameters are constants.
TT_INLINE void tt_move_pixels(bool is_packed, bool interleaves, int channels, tt_view view, tt_copy copy,
                              tt_band band, int first) {
    const tt_column_picker *pickers = copy.plan;
    const ptrdiff_t pixel_size = interleaves ? channels : 1, row_size = band.width * pixel_size;
    uint8_t *target = (uint8_t *)band.data + first * band.plane_stride;
    const uint8_t *end = target + band.rows * row_size;
    for (int y = band.top; target < end; y++, target += row_size) {
        const uint8_t *row = tt_copied_row(&view, &copy, first, y);
        for (ptrdiff_t x = 0, i = 0; x < band.width; x += TT_LANES, i++) {
            // A cache line of a plane lasts at least four vectors, so planes are prefetched by turns.
            const ptrdiff_t at = x * pixel_size, plane = channels == 1 ? 0 : i & 3;
            __builtin_prefetch(
                row + copy.ahead + x * view.pixel_step + (is_packed ? 0 : plane * view.channel_stride), 0, 2);
            tt_fetch_results(target + at + (interleaves ? 0 : plane * band.plane_stride));
            tt_u32 words = tt_pick_pixels(is_packed, channels, row, view.channel_stride, pickers[i].whole);
            interleaves ? tt_put_pixels(channels, target + at, words, end - target - at)
                        : tt_put_planes(channels, target + at, band.plane_stride, words, end - target - at);
        }
    }
}

// The copy producer, with a plan.
static void tt_copy_pixels_kernel(const tt_view *view, const tt_copy *copy, const tt_band *band) {
#define TT_MOVE_AS(is_packed, interleaves)                                                                   \
    (band->channels == 3 ? tt_move_pixels(is_packed, interleaves, 3, *view, *copy, *band, 0)                 \
                         : tt_move_pixels(is_packed, interleaves, 4, *view, *copy, *band, 0))
    if (!band->plane_stride && copy->picks_bytes)
        return tt_move_bytes(3, *view, *copy, *band, 0);
    if (!band->plane_stride)
        return tt_is_packed(view) ? TT_MOVE_AS(true, true) : TT_MOVE_AS(false, true);
    if (tt_is_packed(view) && band->channels >= 3)
        return TT_MOVE_AS(true, false);
    for (int channel = 0; channel < band->channels; channel++)
        copy->picks_bytes ? tt_move_bytes(1, *view, *copy, *band, channel)
                          : tt_move_pixels(false, false, 1, *view, *copy, *band, channel);
}

// The fill effect, with whole levels.
static void tt_fill_pixels_kernel(const tt_band *band, const tt_effect *effect) {
    const int together = band->plane_stride ? 1 : band->channels;
    const tt_rectangle area = effect->area;
    const ptrdiff_t size = (ptrdiff_t)(area.right - area.left) * together,
                    row_size = (ptrdiff_t)band->width * together;
    const int top = TT_MAX(area.top, band->top), rows = TT_MIN(area.bottom, band->top + band->rows) - top;
    for (int first = 0; first < band->channels && rows > 0; first += together) {
        // A plane is filled as pixels of four equal channels.
        const int channels = together == 3 ? 3 : 4;
        tt_u32 words = {0};
        for (int i = 0; i < channels; i++)
            words |= (uint32_t)effect->values[together == 1 ? first : i] << 8 * i;
        uint8_t *run = (uint8_t *)band->data + first * band->plane_stride + (top - band->top) * row_size +
                       area.left * together;
        for (int y = 0; y < rows; y++, run += row_size)
            for (ptrdiff_t at = 0; at < size; at += TT_LANES * channels)
                tt_put_pixels(channels, run + at, words, size - at);
    }
}
