// Computes the image that a sample describes, one cache-sized band at a time.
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

void tt_render(tt_sample *sample, const tt_target *target);
