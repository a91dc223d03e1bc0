#include "pipeline/staging.h"

#include "pipeline/layout.h"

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
