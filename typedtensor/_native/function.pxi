# The way from a kernel function's arguments to its result. In Python it would take longer than a small kernel.

cdef enum:
    MOST_PLANS = 256


cpdef cnp.ndarray run(
    cnp.ndarray array, Program program, out, int threads, cnp.ndarray indices=None, cnp.ndarray matrices=None
):
    """Runs a program over the rows of one array, or over the given ones, with none of a loader's set-up.

    `out` is contiguous and apart from the array. `matrices` has one (2, 3) for each row.
    """
    cdef tt_field field
    cdef tt_order order
    cdef tt_batch batch
    if array is None:
        raise TypeError("a source is a NumPy array, got None")
    bind_field(&field, array, program, False)
    memset(&order, 0, sizeof(order))
    order.length = field.source.length
    if indices is not None:
        indices = index_array(indices)
        order.length = indices.shape[0]
        order.indices = <const int64_t *>indices.data
    if matrices is not None:
        matrices = packed(matrices, cnp.NPY_DOUBLE)
        if cnp.PyArray_SIZE(matrices) != 6 * order.length:
            raise ValueError(f"{order.length} images need as many matrices")
        field.matrices = <const double *>matrices.data
    cdef cnp.ndarray result = checked_result(out, order.length, field.result_size)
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
    finish_or_cancel(&batch.job, batch.is_brief)
    raise_failure(&batch)
    return result


cdef object key_of(setting, bint is_outermost):
    """Equal only for settings that no check tells apart, as it would 2 from 2.0 and True."""
    kind = type(setting)
    if kind is float or kind is str or setting is None or isinstance(setting, type):
        return setting
    if kind is int or kind is bool:
        return kind, setting
    if is_outermost and (kind is tuple or kind is list):
        return kind, tuple([key_of(part, False) for part in setting])
    array = np.asarray(setting)
    return object() if array.dtype.hasobject else (kind, array.dtype, array.shape, array.tobytes())


cdef bint is_frozen(setting) noexcept:
    kind = type(setting)
    if kind is not tuple:
        return kind is float or kind is int or kind is bool or kind is str or setting is None or isinstance(setting, type)
    for part in <tuple>setting:
        if type(part) is not float and type(part) is not int:
            return False
    return True


cdef bint may_overlap(cnp.ndarray contiguous, cnp.ndarray other) noexcept:
    cdef char *low = other.data
    cdef char *high = other.data + cnp.PyArray_ITEMSIZE(other)
    cdef int axis
    for axis in range(other.ndim):
        low += min((other.shape[axis] - 1) * other.strides[axis], 0)
        high += max((other.shape[axis] - 1) * other.strides[axis], 0)
    return low < contiguous.data + cnp.PyArray_NBYTES(contiguous) and contiguous.data < high


cdef inline object unwrapped(value):
    return (<Storage>value)._array if isinstance(value, Storage) else value


@cython.final
@cython.no_gc
@cython.internal
cdef class Plan:
    cdef Program program
    cdef Shape rows, result
    # What it was last asked for with, if none of that can change.
    cdef tuple settings
    cdef cnp.dtype dtype
    cdef Shape shape
    cdef bint is_contiguous

    cdef void note_call(self, cnp.ndarray source, tuple settings) noexcept:
        self.settings, self.dtype, self.is_contiguous = settings, source.descr, cnp.PyArray_IS_C_CONTIGUOUS(source)
        shape_of(source, &self.shape)
        for setting in settings:
            if not is_frozen(setting):
                self.settings = None

    cdef bint repeats_call(self, cnp.ndarray source, tuple settings) noexcept:
        if self.settings is None or len(settings) != len(self.settings):
            return False
        for i in range(len(settings)):
            if settings[i] is not self.settings[i]:
                return False
        return (
            source.descr is self.dtype
            and has_shape(source, &self.shape)
            and cnp.PyArray_IS_C_CONTIGUOUS(source) == self.is_contiguous
        )


cdef class Function:
    """Takes the usual arguments itself. A subclass converts the others, or says what is wrong with them.

    `plan(x, *settings)` checks the settings, and gives a program, the shape in which that sees `x`, and the
    result's shape. It is asked once for arrays and settings that are alike.
    """

    cdef readonly str name
    cdef object plan, default_threads
    cdef dict plans
    cdef Plan last
    cdef int usual_threads  # 0 until first asked for
    cdef unsigned generation

    def __cinit__(self):
        self.plans = {}

    def __init__(self, str name, plan, default_threads):
        self.name, self.plan, self.default_threads = name, plan, default_threads

    def gather(self, x, indices, out, threads):
        cdef cnp.ndarray source = self.source(x)
        chosen = unwrapped(indices)
        if not (
            cnp.PyArray_CheckExact(chosen)
            and cnp.PyArray_ISSIGNED(chosen)
            and cnp.PyArray_NDIM(chosen) == 1
            and source.ndim
        ):
            chosen = self.as_indices(indices, source)
        cdef cnp.ndarray rows = index_array(chosen)
        # Checked first, so that a bad index leaves `out` as it was.
        if out is not None:
            check_indices(rows, len(source))
        cdef Shape shape
        shape_of(source, &shape)
        shape.lengths[0] = rows.shape[0]
        cdef Program program = self.plan_for(source, ()).program if has_packed_bytes(source) else None
        return self.make(source, program, &shape, source.descr, out, threads, rows, None)

    def apply(self, x, tuple settings not None, out, threads):
        cdef cnp.ndarray source = self.source(x)
        cdef Plan plan = self.plan_for(source, settings)
        if not has_shape(source, &plan.rows):
            source = reshaped(source, &plan.rows)
        return self.make(source, plan.program, &plan.result, plan.program.dtype, out, threads, None, None)

    def warp(self, x, matrix, tuple settings not None, out, threads):
        cdef cnp.ndarray source = self.source(x)
        cdef Plan plan = self.plan_for(source, settings)
        if not are_matrices(matrices := unwrapped(matrix), len(source)):
            matrices = self.as_matrices(matrix, source, plan.program)
        inverses = invert(matrices, len(source))
        return self.make(source, plan.program, &plan.result, plan.program.dtype, out, threads, None, inverses)

    cdef cnp.ndarray source(self, x):
        array = unwrapped(x)
        if cnp.PyArray_CheckExact(array) and (array is not x or is_usual(<cnp.ndarray>array)):
            return <cnp.ndarray>array
        array = self.as_array(x)
        if not cnp.PyArray_Check(array):
            raise TypeError(f"a source is a NumPy array, got {type(array).__name__}")
        return <cnp.ndarray>array

    cdef int thread_count(self, threads) except -1:
        if threads is not None:
            return threads if type(threads) is int and 1 <= threads <= 1024 else self.as_thread_count(threads)
        if not self.usual_threads or self.generation != tt_queue_generation():
            self.usual_threads, self.generation = self.default_threads(), tt_queue_generation()
        return self.usual_threads

    cdef Plan plan_for(self, cnp.ndarray source, tuple settings):
        # A loop passes the same objects each time, and making a key takes as long as a small image does.
        if self.last is not None and self.last.repeats_call(source, settings):
            return self.last
        cdef Plan plan = self.look_up(source, settings)
        plan.note_call(source, settings)
        self.last = plan
        return plan

    cdef Plan look_up(self, cnp.ndarray source, tuple settings):
        cdef Py_ssize_t i, count = len(settings)
        cdef tuple key = PyTuple_New(count + 3)
        put(key, 0, source.descr)
        put(key, 1, (<char *>source.shape)[: source.ndim * sizeof(cnp.npy_intp)])
        put(key, 2, cnp.PyArray_IS_C_CONTIGUOUS(source))
        for i in range(count):
            put(key, i + 3, key_of(settings[i], True))
        cdef Plan plan = self.plans.get(key)
        if plan is not None:
            return plan
        plan = Plan.__new__(Plan)
        program, rows, result = self.plan(source, *settings)
        plan.program = <Program?>program
        read_shape(rows, &plan.rows)
        read_shape(result, &plan.result)
        if len(self.plans) >= MOST_PLANS:
            self.plans = {}
        self.plans[key] = plan
        return plan

    cdef object make(
        self, cnp.ndarray source, Program program, const Shape *shape, cnp.dtype dtype, out, threads,
        cnp.ndarray indices, cnp.ndarray matrices,
    ):
        cdef int thread_count = self.thread_count(threads)
        if out is None:
            return wrap(run(source, program, shared_pool.array(shape, dtype), thread_count, indices, matrices))
        given = unwrapped(out)
        if not (cnp.PyArray_CheckExact(given) and can_hold(<cnp.ndarray>given, shape, dtype)):
            given = self.as_out(out, as_tuple(shape), dtype)
        cdef cnp.ndarray target = <cnp.ndarray?>given
        if (
            cnp.PyArray_ISCARRAY(target)
            and not may_overlap(target, source)
            and (indices is None or not may_overlap(target, indices))
        ):
            run(source, program, target, thread_count, indices, matrices)
        else:
            target[...] = run(source, program, shared_pool.array(shape, dtype), thread_count, indices, matrices)
        return out if isinstance(out, Storage) else wrap(target)


cdef inline void put(tuple fresh, Py_ssize_t place, value) noexcept:
    Py_INCREF(value)
    PyTuple_SET_ITEM(fresh, place, value)


cdef inline bint is_usual(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISNOTSWAPPED(array) and cnp.PyArray_TYPE(array) in (
        cnp.NPY_UINT8, cnp.NPY_UINT16, cnp.NPY_INT64, cnp.NPY_FLOAT32
    )


cdef inline bint has_packed_bytes(cnp.ndarray array) noexcept:
    """Whether it is a view as (N, C, H, W) of colour pixels, which kernels sort faster than a plain copy does."""
    return (
        array.ndim == 4
        and cnp.PyArray_TYPE(array) == cnp.NPY_UINT8
        and array.strides[1] == 1
        and 3 <= array.shape[1] <= 4
        and 1 < array.shape[3] <= TT_MAX_SIDE
        and array.shape[2] <= TT_MAX_SIDE
    )


cdef inline bint can_hold(cnp.ndarray array, const Shape *shape, cnp.dtype dtype) noexcept:
    return array.descr is dtype and has_shape(array, shape) and cnp.PyArray_ISWRITEABLE(array)


cdef void check_indices(cnp.ndarray indices, int64_t length) except *:
    cdef const int64_t *values = <const int64_t *>indices.data
    cdef Py_ssize_t i
    for i in range(indices.shape[0]):
        if not -length <= values[i] < length:
            raise out_of_range(values[i], length)
