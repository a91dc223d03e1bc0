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
    uint32_t words[8];
    int used;
} tt_random;

// The position is below 2^48. The low half of the second word counts blocks.
TT_INLINE tt_random tt_random_at(uint64_t seed, uint32_t epoch, int64_t position, uint32_t stream) {
    return (tt_random){seed, {(uint32_t)position, (uint32_t)(position >> 32) << 16, epoch, stream}, {0}, 8};
}

TT_INLINE void tt_philox_round(uint32_t block[4], uint32_t low_key, uint32_t high_key) {
    uint64_t first = (uint64_t)block[0] * 0xd2511f53;
    uint64_t second = (uint64_t)block[2] * 0xcd9e8d57;
    block[0] = (uint32_t)(second >> 32) ^ block[1] ^ low_key;
    block[1] = (uint32_t)second;
    block[2] = (uint32_t)(first >> 32) ^ block[3] ^ high_key;
    block[3] = (uint32_t)first;
}

// Two blocks at once, as each alone leaves the processor waiting on its multiplications.
static inline void tt_random_refill(tt_random *random) {
    uint32_t blocks[2][4];
    for (int i = 0; i < 2; i++, random->counter[1]++)
        memcpy(blocks[i], random->counter, sizeof random->counter);
    for (uint32_t round = 0; round < 10; round++)
        for (int i = 0; i < 2; i++)
            tt_philox_round(blocks[i], (uint32_t)random->seed + round * 0x9e3779b9,
                            (uint32_t)(random->seed >> 32) + round * 0xbb67ae85);
    memcpy(random->words, blocks, sizeof blocks);
    random->used = 0;
}

TT_INLINE uint32_t tt_random_bits(tt_random *random) {
    if (random->used == 8)
        tt_random_refill(random);
    return random->words[random->used++];
}

// In (0, 1).
TT_INLINE double tt_random_unit(tt_random *random) {
    return (tt_random_bits(random) + 0.5) * 0x1p-32;
}

// In [0, count).
TT_INLINE int tt_random_below(tt_random *random, int count) {
    return (int)((uint64_t)tt_random_bits(random) * (uint32_t)count >> 32);
}
