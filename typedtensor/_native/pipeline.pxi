# Programs bound to arrays, and the jobs that run them.


cdef cnp.ndarray checked_result(result, size_t size):
    if not cnp.PyArray_Check(result) or not cnp.PyArray_ISCARRAY(result) or <size_t>cnp.PyArray_NBYTES(result) != size:
        raise ValueError(f"a result needs a contiguous, aligned, writable array of {size:,} bytes")
    return result


cdef void finish(tt_batch *batch, tt_job *following) except *:
    """Waits for a batch. A signal's exception leaves it under way."""
    cdef bint is_done = False
    while not is_done:
        with nogil:
            is_done = tt_queue_wait(&batch.job, following)
        if not is_done:
            PyErr_CheckSignals()


cdef void raise_failure(const tt_batch *batch) except *:
    cdef tt_failure failure = batch.failure
    cdef int64_t length = batch.order.row_count if batch.order.rows else batch.fields[0].source.length
    if failure.status == TT_NO_MEMORY:
        raise MemoryError("cannot allocate the working memory for a sample")
    if failure.status == TT_BAD_INDEX:
        raise IndexError(f"index {failure.index} is out of range for {length} rows")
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
        finish(&self.batch, NULL if following is None else &following.batch.job)
        self.is_submitted = False
        if self.batch.failure.status != TT_OK:
            raise_failure(&self.batch)
        return self.inputs, self.targets, self.indices, self.batch.span.valid


@cython.final
@cython.no_gc
cdef class Pipeline:
    """Inputs and, perhaps, targets, each with its program or None to copy it.

    With `is_collated`, the arrays hold one batch row for row, and the order only keys the random draws.
    """

    cdef tt_field fields[TT_MAX_FIELDS]
    cdef int field_count
    cdef bint is_collated, reads_disk
    cdef list sources, shapes, dtypes

    def __cinit__(self, inputs, input_program, targets=None, target_program=None, bint is_collated=False):
        self.sources, self.shapes, self.dtypes = [], [], []
        self.is_collated = is_collated
        self.add(inputs, input_program)
        if targets is not None:
            if len(targets) != len(inputs):
                raise ValueError(f"{len(inputs)} inputs have {len(targets)} targets")
            self.add(targets, target_program)

    cdef void add(self, array, Program program) except *:
        if not cnp.PyArray_Check(array):
            raise TypeError(f"a source is a NumPy array, got {type(array).__name__}")
        bind_field(&self.fields[self.field_count], array, program)
        self.field_count += 1
        self.sources.append((array, program))
        self.shapes.append(array.shape[1:] if program is None else program.shape)
        self.dtypes.append(array.dtype if program is None else program.dtype)

    cdef cnp.ndarray make_result(self, int field, int64_t rows, Pool pool, allocate):
        cdef size_t row_size = self.fields[field].result_size
        if allocate is None:
            return pool.array(rows, self.shapes[field], self.dtypes[field], row_size)
        return checked_result(allocate((rows, *self.shapes[field]), self.dtypes[field]), <object>rows * row_size)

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
        job.indices = pool.array(span.size, (), INT64, sizeof(int64_t))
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


def run(cnp.ndarray array not None, Program program, out, int threads, indices=None, matrices=None):
    """Runs a program over the rows of one array, or over the given ones, with none of a loader's set-up.

    `out` is None, or contiguous and apart from the array. `matrices` has one (2, 3) for each row.
    """
    cdef tt_field field
    cdef tt_order order
    cdef tt_batch batch
    cdef cnp.ndarray chosen, table, result
    bind_field(&field, array, program)
    memset(&order, 0, sizeof(order))
    order.length = field.source.length
    if indices is not None:
        chosen = index_array(indices)
        order.length = chosen.shape[0]
        order.indices = <const int64_t *>chosen.data
    if matrices is not None:
        table = cnp.PyArray_FROM_OTF(matrices, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_IN_ARRAY)
        if cnp.PyArray_SIZE(table) != 6 * order.length:
            raise ValueError(f"{order.length} images need as many matrices")
        field.matrices = <const double *>table.data
    if out is not None:
        result = checked_result(out, <object>order.length * field.result_size)
    elif program is None:
        result = shared_pool.array(order.length, (<object>array).shape[1:], array.descr, field.result_size)
    else:
        result = shared_pool.array(order.length, program.shape, program.dtype, field.result_size)
    # Empty rows take no memory, so there can be too many to visit.
    if field.result_size == 0 and indices is None:
        return result
    batch.kernels = kernels
    batch.order = &order
    batch.span = tt_span(0, 1, order.length, order.length)
    batch.is_collated = batch.reads_disk = False
    batch.field_count = 1
    batch.fields = &field
    batch.results[0] = <uint8_t *>result.data
    batch.indices = NULL
    tt_batch_submit(&batch, max(threads, 1), False)
    try:
        finish(&batch, NULL)
    except BaseException:
        with nogil:
            tt_queue_cancel(&batch.job)
        raise
    raise_failure(&batch)
    return result
