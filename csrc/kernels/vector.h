// Small pieces that the kernels share, built on the target's header.
#pragma once

// Busy kernels crowd out the hardware's prefetching, so they ask for their results this many floats ahead.
#define TT_RESULTS_AHEAD 512
// Loops go a line at a time: TT_MAX_LANES pixels, which share their bookkeeping and prefetches.
#define TT_LINE_VECTORS (TT_MAX_LANES / TT_LANES)

// The same pointer, but the compiler cannot tell, and so keeps nothing that it has derived from it. Short of
// registers, gcc keeps such things in vector ones, where every address waits for the arithmetic.
TT_INLINE void *tt_unknown(const void *pointer) {
    __asm__ volatile("" : "+r"(pointer));
    return (void *)pointer;
}

TT_INLINE tt_i32 tt_lane_numbers(void) {
    static const int32_t numbers[TT_MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (tt_i32)tt_load_u32(numbers);
}

TT_INLINE tt_i32 tt_clamp_whole(tt_i32 values, int32_t low, int32_t high) {
    return tt_min_whole(tt_max_whole(values, (tt_i32){0} + low), (tt_i32){0} + high);
}

TT_INLINE tt_f32 tt_abs(tt_f32 values) {
    return tt_from_bits(tt_bits(values) & 0x7fffffff);
}

TT_INLINE tt_f32 tt_scale_by(tt_f32 values, float gain, float bias) {
    return tt_fma(values, tt_splat(gain), tt_splat(bias));
}

// A whole vector, or what remains of a run.
TT_INLINE tt_f32 tt_load_up_to(const float *source, ptrdiff_t remaining) {
    return __builtin_expect(remaining >= TT_LANES, 1) ? tt_load(source)
                                                      : tt_load_part(source, (int)remaining);
}

TT_INLINE void tt_store_up_to(float *target, tt_f32 values, ptrdiff_t remaining) {
    if (__builtin_expect(remaining >= TT_LANES, 1))
        tt_store(target, values);
    else
        tt_store_part(target, values, (int)remaining);
}

TT_INLINE void tt_store_levels(tt_dtype dtype, uint8_t *target, tt_i32 levels) {
    dtype == TT_UINT8 ? tt_store_u8(target, levels) : tt_store_u16(target, levels);
}

TT_INLINE void tt_fetch_place(const void *result) {
    if (TT_STEERS_STORES)
        __builtin_prefetch(result, 0, 2);
}

TT_INLINE void tt_fetch_results(const uint8_t *target) {
    tt_fetch_place(target + TT_RESULTS_AHEAD * sizeof(float));
}

// Writes a vector, or what remains of a run, to element `at` of a uint8 or uint16 result. The levels fit.
TT_INLINE void tt_put_levels(tt_dtype dtype, uint8_t *result, ptrdiff_t at, tt_i32 levels,
                             ptrdiff_t remaining, tt_distance distance) {
    uint8_t *target = result + at * tt_itemsize(dtype);
    if (distance != TT_NEAR)
        tt_fetch_results(target);
    uint8_t tail[sizeof levels];
    if (__builtin_expect(remaining >= TT_LANES, 1))
        return tt_store_levels(dtype, target, levels);
    tt_store_levels(dtype, tail, levels);
    tt_copy_part(target, tail, (remaining & (TT_LANES - 1)) * tt_itemsize(dtype));
}

// The same from floats, to a result that may also be of floats.
TT_INLINE void tt_put(tt_dtype dtype, uint8_t *result, ptrdiff_t at, tt_f32 values, ptrdiff_t remaining,
                      tt_distance distance) {
    if (dtype != TT_FLOAT)
        return tt_put_levels(dtype, result, at, tt_to_i32(values), remaining, distance);
    uint8_t *target = result + at * sizeof(float);
    if (TT_STEERS_STORES && distance == TT_STREAMED)
        return tt_stream(target, tt_bits(values));
    if (distance != TT_NEAR)
        tt_fetch_results(target);
    tt_store_up_to((float *)target, values, remaining);
}

// How to write a vector of a line, whose first prefetches for them all.
TT_INLINE tt_distance tt_distance_in_line(bool streams, bool is_first) {
    return streams ? TT_STREAMED : is_first ? TT_FAR : TT_NEAR;
}

// Writes four vectors of uint8 or uint16 values.
TT_INLINE void tt_put_four(tt_dtype dtype, uint8_t *target, const tt_i32 levels[4]) {
    if (dtype == TT_UINT8)
        return tt_store_u32(target, tt_pack_u8(levels));
    for (int i = 0; i < 2; i++) {
        tt_fetch_results(target + i * sizeof(tt_u32));
        tt_store_u32(target + i * sizeof(tt_u32), tt_pack_u16(levels + 2 * i));
    }
}

TT_INLINE tt_f32 tt_load_as_float(const uint8_t *source, tt_dtype dtype) {
    if (dtype == TT_FLOAT)
        return tt_load(source);
    return tt_to_f32(dtype == TT_UINT8 ? tt_load_u8(source) : tt_load_u16(source));
}

// The 16 bytes at each offset, put in `order` unless that is null, as four vectors of words.
TT_INLINE void tt_gather4(const uint8_t *table, const int32_t offsets[TT_LANES], const uint32_t order[4],
                          tt_u32 words[4]) {
    tt_f32 blocks[4];
    tt_gather_blocks(table, offsets, blocks);
    tt_sort_blocks(blocks, order, words);
}

// A bijection in which each input bit affects every output bit (the MurmurHash3 finaliser).
TT_INLINE tt_u32 tt_scramble(tt_u32 bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6b;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35;
    return bits ^ bits >> 16;
}

TT_INLINE float *tt_plane(const tt_band *band, int channel) {
    return (float *)band->data + channel * band->plane_stride;
}

TT_INLINE ptrdiff_t tt_plane_size(const tt_band *band) {
    return (ptrdiff_t)band->rows * band->width;
}

// Calls an inline function with a view's dtype as a constant, so that its loops hold no tests of it.
#define TT_FOR_DTYPE(dtype, function, ...)                                                                   \
    ((dtype) == TT_UINT8    ? function(TT_UINT8, __VA_ARGS__)                                                \
     : (dtype) == TT_UINT16 ? function(TT_UINT16, __VA_ARGS__)                                               \
                            : function(TT_FLOAT, __VA_ARGS__))
