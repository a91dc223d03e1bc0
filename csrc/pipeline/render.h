// Computes the image that a sample describes, one cache-sized band at a time.
#pragma once

#include "pipeline/outlet.h"

void tt_render(tt_sample *sample, const tt_target *target);
