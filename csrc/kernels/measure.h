// Effects that leave a band as it is, and add what they find to `totals`.
#pragma once

// Floats add up differently in another order, so every target keeps this many running sums.
#define TT_RUNNING_SUMS 64

// One double for each channel.
static void tt_measure_sums_kernel(const tt_band *band, const tt_effect *effect) {
    ptrdiff_t size = tt_plane_size(band);
    for (int channel = 0; channel < band->channels; channel++) {
        const float *plane = tt_plane(band, channel);
        tt_f32 sums[TT_RUNNING_SUMS / TT_LANES] = {0};
        ptrdiff_t at = 0;
        for (; at + TT_RUNNING_SUMS <= size; at += TT_RUNNING_SUMS)
            for (int i = 0; i < TT_RUNNING_SUMS / TT_LANES; i++)
                sums[i] += tt_load(plane + at + i * TT_LANES);
        for (int i = 0; i < TT_RUNNING_SUMS / TT_LANES; i++, at += TT_LANES)
            if (at < size)
                sums[i] += tt_load_up_to(plane + at, size - at);
        float lanes[TT_RUNNING_SUMS];
        memcpy(lanes, sums, sizeof lanes);
        for (int half = TT_RUNNING_SUMS / 2; half > 0; half /= 2)
            for (int i = 0; i < half; i++)
                lanes[i] += lanes[i + half];
        ((double *)effect->totals)[channel] += lanes[0];
    }
}

// The lowest float of each channel, and then the highest of each. NaN is passed over.
static void tt_measure_ranges_kernel(const tt_band *band, const tt_effect *effect) {
    ptrdiff_t size = tt_plane_size(band);
    for (int channel = 0; channel < band->channels; channel++) {
        const float *plane = tt_plane(band, channel);
        float *lowest = (float *)effect->totals + channel;
        float *highest = lowest + band->channels;
        tt_f32 low = tt_splat(*lowest);
        tt_f32 high = tt_splat(*highest);
        ptrdiff_t at = 0;
        // Each block is settled first, so that it waits for no other.
        for (; at + 4 * TT_LANES <= size; at += 4 * TT_LANES) {
            tt_f32 block_low = tt_splat(INFINITY), block_high = tt_splat(-INFINITY);
            for (int i = 0; i < 4; i++) {
                block_low = tt_min(tt_load(plane + at + i * TT_LANES), block_low);
                block_high = tt_max(tt_load(plane + at + i * TT_LANES), block_high);
            }
            low = tt_min(block_low, low);
            high = tt_max(block_high, high);
        }
        for (; at < size; at += TT_LANES) {
            tt_mask is_inside = tt_less(tt_to_f32(tt_lane_numbers()), tt_splat(size - at));
            tt_f32 values = tt_load_up_to(plane + at, size - at);
            if (size - at < TT_LANES)
                values = tt_select(is_inside, values, tt_splat(NAN));
            low = tt_min(values, low);
            high = tt_max(values, high);
        }
        float lanes[2][TT_LANES];
        tt_store(lanes[0], low);
        tt_store(lanes[1], high);
        for (int i = 0; i < TT_LANES; i++) {
            *lowest = TT_MIN(lanes[0][i], *lowest);
            *highest = TT_MAX(lanes[1][i], *highest);
        }
    }
}

// Counts of the levels that look_up uses: uint32 [channel][TT_HISTOGRAMS][256].
static void tt_measure_levels_kernel(const tt_band *band, const tt_effect *effect) {
    enum {
        block = 256
    };
    ptrdiff_t size = tt_plane_size(band);
    float amount = effect->amount;
    for (int channel = 0; channel < band->channels; channel++) {
        const float *plane = tt_plane(band, channel);
        uint32_t *counts = (uint32_t *)effect->totals + channel * TT_HISTOGRAMS * 256;
        // Neighbours go to different histograms, so that a flat region does not wait on one counter.
        for (ptrdiff_t start = 0; start < size; start += block) {
            int count = TT_MIN(block, size - start);
            uint32_t bins[block];
            for (int i = 0; i < count; i += TT_LANES) {
                tt_i32 histogram = (tt_lane_numbers() + i) & (TT_HISTOGRAMS - 1);
                tt_i32 levels = tt_level(tt_load_up_to(plane + start + i, count - i), amount);
                tt_store_u32(bins + i, (tt_u32)(levels + (histogram << 8)));
            }
#pragma GCC unroll 8
            for (int i = 0; i < count; i++)
                counts[bins[i]]++;
        }
    }
}
