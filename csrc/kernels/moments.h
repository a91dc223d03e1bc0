// Sums each column of stored values, and their squares, in double precision. Nothing past them is read.
#pragma once

#define TT_MOMENT_BLOCK 512

// Adds columns [from, to) of a row.
static void tt_add_values(const uint8_t *row, tt_dtype dtype, ptrdiff_t from, ptrdiff_t to,
                          tt_moments totals) {
    for (; from < to; from += TT_MOMENT_BLOCK) {
        int size = TT_MIN(TT_MOMENT_BLOCK, to - from);
        double wide[TT_MOMENT_BLOCK];
        const uint8_t *values = row + from * tt_itemsize(dtype);
        // Compilers do not vectorise the widening of halves.
        dtype == TT_HALF ? tt_convert_kernel(values, dtype, wide, TT_DOUBLE, size)
                         : tt_widen(values, dtype, wide, size);
        const double *restrict origins = totals.origins + from;
        double *restrict sums = totals.sums + from, *restrict squares = totals.squares + from;
        for (int i = 0; i < size; i++) {
            double distance = wide[i] - origins[i];
            sums[i] += distance;
            squares[i] += distance * distance;
        }
    }
}

// Adds a vector of columns, in the rows that have all of them. The sums are exact, so every target agrees.
static void tt_add_bytes(tt_tables tables, ptrdiff_t column, tt_moments totals) {
    typedef uint16_t tt_pairs __attribute__((vector_size(sizeof(tt_u32))));
    // Words are summed whole and shifted. Their parts are told apart afterwards, which saves masking them.
    tt_u32 sums[4] = {0}, squares[4] = {0};
    double count = 0;
    for (const uint8_t *table = tables.data; tables.count--; table += tables.stride) {
        ptrdiff_t rows = (tables.length - column - (ptrdiff_t)sizeof(tt_u32) + tables.width) / tables.width;
        count += rows;
        for (const uint8_t *bytes = table + column; rows--; bytes += tables.width) {
            __builtin_prefetch(bytes + tables.ahead, 0, 2);
            tt_u32 words = tt_load_u32(bytes);
            for (int i = 0; i < 4; i++)
                sums[i] += words >> 8 * i;
            for (int i = 0; i < 2; i++) {
                tt_pairs levels = i ? (tt_pairs)words >> 8 : (tt_pairs)words & 0xff;
                squares[i] += (tt_u32)(levels * levels);
                squares[i + 2] += (tt_u32)(levels * levels) >> 16;
            }
        }
    }
    for (int i = 0; i < 4; i++) {
        uint32_t lanes[2][TT_LANES];
        tt_store_u32(lanes[0], i < 3 ? sums[i] - (sums[i + 1] << 8) : sums[i]);
        tt_store_u32(lanes[1], i < 2 ? squares[i] - (squares[i + 2] << 16) : squares[i]);
        for (ptrdiff_t lane = 0, at = column + i; lane < TT_LANES; lane++, at += 4) {
            double origin = totals.origins[at], sum = lanes[0][lane];
            totals.sums[at] += sum - origin * count;
            totals.squares[at] += lanes[1][lane] - origin * (2 * sum - origin * count);
        }
    }
}

static void tt_moments_kernel(const tt_tables *tables, const tt_moments *totals) {
    const ptrdiff_t itemsize = tt_itemsize(tables->dtype);
    const ptrdiff_t whole = tables->dtype == TT_UINT8 ? -(ptrdiff_t)sizeof(tt_u32) : 0;
    for (ptrdiff_t column = 0; column < (TT_MIN(tables->width, tables->length) & whole);
         column += sizeof(tt_u32))
        tt_add_bytes(*tables, column, *totals);
    for (ptrdiff_t i = 0; i < tables->count; i++)
        for (ptrdiff_t at = 0; at < tables->length; at += tables->width) {
            ptrdiff_t end = TT_MIN(tables->width, tables->length - at);
            if ((end & whole) < end)
                tt_add_values(tables->data + i * tables->stride + at * itemsize, tables->dtype, end & whole,
                              end, *totals);
        }
}
