// Changes between any two dtypes, which round as a store does.
#pragma once

// Those that a store does not make go through doubles, in loops that compilers vectorise.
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

// Masks come this way. Converts whole vectors for as long as they fit 32 bits, and gives how many values that
// was.
static ptrdiff_t tt_floats_to_int64(const uint8_t *source, uint8_t *target, ptrdiff_t count) {
    ptrdiff_t at = 0;
    for (; at + TT_LANES <= count; at += TT_LANES, target += 2 * sizeof(tt_i32)) {
        tt_f32 values = tt_load(source + at * sizeof(float)), pairs[2];
        if (!tt_all(tt_less(tt_abs(values), tt_splat(0x1p31f))))
            break;
        tt_i32 wholes = tt_to_i32(values);
        tt_zip(tt_from_bits((tt_u32)wholes), tt_from_bits((tt_u32)(wholes >> 31)), pairs);
        for (size_t i = 0; i < sizeof pairs; i += 64)
            tt_fetch_results(target + i);
        for (int i = 0; i < 2; i++)
            tt_store(target + i * sizeof(tt_i32), pairs[i]);
    }
    return at;
}

// The same, the other way.
static ptrdiff_t tt_int64_to_floats(const uint8_t *source, uint8_t *target, ptrdiff_t count) {
    ptrdiff_t at = 0;
    for (; at + TT_LANES <= count; at += TT_LANES, source += 2 * sizeof(tt_i32)) {
        const tt_f32 pairs[2] = {tt_load(source), tt_load(source + sizeof(tt_i32))};
        tt_i32 low = (tt_i32)tt_bits(tt_permute2(pairs, tt_lane_numbers() * 2));
        tt_i32 high = (tt_i32)tt_bits(tt_permute2(pairs, tt_lane_numbers() * 2 + 1));
        if (!tt_all(tt_is_zero((tt_u32)(high ^ low >> 31))))
            break;
        tt_store(target + at * sizeof(float), tt_to_f32(low));
    }
    return at;
}

// A source of floats has slack.
static void tt_convert_kernel(const void *source, tt_dtype from, void *target, tt_dtype to, ptrdiff_t count) {
    enum {
        block = 512
    };
    if (from == to)
        memcpy(target, source, count * tt_itemsize(to));
    else if (from == TT_FLOAT && tt_can_store(to))
        tt_store_run(to, 1, source, 0, count, target, false);
    else {
        ptrdiff_t start = from == TT_FLOAT && to == TT_INT64   ? tt_floats_to_int64(source, target, count)
                          : from == TT_INT64 && to == TT_FLOAT ? tt_int64_to_floats(source, target, count)
                                                               : 0;
        for (; start < count; start += block) {
            int size = TT_MIN(block, count - start);
            uint8_t *place = (uint8_t *)target + start * tt_itemsize(to);
            const uint8_t *wide = (const uint8_t *)source + start * tt_itemsize(from);
            double widened[block];
            if (from != TT_DOUBLE) {
                tt_widen(wide, from, widened, size);
                wide = (const uint8_t *)widened;
            }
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
