// One pool of worker threads for the process. Workers never touch Python, and sleep when there is no work.
// A job is split into chunks that any thread may claim; the thread that waits for a job works on it too.
#pragma once

#include <stdatomic.h>

#include "dtype.h"

#define TT_MAX_THREADS 256

#define TT_MAX_SHARES 16

// A thread takes the chunks of its own share from the front, and then those of others from the back.
// So the same part of a reused buffer keeps going to the same core, whose cache may still own it.
typedef struct {
    char padding[56];    // keeps claims off other threads' cache lines
    atomic_ullong range; // the first unclaimed chunk, and in the high half the end
} tt_share;

typedef struct tt_job tt_job;

struct tt_job {
    void (*run)(tt_job *job, int64_t chunk);
    int64_t chunk_count; // below 2^32
    int worker_count;    // how many of the pool's workers may take part, beside the waiting thread

    // The queue's own.
    int share_count;
    tt_share shares[TT_MAX_SHARES];
    char padding[56];
    atomic_int visitors; // workers inside the job
    bool is_queued;
    unsigned generation;
    tt_job *next;
};

// Whether this was last asked so recently that a worker, had it been given a job then, would still be awake.
// The caller's job is likely to take this many nanoseconds.
bool tt_queue_is_in_demand(int64_t duration);

// Works even where threads cannot be started: the waiting thread then does it all.
void tt_queue_submit(tt_job *job);

// Returns false after a few hundredths of a second if the job is unfinished, so that signals can be
// handled. While workers finish its last chunks, this thread starts on `following`, which may be null.
bool tt_queue_wait(tt_job *job, tt_job *following);

// Drops the chunks not yet begun. After this, or a wait that returned true, the job may be freed.
void tt_queue_cancel(tt_job *job);

// Changes in the child of a fork, where jobs from before it will never finish.
unsigned tt_queue_generation(void);
