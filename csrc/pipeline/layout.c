#include "pipeline/layout.h"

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

TT_INLINE uint8_t *copy_runs(size_t run, const tt_kernels *kernels, const uint8_t *source, ptrdiff_t stride,
                             ptrdiff_t count, uint8_t *target) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++)
        tt_copy_bytes(kernels, target + i * run, source + i * stride, run);
    return target + count * run;
}

static uint8_t *pack_axis(const tt_layout *layout, const tt_kernels *kernels, int axis, const uint8_t *source,
                          uint8_t *target) {
    ptrdiff_t length = layout->axes[axis].length;
    ptrdiff_t stride = layout->axes[axis].stride;
    if (axis > 0) {
        for (ptrdiff_t i = 0; i < length; i++)
            target = pack_axis(layout, kernels, axis - 1, source + i * stride, target);
        return target;
    }
    // Constant sizes turn a copy into one move.
    switch (layout->run) {
    case 1:
        return copy_runs(1, kernels, source, stride, length, target);
    case 2:
        return copy_runs(2, kernels, source, stride, length, target);
    case 4:
        return copy_runs(4, kernels, source, stride, length, target);
    case 8:
        return copy_runs(8, kernels, source, stride, length, target);
    default:
        return copy_runs(layout->run, kernels, source, stride, length, target);
    }
}

void tt_layout_pack(const tt_layout *layout, const tt_kernels *kernels, const uint8_t *source,
                    uint8_t *target) {
    if (layout->rank)
        pack_axis(layout, kernels, layout->rank - 1, source, target);
    else
        tt_copy_bytes(kernels, target, source, layout->run);
}
