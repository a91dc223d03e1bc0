#include "pipeline/field.h"

#include "pipeline/render.h"

#define TT_PREFETCH_PIECE 1024

static int prefetch_distance(const tt_source *source) {
    return 1 + TT_PREFETCH_BYTES / TT_MAX(source->high - source->low, 256);
}

TT_INLINE void prefetch(const tt_source *source, int64_t row, ptrdiff_t most) {
    const uint8_t *start = source->data + row * source->stride + source->low;
    ptrdiff_t size = TT_MIN(source->high - source->low, most);
    for (ptrdiff_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch(start + offset);
    __builtin_prefetch(start + size - 1);
}

// Keeps `distance` rows on their way, when called before each entry.
TT_INLINE void prefetch_ahead(const tt_source *source, const tt_entry *entries, int at, int count,
                              int distance) {
    for (int i = at ? at + distance : 1; i <= at + distance && i < count; i++)
        prefetch(source, entries[i].row, TT_PREFETCH_BYTES);
}

// The processor drops prefetches that come in long bursts, so steps and warps ask for a row piece by piece.
TT_INLINE void announce(const tt_source *source, int64_t row, tt_sample *sample) {
    sample->upcoming = source->data + row * source->stride + source->low;
    sample->upcoming_size = source->high - source->low;
}

TT_INLINE void fetch_piece(tt_sample *sample, ptrdiff_t size) {
    size = TT_MIN(size, sample->upcoming_size);
    for (ptrdiff_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch(sample->upcoming + offset);
    sample->upcoming += size;
    sample->upcoming_size -= size;
}

// A constant size turns memcpy into one move, and the loads overlap without help.
TT_INLINE void copy_elements(size_t size, const tt_source *source, const tt_entry *entries, int count,
                             uint8_t *results) {
    const uint8_t *data = source->data;
    ptrdiff_t stride = source->stride;
    for (int i = 0; i < count; i++)
        memcpy(results + i * size, data + entries[i].row * stride, size);
}

static void copy_rows(const tt_source *source, const tt_layout *layout, const tt_entry *entries, int count,
                      uint8_t *results) {
    switch (layout->rank ? 0 : layout->size) {
    case 1:
        return copy_elements(1, source, entries, count, results);
    case 2:
        return copy_elements(2, source, entries, count, results);
    case 4:
        return copy_elements(4, source, entries, count, results);
    case 8:
        return copy_elements(8, source, entries, count, results);
    }
    int distance = source->last_offset > TT_CACHED_BYTES ? prefetch_distance(source) : count;
    for (int i = 0; i < count; i++) {
        // The copy itself soon has the hardware fetching, so the start of a row is enough.
        if (i + distance < count)
            prefetch(source, entries[i + distance].row, 128);
        tt_layout_pack(layout, source->data + entries[i].row * source->stride, results + i * layout->size);
    }
}

// Not through floats, which hold neither doubles nor large integers.
static void convert_rows(const tt_field *field, const tt_layout *layout, tt_sample *sample,
                         const tt_entry *entries, int count, uint8_t *results) {
    const tt_source *source = &field->source;
    int together = TT_MIN(TT_MAX(TT_PREFETCH_BYTES / TT_MAX(layout->size, 1), 1), count);
    uint8_t *packed = tt_reserve(sample, TT_SLOT_STAGED, together * layout->size);
    for (int i = 0; i < count; i += together) {
        int rows = TT_MIN(together, count - i);
        copy_rows(source, layout, entries + i, rows, packed);
        sample->kernels->convert(packed, source->dtype, results + i * field->result_size,
                                 field->program->dtype, rows * layout->size / tt_itemsize(source->dtype));
    }
}

static void run_steps(const tt_field *field, tt_sample *sample, int from, int to) {
    for (int i = from; i < to; i++) {
        tt_run_step(sample, &field->program->steps[i]);
        fetch_piece(sample, TT_PREFETCH_PIECE);
    }
}

static void begin(const tt_field *field, tt_sample *sample, const tt_entry *entry) {
    sample->position = entry->position;
    sample->failure.index = entry->index;
    tt_source_load(&field->source, entry->row, sample);
}

static void finish(const tt_program *program, tt_sample *sample, uint8_t *result) {
    const tt_image *image = &sample->image;
    if (image->view.channels != program->size.channels || image->height != program->size.height ||
        image->width != program->size.width)
        tt_fail(sample, TT_BAD_PROGRAM, 0);
    tt_render(sample,
              (tt_target){result, program->dtype, program->channels_last, sample->part, sample->parts});
}

// A program that draws comes here for every entry, so each group is set up by its first.
TT_INLINE void draw_from_stock(tt_sample *sample, tt_stock *stock, const tt_entry *entries, int at,
                               int count) {
    stock->lane = at % TT_MAX_LANES;
    if (stock->lane)
        return;
    sample->stock = count - at >= 4 ? stock : NULL;
    stock->kernels = sample->kernels;
    stock->filled = 0;
    for (int i = 0; sample->stock && i < TT_MAX_LANES; i++)
        stock->positions[i] = entries[TT_MIN(at + i, count - 1)].position;
}

static void run_separately(const tt_field *field, tt_sample *sample, const tt_entry *entries, int count,
                           uint8_t *results) {
    const tt_source *source = &field->source;
    int distance = prefetch_distance(source);
    tt_stock stock;
    sample->is_particular = true;
    for (int i = 0; i < count; i++) {
        if (i == 0 || !sample->is_particular)
            prefetch_ahead(source, entries, i, count, distance);
        else if (i + distance < count)
            announce(source, entries[i + distance].row, sample);
        // A description that owes nothing to the last sample serves this one too.
        if (!sample->is_particular && tt_source_is_readable(source, entries[i].row)) {
            sample->image.view.data += (entries[i].row - entries[i - 1].row) * source->stride;
        } else {
            draw_from_stock(sample, &stock, entries, i, count);
            begin(field, sample, &entries[i]);
            run_steps(field, sample, 0, field->program->step_count);
        }
        if (sample->upcoming_size > 0 && sample->upcoming_size <= TT_PREFETCH_BYTES)
            fetch_piece(sample, TT_PREFETCH_BYTES);
        finish(field->program, sample, results + i * field->result_size);
        sample->upcoming_size = 0;
    }
}

// The image just before the mix. It is kept for the next entry, whose partner it is.
static const float *run_to_mix(const tt_field *field, tt_sample *sample, const tt_entry *entry, int turn) {
    begin(field, sample, entry);
    run_steps(field, sample, 0, field->program->mix_step);
    tt_image_settle_into(sample, TT_SLOT_MIX + (turn & 1), TT_FLOAT);
    return (const float *)sample->image.view.data;
}

static void run_in_pairs(const tt_field *field, tt_sample *sample, const tt_entry *entries, int count,
                         int valid, const tt_entry *before, uint8_t *results) {
    const float *previous = valid > 0 ? run_to_mix(field, sample, before, 1) : NULL;
    for (int i = 0; i < count; i++) {
        prefetch_ahead(&field->source, entries, i, count, 1);
        sample->partner = i < valid ? previous : NULL;
        previous = run_to_mix(field, sample, &entries[i], i);
        run_steps(field, sample, field->program->mix_step, field->program->step_count);
        finish(field->program, sample, results + i * field->result_size);
    }
}

void tt_field_run(const tt_field *field, tt_sample *sample, const tt_entry *entries, int count, int valid,
                  const tt_entry *before, uint8_t *results) {
    const tt_source *source = &field->source;
    const tt_program *program = field->program;
    if (field->result_size == 0)
        return;
    if (!program)
        return copy_rows(source, &source->planar, entries, count, results);

    const tt_layout *layout = program->channels_last ? &source->interleaved : &source->planar;
    if (program->step_count == 0 && layout->rank >= 0) {
        if (program->dtype == source->dtype && (layout->rank == 0 || !source->is_viewable))
            return copy_rows(source, layout, entries, count, results);
        if (!source->is_viewable)
            return convert_rows(field, layout, sample, entries, count, results);
    }
    sample->matrices = field->matrices;
    sample->partner = NULL;
    sample->stock = NULL;
    if (program->mix_step < 0)
        run_separately(field, sample, entries, count, results);
    else
        run_in_pairs(field, sample, entries, count, valid, before, results);
}
