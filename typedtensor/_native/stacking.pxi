# Joins items that were fetched one by one. numpy.stack spends longer on each than a small image's steps do.

cdef enum:
    # A shorter copy is over sooner than the GIL changes hands.
    SMALLEST_UNLOCKED = 65536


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
        array.descr is first.descr
        and array.ndim == first.ndim
        and cnp.PyArray_CompareLists(array.shape, first.shape, first.ndim)
        and cnp.PyArray_CompareLists(array.strides, first.strides, first.ndim)
    )


def stack_alike(items):
    """The arrays as one, in their own order of axes. None unless they are dense, and laid out alike."""
    cdef tuple arrays = tuple(items)
    if not arrays or not all([cnp.PyArray_Check(each) and is_like(each, arrays[0]) for each in arrays]):
        return None
    cdef cnp.ndarray array = arrays[0]
    if not is_dense(array) or arrays[0].dtype.hasobject:
        return None
    cdef size_t size = cnp.PyArray_NBYTES(array)
    block = empty((len(arrays), *arrays[0].shape), array.descr)
    cdef char *target = (<cnp.ndarray>block).data
    for array in arrays:
        if size < SMALLEST_UNLOCKED:
            memcpy(target, array.data, size)
        else:
            with nogil:
                memcpy(target, array.data, size)
        target += size
    return np.ndarray(block.shape, block.dtype, block.base, strides=(size, *arrays[0].strides))
