// Element types, and the 16-bit floats that C lacks.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Instrumented builds define it otherwise, or they would take minutes.
#ifndef TT_INLINE
#define TT_INLINE static inline __attribute__((always_inline))
#endif
#define TT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TT_MAX(a, b) ((a) > (b) ? (a) : (b))

typedef enum {
    TT_BOOL,
    TT_UINT8,
    TT_UINT16,
    TT_INT8,
    TT_INT16,
    TT_INT32,
    TT_INT64,
    TT_HALF,
    TT_BFLOAT16,
    TT_FLOAT,
    TT_DOUBLE,
} tt_dtype;

TT_INLINE ptrdiff_t tt_itemsize(tt_dtype dtype) {
    static const uint8_t sizes[] = {1, 1, 2, 1, 2, 4, 8, 2, 2, 4, 8};
    return sizes[dtype];
}

TT_INLINE bool tt_fits_float(tt_dtype dtype) {
    return tt_itemsize(dtype) <= 2 || dtype == TT_FLOAT;
}

TT_INLINE uint32_t tt_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

TT_INLINE float tt_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Rounds to nearest even and keeps a NaN's payload, as the hardware conversions do.
TT_INLINE uint16_t tt_half_from_float(float value) {
    uint32_t sign = tt_float_bits(value) >> 16 & 0x8000;
    uint32_t magnitude = tt_float_bits(value) & 0x7fffffff;
    if (magnitude > 0x7f800000)
        return sign | 0x7e00 | (magnitude >> 13 & 0x3ff);
    if (magnitude >= tt_float_bits(65520.0f))
        return sign | 0x7c00;
    // The last place of 0.5 is that of a subnormal half, so the addition does the rounding.
    if (magnitude < tt_float_bits(0x1p-14f))
        return sign | (tt_float_bits(tt_float_from_bits(magnitude) + 0.5f) - tt_float_bits(0.5f));
    return sign | (magnitude - (112u << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
}

TT_INLINE float tt_float_from_half(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t shifted = (uint32_t)(half & 0x7fff) << 13;
    if ((half & 0x7c00) == 0x7c00)
        return tt_float_from_bits(sign | 0x7f800000 | shifted);
    return tt_float_from_bits(sign | tt_float_bits(tt_float_from_bits(shifted) * 0x1p112f));
}
