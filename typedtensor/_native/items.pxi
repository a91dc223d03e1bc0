# Items that are fetched one by one. Python and numpy.stack spend longer on each than a small image's steps do.

cdef enum:
    # Reading an item where it lies takes about as long to set up as a copy of this many bytes.
    LARGEST_STACKED = 8192


cdef inline bint has_dtype(cnp.ndarray array, cnp.ndarray model) noexcept:
    # Unpickled arrays have dtypes of their own.
    return array.descr is model.descr or cnp.PyArray_EquivTypes(array.descr, model.descr)


cdef object array_like(value, cnp.ndarray model, torch_tensor):
    """The value as an array, if it plainly has the model's dtype; or else None."""
    if type(value) is torch_tensor:
        try:
            value = value.numpy()
        except (RuntimeError, TypeError):  # It has a gradient, or a device or dtype that NumPy lacks.
            return None
    if type(value) is int and cnp.PyArray_TYPE(model) == cnp.NPY_INT64 and -2**63 <= value < 2**63:
        array = cnp.PyArray_EMPTY(0, NULL, cnp.NPY_INT64, 0)
        (<int64_t *>cnp.PyArray_DATA(array))[0] = value
        return array
    if type(value) is <object>model.descr.typeobj:
        return cnp.PyArray_FROM_O(value)
    return value if cnp.PyArray_CheckExact(value) and has_dtype(value, model) else None


cdef object in_layout(array, layout):
    """An image as (C, H, W), or None if the layout does not fit it."""
    if array is None or layout is None:
        return array
    if cnp.PyArray_NDIM(array) != len(layout) - 1:
        return None
    cdef cnp.npy_intp axes[3]
    axes[0], axes[1], axes[2] = 2, 0, 1
    cdef cnp.PyArray_Dims order = cnp.PyArray_Dims(&axes[0], 3)
    return cnp.PyArray_Transpose(array, &order) if layout == "NHWC" else array[None] if layout == "NHW" else array


def fetch_items(
    items, list rows not None, tuple model, layout, pixels_of, convert, is_stopping,
    list inputs not None, list targets not None,
):
    """Appends each row's input and target, until one raises.

    Arrays and numbers with the dtypes of the `model` pair are taken here, and so are Pillow's pictures, through
    `pixels_of(picture)`. `convert(item, row)` takes the rest.
    """
    torch_tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    picture = getattr(sys.modules.get("PIL.Image"), "Image", ())
    for row in rows:
        if is_stopping():
            raise RuntimeError("the loader's threads have stopped")
        value = item = items[row]
        array = target = None
        if model is not None and model[1] is not None and type(item) is tuple and len(<tuple>item) == 2:
            value, target = (<tuple>item)[0], array_like((<tuple>item)[1], <cnp.ndarray?>model[1], torch_tensor)
        if model is not None and (target is None) == (model[1] is None):
            array = in_layout(array_like(value, <cnp.ndarray?>model[0], torch_tensor), layout)
            if array is None and isinstance(value, picture):
                array = pixels_of(value)
        if array is None:
            array, target = convert(item, row)
        inputs.append(array)
        targets.append(target)
        PyErr_CheckSignals()


cdef bint is_dense(cnp.ndarray array) noexcept:
    """Whether it lies in as many bytes as it has, from its first element on, whatever the order of its axes."""
    cdef Py_ssize_t extent = cnp.PyArray_ITEMSIZE(array)
    for axis in range(array.ndim):
        if array.strides[axis] < 0:
            return False
        extent += (array.shape[axis] - 1) * array.strides[axis]
    return extent == cnp.PyArray_NBYTES(array)


cdef bint is_like(cnp.ndarray array, cnp.ndarray first) noexcept:
    return (
        has_dtype(array, first)
        and array.ndim == first.ndim
        and cnp.PyArray_CompareLists(array.shape, first.shape, first.ndim)
        and cnp.PyArray_CompareLists(array.strides, first.strides, first.ndim)
    )


def are_alike(list arrays not None):
    """Whether they have one dtype and shape, and lie in memory in one way."""
    for array in arrays:
        if not (cnp.PyArray_Check(array) and is_like(array, arrays[0])):
            return False
    return True


def join_items(list arrays not None, list programs not None):
    """What a pipeline takes for these arrays: one that holds them all, if they are small and alike, or `Items`.

    There is a program for each, or one for all.
    """
    if not arrays or not are_alike(arrays):
        return Items(arrays, programs)
    cdef cnp.ndarray array = arrays[0]
    cdef size_t size = cnp.PyArray_NBYTES(array)
    if size > LARGEST_STACKED or not is_dense(array) or arrays[0].dtype.hasobject or array.ndim == MOST_AXES:
        return Items(arrays, programs * (len(arrays) // len(programs)))
    cdef Shape shape, strides
    shape.rank, shape.lengths[0], strides.lengths[0] = array.ndim + 1, len(arrays), size
    for axis in range(array.ndim):
        shape.lengths[axis + 1], strides.lengths[axis + 1] = array.shape[axis], array.strides[axis]
    cdef cnp.ndarray block = shared_pool.array(&shape, array.descr, strides.lengths)
    cdef char *target = block.data
    for array in arrays:
        tt_copy_bytes(kernels, target, array.data, size)
        target += size
    return block


@cython.final
@cython.no_gc
cdef class Items:
    """Arrays that a pipeline reads where they lie, each with its program. All give results of one kind."""

    cdef tuple arrays, programs
    cdef tt_field *fields

    def __cinit__(self, arrays, programs):
        self.arrays, self.programs = tuple(arrays), tuple(programs)
        if not 0 < len(self.arrays) == len(self.programs):
            raise ValueError(f"{len(self.arrays)} items have {len(self.programs)} programs")
        self.fields = <tt_field *>PyMem_Malloc(len(self.arrays) * sizeof(tt_field))
        if not self.fields:
            raise MemoryError()
        cdef tt_field *field = self.fields
        for array, program in zip(self.arrays, self.programs):
            bind_field(field, <cnp.ndarray?>array, program, True)
            if not gives_like(field, self.fields):
                raise ValueError("the items' results differ")
            field += 1

    def __dealloc__(self):
        PyMem_Free(self.fields)

    def __len__(self):
        return len(self.arrays)

    cdef void describe(self, tt_field *whole) noexcept:
        whole[0] = self.fields[0]
        whole.source.length = len(self.arrays)
        whole.items = self.fields


cdef bint gives_like(const tt_field *field, const tt_field *first) noexcept:
    if not field.program or not first.program:
        return field.program == first.program and field.result_size == first.result_size
    return field.result_size == first.result_size and field.program.mix_step == first.program.mix_step
