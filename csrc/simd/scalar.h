// One lane. This header is also the specification: every other target gives the same bits in each lane.
// Arithmetic, shifts and logic use C's own operators, which gcc and clang extend to vectors.
#pragma once

#define TT_LANES 1
#define TT_PICKER_LANES 1
// Whether large results gain from prefetches and from streaming stores.
#define TT_STEERS_STORES true
// Whether warps should prefetch along their taps even in images of middling size.
#define TT_SMALL_CACHES false

typedef float tt_f32;
typedef int32_t tt_i32;
typedef uint32_t tt_u32;
typedef bool tt_mask;

#include "simd/memory.h"

TT_INLINE tt_f32 tt_splat(float value) {
    return value;
}

// Stops the compiler from loading a value again for each of its uses.
TT_INLINE tt_f32 tt_in_register(tt_f32 values) {
    return values;
}

TT_INLINE tt_f32 tt_fma(tt_f32 a, tt_f32 b, tt_f32 c) {
    return fmaf(a, b, c);
}

// Minimum and maximum give `b` when either is NaN.
TT_INLINE tt_f32 tt_min(tt_f32 a, tt_f32 b) {
    return a < b ? a : b;
}

TT_INLINE tt_f32 tt_max(tt_f32 a, tt_f32 b) {
    return a > b ? a : b;
}

// NaN becomes `low`, though a signalling one may stay NaN and then convert to zero. Where minus zero meets
// `high`, the sign is arbitrary.
TT_INLINE tt_f32 tt_clamp(tt_f32 values, float low, float high) {
    return tt_min(tt_max(values, tt_splat(low)), tt_splat(high));
}

TT_INLINE tt_i32 tt_min_whole(tt_i32 a, tt_i32 b) {
    return TT_MIN(a, b);
}

TT_INLINE tt_i32 tt_max_whole(tt_i32 a, tt_i32 b) {
    return TT_MAX(a, b);
}

TT_INLINE tt_f32 tt_sqrt(tt_f32 a) {
    return sqrtf(a);
}

TT_INLINE tt_f32 tt_floor(tt_f32 a) {
    return floorf(a);
}

// Halves go to the even neighbour, here and in tt_to_i32.
TT_INLINE tt_f32 tt_round(tt_f32 a) {
    return rintf(a);
}

// The value must fit.
TT_INLINE tt_i32 tt_to_i32(tt_f32 a) {
    return (tt_i32)lrintf(a);
}

TT_INLINE tt_f32 tt_to_f32(tt_i32 a) {
    return (tt_f32)a;
}

TT_INLINE tt_mask tt_less(tt_f32 a, tt_f32 b) {
    return a < b;
}

TT_INLINE tt_mask tt_equal(tt_f32 a, tt_f32 b) {
    return a == b;
}

TT_INLINE tt_mask tt_is_zero(tt_u32 a) {
    return a == 0;
}

TT_INLINE bool tt_all(tt_mask mask) {
    return mask;
}

TT_INLINE tt_f32 tt_select(tt_mask mask, tt_f32 yes, tt_f32 no) {
    return mask ? yes : no;
}

// The weighted sum of a lane's four bytes. The weights of the even ones, and those of the odd ones, are a
// pair of 16-bit values below 2^15.
TT_INLINE tt_i32 tt_dot_bytes(tt_u32 bytes, tt_u32 even, tt_u32 odd) {
    return (tt_i32)((bytes & 0xff) * (even & 0xffff) + (bytes >> 8 & 0xff) * (odd & 0xffff) +
                    (bytes >> 16 & 0xff) * (even >> 16) + (bytes >> 24) * (odd >> 16));
}

// Multiplies such pairs as fractions of 2^15, rounding halves up.
TT_INLINE tt_u32 tt_scale_pairs(tt_u32 a, tt_u32 b) {
    uint32_t low = ((a & 0xffff) * (b & 0xffff) + 0x4000) >> 15;
    uint32_t high = ((a >> 16) * (b >> 16) + 0x4000) >> 15;
    return low | high << 16;
}

// The pair of the weighted sums of a lane's first two bytes and of its last two. Weights are bytes up to 64.
TT_INLINE tt_u32 tt_weigh_pairs(tt_u32 bytes, tt_u32 weights) {
    uint32_t sums = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sums += (bytes >> shift & 0xff) * (weights >> shift & 0xff) << (shift & 16);
    return sums;
}

// The pair that holds the first of a pair twice.
TT_INLINE tt_u32 tt_low_twice(tt_u32 a) {
    return (a & 0xffff) * 0x10001;
}

// The pair of the high halves of two values.
TT_INLINE tt_u32 tt_high_halves(tt_i32 a, tt_i32 b) {
    return (tt_u32)a >> 16 | ((tt_u32)b & 0xffff0000);
}

// In this and the next, the halves of a pair are signed.
TT_INLINE tt_u32 tt_clamp_pairs(tt_u32 pairs, uint32_t low, uint32_t high) {
    uint32_t clamped = 0;
    for (int shift = 0; shift < 32; shift += 16) {
        int16_t half = pairs >> shift, least = low >> shift, most = high >> shift;
        clamped |= (uint32_t)(uint16_t)TT_MIN(TT_MAX(half, least), most) << shift;
    }
    return clamped;
}

TT_INLINE tt_i32 tt_dot_pairs(tt_u32 pairs, int16_t first, int32_t second) {
    return (int16_t)pairs * first + (int16_t)(pairs >> 16) * second;
}

// The pair of linear weights of taps at 0 and 1, for a place from -1 to 2; all in units of 2^-14.
TT_INLINE tt_u32 tt_tent_pairs(tt_i32 place) {
    return TT_MAX(0x4000 - abs(place), 0) | TT_MAX(0x4000 - abs(place - 0x4000), 0) << 16;
}

// May read twice the bytes that it needs.
TT_INLINE tt_i32 tt_load_u8(const uint8_t *source) {
    return *source;
}

TT_INLINE tt_i32 tt_load_u16(const uint8_t *source) {
    return source[0] | source[1] << 8;
}

TT_INLINE tt_f32 tt_load_halves(const uint8_t *source) {
    return tt_float_from_half(tt_load_u16(source));
}

// Takes bytes from two places in turn.
TT_INLINE tt_u32 tt_zip_bytes(const uint8_t *even, const uint8_t *odd) {
    return even[0] | odd[0] << 8 | even[1] << 16 | (uint32_t)odd[1] << 24;
}

// The values must fit.
TT_INLINE void tt_store_u8(uint8_t *target, tt_i32 values) {
    *target = (uint8_t)values;
}

// The same bytes for four vectors, one after the other.
TT_INLINE tt_u32 tt_pack_u8(const tt_i32 values[4]) {
    return values[0] | values[1] << 8 | values[2] << 16 | (uint32_t)values[3] << 24;
}

TT_INLINE void tt_store_u16(uint8_t *target, tt_i32 values) {
    memcpy(target, &(uint16_t){(uint16_t)values}, 2);
}

TT_INLINE tt_u32 tt_pack_u16(const tt_i32 values[2]) {
    return values[0] | (uint32_t)values[1] << 16;
}

// The high byte of each 16-bit value.
TT_INLINE tt_u32 tt_pack_high_bytes(const tt_u32 pairs[2]) {
    return tt_pack_u8((tt_i32[]){pairs[0] >> 8 & 0xff, pairs[0] >> 24, pairs[1] >> 8 & 0xff, pairs[1] >> 24});
}

TT_INLINE tt_u32 tt_pack_halves(const tt_f32 values[2]) {
    return tt_pack_u16((tt_i32[]){tt_half_from_float(values[0]), tt_half_from_float(values[1])});
}

// An aligned store that may go past the caches, without first reading the line that it replaces.
TT_INLINE void tt_stream(uint8_t *target, tt_u32 values) {
    tt_store_u32(target, values);
}

// The first `count` lanes, fewer than all; the others load as zero.
TT_INLINE tt_f32 tt_load_part(const float *source, int count) {
    return count ? tt_load(source) : 0;
}

TT_INLINE void tt_store_part(float *target, tt_f32 values, int count) {
    if (count)
        tt_store(target, values);
}

// Lane i takes lane index[i] of `values`.
TT_INLINE tt_f32 tt_permute(tt_f32 values, tt_i32 index) {
    (void)index;
    return values;
}

// The same over two vectors laid end to end, and then over four.
TT_INLINE tt_f32 tt_permute2(const tt_f32 values[2], tt_i32 index) {
    return values[index & 1];
}

TT_INLINE tt_f32 tt_permute4(const tt_f32 values[4], tt_i32 index) {
    return values[index];
}

// Lays the lanes of `a` and `b` alternately across two vectors.
TT_INLINE void tt_zip(tt_f32 a, tt_f32 b, tt_f32 zipped[2]) {
    zipped[0] = a;
    zipped[1] = b;
}

// The same for three, whose elements have `size` bytes: a constant, of 1, 2 or 4.
TT_INLINE void tt_zip3(int size, const tt_u32 planes[3], tt_u32 zipped[3]) {
    for (int i = 0; i < 12 / size; i++)
        memcpy((uint8_t *)zipped + i * size, (const uint8_t *)(planes + i % 3) + i / 3 * size, size);
}

TT_INLINE void tt_transpose(tt_f32 rows[TT_LANES]) {
    (void)rows;
}

// A recipe for loading the bytes at given offsets. Each aligned group of TT_PICKER_LANES spans less
// than four bytes a lane, shift included.
typedef struct {
    int32_t offset;
    int8_t beyond[4]; // for each byte of a word
} tt_picker;

TT_INLINE tt_picker tt_make_picker(const int32_t offsets[TT_LANES]) {
    return (tt_picker){.offset = offsets[0]};
}

// The bytes `shift` after the offsets. May read up to 64 bytes from the lowest offset.
TT_INLINE tt_i32 tt_pick_u8(const uint8_t *row, const tt_picker *picker, int shift) {
    return row[picker->offset + shift];
}

// The same, shifted by a further `channel` below 4, where a group spans less than eight bytes a lane.
// May read twice as far.
TT_INLINE tt_i32 tt_pick_far_u8(const uint8_t *row, const tt_picker *picker, int shift, int channel) {
    return tt_pick_u8(row, picker, shift + channel);
}

// Like tt_pick_u8, with offsets and shift that count 16-bit values. May read twice as far.
TT_INLINE tt_i32 tt_pick_u16(const uint8_t *row, const tt_picker *picker, int shift) {
    return tt_load_u16(row + 2 * (picker->offset + shift));
}

// The four bytes from each offset on. Those past the span that the picker covers are arbitrary.
TT_INLINE tt_u32 tt_pick_words(const uint8_t *row, const tt_picker *picker) {
    return tt_load_word(row + picker->offset);
}

// For a byte at each offset. No two that follow each other are more than one apart.
TT_INLINE tt_picker tt_make_byte_picker(const int32_t offsets[4 * TT_LANES]) {
    return (tt_picker){*offsets, {0, offsets[1] - *offsets, offsets[2] - *offsets, offsets[3] - *offsets}};
}

TT_INLINE tt_u32 tt_pick_bytes(const uint8_t *row, const tt_picker *picker) {
    tt_u32 word = 0;
    for (int i = 0; i < 4; i++)
        word |= (tt_u32)row[picker->offset + picker->beyond[i]] << 8 * i;
    return word;
}

// Lays the low three bytes of each lane end to end. The bytes after them are arbitrary.
TT_INLINE tt_u32 tt_drop_top_bytes(tt_u32 words) {
    return words;
}

// Byte i of every lane goes to the plane at `target + i * stride`, for `count` planes.
TT_INLINE void tt_store_planes(uint8_t *target, ptrdiff_t stride, int count, tt_u32 words) {
    for (int i = 0; i < count; i++)
        target[i * stride] = (uint8_t)(words >> 8 * i);
}

// Each of a lane's four bytes becomes its entry in the table.
TT_INLINE tt_u32 tt_look_up_bytes(const uint8_t table[256], tt_u32 bytes) {
    tt_u32 found = 0;
    for (int shift = 0; shift < 32; shift += 8)
        found |= (uint32_t)table[bytes >> shift & 0xff] << shift;
    return found;
}

// The `size` bytes at each entry of a table, whose entries are `spacing` bytes apart, and no others. Single
// bytes may come from up to four planes, and follow each other in the lane. The rest of it is zero. The first
// two parameters are constants.
TT_INLINE tt_u32 tt_gather(int size, int planes, const uint8_t *table, ptrdiff_t plane_stride,
                           const int32_t entries[TT_LANES], ptrdiff_t spacing) {
    uint32_t word = 0;
    for (int k = 0; k < planes; k++)
        memcpy((uint8_t *)&word + k * size, table + k * plane_stride + spacing * entries[0], size);
    return word;
}

// The 16 bytes at each offset. They lie in four vectors in whatever way is quickest.
TT_INLINE void tt_gather_blocks(const uint8_t *table, const int32_t offsets[TT_LANES], tt_f32 blocks[4]) {
    memcpy(blocks, table + offsets[0], 16);
}

// Makes four vectors of words from each lane's block, whose bytes are put in `order` unless that is null.
// Without an order, it also makes blocks from words.
TT_INLINE void tt_sort_blocks(tt_f32 blocks[4], const uint32_t order[4], tt_u32 words[4]) {
    uint8_t bytes[16];
    for (int i = 0; i < 16; i++)
        bytes[i] = ((const uint8_t *)blocks)[order ? (int)(order[i / 4] >> i % 4 * 8 & 15) : i];
    memcpy(words, bytes, sizeof bytes);
}

// The words of blocks that have 8 bytes from each of two tables.
TT_INLINE void tt_gather_halves(const uint8_t *first, const uint8_t *second, const int32_t offsets[TT_LANES],
                                const uint32_t order[4], tt_u32 words[4]) {
    tt_f32 blocks[4];
    memcpy(blocks, first + offsets[0], 8);
    memcpy(blocks + 2, second + offsets[0], 8);
    tt_sort_blocks(blocks, order, words);
}
