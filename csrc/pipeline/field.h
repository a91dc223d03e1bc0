// One part of a sample, its input or its target: a source and the program that turns its rows into results.
#pragma once

#include "pipeline/order.h"
#include "pipeline/source.h"
#include "steps/step.h"

// Arrays up to this size are likely to be in some cache when they come round again.
#define TT_CACHED_BYTES (8 << 20)

typedef struct {
    const tt_step *steps;
    int step_count;
    int mix_step;    // the step that needs a partner, or -1
    bool is_tabular; // whether samples can be taken as single rows, which the steps only scale and round
    bool resamples;  // whether it warps by given matrices or resizes, which cost more than most steps
    tt_size source_size, size;
    tt_dtype dtype;
    bool channels_last;
} tt_program;

typedef struct tt_field {
    tt_source source;
    const tt_program *program; // null to copy rows of any dtype
    const double *matrices;    // null, or one for each position
    ptrdiff_t result_size;     // in bytes
    // Null, or a field for each row, whose every row is that one. The rest then describes a typical row.
    const struct tt_field *items;
} tt_field;

// Setting up the steps costs more than a short row does, so this much of a table is taken as one image.
#define TT_TABLE_BYTES 4096

TT_INLINE bool tt_is_table(const tt_field *field) {
    return field->program && field->program->is_tabular && 8 * field->source.planar.size <= TT_TABLE_BYTES;
}

// Samples of a batch: the place of each in the epoch, in the dataset and in the source.
typedef struct {
    const tt_order *order;
    tt_span span; // starts at the first
    int count;
    int known;                // with those that follow them, which are there to be prefetched
    const tt_mixing *mixings; // null, or one for each and one more
    int64_t indices[TT_ORDER_BLOCK], rows[TT_ORDER_BLOCK];
} tt_entries;

void tt_field_run(const tt_field *field, tt_sample *sample, const tt_entries *entries, uint8_t *results);

// Makes the first entry as far as the mix, for the sample that takes from it next.
void tt_field_keep(const tt_field *field, tt_sample *sample, const tt_entries *entries);
