// The producer for affine, perspective and elastic warps.
// A band is one flat run of pixels, done in blocks: first where each pixel lies, then its value.
// Coordinates count from the middle of the image, where floats are finest.
#pragma once

#define TT_WARP_BLOCK 256
// Weights of uint8 taps are integers that sum to this, so that a flat image stays exactly flat.
#define TT_WEIGHT_BITS 14

typedef struct {
    _Alignas(64) int32_t offsets[TT_WARP_BLOCK];
    // For uint8, the (left, right) weights of the upper and the lower taps; for floats, the x and y
    // fractions.
    _Alignas(64) uint32_t first[TT_WARP_BLOCK];
    _Alignas(64) uint32_t second[TT_WARP_BLOCK];
} tt_locations;

// One coordinate as a function of a band's grid, and the range that it is kept in.
typedef struct {
    float by_x, by_y, constant;
    float low, high;
    float middle, span, inverse_span; // for reflection
} tt_coordinate;

typedef struct {
    tt_coordinate x, y, depth;
    bool is_projective;
    int32_t pixel_size, row_size;
} tt_mapping;

TT_INLINE tt_coordinate tt_make_coordinate(const tt_warp *warp, int axis, int length, const tt_band *band) {
    const double *row = warp->matrix[axis];
    const double *depth = warp->matrix[2];
    int origin = length / 2;
    double by_x = row[0] - origin * depth[0];
    double by_y = row[1] - origin * depth[1];
    double constant = row[2] - origin * depth[2] + by_x * (band->width / 2) + by_y * band->top;
    int border = warp->padding == TT_CONSTANT;
    tt_coordinate coordinate = {by_x, by_y, constant, -origin - border, length - 1 - origin + border,
                                0,    0,    0};
    if (warp->padding == TT_REFLECT && length > 1) {
        coordinate.span = length - 1;
        coordinate.inverse_span = 1 / coordinate.span;
        coordinate.middle = coordinate.span / 2 - origin;
        // Far shifts would cost the float its fraction.
        if (depth[0] == 0 && depth[1] == 0 && fabs(constant) > length)
            coordinate.constant = remainder(constant, 2.0 * (length - 1));
    }
    return coordinate;
}

TT_INLINE tt_f32 tt_evaluate(const tt_coordinate *coordinate, tt_f32 x, tt_f32 y) {
    return tt_fma(x, tt_splat(coordinate->by_x), tt_scale_by(y, coordinate->by_y, coordinate->constant));
}

TT_INLINE tt_f32 tt_reflect(const tt_coordinate *coordinate, tt_f32 values) {
    tt_f32 centred = values - coordinate->middle;
    tt_f32 folds = tt_round(tt_clamp(centred * coordinate->inverse_span, -0x1p30f, 0x1p30f));
    tt_f32 rest = tt_fma(folds, tt_splat(-coordinate->span), centred);
    return tt_from_bits(tt_bits(rest) ^ (tt_u32)tt_to_i32(folds) << 31) + coordinate->middle;
}

TT_INLINE void tt_locate_bytes(const tt_mapping *mapping, tt_f32 x, tt_f32 y, tt_locations *locations,
                               int at) {
    const uint32_t one = 1 << TT_WEIGHT_BITS;
    tt_i32 fixed_x = tt_to_i32(x * (float)one);
    tt_i32 fixed_y = tt_to_i32(y * 0x1p15f);
    tt_i32 offsets = (fixed_y >> 15) * mapping->row_size + (fixed_x >> TT_WEIGHT_BITS) * mapping->pixel_size;
    tt_u32 right = (tt_u32)fixed_x & (one - 1);
    tt_u32 down = (tt_u32)fixed_y & 0x7fff;
    tt_u32 across = (one - right) | right << 16;
    tt_u32 lower = tt_scale_pairs(across, down | down << 16);
    tt_store_u32(locations->offsets + at, (tt_u32)offsets);
    tt_store_u32(locations->first + at, across - lower);
    tt_store_u32(locations->second + at, lower);
}

TT_INLINE void tt_locate_floats(const tt_mapping *mapping, tt_f32 x, tt_f32 y, tt_locations *locations,
                                int at) {
    tt_f32 column = tt_floor(x);
    tt_f32 row = tt_floor(y);
    tt_i32 offsets = tt_to_i32(row) * mapping->row_size + tt_to_i32(column) * mapping->pixel_size;
    tt_store_u32(locations->offsets + at, (tt_u32)offsets);
    tt_store(locations->first + at, x - column);
    tt_store(locations->second + at, y - row);
}

// `is_general` is a constant, which keeps the rarer cases' tests out of the plain bilinear affine loop.
TT_INLINE void tt_locate(tt_dtype dtype, bool is_general, const tt_view *view, const tt_warp *warp,
                         tt_mapping mapping, const tt_band *band, ptrdiff_t start, int count,
                         tt_locations *restrict locations) {
    const float *grid_x = warp->grid + start;
    const float *grid_y = grid_x + warp->grid_size;
    for (int i = 0; i < count; i += TT_LANES) {
        tt_f32 x = tt_evaluate(&mapping.x, tt_load(grid_x + i), tt_load(grid_y + i));
        tt_f32 y = tt_evaluate(&mapping.y, tt_load(grid_x + i), tt_load(grid_y + i));
        if (is_general && mapping.is_projective) {
            tt_f32 inverse = 1.0f / tt_evaluate(&mapping.depth, tt_load(grid_x + i), tt_load(grid_y + i));
            x *= inverse;
            y *= inverse;
        }
        if (is_general && warp->displacement) {
            const float *shifts = warp->displacement + (ptrdiff_t)band->top * band->width + start + i;
            x += tt_load(shifts);
            y += tt_load(shifts + (ptrdiff_t)view->height * view->width);
        }
        if (is_general && warp->nearest) {
            x = tt_floor(x + 0.5f);
            y = tt_floor(y + 0.5f);
        }
        if (is_general && warp->padding == TT_REFLECT) {
            x = tt_reflect(&mapping.x, x);
            y = tt_reflect(&mapping.y, y);
        }
        // This clamp alone keeps every load inside the table, whatever the matrix holds.
        x = tt_clamp(x, mapping.x.low, mapping.x.high);
        y = tt_clamp(y, mapping.y.low, mapping.y.high);
        if (dtype == TT_UINT8)
            tt_locate_bytes(&mapping, x, y, locations, i);
        else
            tt_locate_floats(&mapping, x, y, locations, i);
    }
}

// A word of taps holds upper left, lower left, upper right, lower right.
TT_INLINE tt_f32 tt_weigh_bytes(tt_u32 taps, const tt_locations *locations, int at) {
    tt_i32 upper = tt_dot_pairs(taps & 0x00ff00ff, tt_load_u32(locations->first + at));
    tt_i32 lower = tt_dot_pairs(taps >> 8 & 0x00ff00ff, tt_load_u32(locations->second + at));
    return tt_to_f32(upper + lower);
}

// A tap of weight zero takes no part, even if it is infinite or NaN.
TT_INLINE tt_f32 tt_interpolate(tt_f32 from, tt_f32 to, tt_f32 fraction) {
    tt_f32 mixed = tt_fma(fraction, to, tt_fma(-fraction, from, from));
    return tt_select(tt_equal(fraction, tt_splat(0)), from, mixed);
}

TT_INLINE tt_f32 tt_sample_floats(const uint8_t *table, const tt_locations *locations, int at) {
    tt_u32 taps[4];
    tt_gather4(table, locations->offsets + at, NULL, taps);
    tt_f32 down = tt_load(locations->second + at);
    tt_f32 left = tt_interpolate(tt_from_bits(taps[0]), tt_from_bits(taps[1]), down);
    tt_f32 right = tt_interpolate(tt_from_bits(taps[2]), tt_from_bits(taps[3]), down);
    return tt_interpolate(left, right, tt_load(locations->first + at));
}

TT_INLINE void tt_sample_plane(tt_dtype dtype, const uint8_t *table, const tt_locations *locations, int count,
                               float *target, float gain, float bias) {
    if (dtype == TT_UINT8)
        gain /= 1 << TT_WEIGHT_BITS;
    for (int i = 0; i < count; i += TT_LANES) {
        tt_f32 values = dtype == TT_UINT8
                            ? tt_weigh_bytes(tt_gather(table, locations->offsets + i), locations, i)
                            : tt_sample_floats(table, locations, i);
        tt_store_up_to(target + i, tt_scale_by(values, gain, bias), count - i);
    }
}

TT_INLINE void tt_sample_packed(const uint8_t *table, int pixel_step, const tt_locations *locations,
                                int count, tt_band band, ptrdiff_t start) {
    uint32_t order[TT_MAX_PIXEL_STEP];
    float gain[TT_MAX_PIXEL_STEP];
    float bias[TT_MAX_PIXEL_STEP];
    for (int i = 0; i < TT_MAX_PIXEL_STEP; i++) {
        int channel = TT_MIN(i, band.channels - 1);
        order[i] = 0x01000100 + 0x02020202 * channel + 0x02020000 * pixel_step;
        gain[i] = tt_gain(band.scaling, channel) / (1 << TT_WEIGHT_BITS);
        bias[i] = tt_bias(band.scaling, channel);
    }
    for (int i = 0; i < count; i += TT_LANES) {
        tt_u32 taps[4];
        tt_gather4(table, locations->offsets + i, (const uint8_t *)order, taps);
        for (int channel = 0; channel < TT_MAX_PIXEL_STEP; channel++) {
            if (channel >= 2 && channel >= band.channels)
                break;
            tt_f32 values =
                tt_scale_by(tt_weigh_bytes(taps[channel], locations, i), gain[channel], bias[channel]);
            tt_store_up_to(tt_plane(&band, channel) + start + i, values, count - i);
        }
    }
}

TT_INLINE void tt_warp_as(tt_dtype dtype, const tt_view *view, const tt_warp *warp, const tt_band *band) {
    tt_mapping mapping = {
        .x = tt_make_coordinate(warp, 0, view->width, band),
        .y = tt_make_coordinate(warp, 1, view->height, band),
        .depth = tt_make_coordinate(warp, 2, 0, band),
        .is_projective = warp->matrix[2][0] != 0 || warp->matrix[2][1] != 0 || warp->matrix[2][2] != 1,
        .pixel_size = tt_table_pixel_size(view),
        .row_size = tt_table_pixel_size(view) * (view->width + 1),
    };
    bool is_general =
        mapping.is_projective || warp->displacement || warp->nearest || warp->padding == TT_REFLECT;
    const uint8_t *middle = warp->table + (ptrdiff_t)(view->height / 2 + 1) * mapping.row_size +
                            (view->width / 2 + 1) * mapping.pixel_size;
    tt_locations locations;
    for (ptrdiff_t start = 0; start < tt_plane_size(band); start += TT_WARP_BLOCK) {
        int count = TT_MIN(TT_WARP_BLOCK, tt_plane_size(band) - start);
        if (is_general)
            tt_locate(dtype, true, view, warp, mapping, band, start, count, &locations);
        else
            tt_locate(dtype, false, view, warp, mapping, band, start, count, &locations);
        if (dtype == TT_UINT8 && tt_is_packed(view)) {
            tt_sample_packed(middle, view->pixel_step, &locations, count, *band, start);
            continue;
        }
        for (int channel = 0; channel < band->channels; channel++)
            tt_sample_plane(dtype, middle + channel * tt_warp_plane_size(view), &locations, count,
                            tt_plane(band, channel) + start, tt_gain(band->scaling, channel),
                            tt_bias(band->scaling, channel));
    }
}

static void tt_warp_kernel(const tt_view *view, const tt_warp *warp, const tt_band *band) {
    if (view->dtype == TT_UINT8)
        tt_warp_as(TT_UINT8, view, warp, band);
    else
        tt_warp_as(TT_FLOAT, view, warp, band);
}
