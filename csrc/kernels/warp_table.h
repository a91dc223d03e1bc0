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

// A row of the source, or of fill, with its channels side by side.
TT_INLINE const uint8_t *tt_table_row(bool is_apart, const tt_view *view, const tt_picker *picker,
                                      const tt_table *table, int y) {
    if (y >= view->height)
        return table->rows;
    const uint8_t *row = view->data + y * view->row_stride;
    if (!is_apart)
        return row;
    uint8_t *packed = table->rows + (1 + y % 2) * table->row_size;
    tt_pack_row(view, picker, row, packed);
    return packed;
}

// The first three parameters are constants.
TT_INLINE void tt_fill_plane(bool is_grey, bool is_apart, bool has_spans, tt_view view, tt_table table,
                             uint8_t *plane) {
    tt_picker picker = tt_plan_columns(TT_UINT8, view.pixel_step, tt_lane_numbers() * view.pixel_step).whole;
    const ptrdiff_t channels = is_grey ? 1 : table.pixel_size / 2;
    const ptrdiff_t length = view.width * channels;
    const int border_size = is_grey ? 2 : 2 * TT_WORD_CHANNELS;
    uint64_t right_border = 0;
    for (int i = 0; i < border_size / 2; i++)
        right_border |= table.rows[i] * 0x101ull << 16 * i;
    uint64_t left_border = right_border << 8 * (border_size - 2 * channels);
    memcpy(plane - table.row_size - border_size, &left_border, border_size);
    uint8_t *target = plane + (table.top - 1) * (ptrdiff_t)table.row_size;
    const uint8_t *upper =
        table.top ? tt_table_row(is_apart, &view, &picker, &table, table.top - 1) : table.rows;
    for (int y = table.top; y < table.bottom; y++, target += table.row_size) {
        const uint8_t *lower = tt_table_row(is_apart, &view, &picker, &table, y);
        ptrdiff_t i = 0, end = length;
        // The first and the last row are read wherever coordinates are clamped.
        if (has_spans && table.spans && y > 0 && y <= view.height) {
            i = TT_MIN(table.spans[2 * y - 2] * channels, length - 1) & -2 * TT_LANES;
            end = table.spans[2 * y - 1] * channels;
        }
        do
            tt_store_u32(target + 2 * i, tt_zip_bytes(upper + i, lower + i));
        while ((i += 2 * TT_LANES) < end);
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
        return table->spans ? tt_fill_plane(true, false, true, *view, *table, table->data)
                            : tt_fill_plane(true, false, false, *view, *table, table->data);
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
            tt_fill_plane(false, false, true, group, *table, plane);
        else
            tt_fill_plane(false, true, true, group, *table, plane);
    }
}
