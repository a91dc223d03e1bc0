# Shapes and arrays, without the Python objects and general cases that NumPy's own calls go through.

cdef enum:
    MOST_AXES = 64


cdef struct Shape:
    int rank
    cnp.npy_intp lengths[MOST_AXES]


cdef void read_shape(tuple lengths, Shape *shape) except *:
    if len(lengths) > MOST_AXES:
        raise ValueError(f"a batch has at most {MOST_AXES} axes")
    shape.rank = len(lengths)
    for axis in range(shape.rank):
        shape.lengths[axis] = lengths[axis]


cdef tuple as_tuple(const Shape *shape):
    return tuple([shape.lengths[axis] for axis in range(shape.rank)])


cdef inline void shape_of(cnp.ndarray array, Shape *shape) noexcept:
    shape.rank = array.ndim
    for axis in range(shape.rank):
        shape.lengths[axis] = array.shape[axis]


cdef inline bint has_shape(cnp.ndarray array, const Shape *shape) noexcept:
    return array.ndim == shape.rank and cnp.PyArray_CompareLists(array.shape, <cnp.npy_intp *>shape.lengths, shape.rank)


cdef inline cnp.ndarray reshaped(cnp.ndarray array, const Shape *shape):
    cdef cnp.PyArray_Dims lengths = cnp.PyArray_Dims(<cnp.npy_intp *>shape.lengths, shape.rank)
    return <cnp.ndarray>cnp.PyArray_Newshape(array, &lengths, cnp.NPY_CORDER)


cdef inline cnp.ndarray packed(values, int type_number, int flags=0):
    """The values as a contiguous, aligned array of the type, which is a copy only if it must be."""
    if cnp.PyArray_Check(values) and cnp.PyArray_TYPE(<cnp.ndarray>values) == type_number:
        if cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>values):
            return <cnp.ndarray>values
    return cnp.PyArray_FROM_OTF(values, type_number, cnp.NPY_ARRAY_IN_ARRAY | flags)
