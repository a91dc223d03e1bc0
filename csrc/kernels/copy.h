// The producer that does not resample: conversion, crops, flips and padding.
// Neighbouring columns come from neighbouring pixels, so each vector is one permute of one window.
#pragma once

typedef union {
    tt_picker bytes;
    struct {
        tt_i32 index;
        int32_t window;
    } wide;
} tt_column_picker;

_Static_assert(sizeof(tt_column_picker) <= 16 * TT_LANES, "tt_copy_plan_size() is too small");

TT_INLINE tt_column_picker tt_plan_columns(tt_dtype dtype, const int32_t offsets[TT_LANES]) {
    if (dtype == TT_UINT8)
        return (tt_column_picker){.bytes = tt_make_picker(offsets)};
    int32_t window = tt_lowest(offsets, TT_LANES);
    return (tt_column_picker){.wide = {(tt_i32)tt_load_u32(offsets) - window, window}};
}

TT_INLINE tt_f32 tt_pick(tt_dtype dtype, const uint8_t *row, const tt_column_picker *picker, int pixel_step) {
    if (dtype == TT_UINT8)
        return tt_to_f32(tt_pick_u8(row, &picker->bytes));
    const uint8_t *window = row + picker->wide.window * tt_itemsize(dtype);
    if (pixel_step == 1 || TT_LANES == 1)
        return tt_permute(tt_load_as_float(window, dtype), picker->wide.index);
    tt_f32 values[4];
    for (int i = 0; i < 4; i++)
        values[i] = tt_load_as_float(window + i * TT_LANES * tt_itemsize(dtype), dtype);
    return tt_permute4(values, picker->wide.index);
}

static void tt_plan_copy_kernel(const tt_view *view, const tt_copy *copy, int width) {
    tt_column_picker *pickers = copy->plan;
    for (int x = 0; x < width; x += TT_LANES) {
        int32_t offsets[TT_LANES];
        for (int lane = 0; lane < TT_LANES; lane++) {
            int column = copy->columns.start + copy->columns.step * (x + lane);
            offsets[lane] = tt_fold_index(column, view->width, copy->reflect) * view->pixel_step;
        }
        *pickers++ = tt_plan_columns(view->dtype, offsets);
    }
}

TT_INLINE void tt_copy_straight(tt_dtype dtype, const uint8_t *source, int pixel_step, float *target,
                                ptrdiff_t count, float gain, float bias) {
    ptrdiff_t x = 0;
    if (pixel_step == 1) {
        for (; x + TT_LANES <= count; x += TT_LANES)
            tt_store(target + x,
                     tt_scale_by(tt_load_as_float(source + x * tt_itemsize(dtype), dtype), gain, bias));
    }
    int32_t offsets[TT_LANES];
    tt_store_u32(offsets, (tt_u32)(tt_lane_numbers() * pixel_step));
    tt_column_picker picker = tt_plan_columns(dtype, offsets);
    for (; x < count; x += TT_LANES) {
        tt_f32 values = tt_pick(dtype, source + x * pixel_step * tt_itemsize(dtype), &picker, pixel_step);
        tt_store_up_to(target + x, tt_scale_by(values, gain, bias), count - x);
    }
}

TT_INLINE void tt_copy_picked(tt_dtype dtype, const uint8_t *source, int pixel_step,
                              const tt_column_picker *pickers, float *target, int count, float gain,
                              float bias) {
    for (int x = 0; x < count; x += TT_LANES) {
        tt_f32 values = tt_pick(dtype, source, pickers++, pixel_step);
        tt_store_up_to(target + x, tt_scale_by(values, gain, bias), count - x);
    }
}

TT_INLINE void tt_copy_as(tt_dtype dtype, tt_view view, tt_copy copy, tt_band band) {
    ptrdiff_t pixel_size = view.pixel_step * tt_itemsize(dtype);
    int first_row = copy.rows.start + copy.rows.step * band.top;
    bool is_one_run = !copy.plan && copy.rows.step == 1 && view.row_stride == band.width * pixel_size &&
                      first_row >= 0 && first_row + band.rows <= view.height;
    int runs = is_one_run ? 1 : band.rows;
    ptrdiff_t count = is_one_run ? tt_plane_size(&band) : band.width;
    for (int channel = 0; channel < band.channels; channel++) {
        const uint8_t *plane = view.data + channel * view.channel_stride;
        float *target = tt_plane(&band, channel);
        float gain = tt_gain(band.scaling, channel);
        float bias = tt_bias(band.scaling, channel);
        for (int y = 0; y < runs; y++, target += count) {
            int row = first_row + copy.rows.step * y;
            if ((unsigned)row >= (unsigned)view.height)
                row = tt_fold_index(row, view.height, copy.reflect);
            const uint8_t *source = plane + row * view.row_stride;
            if (copy.plan)
                tt_copy_picked(dtype, source, view.pixel_step, copy.plan, target, band.width, gain, bias);
            else
                tt_copy_straight(dtype, source + copy.columns.start * pixel_size, view.pixel_step, target,
                                 count, gain, bias);
        }
    }
}

static void tt_copy_kernel(const tt_view *view, const tt_copy *copy, const tt_band *band) {
    TT_FOR_DTYPE(view->dtype, tt_copy_as, *view, *copy, *band);
}
