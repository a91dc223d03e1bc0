#include "pipeline/random.h"

TT_INLINE void set_counters(const tt_random *random, const int64_t *positions, int count, uint32_t *words) {
    for (int i = 0; i < count; i++) {
        words[i] = (uint32_t)positions[i];
        words[count + i] = ((uint32_t)(positions[i] >> 32) << 16) + random->block;
        words[2 * count + i] = random->epoch;
        words[3 * count + i] = random->stream;
    }
}

void tt_random_blocks(const tt_kernels *kernels, const tt_random *random,
                      const int64_t positions[TT_MAX_LANES], uint32_t words[4 * TT_MAX_LANES]) {
    set_counters(random, positions, TT_MAX_LANES, words);
    kernels->philox(words, random->seed);
}

void tt_random_refill(tt_random *random) {
    tt_stock *stock = random->stock;
    uint32_t shelf = random->stream - TT_FIRST_STEP_STREAM;
    if (stock && shelf < TT_STOCKED_STREAMS && random->block < TT_STOCKED_BLOCKS) {
        int place = shelf * TT_STOCKED_BLOCKS + random->block;
        uint32_t *words = (uint32_t *)stock->blocks[place];
        if (!(stock->filled >> place & 1)) {
            tt_random_blocks(stock->kernels, random, stock->positions, words);
            stock->filled |= 1u << place;
        }
        for (int i = 0; i < 4; i++)
            random->words[i] = words[i * TT_MAX_LANES + stock->lane];
    } else {
        set_counters(random, &random->position, 1, random->words);
        tt_philox(random->words, 1, random->seed);
    }
    random->block++;
    random->used = 0;
}
