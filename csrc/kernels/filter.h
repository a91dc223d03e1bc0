// The producer for separable filters in general, which filters down and then across, in whichever of three
// ways is quickest. All round alike.
#pragma once

static void tt_filter_kernel(const tt_view *view, const tt_filter *filter, const tt_band *band) {
    const tt_taps *taps = &filter->columns;
    // Narrow targets load each pixel, or transpose, sooner than they permute four vectors or many taps.
    const bool permutes_four = TT_LANES == TT_MAX_LANES;
    if (!permutes_four && tt_suits_pixels(view, taps))
        return tt_filter_by_pixels(view, filter, band);
    bool can_pick = permutes_four ? taps->count <= TT_SHORT_TAPS && view->pixel_step != 2
                                  : taps->count <= 2 && view->pixel_step == 1;
    bool fits_two = can_pick && tt_taps_fit(taps, taps->count, 1, TT_LANES, 2);
    if (fits_two || (can_pick && permutes_four && tt_taps_fit(taps, taps->count, 1, TT_LANES, 4)))
        return tt_filter_by_windows(view, filter, band, permutes_four && !fits_two);
    tt_filter_by_squares(view, filter, band);
}
