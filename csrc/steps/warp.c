// Affine, perspective and elastic warps. Every matrix here maps the result to its source.
// Each step's arguments start with those of read_sampling.
#include "steps/step.h"

// Arguments: whether to take the nearest pixel, padding, fill.
TT_INLINE tt_warp read_sampling(tt_call *call) {
    // Copied, because compilers clear a struct of this size with a slow string instruction.
    static const tt_warp identity = {.matrix = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    tt_warp warp;
    memcpy(&warp, &identity, sizeof warp);
    warp.nearest = tt_argument(call);
    warp.padding = (int)tt_argument(call);
    warp.fill = tt_per_channel(call);
    return warp;
}

static void warp_in_place(tt_call *call, const tt_warp *warp, int group) {
    tt_image_warp(call->sample, warp, group, call->sample->image.height, call->sample->image.width);
}

typedef struct {
    double sine, cosine;
} tt_direction;

// Exact at quarter turns, and the same bits with every C library. The series are good to 1e-11.
TT_INLINE tt_direction direction(double degrees) {
    // Small angles skip the reduction, and with it most of the wait.
    int64_t quarters = 0;
    if (fabs(degrees) > 45) {
        quarters = (int64_t)(degrees / 90 + copysign(0.5, degrees));
        degrees -= 90 * quarters;
    }
    double angle = degrees * (M_PI / 180);
    double square = angle * angle;
    double fourth = square * square;
    // In pairs of terms, which do not wait for each other.
    double sine = (1 - square * (1.0 / 6)) + fourth * ((1.0 / 120 - square * (1.0 / 5040)) +
                                                       fourth * (1.0 / 362880 - square * (1.0 / 39916800)));
    double cosine = (1 - square * (1.0 / 2)) +
                    fourth * ((1.0 / 24 - square * (1.0 / 720)) +
                              fourth * (1.0 / 40320 - square * (1.0 / 3628800) + fourth * (1.0 / 479001600)));
    sine *= angle;
    if (quarters == 0)
        return (tt_direction){sine, cosine};
    double turned[4] = {sine, cosine, -sine, -cosine};
    return (tt_direction){turned[quarters & 3], turned[(quarters + 1) & 3]};
}

TT_INLINE double slope(double degrees) {
    tt_direction along = direction(degrees);
    return along.sine / along.cosine;
}

// Makes the linear part of the matrix take (result_x, result_y) to (source_x, source_y).
static void pin(double matrix[3][3], double result_x, double result_y, double source_x, double source_y) {
    matrix[0][2] += source_x - matrix[0][0] * result_x - matrix[0][1] * result_y;
    matrix[1][2] += source_y - matrix[1][0] * result_x - matrix[1][1] * result_y;
}

// Arguments: the group; then, drawn, the angle, the x and y shifts, the zoom, and the x and y shears.
// The picture is sheared along x, then along y, then zoomed and turned about its centre, then shifted.
static void affine(tt_call *call) {
    tt_warp warp = read_sampling(call);
    int group = tt_argument(call);
    double drawn[6];
    for (int i = 0; i < 6; i++)
        drawn[i] = tt_draw(call);
    tt_direction turn = direction(drawn[0]);
    double cosine = turn.cosine / drawn[3];
    double sine = turn.sine / drawn[3];
    double slope_x = slope(drawn[4]);
    double slope_y = slope(drawn[5]);
    warp.matrix[1][0] = sine + slope_y * cosine;
    warp.matrix[1][1] = cosine - slope_y * sine;
    warp.matrix[0][0] = cosine + slope_x * warp.matrix[1][0];
    warp.matrix[0][1] = -sine + slope_x * warp.matrix[1][1];
    double centre_x = (call->sample->image.width - 1) / 2.0;
    double centre_y = (call->sample->image.height - 1) / 2.0;
    pin(warp.matrix, centre_x + drawn[1], centre_y + drawn[2], centre_x, centre_y);
    warp_in_place(call, &warp, group);
}

// Arguments: the group; the x and y of the origin; then, drawn, the six entries of the matrix.
static void entries(tt_call *call) {
    tt_warp warp = read_sampling(call);
    int group = tt_argument(call);
    double x = tt_argument(call);
    double y = tt_argument(call);
    for (int i = 0; i < 6; i++)
        warp.matrix[i / 3][i % 3] = tt_draw(call);
    pin(warp.matrix, x, y, x, y);
    warp_in_place(call, &warp, group);
}

// Arguments: height, width. The matrix is the one that the caller gave for this position.
static void given_matrix(tt_call *call) {
    tt_sample *sample = call->sample;
    tt_warp warp = read_sampling(call);
    int height = tt_argument(call);
    int width = tt_argument(call);
    if (!sample->matrices)
        tt_fail(sample, TT_BAD_PROGRAM, 0);
    memcpy(warp.matrix, sample->matrices + 6 * sample->position, 6 * sizeof(double));
    sample->is_particular = true;
    tt_image_warp(sample, &warp, 0, height, width);
}

static void cross(const double a[3], const double b[3], double product[3]) {
    for (int i = 0; i < 3; i++)
        product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

// Arguments, drawn: the x and y that each corner moves to, clockwise from the top left.
// As in torchvision, corners are counted from the outer edge of the first pixel.
static void perspective(tt_call *call) {
    tt_warp warp = read_sampling(call);
    double corners[4][3];
    for (int i = 0; i < 4; i++) {
        corners[i][0] = tt_draw(call) - 0.5;
        corners[i][1] = tt_draw(call) - 0.5;
        corners[i][2] = 1;
    }
    // The left and top sides are where the source's x and y vanish, and the horizon where its depth does.
    double left[3], right[3], top[3], bottom[3], down[3], across[3], horizon[3];
    cross(corners[0], corners[3], left);
    cross(corners[1], corners[2], right);
    cross(corners[0], corners[1], top);
    cross(corners[3], corners[2], bottom);
    cross(left, right, down);
    cross(top, bottom, across);
    cross(down, across, horizon);
    double depth = dot(horizon, corners[2]);
    double x_scale = (call->sample->image.width - 1) / dot(left, corners[2]);
    double y_scale = (call->sample->image.height - 1) / dot(top, corners[2]);
    // Corners in a line describe no perspective.
    if (!isfinite(x_scale * y_scale / depth))
        return;
    for (int k = 0; k < 3; k++) {
        warp.matrix[2][k] = horizon[k] / depth;
        warp.matrix[0][k] = left[k] * x_scale - 0.5 * warp.matrix[2][k];
        warp.matrix[1][k] = top[k] * y_scale - 0.5 * warp.matrix[2][k];
    }
    warp_in_place(call, &warp, 0);
}

// Arguments: the x and y gains and biases of the field; the radius and sigma of its blur along x, then y.
static void elastic(tt_call *call) {
    tt_sample *sample = call->sample;
    tt_warp warp = read_sampling(call);
    int height = sample->image.height;
    int width = sample->image.width;
    const float *scaling = call->step->float_arguments + tt_take_arguments(call, 4);
    tt_axis_filter blurs[2] = {{TT_GAUSSIAN, width, 0, 0}, {TT_GAUSSIAN, height, 0, 0}};
    for (int i = 0; i < 2; i++) {
        blurs[i].radius = tt_argument(call);
        blurs[i].sigma = tt_argument(call);
    }
    // This settles whatever still reads an earlier field, and frees the slots that the blur uses.
    tt_image_warp(sample, &warp, 0, height, width);
    tt_image picture = sample->image;

    tt_band noise = {.dtype = TT_FLOAT,
                     .plane_stride = (ptrdiff_t)height * width,
                     .channels = 2,
                     .rows = height,
                     .width = width};
    noise.data = tt_reserve(sample, TT_SLOT_TOTALS, 2 * noise.plane_stride * sizeof(float));
    tt_effect uniform = {.area = {0, 0, height, width}, .amount = 2, .offset = -1};
    for (int i = 0; i < 2; i++)
        uniform.keys[i] = tt_random_bits(tt_generator(call));
    sample->kernels->fill_with_noise(&noise, &uniform);
    tt_image_reset(&sample->image, tt_planar_view(noise.data, TT_FLOAT, 2, height, width));
    tt_image_filter(sample, blurs[1], blurs[0]);
    // The warp may have taken over a flip, and then x runs the other way in its view.
    const float along_x = picture.warp.matrix[0][0];
    const float gains[2] = {scaling[0] * along_x, scaling[1]}, biases[2] = {scaling[2] * along_x, scaling[3]};
    tt_image_scale(sample, (tt_scaling){gains, biases});
    tt_image_settle_into(sample, TT_SLOT_DISPLACEMENT, TT_FLOAT);

    picture.warp.displacement = (const float *)sample->image.view.data;
    sample->image = picture;
}

const tt_step_kind tt_warp_steps[] = {
    {"affine", affine},           {"entries", entries}, {"given_matrix", given_matrix},
    {"perspective", perspective}, {"elastic", elastic}, {NULL, NULL},
};
