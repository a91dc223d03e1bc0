// Renders stored bytes that are only cropped, flipped, filled and scaled, with no band of floats.
#pragma once

#include "pipeline/outlet.h"

// Planar floats are made in one pass anyway.
TT_INLINE bool tt_may_take_levels(const tt_image *image, const tt_target *target) {
    return image->producer == TT_COPY && image->view.dtype == TT_UINT8 && target->data &&
           (target->dtype != TT_FLOAT || tt_is_interleaved(image, target));
}

// False, with nothing done, if the image is more than that, or bands of floats are quicker.
bool tt_render_levels(tt_sample *sample, const tt_target *target);
