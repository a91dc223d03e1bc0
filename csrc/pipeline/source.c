#include "pipeline/source.h"

#include <sys/mman.h>
#include <unistd.h>

#include "pipeline/image.h"

static bool kernels_read(tt_dtype dtype) {
    return dtype == TT_UINT8 || dtype == TT_UINT16 || dtype == TT_FLOAT;
}

static void view_image(tt_source *source, ptrdiff_t itemsize) {
    const tt_size size = source->size;
    const ptrdiff_t *strides = source->strides;
    ptrdiff_t pixel_stride = size.width > 1 ? strides[2] : itemsize;
    source->is_viewable =
        pixel_stride > 0 && pixel_stride <= TT_MAX_PIXEL_STEP * itemsize && pixel_stride % itemsize == 0;
    source->view.pixel_step = (int)(pixel_stride / itemsize);
    source->view.row_stride = strides[1];
    source->view.channel_stride = strides[0];
    tt_layout_init(&source->interleaved, 3, (ptrdiff_t[]){size.height, size.width, size.channels},
                   (ptrdiff_t[]){strides[1], strides[2], strides[0]}, itemsize);
}

void tt_source_init(tt_source *source, const void *data, tt_dtype dtype, ptrdiff_t itemsize, int rank,
                    const ptrdiff_t *shape, const ptrdiff_t *strides, tt_size size) {
    source->data = data;
    source->length = shape[0];
    source->stride = strides[0];
    source->dtype = dtype;
    source->size = size;
    source->low = 0;
    source->high = itemsize;
    for (int axis = 1; axis < rank; axis++) {
        ptrdiff_t reach = (shape[axis] - 1) * strides[axis];
        *(reach < 0 ? &source->low : &source->high) += reach;
    }
    source->last_offset = TT_MAX((shape[0] - 1) * strides[0], 0);
    tt_layout_init(&source->planar, rank - 1, shape + 1, strides + 1, itemsize);
    source->interleaved.rank = -1;
    source->view = tt_planar_view(NULL, dtype, size.channels, size.height, size.width);
    source->is_viewable = source->planar.rank == 0;
    // A mask has no axis of channels.
    source->has_axes = (rank == 4 ? shape[1] == size.channels : rank == 3 && size.channels == 1) &&
                       shape[rank - 2] == size.height && shape[rank - 1] == size.width;
    for (int axis = 0; source->has_axes && axis < 3; axis++)
        source->strides[axis] = rank + axis > 3 ? strides[rank - 3 + axis] : 0;
    if (source->has_axes)
        view_image(source, itemsize);
    source->is_viewable &= kernels_read(dtype);
}

static tt_view dense_view(const void *data, tt_dtype dtype, tt_size size, bool is_packed) {
    tt_view view = tt_planar_view(data, dtype, size.channels, size.height, size.width);
    if (is_packed) {
        view.pixel_step = size.channels;
        view.row_stride *= size.channels;
        view.channel_stride = tt_itemsize(dtype);
    }
    return view;
}

static tt_size size_of(const tt_view *view) {
    return (tt_size){view->channels, view->height, view->width};
}

// Of a view without gaps.
static tt_view converted(tt_view view, tt_sample *sample) {
    if (kernels_read(view.dtype))
        return view;
    ptrdiff_t count = (ptrdiff_t)view.channels * view.height * view.width;
    float *floats = tt_reserve(sample, TT_SLOT_CONVERTED, count * sizeof(float));
    sample->kernels->convert(view.data, view.dtype, floats, TT_FLOAT, count);
    return dense_view(floats, TT_FLOAT, size_of(&view), view.pixel_step > 1);
}

void tt_load_packed(tt_view view, bool defers, tt_sample *sample) {
    tt_image_reset(&sample->image, defers ? view : converted(view, sample));
}

static const uint8_t *without_gaps(const tt_layout *layout, const uint8_t *data, tt_dtype dtype,
                                   tt_sample *sample) {
    if (!layout->rank && !kernels_read(dtype))
        return data;
    uint8_t *copy = tt_reserve(sample, TT_SLOT_STAGED, layout->size);
    tt_layout_pack(layout, sample->kernels, data, copy);
    return copy;
}

// Moving whole pixels, which kernels then sort, is quicker than sorting elements one by one.
static bool keeps_pixels(const tt_source *source) {
    const int channels = source->size.channels;
    const ptrdiff_t itemsize = tt_itemsize(source->dtype);
    return channels >= 3 && channels <= TT_MAX_PIXEL_STEP && source->strides[0] == itemsize;
}

void tt_source_load(const tt_source *source, int64_t row, bool defers, tt_sample *sample) {
    const uint8_t *data = source->data + row * source->stride;
    const tt_dtype dtype = source->dtype;
    tt_image *image = &sample->image;
    sample->is_particular = !source->is_viewable;
    if (source->is_viewable) {
        tt_image_reset(image, source->view);
        image->view.data = data;
        image->end = tt_source_end(source, row);
    } else if (source->has_axes) {
        tt_image_reset(image, dense_view(data, kernels_read(dtype) ? dtype : TT_FLOAT, source->size,
                                         keeps_pixels(source)));
        image->unread = source;
        image->origin = data;
    } else {
        data = without_gaps(&source->planar, data, dtype, sample);
        tt_load_packed(dense_view(data, dtype, source->size, false), defers, sample);
    }
}

tt_view tt_unread_pixels(tt_sample *sample) {
    const tt_image *image = &sample->image;
    const tt_source *source = image->unread;
    const tt_view *view = &image->view;
    const ptrdiff_t *strides = source->strides, width = source->size.width;
    const ptrdiff_t place = (view->data - image->origin) / (view->pixel_step * tt_itemsize(view->dtype));
    const uint8_t *data = image->origin + place / width * strides[1] + place % width * strides[2];
    // The channels come first or last.
    const ptrdiff_t lengths[4] = {view->channels, view->height, view->width, view->channels};
    const ptrdiff_t steps[4] = {strides[0], view->row_stride < 0 ? -strides[1] : strides[1], strides[2],
                                strides[0]};
    const bool is_packed = view->pixel_step > 1;
    tt_layout layout;
    tt_layout_init(&layout, 3, lengths + is_packed, steps + is_packed, tt_itemsize(source->dtype));
    return dense_view(without_gaps(&layout, data, source->dtype, sample), source->dtype, size_of(view),
                      is_packed);
}

void tt_source_read(tt_sample *sample) {
    tt_image *image = &sample->image;
    // A part has to be copied before it is converted, which the whole may not.
    if (image->height * image->width < image->view.height * image->view.width / 2)
        tt_image_narrow(image);
    image->view = converted(tt_unread_pixels(sample), sample);
    image->unread = NULL;
}

void tt_source_request(const tt_source *source, int64_t row) {
    // Where rows are interleaved with each other, their reach says nothing about what is needed.
    if (source->high - source->low > 2 * TT_MAX_PIXEL_STEP * source->planar.size)
        return;
    uintptr_t start = (uintptr_t)(source->data + row * source->stride + source->low);
    uintptr_t skipped = start % sysconf(_SC_PAGESIZE);
    madvise((void *)(start - skipped), skipped + (source->high - source->low), MADV_WILLNEED);
}
