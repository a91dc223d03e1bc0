// How a warp reads its source, and what it prepares for that.
#pragma once

#include "pipeline/sample.h"

// The smallest image that a warp can read in place.
#define TT_LEAST_WARPED_HEIGHT 2
#define TT_LEAST_WARPED_WIDTH 8

// Whether a warp can read the view where it is. A bilinear one of uint8 pixels does not need to.
bool tt_can_warp_in_place(const tt_view *view);

// For an image whose producer is TT_WARP. No band crosses the top of a block.
int tt_warp_band_rows(const tt_image *image, bool is_read_back);

// Whether it is quicker to make all bands of one channel before the next.
bool tt_warps_planes_apart(const tt_image *image);

// For rows [top, bottom) of the result.
void tt_plan_warp(tt_sample *sample, int top, int bottom, tt_warp_plan *plan);
