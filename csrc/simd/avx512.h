// AVX-512 with byte permutes (VBMI): Ice Lake, Zen 4 and later. scalar.h says what each function means.
#pragma once

#define TT_LANES 16
#define TT_PICKER_LANES 16
#define TT_STEERS_STORES true
#define TT_SMALL_CACHES false

typedef float tt_f32 __attribute__((vector_size(64)));
typedef int32_t tt_i32 __attribute__((vector_size(64)));
typedef uint32_t tt_u32 __attribute__((vector_size(64)));
typedef uint8_t tt_u8 __attribute__((vector_size(64)));
typedef __mmask16 tt_mask;

#include "simd/memory.h"
#include "simd/quads.h"

TT_INLINE tt_f32 tt_splat(float value) {
    return _mm512_set1_ps(value);
}

TT_INLINE tt_f32 tt_in_register(tt_f32 values) {
    __asm__("" : "+v"(values));
    return values;
}

TT_INLINE tt_f32 tt_fma(tt_f32 a, tt_f32 b, tt_f32 c) {
    return _mm512_fmadd_ps(a, b, c);
}

TT_INLINE tt_f32 tt_min(tt_f32 a, tt_f32 b) {
    return _mm512_min_ps(a, b);
}

TT_INLINE tt_f32 tt_max(tt_f32 a, tt_f32 b) {
    return _mm512_max_ps(a, b);
}

TT_INLINE tt_f32 tt_clamp(tt_f32 values, float low, float high) {
    return tt_min(tt_max(values, tt_splat(low)), tt_splat(high));
}

TT_INLINE tt_i32 tt_min_whole(tt_i32 a, tt_i32 b) {
    return (tt_i32)_mm512_min_epi32((__m512i)a, (__m512i)b);
}

TT_INLINE tt_i32 tt_max_whole(tt_i32 a, tt_i32 b) {
    return (tt_i32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}

TT_INLINE tt_f32 tt_sqrt(tt_f32 a) {
    return _mm512_sqrt_ps(a);
}

TT_INLINE tt_i32 tt_to_i32(tt_f32 a) {
    return (tt_i32)_mm512_cvtps_epi32(a);
}

TT_INLINE tt_f32 tt_to_f32(tt_i32 a) {
    return _mm512_cvtepi32_ps((__m512i)a);
}

TT_INLINE tt_i32 tt_dot_bytes(tt_u32 bytes, tt_u32 even, tt_u32 odd) {
    return (tt_i32)_mm512_madd_epi16((__m512i)(bytes & 0x00ff00ff), (__m512i)even) +
           (tt_i32)_mm512_madd_epi16(_mm512_srli_epi16((__m512i)bytes, 8), (__m512i)odd);
}

TT_INLINE tt_u32 tt_weigh_pairs(tt_u32 bytes, tt_u32 weights) {
    return (tt_u32)_mm512_maddubs_epi16((__m512i)bytes, (__m512i)weights);
}

TT_INLINE tt_u32 tt_scale_pairs(tt_u32 a, tt_u32 b) {
    return (tt_u32)_mm512_mulhrs_epi16((__m512i)a, (__m512i)b);
}

TT_INLINE tt_f32 tt_floor(tt_f32 a) {
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC);
}

TT_INLINE tt_f32 tt_round(tt_f32 a) {
    return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TT_INLINE tt_mask tt_less(tt_f32 a, tt_f32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
}

TT_INLINE tt_mask tt_equal(tt_f32 a, tt_f32 b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ);
}

TT_INLINE tt_mask tt_is_zero(tt_u32 a) {
    return _mm512_testn_epi32_mask((__m512i)a, (__m512i)a);
}

TT_INLINE bool tt_all(tt_mask mask) {
    return mask == 0xffff;
}

TT_INLINE tt_f32 tt_select(tt_mask mask, tt_f32 yes, tt_f32 no) {
    return _mm512_mask_blend_ps(mask, no, yes);
}

TT_INLINE tt_u32 tt_low_twice(tt_u32 a) {
    return (tt_u32)_mm512_shuffle_epi8((__m512i)a,
                                       _mm512_set4_epi32(0x0d0c0d0c, 0x09080908, 0x05040504, 0x01000100));
}

TT_INLINE tt_u32 tt_high_halves(tt_i32 a, tt_i32 b) {
    return (tt_u32)a >> 16 | ((tt_u32)b & 0xffff0000);
}

TT_INLINE tt_u32 tt_clamp_pairs(tt_u32 pairs, uint32_t low, uint32_t high) {
    return (tt_u32)_mm512_min_epi16(_mm512_max_epi16((__m512i)pairs, _mm512_set1_epi32(low)),
                                    _mm512_set1_epi32(high));
}

TT_INLINE tt_i32 tt_dot_pairs(tt_u32 pairs, int16_t first, int32_t second) {
    // The high half of `second` counts only in the high half of the sum.
    __m512i low = _mm512_set1_epi32((uint16_t)first | (uint32_t)second << 16);
    __m512i high = _mm512_set1_epi32(((uint32_t)second + 0x8000) & 0xffff0000);
    return (tt_i32)_mm512_add_epi32(_mm512_madd_epi16((__m512i)pairs, low),
                                    _mm512_mullo_epi16((__m512i)pairs, high));
}

TT_INLINE tt_u32 tt_tent_pairs(tt_i32 place) {
    __m512i distances = _mm512_abs_epi16((__m512i)(tt_low_twice((tt_u32)place) - 0x40000000));
    return (tt_u32)_mm512_subs_epu16(_mm512_set1_epi16(0x4000), distances);
}

TT_INLINE tt_i32 tt_load_u8(const uint8_t *source) {
    return (tt_i32)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)source));
}

TT_INLINE tt_i32 tt_load_u16(const uint8_t *source) {
    return (tt_i32)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)source));
}

TT_INLINE tt_f32 tt_load_halves(const uint8_t *source) {
    return _mm512_cvtph_ps(_mm256_loadu_si256((const void *)source));
}

TT_INLINE tt_u32 tt_zip_bytes(const uint8_t *even, const uint8_t *odd) {
    return (tt_u32)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)even)) |
           (tt_u32)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)odd)) << 8;
}

TT_INLINE void tt_store_u8(uint8_t *target, tt_i32 values) {
    _mm_storeu_si128((void *)target, _mm512_cvtepi32_epi8((__m512i)values));
}

TT_INLINE tt_u32 tt_pack_u8(const tt_i32 values[4]) {
    __m512i bytes = _mm512_packus_epi16(_mm512_packus_epi32((__m512i)values[0], (__m512i)values[1]),
                                        _mm512_packus_epi32((__m512i)values[2], (__m512i)values[3]));
    tt_i32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (tt_u32)_mm512_permutexvar_epi32((__m512i)order, bytes);
}

TT_INLINE void tt_store_u16(uint8_t *target, tt_i32 values) {
    _mm256_storeu_si256((void *)target, _mm512_cvtepi32_epi16((__m512i)values));
}

TT_INLINE tt_u32 tt_pack_u16(const tt_i32 values[2]) {
    __m512i packed = _mm512_packus_epi32((__m512i)values[0], (__m512i)values[1]);
    return (tt_u32)_mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), packed);
}

TT_INLINE tt_u32 tt_pack_high_bytes(const tt_u32 pairs[2]) {
    tt_u32 index = (tt_u32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x08080808 + 0x07050301;
    return (tt_u32)_mm512_permutex2var_epi8((__m512i)pairs[0], (__m512i)index, (__m512i)pairs[1]);
}

TT_INLINE tt_u32 tt_pack_halves(const tt_f32 values[2]) {
    __m512i low = _mm512_castsi256_si512(_mm512_cvtps_ph(values[0], _MM_FROUND_TO_NEAREST_INT));
    return (tt_u32)_mm512_inserti64x4(low, _mm512_cvtps_ph(values[1], _MM_FROUND_TO_NEAREST_INT), 1);
}

TT_INLINE void tt_stream(uint8_t *target, tt_u32 values) {
    _mm512_stream_si512((void *)target, (__m512i)values);
}

TT_INLINE tt_f32 tt_load_part(const float *source, int count) {
    return _mm512_maskz_loadu_ps((1u << count) - 1, source);
}

TT_INLINE void tt_store_part(float *target, tt_f32 values, int count) {
    _mm512_mask_storeu_ps(target, (1u << count) - 1, values);
}

TT_INLINE tt_f32 tt_permute(tt_f32 values, tt_i32 index) {
    return _mm512_permutexvar_ps((__m512i)index, values);
}

TT_INLINE tt_f32 tt_permute2(const tt_f32 values[2], tt_i32 index) {
    return _mm512_permutex2var_ps(values[0], (__m512i)index, values[1]);
}

TT_INLINE tt_f32 tt_permute4(const tt_f32 values[4], tt_i32 index) {
    tt_f32 low = tt_permute2(values, index), high = tt_permute2(values + 2, index);
    return tt_select(_mm512_test_epi32_mask((__m512i)index, _mm512_set1_epi32(32)), high, low);
}

TT_INLINE void tt_zip(tt_f32 a, tt_f32 b, tt_f32 zipped[2]) {
    tt_i32 index = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    zipped[0] = _mm512_permutex2var_ps(a, (__m512i)index, b);
    zipped[1] = _mm512_permutex2var_ps(a, (__m512i)(index + 8), b);
}

// The three planes take each place in turn, so one permute places a whole plane. Modulo 64, multiplying by 43
// divides by 3.
TT_INLINE void tt_zip3(int size, const tt_u32 planes[3], tt_u32 zipped[3]) {
    const tt_u8 bytes =
        (tt_u8)((tt_u32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} * 0x04040404 + 0x03020100);
    const tt_u8 places = bytes / (uint8_t)size;
    __m512i placed[3];
    for (uint8_t i = 0; i < 3; i++)
        placed[i] = _mm512_permutexvar_epi8(
            (__m512i)((places - i) * (uint8_t)(43 * size) + bytes % (uint8_t)size), (__m512i)planes[i]);
    for (int i = 0, first = 0; i < 3; i++, first += 64 / size) {
        __m512i mixed = placed[first % 3];
        for (uint8_t k = 1; k < 3; k++)
            mixed = _mm512_mask_blend_epi8(_mm512_cmpeq_epi8_mask((__m512i)(places % 3), _mm512_set1_epi8(k)),
                                           mixed, placed[(first + k) % 3]);
        zipped[i] = (tt_u32)mixed;
    }
}

// Transposes four vectors within each 128-bit block.
TT_INLINE void tt_transpose_blocks(tt_f32 rows[4]) {
    tt_f32 low01 = _mm512_unpacklo_ps(rows[0], rows[1]);
    tt_f32 high01 = _mm512_unpackhi_ps(rows[0], rows[1]);
    tt_f32 low23 = _mm512_unpacklo_ps(rows[2], rows[3]);
    tt_f32 high23 = _mm512_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm512_shuffle_ps(low01, low23, 0x44);
    rows[1] = _mm512_shuffle_ps(low01, low23, 0xee);
    rows[2] = _mm512_shuffle_ps(high01, high23, 0x44);
    rows[3] = _mm512_shuffle_ps(high01, high23, 0xee);
}

TT_INLINE void tt_transpose(tt_f32 rows[TT_LANES]) {
    for (int i = 0; i < 16; i += 4)
        tt_transpose_blocks(rows + i);
    for (int i = 0; i < 4; i++) {
        tt_f32 even01 = _mm512_shuffle_f32x4(rows[i], rows[i + 4], 0x88);
        tt_f32 odd01 = _mm512_shuffle_f32x4(rows[i], rows[i + 4], 0xdd);
        tt_f32 even23 = _mm512_shuffle_f32x4(rows[i + 8], rows[i + 12], 0x88);
        tt_f32 odd23 = _mm512_shuffle_f32x4(rows[i + 8], rows[i + 12], 0xdd);
        rows[i] = _mm512_shuffle_f32x4(even01, even23, 0x88);
        rows[i + 4] = _mm512_shuffle_f32x4(odd01, odd23, 0x88);
        rows[i + 8] = _mm512_shuffle_f32x4(even01, even23, 0xdd);
        rows[i + 12] = _mm512_shuffle_f32x4(odd01, odd23, 0xdd);
    }
}

typedef struct {
    __m512i index;
    int32_t window;
} tt_picker;

TT_INLINE tt_picker tt_make_picker(const int32_t offsets[TT_LANES]) {
    __m512i index = _mm512_loadu_si512(offsets);
    int32_t window = _mm512_reduce_min_epi32(index);
    return (tt_picker){_mm512_sub_epi32(index, _mm512_set1_epi32(window)), window};
}

TT_INLINE tt_i32 tt_pick_u8(const uint8_t *row, const tt_picker *picker, int shift) {
    __m512i window = _mm512_loadu_si512(row + picker->window);
    return (tt_i32)_mm512_maskz_permutexvar_epi8(0x1111111111111111, (__m512i)((tt_i32)picker->index + shift),
                                                 window);
}

TT_INLINE tt_i32 tt_pick_far_u8(const uint8_t *row, const tt_picker *picker, int shift, int channel) {
    const uint8_t *window = row + picker->window;
    return (tt_i32)_mm512_maskz_permutex2var_epi8(0x1111111111111111, _mm512_loadu_si512(window),
                                                  (__m512i)((tt_i32)picker->index + (shift + channel)),
                                                  _mm512_loadu_si512(window + 64));
}

TT_INLINE tt_i32 tt_pick_u16(const uint8_t *row, const tt_picker *picker, int shift) {
    const uint8_t *window = row + 2 * (ptrdiff_t)picker->window;
    return (tt_i32)_mm512_maskz_permutex2var_epi16(0x55555555, _mm512_loadu_si512(window),
                                                   (__m512i)((tt_i32)picker->index + shift),
                                                   _mm512_loadu_si512(window + 64));
}

TT_INLINE tt_u32 tt_pick_words(const uint8_t *row, const tt_picker *picker) {
    tt_u32 index = (tt_u32)picker->index * 0x01010101 + 0x03020100;
    return (tt_u32)_mm512_permutexvar_epi8((__m512i)index, _mm512_loadu_si512(row + picker->window));
}

TT_INLINE tt_picker tt_make_byte_picker(const int32_t offsets[4 * TT_LANES]) {
    int32_t window = tt_lowest(offsets, 4 * TT_LANES);
    tt_i32 index[4];
    for (int i = 0; i < 4; i++)
        index[i] = (tt_i32)tt_load_u32(offsets + i * TT_LANES) - window;
    return (tt_picker){(__m512i)tt_pack_u8(index), window};
}

TT_INLINE tt_u32 tt_pick_bytes(const uint8_t *row, const tt_picker *picker) {
    return (tt_u32)_mm512_permutexvar_epi8(picker->index, _mm512_loadu_si512(row + picker->window));
}

TT_INLINE tt_u32 tt_drop_top_bytes(tt_u32 words) {
    tt_u32 index = {0x04020100, 0x09080605, 0x0e0d0c0a, 0x14121110, 0x19181615, 0x1e1d1c1a,
                    0x24222120, 0x29282625, 0x2e2d2c2a, 0x34323130, 0x39383635, 0x3e3d3c3a};
    return (tt_u32)_mm512_permutexvar_epi8((__m512i)index, (__m512i)words);
}

TT_INLINE void tt_store_planes(uint8_t *target, ptrdiff_t stride, int count, tt_u32 words) {
    for (int i = 0; i < count; i++)
        tt_store_u8(target + i * stride, (tt_i32)(words >> 8 * i));
}

TT_INLINE tt_u32 tt_look_up_bytes(const uint8_t table[256], tt_u32 bytes) {
    __m512i halves[2];
    for (int i = 0; i < 2; i++)
        halves[i] = _mm512_permutex2var_epi8(_mm512_loadu_si512(table + 128 * i), (__m512i)bytes,
                                             _mm512_loadu_si512(table + 128 * i + 64));
    return (tt_u32)_mm512_mask_blend_epi8(_mm512_movepi8_mask((__m512i)bytes), halves[0], halves[1]);
}

// Makes a load happen here, so that each offset is dead before the next is read and one register serves all.
TT_INLINE __m512i tt_loaded(__m512i values) {
    __asm__ volatile("" : "+v"(values));
    return values;
}

TT_INLINE tt_u32 tt_gather_words(const uint8_t *table, const int32_t entries[TT_LANES], ptrdiff_t size) {
    // Plain loads beat the gather instruction on AMD, and on Intel with the Downfall microcode.
    __m512i lanes[4];
    for (int i = 0; i < 4; i++) {
        lanes[i] = tt_loaded(_mm512_set1_epi32(tt_load_word(table + size * entries[4 * i])));
        for (int k = 1; k < 4; k++)
            lanes[i] = tt_loaded(_mm512_mask_set1_epi32(lanes[i], 0x1111 << k,
                                                        tt_load_word(table + size * entries[4 * i + k])));
    }
    __m512i low = _mm512_mask_blend_epi64(0xcc, lanes[0], lanes[1]);
    __m512i high = _mm512_mask_blend_epi64(0xcc, lanes[2], lanes[3]);
    return (tt_u32)_mm512_mask_blend_epi64(0xf0, low, high);
}

TT_INLINE tt_u32 tt_gather(int size, int planes, const uint8_t *table, ptrdiff_t plane_stride,
                           const int32_t entries[TT_LANES], ptrdiff_t spacing) {
    if (size == 4)
        return tt_gather_words(table, entries, spacing);
    __m128i quads[4];
    for (int i = 0; i < 4; i++) {
        ptrdiff_t offsets[4];
        for (int k = 0; k < 4; k++)
            offsets[k] = spacing * entries[4 * i + k];
        __m128i quad = (__m128i)tt_gather_quad(size, planes, table, plane_stride, offsets);
        __asm__ volatile("" : "+v"(quad));
        quads[i] = quad;
    }
    return (tt_u32)_mm512_inserti64x4(_mm512_castsi256_si512(_mm256_set_m128i(quads[1], quads[0])),
                                      _mm256_set_m128i(quads[3], quads[2]), 1);
}

// Each 128 bits of `rows` belong to one lane.
TT_INLINE void tt_sort_blocks(tt_f32 rows[4], const uint32_t order[4], tt_u32 words[4]) {
    for (int i = 0; order && i < 4; i++)
        rows[i] = (tt_f32)_mm512_shuffle_epi8((__m512i)rows[i],
                                              _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)order)));
    tt_transpose_blocks(rows);
    for (int i = 0; i < 4; i++)
        words[i] = (tt_u32)rows[i];
}

TT_INLINE void tt_gather_blocks(const uint8_t *table, const int32_t offsets[TT_LANES], tt_f32 rows[4]) {
    for (int i = 0; i < 4; i++) {
        __m512i blocks = _mm512_castsi128_si512(_mm_loadu_si128((const void *)(table + offsets[i])));
        blocks = _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)(table + offsets[i + 4])), 1);
        blocks = _mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)(table + offsets[i + 8])), 2);
        rows[i] =
            (tt_f32)_mm512_inserti32x4(blocks, _mm_loadu_si128((const void *)(table + offsets[i + 12])), 3);
    }
}

TT_INLINE void tt_gather_halves(const uint8_t *first, const uint8_t *second, const int32_t offsets[TT_LANES],
                                const uint32_t order[4], tt_u32 words[4]) {
    tt_f32 rows[4];
    for (int i = 0; i < 4; i++) {
        __m512i low = tt_loaded(_mm512_set1_epi64(tt_load_long(first + offsets[i])));
        __m512i high = tt_loaded(_mm512_set1_epi64(tt_load_long(second + offsets[i])));
        for (int k = 1; k < 4; k++) {
            low =
                tt_loaded(_mm512_mask_set1_epi64(low, 3 << 2 * k, tt_load_long(first + offsets[i + 4 * k])));
            high = tt_loaded(
                _mm512_mask_set1_epi64(high, 3 << 2 * k, tt_load_long(second + offsets[i + 4 * k])));
        }
        rows[i] = (tt_f32)_mm512_unpacklo_epi64(low, high);
    }
    tt_sort_blocks(rows, order, words);
}
