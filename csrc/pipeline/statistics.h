// The job that sums a dataset's values for its mean and spread.
#pragma once

#include "kernels/kernels.h"
#include "pipeline/queue.h"

typedef struct {
    tt_job job;
    const tt_kernels *kernels;
    const uint8_t *values; // contiguous (count, channels, length), none of which is 0
    tt_dtype dtype;
    int64_t count, channels, length;
    // One for each channel. A plain sum of squares would cancel where the mean dwarfs the spread.
    const double *origins;
    // Zeros, for each part and each channel: the sum of the distances from its origin, and of their squares.
    double *totals;

    int64_t planes;         // the channels if each is summed by itself, or else 1
    tt_tables part;         // the first
    int64_t pieces;         // how many parts a table is cut into
    atomic_bool has_failed; // for want of memory
} tt_statistics;

// Gives the number of parts. It depends on the shape alone, so that threads do not change how sums round.
int64_t tt_statistics_divide(tt_statistics *statistics);

void tt_statistics_submit(tt_statistics *statistics, int threads);
