// The job that makes one batch.
#pragma once

#include "pipeline/field.h"
#include "pipeline/queue.h"

#define TT_MAX_FIELDS 2

typedef struct {
    tt_job job;
    const tt_kernels *kernels;
    const tt_order *order;
    tt_span span;
    bool is_collated; // whether the sources hold just this batch, row for row
    bool reads_disk;  // whether rows are likely to be in a mapped file and not in memory
    int field_count;
    const tt_field *fields;
    uint8_t *results[TT_MAX_FIELDS];
    int64_t *indices; // or null

    bool is_brief; // whether the waiting thread does it all, in a microsecond or two
    tt_distance distance;
    int64_t chunk_rows;
    int parts; // the chunks of each row, when there are too few rows to go round
    atomic_bool has_failed;
    tt_failure failure;
} tt_batch;

TT_INLINE bool tt_batch_mixes(const tt_batch *batch) {
    return batch->fields[0].program && batch->fields[0].program->mix_step >= 0;
}

// Starts the batch on up to `threads` threads, the waiting one included. `is_early` says that the caller
// has other things to do first, so that even one chunk is worth handing over.
void tt_batch_submit(tt_batch *batch, int threads, bool is_early);
