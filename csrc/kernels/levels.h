// Scales bytes that are in the result's order already, straight to a float dtype.
#pragma once

// The fewest vectors after which the channels are in the same lanes again.
TT_INLINE int tt_channel_period(int channels) {
    return channels == 3 ? 3 : TT_MAX(channels / TT_LANES, 1);
}

// In bytes of the result: whole lines, and whole periods.
TT_INLINE ptrdiff_t tt_turn_size(int channels) {
    return channels == 3 ? 3 * 64 : 64;
}

// Writes `turns` of the run from level `at` on to `target`. The first two parameters are constants.
TT_INLINE void tt_scale_turns(tt_dtype dtype, int channels, const tt_levels *run, ptrdiff_t at,
                              ptrdiff_t turns, uint8_t *target, bool streams) {
    const int period = tt_channel_period(channels), together = sizeof(float) / tt_itemsize(dtype);
    tt_f32 gains[4] = {0}, biases[4] = {0};
    for (int i = 0; i < channels; i++) {
        const int channel = run->first_channel + (size_t)(at + i) % channels;
        for (int k = 0; k < period; k++) {
            tt_mask is_its = tt_equal(tt_to_f32((tt_lane_numbers() + k * TT_LANES) % channels), tt_splat(i));
            gains[k] = tt_select(is_its, tt_splat(tt_gain(run->scaling, channel)), gains[k]);
            biases[k] = tt_select(is_its, tt_splat(tt_bias(run->scaling, channel)), biases[k]);
        }
    }
    const ptrdiff_t size = tt_turn_size(channels), count = size / tt_itemsize(dtype), ahead = run->ahead;
    for (const uint8_t *source = run->data + at; turns > 0; turns--, source += count, target += size) {
        for (int i = 0; i < count; i += 64)
            __builtin_prefetch(source + ahead + i, 0, 2);
#pragma GCC unroll 12
        for (int i = 0; i < size / (int)sizeof(tt_u32); i++) {
            tt_f32 values[2];
            for (int k = i * together; k < (i + 1) * together; k++)
                values[k % together] = tt_fma(tt_load_as_float(source + k * TT_LANES, TT_UINT8),
                                              gains[k % period], biases[k % period]);
            tt_put(TT_FLOAT, target, i * TT_LANES, tt_from_bits(tt_narrow_floats(dtype, values)), TT_LANES,
                   tt_distance_in_line(streams, i % TT_LINE_VECTORS == 0));
        }
    }
}

__attribute__((noinline)) static void tt_scale_whole_turns(const tt_levels *run, ptrdiff_t at,
                                                           ptrdiff_t turns, uint8_t *target, bool streams) {
#define TT_TURNS(dtype, channels)                                                                            \
    (streams ? tt_scale_turns(dtype, channels, run, at, turns, target, true)                                 \
             : tt_scale_turns(dtype, channels, run, at, turns, target, false))
#define TT_TURNS_OF(dtype)                                                                                   \
    (run->channels == 1 ? TT_TURNS(dtype, 1) : run->channels == 3 ? TT_TURNS(dtype, 3) : TT_TURNS(dtype, 4))
    run->dtype == TT_FLOAT  ? TT_TURNS_OF(TT_FLOAT)
    : run->dtype == TT_HALF ? TT_TURNS_OF(TT_HALF)
                            : TT_TURNS_OF(TT_BFLOAT16);
}

// Bytes [from, to) of the result, which are less than a turn.
TT_INLINE void tt_scale_part(const tt_levels *run, ptrdiff_t from, ptrdiff_t to, uint8_t *target) {
    if (from == to)
        return;
    uint8_t turn[3 * 64];
    tt_scale_whole_turns(run, from >> tt_itemsize(run->dtype) / 2, 1, turn, false);
    memcpy(target + from, turn, to - from);
}

static void tt_scale_levels_kernel(const tt_levels *run, uint8_t *target) {
    const ptrdiff_t size = run->count * tt_itemsize(run->dtype);
    const bool streams = run->streams && size >= TT_SHORTEST_STREAM;
    const ptrdiff_t start = streams ? -(uintptr_t)target % 64 : 0;
    const ptrdiff_t turns = run->channels == 3 ? (size - start) / tt_turn_size(3) : (size - start) / 64;
    const ptrdiff_t end = start + turns * tt_turn_size(run->channels);
    // The lines after the last turn are not streamed, and would hold up the stores that follow them.
    for (ptrdiff_t at = end; streams && at < size; at += 64)
        tt_fetch_place(target + at);
    tt_scale_part(run, 0, start, target);
    tt_scale_whole_turns(run, start >> tt_itemsize(run->dtype) / 2, turns, target + start, streams);
    tt_scale_part(run, end, size, target);
}
