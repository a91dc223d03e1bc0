// The producer for uint8 pixels that are resized to exactly half. The weights are then 1, 3, 3 and 1 along
// each axis, or 1 and 1 without antialiasing, so sums are whole numbers, and two fit a lane.
#pragma once

// Weights are scaled to this total, so that the high byte of a sum is its level.
#define TT_HALVED_TOTAL 256

// The sum of the weights along an axis, in sixteenths. The first and the last results lack a tap.
TT_INLINE int tt_total_weight(int reach, tt_axis axis, int at, int source_length) {
    int first = 2 * (axis.start + axis.step * at);
    return 16 - 2 * reach * ((first == 0) + (first + 2 == source_length));
}

// The weights of the first two taps of each block, and those of its last two.
#define TT_LEADING_WEIGHTS ((tt_u32){0} + 0x03010301 * (TT_HALVED_TOTAL / 64))
#define TT_TRAILING_WEIGHTS ((tt_u32){0} + 0x01030103 * (TT_HALVED_TOTAL / 64))

TT_INLINE tt_u32 tt_without_byte(tt_u32 bytes, unsigned place) {
    tt_mask is_its_lane = tt_is_zero((tt_u32)tt_lane_numbers() - place / 4);
    return tt_bits(
        tt_select(is_its_lane, tt_from_bits(bytes & ~(0xffu << place % 4 * 8)), tt_from_bits(bytes)));
}

TT_INLINE tt_u32 tt_halve_across(int reach, const uint8_t *row, tt_u32 leading, tt_u32 trailing) {
    if (!reach)
        return tt_weigh_pairs(tt_load_u32(row), (tt_u32){0} + 0x01010101 * (TT_HALVED_TOTAL / 4));
    return tt_weigh_pairs(tt_load_u32(row - 1), leading) + tt_weigh_pairs(tt_load_u32(row + 1), trailing);
}

TT_INLINE void tt_sum_blocks(int reach, tt_planes planes, tt_u32 leading, tt_u32 trailing, ptrdiff_t at,
                             uint8_t *carried, uint8_t *sums) {
    const uint8_t *rows[2] = {planes.data + at, planes.data + planes.row_stride + at};
    for (int i = 0; planes.ahead && i < 2; i++)
        __builtin_prefetch(rows[i] + planes.ahead, 0, 2);
    tt_u32 upper = tt_halve_across(reach, rows[0], leading, trailing);
    tt_u32 lower = tt_halve_across(reach, rows[1], leading, trailing);
    tt_u32 both = upper + lower;
    tt_store_u32(sums + at, reach ? tt_load_u32(carried + at) + both + 2 * upper : both);
    if (reach)
        tt_store_u32(carried + at, both + 2 * lower);
}

// Makes `count` rows of sums. `reach` is a constant.
TT_INLINE void tt_sum_halves(int reach, tt_halving halving, const tt_sorting *sorting, tt_planes planes,
                             const tt_band *band, int count) {
    const ptrdiff_t width = band->width, last = (2 * width - 1) & -sizeof(tt_u32);
    const tt_u32 first_weights =
        sorting->place < 0 ? TT_LEADING_WEIGHTS : tt_without_byte(TT_LEADING_WEIGHTS, 0);
    const tt_u32 last_weights = sorting->place + sorting->length > 2 * width
                                    ? TT_TRAILING_WEIGHTS
                                    : tt_without_byte(TT_TRAILING_WEIGHTS, 2 * width - 1 - last);
    const uint8_t *start = planes.data;
    for (int y = 0, channels = band->channels; y < count; y++)
        for (int channel = 0; channel < channels; channel++) {
            planes.data = start + 2 * y * planes.row_stride + channel * planes.plane_stride;
            uint8_t *carried = halving.carried + channel * halving.plane_size;
            uint8_t *sums = (uint8_t *)(halving.sums + channel * halving.sums_stride + y * width);
            tt_u32 leading = first_weights;
            for (ptrdiff_t at = 0; at < last; at += sizeof(tt_u32), leading = TT_LEADING_WEIGHTS)
                tt_sum_blocks(reach, planes, leading, TT_TRAILING_WEIGHTS, at, carried, sums);
            tt_sum_blocks(reach, planes, leading, last_weights, last, carried, sums);
        }
}

// Writes `count` sums, times `share`, to a channel from pixel `at` on. `dtype` is the band's, and a constant.
TT_INLINE void tt_put_halves(tt_dtype dtype, const uint16_t *sums, ptrdiff_t count, float share, tt_band band,
                             int channel, ptrdiff_t at) {
    uint8_t *target = (uint8_t *)band.data + (channel * band.plane_stride + at) * tt_itemsize(dtype);
    const float gain = tt_gain(band.scaling, channel), bias = tt_bias(band.scaling, channel);
    ptrdiff_t x = 0;
    for (; dtype == TT_UINT8 && share == 1.0f / TT_HALVED_TOTAL && x + 4 * TT_LANES <= count;
         x += 4 * TT_LANES) {
        tt_u32 pairs[2];
        for (int i = 0; i < 2; i++) {
            pairs[i] = tt_load_u32(sums + x + 2 * i * TT_LANES);
            // Halves go to the even level.
            pairs[i] += 0x007f007f + (pairs[i] >> 8 & 0x00010001);
        }
        tt_store_u32(target + x, tt_pack_high_bytes(pairs));
    }
    for (; x < count; x += TT_LANES) {
        tt_f32 values = tt_load_as_float((const uint8_t *)(sums + x), TT_UINT16) * share;
        tt_put(dtype, target, x, dtype == TT_FLOAT ? tt_scale_by(values, gain, bias) : values, count - x,
               TT_MIN(band.distance, TT_FAR));
    }
}

// Writes `rows` rows from `y` on, whose weights have one total. The columns at either end are then written
// again.
TT_INLINE void tt_put_halved_rows(tt_dtype dtype, const tt_view *view, tt_halving halving, tt_band band,
                                  int y, int rows) {
    const int total = tt_total_weight(halving.reach, halving.rows, band.top + y, view->height);
    const float share = 1.0f / (total * 16);
    float end_shares[2];
    for (int i = 0; i < 2; i++)
        end_shares[i] = 1.0f / (total * tt_total_weight(halving.reach, halving.columns, i * (band.width - 1),
                                                        view->width));
    for (int channel = 0; channel < band.channels; channel++) {
        const uint16_t *sums = halving.sums + channel * halving.sums_stride;
        const ptrdiff_t start = (ptrdiff_t)y * band.width, count = (ptrdiff_t)rows * band.width;
        tt_put_halves(dtype, sums, count, share, band, channel, start);
        for (ptrdiff_t row = 0; halving.reach && row < count; row += band.width)
            for (int i = 0; i < 2; i++) {
                ptrdiff_t x = row + i * (band.width - 1), at = channel * band.plane_stride + start + x;
                float value = sums[x] * end_shares[i];
                if (dtype == TT_FLOAT)
                    ((float *)band.data)[at] =
                        fmaf(value, tt_gain(band.scaling, channel), tt_bias(band.scaling, channel));
                else
                    ((uint8_t *)band.data)[at] = lrintf(value);
            }
    }
}

// How many rows from `y` on are made together. The first and the last of the whole result go alone.
TT_INLINE int tt_rows_alike(const tt_view *view, const tt_halving *halving, int y) {
    const int row = halving->rows.start + halving->rows.step * y, last = view->height / 2 - 1;
    const int inner = row == 0 || row == last ? 1 : halving->rows.step > 0 ? last - row : row;
    return TT_MIN(halving->group, inner);
}

static void tt_halve_kernel(const tt_view *view, const tt_halving *halving, const tt_band *band) {
    const tt_sorting sorting = tt_plan_sorting(view, halving, band->width);
    // The row before the first is made for what it carries over.
    if (halving->reach && band->top == halving->top)
        tt_sum_halves(1, *halving, &sorting, tt_sort_rows(view, halving, &sorting, band->top - 1, 1), band,
                      1);
    for (int y = band->top, end = y + band->rows, count; y < end; y += count) {
        count = TT_MIN(tt_rows_alike(view, halving, y), end - y);
        const tt_planes planes = tt_find_planes(view, halving, &sorting, y, count);
        halving->reach ? tt_sum_halves(1, *halving, &sorting, planes, band, count)
                       : tt_sum_halves(0, *halving, &sorting, planes, band, count);
        band->dtype == TT_FLOAT ? tt_put_halved_rows(TT_FLOAT, view, *halving, *band, y - band->top, count)
                                : tt_put_halved_rows(TT_UINT8, view, *halving, *band, y - band->top, count);
    }
}
