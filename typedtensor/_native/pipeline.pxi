# Programs bound to arrays, and the jobs that run them.


cdef cnp.ndarray checked_result(result, size_t rows, size_t row_size):
    if cnp.PyArray_Check(result) and cnp.PyArray_ISCARRAY(result):
        if <double>rows * row_size < 2.0**62 and <size_t>cnp.PyArray_NBYTES(result) == rows * row_size:
            return <cnp.ndarray>result
    raise ValueError(f"a result needs a contiguous, aligned, writable array of {rows:,} x {row_size:,} bytes")


cdef void finish(tt_job *job, bint is_brief, tt_job *following) except *:
    """Waits for a job. A signal's exception leaves it under way."""
    # Giving up the GIL would take longer than a brief one, and far longer if another thread wants it.
    cdef bint is_done = is_brief and tt_queue_wait(job, NULL)
    while not is_done:
        with nogil:
            is_done = tt_queue_wait(job, following)
        if not is_done:
            PyErr_CheckSignals()


cdef inline void finish_or_cancel(tt_job *job, bint is_brief) except *:
    try:
        finish(job, is_brief, NULL)
    except BaseException:
        with nogil:
            tt_queue_cancel(job)
        raise


cdef object out_of_range(int64_t index, int64_t length):
    return IndexError(f"index {index} is out of range for {length} rows")


cdef void raise_failure(const tt_batch *batch) except *:
    cdef tt_failure failure = batch.failure
    cdef int64_t length = batch.order.row_count if batch.order.rows else batch.fields[0].source.length
    if failure.status == TT_NO_MEMORY:
        raise MemoryError("cannot allocate the working memory for a sample")
    if failure.status == TT_BAD_INDEX:
        raise out_of_range(failure.index, length)
    if failure.status == TT_BAD_LABEL:
        classes = batch.fields[1].program.size.width
        raise DataError(
            f"sample {failure.index} has the label {failure.value:.0f}, expected 0 to {classes - 1} "
            f"for {classes} classes"
        )
    if failure.status == TT_BAD_MASK:
        raise DataError(
            f"the mask of sample {failure.index} holds {failure.value:.0f}; "
            "geometric steps take mask values within 2**24 of zero, so renumber the classes"
        )
    if failure.status != TT_OK:
        raise RuntimeError("a step's description and its native code disagree; this is a bug in typedtensor")


@cython.final
@cython.no_gc
@cython.internal
cdef class Job:
    """A batch under way. It keeps alive all that the threads touch, and stops them before it dies."""

    cdef tt_batch batch
    cdef bint is_submitted
    cdef Pipeline pipeline
    cdef Order order
    cdef object inputs, targets, indices

    def __dealloc__(self):
        if self.is_submitted:
            with nogil:
                tt_queue_cancel(&self.batch.job)

    cdef tuple result(self, Job following):
        finish(&self.batch.job, self.batch.is_brief, NULL if following is None else &following.batch.job)
        self.is_submitted = False
        if self.batch.failure.status != TT_OK:
            raise_failure(&self.batch)
        return self.inputs, self.targets, self.indices, self.batch.span.valid


@cython.final
@cython.no_gc
cdef class Pipeline:
    """Inputs and, perhaps, targets, each with its program or None to copy it.

    With `is_collated`, they hold one batch row for row, and the order only keys the random draws. Either may
    then be `Items`, which bring their own programs.
    """

    cdef tt_field fields[TT_MAX_FIELDS]
    cdef int field_count
    cdef bint is_collated, reads_disk
    cdef Shape shapes[TT_MAX_FIELDS]
    cdef list sources, dtypes

    def __cinit__(self, inputs, input_program, targets=None, target_program=None, bint is_collated=False):
        self.sources, self.dtypes = [], []
        self.is_collated = is_collated
        self.add(inputs, input_program)
        if targets is not None:
            if len(targets) != len(inputs):
                raise ValueError(f"{len(inputs)} inputs have {len(targets)} targets")
            self.add(targets, target_program)

    cdef void add(self, source, Program program) except *:
        cdef tt_field *field = &self.fields[self.field_count]
        self.sources.append((source, program))
        if type(source) is Items:
            (<Items>source).describe(field)
            program, array = (<Items>source).programs[0], (<Items>source).arrays[0][None]
        elif cnp.PyArray_Check(array := source):
            bind_field(field, array, program, False)
        else:
            raise TypeError(f"a source is a NumPy array, got {type(source).__name__}")
        read_shape(array.shape if program is None else (0, *program.shape), &self.shapes[self.field_count])
        self.field_count += 1
        self.dtypes.append(array.dtype if program is None else program.dtype)

    cdef cnp.ndarray make_result(self, int field, int64_t rows, Pool pool, allocate):
        cdef Shape shape = self.shapes[field]
        shape.lengths[0] = rows
        if allocate is None:
            return pool.array(&shape, <cnp.dtype>self.dtypes[field])
        return checked_result(allocate(as_tuple(&shape), self.dtypes[field]), rows, self.fields[field].result_size)

    cdef Job start(self, Order order, tt_span span, int threads, bint is_early, Pool pool, allocate):
        cdef Job job = Job.__new__(Job)
        cdef tt_batch *batch = &job.batch
        job.pipeline, job.order = self, order
        batch.kernels = kernels
        batch.order = &order.order
        batch.span = order.checked(span)
        batch.is_collated = self.is_collated
        batch.reads_disk = self.reads_disk
        batch.field_count = self.field_count
        batch.fields = self.fields
        job.inputs = self.make_result(0, span.size, pool, allocate)
        batch.results[0] = <uint8_t *>cnp.PyArray_DATA(job.inputs)
        if self.field_count > 1:
            job.targets = self.make_result(1, span.size, pool, allocate)
            batch.results[1] = <uint8_t *>cnp.PyArray_DATA(job.targets)
        cdef Shape count
        count.rank, count.lengths[0] = 1, span.size
        job.indices = pool.array(&count, INT64)
        batch.indices = <int64_t *>cnp.PyArray_DATA(job.indices)
        tt_batch_submit(batch, max(threads, 1), is_early)
        job.is_submitted = True
        return job

    def batch(self, Order order not None, span, int threads, allocate=None):
        """One batch: inputs, targets or None, indices, and how many rows are not padding."""
        return self.start(order, to_span(span), threads, False, shared_pool, allocate).result(None)

    def stream(self, Order order not None, runs, int threads, allocate=None):
        """The batches of `runs`, made ahead of time. A run is (span, how many, the advance of its start)."""
        return Stream(self, order, runs, threads, allocate)
