// The draws of samplers.
#pragma once

#include "kernels/kernels.h"

// Doubles in [0, 1).
void tt_fill_uniform(const tt_kernels *kernels, double *values, int64_t count, uint64_t seed, uint32_t epoch);

// Replaces each such double by the int64 index of the first bound above it, so that an order is held only
// once. The bounds rise to 1, and there is at least one. False if memory runs out.
bool tt_find_intervals(const double *bounds, int64_t length, void *draws, int64_t count);
