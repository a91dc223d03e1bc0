// Changes between any two dtypes, which round as a store does.
#pragma once

// Any can go through doubles, in loops that compilers vectorise. The commoner ones go by vectors of floats.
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
        double value;                                                                                        \
        memcpy(&value, wide + i * sizeof value, sizeof value);                                               \
        type narrow = (type)(expression);                                                                    \
        memcpy(target + i * sizeof narrow, &narrow, sizeof narrow);                                          \
    }                                                                                                        \
    return

static void tt_narrow_doubles(const uint8_t *restrict wide, uint8_t *target, tt_dtype dtype, int count) {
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

// False if the vector holds Int64 values beyond 32 bits.
TT_INLINE bool tt_load_values(tt_dtype dtype, const uint8_t *source, tt_f32 *values) {
    if (dtype == TT_INT64) {
        const tt_f32 pairs[2] = {tt_load(source), tt_load(source + sizeof(tt_i32))};
        tt_i32 low = (tt_i32)tt_bits(tt_permute2(pairs, tt_lane_numbers() * 2));
        tt_i32 high = (tt_i32)tt_bits(tt_permute2(pairs, tt_lane_numbers() * 2 + 1));
        *values = tt_to_f32(low);
        return tt_all(tt_is_zero((tt_u32)(high ^ low >> 31)));
    }
    *values = dtype == TT_BOOL       ? tt_to_f32(tt_min_whole(tt_load_u8(source), (tt_i32){0} + 1))
              : dtype == TT_INT8     ? tt_to_f32((tt_load_u8(source) ^ 0x80) - 0x80)
              : dtype == TT_INT16    ? tt_to_f32((tt_load_u16(source) ^ 0x8000) - 0x8000)
              : dtype == TT_INT32    ? tt_to_f32((tt_i32)tt_load_u32(source))
              : dtype == TT_HALF     ? tt_load_halves(source)
              : dtype == TT_BFLOAT16 ? tt_from_bits((tt_u32)tt_load_u16(source) << 16)
                                     : tt_load_as_float(source, dtype);
    return true;
}

// This and the next two convert whole vectors for as long as they can, and give how many values that was.
TT_INLINE ptrdiff_t tt_vectors_to_floats(tt_dtype from, const uint8_t *source, uint8_t *target,
                                         ptrdiff_t count) {
    // The source has no slack, and tt_load_u8 reads past its vector.
    const ptrdiff_t reach = tt_itemsize(from) == 1 ? 2 * TT_LANES : TT_LANES;
    ptrdiff_t at = 0;
    for (tt_f32 values; at + reach <= count && tt_load_values(from, source + at * tt_itemsize(from), &values);
         at += TT_LANES)
        tt_store(target + at * sizeof(float), values);
    return at;
}

// From Float or Int32. Masks come this way.
TT_INLINE ptrdiff_t tt_vectors_to_int64(tt_dtype from, const uint8_t *source, uint8_t *target,
                                        ptrdiff_t count) {
    ptrdiff_t at = 0;
    for (; at + TT_LANES <= count; at += TT_LANES, target += 2 * sizeof(tt_i32)) {
        tt_f32 values = tt_load(source + at * sizeof(float)), pairs[2];
        if (from == TT_FLOAT && !tt_all(tt_less(tt_abs(values), tt_splat(0x1p31f))))
            break;
        tt_i32 wholes = from == TT_FLOAT ? tt_to_i32(values) : (tt_i32)tt_bits(values);
        tt_zip(tt_from_bits((tt_u32)wholes), tt_from_bits((tt_u32)(wholes >> 31)), pairs);
        for (size_t i = 0; i < sizeof pairs; i += 64)
            tt_fetch_results(target + i);
        for (int i = 0; i < 2; i++)
            tt_store(target + i * sizeof(tt_i32), pairs[i]);
    }
    return at;
}

// From Float, to Int8 or Int16.
TT_INLINE ptrdiff_t tt_vectors_to_signed(tt_dtype to, const uint8_t *source, uint8_t *target,
                                         ptrdiff_t count) {
    const int32_t most = to == TT_INT8 ? INT8_MAX : INT16_MAX;
    ptrdiff_t at = 0;
    for (; at + TT_LANES <= count; at += TT_LANES) {
        tt_f32 values = tt_load(source + at * sizeof(float));
        values = tt_clamp(tt_select(tt_equal(values, values), values, tt_splat(0)), -most - 1, most);
        tt_store_levels(to == TT_INT8 ? TT_UINT8 : TT_UINT16, target + at * tt_itemsize(to),
                        tt_to_i32(values) & (2 * most + 1));
    }
    return at;
}

static ptrdiff_t tt_convert_vectors(const uint8_t *source, tt_dtype from, uint8_t *target, tt_dtype to,
                                    ptrdiff_t count) {
#define TT_PAIR(first, second, function, constant)                                                           \
    if (from == (first) && to == (second))                                                                   \
    return function(constant, source, target, count)
#define TT_TO_FLOAT(dtype) TT_PAIR(dtype, TT_FLOAT, tt_vectors_to_floats, dtype)
    TT_TO_FLOAT(TT_BOOL);
    TT_TO_FLOAT(TT_UINT8);
    TT_TO_FLOAT(TT_UINT16);
    TT_TO_FLOAT(TT_INT8);
    TT_TO_FLOAT(TT_INT16);
    TT_TO_FLOAT(TT_INT32);
    TT_TO_FLOAT(TT_INT64);
    TT_TO_FLOAT(TT_HALF);
    TT_TO_FLOAT(TT_BFLOAT16);
    TT_PAIR(TT_FLOAT, TT_INT64, tt_vectors_to_int64, TT_FLOAT);
    TT_PAIR(TT_INT32, TT_INT64, tt_vectors_to_int64, TT_INT32);
    TT_PAIR(TT_FLOAT, TT_INT8, tt_vectors_to_signed, TT_INT8);
    TT_PAIR(TT_FLOAT, TT_INT16, tt_vectors_to_signed, TT_INT16);
    return 0;
}

// Whether the way is through floats, which either hold the source exactly or are what 16-bit floats round
// from.
TT_INLINE bool tt_passes_floats(tt_dtype from, tt_dtype to) {
    const bool is_quicker =
        from == TT_HALF || (tt_fits_float(from) && to != TT_BOOL && to != TT_INT32 && to != TT_DOUBLE);
    return from != TT_FLOAT && to != TT_FLOAT && (is_quicker || to == TT_HALF || to == TT_BFLOAT16);
}

// A source of floats has slack.
static void tt_convert_kernel(const void *source, tt_dtype from, void *target, tt_dtype to, ptrdiff_t count) {
    enum {
        block = 512
    };
    if (from == to)
        return (void)memcpy(target, source, count * tt_itemsize(to));
    if (from == TT_FLOAT && tt_can_store(to))
        return tt_store_run(to, 1, source, 0, count, target, false);
    for (ptrdiff_t start = tt_convert_vectors(source, from, target, to, count); start < count;
         start += block) {
        const int size = TT_MIN(block, count - start);
        const uint8_t *values = (const uint8_t *)source + start * tt_itemsize(from);
        uint8_t *place = (uint8_t *)target + start * tt_itemsize(to);
        double between[block];
        if (tt_passes_floats(from, to)) {
            tt_convert_kernel(values, from, between, TT_FLOAT, size);
            tt_convert_kernel(between, TT_FLOAT, place, to, size);
            continue;
        }
        if (from != TT_DOUBLE)
            tt_widen(values, from, between, size);
        tt_narrow_doubles(from == TT_DOUBLE ? values : (const uint8_t *)between, place, to, size);
    }
}
