#include "pipeline/sampling.h"

#include "pipeline/random.h"
#include "pipeline/scratch.h"

// Draws are searched for this many at a time, so that their cache misses overlap.
#define TT_SEARCH_BLOCK 64

void tt_fill_uniform(const tt_kernels *kernels, double *values, int64_t count, uint64_t seed,
                     uint32_t epoch) {
    tt_random random = tt_random_at(seed, epoch, 0, TT_UNIFORM_STREAM, NULL);
    for (int64_t first = 0; first < count; first += TT_MAX_LANES) {
        int64_t positions[TT_MAX_LANES];
        uint32_t words[4 * TT_MAX_LANES];
        for (int i = 0; i < TT_MAX_LANES; i++)
            positions[i] = first + i;
        tt_random_blocks(kernels, &random, positions, words);
        for (int i = 0; i < TT_MIN(TT_MAX_LANES, count - first); i++)
            values[first + i] =
                (int64_t)(((uint64_t)words[i] << 32 | words[TT_MAX_LANES + i]) >> 11) * 0x1p-53;
    }
}

// For each of `cells` equal parts of [0, 1), and for the end, the first interval that it can hold.
static void make_guide(const double *bounds, int64_t length, int64_t cells, int64_t *guide) {
    memset(guide, 0, (cells + 1) * sizeof *guide);
    // Counting, and then summing, has no branch to mispredict. The last bound is above every draw.
    for (int64_t i = 0; i < length - 1; i++) {
        double place = bounds[i] > 0 ? TT_MIN(bounds[i], 1) * cells : 0;
        guide[TT_MIN((int64_t)place + 1, cells)]++;
    }
    for (int64_t cell = 0; cell < cells; cell++)
        guide[cell + 1] += guide[cell];
}

bool tt_find_intervals(const double *bounds, int64_t length, void *draws, int64_t count) {
    // A power of two scales exactly. Each cell holds a few bounds, unless the draws are too few to pay for
    // that.
    int64_t cells = 1;
    while (2 * cells < TT_MIN(length, count))
        cells *= 2;
    int64_t *guide = tt_allocate((cells + 1) * sizeof *guide);
    if (!guide)
        return false;
    make_guide(bounds, length, cells, guide);
    for (int64_t first = 0; first < count; first += TT_SEARCH_BLOCK) {
        int size = TT_MIN(TT_SEARCH_BLOCK, count - first);
        double values[TT_SEARCH_BLOCK];
        int64_t lows[TT_SEARCH_BLOCK], spans[TT_SEARCH_BLOCK], widest = 0;
        memcpy(values, (double *)draws + first, size * sizeof *values);
        for (int i = 0; i < size; i++) {
            const int64_t *cell = guide + (int64_t)(values[i] * cells);
            lows[i] = cell[0];
            widest |= spans[i] = cell[1] - cell[0];
        }
        for (; widest; widest /= 2)
            for (int i = 0; i < size; i++) {
                int64_t half = spans[i] / 2;
                lows[i] += (spans[i] - half) & -(int64_t)(bounds[lows[i] + half] <= values[i]);
                spans[i] = half;
            }
        memcpy((int64_t *)draws + first, lows, size * sizeof *lows);
    }
    free(guide);
    return true;
}
