// Where a warp loads its taps from, and which bytes of each load they are.
#pragma once

typedef enum {
    TT_GREY_TABLE,
    TT_COLOUR_TABLE,
    // The rest read the source in place.
    TT_BYTES,          // uint8; a load holds a row's taps for each of the channels that lie together
    TT_PLANES,         // wider dtypes, a channel at a time
    TT_WIDE_PIXELS,    // the same with packed channels, all at once
    TT_NEAREST_WORD,   // uint8, with channels that lie together
    TT_NEAREST_BYTES,  // the same from three or four planes, a byte at a time
    TT_NEAREST_PIXELS, // wider dtypes, with packed channels
    TT_NEAREST_PLANES, // any dtype, a channel at a time
} tt_fetch;

// What the loop needs for up to TT_WORD_CHANNELS channels, as a local that stores to the band cannot alias.
typedef struct {
    int channels;
    float fill[TT_WORD_CHANNELS];
    const uint8_t *upper, *lower; // where to load the taps of the middle pixel
    int32_t row_size, pixel_size;
    uint32_t order[2][4]; // which bytes of a load make each word; the second is for a pixel's second load
    // Without a table:
    ptrdiff_t channel_stride;
    float left, right, top, bottom; // the range of the upper left tap
    int32_t to_right_load;          // for packed floats, whose taps have a load each
    // For the nearest pixel:
    uint32_t first_pixel, last_pixel; // pairs of x and y
    int32_t last_load;                // the highest offset that four bytes can be loaded from
    uint32_t outside_bits;            // ones if the padding is constant
    uint32_t fill_word, fill_levels[TT_WORD_CHANNELS];
    tt_u32 shifts[TT_WORD_CHANNELS]; // of each channel within its word
} tt_sampler;

TT_INLINE bool tt_has_table(tt_fetch fetch) {
    return fetch == TT_GREY_TABLE || fetch == TT_COLOUR_TABLE;
}

// Whether the channels of the nearest pixel are the bytes of one word.
TT_INLINE bool tt_shares_word(tt_fetch fetch) {
    return fetch == TT_NEAREST_WORD || fetch == TT_NEAREST_BYTES;
}

TT_INLINE bool tt_is_nearest(tt_fetch fetch) {
    return tt_shares_word(fetch) || fetch == TT_NEAREST_PIXELS || fetch == TT_NEAREST_PLANES;
}

TT_INLINE bool tt_has_inner_form(tt_fetch fetch) {
    return fetch == TT_WIDE_PIXELS || fetch == TT_NEAREST_WORD || fetch == TT_NEAREST_PIXELS;
}

TT_INLINE bool tt_weighs_bytes(tt_fetch fetch) {
    return tt_has_table(fetch) || fetch == TT_BYTES;
}

// Whether one load serves all channels of a uint8 pixel, as it does even if they are reversed.
TT_INLINE bool tt_is_one_word(const tt_view *view) {
    return view->dtype == TT_UINT8 && view->channels > 1 && labs(view->channel_stride) == 1 &&
           view->channels <= view->pixel_step;
}

TT_INLINE tt_fetch tt_choose_fetch(const tt_view *view, const tt_warp *warp, const tt_table *table) {
    if (table->data)
        return table->pixel_size == 2 ? TT_GREY_TABLE : TT_COLOUR_TABLE;
    if (warp->nearest)
        return tt_is_one_word(view)                                                      ? TT_NEAREST_WORD
               : tt_is_packed(view)                                                      ? TT_NEAREST_PIXELS
               : view->dtype == TT_UINT8 && (view->channels == 3 || view->channels == 4) ? TT_NEAREST_BYTES
                                                                                         : TT_NEAREST_PLANES;
    return view->dtype == TT_UINT8 ? TT_BYTES : tt_is_packed(view) ? TT_WIDE_PIXELS : TT_PLANES;
}

TT_INLINE uint32_t tt_pair(int16_t first, int16_t second) {
    return (uint16_t)first | (uint32_t)second << 16;
}

// The order of a word whose halves are the two bytes at each of two places.
TT_INLINE uint32_t tt_halves_at(int low, int high) {
    return 0x01000100 + 0x0101u * low + 0x01010000u * high;
}

TT_INLINE uint32_t tt_word_at(int place) {
    return tt_halves_at(place, place + 2);
}

// Grey offsets count pixels, which saves a multiplication.
TT_INLINE void tt_aim_at_table(tt_fetch fetch, tt_sampler *sampler, const tt_warp *warp,
                               const tt_table *table, int first) {
    sampler->row_size = fetch == TT_GREY_TABLE ? table->row_size / 2 : table->row_size;
    sampler->pixel_size = fetch == TT_GREY_TABLE ? 1 : table->pixel_size;
    sampler->upper = table->data + first / TT_WORD_CHANNELS * table->plane_size +
                     warp->height / 2 * (ptrdiff_t)table->row_size + warp->width / 2 * table->pixel_size;
    for (int i = 0; i < TT_WORD_CHANNELS; i++)
        sampler->order[0][i] = tt_halves_at(2 * i, 2 * i + table->pixel_size);
}

// In this and the next two, `places` are those of the channels among the `extent` bytes that hold a pixel.
TT_INLINE void tt_aim_at_nearest(tt_fetch fetch, tt_sampler *sampler, const tt_view *view,
                                 const tt_warp *warp, const int places[], int extent) {
    int last_row = (view->row_stride > 0 ? view->height - 1 : 0) - warp->height / 2;
    int last_column = view->width - 1 - warp->width / 2;
    sampler->last_load = last_row * sampler->row_size + last_column * sampler->pixel_size + extent - 4;
    sampler->first_pixel = tt_pair(-(warp->width / 2), -(warp->height / 2));
    sampler->last_pixel = tt_pair((warp->width - 1) / 2, (warp->height - 1) / 2);
    sampler->outside_bits = warp->padding == TT_CONSTANT ? ~0u : 0;
    sampler->fill_word = 0;
    for (int i = 0; i < TT_WORD_CHANNELS; i++) {
        sampler->fill_levels[i] = lrintf(sampler->fill[i]);
        sampler->order[0][i] = tt_word_at(2 * i);
    }
    for (int i = 0; tt_shares_word(fetch) && i < TT_WORD_CHANNELS; i++) {
        int shift = 8 * (fetch == TT_NEAREST_WORD ? places[i] : i);
        sampler->shifts[i] = (tt_u32){0} + shift;
        sampler->fill_word |= sampler->fill_levels[i] << shift;
    }
}

// Loads are wider than the taps in them. So that none leaves the array, those that are later in memory end
// with their taps, and the others start with them.
TT_INLINE void tt_aim_at_pixels(tt_sampler *sampler, const int places[], int extent) {
    int spare = 16 - extent;
    sampler->to_right_load = sampler->pixel_size - spare;
    for (int i = 0; i < TT_WORD_CHANNELS; i++)
        sampler->order[1][i] = tt_word_at(spare + places[i]);
}

// The same, where a load holds both taps of a row. Two loads of 8 bytes are sorted as one of 16.
TT_INLINE void tt_aim_at_rows(tt_fetch fetch, tt_sampler *sampler, const int places[], int extent) {
    int right = sampler->pixel_size;
    int spare = (fetch == TT_WIDE_PIXELS ? 16 : 8) - right - extent;
    int upper = sampler->row_size < 0 ? spare : 0;
    int lower = spare - upper;
    sampler->upper -= upper;
    sampler->lower -= lower;
    for (int i = 0; i < TT_WORD_CHANNELS; i++) {
        if (fetch == TT_WIDE_PIXELS) {
            sampler->order[0][i] = tt_halves_at(upper + places[i], upper + places[i] + right);
            sampler->order[1][i] = tt_halves_at(lower + places[i], lower + places[i] + right);
        } else if (fetch == TT_PLANES) {
            sampler->order[0][i] = tt_word_at(i % 2 ? 8 + lower : upper);
        } else {
            uint32_t left = (upper + places[i]) | (8 + lower + places[i]) << 8;
            sampler->order[0][i] = left | (left + 0x0101 * right) << 16;
        }
    }
}

TT_INLINE void tt_aim_in_place(tt_fetch fetch, tt_dtype dtype, tt_sampler *sampler, const tt_view *view,
                               const tt_warp *warp, int first) {
    bool is_together =
        (fetch == TT_BYTES || fetch == TT_WIDE_PIXELS || fetch == TT_NEAREST_WORD) && sampler->channels > 1;
    int step = is_together ? view->channel_stride : 0;
    int lowest = TT_MIN((sampler->channels - 1) * step, 0);
    int extent = (sampler->channels - 1) * abs(step) + tt_itemsize(dtype);
    int places[TT_WORD_CHANNELS];
    for (int i = 0; i < TT_WORD_CHANNELS; i++)
        places[i] = TT_MIN(i, sampler->channels - 1) * step - lowest;

    sampler->pixel_size = view->pixel_step * tt_itemsize(dtype);
    sampler->row_size = view->row_stride;
    sampler->channel_stride = view->channel_stride;
    sampler->left = -(warp->width / 2);
    sampler->top = -(warp->height / 2);
    sampler->right = sampler->left + view->width - 2;
    sampler->bottom = sampler->top + view->height - 2;
    sampler->upper = view->data + first * view->channel_stride + lowest +
                     warp->height / 2 * view->row_stride + warp->width / 2 * sampler->pixel_size;
    sampler->lower = sampler->upper + view->row_stride;
    if (tt_is_nearest(fetch))
        tt_aim_at_nearest(fetch, sampler, view, warp, places, extent);
    else if (fetch == TT_WIDE_PIXELS && dtype == TT_FLOAT)
        tt_aim_at_pixels(sampler, places, extent);
    else
        tt_aim_at_rows(fetch, sampler, places, extent);
}
