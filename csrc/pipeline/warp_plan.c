#include "pipeline/warp_plan.h"

#include "pipeline/staging.h"
#include "pipeline/warp_spans.h"

// Reading all of the source, for a table or to fetch it, pays unless it has this many times the result's
// pixels.
#define TT_SPARSE 12
// In narrower images the ends of rows would waste many lanes, so a band is made as one run.
#define TT_NARROWEST_ROWS 150
// A band costs a warp a few dozen nanoseconds to start, so it is a whole block unless it has to fit a cache.
#define TT_RUN_PIXELS 2800
#define TT_WARPED_BLOCK_FLOATS 12288
// A table larger than a second-level cache is prefetched, this many rows of the result ahead.
#define TT_NEAR_TABLE (1 << 20)
#define TT_ROWS_AHEAD 8
// So is a source of wide pixels beyond this size, or twice it for nearest pixels, whose quick loop hides
// less. A smaller one is read through first.
#define TT_NEAR_SOURCE 3000000
// With small caches, so is any plane beyond this size.
#define TT_NEAR_PLANE (256 << 10)
// Beyond this size, what a turned row needs of all planes at once overflows a second-level cache.
#define TT_NEAR_PLANES 10000000
// With more lines than this for a cache set, a copy of the source pays. A bilinear loop hides twice as many.
#define TT_CROWD 12
#define TT_LONGEST_PERIOD 32
// The most bytes in such a copy, and the most pixels for each of the result's.
#define TT_LARGEST_STAGGERED (32 << 20)
#define TT_MOST_STAGGERED 3

static bool is_sparse(const tt_image *image) {
    return image->view.height * image->view.width / TT_SPARSE > image->height * image->width;
}

bool tt_can_warp_in_place(const tt_view *view) {
    // Loads that overrun a row's taps rely on the neighbouring row, and offsets have 32 bits.
    ptrdiff_t stride = labs(view->row_stride);
    return view->height >= TT_LEAST_WARPED_HEIGHT && view->width >= TT_LEAST_WARPED_WIDTH &&
           stride >= TT_LEAST_WARPED_WIDTH && stride < INT32_MAX / (view->height + 1) &&
           (view->dtype == TT_UINT8 || view->pixel_step == 1 || tt_is_packed(view));
}

// A table halves the loads. Both ways give the same bits.
static bool wants_table(const tt_image *image) {
    const tt_view *view = &image->view;
    return view->dtype == TT_UINT8 && !image->warp.nearest &&
           (!is_sparse(image) || !tt_can_warp_in_place(view));
}

static int64_t size_of(const tt_view *view) {
    return (int64_t)view->height * view->width * view->channels * tt_itemsize(view->dtype);
}

bool tt_warps_planes_apart(const tt_image *image) {
    const tt_view *view = &image->view;
    return size_of(view) > TT_NEAR_PLANES && view->dtype != TT_UINT8 && !tt_is_packed(view) &&
           !is_sparse(image) && tt_is_mild(image);
}

static int block_rows(const tt_image *image) {
    int most =
        image->width < TT_NARROWEST_ROWS ? TT_RUN_PIXELS : TT_WARPED_BLOCK_FLOATS / image->view.channels;
    if (image->height * image->width <= most)
        return image->height;
    int rows = TT_MAX(most / image->width, 1);
    return image->width < TT_NARROWEST_ROWS || rows < 4 ? rows : rows & -4;
}

int tt_warp_band_rows(const tt_image *image, bool is_read_back) {
    int rows = block_rows(image);
    return is_read_back && image->width >= TT_NARROWEST_ROWS && rows % 4 == 0 ? rows / 4 : rows;
}

static void plan_grid(tt_sample *sample, int rows, tt_warp_plan *plan) {
    tt_scratch *scratch = sample->scratch;
    int width = sample->image.width;
    ptrdiff_t size = tt_padded((ptrdiff_t)rows * width);
    if (scratch->grid_width != width || scratch->grid_size < size) {
        float *grid = tt_reserve(sample, TT_SLOT_GRID, 2 * size * sizeof(float));
        for (int i = 0, x = 0, y = 0; i < size; i++) {
            grid[i] = x - width / 2;
            grid[size + i] = y;
            if (++x == width) {
                x = 0;
                y++;
            }
        }
        scratch->grid_width = width;
        scratch->grid_size = size;
    }
    plan->grid = scratch->slots[TT_SLOT_GRID].data;
    plan->grid_size = scratch->grid_size;
}

// What a copy of the source has to hold. Other paddings take pixels from beyond the spans.
static const int32_t *copied_spans(tt_sample *sample, int top, int bottom) {
    return sample->image.warp.padding == TT_CONSTANT ? tt_find_source_spans(sample, top, bottom) : NULL;
}

static void plan_table(tt_sample *sample, int top, int bottom, tt_table *table) {
    const tt_image *image = &sample->image;
    const tt_view *view = &image->view;
    bool is_grey = view->channels == 1 && view->pixel_step == 1;
    table->pixel_size = 2 * (is_grey || tt_is_packed(view) ? view->pixel_step : TT_WORD_CHANNELS);
    // One pixel of border can serve both ends of a grey row.
    int size = (view->width + 1) * table->pixel_size + (is_grey ? 0 : 2 * TT_WORD_CHANNELS);
    ptrdiff_t row_size = table->row_size = tt_staggered(size);
    table->plane_size = 64 + (view->height + 2) * row_size;
    ptrdiff_t working_size = 3 * row_size + 64;
    int planes = (view->channels - 1) / TT_WORD_CHANNELS + 1;
    table->rows = tt_reserve(sample, TT_SLOT_PLAN, working_size + planes * table->plane_size);
    table->data = table->rows + working_size + 64 + row_size;
    table->spans = copied_spans(sample, top, bottom);
    // At the end of an array, the rows that lack slack go apart, since they have to be copied.
    int first_apart = image->end ? view->height - 1 - TT_SLACK / (view->width * view->pixel_step) : 0;
    for (table->top = 0; table->top < view->height + 2; table->top = table->bottom) {
        table->bottom = table->top < first_apart ? first_apart : view->height + 2;
        tt_view readable;
        if (image->end)
            readable = tt_readable_rows(sample, *view, TT_MIN(TT_MAX(table->top - 1, 0), view->height - 1),
                                        TT_MIN(table->bottom, view->height));
        sample->kernels->fill_table(image->end ? &readable : view, image->warp.fill, table);
    }
}

static bool follows_taps(const tt_sample *sample, const tt_table *table) {
    const tt_image *image = &sample->image;
    const tt_view *view = &image->view;
    int64_t size = table->data ? table->plane_size : size_of(view);
    bool is_far = table->data ? size > TT_NEAR_TABLE
                              : view->dtype != TT_UINT8 && size > TT_NEAR_SOURCE * (1 + image->warp.nearest);
    if (sample->kernels->has_small_caches)
        is_far |= size > TT_NEAR_PLANE * (table->data ? 1 : tt_plane_count(view));
    return is_far && (table->data || !is_sparse(image)) && tt_is_bounded(image);
}

// A warp waits on arithmetic and not on memory, so it fetches the next sample meanwhile. A large table or
// source is far from the processor, and then the part that later rows need is more urgent.
static void plan_prefetch(tt_sample *sample, tt_warp_plan *plan) {
    const tt_view *view = plan->view;
    const tt_warp *warp = &sample->image.warp;
    const tt_table *table = &plan->table;
    int pixels = sample->image.height * sample->image.width;
    int size = TT_MIN(sample->upcoming_size, 1 << 30);
    plan->upcoming = sample->upcoming;
    plan->upcoming_step = size ? TT_MIN((size + pixels / 2) / pixels, TT_MOST_UPCOMING) : 0;
    if (plan->follows_taps) {
        // A cache line of narrower elements reaches further, but not if it holds a table or packed bytes.
        bool is_short = table->data || (view->dtype == TT_UINT8 && view->pixel_step > 1);
        int rows = is_short ? TT_ROWS_AHEAD : TT_ROWS_AHEAD * sizeof(float) / tt_itemsize(view->dtype);
        ptrdiff_t x = warp->width / 2 + lrint(rows * warp->matrix[0][1]);
        ptrdiff_t y = warp->height / 2 + lrint(rows * warp->matrix[1][1]);
        plan->upcoming =
            table->data ? table->data + y * table->row_size + x * table->pixel_size
                        : view->data + y * view->row_stride + x * view->pixel_step * tt_itemsize(view->dtype);
        plan->upcoming_step = 0;
    }
    sample->upcoming_size = 0;
}

// A turned row of a cold source would wait for each of its lines. Read in order, they arrive together.
static void fetch_source(tt_sample *sample, int top, int bottom) {
    const tt_view *view = &sample->image.view;
    if (is_sparse(&sample->image))
        return;
    const int32_t *spans = tt_find_source_spans(sample, top, bottom);
    ptrdiff_t pixel_size = view->pixel_step * tt_itemsize(view->dtype);
    for (int channel = 0; channel < tt_plane_count(view); channel++)
        for (int y = 0; y < view->height; y++) {
            const volatile uint8_t *row = view->data + channel * view->channel_stride + y * view->row_stride;
            ptrdiff_t last = ((spans ? spans[2 * y + 1] : view->width) - 1) * pixel_size;
            for (ptrdiff_t at = spans ? spans[2 * y] * pixel_size : 0; at <= last; at += 64)
                (void)row[at];
        }
}

// Whether a turned row of the result needs more lines at once than the first-level cache has in one set.
static bool is_crowded(const tt_image *image) {
    const tt_view *view = &image->view;
    const double(*matrix)[3] = image->warp.matrix;
    const int planes = tt_warps_planes_apart(image) ? 1 : tt_plane_count(view);
    const double crowd = (image->warp.nearest ? TT_CROWD : 2.0 * TT_CROWD) / planes;
    const double rows = TT_MIN(fabs(matrix[1][0]) * image->width, view->height);
    if (!(rows > crowd) || size_of(view) > TT_LARGEST_STAGGERED || !tt_is_mild(image) ||
        (view->pixel_step > 1 && !tt_is_packed(view)))
        return false;
    // The bytes from one row's tap to the next's. Every so many rows, they may come back to nearly the same
    // set.
    const double step =
        view->row_stride + matrix[0][0] / matrix[1][0] * view->pixel_step * tt_itemsize(view->dtype);
    for (int period = 1; period <= TT_LONGEST_PERIOD && rows > period * crowd; period *= 2) {
        const double ways = period * step / TT_CACHE_WAY;
        if (fabs(ways - floor(ways + 0.5)) * TT_CACHE_WAY * crowd < 64)
            return true;
    }
    return false;
}

// Points the plan at a copy of a crowded source, unless much of that would go unused.
static bool stagger_source(tt_sample *sample, int top, int bottom, tt_warp_plan *plan) {
    const tt_image *image = &sample->image;
    if (!is_crowded(image))
        return false;
    const int32_t *spans = copied_spans(sample, top, bottom);
    const double pixels = (double)(bottom - top) * image->width;
    if ((spans ? fabs(tt_determinant(&image->warp)) : image->view.height * image->view.width / pixels) >
        TT_MOST_STAGGERED)
        return false;
    plan->staggered = tt_staggered_view(sample, &image->view, spans);
    plan->view = &plan->staggered;
    return true;
}

// Reflecting may round otherwise than its inner spans do, so it has them in every layout or in none.
static bool wants_inner_spans(const tt_image *image, const tt_table *table) {
    return image->warp.padding == TT_REFLECT ? image->width >= TT_NARROWEST_ROWS
                                             : !table->data && image->view.pixel_step > 1;
}

void tt_plan_warp(tt_sample *sample, int top, int bottom, tt_warp_plan *plan) {
    plan->view = &sample->image.view;
    plan->block_rows = block_rows(&sample->image);
    plan->first_channel = 0;
    plan->end_channel = sample->image.view.channels;
    plan->table.data = NULL;
    plan->grid = NULL;
    plan->spans = NULL;
    if (wants_table(&sample->image))
        plan_table(sample, top, bottom, &plan->table);
    plan->follows_taps = follows_taps(sample, &plan->table);
    if (!plan->table.data && !stagger_source(sample, top, bottom, plan) && !plan->follows_taps)
        fetch_source(sample, top, bottom);
    if (plan->table.data && sample->image.width < TT_NARROWEST_ROWS)
        plan_grid(sample, plan->block_rows, plan);
    else
        plan->spans = tt_find_result_spans(sample);
    plan->inner_spans = wants_inner_spans(&sample->image, &plan->table) ? tt_find_inner_spans(sample) : NULL;
    plan_prefetch(sample, plan);
}
