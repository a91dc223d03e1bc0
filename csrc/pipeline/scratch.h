// One thread's working memory: a buffer for each purpose, grown on demand and reused for every sample.
#pragma once

#include "dtype.h"

#define TT_MAX_EFFECTS 12

typedef enum {
    TT_SLOT_STAGED,                  // the sample, where kernels cannot read it in place
    TT_SLOT_TABLE,                   // a block of short samples
    TT_SLOT_CONVERTED,               // the sample as floats, where kernels do not read its dtype
    TT_SLOT_IMAGE,                   // two, used in turn between resamplings
    TT_SLOT_MIX = TT_SLOT_IMAGE + 2, // two: a sample and its partner
    TT_SLOT_BAND = TT_SLOT_MIX + 2,
    TT_SLOT_INTERLEAVED,
    TT_SLOT_PLAN, // a producer's tables
    TT_SLOT_GRID,
    TT_SLOT_RESULT_SPANS,
    TT_SLOT_INNER_SPANS,
    TT_SLOT_SOURCE_SPANS,
    TT_SLOT_ROW_TAPS,
    TT_SLOT_COLUMN_TAPS,
    TT_SLOT_DISPLACEMENT,
    TT_SLOT_TOTALS,
    TT_SLOT_EFFECT, // one for each pending effect
    TT_SLOT_COUNT = TT_SLOT_EFFECT + TT_MAX_EFFECTS,
} tt_slot;

typedef struct {
    struct {
        void *data;
        size_t size;
    } slots[TT_SLOT_COUNT];
    size_t largest; // no slot is larger
    int grid_width; // what TT_SLOT_GRID was made for
    ptrdiff_t grid_size;
} tt_scratch;

// 64-byte aligned, and on huge pages when it is large. Release it with free().
void *tt_allocate(size_t size);

// Replaces a slot's buffer with one of at least `size` bytes and TT_SLACK more. Null if memory is short.
void *tt_scratch_grow(tt_scratch *scratch, tt_slot slot, size_t size);

// Releases the buffers larger than `size`.
void tt_scratch_trim(tt_scratch *scratch, size_t size);

// The calling thread's own, which lives as long as the thread. Null if memory is short.
tt_scratch *tt_thread_scratch(void);
