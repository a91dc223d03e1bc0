// Steps that change colours. `limit` is the value of white.
#include "steps/step.h"

static void add(tt_sample *sample, tt_effect_kernel *kernel, float amount, float offset, float limit) {
    tt_effect *effect = tt_image_add_effect(sample, kernel);
    effect->amount = amount;
    effect->offset = offset;
    effect->limit = limit;
}

// For effects that turn bytes into bytes.
static void add_exact(tt_sample *sample, tt_effect_kernel *kernel, float amount, float offset, float limit) {
    bool is_bytes = sample->image.is_bytes && limit <= 255 && limit == (int)limit && amount == rintf(amount);
    add(sample, kernel, amount, offset, limit);
    sample->image.is_bytes = is_bytes;
}

// Arguments: the factor, drawn; limit.
static void brightness(tt_call *call) {
    float factor = tt_draw(call);
    add(call->sample, call->sample->kernels->stretch, factor, 0, tt_argument(call));
}

static double mean_grey(tt_sample *sample) {
    const tt_image *image = &sample->image;
    int channels = image->view.channels;
    double *sums =
        memset(tt_reserve(sample, TT_SLOT_TOTALS, channels * sizeof(double)), 0, channels * sizeof(double));
    tt_image_measure(sample, sample->kernels->measure_sums, sums, 0);
    double total = 0;
    for (int channel = 0; channel < channels; channel++)
        total += sums[channel] * (channels == 3 ? TT_LUMA[channel] : 1.0 / channels);
    return total / image->height / image->width;
}

// Arguments: the factor, drawn; limit.
static void contrast(tt_call *call) {
    double factor = tt_draw(call);
    double offset = (1 - factor) * mean_grey(call->sample);
    add(call->sample, call->sample->kernels->stretch, factor, offset, tt_argument(call));
}

// Arguments: the factor, drawn; the lowest value; limit.
static void saturation(tt_call *call) {
    float factor = tt_draw(call);
    float lowest = tt_argument(call);
    if (call->sample->image.view.channels != 3)
        tt_fail(call->sample, TT_BAD_PROGRAM, 0);
    add(call->sample, call->sample->kernels->saturate, factor, lowest, tt_argument(call));
}

// Arguments: the share of a turn, drawn.
static void hue(tt_call *call) {
    if (call->sample->image.view.channels != 3)
        tt_fail(call->sample, TT_BAD_PROGRAM, 0);
    add(call->sample, call->sample->kernels->rotate_hue, tt_draw(call), 0, 0);
}

// Arguments: limit.
static void invert(tt_call *call) {
    float limit = tt_argument(call);
    add_exact(call->sample, call->sample->kernels->stretch, -1, limit, limit);
}

// Arguments: the number of levels, drawn; the span that they share.
static void posterize(tt_call *call) {
    double levels = tt_draw(call);
    double span = tt_argument(call);
    add_exact(call->sample, call->sample->kernels->posterize, span / levels, 0, span - span / levels);
}

// Arguments: the threshold, drawn; limit.
static void solarize(tt_call *call) {
    float threshold = tt_draw(call);
    add_exact(call->sample, call->sample->kernels->solarize, threshold, 0, tt_argument(call));
}

// Arguments: limit.
static void autocontrast(tt_call *call) {
    tt_sample *sample = call->sample;
    int channels = sample->image.view.channels;
    float limit = tt_argument(call);
    const float *ranges = tt_measure_ranges(sample);
    tt_effect *effect = tt_image_add_effect(sample, sample->kernels->stretch_channels);
    float *values = tt_image_effect_memory(sample, 2 * channels * sizeof(float));
    for (int channel = 0; channel < channels; channel++) {
        float lowest = ranges[channel];
        float span = ranges[channels + channel] - lowest;
        // A span this small is a flat channel and the rounding errors of earlier steps.
        bool is_flat = !(span > limit * 0x1p-17f);
        values[channel] = is_flat ? 0 : lowest;
        values[channels + channel] = is_flat ? 1 : limit / span;
    }
    effect->values = values;
    effect->limit = limit;
}

// Pillow's rule: the brightest level present takes no part in setting the step.
static void make_equalizing_table(const uint32_t *histograms, uint8_t table[256]) {
    uint32_t counts[256] = {0};
    uint32_t total = 0;
    for (int i = 0; i < TT_HISTOGRAMS; i++)
        for (int level = 0; level < 256; level++)
            counts[level] += histograms[256 * i + level];
    int brightest = 255;
    while (counts[brightest] == 0)
        brightest--;
    int32_t below[256];
    for (int level = 0; level < 256; level++) {
        below[level] = total;
        total += counts[level];
    }
    int32_t step = below[brightest] / 255;
    double inverse = 1.0 / TT_MAX(step, 1);
    for (int level = 0; level < 256; level++) {
        int equalized = step ? (int)((below[level] + step / 2 + 0.5) * inverse) : level;
        table[level] = TT_MIN(equalized, 255);
    }
}

// What measure_levels finds, for bytes that need not become floats first.
static void count_bytes(const tt_view *view, uint32_t *histograms) {
    const ptrdiff_t step = view->pixel_step, width = view->width;
    for (int y = 0; y < view->height; y++)
        for (int channel = 0; channel < view->channels; channel++) {
            const uint8_t *pixel = view->data + y * view->row_stride + channel * view->channel_stride;
            uint32_t *counts = histograms + channel * TT_HISTOGRAMS * 256;
            ptrdiff_t x = 0;
            for (; x + 2 * TT_HISTOGRAMS <= width; x += 2 * TT_HISTOGRAMS)
                for (int i = 0; i < 2 * TT_HISTOGRAMS; i++, pixel += step)
                    (counts + i % TT_HISTOGRAMS * 256)[*pixel]++;
            for (; x < width; x++, pixel += step)
                counts[*pixel]++;
        }
}

// Arguments: limit.
static void equalize(tt_call *call) {
    tt_sample *sample = call->sample;
    size_t channels = sample->image.view.channels;
    float limit = tt_argument(call);
    size_t size = channels * TT_HISTOGRAMS * 256 * sizeof(uint32_t);
    uint32_t *histograms = memset(tt_reserve(sample, TT_SLOT_TOTALS, size), 0, size);
    sample->is_particular = true;
    if (sample->image.view.dtype == TT_UINT8 && limit == 255 && !sample->image.unread &&
        tt_image_is_stored(&sample->image))
        count_bytes(&sample->image.view, histograms);
    else
        tt_image_measure(sample, sample->kernels->measure_levels, histograms, 255 / limit);
    tt_effect *effect = tt_image_add_effect(sample, sample->kernels->look_up);
    uint8_t *tables = tt_image_effect_memory(sample, channels * 256);
    for (size_t channel = 0; channel < channels; channel++)
        make_equalizing_table(histograms + channel * TT_HISTOGRAMS * 256, tables + 256 * channel);
    effect->totals = tables;
    effect->offset = limit / 255;
    effect->amount = 255 / limit;
    sample->image.is_bytes = limit == 255;
}

// Arguments: the factor, drawn; limit.
static void sharpness(tt_call *call) {
    float factor = tt_draw(call);
    tt_image_sharpen(call->sample, factor, tt_argument(call));
}

// Arguments: sigma, drawn; the radii along x and y.
static void blur(tt_call *call) {
    const tt_image *image = &call->sample->image;
    double sigma = tt_draw(call);
    // Taps beyond this weigh about as little as a float's rounding error.
    double reach = 5.5 * sigma;
    tt_axis_filter columns = {TT_GAUSSIAN, image->width, fmin(tt_argument(call), reach), sigma};
    tt_axis_filter rows = {TT_GAUSSIAN, image->height, fmin(tt_argument(call), reach), sigma};
    tt_image_filter(call->sample, rows, columns);
}

// Arguments: the standard deviation; the mean; the limit to clip to, or 0.
static void noise(tt_call *call) {
    const tt_kernels *kernels = call->sample->kernels;
    float deviation = tt_argument(call);
    tt_add_noise(call, kernels->add_normal_noise, deviation, tt_argument(call));
    float limit = tt_argument(call);
    if (limit > 0)
        add(call->sample, kernels->stretch, 1, 0, limit);
}

const tt_step_kind tt_colour_steps[] = {
    {"brightness", brightness},
    {"contrast", contrast},
    {"saturation", saturation},
    {"hue", hue},
    {"invert", invert},
    {"posterize", posterize},
    {"solarize", solarize},
    {"autocontrast", autocontrast},
    {"equalize", equalize},
    {"sharpness", sharpness},
    {"blur", blur},
    {"noise", noise},
    {NULL, NULL},
};
