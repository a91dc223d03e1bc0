// How a warp's loop writes its results.
#pragma once

// Where up to TT_WORD_CHANNELS channels go, as a local that stores to the band cannot alias.
typedef struct {
    uint8_t *data;
    ptrdiff_t plane_size; // in bytes
    tt_dtype dtype;
    bool is_whole; // whether that dtype is written, not floats
    tt_distance distance;
    float unit; // of the values given to it
    tt_f32 gain[TT_WORD_CHANNELS], bias[TT_WORD_CHANNELS];
} tt_writer;

typedef struct {
    uint8_t *place;
    ptrdiff_t remaining;
    bool fetches; // once for each line is enough
} tt_destination;

TT_INLINE void tt_next_plane(const tt_writer *writer, tt_destination *destination) {
    destination->place = tt_unknown(destination->place + writer->plane_size);
}

TT_INLINE ptrdiff_t tt_written_size(const tt_writer *writer) {
    return writer->is_whole ? tt_itemsize(writer->dtype) : (ptrdiff_t)sizeof(float);
}

TT_INLINE uint8_t *tt_place_of(const tt_writer *writer, ptrdiff_t at) {
    return writer->data + at * tt_written_size(writer);
}

TT_INLINE void tt_write_levels(const tt_writer *writer, tt_i32 levels, tt_destination destination) {
    tt_put_levels(writer->dtype, destination.place, 0, levels, destination.remaining,
                  writer->dtype == TT_UINT8 || !destination.fetches ? TT_NEAR : TT_FAR);
}

// A whole vector of words, whose bytes are the channels in order or in reverse.
TT_INLINE void tt_write_words(const tt_writer *writer, int channels, bool is_reversed, tt_u32 words,
                              tt_destination destination) {
    tt_store_planes(destination.place + (is_reversed ? (channels - 1) * writer->plane_size : 0),
                    is_reversed ? -writer->plane_size : writer->plane_size, channels, words);
}

TT_INLINE void tt_write(const tt_writer *writer, int channel, tt_f32 values, tt_destination destination) {
    if (writer->is_whole)
        return tt_write_levels(writer, tt_to_i32(writer->unit == 1 ? values : values * (1 / writer->unit)),
                               destination);
    tt_put(TT_FLOAT, destination.place, 0, tt_fma(values, writer->gain[channel], writer->bias[channel]),
           destination.remaining, tt_distance_in_line(writer->distance == TT_STREAMED, destination.fetches));
}

// Writes the fill to pixels [from, to) of the band.
TT_INLINE void tt_write_fill(const tt_sampler *sampler, const tt_writer *writer, ptrdiff_t from,
                             ptrdiff_t to) {
    for (ptrdiff_t at = from; at < to; at += TT_LANES) {
        tt_destination destination = {tt_place_of(writer, at), to - at, true};
#pragma GCC unroll 4
        for (int channel = 0; channel < TT_WORD_CHANNELS; channel++, tt_next_plane(writer, &destination))
            if (channel < sampler->channels)
                tt_write(writer, channel, tt_splat(sampler->fill[channel] * writer->unit), destination);
    }
}
