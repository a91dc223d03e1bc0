// Effects in which a pixel's new value depends on its old one alone.
#pragma once

// Replaces each vector `values` of each plane `channel` with `expression`, where `at` is its place.
#define TT_MAP_PLANES(band, expression)                                                                      \
    for (int channel = 0; channel < (band)->channels; channel++) {                                           \
        float *restrict plane = tt_plane(band, channel);                                                     \
        ptrdiff_t at = 0, size = tt_plane_size(band);                                                        \
        _Pragma("GCC unroll 4") for (; at + TT_LANES <= size; at += TT_LANES) {                              \
            tt_f32 values = tt_load(plane + at);                                                             \
            tt_store(plane + at, expression);                                                                \
        }                                                                                                    \
        if (at < size) {                                                                                     \
            tt_f32 values = tt_load_part(plane + at, size - at);                                             \
            tt_store_part(plane + at, expression, size - at);                                                \
        }                                                                                                    \
    }

// Reads `scaling`, which is not null.
static void tt_scale_kernel(const tt_band *band, const tt_effect *effect) {
    tt_scaling scaling = effect->scaling;
    TT_MAP_PLANES(band, tt_scale_by(values, scaling.gain[channel], scaling.bias[channel]))
}

// The same with a gain and a bias for each column. The first TT_MAX_LANES of each come again after the last,
// as often as it takes, so that vectors run on from one row into the next.
static void tt_scale_columns_kernel(const tt_band *band, const tt_effect *effect) {
    const tt_scaling scaling = effect->scaling;
    const ptrdiff_t size = tt_plane_size(band), width = band->width, advance = TT_LANES % width;
    for (int channel = 0; channel < band->channels; channel++) {
        float *plane = tt_plane(band, channel);
        for (ptrdiff_t at = 0, column = 0; at < size; at += TT_LANES) {
            tt_f32 values = tt_load_up_to(plane + at, size - at);
            values = tt_fma(values, tt_load(scaling.gain + column), tt_load(scaling.bias + column));
            tt_store_up_to(plane + at, values, size - at);
            column += column + advance < width ? advance : advance - width;
        }
    }
}

// value * amount + offset, within [0, limit].
static void tt_stretch_kernel(const tt_band *band, const tt_effect *effect) {
    tt_effect local = *effect;
    TT_MAP_PLANES(band, tt_clamp(tt_scale_by(values, local.amount, local.offset), 0, local.limit))
}

// (value - lowest) * gain, within [0, limit]. `values` holds each channel's lowest, then each one's gain.
static void tt_stretch_channels_kernel(const tt_band *band, const tt_effect *effect) {
    const float *lowest = effect->values;
    const float *gain = lowest + band->channels;
    float limit = effect->limit;
    TT_MAP_PLANES(band, tt_clamp((values - lowest[channel]) * gain[channel], 0, limit))
}

TT_INLINE tt_f32 tt_zero_nan(tt_f32 values) {
    return tt_select(tt_equal(values, values), values, tt_splat(0));
}

// To whole numbers within [offset, limit]. NaN becomes zero, as in a conversion.
static void tt_round_kernel(const tt_band *band, const tt_effect *effect) {
    tt_effect local = *effect;
    TT_MAP_PLANES(band, tt_round(tt_clamp(tt_zero_nan(values), local.offset, local.limit)))
}

// Down to a multiple of `amount`, within [0, limit].
static void tt_posterize_kernel(const tt_band *band, const tt_effect *effect) {
    tt_effect local = *effect;
    float inverse = 1 / local.amount;
    TT_MAP_PLANES(band, tt_clamp(tt_floor(values * inverse) * local.amount, 0, local.limit))
}

// Values from `amount` up become limit - value.
static void tt_solarize_kernel(const tt_band *band, const tt_effect *effect) {
    tt_effect local = *effect;
    TT_MAP_PLANES(band, tt_select(tt_less(values, tt_splat(local.amount)), values, local.limit - values))
}

// Which of 256 levels a value has, where `amount` is 255 over the largest value.
TT_INLINE tt_i32 tt_level(tt_f32 values, float amount) {
    return tt_to_i32(tt_clamp(values * amount, 0, 255));
}

// Four vectors share a look-up, with a byte of each lane apiece.
TT_INLINE void tt_look_up_four(const uint8_t *table, const tt_effect *effect, float *run,
                               ptrdiff_t remaining) {
    tt_u32 levels = {0};
    for (int i = 0; i < 4; i++)
        if (remaining > i * TT_LANES)
            levels |=
                (tt_u32)tt_level(tt_load_up_to(run + i * TT_LANES, remaining - i * TT_LANES), effect->amount)
                << 8 * i;
    levels = tt_look_up_bytes(table, levels);
    for (int i = 0; i < 4; i++)
        if (remaining > i * TT_LANES)
            tt_store_up_to(run + i * TT_LANES, tt_to_f32((tt_i32)(levels >> 8 * i & 0xff)) * effect->offset,
                           remaining - i * TT_LANES);
}

// `totals` holds 256 bytes for each channel. A value has `amount` levels, and a level is worth `offset`.
static void tt_look_up_kernel(const tt_band *band, const tt_effect *effect) {
    const tt_effect local = *effect;
    ptrdiff_t size = tt_plane_size(band);
    for (int channel = 0; channel < band->channels; channel++) {
        const uint8_t *table = (const uint8_t *)local.totals + 256 * channel;
        float *plane = tt_plane(band, channel);
        ptrdiff_t at = 0;
        for (; at + 4 * TT_LANES <= size; at += 4 * TT_LANES)
            tt_look_up_four(table, &local, plane + at, 4 * TT_LANES);
        tt_look_up_four(table, &local, plane + at, size - at);
    }
}

TT_INLINE void tt_map_colours(tt_band band, tt_effect effect, void (*change)(tt_f32[3], const tt_effect *)) {
    ptrdiff_t size = tt_plane_size(&band);
    for (ptrdiff_t at = 0; at < size; at += TT_LANES) {
        tt_f32 rgb[3];
        for (int channel = 0; channel < 3; channel++)
            rgb[channel] = tt_load_up_to(tt_plane(&band, channel) + at, size - at);
        change(rgb, &effect);
        for (int channel = 0; channel < 3; channel++)
            tt_store_up_to(tt_plane(&band, channel) + at, rgb[channel], size - at);
    }
}

static inline void tt_saturate_pixels(tt_f32 rgb[3], const tt_effect *effect) {
    tt_f32 grey =
        tt_fma(rgb[0], tt_splat(TT_LUMA[0]), tt_fma(rgb[1], tt_splat(TT_LUMA[1]), rgb[2] * TT_LUMA[2]));
    tt_f32 base = grey * (1 - effect->amount);
    for (int channel = 0; channel < 3; channel++)
        rgb[channel] =
            tt_clamp(tt_fma(rgb[channel], tt_splat(effect->amount), base), effect->offset, effect->limit);
}

// Moves RGB pixels `amount` times as far from their grey, within [offset, limit].
static void tt_saturate_kernel(const tt_band *band, const tt_effect *effect) {
    tt_map_colours(*band, *effect, tt_saturate_pixels);
}

// Hue is in sixths of a turn. Turning it keeps the largest and the smallest channel values.
static inline void tt_rotate_pixels(tt_f32 rgb[3], const tt_effect *effect) {
    tt_f32 largest = tt_max(tt_max(rgb[0], rgb[1]), rgb[2]);
    tt_f32 chroma = largest - tt_min(tt_min(rgb[0], rgb[1]), rgb[2]);
    tt_mask is_red = tt_equal(largest, rgb[0]);
    tt_mask is_green = tt_equal(largest, rgb[1]);
    tt_f32 side = tt_select(is_red, rgb[1] - rgb[2], tt_select(is_green, rgb[2] - rgb[0], rgb[0] - rgb[1]));
    tt_f32 sector = tt_select(is_red, tt_splat(0), tt_select(is_green, tt_splat(2), tt_splat(4)));
    tt_f32 hue = side / tt_max(chroma, tt_splat(1e-30f)) + (sector + 6 * effect->amount);
    for (int channel = 0; channel < 3; channel++) {
        tt_f32 turn = hue - 2.0f * channel;
        tt_f32 distance = tt_abs(tt_fma(tt_round(turn * (1.0f / 6)), tt_splat(-6), turn));
        rgb[channel] = tt_fma(tt_clamp(1.0f - distance, -1, 0), chroma, largest);
    }
}

// Turns the hue of RGB pixels by `amount` of a turn.
static void tt_rotate_hue_kernel(const tt_band *band, const tt_effect *effect) {
    tt_map_colours(*band, *effect, tt_rotate_pixels);
}
