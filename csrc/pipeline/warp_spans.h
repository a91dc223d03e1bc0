// The parts of a warp that matter, as the start and the end of each row. Null means all of it.
#pragma once

#include "pipeline/sample.h"

// Of an affine warp. Its size is the area of source for each pixel of the result.
TT_INLINE double tt_determinant(const tt_warp *warp) {
    return warp->matrix[0][0] * warp->matrix[1][1] - warp->matrix[0][1] * warp->matrix[1][0];
}

// Whether floats place what the matrix gives well within the spans' margin.
bool tt_is_bounded(const tt_image *image);

// Whether the warp is that, and affine.
bool tt_is_mild(const tt_image *image);

// The part of the result that is not just fill.
const int32_t *tt_find_result_spans(tt_sample *sample);

// The part of the result that comes from over a pixel inside the source. Here, null means none of it.
const int32_t *tt_find_inner_spans(tt_sample *sample);

// The part of the source that rows [top, bottom) of the result are made from, apart from padding.
const int32_t *tt_find_source_spans(tt_sample *sample, int top, int bottom);

// Makes the view the rectangle that the warp reads, so that a crop costs the same from any size of source.
// That moves the middle which coordinates count from, so it depends neither on the layout nor on the thread's
// part.
void tt_narrow_warp(tt_image *image);
