// Compiles every kernel against the SIMD header already included, into the table TT_TARGET.
#pragma once

#include "kernels/vector.h"

#include "kernels/columns.h"
#include "kernels/store.h"

#include "kernels/areas.h"
#include "kernels/colour.h"
#include "kernels/convert.h"
#include "kernels/copy.h"
#include "kernels/filter_taps.h"
#include "kernels/halve_planes.h"
#include "kernels/levels.h"
#include "kernels/measure.h"
#include "kernels/moments.h"
#include "kernels/pixels.h"
#include "kernels/random.h"
#include "kernels/rows.h"
#include "kernels/sharpen.h"

#include "kernels/filter_ring.h"
#include "kernels/filter_squares.h"
#include "kernels/filter_windows.h"
#include "kernels/short_filter.h"

#include "kernels/filter_pixels.h"

#include "kernels/filter.h"
#include "kernels/halve.h"

#include "kernels/warp_coordinates.h"
#include "kernels/warp_sampler.h"
#include "kernels/warp_table.h"
#include "kernels/warp_taps.h"
#include "kernels/warp_writer.h"

#include "kernels/warp.h"

#include "kernels/warp_forms.h"

#define TT_LIST_EFFECT(kernel) .kernel = tt_##kernel##_kernel,
#define TT_LIST_OTHER(kernel, parameters) TT_LIST_EFFECT(kernel)

const tt_kernels TT_TARGET = {.name = TT_TARGET_NAME,
                              .steers_stores = TT_STEERS_STORES,
                              .lanes = TT_LANES,
                              .has_small_caches = TT_SMALL_CACHES,
                              TT_EFFECT_KERNELS(TT_LIST_EFFECT) TT_OTHER_KERNELS(TT_LIST_OTHER)};
