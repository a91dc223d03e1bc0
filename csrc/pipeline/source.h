// A user's array, and how to turn one of its rows into a view that kernels can read.
#pragma once

#include "pipeline/layout.h"
#include "pipeline/sample.h"

typedef struct {
    int channels, height, width;
} tt_size;

struct tt_source {
    const uint8_t *data;
    int64_t length;
    ptrdiff_t stride;
    tt_dtype dtype;
    ptrdiff_t low, high;   // a sample's bytes lie in [low, high) from its first element
    ptrdiff_t last_offset; // of the last sample in memory
    tt_size size;
    tt_layout planar, interleaved; // in the orders (C, H, W) and (H, W, C)
    bool is_viewable;
    tt_view view;  // without its data
    bool has_axes; // whether it has those of `size`, with the strides below
    ptrdiff_t strides[3];
};

// The shape and strides include the first axis. `size` is how steps see a sample, and has its element count.
void tt_source_init(tt_source *source, const void *data, tt_dtype dtype, ptrdiff_t itemsize, int rank,
                    const ptrdiff_t *shape, const ptrdiff_t *strides, tt_size size);

// The array's end if kernels would pass it when they read the row, slack included; or else null.
TT_INLINE const uint8_t *tt_source_end(const tt_source *source, int64_t row) {
    bool has_slack = row * source->stride + TT_SLACK <= source->last_offset;
    return has_slack ? NULL : source->data + source->last_offset + source->high;
}

// Starts the sample's image from a row. One that kernels cannot read where it lies is left unread if it has
// axes, and otherwise goes through tt_load_packed.
void tt_source_load(const tt_source *source, int64_t row, bool defers, tt_sample *sample);

// Starts it from planes without gaps, which have slack if kernels read their dtype. If not, they are
// converted to floats, unless it `defers` that to the first step.
void tt_load_packed(tt_view view, bool defers, tt_sample *sample);

// What an unread image's view stands for, without gaps and in the source's dtype.
tt_view tt_unread_pixels(tt_sample *sample);

// Makes the view real. What a crop or a warp leaves out is never touched.
void tt_source_read(tt_sample *sample);

// Has the system start reading a row from disk. A fault would wait for it, and read far more around it.
void tt_source_request(const tt_source *source, int64_t row);
