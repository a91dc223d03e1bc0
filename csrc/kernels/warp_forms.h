// The forms in which the warp's loop is compiled, and the choice among them.
#pragma once

// A warp takes the first that fits, so the commonest come before those that serve all the rest.
#define TT_WARP_FORMS(X)                                                                                     \
    X(grey_run, TT_GREY_TABLE, TT_UINT8, true, true, 1, TT_TO_FLOATS)                                        \
    X(colour_run, TT_COLOUR_TABLE, TT_UINT8, true, true, 3, TT_TO_FLOATS)                                    \
    X(grey, TT_GREY_TABLE, TT_UINT8, true, false, 1, TT_TO_FLOATS)                                           \
    X(grey_bytes, TT_GREY_TABLE, TT_UINT8, true, false, 1, TT_TO_WHOLES)                                     \
    X(colour, TT_COLOUR_TABLE, TT_UINT8, true, false, 3, TT_TO_FLOATS)                                       \
    X(colour_bytes, TT_COLOUR_TABLE, TT_UINT8, true, false, 3, TT_TO_WHOLES)                                 \
    X(four_channels, TT_COLOUR_TABLE, TT_UINT8, true, false, 4, TT_TO_FLOATS)                                \
    X(four_channel_bytes, TT_COLOUR_TABLE, TT_UINT8, true, false, 4, TT_TO_WHOLES)                           \
    X(nearest_grey_bytes, TT_NEAREST_PLANES, TT_UINT8, true, false, 1, TT_TO_WHOLES)                         \
    X(nearest_grey, TT_NEAREST_PLANES, TT_UINT8, true, false, 1, TT_TO_FLOATS)                               \
    X(nearest_colour, TT_NEAREST_WORD, TT_UINT8, true, false, 3, TT_TO_WHOLES)                               \
    X(nearest_float_plane, TT_NEAREST_PLANES, TT_FLOAT, true, false, 1, TT_TO_FLOATS)                        \
    X(float_plane, TT_PLANES, TT_FLOAT, true, false, 1, TT_TO_FLOATS)                                        \
    X(float_colour_planes, TT_PLANES, TT_FLOAT, true, false, 3, TT_TO_FLOATS)                                \
    X(uint16_plane, TT_PLANES, TT_UINT16, true, false, 1, TT_TO_EITHER)                                      \
    X(nearest_colour_planes, TT_NEAREST_BYTES, TT_UINT8, true, false, 3, TT_TO_WHOLES)                       \
    X(nearest_planes_to_floats, TT_NEAREST_BYTES, TT_UINT8, true, false, 3, TT_TO_FLOATS)                    \
    X(nearest_four_planes, TT_NEAREST_BYTES, TT_UINT8, true, false, 4, TT_TO_WHOLES)                         \
    X(nearest_four_channels, TT_NEAREST_WORD, TT_UINT8, true, false, 4, TT_TO_WHOLES)                        \
    X(nearest_float_colour_planes, TT_NEAREST_PLANES, TT_FLOAT, true, false, 3, TT_TO_FLOATS)                \
    X(nearest_uint16_plane, TT_NEAREST_PLANES, TT_UINT16, true, false, 1, TT_TO_WHOLES)                      \
    X(any_grey_run, TT_GREY_TABLE, TT_UINT8, false, true, 1, TT_TO_EITHER)                                   \
    X(any_colour_run, TT_COLOUR_TABLE, TT_UINT8, false, true, 0, TT_TO_EITHER)                               \
    X(any_grey, TT_GREY_TABLE, TT_UINT8, false, false, 1, TT_TO_EITHER)                                      \
    X(any_colour_to_floats, TT_COLOUR_TABLE, TT_UINT8, false, false, 3, TT_TO_FLOATS)                        \
    X(any_colour, TT_COLOUR_TABLE, TT_UINT8, false, false, 0, TT_TO_EITHER)                                  \
    X(bytes, TT_BYTES, TT_UINT8, false, false, 0, TT_TO_EITHER)                                              \
    X(uint16_planes, TT_PLANES, TT_UINT16, false, false, 0, TT_TO_EITHER)                                    \
    X(float_planes, TT_PLANES, TT_FLOAT, false, false, 0, TT_TO_FLOATS)                                      \
    X(uint16_pixels, TT_WIDE_PIXELS, TT_UINT16, false, false, 0, TT_TO_EITHER)                               \
    X(float_pixels, TT_WIDE_PIXELS, TT_FLOAT, false, false, 0, TT_TO_FLOATS)                                 \
    X(nearest_words, TT_NEAREST_WORD, TT_UINT8, false, false, 0, TT_TO_EITHER)                               \
    X(nearest_bytes, TT_NEAREST_BYTES, TT_UINT8, false, false, 0, TT_TO_EITHER)                              \
    X(nearest_byte_planes, TT_NEAREST_PLANES, TT_UINT8, false, false, 0, TT_TO_EITHER)                       \
    X(nearest_uint16_pixels, TT_NEAREST_PIXELS, TT_UINT16, false, false, 0, TT_TO_EITHER)                    \
    X(nearest_float_pixels, TT_NEAREST_PIXELS, TT_FLOAT, false, false, 0, TT_TO_FLOATS)                      \
    X(nearest_uint16, TT_NEAREST_PLANES, TT_UINT16, false, false, 0, TT_TO_EITHER)                           \
    X(nearest_floats, TT_NEAREST_PLANES, TT_FLOAT, false, false, 0, TT_TO_FLOATS)

// For the inner spans of packed sources. Planes gain too little from them.
#define TT_INNER_FORMS(X)                                                                                    \
    X(inner_colour, TT_NEAREST_WORD, TT_UINT8, true, false, 3, TT_TO_WHOLES)                                 \
    X(inner_four_channels, TT_NEAREST_WORD, TT_UINT8, true, false, 4, TT_TO_WHOLES)                          \
    X(inner_words, TT_NEAREST_WORD, TT_UINT8, true, false, 0, TT_TO_EITHER)                                  \
    X(inner_float_colour, TT_WIDE_PIXELS, TT_FLOAT, true, false, 3, TT_TO_FLOATS)                            \
    X(inner_float_pixels, TT_WIDE_PIXELS, TT_FLOAT, true, false, 0, TT_TO_FLOATS)                            \
    X(inner_uint16_pixels, TT_WIDE_PIXELS, TT_UINT16, true, false, 0, TT_TO_EITHER)                          \
    X(inner_nearest_uint16_pixels, TT_NEAREST_PIXELS, TT_UINT16, true, false, 0, TT_TO_EITHER)               \
    X(inner_nearest_float_pixels, TT_NEAREST_PIXELS, TT_FLOAT, true, false, 0, TT_TO_FLOATS)

// Each is a function of its own, so that it has all of the registers.
#define TT_DEFINE_FORM(is_inner, name, ...)                                                                  \
    __attribute__((noinline)) static void tt_warp_##name(const tt_view *view, const tt_warp *warp,           \
                                                         const tt_warp_plan *plan, const tt_band *band,      \
                                                         int first, int channels) {                          \
        tt_warp_loop((tt_form){__VA_ARGS__, is_inner}, view, warp, plan, band, first, channels);             \
    }
#define TT_DEFINE_WARP(...) TT_DEFINE_FORM(false, __VA_ARGS__)
#define TT_DEFINE_INNER(...) TT_DEFINE_FORM(true, __VA_ARGS__)
TT_WARP_FORMS(TT_DEFINE_WARP)
TT_INNER_FORMS(TT_DEFINE_INNER)

TT_INLINE bool tt_form_serves(tt_form form, tt_form wanted) {
    return form.fetch == wanted.fetch && form.dtype == wanted.dtype && form.is_flat == wanted.is_flat &&
           form.is_plain <= wanted.is_plain && (!form.channels || form.channels == wanted.channels) &&
           (form.result == TT_TO_EITHER || form.result == wanted.result);
}

// The plain forms for the nearest pixel clamp only after making whole numbers, which have to fit 16 bits.
TT_INLINE bool tt_is_plain(const tt_warp *warp, const tt_band *band) {
    bool is_plain = !tt_is_projective(warp) && !warp->displacement && warp->padding != TT_REFLECT;
    for (int axis = 0; warp->nearest && axis < 2; axis++) {
        const double *row = warp->matrix[axis];
        is_plain &=
            fabs(row[0]) * tt_padded(band->width) + fabs(row[1]) * (band->top + band->rows) + fabs(row[2]) <
            INT16_MAX - TT_MAX_SIDE / 2 - 2;
    }
    return is_plain;
}

// Makes the inner spans, or else all that the plan's spans and gaps leave.
static void tt_warp_by_form(const tt_view *view, const tt_warp *warp, const tt_warp_plan *plan,
                            const tt_band *band, bool is_inner) {
    tt_form wanted = {
        .fetch = tt_choose_fetch(view, warp, &plan->table),
        .dtype = view->dtype,
        .is_plain = is_inner || tt_is_plain(warp, band),
        .is_flat = plan->grid,
        .result = band->dtype == TT_FLOAT ? TT_TO_FLOATS : TT_TO_WHOLES,
    };
    int most = wanted.fetch == TT_BYTES && !tt_is_one_word(view) ? 1 : TT_WORD_CHANNELS;
    for (int first = plan->first_channel; first < plan->end_channel; first += most) {
        wanted.channels = TT_MIN(most, plan->end_channel - first);
#define TT_TRY_WARP(name, ...)                                                                               \
    tt_form_serves((tt_form){__VA_ARGS__, false}, wanted)                                                    \
        ? tt_warp_##name(view, warp, plan, band, first, wanted.channels)                                     \
        :
        if (is_inner)
            TT_INNER_FORMS(TT_TRY_WARP) __builtin_trap();
        else
            TT_WARP_FORMS(TT_TRY_WARP) __builtin_trap();
    }
}

// Padding does not matter to the inner spans, so they are made first, by a simpler form if there is one.
__attribute__((noinline)) static void tt_warp_inside_first(const tt_view *view, const tt_warp *warp,
                                                           const tt_warp_plan *plan, const tt_band *band) {
    tt_warp unpadded = *warp;
    unpadded.padding = TT_EDGE;
    tt_warp_plan without_gaps = *plan;
    without_gaps.inner_spans = NULL;
    if (tt_has_inner_form(tt_choose_fetch(view, warp, &plan->table))) {
        tt_warp_by_form(view, &unpadded, plan, band, true);
    } else if (warp->padding == TT_REFLECT) {
        without_gaps.spans = plan->inner_spans;
        tt_warp_by_form(view, &unpadded, &without_gaps, band, false);
    } else {
        plan = &without_gaps;
    }
    tt_warp_by_form(view, warp, plan, band, false);
}

static void tt_warp_kernel(const tt_view *view, const tt_warp *warp, const tt_warp_plan *plan,
                           const tt_band *band) {
    plan->inner_spans ? tt_warp_inside_first(view, warp, plan, band)
                      : tt_warp_by_form(view, warp, plan, band, false);
}
