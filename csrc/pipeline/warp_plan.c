#include "pipeline/warp_plan.h"

#include "pipeline/source.h"

// A table halves the loads, which pays for it unless the source has this many times the result's pixels.
#define TT_MOST_TABLED 12
// In narrower images the ends of rows would waste many lanes, so a band is made as one run.
#define TT_NARROWEST_ROWS 150
// Nor do narrower ones have whole vectors to skip.
#define TT_NARROWEST_SPANNED 64
#define TT_NEAR_TABLE (1 << 20)
#define TT_ROWS_AHEAD 8
#define TT_RUN_PIXELS 2800
#define TT_WARPED_BAND_FLOATS 12288

bool tt_can_warp_in_place(const tt_view *view) {
    // Loads that overrun a row's taps rely on the neighbouring row, and offsets have 32 bits.
    ptrdiff_t stride = labs(view->row_stride);
    return view->height >= TT_LEAST_WARPED_HEIGHT && view->width >= TT_LEAST_WARPED_WIDTH &&
           stride >= TT_LEAST_WARPED_WIDTH && stride < INT32_MAX / (view->height + 1) &&
           (view->dtype == TT_UINT8 || view->pixel_step == 1 || tt_is_packed(view));
}

// Both ways give the same bits.
static bool wants_table(const tt_image *image) {
    const tt_view *view = &image->view;
    return view->dtype == TT_UINT8 && !image->warp.nearest &&
           (view->height * view->width / TT_MOST_TABLED <= image->height * image->width ||
            !tt_can_warp_in_place(view));
}

int tt_warp_band_rows(const tt_image *image) {
    int most =
        image->width < TT_NARROWEST_ROWS ? TT_RUN_PIXELS : TT_WARPED_BAND_FLOATS / image->view.channels;
    return image->height * image->width <= most ? image->height : TT_MAX(most / image->width, 1);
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

// Whether the warp is affine, and floats place its pixels within a margin.
static bool is_mild(const tt_warp *warp) {
    const double(*matrix)[3] = warp->matrix;
    return !warp->displacement && !tt_is_projective(warp) &&
           fabs(matrix[0][0]) + fabs(matrix[0][1]) + fabs(matrix[1][0]) + fabs(matrix[1][1]) < 64 &&
           fabs(matrix[0][2]) + fabs(matrix[1][2]) < 0x1p20;
}

static bool has_outside(const tt_warp *warp) {
    return warp->padding == TT_CONSTANT && is_mild(warp);
}

static const int32_t *find_spans(tt_sample *sample, tt_slot slot, const tt_strip strips[2], int height,
                                 int width) {
    int32_t *spans = tt_reserve(sample, slot, 2 * tt_padded(height) * sizeof(int32_t));
    sample->kernels->find_spans(strips, height, width, spans);
    return spans;
}

// The part of the result that is not just fill.
static const int32_t *find_result_spans(tt_sample *sample) {
    const tt_image *image = &sample->image;
    if (image->width < TT_NARROWEST_SPANNED || !has_outside(&image->warp))
        return NULL;
    tt_strip strips[2];
    for (int axis = 0; axis < 2; axis++) {
        const double *row = image->warp.matrix[axis];
        double half = (axis ? image->warp.height : image->warp.width) / 2.0;
        strips[axis] = (tt_strip){row[0], row[1], row[2] - (half - 0.5), half + 0.5};
    }
    return find_spans(sample, TT_SLOT_ROW_TAPS, strips, image->height, image->width);
}

// The part of the source that rows [top, bottom) of the result are made from.
static const int32_t *find_source_spans(tt_sample *sample, int top, int bottom) {
    const tt_image *image = &sample->image;
    if (image->view.width < 2 * TT_NARROWEST_SPANNED || !has_outside(&image->warp))
        return NULL;
    const double(*matrix)[3] = image->warp.matrix;
    double determinant = matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0];
    // Whole rows stream faster, so most of the source is no better than all of it.
    double needed = fabs(determinant) * (bottom - top) * image->width;
    if (fabs(determinant) < 0x1p-6 || needed > 0.75 * image->view.height * image->view.width)
        return NULL;
    tt_strip strips[2];
    for (int axis = 0; axis < 2; axis++) {
        double by_x = (axis ? -matrix[1][0] : matrix[1][1]) / determinant;
        double by_y = (axis ? matrix[0][0] : -matrix[0][1]) / determinant;
        double half = (axis ? bottom - top : image->width) / 2.0;
        double middle = (axis ? top : 0) + half - 0.5;
        // A tap is within a pixel of its place, and the second pixel allows for rounding.
        strips[axis] = (tt_strip){by_x, by_y, -by_x * matrix[0][2] - by_y * matrix[1][2] - middle,
                                  half + 2 * (fabs(by_x) + fabs(by_y))};
    }
    return find_spans(sample, TT_SLOT_COLUMN_TAPS, strips, image->view.height, image->view.width);
}

static void plan_table(tt_sample *sample, int top, int bottom, tt_table *table) {
    const tt_image *image = &sample->image;
    const tt_view *view = &image->view;
    bool is_grey = view->channels == 1 && view->pixel_step == 1;
    table->pixel_size = 2 * (is_grey || tt_is_packed(view) ? view->pixel_step : TT_WORD_CHANNELS);
    // One pixel of border can serve both ends of a grey row.
    int size = (view->width + 1) * table->pixel_size + (is_grey ? 0 : 2 * TT_WORD_CHANNELS);
    ptrdiff_t row_size = table->row_size = (size + 63) & -64;
    table->plane_size = 64 + (view->height + 2) * row_size;
    ptrdiff_t working_size = 3 * row_size + 64;
    int planes = (view->channels - 1) / TT_WORD_CHANNELS + 1;
    table->rows = tt_reserve(sample, TT_SLOT_PLAN, working_size + planes * table->plane_size);
    table->data = table->rows + working_size + 64 + row_size;
    table->spans = find_source_spans(sample, top, bottom);
    for (table->top = 0; table->top < view->height + 2; table->top = table->bottom) {
        // Near the end of an array, this leaves few rows to be copied.
        table->bottom = image->end ? TT_MIN(table->top + 128, view->height + 2) : view->height + 2;
        tt_view readable;
        if (image->end)
            readable = tt_readable_rows(sample, *view, TT_MIN(TT_MAX(table->top - 1, 0), view->height - 1),
                                        TT_MIN(table->bottom, view->height));
        sample->kernels->fill_table(image->end ? &readable : view, image->warp.fill, table);
    }
}

// A warp waits on arithmetic and not on memory, so it fetches the next sample meanwhile. A large table is far
// from the processor, and then the part that later rows need is more urgent.
static void plan_prefetch(tt_sample *sample, tt_warp_plan *plan) {
    const tt_warp *warp = &sample->image.warp;
    const tt_table *table = &plan->table;
    int pixels = sample->image.height * sample->image.width;
    int size = TT_MIN(sample->upcoming_size, 1 << 30);
    plan->upcoming = sample->upcoming;
    plan->upcoming_step = size ? TT_MIN((size + pixels / 2) / pixels, 8) : 0;
    plan->follows_taps = table->data && table->plane_size > TT_NEAR_TABLE && is_mild(warp);
    if (plan->follows_taps) {
        int x = warp->width / 2 + lrint(TT_ROWS_AHEAD * warp->matrix[0][1]);
        int y = warp->height / 2 + lrint(TT_ROWS_AHEAD * warp->matrix[1][1]);
        plan->upcoming = table->data + (ptrdiff_t)y * table->row_size + x * table->pixel_size;
        plan->upcoming_step = 0;
    }
    sample->upcoming_size = 0;
}

// A turned row of a cold source would wait for each of its lines. Read in order, they arrive together.
static void fetch_source(const tt_image *image) {
    const tt_view *view = &image->view;
    if (view->height * view->width / TT_MOST_TABLED > image->height * image->width)
        return;
    ptrdiff_t row_size = view->width * view->pixel_step * tt_itemsize(view->dtype);
    for (int channel = 0; channel < (tt_is_packed(view) ? 1 : view->channels); channel++)
        for (int y = 0; y < view->height; y++)
            for (ptrdiff_t at = 0; at < row_size; at += 64)
                (void)*(const volatile uint8_t *)(view->data + channel * view->channel_stride +
                                                  y * view->row_stride + at);
}

void tt_plan_warp(tt_sample *sample, int band_rows, int top, int bottom, tt_warp_plan *plan) {
    plan->table.data = NULL;
    plan->grid = NULL;
    plan->spans = NULL;
    if (wants_table(&sample->image))
        plan_table(sample, top, bottom, &plan->table);
    else
        fetch_source(&sample->image);
    if (plan->table.data && sample->image.width < TT_NARROWEST_ROWS)
        plan_grid(sample, band_rows, plan);
    else
        plan->spans = find_result_spans(sample);
    plan_prefetch(sample, plan);
}
