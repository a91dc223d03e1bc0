# The order of an epoch, and the part of it that a batch takes.

cdef cnp.dtype INT64 = np.dtype(np.int64)


cdef cnp.ndarray index_array(values):
    cdef cnp.ndarray array = packed(values, cnp.NPY_INT64)
    if array.ndim != 1:
        raise ValueError(f"indices have {array.ndim} axes, expected 1")
    return array


@cython.final
@cython.no_gc
cdef class Order:
    """Maps each position in an epoch to an index in the dataset, and that to a row of the source.

    The index is the position, a keyed permutation of it, or `indices[position]`. The row is the index, or
    `rows[index]`. Steps draw their numbers from the seed, the epoch and the position.
    """

    cdef tt_order order
    cdef cnp.ndarray indices, rows

    def __cinit__(self, int64_t length, uint64_t seed=0, uint32_t epoch=0, bint shuffle=False, indices=None, rows=None):
        if not 0 <= length <= TT_MAX_LENGTH:
            raise ValueError(f"an epoch has at most {TT_MAX_LENGTH:,} samples, got {length:,}")
        self.order.length = length
        self.order.seed = seed
        self.order.epoch = epoch
        if shuffle:
            tt_order_shuffle(&self.order)
        if indices is not None:
            self.indices = index_array(indices)
            if self.indices.shape[0] < length:
                raise ValueError(f"{self.indices.shape[0]} indices are too few for {length} positions")
            self.order.indices = <const int64_t *>self.indices.data
        if rows is not None:
            self.rows = index_array(rows)
            self.order.rows = <const int64_t *>self.rows.data
            self.order.row_count = self.rows.shape[0]

    cdef tt_span checked(self, tt_span span) except *:
        if span.start < 0 or span.stride < 0 or not 0 <= span.valid <= span.size <= TT_MAX_LENGTH:
            raise ValueError(f"a batch cannot be {span}")
        if span.size and not self.order.length:
            raise IndexError("cannot take samples from an empty dataset")
        if span.size:
            span.start %= self.order.length
            span.stride %= self.order.length
            if span.stride > (<int64_t>1 << 62) // span.size:
                raise ValueError(f"a batch cannot be {span}")
        return span

    def take(self, span):
        """The indices of a span's rows."""
        cdef tt_span rows = self.checked(to_span(span))
        cdef cnp.ndarray indices = np.empty(rows.size, np.int64)
        # Getting the GIL back from a thread that fetches items takes far longer than a batch's indices do.
        if rows.size <= 16 * TT_ORDER_BLOCK:
            self.fill(rows, <int64_t *>indices.data)
        else:
            with nogil:
                self.fill(rows, <int64_t *>indices.data)
        return indices

    cdef void fill(self, tt_span rows, int64_t *indices) noexcept nogil:
        cdef int64_t first = 0
        while first < rows.size:
            tt_order_take(
                &self.order, kernels, rows, first, min(<int64_t>TT_ORDER_BLOCK, rows.size - first), indices + first
            )
            first += TT_ORDER_BLOCK


cdef tt_span to_span(span) except *:
    start, stride, size, valid = span
    return tt_span(start, stride, size, valid)
