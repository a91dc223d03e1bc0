// The producer that does not resample: conversion, crops, flips and padding.
#pragma once

// A result of up to this many floats stays cached while the one before it is made.
#define TT_SMALL_RESULT 16384

// The view's columns for a vector of the result's. Floats hold every index exactly, and a quotient that
// rounds the other way lands on the same pixel.
TT_INLINE tt_i32 tt_source_columns(tt_copy copy, float last, int x) {
    tt_f32 columns = tt_to_f32((tt_lane_numbers() + x) * copy.columns.step + copy.columns.start);
    float inverse_period = 0.5f / TT_MAX(last, 1);
    if (copy.reflect)
        columns = tt_abs(tt_fma(tt_round(columns * inverse_period), tt_splat(-2 * last), columns));
    return tt_to_i32(tt_clamp(columns, 0, last));
}

static void tt_plan_copy_kernel(const tt_view *view, const tt_copy *given, int width) {
    const tt_copy copy = *given;
    const float last = view->width - 1;
    tt_column_picker *pickers = copy.plan;
    for (int x = 0; !copy.picks_bytes && x < width; x += TT_LANES)
        *pickers++ = tt_plan_columns(view->dtype, view->pixel_step,
                                     tt_source_columns(copy, last, x) * view->pixel_step);
    for (int x = 0; copy.picks_bytes && x < width; x += 4 * TT_LANES) {
        int32_t offsets[4 * TT_LANES];
        for (int i = 0; i < 4 * TT_LANES; i += TT_LANES)
            tt_store_u32(offsets + i, (tt_u32)tt_source_columns(copy, last, x + i));
        pickers++->whole = tt_make_byte_picker(offsets);
    }
}

// What is known of a copy when its loop is compiled.
typedef struct {
    enum {
        TT_ADJACENT, // the elements wanted lie side by side
        TT_STRAIGHT, // they are evenly spaced
        TT_PLANNED,
    } columns;
    tt_distance distance; // only TT_NEAR goes without prefetches
    tt_dtype dtype;
    int channels; // how many are made together
    bool is_packed;
} tt_copy_form;

// A few channels' worth of rows, as a local that stores to the band cannot alias.
typedef struct {
    ptrdiff_t channel_stride, plane_stride, ahead, results_ahead;
    int pixel_step;
    const tt_column_picker *plan;
    tt_column_picker straight;
    float gain[3], bias[3];
} tt_row_copier;

// Prefetches for a line of each plane. Packed pixels take up to a cache line for each byte of an element.
TT_INLINE void tt_fetch_for_line(tt_copy_form form, const tt_row_copier *copier, const uint8_t *source,
                                 const float *target) {
    for (int i = 0; i < (form.is_packed ? tt_itemsize(form.dtype) : form.channels); i++)
        __builtin_prefetch(source + copier->ahead + i * (form.is_packed ? 64 : copier->channel_stride), 0, 2);
    for (int i = 0; form.distance == TT_FAR && i < form.channels; i++)
        tt_fetch_place(target + i * copier->plane_stride + copier->results_ahead);
}

// Up to a line of each plane. `vectors` is a constant.
TT_INLINE void tt_copy_vectors(tt_copy_form form, int vectors, const tt_row_copier *copier,
                               const tt_column_picker *plan, const uint8_t *row, float *target, ptrdiff_t x,
                               ptrdiff_t remaining) {
    const ptrdiff_t pixel_size =
        (form.columns == TT_ADJACENT ? 1 : copier->pixel_step) * tt_itemsize(form.dtype);
    const int together = form.is_packed ? form.channels : 1;
    if (form.distance != TT_NEAR)
        tt_fetch_for_line(form, copier, row + x * pixel_size, target + x);
    tt_f32 values[TT_LINE_VECTORS][3];
    for (int k = 0; k < vectors; k++) {
        const tt_column_picker picker = plan[form.columns == TT_PLANNED ? k : 0];
        const uint8_t *source = row + (form.columns == TT_PLANNED ? 0 : (x + k * TT_LANES) * pixel_size);
        for (int i = 0; i < form.channels; i += together, source += copier->channel_stride)
            if (form.columns == TT_ADJACENT)
                values[k][i] = tt_load_as_float(source, form.dtype);
            else
                tt_pick(form.dtype, together, source, &picker, copier->pixel_step, 0, values[k] + i);
    }
    for (int i = 0; i < form.channels; i++)
        for (int k = 0; k < vectors; k++)
            tt_put(TT_FLOAT, (uint8_t *)(target + i * copier->plane_stride + x), k * TT_LANES,
                   tt_scale_by(values[k][i], copier->gain[i], copier->bias[i]), remaining,
                   form.distance == TT_STREAMED ? TT_STREAMED : TT_NEAR);
}

TT_INLINE void tt_copy_row(tt_copy_form form, const tt_row_copier *copier, const uint8_t *row, float *target,
                           ptrdiff_t count) {
    const int step = form.columns == TT_PLANNED;
    const tt_column_picker *plan = step ? copier->plan : &copier->straight;
    ptrdiff_t x = 0;
    for (; x + TT_MAX_LANES <= count; x += TT_MAX_LANES, plan += step * TT_LINE_VECTORS)
        tt_copy_vectors(form, TT_LINE_VECTORS, copier, plan, row, target, x, TT_LANES);
    if (__builtin_expect(x == count, 1))
        return;
    for (; TT_LANES < TT_MAX_LANES && x + TT_LANES <= count; x += TT_LANES, plan += step)
        tt_copy_vectors(form, 1, copier, plan, row, target, x, TT_LANES);
    if (x < count)
        tt_copy_vectors(form, 1, copier, plan, row, target, x, count - x);
}

// Small planes end too soon to be fetched from within, so each asks for its place in the next result.
TT_INLINE ptrdiff_t tt_results_ahead(const tt_band *band) {
    const ptrdiff_t floats = band->channels * band->plane_stride;
    if (band->distance != TT_FAR)
        return 0;
    return floats <= TT_SMALL_RESULT ? TT_MAX(floats, TT_RESULTS_AHEAD) : TT_RESULTS_AHEAD;
}

TT_INLINE void tt_copy_planes(tt_copy_form form, tt_view view, tt_copy copy, const tt_band *band, int first) {
    const ptrdiff_t pixel_size = view.pixel_step * tt_itemsize(form.dtype);
    tt_row_copier copier = {
        .channel_stride = view.channel_stride,
        .plane_stride = band->plane_stride,
        .ahead = copy.ahead,
        .results_ahead = tt_results_ahead(band),
        .pixel_step = view.pixel_step,
        .plan = copy.plan,
        .straight = tt_plan_columns(form.dtype, view.pixel_step, tt_lane_numbers() * view.pixel_step)};
    for (int i = 0; i < form.channels; i++) {
        copier.gain[i] = tt_gain(band->scaling, first + i);
        copier.bias[i] = tt_bias(band->scaling, first + i);
    }
    int y = copy.rows.start + copy.rows.step * band->top;
    const bool is_one_run = form.columns != TT_PLANNED && copy.rows.step == 1 &&
                            view.row_stride == band->width * pixel_size && y >= 0 &&
                            y + band->rows <= view.height;
    const ptrdiff_t count = is_one_run ? tt_plane_size(band) : band->width;
    const uint8_t *source = view.data + first * view.channel_stride +
                            (form.columns == TT_PLANNED ? 0 : copy.columns.start * pixel_size);
    float *target = tt_plane(band, first);
    for (ptrdiff_t room = tt_plane_size(band); room > 0;
         room -= count, target += count, y += copy.rows.step) {
        bool is_inside = (unsigned)y < (unsigned)view.height;
        int row = __builtin_expect(is_inside, 1) ? y : tt_fold_index(y, view.height, copy.reflect);
        // Whole vectors overrun into the next row, which is yet to be made.
        tt_copy_row(form, &copier, source + row * view.row_stride, target,
                    TT_MIN((count + TT_LANES - 1) & -TT_LANES, room));
    }
}

// Channels go three at a time where that shares loads or a plan. Streamed planes go one after another.
TT_INLINE void tt_copy_channels(tt_dtype dtype, tt_copy_form form, const tt_view *view, const tt_copy *copy,
                                const tt_band *band) {
#define TT_COPY(channels, is_packed)                                                                         \
    tt_copy_planes((tt_copy_form){form.columns, form.distance, dtype, channels, is_packed}, *view, *copy,    \
                   band, channel)
    int channel = 0;
    for (; form.columns != TT_ADJACENT && tt_is_packed(view) && channel + 3 <= band->channels; channel += 3)
        TT_COPY(3, true);
    for (; form.columns == TT_PLANNED && form.distance != TT_STREAMED && channel + 3 <= band->channels;
         channel += 3)
        TT_COPY(3, false);
    for (; channel < band->channels; channel++)
        TT_COPY(1, false);
}

// Each form is a function of its own, so that it has all of the registers.
#define TT_COPY_FORM(name, ...)                                                                              \
    __attribute__((noinline)) static void name(const tt_view *view, const tt_copy *copy,                     \
                                               const tt_band *band) {                                        \
        TT_FOR_DTYPE(view->dtype, tt_copy_channels, ((tt_copy_form){__VA_ARGS__}), view, copy, band);        \
    }
#define TT_COPY_FORMS(name, kind)                                                                            \
    TT_COPY_FORM(tt_copy_##name, .columns = kind, .distance = TT_NEAR)                                       \
    TT_COPY_FORM(tt_fetch_##name, .columns = kind, .distance = TT_FAR)                                       \
    TT_COPY_FORM(tt_stream_##name, .columns = kind, .distance = TT_STREAMED)

TT_COPY_FORMS(adjacent, TT_ADJACENT)
TT_COPY_FORMS(straight, TT_STRAIGHT)
TT_COPY_FORMS(planned, TT_PLANNED)

static void tt_copy_kernel(const tt_view *view, const tt_copy *copy, const tt_band *band) {
    const bool fetches = copy->ahead || band->distance == TT_FAR;
#define TT_FORM_OF(name)                                                                                     \
    (band->distance == TT_STREAMED ? tt_stream_##name : fetches ? tt_fetch_##name : tt_copy_##name)
    (copy->plan              ? TT_FORM_OF(planned)
     : view->pixel_step == 1 ? TT_FORM_OF(adjacent)
                             : TT_FORM_OF(straight))(view, copy, band);
}
