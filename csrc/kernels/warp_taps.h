// How a warp locates, loads and weighs the taps of a vector of pixels.
#pragma once

// Weights of uint8 taps are integers that sum to 2^14, so that a flat image stays exactly flat.
#define TT_WEIGHT_ONE 0x4000
#define TT_Y_ONE 0x8000

typedef struct {
    int32_t offsets[TT_LANES];
    // For uint8, the (left, right) weights of the upper and the lower taps, and then that of the fill.
    // Otherwise how far x and y are from the upper left tap; for the nearest tap, see tt_locate_nearest.
    tt_u32 first, second, third;
} tt_location;

// How near the border a vector's taps may be.
typedef enum {
    TT_ANYWHERE,
    TT_INSIDE, // see tt_is_inside and tt_loads_fit
    TT_INNER,  // over a pixel inside
} tt_care;

// How many of the units in which x, or y, is located make a pixel.
TT_INLINE float tt_units(tt_fetch fetch, int axis) {
    return tt_is_nearest(fetch) ? TT_PIXEL : !tt_weighs_bytes(fetch) ? 1 : axis ? TT_Y_ONE : TT_WEIGHT_ONE;
}

// The coordinates are in units of 1 / TT_WEIGHT_ONE and 1 / TT_Y_ONE.
TT_INLINE void tt_share_weights(tt_u32 across, tt_i32 fixed_y, tt_u32 *upper, tt_u32 *lower) {
    *lower = tt_scale_pairs(across, tt_low_twice((tt_u32)fixed_y) & (TT_Y_ONE - 1) * 0x10001u);
    *upper = across - *lower;
}

TT_INLINE void tt_locate_in_table(const tt_sampler *sampler, tt_f32 x, tt_f32 y, tt_location *location) {
    tt_i32 fixed_x = tt_to_i32(x);
    tt_i32 fixed_y = tt_to_i32(y);
    tt_store_u32(location->offsets,
                 (tt_u32)((fixed_y >> 15) * sampler->row_size + (fixed_x >> 14) * sampler->pixel_size));
    // The pair (one - fraction, fraction), the first as a complement plus 1.
    tt_u32 fractions = tt_low_twice((tt_u32)fixed_x) & (TT_WEIGHT_ONE - 1) * 0x10001u;
    tt_share_weights((fractions ^ (TT_WEIGHT_ONE - 1)) + 1, fixed_y, &location->first, &location->second);
}

// At the border the four taps stay inside, and the weights of those that should be outside go to the fill.
TT_INLINE void tt_locate_bytes(const tt_sampler *sampler, tt_f32 x, tt_f32 y, tt_location *location) {
    tt_i32 fixed_x = tt_to_i32(x);
    tt_i32 fixed_y = tt_to_i32(y);
    tt_i32 column = tt_clamp_whole(fixed_x >> 14, sampler->left, sampler->right);
    tt_i32 row = tt_clamp_whole(fixed_y >> 15, sampler->top, sampler->bottom);
    tt_store_u32(location->offsets, (tt_u32)(row * sampler->row_size + column * sampler->pixel_size));
    tt_u32 upper, lower;
    tt_share_weights(tt_tent_pairs(fixed_x - column * TT_WEIGHT_ONE), fixed_y, &upper, &lower);
    tt_f32 beyond = tt_to_f32((fixed_y >> 15) - row);
    tt_f32 none = tt_splat(0);
    tt_mask is_inside = tt_equal(beyond, none);
    tt_f32 first = tt_select(tt_less(beyond, none), tt_from_bits(lower), none);
    tt_f32 second = tt_select(tt_equal(beyond, tt_splat(1)), tt_from_bits(upper), none);
    location->first = tt_bits(tt_select(is_inside, tt_from_bits(upper), first));
    location->second = tt_bits(tt_select(is_inside, tt_from_bits(lower), second));
    tt_i32 inside = tt_dot_bytes((tt_u32){0} + 0x01010101, location->first, location->second);
    location->third = tt_bits(tt_to_f32(TT_WEIGHT_ONE - inside));
}

TT_INLINE tt_i32 tt_offsets(const tt_sampler *sampler, tt_f32 column, tt_f32 row) {
    return tt_to_i32(row) * sampler->row_size + tt_to_i32(column) * sampler->pixel_size;
}

TT_INLINE void tt_locate_floats(bool is_inner, const tt_sampler *sampler, tt_f32 x, tt_f32 y,
                                tt_location *location) {
    tt_f32 column = is_inner ? tt_floor(x) : tt_clamp(tt_floor(x), sampler->left, sampler->right);
    tt_f32 row = is_inner ? tt_floor(y) : tt_clamp(tt_floor(y), sampler->top, sampler->bottom);
    tt_store_u32(location->offsets, (tt_u32)tt_offsets(sampler, column, row));
    location->first = tt_bits(x - column);
    location->second = tt_bits(y - row);
}

// `first` is not zero outside the image. Where a load is wider than the pixel, `second` is how many bits into
// it that starts. Inner pixels have neither.
TT_INLINE void tt_locate_nearest(tt_fetch fetch, bool is_inner, const tt_sampler *sampler, tt_f32 x, tt_f32 y,
                                 tt_location *location) {
    tt_u32 pixel = tt_high_halves(tt_to_i32(x), tt_to_i32(y));
    tt_u32 inside = is_inner ? pixel : tt_clamp_pairs(pixel, sampler->first_pixel, sampler->last_pixel);
    tt_i32 offsets = tt_dot_pairs(inside, sampler->pixel_size, sampler->row_size), loads = offsets;
    if (!is_inner)
        location->first = (pixel ^ inside) & sampler->outside_bits;
    if (!is_inner && fetch == TT_NEAREST_WORD) {
        loads = tt_min_whole(offsets, (tt_i32){0} + sampler->last_load);
        location->second = (tt_u32)(offsets - loads) << 3;
    }
    tt_store_u32(location->offsets, (tt_u32)loads);
}

// A word of taps holds upper left, lower left, upper right, lower right.
TT_INLINE tt_f32 tt_weigh_bytes(tt_u32 taps, const tt_location *location) {
    return tt_to_f32(tt_dot_bytes(taps, location->first, location->second));
}

// The value at `place`, from -1 to 2, on a line through fill, first, second and fill. A tap of weight zero
// takes no part, even if it is infinite or NaN.
TT_INLINE tt_f32 tt_interpolate(tt_dtype dtype, tt_care care, tt_f32 first, tt_f32 second, float fill,
                                tt_u32 place_bits) {
    tt_f32 place = tt_from_bits(place_bits);
    tt_f32 fraction = place, from = first, to = second;
    if (care == TT_ANYWHERE) {
        tt_mask is_early = tt_less(place, tt_splat(0));
        tt_mask is_before_second = tt_less(place, tt_splat(1));
        tt_f32 late = tt_select(tt_less(place, tt_splat(2)), second, tt_splat(fill));
        fraction -= tt_floor(place);
        from = tt_select(is_early, tt_splat(fill), tt_select(is_before_second, first, late));
        to = tt_select(is_early, first, tt_select(is_before_second, second, tt_splat(fill)));
    }
    tt_f32 mixed = tt_fma(fraction, to, tt_fma(-fraction, from, from));
    if (care != TT_ANYWHERE && dtype != TT_FLOAT)
        return mixed;
    return tt_select(tt_equal(fraction, tt_splat(0)), from, mixed);
}

// For wide dtypes, whether each place is from 0 to below 1. Integers, being finite, may be at 1 too.
TT_INLINE bool tt_is_inside(tt_dtype dtype, const tt_location *location) {
    tt_f32 x = tt_from_bits(location->first), y = tt_from_bits(location->second);
    if (dtype != TT_FLOAT)
        return tt_all(tt_equal(tt_from_bits(tt_bits(tt_clamp(x, 0, 1) - x) | tt_bits(tt_clamp(y, 0, 1) - y)),
                               tt_splat(0)));
    return tt_all(tt_equal(tt_from_bits(tt_bits(tt_floor(x)) | tt_bits(tt_floor(y))), tt_splat(0)));
}

// Whether each lane can load 16 bytes without leaving the array. If not, the channels are loaded one by one.
TT_INLINE bool tt_loads_fit(const tt_sampler *sampler, const tt_location *location) {
    tt_i32 last = (tt_i32){0} + (sampler->last_load - 12);
    tt_i32 beyond = tt_max_whole((tt_i32)tt_load_u32(location->offsets), last) - last;
    return tt_all(tt_is_zero((tt_u32)beyond));
}

// Between a row's taps, which are two floats, or a pair of uint16 in the first of them.
TT_INLINE tt_f32 tt_weigh_row(tt_dtype dtype, tt_care care, tt_u32 first, tt_u32 second, float fill,
                              const tt_location *location) {
    tt_f32 left = dtype == TT_FLOAT ? tt_from_bits(first) : tt_to_f32((tt_i32)(first & 0xffff));
    tt_f32 right = dtype == TT_FLOAT ? tt_from_bits(second) : tt_to_f32((tt_i32)(first >> 16));
    return tt_interpolate(dtype, care, left, right, fill, location->first);
}

// Gives each channel of a packed row, so that its taps leave the registers before the next row's are loaded.
TT_INLINE void tt_weigh_pixels(tt_dtype dtype, tt_care care, const tt_sampler *sampler,
                               const tt_location *location, bool is_lower, tt_u32 values[TT_WORD_CHANNELS]) {
    const uint8_t *row = is_lower ? sampler->lower : sampler->upper;
    tt_u32 first[4], second[4] = {0};
    tt_gather4(row, tt_unknown(location->offsets), dtype == TT_FLOAT ? NULL : sampler->order[is_lower],
               first);
    if (dtype == TT_FLOAT)
        tt_gather4(row + (care == TT_INNER ? sampler->pixel_size : sampler->to_right_load),
                   tt_unknown(location->offsets), care == TT_INNER ? NULL : sampler->order[1], second);
    for (int i = 0; i < TT_WORD_CHANNELS; i++)
        values[i] = tt_bits(tt_weigh_row(dtype, care, first[i], second[i], sampler->fill[i], location));
}

TT_INLINE tt_u32 tt_inside_or(const tt_location *location, tt_u32 nearest, uint32_t fill) {
    return tt_bits(
        tt_select(tt_is_zero(location->first), tt_from_bits(nearest), tt_from_bits((tt_u32){0} + fill)));
}

// What all of the channels share: up to two words for each.
TT_INLINE void tt_load_shared(tt_fetch fetch, tt_dtype dtype, tt_care care, const tt_sampler *sampler,
                              const tt_location *location, tt_u32 words[2][4]) {
    const int32_t *offsets = location->offsets;
    if (fetch == TT_GREY_TABLE) {
        words[0][0] = tt_gather(4, 1, sampler->upper, 0, offsets, 2);
    } else if (fetch == TT_COLOUR_TABLE) {
        tt_gather4(sampler->upper, offsets, sampler->order[0], words[0]);
    } else if (fetch == TT_BYTES) {
        tt_gather_halves(sampler->upper, sampler->lower, offsets, sampler->order[0], words[0]);
    } else if (fetch == TT_NEAREST_WORD) {
        words[0][0] = tt_gather(4, 1, sampler->upper, 0, offsets, 1);
        if (care == TT_ANYWHERE)
            words[0][0] = tt_inside_or(location, words[0][0] >> location->second, sampler->fill_word);
    } else if (fetch == TT_NEAREST_BYTES) {
        tt_u32 bytes = sampler->channels == 3
                           ? tt_gather(1, 3, sampler->upper, sampler->channel_stride, offsets, 1)
                           : tt_gather(1, 4, sampler->upper, sampler->channel_stride, offsets, 1);
        words[0][0] = tt_inside_or(location, bytes, sampler->fill_word);
    } else if (fetch == TT_NEAREST_PIXELS && care != TT_ANYWHERE) {
        tt_gather4(sampler->upper, offsets, dtype == TT_FLOAT ? NULL : sampler->order[0], words[0]);
    } else if (fetch == TT_WIDE_PIXELS) {
        tt_weigh_pixels(dtype, care, sampler, location, false, words[0]);
        tt_weigh_pixels(dtype, care, sampler, location, true, words[1]);
    }
}

TT_INLINE tt_f32 tt_weigh_taps(tt_fetch fetch, tt_dtype dtype, tt_care care, const tt_sampler *sampler,
                               const tt_location *location, tt_u32 words[2][4], int channel) {
    float fill = sampler->fill[channel];
    if (tt_has_table(fetch))
        return tt_weigh_bytes(words[0][channel], location);
    ptrdiff_t plane = channel * sampler->channel_stride;
    if (fetch == TT_BYTES)
        return tt_fma(tt_from_bits(location->third), tt_splat(fill),
                      tt_weigh_bytes(words[0][channel], location));
    if (fetch == TT_WIDE_PIXELS)
        return tt_interpolate(dtype, care, tt_from_bits(words[0][channel]), tt_from_bits(words[1][channel]),
                              fill, location->second);
    tt_u32 taps[4];
    tt_gather_halves(sampler->upper + plane, sampler->lower + plane, tt_unknown(location->offsets),
                     dtype == TT_FLOAT ? NULL : sampler->order[0], taps);
    tt_f32 upper = tt_weigh_row(dtype, care, taps[0], taps[1], fill, location);
    tt_f32 lower = tt_weigh_row(dtype, care, taps[dtype == TT_FLOAT ? 2 : 1], taps[3], fill, location);
    return tt_interpolate(dtype, care, upper, lower, fill, location->second);
}

// A channel of the nearest pixel: its level, or the bits of its float.
TT_INLINE tt_u32 tt_load_nearest(tt_fetch fetch, tt_dtype dtype, tt_care care, const tt_sampler *sampler,
                                 const tt_location *location, tt_u32 words[2][4], int channel) {
    const uint32_t mask = dtype == TT_UINT8 ? 0xff : dtype == TT_UINT16 ? 0xffff : ~0u;
    if (tt_shares_word(fetch))
        return words[0][0] >> sampler->shifts[channel] & mask;
    if (care != TT_ANYWHERE)
        return words[0][channel] & mask;
    return tt_gather(tt_itemsize(dtype), 1, sampler->upper + channel * sampler->channel_stride, 0,
                     tt_unknown(location->offsets), 1);
}
