// Random blocks, and a Feistel network over pairs of digits that shuffles an epoch without storing its order.
#pragma once

#include "philox.h"

static void tt_philox_kernel(uint32_t words[4 * TT_MAX_LANES], uint64_t seed) {
    tt_philox(words, TT_MAX_LANES, seed);
}

// Adds a keyed function of `other` to `digit`, modulo `size`, which is at most 2^24.
TT_INLINE tt_u32 tt_feistel_round(tt_u32 digit, tt_u32 other, uint32_t key, uint32_t size) {
    tt_f32 fraction = tt_to_f32((tt_i32)(tt_scramble(other + key) >> 8)) * 0x1p-24f;
    tt_i32 sum = (tt_i32)digit + tt_to_i32(tt_floor(fraction * (float)size)) - (int32_t)size;
    return (tt_u32)(sum + (sum >> 31 & (int32_t)size));
}

// The arrays are padded to whole vectors. Rounds are the outer loop, so that vectors overlap in time.
static void tt_shuffle_kernel(const tt_shuffle *shuffle, uint32_t *high, uint32_t *low, int count) {
    for (int round = 0; round < TT_SHUFFLE_ROUNDS; round++) {
        uint32_t *digits = round % 2 ? low : high;
        const uint32_t *others = round % 2 ? high : low;
        uint32_t size = round % 2 ? shuffle->low_size : shuffle->high_size;
        for (int i = 0; i < count; i += TT_LANES)
            tt_store_u32(digits + i, tt_feistel_round(tt_load_u32(digits + i), tt_load_u32(others + i),
                                                      shuffle->keys[round], size));
    }
}
