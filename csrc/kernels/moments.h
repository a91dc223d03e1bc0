// Means and spreads of stored values, in double precision.
#pragma once

// Every target keeps this many running sums, so that all add in one order.
#define TT_MOMENT_LANES 16
#define TT_MOMENT_BLOCK 512

typedef double tt_doubles __attribute__((vector_size(TT_LANES == 1 ? 16 : sizeof(tt_f32))));
#define TT_MOMENT_VECTORS (int)(TT_MOMENT_LANES * sizeof(double) / sizeof(tt_doubles))

typedef struct {
    double sums[TT_MOMENT_LANES], squares[TT_MOMENT_LANES];
} tt_moments;

// Distances count from one of the values. A plain sum of squares would cancel where the mean dwarfs the
// spread.
static void tt_add_values(const uint8_t *source, tt_dtype dtype, ptrdiff_t count, double origin,
                          tt_moments *totals) {
    for (ptrdiff_t start = 0; start < count; start += TT_MOMENT_BLOCK) {
        int size = TT_MIN(TT_MOMENT_BLOCK, count - start);
        double wide[TT_MOMENT_BLOCK];
        tt_widen(source + start * tt_itemsize(dtype), dtype, wide, size);
        for (; size % TT_MOMENT_LANES; size++)
            wide[size] = origin;
        tt_doubles sums[TT_MOMENT_VECTORS], squares[TT_MOMENT_VECTORS];
        memcpy(sums, totals->sums, sizeof sums);
        memcpy(squares, totals->squares, sizeof squares);
        for (int at = 0; at < size; at += TT_MOMENT_LANES)
            for (int i = 0; i < TT_MOMENT_VECTORS; i++) {
                tt_doubles distances;
                memcpy(&distances, (uint8_t *)(wide + at) + i * sizeof distances, sizeof distances);
                distances -= origin;
                sums[i] += distances;
                squares[i] += distances * distances;
            }
        memcpy(totals->sums, sums, sizeof sums);
        memcpy(totals->squares, squares, sizeof squares);
    }
}

// The same for as many bytes as fill whole vectors on every target, whose count it gives. Integers sum them
// exactly.
static ptrdiff_t tt_add_bytes(const uint8_t *source, ptrdiff_t count, double origin, tt_moments *totals) {
    const tt_u32 ones = (tt_u32){0} + 0x10001;
    count &= -(ptrdiff_t)(4 * TT_MAX_LANES);
    // The squares of this many bytes fit 31 bits.
    for (ptrdiff_t start = 0, end; start < count; start = end) {
        end = TT_MIN(start + 32768, count);
        tt_i32 sums = {0}, squares = {0};
        for (ptrdiff_t at = start; at < end; at += sizeof(tt_u32)) {
            tt_u32 bytes = tt_load_u32(source + at);
            sums += tt_dot_bytes(bytes, ones, ones);
            squares += tt_dot_bytes(bytes, bytes & 0x00ff00ff, bytes >> 8 & 0x00ff00ff);
        }
        int32_t lanes[2][TT_LANES], sum = 0, square = 0;
        tt_store_u32(lanes[0], (tt_u32)sums);
        tt_store_u32(lanes[1], (tt_u32)squares);
        for (int i = 0; i < TT_LANES; i++) {
            sum += lanes[0][i];
            square += lanes[1][i];
        }
        totals->sums[0] += sum - origin * (end - start);
        totals->squares[0] += square - origin * (2.0 * sum - origin * (end - start));
    }
    return count;
}

// Writes each channel's mean, and then each one's sum of squared distances from it.
static void tt_moments_kernel(const uint8_t *values, tt_dtype dtype, ptrdiff_t count, ptrdiff_t channels,
                              ptrdiff_t length, double *results) {
    const ptrdiff_t size = length * tt_itemsize(dtype);
    for (ptrdiff_t channel = 0; channel < channels; channel++) {
        tt_moments totals = {{0}, {0}};
        double origin, sum = 0, squares = 0;
        tt_widen(values + channel * size, dtype, &origin, 1);
        origin = isfinite(origin) ? origin : 0;
        for (ptrdiff_t sample = 0; sample < count; sample++) {
            const uint8_t *run = values + (sample * channels + channel) * size;
            ptrdiff_t done = dtype == TT_UINT8 ? tt_add_bytes(run, length, origin, &totals) : 0;
            if (done < length)
                tt_add_values(run + done, dtype, length - done, origin, &totals);
        }
        for (int i = 0; i < TT_MOMENT_LANES; i++) {
            sum += totals.sums[i];
            squares += totals.squares[i];
        }
        double shift = sum / (count * length);
        results[channel] = origin + shift;
        results[channels + channel] = squares - sum * shift;
    }
}
