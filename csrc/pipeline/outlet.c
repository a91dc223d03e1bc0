#include "pipeline/outlet.h"

#include "pipeline/layout.h"

static bool has_kernel(const tt_image *image, const tt_target *target) {
    return tt_can_store(target->dtype) && tt_channels_together(image, target) <= TT_MAX_PIXEL_STEP;
}

bool tt_outlet_streams(const tt_image *image, const tt_target *target) {
    ptrdiff_t pixel_size = tt_channels_together(image, target) * tt_itemsize(target->dtype);
    return target->distance == TT_STREAMED && has_kernel(image, target) &&
           (uintptr_t)target->data % (pixel_size & -pixel_size) == 0 &&
           (ptrdiff_t)image->height * image->width * pixel_size >= TT_SHORTEST_STREAM;
}

tt_outlet tt_open_outlet(tt_sample *sample, const tt_target *target, int rows, tt_band *band) {
    const tt_image *image = &sample->image;
    ptrdiff_t plane_size = (ptrdiff_t)image->height * image->width * tt_itemsize(target->dtype);
    tt_outlet outlet = {.dtype = target->dtype,
                        .plane_size = tt_is_interleaved(image, target) ? 0 : plane_size,
                        .streams = tt_outlet_streams(image, target)};
    int held = outlet.streams ? TT_HELD_PIXELS : 0;
    band->plane_stride = held + tt_padded((ptrdiff_t)rows * band->width);
    float *planes = tt_reserve(sample, TT_SLOT_BAND, band->channels * band->plane_stride * sizeof(float));
    band->data = planes + held;
    return outlet;
}

// For the rare dtypes, and for more channels than the kernel interleaves.
static void store_slowly(tt_sample *sample, const tt_band *band, const tt_outlet *outlet) {
    ptrdiff_t count = (ptrdiff_t)band->rows * band->width;
    if (outlet->plane_size) {
        for (int i = 0; i < band->channels; i++)
            sample->kernels->convert((float *)band->data + i * band->plane_stride, TT_FLOAT,
                                     outlet->data + i * outlet->plane_size, outlet->dtype, count);
        return;
    }
    tt_layout layout;
    tt_layout_init(&layout, 2, (ptrdiff_t[]){count, band->channels},
                   (ptrdiff_t[]){sizeof(float), band->plane_stride * sizeof(float)}, sizeof(float));
    uint8_t *interleaved = tt_reserve(sample, TT_SLOT_INTERLEAVED, layout.size);
    tt_layout_pack(&layout, sample->kernels, band->data, interleaved);
    sample->kernels->convert(interleaved, TT_FLOAT, outlet->data, outlet->dtype, count * band->channels);
}

void tt_store_band(tt_sample *sample, const tt_target *target, const tt_band *band, tt_outlet *outlet) {
    const tt_image *image = &sample->image;
    ptrdiff_t pixel_size = tt_channels_together(image, target) * tt_itemsize(target->dtype);
    outlet->data = (uint8_t *)target->data + (ptrdiff_t)band->top * band->width * pixel_size;
    if (has_kernel(image, target))
        sample->kernels->store(band, outlet);
    else
        store_slowly(sample, band, outlet);
    outlet->earlier += (ptrdiff_t)band->rows * band->width;
}
