#include "pipeline/division.h"

// Work is estimated in bytes moved. A chunk of this much takes a few microseconds: long enough to hide the
// cost of claiming it, and short enough for threads to finish together.
#define TT_CHUNK_WORK (128 << 10)
#define TT_CHUNK_TIME 5000 // in nanoseconds
#define TT_MOST_CHUNK_WORK (8 << 20)
// A batch of less work than this is not worth a hand-off of any kind.
#define TT_BRIEF_CHUNKS 0.25
#define TT_ROW_WORK 64
// What waiting for memory adds, when a source is too large to be cached.
#define TT_COLD_ROW_WORK 2048
#define TT_STEP_WORK 512
#define TT_RESAMPLING_PASSES 3
// Results gain nothing from passing through a last-level cache when this much is in use between two of them.
#define TT_STREAMED_BYTES (40 << 20)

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
        work += TT_ROW_WORK + row_size(field) * passes;
        work += tt_is_table(field) ? 0 : steps * TT_STEP_WORK;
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
static bool is_worth_sharing(const tt_batch *batch, double chunks_of_work, bool is_early) {
    if (chunks_of_work >= (is_early ? TT_BRIEF_CHUNKS : 4))
        return true;
    if (batch->fields[0].source.last_offset > TT_CACHED_BYTES)
        chunks_of_work += (double)batch->span.size * TT_COLD_ROW_WORK / TT_CHUNK_WORK;
    // A bare copy is so quick that even a worker that is awake costs too much, if it is on another die.
    double least = is_early ? TT_BRIEF_CHUNKS : batch->fields[0].program ? 1.25 : 2.5;
    return chunks_of_work >= least && tt_queue_is_in_demand(TT_MIN(chunks_of_work, 8) * TT_CHUNK_TIME);
}

static int64_t rows_per_chunk(const tt_batch *batch, int threads, int64_t row_work, bool is_early) {
    int64_t rows = batch->span.size;
    // Longer chunks keep more rows on their way from memory. Threads that finish a batch unevenly lose
    // nothing if there is another to go on to.
    int64_t share = threads == 1 ? rows : rows / (threads * (is_early ? 2 : 8));
    int64_t count = TT_MAX(TT_CHUNK_WORK / row_work, TT_MIN(share, TT_MOST_CHUNK_WORK / row_work));
    if (!is_early)
        count = TT_MIN(count, (rows + threads - 1) / threads);
    // A chunk computes its first row's partner again, so mixing wants longer ones.
    if (tt_batch_mixes(batch) && row_work < 64 * TT_CHUNK_WORK)
        count = TT_MAX(count, TT_MIN(rows / threads, 8));
    return TT_MAX(TT_MAX(count, rows >> 24), 1);
}

static tt_distance distance_of(const tt_field *field, int64_t rows, bool is_early) {
    int64_t size = rows * field->result_size;
    // Of a much larger source, a crop may read little.
    double read = TT_MIN((double)rows * field->source.planar.size, 2.0 * size);
    // The last result is still held, and a loader also makes the next one early.
    double held = (2.0 + is_early) * size;
    if (held + read > TT_STREAMED_BYTES)
        return TT_STREAMED;
    return held > 2 * TT_CACHED_BYTES ? TT_FAR : TT_NEAR;
}

void tt_divide(tt_batch *batch, int threads, bool is_early) {
    int64_t rows = batch->span.size, row_work = work_per_row(batch);
    double chunks_of_work = (double)rows * row_work / TT_CHUNK_WORK;
    threads = threads > 1 && is_worth_sharing(batch, chunks_of_work, is_early) ? threads : 1;
    batch->distance = batch->kernels->steers_stores ? distance_of(batch->fields, rows, is_early) : TT_NEAR;
    bool is_brief = chunks_of_work < TT_BRIEF_CHUNKS && threads == 1;
    batch->is_brief = is_brief && !batch->reads_disk;
    // The divisions below would be a large part of such a batch.
    if (is_brief) {
        batch->parts = 1;
        batch->chunk_rows = rows;
        batch->job.chunk_count = rows > 0;
        batch->job.worker_count = 0;
        return;
    }
    batch->parts = is_early ? 1 : parts_per_row(batch, threads, row_work);
    batch->chunk_rows = batch->parts > 1 ? 1 : rows_per_chunk(batch, threads, row_work, is_early);
    batch->job.chunk_count = (rows + batch->chunk_rows - 1) / batch->chunk_rows * batch->parts;
    batch->job.worker_count = is_early || batch->job.chunk_count > 1 ? threads - 1 : 0;
}
