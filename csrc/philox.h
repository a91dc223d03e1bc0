// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011), on several counters side by side.
#pragma once

#include "dtype.h"

// Turns `count` counters into blocks of random words, in place. Word w of each is at words[w * count].
// `count` is a constant, so that compilers unroll or vectorise the loop over it.
TT_INLINE void tt_philox(uint32_t *words, int count, uint64_t seed) {
    for (int i = 0; i < count; i++) {
        uint32_t a = words[i], b = words[count + i], c = words[2 * count + i], d = words[3 * count + i];
#pragma GCC unroll 10
        for (uint32_t round = 0; round < 10; round++) {
            uint64_t first = (uint64_t)a * 0xd2511f53;
            uint64_t second = (uint64_t)c * 0xcd9e8d57;
            a = (uint32_t)(second >> 32) ^ b ^ ((uint32_t)seed + round * 0x9e3779b9);
            b = (uint32_t)second;
            c = (uint32_t)(first >> 32) ^ d ^ ((uint32_t)(seed >> 32) + round * 0xbb67ae85);
            d = (uint32_t)first;
        }
        words[i] = a;
        words[count + i] = b;
        words[2 * count + i] = c;
        words[3 * count + i] = d;
    }
}
