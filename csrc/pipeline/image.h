// The ways to add to the description of a sample's image.
#pragma once

#include "pipeline/sample.h"

tt_view tt_planar_view(const void *data, tt_dtype dtype, int channels, int height, int width);

// Starts a description: the view as it is.
void tt_image_reset(tt_image *image, tt_view view);

// Computes the image as planar floats or bytes into a slot, and starts again from there.
void tt_image_settle_into(tt_sample *sample, tt_slot slot, tt_dtype dtype);

// Takes `height` rows and `width` columns along the given axes, all of them inside the image.
void tt_image_select(tt_sample *sample, tt_axis rows, tt_axis columns, int height, int width);

// Crops to a rectangle that may reach outside the image.
void tt_image_crop(tt_sample *sample, tt_rectangle area, tt_padding padding, const float *fill);

// The image's own matrix may then be mirrored, to stand in for a flip.
void tt_image_warp(tt_sample *sample, const tt_warp *warp, int group, int height, int width);
void tt_image_filter(tt_sample *sample, tt_axis_filter rows, tt_axis_filter columns);
void tt_image_sharpen(tt_sample *sample, float factor, float limit);
void tt_image_scale(tt_sample *sample, tt_scaling scaling);
void tt_image_fill(tt_sample *sample, tt_rectangle area, const float *fill);

// Adds an effect on the whole image, for the caller to fill in.
tt_effect *tt_image_add_effect(tt_sample *sample, tt_effect_kernel *kernel);

// Memory that lasts as long as the effect added last.
void *tt_image_effect_memory(tt_sample *sample, size_t size);

// Moves a copy's crop into its view, leaving only flips. False if the image is anything more.
bool tt_image_narrow(tt_image *image);

// Whether the image is just stored pixels, perhaps flipped. If so, its view is narrowed to them.
bool tt_image_is_stored(tt_image *image);

// Runs a measuring effect over the image now.
void tt_image_measure(tt_sample *sample, tt_effect_kernel *kernel, void *totals, float amount);

TT_INLINE bool tt_are_bytes(const float *values, int count) {
    for (int i = 0; i < count; i++)
        if (!(values[i] >= 0 && values[i] <= 255 && values[i] == (uint8_t)values[i]))
            return false;
    return true;
}
