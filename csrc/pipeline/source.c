#include "pipeline/source.h"

#include <sys/mman.h>
#include <unistd.h>

#include "pipeline/image.h"

static bool kernels_read(tt_dtype dtype) {
    return dtype == TT_UINT8 || dtype == TT_UINT16 || dtype == TT_FLOAT;
}

static void view_image(tt_source *source, const ptrdiff_t shape[3], const ptrdiff_t strides[3],
                       ptrdiff_t itemsize) {
    ptrdiff_t pixel_stride = shape[2] > 1 ? strides[2] : itemsize;
    source->is_viewable =
        pixel_stride > 0 && pixel_stride <= TT_MAX_PIXEL_STEP * itemsize && pixel_stride % itemsize == 0;
    source->view.pixel_step = (int)(pixel_stride / itemsize);
    source->view.row_stride = strides[1];
    source->view.channel_stride = strides[0];
    tt_layout_init(&source->interleaved, 3, (ptrdiff_t[]){shape[1], shape[2], shape[0]},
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
        source->strides[axis] = strides[rank - 3 + axis];
    if (rank == 4 && source->has_axes)
        view_image(source, shape + 1, strides + 1, itemsize);
    source->is_viewable &= kernels_read(dtype);
}

static tt_view converted(tt_view view, bool defers, tt_sample *sample) {
    if (kernels_read(view.dtype))
        return view;
    ptrdiff_t count = (ptrdiff_t)view.channels * view.height * view.width;
    float *floats = tt_reserve(sample, TT_SLOT_CONVERTED, count * sizeof(float));
    if (!defers)
        sample->kernels->convert(view.data, view.dtype, floats, TT_FLOAT, count);
    return tt_planar_view(floats, TT_FLOAT, view.channels, view.height, view.width);
}

void tt_load_packed(tt_view view, bool defers, tt_sample *sample) {
    sample->original = kernels_read(view.dtype) ? NULL : view.data;
    sample->original_dtype = view.dtype;
    tt_image_reset(&sample->image, converted(view, defers, sample));
}

static tt_view packed(const tt_layout *layout, const uint8_t *data, tt_dtype dtype, tt_size size,
                      tt_sample *sample) {
    if (layout->rank || kernels_read(dtype)) {
        uint8_t *copy = tt_reserve(sample, TT_SLOT_STAGED, layout->size);
        tt_layout_pack(layout, sample->kernels, data, copy);
        data = copy;
    }
    return tt_planar_view(data, dtype, size.channels, size.height, size.width);
}

void tt_source_load(const tt_source *source, int64_t row, bool defers, tt_sample *sample) {
    const uint8_t *data = source->data + row * source->stride;
    const tt_size size = source->size;
    tt_image *image = &sample->image;
    sample->is_particular = !source->is_viewable;
    sample->original = NULL;
    if (source->is_viewable) {
        tt_image_reset(image, source->view);
        image->view.data = data;
        image->end = tt_source_end(source, row);
    } else if (source->has_axes && !defers) {
        const tt_dtype dtype = kernels_read(source->dtype) ? source->dtype : TT_FLOAT;
        tt_image_reset(image, tt_planar_view(data, dtype, size.channels, size.height, size.width));
        image->unread = source;
        image->origin = data;
    } else {
        tt_load_packed(packed(&source->planar, data, source->dtype, size, sample), defers, sample);
    }
}

void tt_source_read(tt_sample *sample) {
    tt_image *image = &sample->image;
    const tt_source *source = image->unread;
    const tt_dtype dtype = source->dtype;
    const tt_view *view = &image->view;
    // A part has to be packed before it is converted, which the whole may not.
    if (image->height * image->width < view->height * view->width / 2)
        tt_image_narrow(image);
    const tt_size size = {view->channels, view->height, view->width};
    ptrdiff_t strides[3] = {source->strides[0], source->strides[1], source->strides[2]};
    const ptrdiff_t place = (view->data - image->origin) / tt_itemsize(view->dtype);
    const uint8_t *data =
        image->origin + place / source->size.width * strides[1] + place % source->size.width * strides[2];
    strides[1] *= view->row_stride < 0 ? -1 : 1;
    tt_layout layout;
    tt_layout_init(&layout, 3, (ptrdiff_t[]){size.channels, size.height, size.width}, strides,
                   tt_itemsize(dtype));
    image->view = converted(packed(&layout, data, dtype, size, sample), false, sample);
    image->unread = NULL;
}

// The bytes of a plane's row that hold `count` pixels. They end with the last one's channels.
static ptrdiff_t run_size(const tt_view *view, int count) {
    return ((count - 1) * view->pixel_step + (tt_is_packed(view) ? view->channels : 1)) *
           tt_itemsize(view->dtype);
}

tt_view tt_readable_rows(tt_sample *sample, tt_view view, int top, int bottom) {
    int planes = tt_plane_count(&view);
    ptrdiff_t run = run_size(&view, view.width);
    ptrdiff_t reach = TT_MAX((planes - 1) * view.channel_stride, 0) +
                      TT_MAX(top * view.row_stride, (bottom - 1) * view.row_stride) + run;
    if (reach + TT_SLACK <= sample->image.end - view.data)
        return view;
    tt_layout layout;
    tt_layout_init(&layout, 2, (ptrdiff_t[]){planes, bottom - top},
                   (ptrdiff_t[]){view.channel_stride, view.row_stride}, run);
    uint8_t *copy = tt_reserve(sample, TT_SLOT_STAGED, layout.size);
    tt_layout_pack(&layout, sample->kernels, view.data + top * view.row_stride, copy);
    view.data = copy - top * run;
    view.row_stride = run;
    view.channel_stride = planes > 1 ? (bottom - top) * run : view.channel_stride;
    return view;
}

tt_view tt_staggered_view(tt_sample *sample, const tt_view *view, const int32_t *spans) {
    const int planes = tt_plane_count(view);
    const ptrdiff_t row_size = tt_staggered(run_size(view, view->width));
    const ptrdiff_t plane_size = tt_staggered(view->height * row_size);
    uint8_t *copy = tt_reserve(sample, TT_SLOT_PLAN, planes * plane_size);
    for (int i = 0; i < planes; i++)
        for (int y = 0; y < view->height; y++) {
            const int start = spans ? spans[2 * y] : 0, end = spans ? spans[2 * y + 1] : view->width;
            const ptrdiff_t at = start * view->pixel_step * tt_itemsize(view->dtype);
            if (start < end)
                tt_copy_bytes(sample->kernels, copy + i * plane_size + y * row_size + at,
                              view->data + i * view->channel_stride + y * view->row_stride + at,
                              run_size(view, end - start));
        }
    tt_view staggered = *view;
    staggered.data = copy;
    staggered.row_stride = row_size;
    staggered.channel_stride = planes > 1 ? plane_size : view->channel_stride;
    return staggered;
}

void tt_source_request(const tt_source *source, int64_t row) {
    // Where rows are interleaved with each other, their reach says nothing about what is needed.
    if (source->high - source->low > 2 * TT_MAX_PIXEL_STEP * source->planar.size)
        return;
    uintptr_t start = (uintptr_t)(source->data + row * source->stride + source->low);
    uintptr_t skipped = start % sysconf(_SC_PAGESIZE);
    madvise((void *)(start - skipped), skipped + (source->high - source->low), MADV_WILLNEED);
}
