// Effects on the rectangle `area`: filling, blending with another image, and noise.
#pragma once

// Gives the new values of `remaining` or a vector's worth of pixels. `place` counts from the plane's start.
typedef tt_f32 tt_painter(const float *old, ptrdiff_t remaining, int channel, ptrdiff_t place,
                          const tt_effect *effect);

TT_INLINE void tt_paint(tt_band band, tt_effect effect, tt_painter *painter) {
    int top = TT_MAX(effect.area.top, band.top);
    int rows = TT_MIN(effect.area.bottom, band.top + band.rows) - top;
    ptrdiff_t count = effect.area.right - effect.area.left;
    if (rows > 0 && count == band.width) {
        count *= rows;
        rows = 1;
    }
    ptrdiff_t rest = count % TT_LANES, whole = count - rest;
    ptrdiff_t start = (ptrdiff_t)top * band.width + effect.area.left;
    ptrdiff_t end = start + (ptrdiff_t)rows * band.width;
    for (int channel = 0; channel < band.channels && count > 0; channel++) {
        float *restrict plane = tt_plane(&band, channel);
        ptrdiff_t first = (ptrdiff_t)band.top * band.width;
        for (ptrdiff_t row = start; whole && row < end; row += band.width)
            for (ptrdiff_t place = row; place < row + whole; place += TT_LANES)
                tt_store(plane + (place - first),
                         painter(plane + (place - first), TT_LANES, channel, place, &effect));
        // The ends of all rows together, as they share a mask. Small areas have nothing else.
        for (ptrdiff_t place = start + whole; rest && place < end + whole; place += band.width)
            tt_store_part(plane + (place - first),
                          painter(plane + (place - first), rest, channel, place, &effect), rest);
    }
}

#define TT_PAINTER(name)                                                                                     \
    TT_INLINE tt_f32 name(__attribute__((unused)) const float *old,                                          \
                          __attribute__((unused)) ptrdiff_t remaining, __attribute__((unused)) int channel,  \
                          __attribute__((unused)) ptrdiff_t place, const tt_effect *effect)

TT_PAINTER(tt_paint_fill) {
    return tt_splat(effect->amount);
}

// `values` holds one for each channel, to which `scaling` applies.
static void tt_fill_kernel(const tt_band *band, const tt_effect *effect) {
    tt_band plane = *band;
    tt_effect paint = {.area = effect->area};
    plane.channels = 1;
    for (int i = 0; i < band->channels; i++) {
        plane.data = tt_plane(band, i);
        paint.amount = fmaf(effect->values[i], tt_gain(effect->scaling, i), tt_bias(effect->scaling, i));
        tt_paint(plane, paint, tt_paint_fill);
    }
}

TT_PAINTER(tt_paint_blend) {
    tt_f32 other = tt_load(effect->values + channel * effect->plane_stride + place);
    if (effect->amount == 0)
        return other;
    return tt_fma(tt_load_up_to(old, remaining), tt_splat(effect->amount), other * (1 - effect->amount));
}

// Keeps `amount` of each value, and takes the rest from the planar image `values`.
static void tt_blend_kernel(const tt_band *band, const tt_effect *effect) {
    tt_paint(*band, *effect, tt_paint_blend);
}

TT_PAINTER(tt_paint_copy) {
    return tt_load_up_to(effect->values + channel * effect->plane_stride + place, remaining);
}

// Copies the area to the planar image `totals`, and leaves the band as it is.
static void tt_keep_kernel(const tt_band *band, const tt_effect *effect) {
    const ptrdiff_t start = (ptrdiff_t)band->top * band->width;
    tt_band kept = *band;
    kept.data = (float *)effect->totals + start;
    kept.plane_stride = effect->plane_stride;
    kept.top = 0;
    tt_effect source = {.area = effect->area, .values = band->data, .plane_stride = band->plane_stride};
    source.area.top -= band->top;
    source.area.bottom -= band->top;
    tt_paint(kept, source, tt_paint_copy);
}

// Random bits as a function of the pixel, so that bands and vector widths change nothing.
TT_INLINE tt_u32 tt_noise_bits(int channel, ptrdiff_t place, const tt_effect *effect) {
    tt_u32 counter = (tt_u32)tt_lane_numbers() + (uint32_t)place + effect->keys[0];
    return tt_scramble(tt_scramble(counter) + (effect->keys[1] + 0x9e3779b9u * channel));
}

// In (0, 1).
TT_INLINE tt_f32 tt_uniform(tt_u32 bits) {
    return tt_scale_by(tt_to_f32((tt_i32)(bits >> 9)), 0x1p-23f, 0x1p-24f);
}

// The natural logarithm of a positive normal float, from the series of artanh.
TT_INLINE tt_f32 tt_log(tt_f32 values) {
    tt_i32 exponent = (tt_i32)(tt_bits(values) - tt_float_bits(0.70710678f)) >> 23;
    tt_f32 mantissa = tt_from_bits(tt_bits(values) - ((tt_u32)exponent << 23));
    tt_f32 ratio = (mantissa - 1.0f) / (mantissa + 1.0f);
    tt_f32 square = ratio * ratio;
    tt_f32 series = tt_fma(tt_scale_by(square, 2.0f / 5, 2.0f / 3), square, tt_splat(2));
    return tt_fma(tt_to_f32(exponent), tt_splat(0.69314718f), series * ratio);
}

// Box and Muller's method, with the sine of an angle within a quarter turn either way from its series.
TT_INLINE tt_f32 tt_normal(tt_u32 bits) {
    tt_f32 radius = tt_sqrt(tt_log(tt_uniform(bits)) * -2.0f);
    tt_f32 angle = tt_scale_by(tt_uniform(tt_scramble(bits + 0x9e3779b9u)), 3.14159265f, -1.57079633f);
    tt_f32 square = angle * angle;
    tt_f32 series = tt_scale_by(square, 1.0f / 362880, -1.0f / 5040);
    series = tt_fma(series, square, tt_splat(1.0f / 120));
    series = tt_fma(series, square, tt_splat(-1.0f / 6));
    return radius * angle * tt_fma(series, square, tt_splat(1));
}

TT_PAINTER(tt_paint_normal) {
    tt_f32 noise = tt_normal(tt_noise_bits(channel, place, effect));
    return tt_load_up_to(old, remaining) + tt_scale_by(noise, effect->amount, effect->offset);
}

// Adds noise of mean `offset` and standard deviation `amount`, drawn from `keys`.
static void tt_add_normal_noise_kernel(const tt_band *band, const tt_effect *effect) {
    tt_paint(*band, *effect, tt_paint_normal);
}

TT_PAINTER(tt_paint_uniform) {
    return tt_scale_by(tt_uniform(tt_noise_bits(channel, place, effect)), effect->amount, effect->offset);
}

// Uniform values from `offset` to `offset + amount`, drawn from `keys`.
static void tt_fill_with_noise_kernel(const tt_band *band, const tt_effect *effect) {
    tt_paint(*band, *effect, tt_paint_uniform);
}
