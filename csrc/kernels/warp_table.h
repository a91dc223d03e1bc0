// Fills the table that a warp samples a uint8 image from. tt_table says how it is laid out.
#pragma once

// Gives each pixel a word, wherever its channels lie. Overruns by up to a vector.
TT_INLINE void tt_pack_row(const tt_view *view, const tt_picker *picker, const uint8_t *row,
                           uint8_t *packed) {
    for (int x = 0; x < view->width; x += TT_LANES) {
        tt_u32 words = {0};
#pragma GCC unroll 4
        for (int i = 0; i < TT_WORD_CHANNELS; i++) {
            const uint8_t *pixels = row + i * view->channel_stride + x * view->pixel_step;
            if (i < view->channels)
                words |= (tt_u32)(view->pixel_step == 1 ? tt_load_u8(pixels) : tt_pick_u8(pixels, picker, 0))
                         << 8 * i;
        }
        tt_store_u32(packed + TT_WORD_CHANNELS * x, words);
    }
}

// The first two parameters are constants. `fill_row` is followed by room for two more rows.
TT_INLINE void tt_fill_plane(bool is_grey, bool is_apart, tt_view view, uint8_t *fill_row, tt_table table,
                             uint8_t *target) {
    tt_picker picker = tt_plan_columns(TT_UINT8, tt_lane_numbers() * view.pixel_step).bytes;
    ptrdiff_t length = view.width * table.pixel_size / 2;
    const int border_size = is_grey ? 2 : 2 * TT_WORD_CHANNELS;
    uint64_t right_border = 0;
    for (int i = 0; i < border_size / 2; i++)
        right_border |= fill_row[i] * 0x101ull << 16 * i;
    uint64_t left_border = right_border << 8 * (is_grey ? 0 : border_size - table.pixel_size);
    target -= table.row_size;
    memcpy(target - border_size, &left_border, border_size);
    const uint8_t *upper = fill_row;
    for (int y = 0; y < view.height + 2; y++, target += table.row_size) {
        const uint8_t *lower = y < view.height ? view.data + y * view.row_stride : fill_row;
        if (is_apart && y < view.height) {
            uint8_t *packed = fill_row + (1 + y % 2) * table.row_size;
            tt_pack_row(&view, &picker, lower, packed);
            lower = packed;
        }
        ptrdiff_t i = 0;
        do
            tt_store_u32(target + 2 * i, tt_load_pairs(upper + i) | tt_load_pairs(lower + i) << 8);
        while ((i += 2 * TT_LANES) < length);
        memcpy(target + 2 * length, &right_border, border_size);
        memcpy(target + table.row_size - border_size, &left_border, border_size);
        upper = lower;
    }
}

// The fill is whole levels.
static void tt_fill_table_kernel(const tt_view *view, const float *fill, const tt_table *table) {
    if (table->pixel_size == 2) {
        for (int x = 0; x < view->width; x += sizeof(tt_u32))
            tt_store_u32(table->rows + x, (tt_u32){0} + 0x01010101u * (uint8_t)*fill);
        return tt_fill_plane(true, false, *view, table->rows, *table, table->data);
    }
    tt_view group = *view;
    uint8_t *plane = table->data;
    for (int first = 0; first < view->channels; first += TT_WORD_CHANNELS, plane += table->plane_size) {
        group.data = view->data + first * view->channel_stride;
        group.channels = TT_MIN(view->channels - first, TT_WORD_CHANNELS);
        uint32_t pixel = 0;
        for (int i = 0; i < group.channels; i++)
            pixel |= (uint32_t)fill[first + i] << 8 * i;
        for (int x = 0, step = table->pixel_size / 2; x < view->width; x++)
            memcpy(table->rows + x * step, &pixel, sizeof pixel);
        if (tt_is_packed(view))
            tt_fill_plane(false, false, group, table->rows, *table, plane);
        else
            tt_fill_plane(false, true, group, table->rows, *table, plane);
    }
}
