// The producer for separable filters in general, such as shrinking and wide blurs.
// It works on one vector's worth of rows at a time and transposes between the passes, so that both are
// plain multiply-adds of whole vectors, whatever the scale, the layout and the number of taps.
#pragma once

// Triangle weights on half-pixel centres. The taps that fall outside the source are dropped.
static void tt_plan_triangle_kernel(const tt_taps *taps, tt_axis axis, int source_length, double scale,
                                    double support) {
    for (int i = 0; i < taps->stride; i += TT_LANES) {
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

// A row's weights serve this many vectors at once, which saves loading them for each.
#define TT_FILTER_BLOCK 4

// Filters `vectors` vectors of the rows that make result rows `top` onwards; that and the dtype are
// constants.
TT_INLINE void tt_filter_block(tt_dtype dtype, int vectors, const uint8_t *column, ptrdiff_t row_stride,
                               const tt_taps *taps, int top, float *transposed) {
    tt_f32 filtered[TT_FILTER_BLOCK][TT_LANES];
    const ptrdiff_t vector_size = TT_LANES * tt_itemsize(dtype);
    int rows = TT_MIN(TT_LANES, taps->length - top);
    for (int i = 0; i < rows; i++) {
        const uint8_t *source = column + taps->first[top + i] * row_stride;
        const float *weight = taps->weights + top + i;
        tt_f32 sums[TT_FILTER_BLOCK];
        for (int k = 0; k < vectors; k++)
            sums[k] = tt_load_as_float(source + k * vector_size, dtype) * *weight;
        for (int t = 1; t < taps->count; t++) {
            source += row_stride;
            weight += taps->stride;
            for (int k = 0; k < vectors; k++)
                sums[k] =
                    tt_fma(tt_load_as_float(source + k * vector_size, dtype), tt_splat(*weight), sums[k]);
        }
        for (int k = 0; k < vectors; k++)
            filtered[k][i] = sums[k];
    }
    for (int i = rows; i < TT_LANES; i++)
        for (int k = 0; k < vectors; k++)
            filtered[k][i] = tt_splat(0);
    for (int k = 0; k < vectors; k++) {
        tt_f32 square[TT_LANES];
        for (int i = 0; i < TT_LANES; i++)
            square[i] = filtered[k][i];
        tt_transpose(square);
        for (int i = 0; i < TT_LANES; i++)
            tt_store(transposed + (k * TT_LANES + i) * TT_LANES, square[i]);
    }
}

// Filters elements [start, end) of the rows that make result rows `top` onwards.
TT_INLINE void tt_filter_rows(tt_dtype dtype, const uint8_t *plane, ptrdiff_t row_stride, tt_taps taps,
                              int top, ptrdiff_t start, ptrdiff_t end, float *transposed) {
    // The hardware does not follow this many short streams, so ask for the next group's rows.
    int last = taps.first[top + TT_LANES - 1];
    int next = taps.first[TT_MIN(top + 2 * TT_LANES, taps.length) - 1];
    int ahead_from = next > last ? last + taps.count : next;
    int ahead_to = next > last ? next + taps.count : last;
    bool skips_rows = abs(next - last) > taps.count * TT_LANES;
    for (ptrdiff_t i = start, fetched = start, vectors; i < end; i += vectors * TT_LANES) {
        const uint8_t *column = plane + i * tt_itemsize(dtype);
        float *target = transposed + (i - start) * TT_LANES;
        vectors = end - i > (TT_FILTER_BLOCK - 1) * TT_LANES ? TT_FILTER_BLOCK : end - i > TT_LANES ? 2 : 1;
        for (; !skips_rows && fetched < i + vectors * TT_LANES; fetched += 64 / tt_itemsize(dtype))
            for (int row = ahead_from; row < ahead_to; row++)
                __builtin_prefetch(plane + fetched * tt_itemsize(dtype) + row * row_stride, 0, 2);
        if (vectors == TT_FILTER_BLOCK)
            tt_filter_block(dtype, TT_FILTER_BLOCK, column, row_stride, &taps, top, target);
        else if (vectors == 2)
            tt_filter_block(dtype, 2, column, row_stride, &taps, top, target);
        else
            tt_filter_block(dtype, 1, column, row_stride, &taps, top, target);
    }
}

// For each lane's result index, the weighted sum of the vectors that lie `step` bytes apart from its source.
TT_INLINE void tt_sum_taps(const uint8_t *base, const ptrdiff_t sources[TT_LANES], ptrdiff_t step,
                           const tt_taps *taps, int index, tt_f32 sums[TT_LANES]) {
    const float *weights = taps->weights + index;
    for (int i = 0; i < TT_LANES; i++)
        sums[i] = tt_load(base + sources[i]) * weights[i];
    for (int t = 1; t < taps->count; t++) {
        base += step;
        weights += taps->stride;
        for (int i = 0; i < TT_LANES; i++)
            sums[i] = tt_fma(tt_load(base + sources[i]), tt_splat(weights[i]), sums[i]);
    }
    tt_transpose(sums);
}

// Makes `rows` rows of the channels [channel, channel + count), which `transposed` holds interleaved.
TT_INLINE void tt_filter_columns(tt_dtype dtype, const float *transposed, int first_column, int pixel_step,
                                 tt_taps taps, tt_band band, int channel, int count, int y, int rows) {
    ptrdiff_t step = pixel_step * sizeof(tt_f32);
    for (int x = 0; x < band.width; x += TT_LANES) {
        ptrdiff_t sources[TT_LANES];
        for (int i = 0; i < TT_LANES; i++)
            sources[i] = (taps.first[x + i] - first_column) * step;
        for (int k = 0; k < count; k++) {
            tt_f32 sums[TT_LANES];
            tt_sum_taps((const uint8_t *)(transposed + k * TT_LANES), sources, step, &taps, x, sums);
            uint8_t *target =
                (uint8_t *)band.data +
                ((channel + k) * band.plane_stride + (ptrdiff_t)y * band.width + x) * tt_itemsize(dtype);
            float gain = tt_gain(band.scaling, channel + k);
            float bias = tt_bias(band.scaling, channel + k);
#pragma GCC unroll 16
            for (int i = 0; i < TT_LANES; i++) {
                // The next group's results, which these strides hide from the hardware.
                if (dtype == TT_FLOAT && band.distance != TT_STREAMED)
                    __builtin_prefetch((float *)target + (ptrdiff_t)(i + TT_MAX_LANES) * band.width, 0, 2);
                if (i < rows)
                    tt_put(dtype, target, (ptrdiff_t)i * band.width,
                           dtype == TT_FLOAT ? tt_scale_by(sums[i], gain, bias) : sums[i], band.width - x,
                           band.distance == TT_STREAMED ? TT_STREAMED : TT_NEAR);
            }
        }
    }
}

// The band starts at a multiple of TT_MAX_LANES rows.
static void tt_filter_kernel(const tt_view *view, const tt_filter *filter, const tt_band *band) {
    const int32_t *columns = filter->columns.first;
    int first_column = TT_MIN(columns[0], columns[band->width - 1]);
    int last_column = TT_MAX(columns[0], columns[band->width - 1]) + filter->columns.count - 1;
    int together = tt_is_packed(view) ? band->channels : 1;
    ptrdiff_t start = (ptrdiff_t)first_column * view->pixel_step;
    ptrdiff_t end = (ptrdiff_t)last_column * view->pixel_step + together;
    for (int channel = 0; channel < band->channels; channel += together) {
        const uint8_t *plane = view->data + channel * view->channel_stride;
        for (int y = 0; y < band->rows; y += TT_LANES) {
            TT_FOR_DTYPE(view->dtype, tt_filter_rows, plane, view->row_stride, filter->rows, band->top + y,
                         start, end, filter->buffer);
            TT_FOR_DTYPE(band->dtype, tt_filter_columns, filter->buffer, first_column, view->pixel_step,
                         filter->columns, *band, channel, together, y, band->rows - y);
        }
    }
}
