// Unaligned loads, stores and casts, which compilers get right on every target.
#pragma once

TT_INLINE tt_f32 tt_load(const void *source) {
    tt_f32 values;
    memcpy(&values, source, sizeof values);
    return values;
}

TT_INLINE void tt_store(void *target, tt_f32 values) {
    memcpy(target, &values, sizeof values);
}

TT_INLINE tt_u32 tt_load_u32(const void *source) {
    tt_u32 values;
    memcpy(&values, source, sizeof values);
    return values;
}

TT_INLINE void tt_store_u32(void *target, tt_u32 values) {
    memcpy(target, &values, sizeof values);
}

TT_INLINE int16_t tt_load_short(const uint8_t *source) {
    int16_t value;
    memcpy(&value, source, sizeof value);
    return value;
}

TT_INLINE uint32_t tt_load_word(const uint8_t *source) {
    uint32_t word;
    memcpy(&word, source, sizeof word);
    return word;
}

// Less than a vector, without a call.
TT_INLINE void tt_copy_part(uint8_t *target, const uint8_t *source, int size) {
#pragma GCC unroll 6
    for (int piece = 2 * TT_LANES; piece; piece >>= 1)
        if (size & piece)
            memcpy(target + (size & 0xff & -2 * piece), source + (size & 0xff & -2 * piece), piece);
}

TT_INLINE uint64_t tt_load_long(const uint8_t *source) {
    uint64_t value;
    memcpy(&value, source, sizeof value);
    return value;
}

TT_INLINE tt_u32 tt_bits(tt_f32 values) {
    return tt_load_u32(&values);
}

TT_INLINE tt_f32 tt_from_bits(tt_u32 bits) {
    return tt_load(&bits);
}

TT_INLINE int32_t tt_lowest(const int32_t *values, int count) {
    int32_t lowest = values[0];
    for (int i = 1; i < count; i++)
        lowest = TT_MIN(lowest, values[i]);
    return lowest;
}
