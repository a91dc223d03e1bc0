// Copying rows by index. A call to memcpy would cost more than a short row does, and see tt_copy_bytes.
#pragma once

// Rows this long are copied faster than the hardware fetches their places.
#define TT_FETCHED_ROW 1024

// `piece` is a constant.
TT_INLINE void tt_move(size_t piece, const uint8_t *source, uint8_t *target) {
    if (piece < sizeof(tt_u32))
        memcpy(target, source, piece);
    for (size_t at = 0; at + sizeof(tt_u32) <= piece; at += sizeof(tt_u32))
        tt_store_u32(target + at, tt_load_u32(source + at));
}

TT_INLINE void tt_stream_line(const uint8_t *source, uint8_t *target) {
    for (size_t at = 0; at < 64; at += sizeof(tt_u32))
        tt_stream(target + at, tt_load_u32(source + at));
}

// For rows of at least `piece` bytes, and fewer than twice that. The last piece overlaps.
TT_INLINE void tt_move_rows(ptrdiff_t piece, const uint8_t *source, ptrdiff_t stride, const int64_t *rows,
                            int count, ptrdiff_t size, uint8_t *target) {
    if (size == piece) {
#pragma GCC unroll 4
        for (int i = 0; i < count; i++)
            tt_move(piece, source + rows[i] * stride, target + i * piece);
        return;
    }
    for (int i = 0; i < count; i++, target += size) {
        const uint8_t *row = source + rows[i] * stride;
        tt_move(piece, row, target);
        tt_move(piece, row + size - piece, target + size - piece);
    }
}

// For a line or more.
TT_INLINE void tt_move_lines(const uint8_t *source, uint8_t *target, ptrdiff_t size) {
    tt_move(64, source, target);
    // Stores that straddle cache lines cost double.
    for (ptrdiff_t at = 64 - (uintptr_t)target % 64; at < size - 64; at += 64) {
        if (TT_STEERS_STORES && size >= TT_FETCHED_ROW)
            __builtin_prefetch(target + at + 1024);
        tt_move(64, source + at, target + at);
    }
    tt_move(64, source + size - 64, target + size - 64);
}

// Rows follow on from each other, so the line where two meet is put together first. They are longer than a
// line.
static void tt_stream_rows_kernel(const uint8_t *source, ptrdiff_t stride, const int64_t *rows, int count,
                                  ptrdiff_t size, uint8_t *target) {
    uint8_t seam[128];
    for (int i = 0; i < count; i++, target += size) {
        const uint8_t *row = source + rows[i] * stride;
        const uint8_t *next = source + rows[TT_MIN(i + 1, count - 1)] * stride;
        ptrdiff_t at = -(uintptr_t)target % 64;
        tt_move(64, row, seam + 64);
        if (i == 0)
            memcpy(target, row, at);
        else if (at)
            tt_stream_line(seam + at, target + at - 64);
        for (ptrdiff_t lead = TT_MIN(size, TT_PREFETCH_BYTES); at + 64 <= size; at += 64) {
            __builtin_prefetch(at + lead < size ? row + at + lead : next + (at + lead - size), 0, 2);
            tt_stream_line(row + at, target + at);
        }
        tt_move(64, row + size - 64, seam);
        if (i == count - 1)
            memcpy(target + at, row + at, size - at);
    }
}

// Copies the first `size` bytes of each row, and reads no others.
static void tt_copy_rows_kernel(const uint8_t *source, ptrdiff_t stride, const int64_t *rows, int count,
                                ptrdiff_t size, uint8_t *target) {
    if (size >= 128) {
        for (int i = 0; i < count; i++)
            tt_move_lines(source + rows[i] * stride, target + i * size, size);
        return;
    }
#define TT_MOVE(piece) tt_move_rows(piece, source, stride, rows, count, size, target)
    size >= 64   ? TT_MOVE(64)
    : size >= 32 ? TT_MOVE(32)
    : size >= 16 ? TT_MOVE(16)
    : size >= 8  ? TT_MOVE(8)
    : size >= 4  ? TT_MOVE(4)
    : size >= 2  ? TT_MOVE(2)
                 : TT_MOVE(1);
}
