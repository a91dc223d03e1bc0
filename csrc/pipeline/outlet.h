// Where an image goes, and how its bands get there from scratch memory.
#pragma once

#include "pipeline/sample.h"

typedef struct {
    void *data; // contiguous; or null, when only the effects' measurements are wanted
    tt_dtype dtype;
    bool channels_last;
    tt_distance distance;
    int part, parts; // with several parts, only this share of the rows is made
    bool is_repeat;  // whether the last render differed only in its pixels and its place
} tt_target;

TT_INLINE bool tt_is_interleaved(const tt_image *image, const tt_target *target) {
    return target->channels_last && image->view.channels > 1;
}

// How many channels lie side by side in the target.
TT_INLINE int tt_channels_together(const tt_image *image, const tt_target *target) {
    return tt_is_interleaved(image, target) ? image->view.channels : 1;
}

// Whether stores would take the image past the caches.
bool tt_outlet_streams(const tt_image *image, const tt_target *target);

// Gives a band the scratch memory for `rows` rows, and makes the outlet for the first.
tt_outlet tt_open_outlet(tt_sample *sample, const tt_target *target, int rows, tt_band *band);

// Bands come in order.
void tt_store_band(tt_sample *sample, const tt_target *target, const tt_band *band, tt_outlet *outlet);
