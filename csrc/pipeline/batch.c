#include "pipeline/batch.h"

#include "pipeline/division.h"

#define TT_ROWS_AHEAD 8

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
    entries->mixings = NULL;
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

// Padding is left alone, and so is a lone sample. Nothing is kept for the one after these.
static void draw_mixings(const tt_batch *batch, tt_sample *sample, int64_t first, int count,
                         tt_mixing *mixings) {
    const tt_program *program = batch->fields[0].program;
    for (int i = 0; i <= count; i++) {
        mixings[i] = (tt_mixing){.kind = TT_UNMIXED};
        if (i < count && first + i < batch->span.valid && batch->span.valid > 1)
            mixings[i] = tt_draw_mixing(sample, &program->steps[program->mix_step],
                                        tt_position(batch->order, batch->span, first + i));
        mixings[i].turn = i % 2;
    }
}

static void make_rows(const tt_batch *batch, tt_sample *sample, int64_t first, int count) {
    tt_entries entries, before;
    // This thread is likely to go on to the next rows, and would otherwise start by waiting for them.
    int64_t following =
        batch->fields[0].program ? TT_MIN(batch->span.size - first - count, TT_ROWS_AHEAD) : 0;
    look_up(batch, sample, first, TT_MIN(count + following, TT_ORDER_BLOCK), &entries);
    entries.count = count;
    tt_mixing mixings[TT_ORDER_BLOCK + 1];
    if (tt_batch_mixes(batch)) {
        draw_mixings(batch, sample, first, count, mixings);
        entries.mixings = mixings;
    }
    const bool needs_partner = entries.mixings && mixings->kind != TT_UNMIXED;
    if (needs_partner)
        look_up(batch, sample, (first ? first : batch->span.valid) - 1, 1, &before);
    for (int i = 0; batch->reads_disk && i < batch->field_count; i++)
        for (int k = 0; k < count; k++)
            tt_source_request(&batch->fields[i].source, entries.rows[k]);
    for (int i = batch->field_count - 1; i >= 0; i--) {
        const tt_field *field = &batch->fields[i];
        if (needs_partner)
            tt_field_keep(field, sample, &before);
        tt_field_run(field, sample, &entries, batch->results[i] + first * field->result_size);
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

void tt_batch_submit(tt_batch *batch, int threads, bool is_early) {
    tt_divide(batch, threads, is_early);
    batch->job.run = run_chunk;
    atomic_init(&batch->has_failed, false);
    batch->failure.status = TT_OK;
    tt_queue_submit(&batch->job);
}
