#include "pipeline/image.h"

#include "pipeline/render.h"

#include "pipeline/taps.h"
#include "pipeline/warp_plan.h"

// In narrower rows, sorting pixels into planes costs what whole weights save.
#define TT_NARROWEST_HALVED 64

static const tt_axis forward = {0, 1};

tt_view tt_planar_view(const void *data, tt_dtype dtype, int channels, int height, int width) {
    ptrdiff_t row_stride = width * tt_itemsize(dtype);
    return (tt_view){data, dtype, channels, height, width, 1, row_stride, height * row_stride};
}

void tt_image_reset(tt_image *image, tt_view view) {
    image->view = view;
    image->unread = NULL;
    image->end = NULL;
    image->to_later = 0;
    image->height = view.height;
    image->width = view.width;
    image->producer = TT_COPY;
    image->rows = image->columns = forward;
    image->reflect = false;
    image->warp_group = 0;
    image->scaling = (tt_scaling){NULL, NULL};
    image->is_bytes = view.dtype == TT_UINT8;
    image->effect_count = 0;
}

void tt_image_settle_into(tt_sample *sample, tt_slot slot, tt_dtype dtype) {
    tt_image *image = &sample->image;
    tt_view view = tt_planar_view(NULL, dtype, image->view.channels, image->height, image->width);
    void *data = tt_reserve(sample, slot, view.channels * view.channel_stride);
    tt_render(sample, &(tt_target){.data = data, .dtype = dtype});
    view.data = data;
    tt_image_reset(image, view);
    sample->is_particular = true;
}

static void settle_as(tt_sample *sample, tt_dtype dtype) {
    uintptr_t first = (uintptr_t)sample->scratch->slots[TT_SLOT_IMAGE].data;
    bool reads_first =
        (uintptr_t)sample->image.view.data - first < sample->scratch->slots[TT_SLOT_IMAGE].size;
    tt_image_settle_into(sample, TT_SLOT_IMAGE + reads_first, dtype);
}

static void settle(tt_sample *sample) {
    settle_as(sample, sample->image.is_bytes ? TT_UINT8 : TT_FLOAT);
}

static int lowest_index(tt_axis axis, int length) {
    return axis.step > 0 ? axis.start : axis.start - (length - 1);
}

static bool is_inside(tt_axis axis, int length, int source_length) {
    return lowest_index(axis, length) >= 0 && lowest_index(axis, length) + length <= source_length;
}

bool tt_image_narrow(tt_image *image) {
    tt_view *view = &image->view;
    if (image->producer != TT_COPY || !is_inside(image->rows, image->height, view->height) ||
        !is_inside(image->columns, image->width, view->width))
        return false;
    int top = lowest_index(image->rows, image->height);
    int left = lowest_index(image->columns, image->width);
    view->data += top * view->row_stride + left * view->pixel_step * tt_itemsize(view->dtype);
    view->height = image->height;
    view->width = image->width;
    image->rows.start -= top;
    image->columns.start -= left;
    return true;
}

bool tt_image_is_stored(tt_image *image) {
    return !image->effect_count && !image->scaling.gain && tt_image_narrow(image);
}

// Tries to make the view itself the image, as every producer but the copy needs.
static bool reduce_to_view(tt_image *image) {
    if (image->columns.step < 0 || !tt_image_is_stored(image))
        return false;
    if (image->rows.step < 0) {
        image->view.data += image->rows.start * image->view.row_stride;
        image->view.row_stride = -image->view.row_stride;
        image->rows = forward;
    }
    return true;
}

static bool is_planar_float(const tt_view *view) {
    return view->dtype == TT_FLOAT && view->pixel_step == 1;
}

static int count_effects(const tt_image *image, tt_effect_kernel *kernel) {
    int count = 0;
    for (int i = 0; i < image->effect_count; i++)
        count += image->effects[i].apply == kernel;
    return count;
}

// Whether an effect other than a fill depends on where a pixel is.
static bool has_patterns(const tt_sample *sample) {
    const tt_image *image = &sample->image;
    const tt_kernels *kernels = sample->kernels;
    return count_effects(image, kernels->keep) || count_effects(image, kernels->blend) ||
           count_effects(image, kernels->add_normal_noise) ||
           count_effects(image, kernels->fill_with_noise) || count_effects(image, kernels->scale_columns);
}

static tt_axis compose_axes(tt_axis inner, tt_axis outer) {
    return (tt_axis){inner.start + inner.step * outer.start, inner.step * outer.step};
}

// Renumbers [*low, *high) for a selection of `length` indices along `axis`.
static void select_range(tt_axis axis, int length, int *low, int *high) {
    int from = axis.step > 0 ? *low - axis.start : axis.start + 1 - *high;
    int to = from + (*high - *low);
    *low = TT_MIN(TT_MAX(from, 0), length);
    *high = TT_MIN(TT_MAX(to, 0), length);
}

// Makes `matrix` take the coordinates that `inner` takes.
static void compose_matrices(double matrix[3][3], const double inner[3][3]) {
    for (int i = 0; i < 3; i++) {
        double row[3] = {matrix[i][0], matrix[i][1], matrix[i][2]};
        for (int k = 0; k < 3; k++)
            matrix[i][k] = row[0] * inner[0][k] + row[1] * inner[1][k] + row[2] * inner[2][k];
    }
}

static void move_window(tt_image *image, tt_axis rows, tt_axis columns, int height, int width) {
    if (image->producer == TT_WARP) {
        const double window[3][3] = {{columns.step, 0, columns.start}, {0, rows.step, rows.start}, {0, 0, 1}};
        compose_matrices(image->warp.matrix, window);
    } else {
        image->rows = compose_axes(image->rows, rows);
        image->columns = compose_axes(image->columns, columns);
    }
    for (int i = 0; i < image->effect_count; i++) {
        tt_rectangle *area = &image->effects[i].area;
        select_range(rows, height, &area->top, &area->bottom);
        select_range(columns, width, &area->left, &area->right);
    }
    image->height = height;
    image->width = width;
}

void tt_image_select(tt_sample *sample, tt_axis rows, tt_axis columns, int height, int width) {
    tt_image *image = &sample->image;
    bool is_displaced = image->producer == TT_WARP && image->warp.displacement;
    if (image->producer == TT_SHARPEN || is_displaced || has_patterns(sample))
        settle(sample);
    move_window(image, rows, columns, height, width);
}

void tt_image_crop(tt_sample *sample, tt_rectangle area, tt_padding padding, const float *fill) {
    tt_image *image = &sample->image;
    tt_axis rows = {area.top, 1};
    tt_axis columns = {area.left, 1};
    int height = area.bottom - area.top;
    int width = area.right - area.left;
    if (is_inside(rows, height, image->height) && is_inside(columns, width, image->width)) {
        tt_image_select(sample, rows, columns, height, width);
        return;
    }
    if (count_effects(image, sample->kernels->fill) || has_patterns(sample) || !tt_image_narrow(image))
        settle(sample);
    tt_rectangle kept = {0, 0, image->height, image->width};
    select_range(rows, height, &kept.top, &kept.bottom);
    select_range(columns, width, &kept.left, &kept.right);
    move_window(image, rows, columns, height, width);
    image->reflect = padding == TT_REFLECT;
    if (padding != TT_CONSTANT)
        return;
    tt_image_fill(sample, (tt_rectangle){0, 0, kept.top, width}, fill);
    tt_image_fill(sample, (tt_rectangle){kept.bottom, 0, height, width}, fill);
    tt_image_fill(sample, (tt_rectangle){kept.top, 0, kept.bottom, kept.left}, fill);
    tt_image_fill(sample, (tt_rectangle){kept.top, kept.right, kept.bottom, width}, fill);
}

// A producer that is symmetrical can take over a flip of stored pixels, which otherwise have to be settled.
static bool undo_flip(tt_image *image) {
    bool is_flipped = image->columns.step < 0 && tt_image_is_stored(image);
    if (is_flipped)
        image->columns = forward;
    return is_flipped;
}

void tt_image_warp(tt_sample *sample, const tt_warp *warp, int group, int height, int width) {
    tt_image *image = &sample->image;
    if (group && group == image->warp_group) {
        compose_matrices(image->warp.matrix, warp->matrix);
        return;
    }
    const tt_view *view = &image->view;
    int source_height = image->height, source_width = image->width;
    // Of two pixels that are equally near, the later is taken, which is not symmetrical.
    bool flips = !warp->nearest && undo_flip(image);
    bool as_bytes = image->is_bytes && tt_are_bytes(warp->fill, view->channels);
    if (as_bytes != (view->dtype == TT_UINT8) || !reduce_to_view(image))
        settle_as(sample, as_bytes ? TT_UINT8 : TT_FLOAT);
    if ((!as_bytes || warp->nearest) && !tt_can_warp_in_place(view)) {
        tt_rectangle enough = {0, 0, TT_MAX(source_height, TT_LEAST_WARPED_HEIGHT),
                               TT_MAX(source_width, TT_LEAST_WARPED_WIDTH)};
        tt_image_crop(sample, enough, TT_CONSTANT, warp->fill);
        settle_as(sample, as_bytes ? TT_UINT8 : TT_FLOAT);
    }
    image->producer = TT_WARP;
    image->warp = *warp;
    image->warp.height = source_height;
    image->warp.width = source_width;
    for (int i = 0; flips && i < 3; i++)
        image->warp.matrix[0][i] = (source_width - 1) * warp->matrix[2][i] - warp->matrix[0][i];
    image->warp_group = group;
    image->height = height;
    image->width = width;
    image->is_bytes = as_bytes && warp->nearest;
}

static bool only_halves(const tt_view *view, tt_axis_filter rows, tt_axis_filter columns) {
    return view->dtype == TT_UINT8 && view->width >= TT_NARROWEST_HALVED && rows.kind == columns.kind &&
           (rows.kind == TT_LINEAR || rows.kind == TT_ANTIALIASED) && 2 * rows.length == view->height &&
           2 * columns.length == view->width;
}

// Leaves that of floats, whose mean may be so much of them that filtering first would round the rest away.
static tt_scaling take_scaling(tt_image *image) {
    tt_scaling none = {NULL, NULL}, scaling = image->scaling;
    if (image->producer != TT_COPY || image->view.dtype == TT_FLOAT || image->effect_count)
        return none;
    image->scaling = none;
    return scaling;
}

void tt_image_filter(tt_sample *sample, tt_axis_filter rows, tt_axis_filter columns) {
    tt_image *image = &sample->image;
    // The weights sum to one, so scaling can wait, and the filter read the stored levels.
    tt_scaling scaling = take_scaling(image);
    bool flips = columns.kind != TT_NEAREST && undo_flip(image);
    if (image->view.pixel_step > tt_widest_filter_step(&image->view) || !reduce_to_view(image))
        settle(sample);
    image->producer = only_halves(&image->view, rows, columns) ? TT_HALVE : TT_FILTER;
    image->row_filter = rows;
    image->column_filter = columns;
    image->height = rows.length;
    image->width = columns.length;
    image->columns = flips ? (tt_axis){columns.length - 1, -1} : forward;
    image->scaling = scaling;
    image->is_bytes &= rows.kind == TT_NEAREST;
}

void tt_image_sharpen(tt_sample *sample, float factor, float limit) {
    tt_image *image = &sample->image;
    if (!is_planar_float(&image->view) || !reduce_to_view(image))
        settle_as(sample, TT_FLOAT);
    image->producer = TT_SHARPEN;
    image->sharpness = factor;
    image->sharpness_limit = limit;
    image->is_bytes = false;
}

// The producer scales for free, and fills can follow suit.
void tt_image_scale(tt_sample *sample, tt_scaling scaling) {
    tt_image *image = &sample->image;
    bool only_fills = count_effects(image, sample->kernels->fill) == image->effect_count;
    if (image->scaling.gain || image->producer == TT_SHARPEN || !only_fills) {
        tt_image_add_effect(sample, sample->kernels->scale)->scaling = scaling;
        return;
    }
    image->scaling = scaling;
    image->is_bytes = false;
    for (int i = 0; i < image->effect_count; i++)
        image->effects[i].scaling = scaling;
}

void tt_image_fill(tt_sample *sample, tt_rectangle area, const float *fill) {
    if (area.top >= area.bottom || area.left >= area.right)
        return;
    bool is_bytes = sample->image.is_bytes && tt_are_bytes(fill, sample->image.view.channels);
    tt_effect *effect = tt_image_add_effect(sample, sample->kernels->fill);
    effect->area = area;
    effect->values = fill;
    sample->image.is_bytes = is_bytes;
}

tt_effect *tt_image_add_effect(tt_sample *sample, tt_effect_kernel *kernel) {
    tt_image *image = &sample->image;
    if (image->effect_count == TT_MAX_EFFECTS)
        settle(sample);
    tt_effect *effect = &image->effects[image->effect_count++];
    // Only what every kernel may read, as clearing it all takes a slow string instruction.
    effect->apply = kernel;
    effect->area = (tt_rectangle){0, 0, image->height, image->width};
    effect->scaling = (tt_scaling){NULL, NULL};
    image->is_bytes = false;
    return effect;
}

void *tt_image_effect_memory(tt_sample *sample, size_t size) {
    return tt_reserve(sample, TT_SLOT_EFFECT + sample->image.effect_count - 1, size);
}

void tt_image_measure(tt_sample *sample, tt_effect_kernel *kernel, void *totals, float amount) {
    tt_image *image = &sample->image;
    bool is_bytes = image->is_bytes;
    tt_effect *effect = tt_image_add_effect(sample, kernel);
    effect->totals = totals;
    effect->amount = amount;
    image->is_bytes = is_bytes;
    sample->is_particular = true;
    // A bare copy is cheaper to repeat than to keep.
    if (image->producer == TT_COPY && image->effect_count == 1) {
        tt_render(sample, &(tt_target){.dtype = TT_FLOAT});
        image->effect_count = 0;
    } else {
        settle(sample);
    }
}
