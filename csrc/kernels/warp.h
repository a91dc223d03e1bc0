// The producer for affine, perspective and elastic warps. A band is one flat run of pixels.
// Coordinates count from the middle of the image, where floats are finest.
#pragma once

// Weights of uint8 taps are integers that sum to 2^14, so that a flat image stays exactly flat.
#define TT_WEIGHT_ONE 0x4000
#define TT_Y_ONE 0x8000
// How many vectors are located before the first is sampled. A power of two.
#define TT_WARP_LEAD 8

// Where a vector of pixels lies in the table.
typedef struct {
    int32_t offsets[TT_LANES];
    // For uint8, the (left, right) weights of the upper and the lower taps; for floats, the x and y
    // fractions.
    tt_u32 first, second;
} tt_location;

// One coordinate as a function of a band's grid, and the range that it is kept in.
typedef struct {
    float by_x, by_y, constant;
    float low, high;
    float middle, span, inverse_span;          // for reflection
    float fine_by_x, fine_by_y, fine_constant; // see tt_evaluate_far
} tt_coordinate;

// All that the loop needs, as a local that stores to the band cannot alias.
typedef struct {
    tt_coordinate x, y, depth;
    bool is_projective, is_nearest, reflects, is_far;
    const float *grid_x, *grid_y, *shifts_x, *shifts_y;
    const uint8_t *middle;
    ptrdiff_t plane_size;
    const uint8_t *upcoming;
    ptrdiff_t upcoming_step;
    int32_t pixel_size, row_size;
    uint32_t order[TT_MAX_PIXEL_STEP];
    float gain[TT_MAX_PIXEL_STEP], bias[TT_MAX_PIXEL_STEP];
} tt_sampler;

TT_INLINE bool tt_is_projective(const tt_warp *warp) {
    return warp->matrix[2][0] != 0 || warp->matrix[2][1] != 0 || warp->matrix[2][2] != 1;
}

// Whether reflection brings pixels in from where floats are too coarse to place them.
TT_INLINE bool tt_reflects_far(const tt_warp *warp, const tt_band *band) {
    if (warp->padding != TT_REFLECT || tt_is_projective(warp))
        return false;
    double along = TT_MAX(fabs(warp->matrix[0][0]), fabs(warp->matrix[1][0]));
    double down = TT_MAX(fabs(warp->matrix[0][1]), fabs(warp->matrix[1][1]));
    return along * band->width / 2 + down * band->rows > 512;
}

TT_INLINE tt_coordinate tt_make_coordinate(const tt_warp *warp, int axis, int length, const tt_band *band) {
    const double *row = warp->matrix[axis];
    const double *depth = warp->matrix[2];
    int origin = length / 2;
    double by_x = row[0] - origin * depth[0];
    double by_y = row[1] - origin * depth[1];
    double constant = row[2] - origin * depth[2] + by_x * (band->width / 2) + by_y * band->top;
    int border = warp->padding == TT_CONSTANT;
    tt_coordinate coordinate = {by_x, by_y, constant, -origin - border, length - 1 - origin + border, 0, 0, 0,
                                0,    0,    0};
    if (warp->padding == TT_REFLECT && length > 1) {
        coordinate.span = length - 1;
        coordinate.inverse_span = 1 / coordinate.span;
        coordinate.middle = coordinate.span / 2 - origin;
        // Far shifts would cost the float its fraction.
        if (!tt_is_projective(warp) && fabs(constant) > length)
            coordinate.constant = constant = remainder(constant, 2.0 * (length - 1));
    }
    if (tt_reflects_far(warp, band)) {
        coordinate.fine_by_x = by_x - (coordinate.by_x = rint(by_x * 256) / 256);
        coordinate.fine_by_y = by_y - (coordinate.by_y = rint(by_y * 256) / 256);
        coordinate.fine_constant = constant - (coordinate.constant = rint(constant * 256) / 256);
    }
    return coordinate;
}

// A power of two, so results stay the same.
TT_INLINE void tt_change_units(tt_coordinate *coordinate, float factor) {
    coordinate->by_x *= factor;
    coordinate->by_y *= factor;
    coordinate->constant *= factor;
    coordinate->low *= factor;
    coordinate->high *= factor;
}

TT_INLINE tt_f32 tt_evaluate(const tt_coordinate *coordinate, tt_f32 x, tt_f32 y) {
    return tt_fma(x, tt_splat(coordinate->by_x), tt_scale_by(y, coordinate->by_y, coordinate->constant));
}

// The coarse value is exact, being in 256ths, and loses its whole periods before the fine part is added.
TT_INLINE tt_f32 tt_evaluate_far(const tt_coordinate *coordinate, tt_f32 coarse, tt_f32 x, tt_f32 y) {
    tt_f32 periods = tt_round(coarse * (coordinate->inverse_span / 2));
    tt_f32 fine = tt_fma(x, tt_splat(coordinate->fine_by_x),
                         tt_scale_by(y, coordinate->fine_by_y, coordinate->fine_constant));
    return tt_fma(periods, tt_splat(-2 * coordinate->span), coarse) + fine;
}

TT_INLINE tt_f32 tt_reflect(const tt_coordinate *coordinate, tt_f32 values) {
    tt_f32 centred = values - coordinate->middle;
    tt_f32 folds = tt_round(tt_clamp(centred * coordinate->inverse_span, -0x1p30f, 0x1p30f));
    tt_f32 rest = tt_fma(folds, tt_splat(-coordinate->span), centred);
    return tt_from_bits(tt_bits(rest) ^ (tt_u32)tt_to_i32(folds) << 31) + coordinate->middle;
}

// The coordinates are in units of 1 / TT_WEIGHT_ONE and 1 / TT_Y_ONE.
TT_INLINE void tt_locate_bytes(const tt_sampler *sampler, tt_f32 x, tt_f32 y, tt_location *location) {
    tt_i32 fixed_x = tt_to_i32(x);
    tt_i32 fixed_y = tt_to_i32(y);
    tt_store_u32(location->offsets,
                 (tt_u32)((fixed_y >> 15) * sampler->row_size + (fixed_x >> 14) * sampler->pixel_size));
    // The pair (one - fraction, fraction), the first as a complement plus 1.
    tt_u32 fractions = tt_low_twice((tt_u32)fixed_x) & (TT_WEIGHT_ONE - 1) * 0x10001u;
    tt_u32 across = (fractions ^ (TT_WEIGHT_ONE - 1)) + 1;
    location->second = tt_scale_pairs(across, tt_low_twice((tt_u32)fixed_y) & (TT_Y_ONE - 1) * 0x10001u);
    location->first = across - location->second;
}

TT_INLINE void tt_locate_floats(const tt_sampler *sampler, tt_f32 x, tt_f32 y, tt_location *location) {
    tt_f32 column = tt_floor(x);
    tt_f32 row = tt_floor(y);
    tt_store_u32(location->offsets,
                 (tt_u32)(tt_to_i32(row) * sampler->row_size + tt_to_i32(column) * sampler->pixel_size));
    location->first = tt_bits(x - column);
    location->second = tt_bits(y - row);
}

// `is_general` is a constant, which keeps the rarer cases' tests out of the plain bilinear affine loop.
TT_INLINE void tt_locate(tt_dtype dtype, bool is_general, const tt_sampler *sampler, ptrdiff_t at,
                         tt_location *location) {
    tt_f32 grid_x = tt_load(sampler->grid_x + at);
    tt_f32 grid_y = tt_load(sampler->grid_y + at);
    tt_f32 x = tt_evaluate(&sampler->x, grid_x, grid_y);
    tt_f32 y = tt_evaluate(&sampler->y, grid_x, grid_y);
    if (is_general && sampler->is_far) {
        x = tt_evaluate_far(&sampler->x, x, grid_x, grid_y);
        y = tt_evaluate_far(&sampler->y, y, grid_x, grid_y);
    }
    if (is_general && sampler->is_projective) {
        tt_f32 inverse = 1.0f / tt_evaluate(&sampler->depth, grid_x, grid_y);
        x *= inverse;
        y *= inverse;
    }
    if (is_general && sampler->shifts_x) {
        x += tt_load(sampler->shifts_x + at);
        y += tt_load(sampler->shifts_y + at);
    }
    if (is_general && sampler->is_nearest) {
        x = tt_floor(x + 0.5f);
        y = tt_floor(y + 0.5f);
    }
    if (is_general && sampler->reflects) {
        x = tt_reflect(&sampler->x, x);
        y = tt_reflect(&sampler->y, y);
    }
    // This clamp alone keeps every load inside the table, whatever the matrix holds.
    x = tt_clamp(x, sampler->x.low, sampler->x.high);
    y = tt_clamp(y, sampler->y.low, sampler->y.high);
    if (!is_general)
        tt_locate_bytes(sampler, x, y, location);
    else if (dtype == TT_UINT8)
        tt_locate_bytes(sampler, x * TT_WEIGHT_ONE, y * TT_Y_ONE, location);
    else
        tt_locate_floats(sampler, x, y, location);
}

// A word of taps holds upper left, lower left, upper right, lower right.
TT_INLINE tt_f32 tt_weigh_bytes(tt_u32 taps, const tt_location *location) {
    return tt_to_f32(tt_dot_pairs(taps & 0x00ff00ff, location->first) +
                     tt_dot_pairs(tt_high_bytes(taps), location->second));
}

// A tap of weight zero takes no part, even if it is infinite or NaN.
TT_INLINE tt_f32 tt_interpolate(tt_f32 from, tt_f32 to, tt_u32 fraction_bits) {
    tt_f32 fraction = tt_from_bits(fraction_bits);
    tt_f32 mixed = tt_fma(fraction, to, tt_fma(-fraction, from, from));
    return tt_select(tt_equal(fraction, tt_splat(0)), from, mixed);
}

TT_INLINE tt_f32 tt_sample_floats(const uint8_t *table, const tt_location *location) {
    tt_u32 taps[4];
    tt_gather4(table, location->offsets, NULL, taps);
    tt_f32 left = tt_interpolate(tt_from_bits(taps[0]), tt_from_bits(taps[1]), location->second);
    tt_f32 right = tt_interpolate(tt_from_bits(taps[2]), tt_from_bits(taps[3]), location->second);
    return tt_interpolate(left, right, location->first);
}

// Makes one vector of up to TT_MAX_PIXEL_STEP channels.
TT_INLINE void tt_sample(tt_dtype dtype, bool is_packed, int channels, const tt_sampler *sampler,
                         const tt_location *location, float *target, ptrdiff_t plane_stride,
                         ptrdiff_t remaining) {
    tt_u32 taps[4];
    if (is_packed)
        tt_gather4(sampler->middle, location->offsets, (const uint8_t *)sampler->order, taps);
#pragma GCC unroll 4
    for (int channel = 0; channel < TT_MAX_PIXEL_STEP; channel++) {
        if (channel == channels)
            break;
        const uint8_t *table = sampler->middle + channel * sampler->plane_size;
        tt_f32 values =
            dtype == TT_FLOAT
                ? tt_sample_floats(table, location)
                : tt_weigh_bytes(is_packed ? taps[channel] : tt_gather(table, location->offsets), location);

        __builtin_prefetch(target + channel * plane_stride + TT_RESULTS_AHEAD, 0, 2);
        tt_store_up_to(target + channel * plane_stride,
                       tt_scale_by(values, sampler->gain[channel], sampler->bias[channel]), remaining);
    }
}

TT_INLINE void tt_init_sampler(tt_sampler *sampler, const tt_view *view, const tt_warp *warp,
                               const tt_band *band, int first_channel) {
    sampler->x = tt_make_coordinate(warp, 0, view->width, band);
    sampler->y = tt_make_coordinate(warp, 1, view->height, band);
    sampler->depth = tt_make_coordinate(warp, 2, 0, band);
    sampler->is_projective = tt_is_projective(warp);
    sampler->is_nearest = warp->nearest;
    sampler->reflects = warp->padding == TT_REFLECT;
    sampler->upcoming_step = warp->upcoming_step;
    sampler->upcoming = warp->upcoming + (ptrdiff_t)band->top * band->width * warp->upcoming_step;
    sampler->is_far = tt_reflects_far(warp, band);
    sampler->grid_x = warp->grid;
    sampler->grid_y = warp->grid + warp->grid_size;
    sampler->shifts_x = sampler->shifts_y = NULL;
    if (warp->displacement) {
        sampler->shifts_x = warp->displacement + (ptrdiff_t)band->top * band->width;
        sampler->shifts_y = sampler->shifts_x + (ptrdiff_t)view->height * view->width;
    }
    sampler->plane_size = tt_warp_plane_size(view);
    sampler->pixel_size = tt_table_pixel_size(view);
    sampler->row_size = sampler->pixel_size * (view->width + 1);
    sampler->middle = warp->table + first_channel * sampler->plane_size +
                      (ptrdiff_t)(view->height / 2 + 1) * sampler->row_size +
                      (view->width / 2 + 1) * sampler->pixel_size;
    float unit = view->dtype == TT_UINT8 ? 1.0f / TT_WEIGHT_ONE : 1.0f;
    for (int i = 0; i < TT_MAX_PIXEL_STEP; i++) {
        int channel = TT_MIN(first_channel + i, band->channels - 1);
        sampler->order[i] = 0x01000100 + 0x02020202u * channel + 0x02020000u * view->pixel_step;
        sampler->gain[i] = tt_gain(band->scaling, channel) * unit;
        sampler->bias[i] = tt_bias(band->scaling, channel);
    }
}

TT_INLINE tt_location *tt_ring_place(tt_location ring[TT_WARP_LEAD], size_t at) {
    return &ring[at / TT_LANES % TT_WARP_LEAD];
}

// Locating keeps the arithmetic units busy and sampling the load units, so one loop does both, with the
// first far enough ahead that the second never waits for it.
TT_INLINE void tt_warp_loop(tt_dtype dtype, bool is_packed, bool is_general, int channels,
                            const tt_view *view, const tt_warp *warp, const tt_band *band, int first) {
    tt_sampler sampler;
    tt_init_sampler(&sampler, view, warp, band, first);
    float *target = tt_plane(band, first);
    ptrdiff_t plane_stride = band->plane_stride;
    ptrdiff_t count = tt_plane_size(band);
    if (!is_general) {
        tt_change_units(&sampler.x, TT_WEIGHT_ONE);
        tt_change_units(&sampler.y, TT_Y_ONE);
    }
    tt_location ring[TT_WARP_LEAD];
    const ptrdiff_t lead = TT_WARP_LEAD * TT_LANES;
    ptrdiff_t at;
    for (at = 0; at < TT_MIN(lead, count); at += TT_LANES)
        tt_locate(dtype, is_general, &sampler, at, tt_ring_place(ring, at));
    for (at = 0; at + lead < count; at += TT_LANES) {
        tt_sample(dtype, is_packed, channels, &sampler, tt_ring_place(ring, at), target + at, plane_stride,
                  TT_LANES);
        __builtin_prefetch(sampler.upcoming + at * sampler.upcoming_step, 0, 2);
        tt_locate(dtype, is_general, &sampler, at + lead, tt_ring_place(ring, at));
    }
    for (; at < count; at += TT_LANES)
        tt_sample(dtype, is_packed, channels, &sampler, tt_ring_place(ring, at), target + at, plane_stride,
                  count - at);
}

// Each form of the loop is a function of its own, so that it has all of the registers.
#define TT_WARP_FORM(name, dtype, is_packed, is_general, channels)                                           \
    __attribute__((noinline)) static void name(const tt_view *view, const tt_warp *warp,                     \
                                               const tt_band *band, int first) {                             \
        tt_warp_loop(dtype, is_packed, is_general, channels, view, warp, band, first);                       \
    }

TT_WARP_FORM(tt_warp_floats, TT_FLOAT, false, true, band->channels - first)
TT_WARP_FORM(tt_warp_planes, TT_UINT8, false, true, band->channels - first)
TT_WARP_FORM(tt_warp_packed, TT_UINT8, true, true, band->channels)
TT_WARP_FORM(tt_warp_plain_grey, TT_UINT8, false, false, 1)
TT_WARP_FORM(tt_warp_plain_colour, TT_UINT8, true, false, 3)

static void tt_warp_kernel(const tt_view *view, const tt_warp *warp, const tt_band *band) {
    bool is_plain =
        !tt_is_projective(warp) && !warp->displacement && !warp->nearest && warp->padding != TT_REFLECT;
    for (int first = 0; first < band->channels; first += TT_MAX_PIXEL_STEP) {
        if (view->dtype == TT_FLOAT)
            tt_warp_floats(view, warp, band, first);
        else if (tt_is_packed(view))
            (is_plain && band->channels == 3 ? tt_warp_plain_colour : tt_warp_packed)(view, warp, band,
                                                                                      first);
        else
            (is_plain && band->channels == 1 ? tt_warp_plain_grey : tt_warp_planes)(view, warp, band, first);
    }
}
