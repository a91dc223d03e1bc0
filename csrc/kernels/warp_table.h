// The table that a warp samples. Each element is stored beside the one below it, so one load fetches all
// four taps of a pixel, and a border of fill means that no lane tests bounds.
//
// It has rows -1 to height. One border column serves as the end of a row and the start of the next.
// Packed channels share a table; planes have one each. The row of fill is kept after the last.
#pragma once

TT_INLINE ptrdiff_t tt_table_pixel_size(const tt_view *view) {
    return 2 * view->pixel_step * tt_itemsize(view->dtype);
}

// Overruns the row by up to two vectors, which the next row overwrites.
TT_INLINE void tt_pair_rows(tt_dtype dtype, const uint8_t *upper, const uint8_t *lower, ptrdiff_t size,
                            uint8_t *target) {
    if (dtype == TT_UINT8) {
        for (ptrdiff_t i = 0; i < size; i += 2 * TT_LANES)
            tt_store_u32(target + 2 * i, tt_load_pairs(upper + i) | tt_load_pairs(lower + i) << 8);
        return;
    }
    for (ptrdiff_t i = 0; i < size; i += sizeof(tt_f32)) {
        tt_f32 zipped[2];
        tt_zip(tt_load(upper + i), tt_load(lower + i), zipped);
        tt_store(target + 2 * i, zipped[0]);
        tt_store(target + 2 * i + sizeof(tt_f32), zipped[1]);
    }
}

TT_INLINE void tt_pair_plane(tt_dtype dtype, tt_view view, const uint8_t *fill_row, uint8_t *table) {
    ptrdiff_t pixel_size = tt_table_pixel_size(&view);
    ptrdiff_t row_size = view.width * pixel_size / 2;
    uint8_t border[TT_SLACK];
    tt_pair_rows(dtype, fill_row, fill_row, pixel_size / 2, border);
    const uint8_t *upper = fill_row;
    for (int y = 0; y < view.height + 2; y++) {
        const uint8_t *lower = y < view.height ? view.data + y * view.row_stride : fill_row;
        memcpy(table, border, 2 * TT_MAX_PIXEL_STEP);
        tt_pair_rows(dtype, upper, lower, row_size, table + pixel_size);
        table += pixel_size + 2 * row_size;
        upper = lower;
    }
    memcpy(table, border, 2 * TT_MAX_PIXEL_STEP);
}

static void tt_make_fill_row(const tt_view *view, const float *fill, int channels, uint8_t *row) {
    int step = view->pixel_step;
    if (view->dtype == TT_FLOAT) {
        for (int x = 0; x < view->width; x += TT_LANES)
            tt_store(row + x * sizeof(float), tt_splat(*fill));
    } else if (step == 1) {
        memset(row, (uint8_t)*fill, view->width);
    } else {
        uint8_t pixel[TT_MAX_PIXEL_STEP] = {0};
        for (int channel = 0; channel < channels; channel++)
            pixel[channel] = (uint8_t)fill[channel];
        for (int x = 0; x < view->width; x++)
            memcpy(row + x * step, pixel, sizeof pixel);
    }
}

// The view is packed or planar uint8 with a fill of whole levels, or planar float.
static void tt_plan_warp_kernel(const tt_view *view, const tt_warp *warp) {
    int planes = tt_is_packed(view) ? 1 : view->channels;
    size_t plane_size = tt_warp_plane_size(view);
    uint8_t *fill_row = warp->table + planes * plane_size;
    tt_view plane = *view;
    for (int i = 0; i < planes; i++) {
        plane.data = view->data + i * view->channel_stride;
        tt_make_fill_row(view, warp->fill + i, view->channels / planes, fill_row);
        if (view->dtype == TT_UINT8)
            tt_pair_plane(TT_UINT8, plane, fill_row, warp->table + i * plane_size);
        else
            tt_pair_plane(TT_FLOAT, plane, fill_row, warp->table + i * plane_size);
    }
}
