#include "pipeline/layout.h"

// An innermost axis this short goes outside the next, for a stretch of that which stays cached.
#define TT_SHORT_AXIS 16
#define TT_STRETCH 256

void tt_layout_init(tt_layout *layout, int rank, const ptrdiff_t *shape, const ptrdiff_t *strides,
                    ptrdiff_t itemsize) {
    layout->size = layout->run = itemsize;
    layout->rank = 0;
    for (int axis = rank - 1; axis >= 0; axis--) {
        int last = layout->rank - 1;
        layout->size *= shape[axis];
        if (shape[axis] == 1)
            continue;
        if (last < 0 && strides[axis] == layout->run) {
            layout->run *= shape[axis];
        } else if (last >= 0 && strides[axis] == layout->axes[last].stride * layout->axes[last].length) {
            layout->axes[last].length *= shape[axis];
        } else {
            layout->axes[layout->rank].length = shape[axis];
            layout->axes[layout->rank++].stride = strides[axis];
        }
    }
    if (layout->size == 0)
        layout->run = layout->rank = 0;
}

// `spacing` is from one run of the target to the next.
TT_INLINE void copy_runs(size_t run, const tt_kernels *kernels, const uint8_t *source, tt_layout_axis axis,
                         uint8_t *target, ptrdiff_t spacing) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < axis.length; i++)
        tt_copy_bytes(kernels, target + i * spacing, source + i * axis.stride, run);
}

static void copy_axis(ptrdiff_t run, const tt_kernels *kernels, const uint8_t *source, tt_layout_axis axis,
                      uint8_t *target, ptrdiff_t spacing) {
    // Constant sizes, those of elements and of colour pixels, turn a copy into a move or two.
#define TT_RUNS(size)                                                                                        \
    if (run == size)                                                                                         \
    return copy_runs(size, kernels, source, axis, target, spacing)
    TT_RUNS(1);
    TT_RUNS(2);
    TT_RUNS(3);
    TT_RUNS(4);
    TT_RUNS(6);
    TT_RUNS(8);
    TT_RUNS(12);
    TT_RUNS(16);
    TT_RUNS(24);
    copy_runs(run, kernels, source, axis, target, spacing);
}

static uint8_t *pack_axis(const tt_layout *layout, const tt_kernels *kernels, int axis, const uint8_t *source,
                          uint8_t *target) {
    const tt_layout_axis inner = layout->axes[0], own = layout->axes[axis];
    const ptrdiff_t run = layout->run;
    if (axis == 0) {
        copy_axis(run, kernels, source, own, target, run);
        return target + own.length * run;
    }
    if (axis == 1 && inner.length <= TT_SHORT_AXIS && own.length > inner.length) {
        for (ptrdiff_t at = 0; at < own.length; at += TT_STRETCH) {
            const tt_layout_axis part = {TT_MIN(own.length - at, TT_STRETCH), own.stride};
            for (ptrdiff_t i = 0; i < inner.length; i++)
                copy_axis(run, kernels, source + at * own.stride + i * inner.stride, part, target + i * run,
                          inner.length * run);
            target += part.length * inner.length * run;
        }
        return target;
    }
    for (ptrdiff_t i = 0; i < own.length; i++)
        target = pack_axis(layout, kernels, axis - 1, source + i * own.stride, target);
    return target;
}

void tt_layout_pack(const tt_layout *layout, const tt_kernels *kernels, const uint8_t *source,
                    uint8_t *target) {
    if (layout->rank)
        pack_axis(layout, kernels, layout->rank - 1, source, target);
    else
        tt_copy_bytes(kernels, target, source, layout->run);
}
