// The producer that moves pixels towards or away from a 3 x 3 smoothing. The outermost pixels stay.
#pragma once

TT_INLINE tt_f32 tt_sum_of_three(const uint8_t *left) {
    return tt_load(left) + tt_load(left + sizeof(float)) + tt_load(left + 2 * sizeof(float));
}

// The view is planar float.
static void tt_sharpen_kernel(const tt_view *view, float factor, float limit, const tt_band *band) {
    // The smoothing weighs the middle pixel 5 and its neighbours 1, out of 13.
    float box_weight = (1 - factor) / 13;
    float middle_weight = factor + 4 * box_weight;
    int width = band->width;
    ptrdiff_t stride = view->row_stride;
    for (int channel = 0; channel < band->channels; channel++) {
        float *target = tt_plane(band, channel);
        for (int y = band->top; y < band->top + band->rows; y++, target += width) {
            const uint8_t *row = view->data + channel * view->channel_stride + y * stride;
            if (y == 0 || y == view->height - 1) {
                memcpy(target, row, width * sizeof(float));
                continue;
            }
            memcpy(target, row, sizeof(float));
            memcpy(target + width - 1, row + (width - 1) * sizeof(float), sizeof(float));
            for (int x = 1; x < width - 1; x += TT_LANES) {
                const uint8_t *left = row + (x - 1) * sizeof(float);
                tt_f32 box =
                    tt_sum_of_three(left - stride) + tt_sum_of_three(left) + tt_sum_of_three(left + stride);
                tt_f32 values =
                    tt_fma(box, tt_splat(box_weight), tt_load(left + sizeof(float)) * middle_weight);
                tt_store_up_to(target + x, tt_clamp(values, 0, limit), width - 1 - x);
            }
        }
    }
}
