// AVX2 with FMA and F16C. scalar.h says what each function means.
#pragma once

#define TT_LANES 8
#define TT_PICKER_LANES 4
#define TT_STEERS_STORES true
#define TT_SMALL_CACHES true

typedef float tt_f32 __attribute__((vector_size(32)));
typedef int32_t tt_i32 __attribute__((vector_size(32)));
typedef uint32_t tt_u32 __attribute__((vector_size(32)));
typedef uint8_t tt_u8 __attribute__((vector_size(32)));
typedef __m256 tt_mask;

#include "simd/memory.h"
#include "simd/quads.h"

TT_INLINE tt_f32 tt_splat(float value) {
    return _mm256_set1_ps(value);
}

TT_INLINE tt_f32 tt_in_register(tt_f32 values) {
    __asm__("" : "+v"(values));
    return values;
}

TT_INLINE tt_f32 tt_fma(tt_f32 a, tt_f32 b, tt_f32 c) {
    return _mm256_fmadd_ps(a, b, c);
}

TT_INLINE tt_f32 tt_min(tt_f32 a, tt_f32 b) {
    return _mm256_min_ps(a, b);
}

TT_INLINE tt_f32 tt_max(tt_f32 a, tt_f32 b) {
    return _mm256_max_ps(a, b);
}

TT_INLINE tt_f32 tt_clamp(tt_f32 values, float low, float high) {
    return tt_min(tt_max(values, tt_splat(low)), tt_splat(high));
}

TT_INLINE tt_i32 tt_min_whole(tt_i32 a, tt_i32 b) {
    return (tt_i32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}

TT_INLINE tt_i32 tt_max_whole(tt_i32 a, tt_i32 b) {
    return (tt_i32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}

TT_INLINE tt_f32 tt_sqrt(tt_f32 a) {
    return _mm256_sqrt_ps(a);
}

TT_INLINE tt_i32 tt_to_i32(tt_f32 a) {
    return (tt_i32)_mm256_cvtps_epi32(a);
}

TT_INLINE tt_f32 tt_to_f32(tt_i32 a) {
    return _mm256_cvtepi32_ps((__m256i)a);
}

TT_INLINE tt_i32 tt_dot_bytes(tt_u32 bytes, tt_u32 even, tt_u32 odd) {
    return (tt_i32)_mm256_madd_epi16((__m256i)(bytes & 0x00ff00ff), (__m256i)even) +
           (tt_i32)_mm256_madd_epi16(_mm256_srli_epi16((__m256i)bytes, 8), (__m256i)odd);
}

TT_INLINE tt_u32 tt_weigh_pairs(tt_u32 bytes, tt_u32 weights) {
    return (tt_u32)_mm256_maddubs_epi16((__m256i)bytes, (__m256i)weights);
}

TT_INLINE tt_u32 tt_scale_pairs(tt_u32 a, tt_u32 b) {
    return (tt_u32)_mm256_mulhrs_epi16((__m256i)a, (__m256i)b);
}

TT_INLINE tt_f32 tt_floor(tt_f32 a) {
    return _mm256_floor_ps(a);
}

TT_INLINE tt_f32 tt_round(tt_f32 a) {
    return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
}

TT_INLINE tt_mask tt_less(tt_f32 a, tt_f32 b) {
    return _mm256_cmp_ps(a, b, _CMP_LT_OQ);
}

TT_INLINE tt_mask tt_equal(tt_f32 a, tt_f32 b) {
    return _mm256_cmp_ps(a, b, _CMP_EQ_OQ);
}

TT_INLINE tt_mask tt_is_zero(tt_u32 a) {
    return (tt_mask)(a == 0);
}

TT_INLINE bool tt_all(tt_mask mask) {
    return _mm256_movemask_ps(mask) == 0xff;
}

TT_INLINE tt_f32 tt_select(tt_mask mask, tt_f32 yes, tt_f32 no) {
    return _mm256_blendv_ps(no, yes, mask);
}

TT_INLINE tt_u32 tt_low_twice(tt_u32 a) {
    return (tt_u32)_mm256_shuffle_epi8((__m256i)a, _mm256_broadcastsi128_si256(_mm_set_epi32(
                                                       0x0d0c0d0c, 0x09080908, 0x05040504, 0x01000100)));
}

TT_INLINE tt_u32 tt_high_halves(tt_i32 a, tt_i32 b) {
    return (tt_u32)_mm256_blend_epi16((__m256i)((tt_u32)a >> 16), (__m256i)b, 0xaa);
}

TT_INLINE tt_u32 tt_clamp_pairs(tt_u32 pairs, uint32_t low, uint32_t high) {
    return (tt_u32)_mm256_min_epi16(_mm256_max_epi16((__m256i)pairs, _mm256_set1_epi32(low)),
                                    _mm256_set1_epi32(high));
}

TT_INLINE tt_i32 tt_dot_pairs(tt_u32 pairs, int16_t first, int32_t second) {
    // The high half of `second` counts only in the high half of the sum.
    __m256i low = _mm256_set1_epi32((uint16_t)first | (uint32_t)second << 16);
    __m256i high = _mm256_set1_epi32(((uint32_t)second + 0x8000) & 0xffff0000);
    return (tt_i32)_mm256_add_epi32(_mm256_madd_epi16((__m256i)pairs, low),
                                    _mm256_mullo_epi16((__m256i)pairs, high));
}

TT_INLINE tt_u32 tt_tent_pairs(tt_i32 place) {
    __m256i distances = _mm256_abs_epi16((__m256i)(tt_low_twice((tt_u32)place) - 0x40000000));
    return (tt_u32)_mm256_subs_epu16(_mm256_set1_epi16(0x4000), distances);
}

TT_INLINE tt_i32 tt_load_u8(const uint8_t *source) {
    return (tt_i32)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)source));
}

TT_INLINE tt_i32 tt_load_u16(const uint8_t *source) {
    return (tt_i32)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)source));
}

TT_INLINE tt_f32 tt_load_halves(const uint8_t *source) {
    return _mm256_cvtph_ps(_mm_loadu_si128((const void *)source));
}

TT_INLINE tt_u32 tt_zip_bytes(const uint8_t *even, const uint8_t *odd) {
    return (tt_u32)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)even)) |
           (tt_u32)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)odd)) << 8;
}

TT_INLINE __m128i tt_narrow(tt_i32 values) {
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)values),
                            _mm256_extracti128_si256((__m256i)values, 1));
}

TT_INLINE void tt_store_u8(uint8_t *target, tt_i32 values) {
    __m128i halves = tt_narrow(values);
    _mm_storel_epi64((void *)target, _mm_packus_epi16(halves, halves));
}

TT_INLINE tt_u32 tt_pack_u8(const tt_i32 values[4]) {
    __m256i bytes = _mm256_packus_epi16(_mm256_packus_epi32((__m256i)values[0], (__m256i)values[1]),
                                        _mm256_packus_epi32((__m256i)values[2], (__m256i)values[3]));
    return (tt_u32)_mm256_permutevar8x32_epi32(bytes, (__m256i)(tt_i32){0, 4, 1, 5, 2, 6, 3, 7});
}

TT_INLINE void tt_store_u16(uint8_t *target, tt_i32 values) {
    _mm_storeu_si128((void *)target, tt_narrow(values));
}

TT_INLINE tt_u32 tt_pack_u16(const tt_i32 values[2]) {
    __m256i packed = _mm256_packus_epi32((__m256i)values[0], (__m256i)values[1]);
    return (tt_u32)_mm256_permute4x64_epi64(packed, 0xd8);
}

TT_INLINE tt_u32 tt_pack_high_bytes(const tt_u32 pairs[2]) {
    __m256i packed =
        _mm256_packus_epi16(_mm256_srli_epi16((__m256i)pairs[0], 8), _mm256_srli_epi16((__m256i)pairs[1], 8));
    return (tt_u32)_mm256_permute4x64_epi64(packed, 0xd8);
}

TT_INLINE tt_u32 tt_pack_halves(const tt_f32 values[2]) {
    return (tt_u32)_mm256_set_m128i(_mm256_cvtps_ph(values[1], _MM_FROUND_TO_NEAREST_INT),
                                    _mm256_cvtps_ph(values[0], _MM_FROUND_TO_NEAREST_INT));
}

TT_INLINE void tt_stream(uint8_t *target, tt_u32 values) {
    _mm256_stream_si256((void *)target, (__m256i)values);
}

TT_INLINE tt_f32 tt_load_part(const float *source, int count) {
    return _mm256_maskload_ps(source, (__m256i)((tt_i32){0, 1, 2, 3, 4, 5, 6, 7} < count));
}

TT_INLINE void tt_store_part(float *target, tt_f32 values, int count) {
    // Masked stores are microcoded on AMD.
    __m128 rest = _mm256_castps256_ps128(values);
    if (count & 4) {
        _mm_storeu_ps(target, rest);
        rest = _mm256_extractf128_ps(values, 1);
    }
    if (count & 2) {
        memcpy(target + (count & 4), &rest, 2 * sizeof(float));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (count & 1)
        memcpy(target + (count & 6), &rest, sizeof(float));
}

TT_INLINE tt_f32 tt_permute(tt_f32 values, tt_i32 index) {
    return _mm256_permutevar8x32_ps(values, (__m256i)index);
}

TT_INLINE tt_f32 tt_permute2(const tt_f32 values[2], tt_i32 index) {
    tt_mask odd = (tt_mask)((tt_u32)index << 28);
    return tt_select(odd, tt_permute(values[1], index), tt_permute(values[0], index));
}

TT_INLINE tt_f32 tt_permute4(const tt_f32 values[4], tt_i32 index) {
    tt_f32 low = tt_permute2(values, index), high = tt_permute2(values + 2, index);
    return tt_select((tt_mask)((tt_u32)index << 27), high, low);
}

TT_INLINE void tt_zip(tt_f32 a, tt_f32 b, tt_f32 zipped[2]) {
    tt_f32 low = _mm256_unpacklo_ps(a, b);
    tt_f32 high = _mm256_unpackhi_ps(a, b);
    zipped[0] = _mm256_permute2f128_ps(low, high, 0x20);
    zipped[1] = _mm256_permute2f128_ps(low, high, 0x31);
}

// The three planes take each place of a half in turn, so one shuffle places a whole plane. Modulo 16,
// multiplying by 11 divides by 3.
TT_INLINE void tt_zip3(int size, const tt_u32 planes[3], tt_u32 zipped[3]) {
    const tt_u8 bytes = (tt_u8)((tt_u32){0, 1, 2, 3, 0, 1, 2, 3} * 0x04040404 + 0x03020100);
    const tt_u8 places = bytes / (uint8_t)size;
    __m256i placed[3], halves[3];
    for (uint8_t i = 0; i < 3; i++)
        placed[i] = _mm256_shuffle_epi8(
            (__m256i)planes[i],
            (__m256i)(((places - i) * (uint8_t)(11 * size) + bytes % (uint8_t)size) & 15));
    for (int i = 0, first = 0; i < 3; i++, first += 16 / size) {
        __m256i a = placed[first % 3], b = placed[(first + 1) % 3], c = placed[(first + 2) % 3];
        halves[i] = size == 4   ? _mm256_blend_epi32(_mm256_blend_epi32(a, b, 0x22), c, 0x44)
                    : size == 2 ? _mm256_blend_epi16(_mm256_blend_epi16(a, b, 0x92), c, 0x24)
                                : _mm256_blendv_epi8(_mm256_blendv_epi8(a, b, (__m256i)(places % 3 == 1)), c,
                                                     (__m256i)(places % 3 == 2));
    }
    zipped[0] = (tt_u32)_mm256_permute2x128_si256(halves[0], halves[1], 0x20);
    zipped[1] = (tt_u32)_mm256_blend_epi32(halves[2], halves[0], 0xf0);
    zipped[2] = (tt_u32)_mm256_permute2x128_si256(halves[1], halves[2], 0x31);
}

// Transposes four vectors within each 128-bit block.
TT_INLINE void tt_transpose_blocks(tt_f32 rows[4]) {
    tt_f32 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
    tt_f32 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
    tt_f32 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
    tt_f32 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
    rows[0] = _mm256_shuffle_ps(low01, low23, 0x44);
    rows[1] = _mm256_shuffle_ps(low01, low23, 0xee);
    rows[2] = _mm256_shuffle_ps(high01, high23, 0x44);
    rows[3] = _mm256_shuffle_ps(high01, high23, 0xee);
}

TT_INLINE void tt_transpose(tt_f32 rows[TT_LANES]) {
    tt_transpose_blocks(rows);
    tt_transpose_blocks(rows + 4);
    for (int i = 0; i < 4; i++) {
        tt_f32 low = _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x31);
        rows[i] = low;
    }
}

// Inserting from memory runs at half the rate on AMD, and holds up shuffles.
TT_INLINE __m256i tt_load_blocks(const uint8_t *low, const uint8_t *high) {
    tt_f32 upper = tt_in_register((tt_f32)_mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)high)));
    return _mm256_blend_epi32(_mm256_castsi128_si256(_mm_loadu_si128((const void *)low)), (__m256i)upper,
                              0xf0);
}

// Byte shuffles stay within 128 bits, so each half has its own window.
typedef struct {
    __m256i index;
    int32_t low_window, high_window;
} tt_picker;

TT_INLINE tt_picker tt_make_picker(const int32_t offsets[TT_LANES]) {
    int32_t low = tt_lowest(offsets, 4);
    int32_t high = tt_lowest(offsets + 4, 4);
    tt_u32 index = tt_load_u32(offsets) - (tt_u32)(tt_i32){low, low, low, low, high, high, high, high};
    return (tt_picker){(__m256i)(index | 0x80808000), low, high};
}

TT_INLINE tt_i32 tt_pick_u8(const uint8_t *row, const tt_picker *picker, int shift) {
    __m256i windows = tt_load_blocks(row + picker->low_window, row + picker->high_window);
    return (tt_i32)_mm256_shuffle_epi8(windows, (__m256i)((tt_i32)picker->index + shift));
}

// From 32 bytes of each half's window. `unused` marks the bytes of a lane that are to be zero.
TT_INLINE tt_i32 tt_pick_from_two(const uint8_t *low, const uint8_t *high, tt_u32 index, uint32_t unused) {
    // A shuffle gives zero where an index has its top bit set, as those outside each 16 bytes come to.
    __m256i found[2];
    for (int i = 0; i < 2; i++)
        found[i] = _mm256_shuffle_epi8(tt_load_blocks(low + 16 * i, high + 16 * i),
                                       i ? _mm256_add_epi8((__m256i)index, _mm256_set1_epi8(-16))
                                         : (__m256i)(index + (0x70707070 + (0x10101010 & unused))));
    return (tt_i32)(found[0] | found[1]);
}

// Picks whole words, which the channels then share.
TT_INLINE tt_i32 tt_pick_far_u8(const uint8_t *row, const tt_picker *picker, int shift, int channel) {
    tt_u32 index = ((tt_u32)picker->index & 0xff) * 0x01010101 + (0x03020100 + 0x01010101u * shift);
    tt_u32 words = (tt_u32)tt_pick_from_two(row + picker->low_window, row + picker->high_window, index, 0);
    if (channel == 0 || channel == 3)
        return (tt_i32)(channel ? words >> 24 : words & 0xff);
    tt_u32 bytes = (tt_u32){0, 4, 8, 12, 0, 4, 8, 12} + (0x80808000 + channel);
    return (tt_i32)_mm256_shuffle_epi8((__m256i)words, (__m256i)bytes);
}

TT_INLINE tt_i32 tt_pick_u16(const uint8_t *row, const tt_picker *picker, int shift) {
    tt_u32 index =
        (tt_u32)_mm256_mullo_epi16((__m256i)((tt_u32)picker->index & 0xff), _mm256_set1_epi32(0x0202)) +
        (0x0100 + 0x0202 * shift);
    return tt_pick_from_two(row + 2 * (ptrdiff_t)picker->low_window, row + 2 * (ptrdiff_t)picker->high_window,
                            index, 0xffff0000);
}

TT_INLINE tt_u32 tt_pick_words(const uint8_t *row, const tt_picker *picker) {
    tt_picker words = *picker;
    tt_u32 lowest = (tt_u32){0, 4, 8, 12, 0, 4, 8, 12} * 0x01010101;
    words.index = (__m256i)((tt_u32)_mm256_shuffle_epi8(picker->index, (__m256i)lowest) + 0x03020100);
    return (tt_u32)tt_pick_u8(row, &words, 0);
}

TT_INLINE tt_picker tt_make_byte_picker(const int32_t offsets[4 * TT_LANES]) {
    int32_t windows[2] = {tt_lowest(offsets, 16), tt_lowest(offsets + 16, 16)};
    tt_i32 index[4];
    for (int i = 0; i < 4; i++)
        index[i] = (tt_i32)tt_load_u32(offsets + i * TT_LANES) - windows[i / 2];
    return (tt_picker){(__m256i)tt_pack_u8(index), windows[0], windows[1]};
}

TT_INLINE tt_u32 tt_pick_bytes(const uint8_t *row, const tt_picker *picker) {
    return (tt_u32)tt_pick_u8(row, picker, 0);
}

TT_INLINE tt_u32 tt_drop_top_bytes(tt_u32 words) {
    tt_u32 index = {0x04020100, 0x09080605, 0x0e0d0c0a, 0, 0x04020100, 0x09080605, 0x0e0d0c0a, 0};
    return (tt_u32)tt_permute((tt_f32)_mm256_shuffle_epi8((__m256i)words, (__m256i)index),
                              (tt_i32){0, 1, 2, 4, 5, 6});
}

TT_INLINE void tt_store_planes(uint8_t *target, ptrdiff_t stride, int count, tt_u32 words) {
    // Permutes across the halves are slow on AMD.
    tt_u32 index = {0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703,
                    0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703};
    __m256i sorted = _mm256_shuffle_epi8((__m256i)words, (__m256i)index);
    __m128i low = _mm256_castsi256_si128(sorted), high = _mm256_extracti128_si256(sorted, 1);
    __m128i pairs[2] = {_mm_unpacklo_epi32(low, high), _mm_unpackhi_epi32(low, high)};
    for (int i = 0; i < count; i++)
        i % 2 ? _mm_storeh_pi((void *)(target + i * stride), (__m128)pairs[i / 2])
              : _mm_storel_epi64((void *)(target + i * stride), pairs[i / 2]);
}

TT_INLINE tt_u32 tt_look_up_bytes(const uint8_t table[256], tt_u32 bytes) {
    // A shuffle reads the low four bits, and gives zero where the top one is set. Blends read the rest.
    __m256i found[8];
    for (int i = 0; i < 8; i++) {
        __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 16 * i)));
        __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(table + 128 + 16 * i)));
        found[i] = _mm256_shuffle_epi8(low, (__m256i)bytes) |
                   _mm256_shuffle_epi8(high, (__m256i)(bytes ^ 0x80808080));
    }
    for (int bit = 6, count = 4; count; bit--, count /= 2)
        for (int i = 0; i < count; i++)
            found[i] = _mm256_blendv_epi8(found[i], found[i + count], (__m256i)(bytes << (7 - bit)));
    return (tt_u32)found[0];
}

// Loads are scarcer than arithmetic, so each serves two entries.
TT_INLINE void tt_load_pair(const int32_t *entries, ptrdiff_t pair[2]) {
    int64_t both = tt_load_long((const uint8_t *)entries);
    __asm__("" : "+r"(both));
    pair[0] = (int32_t)both;
    pair[1] = both >> 32;
}

// Plain loads beat the gather instruction on AMD, and on Intel with the Downfall microcode. AMD issues four
// vector operations a cycle, and a load takes one of those unless it is part of another, as an insert's is.
TT_INLINE tt_u32 tt_gather(int size, int planes, const uint8_t *table, ptrdiff_t plane_stride,
                           const int32_t entries[TT_LANES], ptrdiff_t spacing) {
    __m128i halves[2];
    for (int i = 0; i < 2; i++) {
        ptrdiff_t offsets[4];
        tt_load_pair(entries + 4 * i, offsets);
        tt_load_pair(entries + 4 * i + 2, offsets + 2);
        for (int k = 0; k < 4; k++)
            offsets[k] *= spacing;
        __m128i half = (__m128i)tt_gather_quad(size, planes, table, plane_stride, offsets);
        // Or gcc loads all of the entries first, and spills them.
        __asm__ volatile("" : "+v"(half));
        halves[i] = half;
    }
    return (tt_u32)_mm256_set_m128i(halves[1], halves[0]);
}

// Each 128 bits of `rows` belong to one lane.
TT_INLINE void tt_sort_blocks(tt_f32 rows[4], const uint32_t order[4], tt_u32 words[4]) {
    for (int i = 0; order && i < 4; i++)
        rows[i] = (tt_f32)_mm256_shuffle_epi8(
            (__m256i)rows[i], _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)order)));
    tt_transpose_blocks(rows);
    for (int i = 0; i < 4; i++)
        words[i] = (tt_u32)rows[i];
}

TT_INLINE void tt_gather_blocks(const uint8_t *table, const int32_t offsets[TT_LANES], tt_f32 rows[4]) {
    ptrdiff_t low[2], high[2];
    for (int i = 0; i < 4; i++) {
        if (i % 2 == 0) {
            tt_load_pair(offsets + i, low);
            tt_load_pair(offsets + i + 4, high);
        }
        rows[i] = (tt_f32)tt_load_blocks(table + low[i % 2], table + high[i % 2]);
    }
}

TT_INLINE void tt_gather_halves(const uint8_t *first, const uint8_t *second, const int32_t offsets[TT_LANES],
                                const uint32_t order[4], tt_u32 words[4]) {
    tt_f32 rows[4];
    ptrdiff_t low[2], high[2];
    for (int i = 0; i < 4; i++) {
        if (i % 2 == 0) {
            tt_load_pair(offsets + i, low);
            tt_load_pair(offsets + i + 4, high);
        }
        __m256i blocks = _mm256_set1_epi64x(tt_load_long(first + low[i % 2]));
        blocks = _mm256_blend_epi32(blocks, _mm256_set1_epi64x(tt_load_long(second + low[i % 2])), 0x0c);
        blocks = _mm256_blend_epi32(blocks, _mm256_set1_epi64x(tt_load_long(first + high[i % 2])), 0x30);
        rows[i] =
            (tt_f32)_mm256_blend_epi32(blocks, _mm256_set1_epi64x(tt_load_long(second + high[i % 2])), 0xc0);
    }
    tt_sort_blocks(rows, order, words);
}
