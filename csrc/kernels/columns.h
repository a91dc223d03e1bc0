// Picks a vector of columns from a row. They lie near each other, so each vector is one permute of one
// window.
#pragma once

typedef union {
    tt_picker whole;
    struct {
        tt_i32 index;
        int32_t window;
    } floats;
} tt_column_picker;

_Static_assert(sizeof(tt_column_picker) <= 16 * TT_LANES, "tt_copy_plan_size() is too small");

// Whether a window is one vector of floats, not four elements a lane. `step` is the most between two lanes.
TT_INLINE bool tt_is_narrow(tt_dtype dtype, int step) {
    return dtype != TT_UINT8 && step == 1;
}

TT_INLINE tt_column_picker tt_plan_columns(tt_dtype dtype, int step, tt_i32 offsets) {
    int32_t lanes[TT_LANES];
    tt_store_u32(lanes, (tt_u32)offsets);
    if (dtype != TT_FLOAT && !tt_is_narrow(dtype, step))
        return (tt_column_picker){.whole = tt_make_picker(lanes)};
    int32_t window = tt_lowest(lanes, TT_LANES);
    return (tt_column_picker){.floats = {offsets - window, window}};
}

// Picks `channels` neighbouring elements of each pixel from one window, starting `shift` elements on.
TT_INLINE void tt_pick(tt_dtype dtype, int channels, const uint8_t *row, const tt_column_picker *picker,
                       int step, int shift, tt_f32 picked[]) {
    if (channels == 1 && tt_is_narrow(dtype, step)) {
        tt_f32 values = tt_load_as_float(row + picker->floats.window * tt_itemsize(dtype), dtype);
        picked[0] = tt_permute(values, picker->floats.index + shift);
    } else if (dtype == TT_FLOAT && channels >= 3 && TT_LANES < TT_MAX_LANES) {
        // Narrow targets permute across vectors slowly, so they load each pixel and transpose.
        int32_t offsets[TT_LANES];
        tt_u32 words[4];
        tt_store_u32(offsets, (tt_u32)picker->floats.index * (uint32_t)sizeof(float));
        tt_gather4(row + (picker->floats.window + shift) * sizeof(float), offsets, NULL, words);
        for (int i = 0; i < channels; i++)
            picked[i] = tt_from_bits(words[i]);
    } else if (dtype == TT_FLOAT) {
        tt_f32 values[4];
        for (int i = 0; i < 4; i++)
            values[i] = tt_load(row + picker->floats.window * sizeof(float) + i * sizeof(tt_f32));
        for (int i = 0; i < channels; i++)
            picked[i] = tt_permute4(values, picker->floats.index + (shift + i));
    } else {
        for (int i = 0; i < channels; i++)
            picked[i] = tt_to_f32(dtype == TT_UINT8 ? tt_pick_u8(row, &picker->whole, shift + i)
                                                    : tt_pick_u16(row, &picker->whole, shift + i));
    }
}
