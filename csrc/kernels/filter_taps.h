// What the separable filters share: planning their taps, and summing those of a column.
#pragma once

// Triangle weights on half-pixel centres. The taps that fall outside the source are dropped.
static void tt_plan_triangle_kernel(const tt_taps *taps, tt_axis axis, int source_length, double scale,
                                    double support) {
    for (int i = 0; i < tt_padded(taps->length); i += TT_LANES) {
        tt_f32 index = tt_min(tt_to_f32(tt_lane_numbers() + i), tt_splat(taps->length - 1));
        tt_f32 position = tt_scale_by(index, axis.step, axis.start + 0.5f);
        // Two floats carry the scale, as one would misplace the far end of a long axis.
        tt_f32 centre = tt_fma(position, tt_splat(scale), tt_scale_by(position, scale - (float)scale, -0.5f));
        tt_f32 first = tt_clamp(tt_floor(centre - (float)support) + 1.0f, 0, source_length - taps->count);
        tt_store_u32(taps->first + i, (tt_u32)tt_to_i32(first));
        tt_f32 total = tt_splat(0);
        for (int t = 0; t < taps->count; t++) {
            tt_f32 weight = tt_max((float)support - tt_abs(first + (float)t - centre), tt_splat(0));
            tt_store(taps->weights + t * taps->stride + i, weight);
            total += weight;
        }
        for (int t = 0; t < taps->count; t++) {
            float *weights = taps->weights + t * taps->stride + i;
            tt_store(weights, tt_load(weights) / total);
        }
    }
}

// The lowest index that results [start, end) read, and then the highest.
TT_INLINE int tt_lowest_tap(const tt_taps *taps, int start, int end) {
    return TT_MIN(taps->first[start], taps->first[end - 1]);
}

TT_INLINE int tt_highest_tap(const tt_taps *taps, int start, int end) {
    return TT_MAX(taps->first[start], taps->first[end - 1]) + taps->count - 1;
}

// Makes the commonest counts constants.
#define TT_FOR_TAP_COUNT(count, call)                                                                        \
    ((count) == 2   ? call(2)                                                                                \
     : (count) == 3 ? call(3)                                                                                \
     : (count) == 4 ? call(4)                                                                                \
     : (count) == 5 ? call(5)                                                                                \
                    : call(count))

// A row's weights serve this many vectors at once, which saves loading them for each.
#define TT_FILTER_BLOCK 4

// The weighted sum of the rows from `source` on, for result row `y`.
TT_INLINE void tt_sum_down(tt_dtype dtype, int vectors, const uint8_t *source, ptrdiff_t row_stride,
                           const tt_taps *taps, int y, tt_f32 sums[TT_FILTER_BLOCK]) {
    const ptrdiff_t vector_size = TT_LANES * tt_itemsize(dtype);
    const float *weight = taps->weights + y;
    for (int k = 0; k < vectors; k++)
        sums[k] = tt_load_as_float(source + k * vector_size, dtype) * *weight;
    for (int t = 1; t < taps->count; t++) {
        source += row_stride;
        weight += taps->stride;
        for (int k = 0; k < vectors; k++)
            sums[k] = tt_fma(tt_load_as_float(source + k * vector_size, dtype), tt_splat(*weight), sums[k]);
    }
}

// Makes result row `y` from `count` elements of a plane's rows. The dtype and the pixel step are constants.
// `spacing` is from one vector of the target to the next or, if pixels are sorted into planes, one plane to
// the next.
TT_INLINE void tt_sum_row(tt_dtype dtype, int step, const uint8_t *source, ptrdiff_t row_stride, tt_taps taps,
                          int y, ptrdiff_t count, float *target, ptrdiff_t spacing) {
    const int vectors = step == 1 ? TT_FILTER_BLOCK : step;
    const ptrdiff_t size = vectors * TT_LANES * tt_itemsize(dtype);
    // The rows that a later result is the first to need.
    int later = TT_MIN(y + 2, taps.length - 1);
    int advance = taps.first[later] - taps.first[TT_MAX(later - 1, 0)];
    int fresh = TT_MIN(abs(advance), taps.count);
    ptrdiff_t ahead =
        (taps.first[later] - taps.first[y] + (advance < 0 ? 0 : taps.count - fresh)) * row_stride;
    source += taps.first[y] * row_stride;
    for (ptrdiff_t at = 0; at < count; at += vectors * TT_LANES, source += size) {
        for (int t = 0; t < fresh; t++)
            for (int i = 0; i < size; i += 64)
                __builtin_prefetch(source + ahead + t * row_stride + i, 0, 2);
        tt_f32 sums[TT_FILTER_BLOCK];
        tt_sum_down(dtype, vectors, source, row_stride, &taps, y, sums);
        sums[3] = sums[vectors - 1];
        for (int k = 0; k < vectors; k++)
            tt_store(target + k * spacing,
                     step == 1 ? sums[k] : tt_permute4(sums, tt_lane_numbers() * step + k));
        target += step == 1 ? vectors * spacing : TT_LANES;
    }
}
