// Changes of dtype and layout. Integers are rounded to nearest even and saturate; NaN becomes their zero.
#pragma once

TT_INLINE tt_i32 tt_to_bfloat16(tt_f32 values) {
    tt_u32 bits = tt_bits(values);
    tt_f32 rounded = tt_from_bits(bits + 0x7fff + (bits >> 16 & 1));
    return (tt_i32)(tt_bits(tt_select(tt_equal(values, values), rounded, tt_from_bits(bits | 0x400000))) >>
                    16);
}

TT_INLINE void tt_store_as(tt_dtype dtype, uint8_t *target, tt_f32 values) {
    if (dtype == TT_UINT8)
        tt_store_u8(target, tt_to_i32(tt_clamp(values, 0, 255)));
    else if (dtype == TT_UINT16)
        tt_store_u16(target, tt_to_i32(tt_clamp(values, 0, 65535)));
    else if (dtype == TT_HALF)
        tt_store_half(target, values);
    else
        tt_store_u16(target, tt_to_bfloat16(values));
}

TT_INLINE void tt_narrow_floats(tt_dtype dtype, const float *source, uint8_t *target, ptrdiff_t count) {
    ptrdiff_t i = 0;
    for (; dtype == TT_UINT8 && i + 4 * TT_LANES <= count; i += 4 * TT_LANES) {
        tt_i32 levels[4];
        for (int k = 0; k < 4; k++)
            levels[k] = tt_to_i32(tt_clamp(tt_load(source + i + k * TT_LANES), 0, 255));
        tt_fetch_results(target + i);
        tt_store_four_u8(target + i, levels);
    }
#pragma GCC unroll 2
    for (; i + TT_LANES <= count; i += TT_LANES) {
        tt_fetch_results(target + i * tt_itemsize(dtype));
        tt_store_as(dtype, target + i * tt_itemsize(dtype), tt_load(source + i));
    }
    if (i < count) {
        uint8_t tail[2 * TT_LANES];
        tt_store_as(dtype, tail, tt_load_part(source + i, count - i));
        memcpy(target + i * tt_itemsize(dtype), tail, (count - i) * tt_itemsize(dtype));
    }
}

// The rarer pairs go through doubles, in loops that compilers vectorise.
#define TT_WIDEN(type, expression)                                                                           \
    for (int i = 0; i < count; i++) {                                                                        \
        type value;                                                                                          \
        memcpy(&value, source + i * sizeof value, sizeof value);                                             \
        wide[i] = expression;                                                                                \
    }                                                                                                        \
    return

static void tt_widen(const uint8_t *source, tt_dtype dtype, double *restrict wide, int count) {
    switch (dtype) {
    case TT_BOOL:
        TT_WIDEN(uint8_t, value != 0);
    case TT_UINT8:
        TT_WIDEN(uint8_t, value);
    case TT_UINT16:
        TT_WIDEN(uint16_t, value);
    case TT_INT8:
        TT_WIDEN(int8_t, value);
    case TT_INT16:
        TT_WIDEN(int16_t, value);
    case TT_INT32:
        TT_WIDEN(int32_t, value);
    case TT_INT64:
        TT_WIDEN(int64_t, (double)value);
    case TT_HALF:
        TT_WIDEN(uint16_t, tt_float_from_half(value));
    case TT_BFLOAT16:
        TT_WIDEN(uint16_t, tt_float_from_bits((uint32_t)value << 16));
    case TT_FLOAT:
        TT_WIDEN(float, value);
    default:
        TT_WIDEN(double, value);
    }
}

#define TT_NARROW(type, expression)                                                                          \
    for (int i = 0; i < count; i++) {                                                                        \
        double value = wide[i];                                                                              \
        type narrow = (type)(expression);                                                                    \
        memcpy(target + i * sizeof narrow, &narrow, sizeof narrow);                                          \
    }                                                                                                        \
    return

static void tt_narrow_doubles(const double *restrict wide, uint8_t *target, tt_dtype dtype, int count) {
    switch (dtype) {
    case TT_BOOL:
        TT_NARROW(uint8_t, value != 0);
    case TT_UINT8:
        TT_NARROW(uint8_t, tt_whole(value, 0, UINT8_MAX));
    case TT_UINT16:
        TT_NARROW(uint16_t, tt_whole(value, 0, UINT16_MAX));
    case TT_INT8:
        TT_NARROW(int8_t, tt_whole(value, INT8_MIN, INT8_MAX));
    case TT_INT16:
        TT_NARROW(int16_t, tt_whole(value, INT16_MIN, INT16_MAX));
    case TT_INT32:
        TT_NARROW(int32_t, tt_whole(value, INT32_MIN, INT32_MAX));
    case TT_INT64:
        // No double holds the largest value.
        TT_NARROW(int64_t, value >= 0x1p63 ? INT64_MAX : (int64_t)tt_whole(value, -0x1p63, 0x1p63));
    case TT_DOUBLE:
        TT_NARROW(double, value);
    default:
        TT_NARROW(float, value);
    }
}

static void tt_convert_kernel(const void *source, tt_dtype from, void *target, tt_dtype to, ptrdiff_t count) {
    enum {
        block = 512
    };
    if (from == to)
        memcpy(target, source, count * tt_itemsize(to));
    else if (from == TT_FLOAT && to == TT_UINT8)
        tt_narrow_floats(TT_UINT8, source, target, count);
    else if (from == TT_FLOAT && to == TT_UINT16)
        tt_narrow_floats(TT_UINT16, source, target, count);
    else if (from == TT_FLOAT && to == TT_HALF)
        tt_narrow_floats(TT_HALF, source, target, count);
    else if (from == TT_FLOAT && to == TT_BFLOAT16)
        tt_narrow_floats(TT_BFLOAT16, source, target, count);
    else {
        for (ptrdiff_t start = 0; start < count; start += block) {
            int size = TT_MIN(block, count - start);
            uint8_t *place = (uint8_t *)target + start * tt_itemsize(to);
            double wide[block];
            tt_widen((const uint8_t *)source + start * tt_itemsize(from), from, wide, size);
            if (to == TT_HALF || to == TT_BFLOAT16) {
                float single[block];
                tt_narrow_doubles(wide, (uint8_t *)single, TT_FLOAT, size);
                tt_convert_kernel(single, TT_FLOAT, place, to, size);
            } else {
                tt_narrow_doubles(wide, place, to, size);
            }
        }
    }
}

// `channels` is a constant from 2 to 4.
TT_INLINE void tt_interleave_few(int channels, tt_band band, float *target, tt_distance distance) {
    tt_i32 index[4];
    for (int i = 0; i < channels; i++) {
        tt_i32 element = tt_lane_numbers() + i * TT_LANES;
        index[i] = element % channels * TT_LANES + element / channels;
    }
    ptrdiff_t size = tt_plane_size(&band);
    for (ptrdiff_t at = 0; at < size; at += TT_LANES) {
        tt_f32 planes[4];
        for (int i = 0; i < 4; i++)
            planes[i] = tt_load(tt_plane(&band, TT_MIN(i, channels - 1)) + at);
        for (int i = 0; i < channels; i++) {
            ptrdiff_t place = at * channels + i * TT_LANES;
            if (place < size * channels)
                tt_put(TT_FLOAT, (uint8_t *)target, place, tt_permute4(planes, index[i]),
                       size * channels - place, distance);
        }
    }
}

TT_INLINE void tt_interleave(const tt_band *band, float *target, tt_distance distance) {
    switch (band->channels) {
    case 2:
        tt_interleave_few(2, *band, target, distance);
        break;
    case 3:
        tt_interleave_few(3, *band, target, distance);
        break;
    case 4:
        tt_interleave_few(4, *band, target, distance);
        break;
    default:
        for (ptrdiff_t at = 0; at < tt_plane_size(band); at++)
            for (int channel = 0; channel < band->channels; channel++)
                memcpy(target++, tt_plane(band, channel) + at, sizeof(float));
    }
}

// The band is in scratch, since whole vectors are read from it.
static void tt_interleave_kernel(const tt_band *band, float *target, bool streams) {
    streams ? tt_interleave(band, target, TT_STREAMED) : tt_interleave(band, target, TT_FAR);
}
