# The sums behind a dataset's statistics.


def moments(planes, int threads):
    """For each channel of (N, C, length) values: the mean, and the sum of squared distances from it."""
    cdef cnp.ndarray values = np.ascontiguousarray(planes)
    if values.ndim != 3 or not cnp.PyArray_SIZE(values):
        raise ValueError(f"got {planes.shape}, expected (N, C, length) and at least one value")
    cdef cnp.ndarray origins = values[0, :, 0].astype(np.float64)
    origins[~np.isfinite(origins)] = 0
    cdef tt_statistics statistics
    statistics.kernels = kernels
    statistics.values = <const uint8_t *>values.data
    statistics.dtype = code_of(values.descr)
    statistics.count, statistics.channels, statistics.length = values.shape[0], values.shape[1], values.shape[2]
    statistics.origins = <const double *>origins.data
    cdef cnp.ndarray totals = np.zeros((tt_statistics_divide(&statistics), statistics.channels, 2))
    statistics.totals = <double *>totals.data
    tt_statistics_submit(&statistics, max(threads, 1))
    finish_or_cancel(&statistics.job, False)
    if statistics.has_failed:
        raise MemoryError("cannot allocate the working memory for the statistics")
    sums, squares = totals.sum(0).T
    shifts = sums / (statistics.count * statistics.length)
    return origins + shifts, squares - sums * shifts
