// What the kernels take, and the one list of them. Kernels trust their arguments.
//
// A producer makes a band of planar floats from stored pixels, effects change the band in place while it
// is in the first-level cache, and a store writes it out in its final dtype and layout.
#pragma once

#include <math.h>
#include <stdlib.h>

#include "dtype.h"

// Every view and scratch buffer is followed by this many readable bytes, so loads need no tail cases.
#define TT_SLACK 256
// The widest target's vector, in floats. Tables are padded to it.
#define TT_MAX_LANES 16
// The most elements from one pixel to the next that a view may have.
#define TT_MAX_PIXEL_STEP 4
// The longest side that a warp's 32-bit offsets and fixed-point coordinates can hold.
#define TT_MAX_SIDE 16384
// Samples lie anywhere, so the hardware cannot guess the next. It does follow on from this much of one.
#define TT_PREFETCH_BYTES 4096
// Lines this many bytes apart share a set of a first-level cache.
#define TT_CACHE_WAY 4096

typedef enum {
    TT_CONSTANT,
    TT_EDGE,
    TT_REFLECT,
} tt_padding;

// Stored pixels: uint8, uint16 or float, at any alignment.
typedef struct {
    const uint8_t *data;
    tt_dtype dtype;
    int channels, height, width;
    int pixel_step;                       // in elements
    ptrdiff_t row_stride, channel_stride; // in bytes
} tt_view;

// value * gain + bias for each channel; null pointers leave values as they are.
typedef struct {
    const float *gain, *bias;
} tt_scaling;

// How far from the processor a result will be when it is next used.
typedef enum {
    TT_NEAR,
    TT_FAR,      // too large to be in the nearer caches, so its lines are asked for ahead
    TT_STREAMED, // too large for any; it is written in whole, aligned lines that are not read again soon
} tt_distance;

// In bytes. The ends of a run cannot be streamed, so a short one gains nothing.
#define TT_SHORTEST_STREAM 1024

// Rows [top, top + rows) of an image. Within a plane they are contiguous.
typedef struct {
    void *data;
    tt_dtype dtype; // float, unless a producer is writing its own pixels' dtype straight to the result
    ptrdiff_t plane_stride; // in elements
    int channels, top, rows, width;
    tt_scaling scaling; // applied by the producer
    tt_distance distance;
} tt_band;

// The most pixels that a streamed band leaves to the next. Each plane has room for them in front of it.
#define TT_HELD_PIXELS 64

// Where a store puts a band, which is in scratch.
typedef struct {
    uint8_t *data;
    tt_dtype dtype;
    ptrdiff_t plane_size; // in bytes; 0 to interleave up to TT_MAX_PIXEL_STEP channels
    // Streaming needs bands in order, and `data` aligned to the power of two in a pixel's size.
    bool streams, is_last;
    ptrdiff_t earlier; // how many pixels the bands before this one had
} tt_outlet;

// Bytes to scale to Float, Half or BFloat16. They are of one, three or four channels by turns.
typedef struct {
    const uint8_t *data;
    ptrdiff_t count, ahead; // the second is how far on to prefetch
    int first_channel, channels;
    tt_scaling scaling;
    tt_dtype dtype;
    bool streams;
} tt_levels;

// Index i of the result is index start + step * i of its source; step is 1 or -1.
typedef struct {
    int start, step;
} tt_axis;

typedef struct {
    int top, left, bottom, right;
} tt_rectangle;

// Crops, flips and padding. Indices outside the view are reflected, or else clamped.
typedef struct {
    tt_axis rows, columns;
    bool reflect;
    bool picks_bytes; // whether uint8 planes are picked a vector of bytes at a time
    ptrdiff_t ahead;  // how far on from each pixel to prefetch, in bytes; or 0
    void *plan;       // tt_copy_plan_size() bytes, for plan_copy to fill; null if columns run straight
} tt_copy;

typedef struct {
    double matrix[3][3];       // result pixel to view pixel
    const float *displacement; // an x and a y plane, added to the view's coordinates; or null
    const float *fill;
    tt_padding padding;
    bool nearest;
    int height, width; // of the source, which the view may extend with fill
} tt_warp;

// The points at which by_x * x + by_y * y + constant is not negative.
typedef struct {
    double by_x, by_y, constant;
} tt_side;

// The channels of uint8 pixels share words, this many to each.
#define TT_WORD_CHANNELS 4

// A uint8 image as a warp samples it. Each byte is stored beside the one below it, so one load
// fetches all four taps, and a border of fill means that no lane tests bounds. Rows run from -1 to the
// height. The padding of each is border, and ends with column -1 of the next.
typedef struct {
    uint8_t *data;                // row 0 of the first plane; null if the warp reads its source in place
    int32_t pixel_size, row_size; // in bytes; rows are whole vectors
    ptrdiff_t plane_size;         // of up to TT_WORD_CHANNELS channels
                                  // The rest is for filling it.
    int top, bottom;              // the rows to fill, each numbered by the lower of its pair
    uint8_t *rows;                // working memory: a row of fill, two more and a vector
    const int32_t *spans;         // null, or for each row the start and the end of the pixels that are needed
} tt_table;

// The largest `upcoming_step`.
#define TT_MOST_UPCOMING 16

typedef struct {
    const tt_view *view; // the image's, or the next
    tt_view staggered;   // a copy of its pixels that is quicker to sample
    tt_table table;
    // Coordinates count from the top of a block of this many rows, so they round alike however it is cut into
    // bands.
    int block_rows;
    int first_channel, end_channel; // those to make
    // If not null, a band is made as one run: the x and then the y of its pixels, x counted from the middle.
    const float *grid;
    ptrdiff_t grid_size;
    const int32_t *spans; // null, or for each row the start and the end of what is not just fill
    // The same for whole lines that come from over a pixel inside the source. They need no clamps and no
    // fill.
    const int32_t *inner_spans;

    const uint8_t *upcoming; // memory to prefetch meanwhile, `upcoming_step` bytes for each pixel made
    ptrdiff_t upcoming_step;
    bool follows_taps; // whether the offsets of taps are added to `upcoming`
} tt_warp_plan;

// Result index i is the sum over t of weights[t * stride + i] * source[first[i] + t].
typedef struct {
    int32_t *first;
    float *weights;
    int count, length;
    ptrdiff_t stride;         // at least the length, in whole vectors
    int even_start, even_end; // of indices that all have the same weights
} tt_taps;

// The most taps that the short filter takes, and the most for which far windows pay.
#define TT_SHORT_TAPS 8
#define TT_FAR_TAPS 5
// The most rows in its ring.
#define TT_RING_ROWS 32
// The general filter keeps about this many floats between its passes, unless it transposes them.
#define TT_WINDOWED_FLOATS 8192

// Whether one window of a row holds all of a vector's taps, which saves unaligned loads, or each tap needs
// its own. A window has four elements a lane, and a far one eight bytes.
typedef enum {
    TT_ONE_WINDOW,
    TT_TAP_WINDOWS,
    TT_ONE_FAR_WINDOW,
    TT_FAR_TAP_WINDOWS,
} tt_windows;

typedef struct {
    tt_taps rows, columns;
    // For the general filter, TT_MAX_LANES floats for each element of a view's row, padded likewise and by
    // four vectors more, and at least twice TT_WINDOWED_FLOATS.
    // For the short one, ring_mask + 1 rows, each with columns.stride floats for each channel.
    float *buffer;
    // The rest is the short filter's.
    void *pickers; // tt_copy_plan_size() bytes; null for the general filter
    int top;       // the first row of the result to be made; the bands follow on from it
    int ring_mask;
    // plan_short_filter sets these:
    int lane_step; // the most elements from one result's taps to the next's, or TT_MAX_PIXEL_STEP
    tt_windows windows;
} tt_filter;

typedef struct {
    tt_axis rows, columns;
    int reach; // of the taps beyond a pixel's own 2 x 2 block: 1 with antialiasing, or 0
    int top;   // the first row of the result to be made; the bands follow on from it
    int group; // the most rows of the result that are made together
    // Two rows of the source for each of those, with a plane for each channel. Each plane has a vector of
    // room on both sides.
    uint8_t *sorted;
    ptrdiff_t plane_size;
    // For each channel, a group of rows of the result, and then two vectors of room.
    uint16_t *sums;
    ptrdiff_t sums_stride;
    uint8_t *carried; // laid out as one sorted row: what the last two add to the next row of the result
} tt_halving;

typedef struct tt_effect tt_effect;
typedef void tt_effect_kernel(const tt_band *band, const tt_effect *effect);

// Each kernel says which fields it reads.
struct tt_effect {
    tt_effect_kernel *apply;
    tt_rectangle area;
    tt_scaling scaling;
    const float *values;
    ptrdiff_t plane_stride; // of `values`, where that is an image
    void *totals;
    float amount, offset, limit;
    uint32_t keys[2];
};

#define TT_HISTOGRAMS 4

// The weights of red, green and blue in grey (ITU-R BT.601).
static const float TT_LUMA[3] = {0.299f, 0.587f, 0.114f};

// `count` tables of `length` values each, in rows of `width`. A table's last row may be short. Of uint8,
// all of them together have at most 65,536 rows.
typedef struct {
    const uint8_t *data;
    tt_dtype dtype;
    ptrdiff_t count, length, width;
    ptrdiff_t stride, ahead; // in bytes: to the next table, and to what is prefetched
} tt_tables;

// For each column, the sum of the distances from its origin, and of their squares.
typedef struct {
    const double *origins;
    double *sums, *squares;
} tt_moments;

#define TT_SHUFFLE_ROUNDS 8

// A keyed permutation of the pairs below (high_size, low_size).
typedef struct {
    uint32_t high_size, low_size;
    uint32_t keys[TT_SHUFFLE_ROUNDS];
} tt_shuffle;

#define TT_EFFECT_KERNELS(X)                                                                                 \
    X(scale)                                                                                                 \
    X(scale_columns)                                                                                         \
    X(stretch)                                                                                               \
    X(stretch_channels)                                                                                      \
    X(round)                                                                                                 \
    X(saturate)                                                                                              \
    X(rotate_hue)                                                                                            \
    X(posterize)                                                                                             \
    X(solarize)                                                                                              \
    X(look_up)                                                                                               \
    X(fill)                                                                                                  \
    X(fill_pixels)                                                                                           \
    X(keep)                                                                                                  \
    X(blend)                                                                                                 \
    X(add_normal_noise)                                                                                      \
    X(fill_with_noise)                                                                                       \
    X(measure_sums)                                                                                          \
    X(measure_ranges)                                                                                        \
    X(measure_levels)

#define TT_OTHER_KERNELS(X)                                                                                  \
    X(copy_rows,                                                                                             \
      (const uint8_t *, ptrdiff_t stride, const int64_t *rows, int count, ptrdiff_t size, uint8_t *))        \
    X(stream_rows,                                                                                           \
      (const uint8_t *, ptrdiff_t stride, const int64_t *rows, int count, ptrdiff_t size, uint8_t *))        \
    X(plan_copy, (const tt_view *, const tt_copy *, int width))                                              \
    X(copy, (const tt_view *, const tt_copy *, const tt_band *))                                             \
    X(copy_pixels, (const tt_view *, const tt_copy *, const tt_band *))                                      \
    X(scale_levels, (const tt_levels *, uint8_t *))                                                          \
    X(fill_table, (const tt_view *, const float *fill, const tt_table *))                                    \
    X(find_spans, (const tt_side[4], int height, int width, bool is_inner, int32_t *spans))                  \
    X(warp, (const tt_view *, const tt_warp *, const tt_warp_plan *, const tt_band *))                       \
    X(plan_triangle, (const tt_taps *, tt_axis, int source_length, double scale, double support))            \
    X(filter, (const tt_view *, const tt_filter *, const tt_band *))                                         \
    X(plan_short_filter, (const tt_view *, tt_filter *))                                                     \
    X(short_filter, (const tt_view *, const tt_filter *, const tt_band *))                                   \
    X(halve, (const tt_view *, const tt_halving *, const tt_band *))                                         \
    X(sharpen, (const tt_view *, float factor, float limit, const tt_band *))                                \
    X(store, (const tt_band *, const tt_outlet *))                                                           \
    X(convert, (const void *source, tt_dtype, void *target, tt_dtype, ptrdiff_t count))                      \
    X(moments, (const tt_tables *, const tt_moments *))                                                      \
    X(philox, (uint32_t words[4 * TT_MAX_LANES], uint64_t seed))                                             \
    X(shuffle, (const tt_shuffle *, uint32_t *high, uint32_t *low, int count))

typedef struct {
    const char *name;
    int lanes;
    bool steers_stores;    // if not, every result counts as TT_NEAR
    bool has_small_caches; // whether most processors that use it have 512 KiB of second-level cache, or less
#define TT_DECLARE_EFFECT(kernel) tt_effect_kernel *kernel;
#define TT_DECLARE_OTHER(kernel, parameters) void(*kernel) parameters;
    TT_EFFECT_KERNELS(TT_DECLARE_EFFECT)
    TT_OTHER_KERNELS(TT_DECLARE_OTHER)
} tt_kernels;

// The targets that this processor runs, best first; null past the last.
const tt_kernels *tt_supported_kernels(int rank);

// From 2 KiB on, glibc's memcpy uses a string instruction. A Zen 3 runs that 30 times slower if the target
// lies a few bytes further into its page than the source does.
TT_INLINE void tt_copy_bytes(const tt_kernels *kernels, void *target, const void *source, ptrdiff_t size) {
    if (size < 2048)
        memcpy(target, source, size);
    else
        kernels->copy_rows(source, 0, &(int64_t){0}, 1, size, target);
}

TT_INLINE ptrdiff_t tt_padded(ptrdiff_t count) {
    return (count + TT_MAX_LANES - 1) & -(ptrdiff_t)TT_MAX_LANES;
}

// Rounds bytes up to an odd number of cache lines. Rows that far apart take all of a cache's sets in turn,
// while at a power of two they compete for a few.
TT_INLINE ptrdiff_t tt_staggered(ptrdiff_t size) {
    return ((size + 63) & -64) | 64;
}

TT_INLINE bool tt_can_store(tt_dtype dtype) {
    return dtype == TT_FLOAT || dtype == TT_HALF || dtype == TT_BFLOAT16 || dtype == TT_UINT8 ||
           dtype == TT_UINT16;
}

// Whether a pixel's channels lie side by side, so that one load serves them all.
TT_INLINE bool tt_is_packed(const tt_view *view) {
    return view->channels > 1 && view->channel_stride == tt_itemsize(view->dtype) &&
           view->channels <= view->pixel_step;
}

// How many separate runs of memory a row is in.
TT_INLINE int tt_plane_count(const tt_view *view) {
    return tt_is_packed(view) ? 1 : view->channels;
}

// Whether each aligned group of lanes finds its first `count` taps within `size` elements a lane.
TT_INLINE bool tt_taps_fit(const tt_taps *taps, int count, int pixel_step, int lanes, int size) {
    bool fit = true;
    for (int x = 0; x < taps->length; x += lanes)
        fit &= (abs(taps->first[x + lanes - 1] - taps->first[x]) + count) * pixel_step <= size * lanes;
    return fit;
}

TT_INLINE float tt_gain(tt_scaling scaling, int channel) {
    return scaling.gain ? scaling.gain[channel] : 1.0f;
}

// Adding minus zero is what leaves every float as it is.
TT_INLINE float tt_bias(tt_scaling scaling, int channel) {
    return scaling.bias ? scaling.bias[channel] : -0.0f;
}

// Brings an index into [0, length).
TT_INLINE int tt_fold_index(int index, int length, bool reflect) {
    int last = length - 1;
    if (!reflect || last == 0)
        return TT_MIN(TT_MAX(index, 0), last);
    index = TT_MAX(index, -index);
    if (index > 2 * last)
        index %= 2 * last;
    return TT_MIN(index, 2 * last - index);
}

TT_INLINE size_t tt_copy_plan_size(int width) {
    return 16 * (size_t)tt_padded(width);
}

TT_INLINE bool tt_is_projective(const tt_warp *warp) {
    return warp->matrix[2][0] != 0 || warp->matrix[2][1] != 0 || warp->matrix[2][2] != 1;
}

// Rounds to nearest even and saturates; NaN becomes zero.
TT_INLINE double tt_whole(double value, double low, double high) {
    value = value == value ? value : 0;
    value = TT_MAX(value, low);
    return nearbyint(TT_MIN(value, high));
}
