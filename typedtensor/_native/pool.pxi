# Result memory. A block returns to its pool only when the last array that uses it dies.

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        type subtype, cnp.dtype dtype, int rank, const cnp.npy_intp *shape, const cnp.npy_intp *strides,
        void *data, int flags, void *prototype,
    )

cdef enum:
    POOL_BLOCKS = 8
    # malloc keeps blocks smaller than this mapped, so pooling them saves nothing.
    SMALLEST_POOLED = 32768


cdef struct Block:
    void *data
    size_t size


@cython.final
@cython.internal
cdef class Pool:
    """Keeps the blocks most recently returned, as fresh ones fault in page by page."""

    cdef Block blocks[POOL_BLOCKS]  # oldest first
    cdef int count
    cdef size_t size, capacity

    def __cinit__(self, size_t capacity):
        self.capacity = capacity

    def __dealloc__(self):
        while self.count:
            free(self.remove(0))

    cdef void *remove(self, int place) noexcept:
        cdef Block block = self.blocks[place]
        self.count -= 1
        self.size -= block.size
        for i in range(place, self.count):
            self.blocks[i] = self.blocks[i + 1]
        return block.data

    cdef void *take(self, size_t size) except NULL:
        cdef int place
        for place in range(self.count - 1, -1, -1):
            if self.blocks[place].size == size:
                return self.remove(place)
        cdef void *data = tt_allocate(size)
        while not data and self.count:
            free(self.remove(0))
            data = tt_allocate(size)
        if not data:
            raise MemoryError(f"cannot allocate {size:,} bytes for a result")
        return data

    cdef void give(self, Block block) noexcept:
        if block.size > self.capacity:
            free(block.data)
            return
        while self.count == POOL_BLOCKS or block.size > self.capacity - self.size:
            free(self.remove(0))
        self.blocks[self.count] = block
        self.count += 1
        self.size += block.size

    cdef cnp.ndarray array(self, const Shape *shape, cnp.dtype dtype, const cnp.npy_intp *strides=NULL):
        """`strides` may put the axes in another order, without gaps."""
        cdef size_t size = dtype.itemsize
        cdef double estimate = size
        for axis in range(shape.rank):
            size *= shape.lengths[axis]
            estimate *= shape.lengths[axis]
        if not 0 <= estimate < 2.0**62:
            raise MemoryError(f"cannot allocate a result of {dtype} {as_tuple(shape)}")
        cdef Lease lease = Lease.__new__(Lease)
        if size >= SMALLEST_POOLED:
            lease.block = Block(self.take(size), size)
            lease.pool = self
        else:
            # Aligning by hand takes a third of the time that posix_memalign does.
            lease.unaligned = PyMem_Malloc(size + 64)
            if not lease.unaligned:
                raise MemoryError()
            lease.block = Block(<void *>((<uintptr_t>lease.unaligned | 63) + 1), size)
        Py_INCREF(dtype)  # the new array takes this reference
        cdef cnp.ndarray result = <cnp.ndarray>PyArray_NewFromDescr(
            cnp.ndarray, dtype, shape.rank, shape.lengths, strides, lease.block.data, cnp.NPY_ARRAY_CARRAY, NULL
        )
        cnp.set_array_base(result, lease)
        return result


@cython.final
@cython.no_gc
@cython.internal
@cython.freelist(16)
cdef class Lease:
    """The base of a result."""

    cdef Pool pool
    cdef Block block
    cdef void *unaligned

    def __dealloc__(self):
        PyMem_Free(self.unaligned)
        if self.pool is not None:
            self.pool.give(self.block)

    def __getbuffer__(self, Py_buffer *view, int flags):
        # NumPy asks for this before it lets a read-only array be made writable again.
        PyBuffer_FillInfo(view, self, self.block.data, self.block.size, 0, flags)


# For results that no loader is making.
cdef Pool shared_pool = Pool(256 << 20)


def empty(tuple shape not None, cnp.dtype dtype not None):
    """Like numpy.empty, but 64-byte aligned and pooled."""
    cdef Shape lengths
    read_shape(shape, &lengths)
    return shared_pool.array(&lengths, dtype)
