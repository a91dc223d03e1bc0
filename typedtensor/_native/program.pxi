# A tree of operations, in the form that C runs.

cdef dict DTYPE_CODES = {
    "bool": TT_BOOL, "uint8": TT_UINT8, "uint16": TT_UINT16, "int8": TT_INT8, "int16": TT_INT16,
    "int32": TT_INT32, "int64": TT_INT64, "float16": TT_HALF, "bfloat16": TT_BFLOAT16,
    "float32": TT_FLOAT, "float64": TT_DOUBLE,
}
# Steps that treat all of a plane's values alike, and then those that treat all of its rows alike.
cdef frozenset UNIFORM_STEPS = frozenset(["scale", "round"])
cdef frozenset ROW_STEPS = UNIFORM_STEPS | {"scale_columns", "scale_original"}


cdef tt_dtype code_of(dtype) except *:
    # `dtype.name` takes a microsecond, and differs only for such aliases as longlong.
    name = dtype.type.__name__
    return DTYPE_CODES[name if name in DTYPE_CODES else dtype.name]


cdef void *allocate_zeros(size_t count, size_t size) except NULL:
    cdef void *data = PyMem_Calloc(count + 1, size)
    if not data:
        raise MemoryError()
    return data


cdef tt_size to_size(size) except *:
    channels, height, width = size
    if min(size) < 0 or channels * height * width >= 1 << 31:
        raise ValueError(f"steps take samples of fewer than 2**31 elements, got {size}")
    return tt_size(channels, height, width)


cdef int64_t element_count(tt_size size) noexcept:
    return <int64_t>size.channels * size.height * size.width


cdef tuple count_nodes(operations):
    """How many operations a tree has, and how many arguments."""
    nodes, arguments = len(operations), 0
    for operation in operations:
        below = count_nodes(operation.children) if operation.children else (0, 0)
        nodes += below[0]
        arguments += below[1] + len(operation.arguments)
    return nodes, arguments


@cython.final
@cython.no_gc
cdef class Program:
    """Turns samples of one dtype, seen as `source_size`, into results of `size`; both are (C, H, W).

    Each operation has a stream of random numbers. `streams` numbers the outermost ones.
    """

    cdef tt_program program
    cdef tt_dtype source_code
    cdef readonly cnp.dtype source_dtype, dtype
    cdef readonly tuple shape
    cdef tt_step *steps
    cdef double *arguments
    cdef float *float_arguments
    cdef int step_count, argument_count

    def __cinit__(
        self, operations, streams, cnp.dtype source_dtype not None, source_size,
        cnp.dtype dtype not None, size, tuple shape not None, bint channels_last=False,
    ):
        self.source_dtype, self.dtype, self.shape = source_dtype, dtype, shape
        self.source_code = code_of(source_dtype)
        self.program.dtype = code_of(dtype)
        self.program.source_size = to_size(source_size)
        self.program.size = to_size(size)
        self.program.channels_last = channels_last
        if math.prod(shape) != element_count(self.program.size):
            raise ValueError(f"a result of {size} cannot have the shape {shape}")
        if not operations and tuple(size) != tuple(source_size):
            raise ValueError(f"a sample of {source_size} cannot become {size} unchanged")
        nodes, arguments = count_nodes(operations)
        self.steps = <tt_step *>allocate_zeros(nodes, sizeof(tt_step))
        self.arguments = <double *>allocate_zeros(arguments, sizeof(double))
        self.float_arguments = <float *>allocate_zeros(arguments, sizeof(float))
        self.program.steps = self.add(operations, streams)
        self.program.step_count = len(operations)
        names = [operation.name for operation in operations]
        self.program.mix_step = names.index("mix") if "mix" in names else -1
        tabular_steps = ROW_STEPS if source_size[1] == 1 else UNIFORM_STEPS
        self.program.is_tabular = source_size[0] == 1 and tuple(size) == tuple(source_size) and tabular_steps.issuperset(names)
        self.program.resamples = "given_matrix" in names or "resize" in names

    @property
    def is_tabular(self):
        return self.program.is_tabular

    def __dealloc__(self):
        PyMem_Free(self.steps)
        PyMem_Free(self.arguments)
        PyMem_Free(self.float_arguments)

    cdef tt_step *add(self, operations, streams) except NULL:
        cdef tt_step *first = self.steps + self.step_count
        cdef tt_step *step = first
        cdef double argument
        self.step_count += len(operations)
        for operation, stream in zip(operations, streams, strict=True):
            step.run = tt_find_step(operation.name.encode())
            if not step.run:
                raise ValueError(f"there is no native step {operation.name!r}")
            step.stream = stream
            step.probability = operation.probability
            step.arguments = self.arguments + self.argument_count
            step.float_arguments = self.float_arguments + self.argument_count
            step.argument_count = len(operation.arguments)
            for argument in operation.arguments:
                self.arguments[self.argument_count] = argument
                self.float_arguments[self.argument_count] = <float>argument
                self.argument_count += 1
            step.child_count = len(operation.children)
            if step.child_count:
                below = [(stream * 1_000_003 + place + 1) % (1 << 32) for place in range(step.child_count)]
                step.children = self.add(operation.children, below)
            step += 1
        return first


cdef void bind_field(tt_field *field, cnp.ndarray array, Program program, bint is_item) except *:
    """Describes an array of samples to C, or one item as every row. Without a program, rows are only copied."""
    cdef int rank = array.ndim + is_item
    if not 1 <= rank <= MOST_AXES or cnp.PyDataType_FLAGS(array.descr) & 1:
        raise ValueError("a source is an array of numbers with at least one axis")
    cdef cnp.npy_intp item_shape[MOST_AXES]
    cdef cnp.npy_intp item_strides[MOST_AXES]
    cdef cnp.npy_intp *shape = array.shape
    cdef cnp.npy_intp *strides = array.strides
    if is_item:
        item_shape[0], item_strides[0] = 1, 0
        for axis in range(array.ndim):
            item_shape[axis + 1], item_strides[axis + 1] = shape[axis], strides[axis]
        shape, strides = item_shape, item_strides
    cdef int64_t count = cnp.PyArray_MultiplyList(shape + 1, rank - 1)
    cdef tt_size size = tt_size(0, 0, 0)
    field.matrices = NULL
    field.program = NULL
    field.items = NULL
    field.result_size = count * cnp.PyArray_ITEMSIZE(array)
    if program is not None:
        size = program.program.source_size
        is_alike = array.descr is program.source_dtype or cnp.PyArray_EquivTypes(array.descr, program.source_dtype)
        if not is_alike or count != element_count(size):
            raise ValueError(f"the steps were made for {program.source_dtype} {size}, not for this array")
        field.program = &program.program
        field.result_size = element_count(program.program.size) * cnp.PyDataType_ELSIZE(program.dtype)
    tt_source_init(
        &field.source, array.data, TT_BOOL if program is None else program.source_code, cnp.PyArray_ITEMSIZE(array),
        rank, <ptrdiff_t *>shape, <ptrdiff_t *>strides, size,
    )
