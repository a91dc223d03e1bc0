// Has samples on their way from memory before their turn comes.
#pragma once

#include "pipeline/field.h"

// How much of an announced sample each step asks for.
#define TT_STEP_PIECE 384
// Larger samples would push each other out of the nearer caches, so a copy fetches its own later rows.
#define TT_LARGEST_FOLLOWED (48 << 10)

TT_INLINE int tt_prefetch_distance(const tt_source *source) {
    return 1 + TT_PREFETCH_BYTES / TT_MAX(source->high - source->low, 256);
}

// A sample's last load reaches up to a window past it, and waits for that memory like any other.
TT_INLINE ptrdiff_t tt_loaded_size(const tt_source *source) {
    int elements = source->view.pixel_step > 1 || source->dtype == TT_UINT8 ? 4 * TT_MAX_LANES : TT_MAX_LANES;
    return source->high - source->low + (source->is_viewable ? elements * tt_itemsize(source->dtype) - 1 : 0);
}

TT_INLINE void tt_prefetch_row(const tt_source *source, int64_t row, ptrdiff_t size) {
    const uint8_t *start = source->data + row * source->stride + source->low;
    for (ptrdiff_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch(start + offset);
    __builtin_prefetch(start + size - 1);
}

// Sends for the `distance` rows after the first, which no earlier sample announces.
TT_INLINE void tt_prefetch_ahead(const tt_source *source, const tt_entries *entries, int distance) {
    for (int i = 1; i <= distance && i < entries->known; i++)
        tt_prefetch_row(source, entries->rows[i], TT_MIN(tt_loaded_size(source), TT_PREFETCH_BYTES));
}

// The processor drops prefetches that come in long bursts, so steps and kernels ask for a row piece by piece.
TT_INLINE void tt_announce(const tt_source *source, int64_t row, tt_sample *sample) {
    sample->upcoming = source->data + row * source->stride + source->low;
    sample->upcoming_size = tt_loaded_size(source);
}

TT_INLINE void tt_fetch_piece(tt_sample *sample, ptrdiff_t size) {
    size = TT_MIN(size, sample->upcoming_size);
    for (ptrdiff_t offset = 0; offset < size; offset += 64)
        __builtin_prefetch(sample->upcoming + offset);
    sample->upcoming += size;
    sample->upcoming_size -= size;
}

// Whether the image is a copy of stored pixels, and a later sample's will read about the same ones.
TT_INLINE bool tt_is_followed(const tt_source *source, const uint8_t *data, const tt_sample *sample) {
    const tt_image *image = &sample->image;
    if (image->producer != TT_COPY || image->view.data != data || image->unread ||
        tt_loaded_size(source) > TT_LARGEST_FOLLOWED)
        return false;
    // In planes or a small image, prefetching as it goes pays only if the result needs that too.
    bool pays = sample->distance != TT_NEAR ||
                (image->view.pixel_step > 1 && tt_loaded_size(source) > TT_PREFETCH_BYTES);
    return !sample->is_particular ||
           (pays && image->height >= source->size.height && image->width >= source->size.width);
}

// Such a copy fetches the announced sample at an even pace, where it reads its own. It may miss the ends.
TT_INLINE void tt_leave_to_copy(const tt_source *source, const uint8_t *data, tt_sample *sample) {
    const uint8_t *end = sample->upcoming + sample->upcoming_size;
    sample->image.to_later = 0;
    if (!sample->upcoming_size || !tt_is_followed(source, data, sample))
        return;
    sample->image.to_later = end - (data + source->low + tt_loaded_size(source));
    sample->upcoming_size = TT_MIN(sample->upcoming_size, sample->is_particular ? TT_STEP_PIECE : 128);
    sample->upcoming = end - sample->upcoming_size;
}
