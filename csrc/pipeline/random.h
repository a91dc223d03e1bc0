// Counter-based random numbers. The key is the seed, and the counter says where the numbers are used.
// Users' saved positions depend on these streams, so they never change.
#pragma once

#include "kernels/kernels.h"
#include "philox.h"

// A program's random steps take the streams that follow these, and steps within them a hash of their place.
enum {
    TT_SHUFFLE_STREAM,
    TT_UNIFORM_STREAM,
    TT_FIRST_STEP_STREAM,
};

#define TT_STOCKED_STREAMS 8
#define TT_STOCKED_BLOCKS 2

// The first blocks of the first streams, for a group of samples. A vector of them costs little more than one.
typedef struct {
    const tt_kernels *kernels;
    int64_t positions[TT_MAX_LANES];
    int lane;        // the sample in hand
    uint32_t filled; // a bit for each block
    uint32_t blocks[TT_STOCKED_STREAMS * TT_STOCKED_BLOCKS][4][TT_MAX_LANES];
} tt_stock;

typedef struct {
    uint64_t seed;
    int64_t position;
    uint32_t epoch, stream, block;
    tt_stock *stock; // or null
    uint32_t words[4];
    int used;
} tt_random;

// The position is below 2^48.
TT_INLINE tt_random tt_random_at(uint64_t seed, uint32_t epoch, int64_t position, uint32_t stream,
                                 tt_stock *stock) {
    return (tt_random){seed, position, epoch, stream, 0, stock, {0}, 4};
}

// The next block of `random`, as it would be at each of the positions.
void tt_random_blocks(const tt_kernels *kernels, const tt_random *random,
                      const int64_t positions[TT_MAX_LANES], uint32_t words[4 * TT_MAX_LANES]);

void tt_random_refill(tt_random *random);

TT_INLINE uint32_t tt_random_bits(tt_random *random) {
    if (random->used == 4)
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
