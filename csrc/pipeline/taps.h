// The weights of a separable filter along one axis.
#pragma once

#include "pipeline/sample.h"

// For the `length` results along `axis`, of a filter over `source_length` pixels.
tt_taps tt_plan_taps(tt_sample *sample, tt_slot slot, tt_axis_filter filter, tt_axis axis, int length,
                     int source_length);
