#include "pipeline/batch.h"

// Work is estimated in bytes moved. A chunk of this much takes a few microseconds: long enough to hide the
// cost of claiming it, and short enough for threads to finish together.
#define TT_CHUNK_WORK (128 << 10)
#define TT_MOST_CHUNK_WORK (8 << 20)
#define TT_ROWS_AHEAD 8
// Results larger than a last-level cache gain nothing from passing through it.
#define TT_STREAMED_BYTES (32 << 20)
#define TT_ROW_WORK 64
#define TT_STEP_WORK 512
#define TT_RESAMPLING_PASSES 3

// Users can change their index arrays at any time, so each value is read once and then checked.
TT_INLINE void check_rows(tt_sample *sample, const int64_t *given, int64_t length, tt_entries *entries) {

#pragma GCC unroll 4
    for (int i = 0, count = entries->known; i < count; i++) {
        int64_t row = given[i];
        if (__builtin_expect((uint64_t)row >= (uint64_t)length, 0)) {
            sample->failure.index = entries->indices[i];
            if (row >= 0 || (row += length) < 0)
                tt_fail(sample, TT_BAD_INDEX, 0);
        }
        entries->rows[i] = row;
    }
}

static void look_up(const tt_batch *batch, tt_sample *sample, int64_t first, int count, tt_entries *entries) {
    const tt_order *order = batch->order;
    tt_order_take(order, batch->kernels, batch->span, first, count, entries->indices);
    entries->order = order;
    entries->span = batch->span;
    entries->span.start = tt_position(order, batch->span, first);
    entries->count = entries->known = count;
    const int64_t *rows = entries->rows;
    if (batch->is_collated) {
        for (int i = 0; i < count; i++)
            entries->rows[i] = first + i;
    } else if (order->rows) {
        check_rows(sample, entries->indices, order->row_count, entries);
        for (int i = 0; i < count; i++)
            entries->rows[i] = order->rows[rows[i]];
    } else {
        rows = entries->indices;
    }
    check_rows(sample, rows, batch->fields[0].source.length, entries);
}

static bool mixes(const tt_batch *batch) {
    return batch->fields[0].program && batch->fields[0].program->mix_step >= 0;
}

static void make_rows(const tt_batch *batch, tt_sample *sample, int64_t first, int count) {
    tt_entries entries, before;
    // This thread is likely to go on to the next rows, and would otherwise start by waiting for them.
    int64_t following =
        batch->fields[0].program ? TT_MIN(batch->span.size - first - count, TT_ROWS_AHEAD) : 0;
    look_up(batch, sample, first, TT_MIN(count + following, TT_ORDER_BLOCK), &entries);
    entries.count = count;
    // A lone sample has no partner.
    int valid =
        mixes(batch) && batch->span.valid > 1 ? TT_MAX(TT_MIN(batch->span.valid - first, count), 0) : 0;
    if (valid)
        look_up(batch, sample, (first ? first : batch->span.valid) - 1, 1, &before);
    for (int i = 0; batch->reads_disk && i < batch->field_count; i++)
        for (int k = 0; k < count; k++)
            tt_source_request(&batch->fields[i].source, entries.rows[k]);
    for (int i = batch->field_count - 1; i >= 0; i--) {
        const tt_field *field = &batch->fields[i];
        tt_field_run(field, sample, &entries, valid, &before, batch->results[i] + first * field->result_size);
    }
    if (batch->indices)
        memcpy(batch->indices + first, entries.indices, count * sizeof(int64_t));
}

static bool try_chunk(const tt_batch *batch, tt_sample *sample, int64_t chunk) {
    if (_setjmp(sample->escape))
        return false;
    if (!sample->scratch)
        tt_fail(sample, TT_NO_MEMORY, 0);
    int64_t end = TT_MIN((chunk + 1) * batch->chunk_rows, batch->span.size);
    for (int64_t first = chunk * batch->chunk_rows; first < end; first += TT_ORDER_BLOCK)
        make_rows(batch, sample, first, TT_MIN(TT_ORDER_BLOCK, end - first));
    return true;
}

static void run_chunk(tt_job *job, int64_t chunk) {
    tt_batch *batch = (tt_batch *)job;
    tt_sample sample;
    sample.kernels = batch->kernels;
    sample.scratch = tt_thread_scratch();
    sample.seed = batch->order->seed;
    sample.epoch = batch->order->epoch;
    sample.distance = batch->distance;
    sample.parts = batch->parts;
    sample.part = chunk % batch->parts;
    sample.failure.index = 0;
    sample.upcoming = batch->fields[0].source.data;
    sample.upcoming_size = 0;
    if (!batch->has_failed && !try_chunk(batch, &sample, chunk / batch->parts) &&
        !atomic_exchange(&batch->has_failed, true))
        batch->failure = sample.failure;
#ifdef __x86_64__
    // Streamed stores are not ordered with the others, which tell the waiting thread that they are done.
    if (batch->distance == TT_STREAMED)
        __builtin_ia32_sfence();
#endif
}

// Steps handle floats, whatever the dtypes at either end.
static int64_t row_size(const tt_field *field) {
    int64_t size = TT_MAX(field->source.planar.size, field->result_size);
    if (!field->program || !field->program->step_count)
        return size;
    return TT_MAX(size, (int64_t)sizeof(float) * field->result_size / tt_itemsize(field->program->dtype));
}

static int64_t work_per_row(const tt_batch *batch) {
    int64_t work = 0;
    for (int i = 0; i < batch->field_count; i++) {
        const tt_field *field = &batch->fields[i];
        int steps = field->program ? field->program->step_count : 0;
        int passes = TT_MAX(steps, 1) + (steps && field->program->resamples ? TT_RESAMPLING_PASSES : 0);
        work += TT_ROW_WORK + row_size(field) * passes + steps * TT_STEP_WORK;
    }
    return work;
}

// Threads can share large rows, when there are too few to go round evenly. Of an image, each then repeats
// what comes before the bands.
static int parts_per_row(const tt_batch *batch, int threads, int64_t row_work) {
    const tt_field *field = &batch->fields[0];
    int64_t rows = batch->span.size;
    bool is_divisible = field->program ? field->program->step_count && tt_fits_float(field->source.dtype)
                                       : field->source.planar.rank == 0;
    if (!is_divisible || batch->field_count > 1 || batch->indices || rows % threads == 0 ||
        rows > 3 * threads)
        return 1;
    return TT_MAX(TT_MIN(rows < threads ? threads / rows : 2, 2 * row_work / TT_CHUNK_WORK), 1);
}

// Waking a worker takes longer than a small batch does, unless more such batches follow and keep it awake.
static bool is_worth_sharing(double chunks_of_work, bool is_early) {
    if (is_early)
        return chunks_of_work >= 0.25;
    return chunks_of_work >= 4 || (chunks_of_work >= 1.25 && tt_queue_is_in_demand());
}

void tt_batch_submit(tt_batch *batch, int threads, bool is_early) {
    int64_t rows = batch->span.size, row_work = work_per_row(batch);
    double chunks_of_work = (double)rows * row_work / TT_CHUNK_WORK;
    threads = threads > 1 && is_worth_sharing(chunks_of_work, is_early) ? threads : 1;
    // Longer chunks keep more rows on their way from memory. Threads that finish a batch unevenly lose
    // nothing if there is another to go on to.
    int64_t share = rows / (threads * (is_early ? 4 : 8));
    batch->chunk_rows =
        TT_MAX(TT_CHUNK_WORK / row_work, TT_MIN(threads > 1 ? share : rows, TT_MOST_CHUNK_WORK / row_work));
    batch->chunk_rows =
        TT_MAX(is_early ? batch->chunk_rows : TT_MIN(batch->chunk_rows, (rows + threads - 1) / threads), 1);
    // A chunk computes its first row's partner again, so mixing wants longer ones.
    if (mixes(batch) && row_work < 64 * TT_CHUNK_WORK)
        batch->chunk_rows = TT_MAX(batch->chunk_rows, TT_MIN(rows / threads, 8));
    batch->parts = is_early ? 1 : parts_per_row(batch, threads, row_work);
    batch->chunk_rows = batch->parts > 1 ? 1 : TT_MAX(batch->chunk_rows, rows >> 24);
    batch->job.run = run_chunk;
    batch->job.chunk_count = (rows + batch->chunk_rows - 1) / batch->chunk_rows * batch->parts;
    batch->job.worker_count = is_early || batch->job.chunk_count > 1 ? threads - 1 : 0;
    // A loader has at least two batches in use.
    int64_t size = rows * batch->fields[0].result_size;
    batch->distance = size > TT_STREAMED_BYTES / (is_early ? 2 : 1) ? TT_STREAMED
                      : size > TT_CACHED_BYTES                      ? TT_FAR
                                                                    : TT_NEAR;
    batch->is_brief = chunks_of_work < 0.25 && !batch->reads_disk;
    atomic_init(&batch->has_failed, false);
    batch->failure.status = TT_OK;
    tt_queue_submit(&batch->job);
}
