# The sums behind a dataset's statistics.


def moments(planes):
    """For each channel of (N, C, length) values: the mean, and the sum of squared distances from it."""
    cdef cnp.ndarray values = np.ascontiguousarray(planes)
    if values.ndim != 3 or not cnp.PyArray_SIZE(values):
        raise ValueError(f"got {planes.shape}, expected (N, C, length) and at least one value")
    cdef tt_dtype dtype = code_of(values.descr)
    cdef cnp.ndarray result = np.empty((2, values.shape[1]), np.float64)
    cdef const tt_kernels *target = kernels
    with nogil:
        target.moments(
            <const uint8_t *>values.data, dtype, values.shape[0], values.shape[1], values.shape[2], <double *>result.data
        )
    return result
