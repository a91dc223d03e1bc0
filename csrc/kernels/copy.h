// The producer that does not resample: conversion, crops, flips and padding.
// Neighbouring columns come from neighbouring pixels, so each vector is one permute of one window.
#pragma once

typedef union {
    tt_picker whole;
    struct {
        tt_i32 index;
        int32_t window;
    } floats;
} tt_column_picker;

_Static_assert(sizeof(tt_column_picker) <= 16 * TT_LANES, "tt_copy_plan_size() is too small");

// Whether a window is one vector of floats, not four elements a lane. `step` is the most between two lanes.
TT_INLINE bool tt_is_narrow(tt_dtype dtype, int step) {
    return dtype != TT_UINT8 && step == 1;
}

TT_INLINE tt_column_picker tt_plan_columns(tt_dtype dtype, int step, tt_i32 offsets) {
    int32_t lanes[TT_LANES];
    tt_store_u32(lanes, (tt_u32)offsets);
    if (dtype != TT_FLOAT && !tt_is_narrow(dtype, step))
        return (tt_column_picker){.whole = tt_make_picker(lanes)};
    int32_t window = tt_lowest(lanes, TT_LANES);
    return (tt_column_picker){.floats = {offsets - window, window}};
}

// Picks `channels` neighbouring elements of each pixel from one window, starting `shift` elements on.
TT_INLINE void tt_pick(tt_dtype dtype, int channels, const uint8_t *row, const tt_column_picker *picker,
                       int step, int shift, tt_f32 picked[]) {
    if (channels == 1 && tt_is_narrow(dtype, step)) {
        tt_f32 values = tt_load_as_float(row + picker->floats.window * tt_itemsize(dtype), dtype);
        picked[0] = tt_permute(values, picker->floats.index + shift);
    } else if (dtype == TT_FLOAT && channels >= 3 && TT_LANES < TT_MAX_LANES) {
        // Narrow targets permute across vectors slowly, so they load each pixel and transpose.
        int32_t offsets[TT_LANES];
        tt_u32 words[4];
        tt_store_u32(offsets, (tt_u32)picker->floats.index * (uint32_t)sizeof(float));
        tt_gather4(row + (picker->floats.window + shift) * sizeof(float), offsets, NULL, words);
        for (int i = 0; i < channels; i++)
            picked[i] = tt_from_bits(words[i]);
    } else if (dtype == TT_FLOAT) {
        tt_f32 values[4];
        for (int i = 0; i < 4; i++)
            values[i] = tt_load(row + picker->floats.window * sizeof(float) + i * sizeof(tt_f32));
        for (int i = 0; i < channels; i++)
            picked[i] = tt_permute4(values, picker->floats.index + (shift + i));
    } else {
        for (int i = 0; i < channels; i++)
            picked[i] = tt_to_f32(dtype == TT_UINT8 ? tt_pick_u8(row, &picker->whole, shift + i)
                                                    : tt_pick_u16(row, &picker->whole, shift + i));
    }
}

// Floats hold every index exactly, and a quotient that rounds the other way lands on the same pixel.
static void tt_plan_copy_kernel(const tt_view *view, const tt_copy *copy, int width) {
    tt_column_picker *pickers = copy->plan;
    float last = view->width - 1;
    float inverse_period = copy->reflect && last > 0 ? 0.5f / last : 0;
    for (int x = 0; x < width; x += TT_LANES) {
        tt_f32 columns = tt_to_f32((tt_lane_numbers() + x) * copy->columns.step + copy->columns.start);
        if (copy->reflect)
            columns = tt_abs(tt_fma(tt_round(columns * inverse_period), tt_splat(-2 * last), columns));
        *pickers++ = tt_plan_columns(view->dtype, view->pixel_step,
                                     tt_to_i32(tt_clamp(columns, 0, last)) * view->pixel_step);
    }
}

// A few channels' worth of rows, as a local that stores to the band cannot alias.
typedef struct {
    ptrdiff_t count, plane_stride;
    int pixel_step;
    const tt_column_picker *plan;
    tt_column_picker straight;
    float gain[3], bias[3];
    ptrdiff_t source_ahead, target_ahead;
    bool streams;
} tt_row_copier;

typedef enum {
    TT_ADJACENT, // the elements wanted lie side by side
    TT_STRAIGHT, // they are evenly spaced
    TT_PLANNED,
} tt_columns;

TT_INLINE void tt_load_pixels(tt_dtype dtype, tt_columns columns, int channels, const tt_row_copier *copier,
                              const uint8_t *row, ptrdiff_t x, const tt_column_picker *plan,
                              tt_f32 values[]) {
    tt_column_picker picker = *plan;
    if (columns != TT_PLANNED)
        row += x * (columns == TT_ADJACENT ? 1 : copier->pixel_step) * tt_itemsize(dtype);
    if (columns == TT_ADJACENT)
        values[0] = tt_load_as_float(row, dtype);
    else
        tt_pick(dtype, channels, row, &picker, copier->pixel_step, 0, values);
    for (int i = 0; i < channels; i++)
        values[i] = tt_scale_by(values[i], copier->gain[i], copier->bias[i]);
}

// Up to a line of each plane, which one set of prefetches serves. `vectors` is a constant.
TT_INLINE void tt_copy_vectors(tt_dtype dtype, tt_columns columns, bool fetches, int channels, int vectors,
                               const tt_row_copier *copier, const uint8_t *row, float *target, ptrdiff_t x,
                               ptrdiff_t remaining) {
    if (fetches)
        __builtin_prefetch(row + copier->source_ahead +
                               x * (columns == TT_ADJACENT ? 1 : copier->pixel_step) * tt_itemsize(dtype),
                           0, 2);
    for (int i = 0; fetches && !copier->streams && i < channels; i++)
        tt_fetch_place(target + i * copier->plane_stride + x + copier->target_ahead);
    tt_f32 values[TT_LINE_VECTORS][3];
    const tt_column_picker *plan =
        columns == TT_PLANNED ? copier->plan + (size_t)x / TT_LANES : &copier->straight;
    plan = vectors > 1 && columns == TT_PLANNED ? tt_unknown(plan) : plan;
    for (int k = 0; k < vectors; k++)
        tt_load_pixels(dtype, columns, channels, copier, row, x + k * TT_LANES,
                       plan + (columns == TT_PLANNED ? k : 0), values[k]);
    for (int i = 0; i < channels; i++)
        for (int k = 0; k < vectors; k++)
            tt_put(TT_FLOAT, (uint8_t *)(target + i * copier->plane_stride + x), k * TT_LANES, values[k][i],
                   remaining, fetches && copier->streams ? TT_STREAMED : TT_NEAR);
}

// The first four parameters are constants.
TT_INLINE void tt_copy_planes(tt_dtype dtype, tt_columns columns, bool fetches, int channels,
                              const tt_view *view, const tt_copy *copy, const tt_band *band,
                              int first_channel) {
    ptrdiff_t pixel_size = view->pixel_step * tt_itemsize(dtype);
    tt_view source = *view;
    int row = copy->rows.start + copy->rows.step * band->top;
    int row_step = copy->rows.step;
    bool reflect = copy->reflect;
    bool is_one_run = columns != TT_PLANNED && row_step == 1 &&
                      source.row_stride == band->width * pixel_size && row >= 0 &&
                      row + band->rows <= source.height;
    tt_row_copier copier = {is_one_run ? tt_plane_size(band) : band->width,
                            band->plane_stride,
                            source.pixel_step,
                            copy->plan,
                            tt_plan_columns(dtype, source.pixel_step, tt_lane_numbers() * source.pixel_step),
                            {0},
                            {0},
                            copy->ahead,
                            band->distance == TT_FAR ? TT_RESULTS_AHEAD : 0,
                            band->distance == TT_STREAMED};
    for (int i = 0; i < channels; i++) {
        copier.gain[i] = tt_gain(band->scaling, first_channel + i);
        copier.bias[i] = tt_bias(band->scaling, first_channel + i);
    }
    source.data += first_channel * source.channel_stride +
                   (columns == TT_PLANNED ? 0 : copy->columns.start * pixel_size);
    float *target = tt_plane(band, first_channel);
    for (const float *end = target + tt_plane_size(band); target < end;
         target += copier.count, row += row_step) {
        bool is_inside = (unsigned)row < (unsigned)source.height;
        const uint8_t *pixels =
            source.data +
            (__builtin_expect(is_inside, 1) ? row : tt_fold_index(row, source.height, reflect)) *
                source.row_stride;
        ptrdiff_t x = 0;
        for (; x + TT_MAX_LANES <= copier.count; x += TT_MAX_LANES)
            tt_copy_vectors(dtype, columns, fetches, channels, TT_LINE_VECTORS, &copier, pixels, target, x,
                            TT_LANES);
        for (; TT_LANES < TT_MAX_LANES && x + TT_LANES <= copier.count; x += TT_LANES)
            tt_copy_vectors(dtype, columns, fetches, channels, 1, &copier, pixels, target, x, TT_LANES);
        if (x < copier.count)
            tt_copy_vectors(dtype, columns, fetches, channels, 1, &copier, pixels, target, x,
                            copier.count - x);
    }
}

// Packed channels go three at a time, which shares the loads.
TT_INLINE void tt_copy_channels(tt_dtype dtype, tt_columns columns, bool fetches, const tt_view *view,
                                const tt_copy *copy, const tt_band *band) {
    int channel = 0;
    for (; columns != TT_ADJACENT && tt_is_packed(view) && channel + 3 <= band->channels; channel += 3)
        tt_copy_planes(dtype, columns, fetches, 3, view, copy, band, channel);
    for (; channel < band->channels; channel++)
        tt_copy_planes(dtype, columns, fetches, 1, view, copy, band, channel);
}

// Each form is a function of its own, so that it has all of the registers.
#define TT_COPY_FORM(name, columns, fetches)                                                                 \
    __attribute__((noinline)) static void name(const tt_view *view, const tt_copy *copy,                     \
                                               const tt_band *band) {                                        \
        TT_FOR_DTYPE(view->dtype, tt_copy_channels, columns, fetches, view, copy, band);                     \
    }

TT_COPY_FORM(tt_copy_adjacent, TT_ADJACENT, false)
TT_COPY_FORM(tt_copy_straight, TT_STRAIGHT, false)
TT_COPY_FORM(tt_copy_planned, TT_PLANNED, false)
TT_COPY_FORM(tt_fetch_adjacent, TT_ADJACENT, true)
TT_COPY_FORM(tt_fetch_straight, TT_STRAIGHT, true)
TT_COPY_FORM(tt_fetch_planned, TT_PLANNED, true)

static void tt_copy_kernel(const tt_view *view, const tt_copy *copy, const tt_band *band) {
    bool fetches = copy->ahead || band->distance != TT_NEAR;
    if (copy->plan)
        (fetches ? tt_fetch_planned : tt_copy_planned)(view, copy, band);
    else if (view->pixel_step == 1)
        (fetches ? tt_fetch_adjacent : tt_copy_adjacent)(view, copy, band);
    else
        (fetches ? tt_fetch_straight : tt_copy_straight)(view, copy, band);
}
