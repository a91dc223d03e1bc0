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
        for (ptrdiff_t start = 0; start < count; start += block) {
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
