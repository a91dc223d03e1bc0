// One pool of worker threads for the process. Workers never touch Python, and sleep when there is no work.
// A job is split into chunks that any thread may claim; the thread that waits for a job works on it too.
#pragma once

#include <stdatomic.h>

#include "dtype.h"

#define TT_MAX_THREADS 256

typedef struct tt_job tt_job;

struct tt_job {
    void (*run)(tt_job *job, int64_t chunk);
    int64_t chunk_count;
    int worker_count; // how many of the pool's workers may take part, beside the waiting thread

    // The queue's own.
    atomic_llong next_chunk;
    atomic_int visitors; // workers inside the job
    bool is_queued;
    unsigned generation;
    tt_job *next;
};

// Works even where threads cannot be started: the waiting thread then does it all.
void tt_queue_submit(tt_job *job);

// Returns false after a few hundredths of a second if the job is unfinished, so that signals can be
// handled. While workers finish its last chunks, this thread starts on `following`, which may be null.
bool tt_queue_wait(tt_job *job, tt_job *following);

// Drops the chunks not yet begun. After this, or a wait that returned true, the job may be freed.
void tt_queue_cancel(tt_job *job);

// Changes in the child of a fork, where jobs from before it will never finish.
unsigned tt_queue_generation(void);
