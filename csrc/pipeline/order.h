// From a position in an epoch to an index in the dataset, and on to a row of the source.
#pragma once

#include "kernels/kernels.h"

#define TT_MAX_LENGTH ((int64_t)1 << 48)
// The most positions that one call looks up.
#define TT_ORDER_BLOCK 256

typedef struct {
    int64_t length;
    uint64_t seed;
    uint32_t epoch;
    bool is_shuffled;
    tt_shuffle shuffle;
    const int64_t *indices; // one for each position, or null
    const int64_t *rows;    // one for each index, or null
    int64_t row_count;
} tt_order;

// Row k of a batch is at position (start + k * stride) % length. Rows from `valid` on are padding.
typedef struct {
    int64_t start, stride, size, valid;
} tt_span;

// The position of a span's row.
TT_INLINE int64_t tt_position(const tt_order *order, tt_span span, int64_t row) {
    int64_t position = span.start + row * span.stride;
    return position < order->length ? position : position % order->length;
}

// Derives the permutation from the length, seed and epoch.
void tt_order_shuffle(tt_order *order);

// The indices of rows [first, first + count) of a span.
void tt_order_take(const tt_order *order, const tt_kernels *kernels, tt_span span, int64_t first, int count,
                   int64_t *indices);
