"""Declarations of the C that the engine calls."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t


cdef extern from "pipeline/batch.h" nogil:
    enum:
        TT_FIRST_STEP_STREAM
        TT_MAX_FIELDS
        TT_MAX_LANES
        TT_MAX_SIDE
        TT_ORDER_BLOCK
    const int64_t TT_MAX_LENGTH

    ctypedef enum tt_dtype:
        TT_BOOL, TT_UINT8, TT_UINT16, TT_INT8, TT_INT16, TT_INT32, TT_INT64
        TT_HALF, TT_BFLOAT16, TT_FLOAT, TT_DOUBLE

    ctypedef enum tt_status:
        TT_OK, TT_NO_MEMORY, TT_BAD_INDEX, TT_BAD_LABEL, TT_BAD_MASK, TT_BAD_PROGRAM

    ctypedef struct tt_kernels:
        const char *name

    ctypedef struct tt_size:
        int channels, height, width

    ctypedef struct tt_step:
        void *run
        uint32_t stream
        double probability
        const double *arguments
        const float *float_arguments
        int argument_count
        const tt_step *children
        int child_count

    ctypedef struct tt_program:
        const tt_step *steps
        int step_count
        int mix_step
        bint is_tabular, resamples
        tt_size source_size, size
        tt_dtype dtype
        bint channels_last

    ctypedef struct tt_source:
        int64_t length
        ptrdiff_t last_offset

    ctypedef struct tt_field:
        tt_source source
        const tt_program *program
        const double *matrices
        ptrdiff_t result_size
        const tt_field *items

    ctypedef struct tt_order:
        int64_t length
        uint64_t seed
        uint32_t epoch
        const int64_t *indices
        const int64_t *rows
        int64_t row_count

    ctypedef struct tt_span:
        int64_t start, stride, size, valid

    ctypedef struct tt_failure:
        tt_status status
        int64_t index
        double value

    ctypedef struct tt_job:
        int worker_count

    ctypedef struct tt_batch:
        tt_job job
        const tt_kernels *kernels
        const tt_order *order
        tt_span span
        bint is_collated, reads_disk, is_brief
        int field_count
        const tt_field *fields
        uint8_t *results[2]
        int64_t *indices
        tt_failure failure

    const tt_kernels *tt_supported_kernels(int rank)
    void tt_copy_bytes(const tt_kernels *kernels, void *target, const void *source, ptrdiff_t size)
    void *tt_allocate(size_t size)
    void *tt_find_step(const char *name)
    void tt_source_init(
        tt_source *source, const void *data, tt_dtype dtype, ptrdiff_t itemsize,
        int rank, const ptrdiff_t *shape, const ptrdiff_t *strides, tt_size size,
    )
    void tt_order_shuffle(tt_order *order)
    void tt_order_take(
        const tt_order *order, const tt_kernels *kernels, tt_span span,
        int64_t first, int count, int64_t *indices,
    )
    void tt_batch_submit(tt_batch *batch, int threads, bint is_early)
    bint tt_queue_wait(tt_job *job, tt_job *following)
    void tt_queue_cancel(tt_job *job)
    unsigned tt_queue_generation()


cdef extern from "pipeline/sampling.h" nogil:
    void tt_fill_uniform(const tt_kernels *kernels, double *values, int64_t count, uint64_t seed, uint32_t epoch)
    bint tt_find_intervals(const double *bounds, int64_t length, void *draws, int64_t count)


cdef extern from "pipeline/statistics.h" nogil:
    ctypedef struct tt_statistics:
        tt_job job
        const tt_kernels *kernels
        const uint8_t *values
        tt_dtype dtype
        int64_t count, channels, length
        const double *origins
        double *totals
        bint has_failed

    int64_t tt_statistics_divide(tt_statistics *statistics)
    void tt_statistics_submit(tt_statistics *statistics, int threads)
