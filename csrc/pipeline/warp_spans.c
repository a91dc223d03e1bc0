#include "pipeline/warp_spans.h"

// Narrower images have no whole vectors to skip.
#define TT_NARROWEST_SPANNED 64

bool tt_is_mild(const tt_warp *warp) {
    const double(*matrix)[3] = warp->matrix;
    return !warp->displacement && !tt_is_projective(warp) &&
           fabs(matrix[0][0]) + fabs(matrix[0][1]) + fabs(matrix[1][0]) + fabs(matrix[1][1]) < 64 &&
           fabs(matrix[0][2]) + fabs(matrix[1][2]) < 0x1p20;
}

static const int32_t *find_spans(tt_sample *sample, tt_slot slot, const tt_strip strips[2], int height,
                                 int width) {
    int32_t *spans = tt_reserve(sample, slot, 2 * tt_padded(height) * sizeof(int32_t));
    sample->kernels->find_spans(strips, height, width, slot == TT_SLOT_INNER_SPANS, spans);
    return spans;
}

// Of the pixels that come from up to `margin` beyond the centres of the source's outermost ones.
static const int32_t *find_result_spans(tt_sample *sample, tt_slot slot, double margin) {
    const tt_image *image = &sample->image;
    if (image->width < TT_NARROWEST_SPANNED || !tt_is_mild(&image->warp))
        return NULL;
    tt_strip strips[2];
    for (int axis = 0; axis < 2; axis++) {
        const double *row = image->warp.matrix[axis];
        double middle = ((axis ? image->warp.height : image->warp.width) - 1) / 2.0;
        strips[axis] = (tt_strip){row[0], row[1], row[2] - middle, middle + margin};
    }
    return find_spans(sample, slot, strips, image->height, image->width);
}

const int32_t *tt_find_result_spans(tt_sample *sample) {
    return sample->image.warp.padding == TT_CONSTANT ? find_result_spans(sample, TT_SLOT_RESULT_SPANS, 1)
                                                     : NULL;
}

const int32_t *tt_find_inner_spans(tt_sample *sample) {
    return find_result_spans(sample, TT_SLOT_INNER_SPANS, -1);
}

const int32_t *tt_find_source_spans(tt_sample *sample, int top, int bottom) {
    const tt_image *image = &sample->image;
    if (image->view.width < 2 * TT_NARROWEST_SPANNED || !tt_is_mild(&image->warp))
        return NULL;
    const double(*matrix)[3] = image->warp.matrix;
    double determinant = tt_determinant(&image->warp);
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
    return find_spans(sample, TT_SLOT_SOURCE_SPANS, strips, image->view.height, image->view.width);
}
