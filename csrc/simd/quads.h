// Gathers four lanes, by the inserts that every vector target has.
#pragma once

typedef uint32_t tt_quad __attribute__((vector_size(16)));

// The parameters are tt_gather's, but for the offsets, which are in bytes.
TT_INLINE tt_quad tt_gather_quad(int size, int planes, const uint8_t *table, ptrdiff_t plane_stride,
                                 const ptrdiff_t offsets[4]) {
    uint8_t bytes __attribute__((vector_size(16))) = {0};
    int16_t shorts __attribute__((vector_size(16))) = {0};
    tt_quad words = {0};
#pragma GCC unroll 4
    for (int k = 0; k < planes; k++, table += plane_stride) {
        // Or gcc adds the stride to each offset.
        if (k)
            __asm__("" : "+r"(table));
#pragma GCC unroll 4
        for (int i = 0; i < 4; i++)
            if (size == 1)
                bytes[4 * i + k] = table[offsets[i]];
            else if (size == 2)
                shorts[2 * i] = tt_load_short(table + offsets[i]);
            else
                words[i] = tt_load_word(table + offsets[i]);
    }
    return size == 1 ? (tt_quad)bytes : size == 2 ? (tt_quad)shorts : words;
}
