// Copies of a view, for when kernels would read it unsafely or slowly where it lies.
#pragma once

#include "pipeline/sample.h"

// A view of the same pixels in which rows [top, bottom) have their slack, for an image with an `end`. If
// they had to be copied for that, it lasts until the next call and its other rows do not exist.
tt_view tt_readable_rows(tt_sample *sample, tt_view view, int top, int bottom);

// A copy whose rows and planes are staggered. If there are `spans`, it holds only those pixels of each row.
tt_view tt_staggered_view(tt_sample *sample, const tt_view *view, const int32_t *spans);
