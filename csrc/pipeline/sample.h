// The sample that a thread is working on.
//
// Steps do not touch pixels. They add to a description of the image, which is computed in one pass when
// it is written out, or earlier ("settled") when a step cannot be merged into it. All fusion comes from this.
#pragma once

#include <setjmp.h>

#include "kernels/kernels.h"
#include "pipeline/random.h"
#include "pipeline/scratch.h"

typedef enum {
    TT_OK,
    TT_NO_MEMORY,
    TT_BAD_INDEX,
    TT_BAD_LABEL,
    TT_BAD_MASK,
    TT_BAD_PROGRAM,
} tt_status;

typedef struct {
    tt_status status;
    int64_t index; // of the sample in its dataset
    double value;  // the label or mask value at fault
} tt_failure;

typedef enum {
    TT_NEAREST,
    TT_LINEAR,
    TT_ANTIALIASED,
    TT_GAUSSIAN,
} tt_filter_kind;

// What a separable filter does along one axis.
typedef struct {
    tt_filter_kind kind;
    int length; // before any crop
    int radius; // of a Gaussian
    double sigma;
} tt_axis_filter;

typedef enum {
    TT_COPY,
    TT_WARP,
    TT_FILTER,
    TT_HALVE,
    TT_SHARPEN,
} tt_producer;

typedef struct tt_source tt_source;

typedef struct {
    tt_view view;
    // Null, or the source of pixels that kernels cannot read where they lie. Until tt_source_read, the view
    // only counts their places, from `origin`.
    const tt_source *unread;
    const uint8_t *origin;
    const uint8_t *end; // of the array that holds the view, if that leaves it too little slack; or null
    ptrdiff_t to_later; // from the view to a later sample, which a copy prefetches as it goes; or 0
    int height, width;  // of the result
    tt_producer producer;
    tt_axis rows, columns; // the crop and flips of a copy or a filter
    bool reflect;          // a copy's padding
    tt_warp warp;
    int warp_group; // warps of one nonzero group merge into one resampling
    tt_axis_filter row_filter, column_filter;
    float sharpness, sharpness_limit;
    tt_scaling scaling;
    bool is_bytes; // whether every value is a whole number from 0 to 255
    int effect_count;
    tt_effect effects[TT_MAX_EFFECTS];
} tt_image;

typedef union {
    tt_copy copy;
    tt_filter filter;
    tt_halving halving;
    tt_warp_plan warp;
} tt_plan;

// What a sample takes from the one before it.
typedef struct {
    enum {
        TT_UNMIXED,
        TT_BLENDED,
        TT_PASTED,
    } kind;
    float share; // that stays its own
    tt_rectangle patch;
    bool turn; // which slot holds the partner
} tt_mixing;

typedef struct {
    const tt_kernels *kernels;
    tt_scratch *scratch;
    uint64_t seed;
    uint32_t epoch;
    int64_t position;
    tt_stock *stock;         // or null
    const double *matrices;  // one 2 x 3 for each position, or null
    const tt_mixing *mixing; // this sample's and then the next one's; null if the program does not mix
    int part, parts;         // which share of the result this thread makes
    tt_distance distance;    // of the batch
    bool is_particular;      // whether the description depends on this sample's draws or pixels
    const uint8_t *upcoming; // bytes of the next sample, to fetch while this one is rendered
    ptrdiff_t upcoming_size;
    tt_image image;
    tt_plan plan; // of the image last rendered
    tt_failure failure;
    jmp_buf escape;
} tt_sample;

// Abandons the sample. Nothing between here and the batch holds a resource.
_Noreturn static inline void tt_fail(tt_sample *sample, tt_status status, double value) {
    sample->failure.status = status;
    sample->failure.value = value;
    _longjmp(sample->escape, 1);
}

// The slot's old contents are lost if it has to grow.
TT_INLINE void *tt_reserve(tt_sample *sample, tt_slot slot, size_t size) {
    void *data = sample->scratch->slots[slot].data;
    if (!data || size > sample->scratch->slots[slot].size)
        data = tt_scratch_grow(sample->scratch, slot, size);
    if (!data)
        tt_fail(sample, TT_NO_MEMORY, 0);
    return data;
}
