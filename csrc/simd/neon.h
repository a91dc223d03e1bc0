// 64-bit Arm. scalar.h says what each function means.
#pragma once

#define TT_LANES 4
#define TT_PICKER_LANES 4
// Arm cores notice runs of whole lines and write them without reading them, which a prefetch would undo.
#define TT_STEERS_STORES false
#define TT_SMALL_CACHES false

typedef float32x4_t tt_f32;
typedef int32_t tt_i32 __attribute__((vector_size(16)));
typedef uint32_t tt_u32 __attribute__((vector_size(16)));
typedef uint32x4_t tt_mask;

#include "simd/memory.h"
#include "simd/quads.h"

TT_INLINE tt_f32 tt_splat(float value) {
    return vdupq_n_f32(value);
}

TT_INLINE tt_f32 tt_in_register(tt_f32 values) {
    return values;
}

TT_INLINE tt_f32 tt_fma(tt_f32 a, tt_f32 b, tt_f32 c) {
    return vfmaq_f32(c, a, b);
}

TT_INLINE tt_f32 tt_min(tt_f32 a, tt_f32 b) {
    // vminq and vminnmq treat NaN and signed zeros otherwise than the other targets do.
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

TT_INLINE tt_f32 tt_max(tt_f32 a, tt_f32 b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

TT_INLINE tt_f32 tt_clamp(tt_f32 values, float low, float high) {
    return vminq_f32(vmaxnmq_f32(values, tt_splat(low)), tt_splat(high));
}

TT_INLINE tt_i32 tt_min_whole(tt_i32 a, tt_i32 b) {
    return (tt_i32)vminq_s32((int32x4_t)a, (int32x4_t)b);
}

TT_INLINE tt_i32 tt_max_whole(tt_i32 a, tt_i32 b) {
    return (tt_i32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

TT_INLINE tt_f32 tt_sqrt(tt_f32 a) {
    return vsqrtq_f32(a);
}

TT_INLINE tt_i32 tt_to_i32(tt_f32 a) {
    return (tt_i32)vcvtnq_s32_f32(a);
}

TT_INLINE tt_f32 tt_to_f32(tt_i32 a) {
    return vcvtq_f32_s32((int32x4_t)a);
}

TT_INLINE tt_i32 tt_dot_bytes(tt_u32 bytes, tt_u32 even, tt_u32 odd) {
    uint16x8_t evens = (uint16x8_t)vtrn1q_u8((uint8x16_t)bytes, vdupq_n_u8(0));
    uint16x8_t odds = (uint16x8_t)vtrn2q_u8((uint8x16_t)bytes, vdupq_n_u8(0));
    uint32x4_t low = vmull_u16(vget_low_u16(evens), vget_low_u16((uint16x8_t)even));
    uint32x4_t high = vmull_high_u16(evens, (uint16x8_t)even);
    return (tt_i32)vpaddq_u32(vmlal_u16(low, vget_low_u16(odds), vget_low_u16((uint16x8_t)odd)),
                              vmlal_high_u16(high, odds, (uint16x8_t)odd));
}

TT_INLINE tt_u32 tt_weigh_pairs(tt_u32 bytes, tt_u32 weights) {
    uint8x16_t a = (uint8x16_t)bytes, b = (uint8x16_t)weights;
    return (tt_u32)vpaddq_u16(vmull_u8(vget_low_u8(a), vget_low_u8(b)), vmull_high_u8(a, b));
}

TT_INLINE tt_u32 tt_scale_pairs(tt_u32 a, tt_u32 b) {
    return (tt_u32)vqrdmulhq_s16((int16x8_t)a, (int16x8_t)b);
}

TT_INLINE tt_f32 tt_floor(tt_f32 a) {
    return vrndmq_f32(a);
}

TT_INLINE tt_f32 tt_round(tt_f32 a) {
    return vrndnq_f32(a);
}

TT_INLINE tt_mask tt_less(tt_f32 a, tt_f32 b) {
    return vcltq_f32(a, b);
}

TT_INLINE tt_mask tt_equal(tt_f32 a, tt_f32 b) {
    return vceqq_f32(a, b);
}

TT_INLINE tt_mask tt_is_zero(tt_u32 a) {
    return vceqzq_u32((uint32x4_t)a);
}

TT_INLINE bool tt_all(tt_mask mask) {
    return vminvq_u32(mask);
}

TT_INLINE tt_f32 tt_select(tt_mask mask, tt_f32 yes, tt_f32 no) {
    return vbslq_f32(mask, yes, no);
}

TT_INLINE tt_u32 tt_low_twice(tt_u32 a) {
    return (tt_u32)vtrn1q_u16((uint16x8_t)a, (uint16x8_t)a);
}

TT_INLINE tt_u32 tt_high_halves(tt_i32 a, tt_i32 b) {
    return (tt_u32)vtrn2q_u16((uint16x8_t)a, (uint16x8_t)b);
}

TT_INLINE tt_u32 tt_clamp_pairs(tt_u32 pairs, uint32_t low, uint32_t high) {
    return (tt_u32)vminq_s16(vmaxq_s16((int16x8_t)pairs, (int16x8_t)vdupq_n_u32(low)),
                             (int16x8_t)vdupq_n_u32(high));
}

TT_INLINE tt_i32 tt_dot_pairs(tt_u32 pairs, int16_t first, int32_t second) {
    return (tt_i32)vmlal_n_s16((int32x4_t)(((tt_i32)pairs >> 16) * second), vmovn_s32((int32x4_t)pairs),
                               first);
}

TT_INLINE tt_u32 tt_tent_pairs(tt_i32 place) {
    int16x8_t distances = vabsq_s16((int16x8_t)(tt_low_twice((tt_u32)place) - 0x40000000));
    return (tt_u32)vqsubq_u16(vdupq_n_u16(0x4000), (uint16x8_t)distances);
}

TT_INLINE uint8x16_t tt_load_eight(const uint8_t *source) {
    return vcombine_u8(vld1_u8(source), vdup_n_u8(0));
}

TT_INLINE tt_i32 tt_load_u8(const uint8_t *source) {
    return (tt_i32)vqtbl1q_u8(tt_load_eight(source), (uint8x16_t)((tt_u32){0, 1, 2, 3} | 0x80808000));
}

TT_INLINE tt_i32 tt_load_u16(const uint8_t *source) {
    return (tt_i32)vmovl_u16((uint16x4_t)vld1_u8(source));
}

TT_INLINE tt_f32 tt_load_halves(const uint8_t *source) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(source)));
}

TT_INLINE tt_u32 tt_zip_bytes(const uint8_t *even, const uint8_t *odd) {
    return (tt_u32)vzip1q_u8(tt_load_eight(even), tt_load_eight(odd));
}

TT_INLINE void tt_store_u8(uint8_t *target, tt_i32 values) {
    uint8x16_t bytes = vqtbl1q_u8((uint8x16_t)values, (uint8x16_t)vdupq_n_u32(0x0c080400));
    memcpy(target, &bytes, TT_LANES);
}

TT_INLINE tt_u32 tt_pack_u8(const tt_i32 values[4]) {
    uint16x8_t low = vuzp1q_u16((uint16x8_t)values[0], (uint16x8_t)values[1]);
    uint16x8_t high = vuzp1q_u16((uint16x8_t)values[2], (uint16x8_t)values[3]);
    return (tt_u32)vuzp1q_u8((uint8x16_t)low, (uint8x16_t)high);
}

TT_INLINE void tt_store_u16(uint8_t *target, tt_i32 values) {
    vst1_u8(target, (uint8x8_t)vmovn_s32((int32x4_t)values));
}

TT_INLINE tt_u32 tt_pack_u16(const tt_i32 values[2]) {
    return (tt_u32)vuzp1q_u16((uint16x8_t)values[0], (uint16x8_t)values[1]);
}

TT_INLINE tt_u32 tt_pack_high_bytes(const tt_u32 pairs[2]) {
    return (tt_u32)vuzp2q_u8((uint8x16_t)pairs[0], (uint8x16_t)pairs[1]);
}

TT_INLINE tt_u32 tt_pack_halves(const tt_f32 values[2]) {
    return (tt_u32)vcvt_high_f16_f32(vcvt_f16_f32(values[0]), values[1]);
}

TT_INLINE void tt_stream(uint8_t *target, tt_u32 values) {
    tt_store_u32(target, values);
}

TT_INLINE tt_f32 tt_load_part(const float *source, int count) {
    float lanes[TT_LANES] = {0};
    for (int i = 0; i < TT_LANES - 1; i++)
        if (i < count)
            memcpy(lanes + i, source + i, sizeof(float));
    return tt_load(lanes);
}

TT_INLINE void tt_store_part(float *target, tt_f32 values, int count) {
    for (int i = 0; i < TT_LANES - 1; i++)
        if (i < count)
            memcpy(target + i, &(float){values[i]}, sizeof(float));
}

TT_INLINE uint8x16_t tt_bytes_of_lanes(tt_i32 index) {
    return (uint8x16_t)((tt_u32)index * 0x04040404 + 0x03020100);
}

TT_INLINE tt_f32 tt_permute(tt_f32 values, tt_i32 index) {
    return (tt_f32)vqtbl1q_u8((uint8x16_t)values, tt_bytes_of_lanes(index));
}

TT_INLINE tt_f32 tt_permute2(const tt_f32 values[2], tt_i32 index) {
    uint8x16x2_t table = {{(uint8x16_t)values[0], (uint8x16_t)values[1]}};
    return (tt_f32)vqtbl2q_u8(table, tt_bytes_of_lanes(index));
}

TT_INLINE tt_f32 tt_permute4(const tt_f32 values[4], tt_i32 index) {
    uint8x16x4_t table = {
        {(uint8x16_t)values[0], (uint8x16_t)values[1], (uint8x16_t)values[2], (uint8x16_t)values[3]}};
    return (tt_f32)vqtbl4q_u8(table, tt_bytes_of_lanes(index));
}

TT_INLINE void tt_zip(tt_f32 a, tt_f32 b, tt_f32 zipped[2]) {
    zipped[0] = vzip1q_f32(a, b);
    zipped[1] = vzip2q_f32(a, b);
}

TT_INLINE void tt_zip3(int size, const tt_u32 planes[3], tt_u32 zipped[3]) {
    const uint8x16_t width = vdupq_n_u8(size);
    uint8x16x3_t table = {{(uint8x16_t)planes[0], (uint8x16_t)planes[1], (uint8x16_t)planes[2]}};
    uint8x16_t bytes = tt_bytes_of_lanes((tt_i32){0, 1, 2, 3});
    for (int i = 0; i < 3; i++, bytes += 16)
        zipped[i] =
            (tt_u32)vqtbl3q_u8(table, bytes / width % 3 * 16 + bytes / width / 3 * width + bytes % width);
}

TT_INLINE void tt_transpose(tt_f32 rows[TT_LANES]) {
    tt_f32 even[2];
    tt_f32 odd[2];
    tt_zip(rows[0], rows[2], even);
    tt_zip(rows[1], rows[3], odd);
    tt_zip(even[0], odd[0], rows);
    tt_zip(even[1], odd[1], rows + 2);
}

typedef struct {
    uint8x16_t index;
    int32_t window;
} tt_picker;

TT_INLINE tt_picker tt_make_picker(const int32_t offsets[TT_LANES]) {
    int32_t window = tt_lowest(offsets, TT_LANES);
    return (tt_picker){(uint8x16_t)((tt_load_u32(offsets) - (uint32_t)window) | 0x80808000), window};
}

TT_INLINE tt_i32 tt_pick_u8(const uint8_t *row, const tt_picker *picker, int shift) {
    return (tt_i32)vqtbl1q_u8(vld1q_u8(row + picker->window), (uint8x16_t)((tt_i32)picker->index + shift));
}

TT_INLINE tt_i32 tt_pick_far_u8(const uint8_t *row, const tt_picker *picker, int shift, int channel) {
    return (tt_i32)vqtbl2q_u8(vld1q_u8_x2(row + picker->window),
                              (uint8x16_t)((tt_i32)picker->index + (shift + channel)));
}

TT_INLINE tt_i32 tt_pick_u16(const uint8_t *row, const tt_picker *picker, int shift) {
    tt_u32 index = (((tt_u32)picker->index & 0xff) + (uint32_t)shift) * 0x0202 + 0x80800100;
    return (tt_i32)vqtbl2q_u8(vld1q_u8_x2(row + 2 * (ptrdiff_t)picker->window), (uint8x16_t)index);
}

TT_INLINE tt_u32 tt_pick_words(const uint8_t *row, const tt_picker *picker) {
    tt_picker words = *picker;
    words.index = (uint8x16_t)(((tt_u32)picker->index & 0xff) * 0x01010101 + 0x03020100);
    return (tt_u32)tt_pick_u8(row, &words, 0);
}

TT_INLINE tt_picker tt_make_byte_picker(const int32_t offsets[4 * TT_LANES]) {
    int32_t window = tt_lowest(offsets, 4 * TT_LANES);
    tt_i32 index[4];
    memcpy(index, offsets, sizeof index);
    return (tt_picker){(uint8x16_t)tt_pack_u8(index) - (uint8_t)window, window};
}

TT_INLINE tt_u32 tt_pick_bytes(const uint8_t *row, const tt_picker *picker) {
    return (tt_u32)tt_pick_u8(row, picker, 0);
}

TT_INLINE tt_u32 tt_drop_top_bytes(tt_u32 words) {
    return (tt_u32)vqtbl1q_u8((uint8x16_t)words, (uint8x16_t)(tt_u32){0x04020100, 0x09080605, 0x0e0d0c0a, 0});
}

TT_INLINE void tt_store_planes(uint8_t *target, ptrdiff_t stride, int count, tt_u32 words) {
    tt_u32 index = {0x0c080400, 0x0d090501, 0x0e0a0602, 0x0f0b0703};
    tt_u32 planes = (tt_u32)vqtbl1q_u8((uint8x16_t)words, (uint8x16_t)index);
    for (int i = 0; i < count; i++)
        memcpy(target + i * stride, &(uint32_t){planes[i]}, TT_LANES);
}

TT_INLINE tt_u32 tt_look_up_bytes(const uint8_t table[256], tt_u32 bytes) {
    uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(table), (uint8x16_t)bytes);
    for (int start = 64; start < 256; start += 64)
        found = vqtbx4q_u8(found, vld1q_u8_x4(table + start), vsubq_u8((uint8x16_t)bytes, vdupq_n_u8(start)));
    return (tt_u32)found;
}

TT_INLINE tt_u32 tt_gather(int size, int planes, const uint8_t *table, ptrdiff_t plane_stride,
                           const int32_t entries[TT_LANES], ptrdiff_t spacing) {
    ptrdiff_t offsets[TT_LANES];
    for (int i = 0; i < TT_LANES; i++)
        offsets[i] = spacing * entries[i];
    return tt_gather_quad(size, planes, table, plane_stride, offsets);
}

// Each 128 bits of `rows` belong to one lane.
TT_INLINE void tt_sort_blocks(tt_f32 rows[4], const uint32_t order[4], tt_u32 words[4]) {
    for (int i = 0; order && i < 4; i++)
        rows[i] = (tt_f32)vqtbl1q_u8((uint8x16_t)rows[i], (uint8x16_t)vld1q_u32(order));
    tt_transpose(rows);
    for (int i = 0; i < 4; i++)
        words[i] = (tt_u32)rows[i];
}

TT_INLINE void tt_gather_blocks(const uint8_t *table, const int32_t offsets[TT_LANES], tt_f32 rows[4]) {
    for (int i = 0; i < 4; i++)
        rows[i] = (tt_f32)vld1q_u8(table + offsets[i]);
}

TT_INLINE void tt_gather_halves(const uint8_t *first, const uint8_t *second, const int32_t offsets[TT_LANES],
                                const uint32_t order[4], tt_u32 words[4]) {
    tt_f32 rows[4];
    for (int i = 0; i < 4; i++)
        rows[i] = (tt_f32)vcombine_u8(vld1_u8(first + offsets[i]), vld1_u8(second + offsets[i]));
    tt_sort_blocks(rows, order, words);
}
