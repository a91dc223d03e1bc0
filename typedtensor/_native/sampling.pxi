# The draws of samplers.


def uniform(int64_t count, uint64_t seed, uint32_t epoch=0):
    """Doubles in [0, 1) that depend on the seed and the epoch alone."""
    cdef cnp.ndarray values = np.empty(count, np.float64)
    cdef const tt_kernels *target = kernels
    with nogil:
        tt_fill_uniform(target, <double *>values.data, count, seed, epoch)
    return values


def draw_weighted(weights, int64_t count, uint64_t seed, uint32_t epoch):
    """Indices in proportion to the weights, with replacement: where `uniform` falls among their running sums."""
    sums = np.cumsum(weights, dtype=np.float64)
    sums /= sums[-1]
    cdef cnp.ndarray bounds = sums, draws = uniform(count, seed, epoch)
    cdef bint is_done
    with nogil:
        is_done = tt_find_intervals(<const double *>bounds.data, bounds.shape[0], draws.data, count)
    if not is_done:
        raise MemoryError("cannot allocate the working memory for a sampler")
    return draws.view(np.int64)
