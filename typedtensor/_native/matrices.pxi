# Inverting affine matrices. NumPy would take longer over one matrix than the warp takes over a small image.


cdef bint are_matrices(value, Py_ssize_t count) noexcept:
    """Whether this is an array of floats, (2, 3) or (count, 2, 3)."""
    if not cnp.PyArray_CheckExact(value):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>value
    cdef int last = array.ndim - 1
    has_count = last == 1 or (last == 2 and array.shape[0] == count)
    return has_count and array.shape[last - 1] == 2 and array.shape[last] == 3 and cnp.PyArray_ISFLOAT(array)


cdef cnp.ndarray invert(matrices, Py_ssize_t count):
    """`count` inverses, of that many 2 x 3 matrices or of one."""
    cdef cnp.ndarray given = packed(matrices, cnp.NPY_DOUBLE, cnp.NPY_ARRAY_FORCECAST)
    cdef Py_ssize_t step = 0 if cnp.PyArray_SIZE(given) == 6 else 6
    if step and cnp.PyArray_SIZE(given) != 6 * count:
        raise ValueError(f"{count} images need one matrix or as many")
    cdef cnp.npy_intp size = 6 * count
    cdef cnp.ndarray inverses = cnp.PyArray_SimpleNew(1, &size, cnp.NPY_DOUBLE)
    cdef const double *matrix
    cdef double *inverse
    cdef Py_ssize_t i
    for i in range(count):
        matrix = <const double *>given.data + i * step
        inverse = <double *>inverses.data + i * 6
        if not invert_one(matrix, inverse):
            rows = [[matrix[3 * row + k] for k in range(3)] for row in range(2)]
            fault = "is singular, so it has no inverse" if np.isfinite(rows).all() else "is not finite"
            raise ValueError(f"warp_affine: {f'matrix {i}' if step else 'the matrix'} {fault}: {rows}")
    return inverses


@cython.cdivision(True)
cdef bint invert_one(const double *matrix, double *inverse) noexcept:
    cdef double along = matrix[0] * matrix[4], across = matrix[1] * matrix[3]
    cdef double determinant = along - across
    inverse[0] = matrix[4] / determinant
    inverse[1] = -matrix[1] / determinant
    inverse[3] = -matrix[3] / determinant
    inverse[4] = matrix[0] / determinant
    inverse[2] = -(inverse[0] * matrix[2] + inverse[1] * matrix[5])
    inverse[5] = -(inverse[3] * matrix[2] + inverse[4] * matrix[5])
    return fabs(determinant) > DBL_EPSILON * (fabs(along) + fabs(across)) and isfinite(inverse[2] + inverse[5])
