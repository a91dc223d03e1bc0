#include "pipeline/field.h"

#include "pipeline/prefetch.h"
#include "pipeline/render.h"

#define TT_PREFETCH_PIECE 1024

// Threads that share a row each take a part of it.
static void copy_part(const tt_source *source, const tt_sample *sample, int64_t row, uint8_t *result,
                      tt_distance distance) {
    ptrdiff_t start = source->planar.size * sample->part / sample->parts;
    ptrdiff_t end = source->planar.size * (sample->part + 1) / sample->parts;
    (distance == TT_STREAMED ? sample->kernels->stream_rows : sample->kernels->copy_rows)(
        source->data + start, source->stride, &row, 1, end - start, result + start);
}

// Copies `count` entries from `at` on.
static void copy_rows(const tt_source *source, const tt_layout *layout, const tt_sample *sample,
                      const tt_entries *entries, int at, int count, uint8_t *results, tt_distance distance) {
    const int64_t *rows = entries->rows + at;
    if (sample->parts > 1)
        return copy_part(source, sample, *rows, results, distance);
    if (distance == TT_STREAMED && layout->rank == 0 && layout->size >= TT_SHORTEST_STREAM)
        return sample->kernels->stream_rows(source->data, source->stride, rows, count, layout->size, results);
    // The loads of short rows overlap without help.
    bool fetches = source->last_offset > TT_CACHED_BYTES && layout->size > 64;
    // Others go a few at a time, so that prefetches come at an even pace.
    int together = layout->rank ? 1 : fetches ? 1 + TT_PREFETCH_PIECE / 2 / layout->size : count;
    int ahead = tt_prefetch_distance(source);
    // The copy itself soon has the hardware fetching, so the start of a long row is enough.
    ptrdiff_t size = source->high - source->low <= TT_PREFETCH_PIECE ? source->high - source->low : 128;
    for (int i = 0, next = at ? at + ahead : 1; i < count; i += together) {
        for (; fetches && next < TT_MIN(at + i + together + ahead, entries->known); next++)
            tt_prefetch_row(source, entries->rows[next], size);
        uint8_t *result = results + i * layout->size;
        if (layout->rank)
            tt_layout_pack(layout, sample->kernels, source->data + rows[i] * source->stride, result);
        else
            sample->kernels->copy_rows(source->data, source->stride, rows + i, TT_MIN(together, count - i),
                                       layout->size, result);
    }
}

static bool only_rounds(const tt_program *program) {
    return program->step_count == 1 && program->steps->run == tt_round_step &&
           program->steps->argument_count == 2;
}

// Not through floats, which hold neither doubles nor large integers.
static void convert_rows(const tt_field *field, const tt_layout *layout, tt_sample *sample,
                         const tt_entries *entries, uint8_t *results) {
    const tt_source *source = &field->source;
    const tt_program *program = field->program;
    int together = TT_MIN(TT_MAX(TT_PREFETCH_BYTES / TT_MAX(layout->size, 1), 1), entries->count);
    uint8_t *packed = tt_reserve(sample, TT_SLOT_STAGED, together * layout->size);
    for (int i = 0; i < entries->count; i += together) {
        int rows = TT_MIN(together, entries->count - i);
        ptrdiff_t count = rows * layout->size / tt_itemsize(source->dtype);
        uint8_t *result = results + i * field->result_size;
        copy_rows(source, layout, sample, entries, i, rows, packed, TT_NEAR);
        if (!program->step_count) {
            sample->kernels->convert(packed, source->dtype, result, program->dtype, count);
            continue;
        }
        double *values = tt_reserve(sample, TT_SLOT_CONVERTED, count * sizeof(double));
        sample->kernels->convert(packed, source->dtype, values, TT_DOUBLE, count);
        for (ptrdiff_t k = 0; k < count; k++)
            values[k] = tt_whole(values[k], program->steps->arguments[0], program->steps->arguments[1]);
        sample->kernels->convert(values, TT_DOUBLE, result, program->dtype, count);
    }
}

static void run_steps(const tt_field *field, tt_sample *sample, int count) {
    for (int i = 0; i < count; i++) {
        tt_run_step(sample, &field->program->steps[i]);
        tt_fetch_piece(sample, TT_STEP_PIECE);
    }
}

static bool scales_original(const tt_program *program) {
    return program->step_count && program->steps->run == tt_scale_original_step;
}

static void begin(const tt_field *field, tt_sample *sample, const tt_entries *entries, int at) {
    sample->position = tt_position(entries->order, entries->span, at);
    sample->failure.index = entries->indices[at];
    sample->mixing = entries->mixings ? entries->mixings + at : NULL;
    tt_source_load(&field->source, entries->rows[at], scales_original(field->program), sample);
}

static void finish(const tt_program *program, tt_sample *sample, uint8_t *result, bool is_repeat) {
    const tt_image *image = &sample->image;
    if (image->view.channels != program->size.channels || image->height != program->size.height ||
        image->width != program->size.width)
        tt_fail(sample, TT_BAD_PROGRAM, 0);
    tt_render(sample, &(tt_target){result, program->dtype, program->channels_last, sample->distance,
                                   sample->part, sample->parts, is_repeat});
}

// A program that draws comes here for every entry, so each group is set up by its first.
TT_INLINE void draw_from_stock(tt_sample *sample, tt_stock *stock, const tt_entries *entries, int at) {
    stock->lane = at % TT_MAX_LANES;
    if (stock->lane)
        return;
    sample->stock = entries->count - at >= 4 ? stock : NULL;
    stock->kernels = sample->kernels;
    stock->filled = 0;
    for (int i = 0; sample->stock && i < TT_MAX_LANES; i++)
        stock->positions[i] = tt_position(entries->order, entries->span, at + i);
}

static void run_separately(const tt_field *field, tt_sample *sample, const tt_entries *entries,
                           uint8_t *results) {
    const tt_source *source = &field->source;
    const int64_t *rows = entries->rows;
    int count = entries->count;
    int distance = tt_prefetch_distance(source);
    tt_stock stock;
    // A prefetch holds up the processor while its page is looked up. Back to back, those waits overlap.
    for (int i = 0; source->last_offset > TT_CACHED_BYTES && i < entries->known; i++)
        __builtin_prefetch(source->data + rows[i] * source->stride);
    tt_prefetch_ahead(source, entries, distance);
    sample->is_particular = true;
    for (int i = 0; i < count; i++) {
        if (i + distance < entries->known)
            tt_announce(source, rows[i + distance], sample);

        // A description that owes nothing to the last sample serves this one too.
        bool is_repeat = !sample->is_particular;
        if (is_repeat) {
            sample->image.end = tt_source_end(source, rows[i]);
            sample->image.view.data += (rows[i] - rows[i - 1]) * source->stride;
        } else {
            draw_from_stock(sample, &stock, entries, i);
            begin(field, sample, entries, i);
            run_steps(field, sample, field->program->step_count);
        }
        tt_leave_to_copy(source, source->data + rows[i] * source->stride, sample);
        if (!sample->is_particular || sample->upcoming_size <= TT_PREFETCH_BYTES)
            tt_fetch_piece(sample, TT_PREFETCH_BYTES);
        finish(field->program, sample, results + i * field->result_size, is_repeat);
        sample->upcoming_size = 0;
    }
}

static void run_as_table(const tt_field *field, tt_sample *sample, const tt_entries *entries,
                         uint8_t *results) {
    const tt_source *source = &field->source;
    const tt_program *program = field->program;
    const ptrdiff_t size = source->planar.size, width = source->size.height * source->size.width;
    const int together = TT_MIN(TT_TABLE_BYTES / size, entries->count);
    uint8_t *packed = tt_reserve(sample, TT_SLOT_TABLE, together * size);
    for (int i = 0; i < entries->count; i += together) {
        int rows = TT_MIN(together, entries->count - i);
        copy_rows(source, &source->planar, sample, entries, i, rows, packed, TT_NEAR);
        tt_load_packed(tt_planar_view(packed, source->dtype, 1, rows, width), scales_original(program),
                       sample);
        run_steps(field, sample, program->step_count);
        tt_render(sample, &(tt_target){results + i * field->result_size, program->dtype, false,
                                       TT_MIN(sample->distance, TT_FAR), 0, 1, false});
    }
}

static void run_items(const tt_field *field, tt_sample *sample, const tt_entries *entries, uint8_t *results) {
    tt_entries one;
    one.order = entries->order;
    one.span = entries->span;
    one.count = one.known = 1;
    one.rows[0] = 0;
    for (int i = 0; i < entries->count; i++) {
        one.span.start = tt_position(entries->order, entries->span, i);
        one.indices[0] = entries->indices[i];
        one.mixings = entries->mixings ? entries->mixings + i : NULL;
        if (i + 1 < entries->known)
            tt_announce(&field->items[entries->rows[i + 1]].source, 0, sample);
        tt_field_run(&field->items[entries->rows[i]], sample, &one, results + i * field->result_size);
    }
    sample->upcoming_size = 0;
}

void tt_field_keep(const tt_field *field, tt_sample *sample, const tt_entries *entries) {
    field = field->items ? &field->items[entries->rows[0]] : field;
    sample->stock = NULL;
    begin(field, sample, entries, 0);
    run_steps(field, sample, field->program->mix_step);
    tt_image_settle_into(sample, TT_SLOT_MIX, TT_FLOAT);
}

void tt_field_run(const tt_field *field, tt_sample *sample, const tt_entries *entries, uint8_t *results) {
    const tt_source *source = &field->source;
    const tt_program *program = field->program;
    if (field->result_size == 0)
        return;
    if (field->items)
        return run_items(field, sample, entries, results);
    if (!program)
        return copy_rows(source, &source->planar, sample, entries, 0, entries->count, results,
                         sample->distance);

    const tt_layout *layout = program->channels_last ? &source->interleaved : &source->planar;
    if (program->step_count == 0 && layout->rank >= 0) {
        if (program->dtype == source->dtype && (layout->rank == 0 || !source->is_viewable))
            return copy_rows(source, layout, sample, entries, 0, entries->count, results, sample->distance);
        if (!source->is_viewable)
            return convert_rows(field, layout, sample, entries, results);
    }
    if (!tt_fits_float(source->dtype) && layout->rank >= 0 && only_rounds(program))
        return convert_rows(field, layout, sample, entries, results);
    sample->matrices = field->matrices;
    sample->stock = NULL;
    if (tt_is_table(field))
        run_as_table(field, sample, entries, results);
    else
        run_separately(field, sample, entries, results);
}
