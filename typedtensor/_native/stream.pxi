# Batches made ahead of their consumer.

# Small batches are made further ahead, as they are cheap to hold and quick to run out.
cdef enum:
    BYTES_AHEAD = 2 << 20
    MOST_AHEAD = 4
    # A smaller file is soon all in memory, whatever the order.
    LARGE_SOURCE = 256 << 20
    # Counting faults takes a system call, which costs as much as a small batch.
    WATCHED_ROWS = 64


@cython.final
cdef class Stream:
    """Iterates over (inputs, targets, indices, valid). Dropping it cancels the work under way."""

    cdef Pipeline pipeline
    cdef Order order
    cdef Pool pool
    cdef object allocate
    cdef list runs  # those not yet begun, last first
    cdef list jobs  # oldest first
    cdef tt_span span
    cdef int64_t remaining, advance
    cdef int threads
    cdef unsigned generation
    cdef bint is_busy
    cdef long disk_faults
    cdef int64_t unwatched_rows

    def __cinit__(self, Pipeline pipeline not None, Order order not None, runs, int threads, allocate):
        self.pipeline, self.order, self.threads, self.allocate = pipeline, order, threads, allocate
        self.runs = list(runs)[::-1]
        self.jobs = []
        self.disk_faults = -1
        self.generation = tt_queue_generation()

    def __iter__(self):
        return self

    def __next__(self):
        if self.generation != tt_queue_generation():
            raise RuntimeError("this iterator was started before a fork; call iter(loader) again in the child")
        if self.is_busy:
            raise RuntimeError("another thread is in next() on this iterator; give each thread its own")
        self.is_busy = True
        try:
            return self.take()
        finally:
            self.is_busy = False

    def close(self):
        self.runs, self.remaining, self.jobs = [], 0, []

    cdef tuple take(self):
        # Another thread may close the stream while this one waits.
        cdef list jobs = self.jobs
        while self.wants_more() and self.has_more():
            jobs.append(self.start_next())
        if not jobs:
            raise StopIteration
        cdef Job job = jobs[0]
        try:
            return job.result(jobs[1] if len(jobs) > 1 else None)
        finally:
            if not job.is_submitted:
                del jobs[0]

    cdef bint wants_more(self) except -1:
        cdef Py_ssize_t count = len(self.jobs)
        if count == 0 or not (<Job>self.jobs[0]).batch.job.worker_count:
            return count == 0
        return count < 2 or count <= MOST_AHEAD and count * self.batch_size() <= BYTES_AHEAD

    cdef bint has_more(self) except -1:
        while self.remaining <= 0 and self.runs:
            span, self.remaining, self.advance = self.runs.pop()
            self.span = to_span(span)
        return self.remaining > 0

    cdef double batch_size(self) noexcept:
        return <double>self.span.size * (self.pipeline.fields[0].result_size + self.pipeline.fields[1].result_size)

    cdef void watch_disk(self) noexcept:
        """Rows are requested ahead, which costs a system call each, once many have had to wait for a disk."""
        cdef rusage usage
        if self.disk_faults < 0 or self.unwatched_rows >= WATCHED_ROWS:
            getrusage(RUSAGE_SELF, &usage)
            self.pipeline.reads_disk = 0 <= self.disk_faults < usage.ru_majflt - self.unwatched_rows // 16
            self.disk_faults, self.unwatched_rows = usage.ru_majflt, 0
        self.unwatched_rows += self.span.size

    cdef Job start_next(self):
        if self.pool is None:
            # Large batches get a pool that dies with them; the rest keep their blocks between epochs.
            is_large = 4 * self.batch_size() > shared_pool.capacity
            self.pool = Pool(<size_t>min(2 * self.batch_size(), 2.0**62)) if is_large else shared_pool
        if not self.pipeline.reads_disk and self.pipeline.fields[0].source.last_offset > LARGE_SOURCE:
            self.watch_disk()
        cdef Job job = self.pipeline.start(self.order, self.span, self.threads, True, self.pool, self.allocate)
        self.remaining -= 1
        self.span.start += self.advance
        return job
