// The weights of a separable filter, and which kernel applies them.
#pragma once

#include "pipeline/sample.h"

// For an image whose producer is TT_FILTER.
tt_filter tt_plan_filter(tt_sample *sample);
