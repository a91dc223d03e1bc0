// Writes a band of floats in the result's dtype and layout, in one pass.
// Integers are rounded to nearest even and saturate; NaN becomes their zero.
#pragma once

TT_INLINE tt_i32 tt_to_bfloat16(tt_f32 values) {
    tt_u32 bits = tt_bits(values);
    tt_f32 rounded = tt_from_bits(bits + 0x7fff + (bits >> 16 & 1));
    return (tt_i32)(tt_bits(tt_select(tt_equal(values, values), rounded, tt_from_bits(bits | 0x400000))) >>
                    16);
}

// As many vectors of floats as make one of the dtype.
TT_INLINE tt_u32 tt_narrow_floats(tt_dtype dtype, const tt_f32 values[]) {
    if (dtype == TT_FLOAT)
        return tt_bits(values[0]);
    if (dtype == TT_HALF)
        return tt_pack_halves(values);
    tt_i32 levels[4];
    for (int i = 0; i < 4 / tt_itemsize(dtype); i++)
        levels[i] = dtype == TT_BFLOAT16
                        ? tt_to_bfloat16(values[i])
                        : tt_to_i32(tt_clamp(values[i], 0, dtype == TT_UINT8 ? UINT8_MAX : UINT16_MAX));
    return dtype == TT_UINT8 ? tt_pack_u8(levels) : tt_pack_u16(levels);
}

// A vector's worth of pixels of one, two or four channels, channel after channel.
TT_INLINE void tt_interleave(int channels, const float *source, ptrdiff_t plane_stride, tt_f32 pixels[]) {
    tt_f32 planes[4];
    for (int i = 0; i < channels; i++)
        planes[i] = tt_load(source + i * plane_stride);
    if (channels == 1) {
        pixels[0] = planes[0];
    } else if (channels == 2) {
        tt_zip(planes[0], planes[1], pixels);
    } else {
        tt_f32 even[2], odd[2];
        tt_zip(planes[0], planes[2], even);
        tt_zip(planes[1], planes[3], odd);
        for (int i = 0; i < 2; i++)
            tt_zip(even[i], odd[i], pixels + 2 * i);
    }
}

// A group of pixels, as a vector of the dtype for each channel. Three channels are narrowed first, which
// leaves fewer vectors to interleave.
TT_INLINE void tt_make_group(tt_dtype dtype, int channels, const float *source, ptrdiff_t plane_stride,
                             tt_u32 group[4]) {
    const int vectors = sizeof(float) / tt_itemsize(dtype);
    tt_f32 values[16];
    for (int i = 0; channels == 3 && i < 3 * vectors; i++)
        values[i] = tt_load(source + i / vectors * plane_stride + i % vectors * TT_LANES);
    for (int i = 0; channels != 3 && i < vectors; i++)
        tt_interleave(channels, source + i * TT_LANES, plane_stride, values + i * channels);
    for (int i = 0; i < channels; i++)
        group[i] = tt_narrow_floats(dtype, values + i * vectors);
    if (channels == 3)
        tt_zip3(tt_itemsize(dtype), (tt_u32[]){group[0], group[1], group[2]}, group);
}

// The fewest pixels that make whole vectors of the dtype.
TT_INLINE ptrdiff_t tt_group_size(tt_dtype dtype) {
    return sizeof(tt_u32) >> tt_itemsize(dtype) / 2;
}

// The first two parameters are constants. There is at least one group, and the last overlaps the one before.
TT_INLINE void tt_store_groups(tt_dtype dtype, int channels, const float *source, ptrdiff_t plane_stride,
                               ptrdiff_t count, uint8_t *target, bool streams) {
    const ptrdiff_t group = tt_group_size(dtype);
    for (ptrdiff_t next = 0; next < count; next += group) {
        ptrdiff_t at = TT_MIN(next, count - group);
        uint8_t *place = target + at * channels * tt_itemsize(dtype);
        tt_u32 narrow[4];
        tt_make_group(dtype, channels, source + at, plane_stride, narrow);
        for (int i = 0; i < channels; i++)
            tt_put(TT_FLOAT, place, i * TT_LANES, tt_from_bits(narrow[i]), TT_LANES,
                   tt_distance_in_line(streams, i % TT_LINE_VECTORS == 0));
    }
}

__attribute__((noinline)) static void tt_store_run(tt_dtype dtype, int channels, const float *source,
                                                   ptrdiff_t plane_stride, ptrdiff_t count, uint8_t *target,
                                                   bool streams) {
    if (count < tt_group_size(dtype)) {
        uint8_t whole[4 * sizeof(tt_u32)];
        tt_store_run(dtype, channels, source, plane_stride, tt_group_size(dtype), whole, false);
        memcpy(target, whole, count * channels * tt_itemsize(dtype));
        return;
    }
#define TT_GROUPS(dtype, channels)                                                                           \
    tt_store_groups(dtype, channels, source, plane_stride, count, target, streams)
#define TT_AS(dtype)                                                                                         \
    (channels == 1   ? TT_GROUPS(dtype, 1)                                                                   \
     : channels == 2 ? TT_GROUPS(dtype, 2)                                                                   \
     : channels == 3 ? TT_GROUPS(dtype, 3)                                                                   \
                     : TT_GROUPS(dtype, 4))
    dtype == TT_FLOAT      ? TT_AS(TT_FLOAT)
    : dtype == TT_HALF     ? TT_AS(TT_HALF)
    : dtype == TT_BFLOAT16 ? TT_AS(TT_BFLOAT16)
    : dtype == TT_UINT8    ? TT_AS(TT_UINT8)
                           : TT_AS(TT_UINT16);
}

// Only whole lines are streamed, since memory has to read any other. The pixels past the last of them wait
// in front of the planes, for the next band.
TT_INLINE void tt_stream_run(const tt_outlet *outlet, int channels, float *source, ptrdiff_t plane_stride,
                             ptrdiff_t count, uint8_t *target) {
    const tt_dtype dtype = outlet->dtype;
    const ptrdiff_t pixel_size = channels * tt_itemsize(dtype), period = 64 >> tt_itemsize(dtype) / 2;
    // The first pixel that starts a line. Modulo 64, multiplying by 43 divides by 3.
    uintptr_t gap = -(uintptr_t)target >> __builtin_ctzl(pixel_size);
    ptrdiff_t start = gap * (channels == 3 ? 43 : 1) & (period - 1);
    if (start && outlet->earlier >= period - start)
        start -= period;
    else if (start)
        tt_store_run(dtype, channels, source, plane_stride, TT_MIN(start, count), target, false);
    if (start >= count)
        return;
    ptrdiff_t end = start + ((count - start) & -period);
    if (start < end)
        tt_store_run(dtype, channels, source + start, plane_stride, end - start, target + start * pixel_size,
                     true);
    if (end < count && outlet->is_last)
        tt_store_run(dtype, channels, source + end, plane_stride, count - end, target + end * pixel_size,
                     false);
    for (int i = 0; i < channels && !outlet->is_last; i++, source += plane_stride)
        for (ptrdiff_t at = (end - count) & -TT_LANES; at < 0; at += TT_LANES)
            tt_store(source + at, tt_load(source + count + at));
}

static void tt_store_kernel(const tt_band *band, const tt_outlet *outlet) {
    ptrdiff_t count = tt_plane_size(band);
    int together = outlet->plane_size ? 1 : band->channels;
    for (int channel = 0; channel < band->channels; channel += together) {
        float *source = tt_plane(band, channel);
        uint8_t *target = outlet->data + channel * outlet->plane_size;
        if (outlet->streams)
            tt_stream_run(outlet, together, source, band->plane_stride, count, target);
        else
            tt_store_run(outlet->dtype, together, source, band->plane_stride, count, target, false);
    }
}
