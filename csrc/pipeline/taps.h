// The weights of a separable filter, and which kernel applies them.
#pragma once

#include "pipeline/sample.h"

// The largest pixel step that a filter's view may have: that of packed channels.
TT_INLINE int tt_widest_filter_step(const tt_view *view) {
    return TT_MIN(TT_MAX(view->channels, 2), TT_MAX_PIXEL_STEP);
}

// For an image whose producer is TT_FILTER, and whose rows are made from `top` on.
tt_filter tt_plan_filter(tt_sample *sample, int top);

// The same, where it is TT_HALVE.
tt_halving tt_plan_halving(tt_sample *sample, int top);
