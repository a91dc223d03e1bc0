// Gives the halving producer its rows as planes: where they lie if they can be, or else sorted in scratch.
#pragma once

#define TT_HALVED_ROWS_AHEAD 8

// How a view's rows are sorted into planes. Those run the way that the result does, and start with its first
// block.
typedef struct {
    int32_t offsets[TT_LANES];
    uint32_t order[4];
    ptrdiff_t start, length; // of the view's columns that are needed
    ptrdiff_t place;         // where they start in a plane; the columns beyond them have no weight
} tt_sorting;

TT_INLINE tt_sorting tt_plan_sorting(const tt_view *view, const tt_halving *halving, int width) {
    const bool is_flipped = halving->columns.step < 0;
    const int left = 2 * (halving->columns.start - is_flipped * (width - 1)), right = left + 2 * width;
    const int start = TT_MAX(left - halving->reach, 0), end = TT_MIN(right + halving->reach, view->width);
    tt_sorting sorting = {
        .start = start, .length = end - start, .place = is_flipped ? right - end : start - left};
    for (int i = 0; i < TT_LANES; i++)
        sorting.offsets[i] = 4 * view->pixel_step * (is_flipped ? TT_LANES - 1 - i : i);
    for (int i = 0; i < 4; i++)
        sorting.order[i] = (is_flipped ? 0x00010203 : 0x03020100) * view->pixel_step + 0x01010101 * i;
    return sorting;
}

// Sorts `count` rows, from `top` on, of the channels that lie together from `first` on. `channels` is a
// constant: how many those are, or 0 if a plane only has to be copied. Rows beyond the view are zeros.
TT_INLINE void tt_sort_channels(int channels, tt_view view, tt_halving halving, tt_sorting sorting, int first,
                                int top, int count) {
    const ptrdiff_t size = sizeof(tt_u32), step = view.pixel_step;
    const ptrdiff_t ahead = halving.rows.step * TT_HALVED_ROWS_AHEAD * view.row_stride;
    for (int k = 0, y = top; k < count; k++, y += halving.rows.step) {
        uint8_t *plane = halving.sorted + (k * view.channels + first) * halving.plane_size;
        if ((unsigned)y >= (unsigned)view.height) {
            for (int i = 0; i < TT_MAX(channels, 1); i++)
                memset(plane + i * halving.plane_size + sorting.place, 0, sorting.length);
            continue;
        }
        plane += sorting.place;
        const uint8_t *row =
            view.data + first * view.channel_stride + y * view.row_stride + sorting.start * step;
        uint8_t *target = plane + (halving.columns.step < 0 ? sorting.length - size : 0);
        for (const uint8_t *source = row; source < row + sorting.length * step;
             source = tt_unknown(source + size * step), target += size * halving.columns.step) {
            for (int at = 0; at < size * TT_MAX(channels, 1); at += 64)
                __builtin_prefetch(source + ahead + at, 0, 2);
            tt_u32 words[4] = {tt_load_u32(source)};
            if (channels)
                tt_gather4(source, sorting.offsets, sorting.order, words);
            for (int i = 0; i < TT_MAX(channels, 1); i++)
                tt_store_u32(target + i * halving.plane_size, words[i]);
        }
    }
}

// The first of the last two rows that result row `y` reads.
TT_INLINE int tt_fresh_row(const tt_halving *halving, int y) {
    const int step = halving->rows.step;
    return 2 * (halving->rows.start + step * y) + (step < 0) + step * halving->reach;
}

// Rows of planes, in which the result's first block starts at `data`.
typedef struct {
    const uint8_t *data;
    ptrdiff_t row_stride, plane_stride;
    ptrdiff_t ahead; // how far on to prefetch
} tt_planes;

// Sorts the last two rows that each of `count` results from `y` on reads.
__attribute__((noinline)) static tt_planes tt_sort_rows(const tt_view *view, const tt_halving *halving,
                                                        const tt_sorting *sorting, int y, int count) {
    const int together = tt_is_packed(view) && view->channels > 2 ? view->channels : 1;
    const int top = tt_fresh_row(halving, y);
#define TT_SORT(channels) tt_sort_channels(channels, *view, *halving, *sorting, first, top, 2 * count)
    for (int first = 0; first < view->channels; first += together)
        together == 4                                   ? TT_SORT(4)
        : together == 3                                 ? TT_SORT(3)
        : view->pixel_step * halving->columns.step == 1 ? TT_SORT(0)
                                                        : TT_SORT(1);
    return (tt_planes){halving->sorted, view->channels * halving->plane_size, halving->plane_size, 0};
}

// Planes are read in place, though not their outermost rows, as loads start a byte before a row.
TT_INLINE tt_planes tt_find_planes(const tt_view *view, const tt_halving *halving, const tt_sorting *sorting,
                                   int y, int count) {
    const int top = tt_fresh_row(halving, y), last = top + halving->rows.step * (2 * count - 1);
    const ptrdiff_t row_stride = halving->rows.step * view->row_stride;
    if (view->pixel_step * halving->columns.step != 1 || !row_stride || TT_MIN(top, last) < 1 ||
        TT_MAX(top, last) > view->height - 2)
        return tt_sort_rows(view, halving, sorting, y, count);
    return (tt_planes){view->data + top * view->row_stride + (sorting->start - sorting->place), row_stride,
                       view->channel_stride, TT_HALVED_ROWS_AHEAD * row_stride};
}
