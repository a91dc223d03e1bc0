#include "pipeline/warp_spans.h"

#include "pipeline/warp_plan.h"

// Narrower images have no whole vectors to skip.
#define TT_NARROWEST_SPANNED 64
// How far a perspective's depth may be from 1.
#define TT_DEEPEST 16
// Whole rows stream faster, so a larger share of the source is no better than all of it.
#define TT_MOST_NARROWED 0.75

bool tt_is_bounded(const tt_image *image) {
    const double(*matrix)[3] = image->warp.matrix;
    bool is_bounded =
        fabs(matrix[0][0]) + fabs(matrix[0][1]) + fabs(matrix[1][0]) + fabs(matrix[1][1]) < 64 &&
        fabs(matrix[0][2]) + fabs(matrix[1][2]) < 0x1p20;
    for (int corner = 0; corner < 4 && tt_is_projective(&image->warp); corner++) {
        double depth = matrix[2][0] * (corner % 2 * image->width) +
                       matrix[2][1] * (corner / 2 * image->height) + matrix[2][2];
        is_bounded &= depth > 1.0 / TT_DEEPEST && depth < TT_DEEPEST;
    }
    return is_bounded;
}

bool tt_is_mild(const tt_image *image) {
    return !image->warp.displacement && !tt_is_projective(&image->warp) && tt_is_bounded(image);
}

// The pixels along an axis that a bounded warp can take, with two to spare for its taps and for rounding.
static void find_range(const tt_image *image, int axis, int length, int least, int *start, int *end) {
    const double *value = image->warp.matrix[axis], *depth = image->warp.matrix[2];
    double low = INFINITY, high = -INFINITY;
    for (int corner = 0; corner < 4; corner++) {
        const int x = corner % 2 * (image->width - 1), y = corner / 2 * (image->height - 1);
        const double place =
            (value[0] * x + value[1] * y + value[2]) / (depth[0] * x + depth[1] * y + depth[2]);
        low = TT_MIN(low, place - 2);
        high = TT_MAX(high, place + 3);
    }
    const bool is_mirrored = image->warp.padding == TT_REFLECT && (low < 0 || high > length);
    *start = is_mirrored ? 0 : TT_MAX(TT_MIN(low, length - least), 0);
    *end = is_mirrored ? length : TT_MIN(TT_MAX(high, *start + least), length);
}

void tt_narrow_warp(tt_image *image) {
    tt_view *view = &image->view;
    tt_warp *warp = &image->warp;
    if (TT_MIN(warp->height, warp->width) < TT_NARROWEST_SPANNED || warp->displacement ||
        !tt_is_bounded(image))
        return;
    tt_rectangle used;
    find_range(image, 0, warp->width, TT_LEAST_WARPED_WIDTH, &used.left, &used.right);
    find_range(image, 1, warp->height, TT_LEAST_WARPED_HEIGHT, &used.top, &used.bottom);
    const int height = used.bottom - used.top, width = used.right - used.left;
    if (height * width > TT_MOST_NARROWED * warp->height * warp->width)
        return;
    view->data += used.top * view->row_stride + used.left * view->pixel_step * tt_itemsize(view->dtype);
    view->height = warp->height = height;
    view->width = warp->width = width;
    for (int i = 0; i < 3; i++) {
        warp->matrix[0][i] -= used.left * warp->matrix[2][i];
        warp->matrix[1][i] -= used.top * warp->matrix[2][i];
    }
}

// Where the quotient of two linear functions lies from `low` to `high`. The second is positive.
static void bound(const double value[3], const double depth[3], double low, double high, tt_side sides[2]) {
    sides[0] = (tt_side){value[0] - low * depth[0], value[1] - low * depth[1], value[2] - low * depth[2]};
    sides[1] = (tt_side){high * depth[0] - value[0], high * depth[1] - value[1], high * depth[2] - value[2]};
}

static const int32_t *find_spans(tt_sample *sample, tt_slot slot, const tt_side sides[4], int height,
                                 int width) {
    int32_t *spans = tt_reserve(sample, slot, 2 * tt_padded(height) * sizeof(int32_t));
    sample->kernels->find_spans(sides, height, width, slot == TT_SLOT_INNER_SPANS, spans);
    return spans;
}

// Of the pixels that come from up to `margin` beyond the centres of the source's outermost ones. A pixel of
// that allows for rounding.
static const int32_t *find_result_spans(tt_sample *sample, tt_slot slot, double margin) {
    const tt_image *image = &sample->image;
    const tt_warp *warp = &image->warp;
    tt_side sides[4];
    bound(warp->matrix[0], warp->matrix[2], -margin, warp->width - 1 + margin, sides);
    bound(warp->matrix[1], warp->matrix[2], -margin, warp->height - 1 + margin, sides + 2);
    return find_spans(sample, slot, sides, image->height, image->width);
}

const int32_t *tt_find_result_spans(tt_sample *sample) {
    const tt_image *image = &sample->image;
    if (image->width < TT_NARROWEST_SPANNED || image->warp.padding != TT_CONSTANT ||
        image->warp.displacement || !tt_is_bounded(image))
        return NULL;
    return find_result_spans(sample, TT_SLOT_RESULT_SPANS, 2);
}

const int32_t *tt_find_inner_spans(tt_sample *sample) {
    if (sample->image.width < TT_NARROWEST_SPANNED || !tt_is_mild(&sample->image))
        return NULL;
    return find_result_spans(sample, TT_SLOT_INNER_SPANS, -2);
}

const int32_t *tt_find_source_spans(tt_sample *sample, int top, int bottom) {
    const tt_image *image = &sample->image;
    if (image->view.width < 2 * TT_NARROWEST_SPANNED || !tt_is_mild(image))
        return NULL;
    const double(*matrix)[3] = image->warp.matrix;
    double determinant = tt_determinant(&image->warp);
    double needed = fabs(determinant) * (bottom - top) * image->width;
    if (fabs(determinant) < 0x1p-6 || needed > TT_MOST_NARROWED * image->view.height * image->view.width)
        return NULL;
    tt_side sides[4];
    for (int axis = 0; axis < 2; axis++) {
        double by_x = (axis ? -matrix[1][0] : matrix[1][1]) / determinant;
        double by_y = (axis ? matrix[0][0] : -matrix[0][1]) / determinant;
        const double inverse[3] = {by_x, by_y, -by_x * matrix[0][2] - by_y * matrix[1][2]};
        // A tap is within a pixel of its place, and the rest allows for rounding.
        double margin = 2 * (fabs(by_x) + fabs(by_y)) + 1.5;
        bound(inverse, matrix[2], (axis ? top : 0) - margin, (axis ? bottom : image->width) - 1 + margin,
              sides + 2 * axis);
    }
    return find_spans(sample, TT_SLOT_SOURCE_SPANS, sides, image->view.height, image->view.width);
}
