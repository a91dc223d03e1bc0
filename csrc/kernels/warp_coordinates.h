// Where a warp takes each pixel from. Coordinates count from the middle of the image, where floats are
// finest.
#pragma once

// The nearest pixel is the high half of a coordinate that has been rounded to these units.
#define TT_PIXEL 0x10000

typedef struct {
    int top, rows, width;
} tt_block;

// One coordinate as a function of a pixel's place in its block, and the range that it is kept in.
typedef struct {
    float by_x, by_y, constant;
    float low, high;
    float period, frequency;                   // for reflection
    float fine_by_x, fine_by_y, fine_constant; // see tt_evaluate_far
} tt_coordinate;

// A local, so that stores to the band cannot alias it.
typedef struct {
    tt_coordinate x, y, depth;
    bool is_projective, reflects, is_far;
    const float *shifts_x, *shifts_y;
} tt_mapping;

// Whether reflection brings pixels in from where floats are too coarse to place them.
TT_INLINE bool tt_reflects_far(const tt_warp *warp, tt_block block) {
    if (warp->padding != TT_REFLECT || tt_is_projective(warp))
        return false;
    double along = TT_MAX(fabs(warp->matrix[0][0]), fabs(warp->matrix[1][0]));
    double down = TT_MAX(fabs(warp->matrix[0][1]), fabs(warp->matrix[1][1]));
    return along * block.width / 2 + down * block.rows > 512;
}

// A plain warp is affine and does not reflect.
TT_INLINE tt_coordinate tt_make_coordinate(bool is_plain, const tt_warp *warp, int axis, int length,
                                           tt_block block) {
    const double *row = warp->matrix[axis];
    const double *depth = warp->matrix[2];
    int origin = length / 2;
    // The nearest pixel is then the floor.
    double zero = origin - 0.5 * (warp->nearest && axis < 2);
    double by_x = is_plain ? row[0] : row[0] - zero * depth[0];
    double by_y = is_plain ? row[1] : row[1] - zero * depth[1];
    double constant =
        row[2] - (is_plain ? zero : zero * depth[2]) + by_x * (block.width / 2) + by_y * block.top;
    int border = warp->padding == TT_CONSTANT;
    tt_coordinate coordinate = {by_x, by_y, constant, -origin - border, length - 1 - origin + border, 0, 0,
                                0,    0,    0};
    if (!is_plain && warp->padding == TT_REFLECT && length > 1) {
        coordinate.period = 2 * (length - 1);
        coordinate.frequency = 1 / coordinate.period;
        // Far shifts would cost the float its fraction.
        if (!tt_is_projective(warp) && fabs(constant) > length)
            coordinate.constant = constant = remainder(constant, 2.0 * (length - 1));
    }
    if (!is_plain && tt_reflects_far(warp, block)) {
        coordinate.fine_by_x = by_x - (coordinate.by_x = rint(by_x * 256) / 256);
        coordinate.fine_by_y = by_y - (coordinate.by_y = rint(by_y * 256) / 256);
        coordinate.fine_constant = constant - (coordinate.constant = rint(constant * 256) / 256);
    }
    return coordinate;
}

TT_INLINE void tt_init_mapping(bool is_plain, tt_mapping *mapping, const tt_warp *warp, const tt_band *band,
                               tt_block block) {
    mapping->x = tt_make_coordinate(is_plain, warp, 0, warp->width, block);
    mapping->y = tt_make_coordinate(is_plain, warp, 1, warp->height, block);
    mapping->depth = tt_make_coordinate(is_plain, warp, 2, 0, block);
    mapping->is_projective = !is_plain && tt_is_projective(warp);
    mapping->reflects = !is_plain && warp->padding == TT_REFLECT;
    mapping->is_far = !is_plain && tt_reflects_far(warp, block);
    mapping->shifts_x = mapping->shifts_y = NULL;
    if (!is_plain && warp->displacement) {
        mapping->shifts_x = warp->displacement + (ptrdiff_t)band->top * band->width;
        mapping->shifts_y = mapping->shifts_x + (ptrdiff_t)warp->height * warp->width;
    }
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

TT_INLINE tt_f32 tt_without_periods(const tt_coordinate *coordinate, tt_f32 values) {
    return tt_fma(tt_round(values * coordinate->frequency), tt_splat(-coordinate->period), values);
}

// The coarse value is exact, being in 256ths, and loses its whole periods before the fine part is added.
TT_INLINE tt_f32 tt_evaluate_far(const tt_coordinate *coordinate, tt_f32 coarse, tt_f32 x, tt_f32 y) {
    tt_f32 fine = tt_fma(x, tt_splat(coordinate->fine_by_x),
                         tt_scale_by(y, coordinate->fine_by_y, coordinate->fine_constant));
    return tt_without_periods(coordinate, coarse) + fine;
}

// Without its whole periods, a value needs one mirror at most. Those inside stay exactly as they are.
TT_INLINE tt_f32 tt_reflect(const tt_coordinate *coordinate, tt_f32 values) {
    values = tt_without_periods(coordinate, values);
    return tt_max(tt_min(values, 2 * coordinate->high - values), 2 * coordinate->low - values);
}

// Turns the places of the band's pixels from `at` on into coordinates in the source.
TT_INLINE void tt_map(const tt_mapping *mapping, bool is_nearest, bool clamps, ptrdiff_t at, tt_f32 *place_x,
                      tt_f32 *place_y) {
    tt_f32 x = tt_evaluate(&mapping->x, *place_x, *place_y);
    tt_f32 y = tt_evaluate(&mapping->y, *place_x, *place_y);
    if (mapping->is_far) {
        x = tt_evaluate_far(&mapping->x, x, *place_x, *place_y);
        y = tt_evaluate_far(&mapping->y, y, *place_x, *place_y);
    }
    if (mapping->is_projective) {
        tt_f32 inverse = 1.0f / tt_evaluate(&mapping->depth, *place_x, *place_y);
        x *= inverse;
        y *= inverse;
    }
    if (mapping->shifts_x) {
        x += tt_load(mapping->shifts_x + at);
        y += tt_load(mapping->shifts_y + at);
    }
    if (mapping->reflects) {
        x = tt_reflect(&mapping->x, is_nearest ? tt_floor(x + 0.5f / TT_PIXEL) : x);
        y = tt_reflect(&mapping->y, is_nearest ? tt_floor(y + 0.5f / TT_PIXEL) : y);
    }
    // Whatever the matrix holds, this keeps the taps within a pixel of the source.
    *place_x = clamps ? tt_clamp(x, mapping->x.low, mapping->x.high) : x;
    *place_y = clamps ? tt_clamp(y, mapping->y.low, mapping->y.high) : y;
}

// For each row of a picture, the start and the end of the whole lines that have a pixel on all four sides or,
// for `is_inner`, only such pixels. The sides have a margin for rounding, and `spans` is padded to whole
// vectors.
static void tt_find_spans_kernel(const tt_side sides[4], int height, int width, bool is_inner,
                                 int32_t *spans) {
    float borders[4], slopes[4];
    bool is_end[4];
    for (int i = 0; i < 4; i++) {
        // A slope of nearly zero moves a row by less than the margin.
        double inverse = 1 / (fabs(sides[i].by_x) < 1e-6 ? 1e-6 : sides[i].by_x);
        is_end[i] = inverse < 0;
        borders[i] = -sides[i].constant * inverse + (is_end[i] && !is_inner);
        slopes[i] = -sides[i].by_y * inverse;
    }
    for (int y = 0; y < height; y += TT_LANES) {
        tt_f32 low = tt_splat(0), high = tt_splat(width);
        for (int i = 0; i < 4; i++) {
            tt_f32 border = tt_scale_by(tt_to_f32(tt_lane_numbers() + y), slopes[i], borders[i]);
            if (is_end[i])
                high = tt_min(border, high);
            else
                low = tt_max(border, low);
        }
        low = tt_min(low, tt_splat(width));
        high = tt_max(high, tt_splat(0));
        tt_i32 starts = tt_to_i32(tt_floor(low)) & -TT_MAX_LANES;
        tt_i32 ends = (tt_to_i32(high) + (TT_MAX_LANES - 1)) & -TT_MAX_LANES;
        if (is_inner) {
            starts = -(tt_to_i32(tt_floor(-low)) & -TT_MAX_LANES);
            ends = tt_to_i32(tt_floor(high)) & -TT_MAX_LANES;
        }
        ends = tt_max_whole(tt_min_whole(ends, (tt_i32){0} + width), starts);
        tt_f32 zipped[2];
        tt_zip(tt_from_bits((tt_u32)starts), tt_from_bits((tt_u32)ends), zipped);
        memcpy(spans + 2 * y, zipped, sizeof zipped);
    }
}
