#include "pipeline/queue.h"

#include <pthread.h>
#include <signal.h>
#include <time.h>

#include "pipeline/scratch.h"

// Waking a thread costs about this many nanoseconds, so waiting that long awake is never much worse.
#define TT_SPIN_TIME 30000
#define TT_SIGNAL_TIME 20000000
// Scratch buffers larger than this are released when a thread leaves a job.
#define TT_KEPT_SCRATCH ((size_t)32 << 20)

typedef struct {
    pthread_cond_t wake;
    bool is_asleep;
} tt_worker;

static struct {
    pthread_mutex_t mutex; // guards all but the atomics
    pthread_cond_t job_left;
    tt_job *first;
    atomic_uint submissions;
    unsigned generation;
    int worker_count;
    tt_worker workers[TT_MAX_THREADS];
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .job_left = PTHREAD_COND_INITIALIZER};

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * (int64_t)1000000000 + time.tv_nsec;
}

static void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

// The mutex is held for nanoseconds, and sleeping on it would cost microseconds.
static void lock(void) {
    for (int attempt = 0; attempt < 100; attempt++) {
        if (pthread_mutex_trylock(&pool.mutex) == 0)
            return;
        relax();
    }
    pthread_mutex_lock(&pool.mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&pool.mutex);
}

static bool is_open(uint64_t range) {
    return (uint32_t)range < range >> 32;
}

// The waiting thread has rank -1.
static tt_share *own_share(tt_job *job, int rank) {
    return &job->shares[(rank + 1) % job->share_count];
}

static bool has_chunks(tt_job *job) {
    for (int i = 0; i < job->share_count; i++)
        if (is_open(job->shares[i].range))
            return true;
    return false;
}

static bool run_from(tt_job *job, tt_share *share, bool is_own) {
    unsigned long long range = share->range;
    while (is_open(range)) {
        if (atomic_compare_exchange_weak(&share->range, &range, is_own ? range + 1 : range - (1ull << 32))) {
            job->run(job, is_own ? (uint32_t)range : (range >> 32) - 1);
            return true;
        }
    }
    return false;
}

static bool run_own_chunk(tt_job *job, int rank) {
    return run_from(job, own_share(job, rank), true);
}

static bool run_any_chunk(tt_job *job, int rank) {
    for (int i = 0; i < job->share_count; i++)
        if (run_from(job, own_share(job, rank + i), i == 0))
            return true;
    return false;
}

static void trim_scratch(void) {
    tt_scratch *scratch = tt_thread_scratch();
    if (scratch)
        tt_scratch_trim(scratch, TT_KEPT_SCRATCH);
}

// The oldest in which this worker's own share is unfinished, or else the oldest that it can help with.
static tt_job *find_job(int rank) {
    for (tt_job *job = pool.first; job; job = job->next)
        if (rank < job->worker_count && is_open(own_share(job, rank)->range))
            return job;
    for (tt_job *job = pool.first; job; job = job->next)
        if (rank < job->worker_count && has_chunks(job))
            return job;
    return NULL;
}

// Each woken worker wakes the next, so whoever submits pays for one at most.
static void unlock_and_wake(const tt_job *job) {
    int count = TT_MIN(job->worker_count, pool.worker_count);
    int rank = 0;
    while (rank < count && !pool.workers[rank].is_asleep)
        rank++;
    if (rank < count)
        pool.workers[rank].is_asleep = false;
    unlock();
    if (rank < count)
        pthread_cond_signal(&pool.workers[rank].wake);
}

static tt_job *await_job(int rank) {
    int64_t bedtime = 0;
    tt_job *job;
    while (!(job = find_job(rank))) {
        bedtime = bedtime ? bedtime : now() + TT_SPIN_TIME;
        if (now() < bedtime) {
            unsigned seen = pool.submissions;
            unlock();
            while (atomic_load_explicit(&pool.submissions, memory_order_relaxed) == seen && now() < bedtime)
                relax();
            lock();
        } else {
            pool.workers[rank].is_asleep = true;
            pthread_cond_wait(&pool.workers[rank].wake, &pool.mutex);
            pool.workers[rank].is_asleep = false;
            bedtime = 0;
        }
    }
    return job;
}

static void *work(void *argument) {
    int rank = (int)(intptr_t)argument;
    lock();
    for (;;) {
        tt_job *job = await_job(rank);
        job->visitors++;
        unsigned seen = pool.submissions;
        bool is_helping = !is_open(own_share(job, rank)->range);
        if (job->next || job->chunk_count > 1)
            unlock_and_wake(job);
        else
            unlock();
        while (is_helping ? run_any_chunk(job, rank) && pool.submissions == seen : run_own_chunk(job, rank))
            continue;
        trim_scratch();
        lock();
        if (--job->visitors == 0)
            pthread_cond_broadcast(&pool.job_left);
    }
    return NULL;
}

// Workers block the signals meant for Python's main thread.
static void start_workers(int count) {
    sigset_t blocked, usual;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &blocked, &usual);
    while (pool.worker_count < count) {
        pthread_t thread;
        pool.workers[pool.worker_count] = (tt_worker){PTHREAD_COND_INITIALIZER, false};
        if (pthread_create(&thread, NULL, work, (void *)(intptr_t)pool.worker_count))
            break;
        pthread_detach(thread);
        pool.worker_count++;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static void forget_parent(void) {
    pool.job_left = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool.first = NULL;
    pool.worker_count = 0;
    pool.generation++;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(lock, unlock, forget_parent);
}

unsigned tt_queue_generation(void) {
    return pool.generation;
}

bool tt_queue_is_in_demand(int64_t duration) {
    static atomic_llong idle_since;
    int64_t time = now();
    return time - atomic_exchange_explicit(&idle_since, time + duration, memory_order_relaxed) < TT_SPIN_TIME;
}

void tt_queue_submit(tt_job *job) {
    job->share_count = TT_MIN(job->worker_count + 1, TT_MAX_SHARES);
    for (int i = 0; i < job->share_count; i++) {
        uint64_t first = job->chunk_count * i / job->share_count;
        uint64_t end = job->chunk_count * (i + 1) / job->share_count;
        atomic_init(&job->shares[i].range, first | end << 32);
    }
    atomic_init(&job->visitors, 0);
    job->generation = pool.generation;
    job->next = NULL;
    job->worker_count = TT_MIN(job->worker_count, TT_MAX_THREADS);
    job->is_queued = job->worker_count > 0;
    if (!job->is_queued)
        return;
    lock();
    if (pool.worker_count < job->worker_count)
        start_workers(job->worker_count);
    tt_job **end = &pool.first;
    while (*end)
        end = &(*end)->next;
    *end = job;
    pool.submissions++;
    unlock_and_wake(job);
}

// Takes a job with no chunks left off the queue, once the workers have left it.
static void retire(tt_job *job) {
    if (!job->is_queued || job->generation != pool.generation)
        return;
    if (job->visitors) {
        int64_t bedtime = now() + TT_SPIN_TIME;
        while (job->visitors && now() < bedtime)
            relax();
    }
    lock();
    while (job->visitors)
        pthread_cond_wait(&pool.job_left, &pool.mutex);
    tt_job **link = &pool.first;
    while (*link != job)
        link = &(*link)->next;
    *link = job->next;
    job->is_queued = false;
    unlock();
}

bool tt_queue_wait(tt_job *job, tt_job *following) {
    int64_t deadline = job->chunk_count > 1 ? now() + TT_SIGNAL_TIME : 0;
    while (run_any_chunk(job, -1))
        if (deadline && now() > deadline && has_chunks(job))
            return false;
    while (following && job->visitors && run_any_chunk(following, -1))
        continue;
    trim_scratch();
    retire(job);
    return true;
}

void tt_queue_cancel(tt_job *job) {
    for (int i = 0; i < job->share_count; i++)
        job->shares[i].range = 0;
    retire(job);
}
