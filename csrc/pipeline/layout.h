// Where the elements of one sample lie, for any strides.
#pragma once

#include "kernels/kernels.h"

#define TT_MAX_RANK 64

typedef struct {
    ptrdiff_t length, stride;
} tt_layout_axis;

// Axes that are contiguous with their neighbour are merged, and the innermost run is folded into `run`.
typedef struct {
    ptrdiff_t size;                   // in bytes, when packed
    ptrdiff_t run;                    // bytes that lie together
    int rank;                         // 0 for a contiguous sample
    tt_layout_axis axes[TT_MAX_RANK]; // innermost first
} tt_layout;

void tt_layout_init(tt_layout *layout, int rank, const ptrdiff_t *shape, const ptrdiff_t *strides,
                    ptrdiff_t itemsize);

// Copies the sample in C order.
void tt_layout_pack(const tt_layout *layout, const tt_kernels *kernels, const uint8_t *source,
                    uint8_t *target);
