// A user's array, and how to turn one of its rows into a view that kernels can read.
#pragma once

#include "pipeline/layout.h"
#include "pipeline/sample.h"

typedef struct {
    int channels, height, width;
} tt_size;

typedef struct {
    const uint8_t *data;
    int64_t length;
    ptrdiff_t stride;
    tt_dtype dtype;
    ptrdiff_t low, high;   // a sample's bytes lie in [low, high) from its first element
    ptrdiff_t last_offset; // of the last sample in memory
    tt_size size;
    tt_layout planar, interleaved; // in the orders (C, H, W) and (H, W, C)
    bool is_viewable;
    tt_view view; // without its data
} tt_source;

// The shape and strides include the first axis. `size` is how steps see a sample, and has its element count.
void tt_source_init(tt_source *source, const void *data, tt_dtype dtype, ptrdiff_t itemsize, int rank,
                    const ptrdiff_t *shape, const ptrdiff_t *strides, tt_size size);

// Whether kernels can read the row where it is, slack included, without leaving the array.
TT_INLINE bool tt_source_is_readable(const tt_source *source, int64_t row) {
    return source->is_viewable && row * source->stride + TT_SLACK <= source->last_offset;
}

// Starts the sample's image from a row.
void tt_source_load(const tt_source *source, int64_t row, tt_sample *sample);

// Has the system start reading a row from disk. A fault would wait for it, and read far more around it.
void tt_source_request(const tt_source *source, int64_t row);
