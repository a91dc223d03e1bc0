// Counter-based random numbers: Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
// The key is the seed, and the counter says where the numbers are used. Users' saved positions depend on
// these streams, so they never change.
#pragma once

#include "dtype.h"

// Streams with a fixed meaning. A step's stream is a hash of its place in the program.
enum {
    TT_SHUFFLE_STREAM = 0,
    TT_UNIFORM_STREAM = 1,
};

typedef struct {
    uint64_t seed;
    uint32_t counter[4];
    uint32_t block[4];
    int used;
} tt_random;

// The position is below 2^48. The low half of the second word counts blocks.
TT_INLINE tt_random tt_random_at(uint64_t seed, uint32_t epoch, int64_t position, uint32_t stream) {
    return (tt_random){seed, {(uint32_t)position, (uint32_t)(position >> 32) << 16, epoch, stream}, {0}, 4};
}

static inline void tt_random_refill(tt_random *random) {
    uint32_t a = random->counter[0], b = random->counter[1]++, c = random->counter[2], d = random->counter[3];
    uint32_t low_key = (uint32_t)random->seed, high_key = (uint32_t)(random->seed >> 32);
    for (int round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)a * 0xd2511f53;
        uint64_t second = (uint64_t)c * 0xcd9e8d57;
        a = (uint32_t)(second >> 32) ^ b ^ low_key;
        b = (uint32_t)second;
        c = (uint32_t)(first >> 32) ^ d ^ high_key;
        d = (uint32_t)first;
        low_key += 0x9e3779b9;
        high_key += 0xbb67ae85;
    }
    memcpy(random->block, (uint32_t[4]){a, b, c, d}, sizeof random->block);
    random->used = 0;
}

TT_INLINE uint32_t tt_random_bits(tt_random *random) {
    if (random->used == 4)
        tt_random_refill(random);
    return random->block[random->used++];
}

// In (0, 1).
TT_INLINE double tt_random_unit(tt_random *random) {
    return (tt_random_bits(random) + 0.5) * 0x1p-32;
}

// In [0, count).
TT_INLINE int tt_random_below(tt_random *random, int count) {
    return (int)((uint64_t)tt_random_bits(random) * (uint32_t)count >> 32);
}
