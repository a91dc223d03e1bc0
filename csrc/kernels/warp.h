// The producer for affine, perspective and elastic warps.
#pragma once

// How many lines are located before the first is sampled. A power of two.
#define TT_WARP_LEAD TT_MAX(8 / TT_LINE_VECTORS, 2)

// What is known of a warp when its loop is compiled.
typedef struct {
    tt_fetch fetch;
    tt_dtype dtype;
    bool is_plain; // see tt_is_plain
    bool is_flat;  // with a grid
    int channels;  // 0 for any number
    enum {
        TT_TO_EITHER,
        TT_TO_FLOATS,
        TT_TO_WHOLES // of the view's dtype
    } result;
    bool is_inner; // makes only the inner spans, which the other forms of its fetch leave as gaps
} tt_form;

// Levels that stay levels never become floats.
TT_INLINE void tt_write_nearest(tt_form form, const tt_sampler *sampler, const tt_location *location,
                                const tt_writer *writer, int channel, tt_u32 word,
                                tt_destination destination) {
    if (!writer->is_whole && form.dtype != TT_FLOAT)
        word = tt_bits(tt_to_f32((tt_i32)word));
    // A word that holds every channel has had its fill already.
    if (!tt_shares_word(form.fetch) && !form.is_inner)
        word = tt_inside_or(location, word,
                            writer->is_whole ? sampler->fill_levels[channel]
                                             : tt_float_bits(sampler->fill[channel]));
    if (writer->is_whole)
        tt_write_levels(writer, (tt_i32)word, destination);
    else
        tt_write(writer, channel, tt_from_bits(word), destination);
}

// `care` is a constant.
TT_INLINE void tt_sample_channels(tt_form form, tt_care care, const tt_sampler *sampler,
                                  const tt_location *location, const tt_writer *writer,
                                  tt_destination destination) {
    tt_u32 words[2][4];
    tt_load_shared(form.fetch, form.dtype, care, sampler, location, words);
    if (tt_shares_word(form.fetch) && form.result == TT_TO_WHOLES && form.channels &&
        destination.remaining >= TT_LANES)
        return tt_write_words(writer, form.channels,
                              form.fetch == TT_NEAREST_WORD && sampler->channel_stride < 0, words[0][0],
                              destination);
#pragma GCC unroll 4
    for (int channel = 0; channel < TT_WORD_CHANNELS; channel++) {
        if (channel && channel == sampler->channels)
            break;
        if (channel)
            tt_next_plane(writer, &destination);
        if (tt_is_nearest(form.fetch))
            tt_write_nearest(form, sampler, location, writer, channel,
                             tt_load_nearest(form.fetch, form.dtype, care, sampler, location, words, channel),
                             destination);
        else
            tt_write(writer, channel,
                     tt_weigh_taps(form.fetch, form.dtype, care, sampler, location, words, channel),
                     destination);
    }
}

TT_INLINE void tt_sample(tt_form form, const tt_sampler *sampler, const tt_location *location,
                         const tt_writer *writer, tt_destination destination) {
    if (form.is_inner)
        return tt_sample_channels(form, TT_INNER, sampler, location, writer, destination);
    bool is_inside =
        form.fetch == TT_NEAREST_PIXELS
            ? tt_loads_fit(sampler, location)
            : (form.fetch == TT_PLANES || form.fetch == TT_WIDE_PIXELS) && tt_is_inside(form.dtype, location);
    if (is_inside)
        tt_sample_channels(form, TT_INSIDE, sampler, location, writer, destination);
    else
        tt_sample_channels(form, TT_ANYWHERE, sampler, location, writer, destination);
}

TT_INLINE void tt_sample_line(tt_form form, const tt_sampler *sampler,
                              const tt_location line[TT_LINE_VECTORS], const tt_writer *writer,
                              uint8_t *place) {
#pragma GCC unroll 4
    for (int i = 0; i < TT_LINE_VECTORS; i++)
        tt_sample(form, sampler, line + i, writer,
                  (tt_destination){place + i * TT_LANES * tt_written_size(writer), TT_LANES, i == 0});
}

TT_INLINE void tt_sample_part(tt_form form, const tt_sampler *sampler,
                              const tt_location line[TT_LINE_VECTORS], const tt_writer *writer,
                              uint8_t *place, ptrdiff_t remaining) {
    ptrdiff_t vectors = TT_MIN((remaining + TT_LANES - 1) / TT_LANES, TT_LINE_VECTORS);
#pragma GCC unroll 1
    for (ptrdiff_t i = 0; i < vectors; i++)
        tt_sample(
            form, sampler, line + i, writer,
            (tt_destination){place + i * TT_LANES * tt_written_size(writer), remaining - i * TT_LANES, true});
}

// A plain warp's coordinates are in fixed-point units already.
TT_INLINE void tt_locate(tt_form form, const tt_sampler *sampler, tt_f32 x, tt_f32 y, tt_location *location) {
    if (!form.is_plain) {
        x *= tt_units(form.fetch, 0);
        y *= tt_units(form.fetch, 1);
    }
    if (tt_has_table(form.fetch))
        tt_locate_in_table(sampler, x, y, location);
    else if (form.fetch == TT_BYTES)
        tt_locate_bytes(sampler, x, y, location);
    else if (tt_is_nearest(form.fetch))
        tt_locate_nearest(form.fetch, form.is_inner, sampler, x, y, location);
    else
        tt_locate_floats(form.is_inner, sampler, x, y, location);
}

TT_INLINE void tt_init_writer(tt_form form, tt_writer *writer, const tt_band *band, int first, int channels) {
    writer->dtype = form.dtype;
    writer->is_whole = form.result == TT_TO_EITHER ? band->dtype != TT_FLOAT : form.result == TT_TO_WHOLES;
    writer->unit = tt_weighs_bytes(form.fetch) ? TT_WEIGHT_ONE : 1;
    writer->distance = !form.is_flat && band->distance == TT_STREAMED ? TT_STREAMED : TT_FAR;
    writer->plane_size = band->plane_stride * tt_itemsize(band->dtype);
    writer->data = (uint8_t *)band->data + first * writer->plane_size;
    for (int i = 0; i < TT_WORD_CHANNELS; i++) {
        int channel = first + TT_MIN(i, channels - 1);
        writer->gain[i] = tt_splat(tt_gain(band->scaling, channel) * (1 / writer->unit));
        writer->bias[i] = tt_splat(tt_bias(band->scaling, channel));
    }
}

// A line's share of the next sample, which takes several prefetches if its pixels are large.
TT_INLINE void tt_fetch_upcoming(tt_form form, const uint8_t *upcoming) {
    int size = form.dtype == TT_FLOAT && form.channels != 1 ? TT_MOST_UPCOMING * TT_MAX_LANES : 1;
    for (int at = 0; at < size; at += 64)
        __builtin_prefetch(upcoming + at, 0, 2);
}

// Prefetches what later rows need of a source that is read in place. Each cache line gets about two chances.
TT_INLINE void tt_fetch_along_taps(tt_form form, const tt_sampler *sampler,
                                   const tt_location line[TT_LINE_VECTORS], unsigned row,
                                   const uint8_t *later) {
    const bool is_planar =
        form.fetch == TT_PLANES || form.fetch == TT_NEAREST_BYTES || form.fetch == TT_NEAREST_PLANES;
    const unsigned count = (is_planar ? 1 : TT_WORD_CHANNELS) * (form.dtype == TT_FLOAT ? 2 : 1);
    const unsigned step = TT_MAX_LANES / count;
    for (unsigned i = 0, lane = row * 5 % step; i < count; i++, lane += step) {
        const uint8_t *tap = later + line[lane / TT_LANES].offsets[lane % TT_LANES];
        for (int channel = 0; channel < (is_planar ? sampler->channels : 1); channel++)
            __builtin_prefetch(tap + channel * sampler->channel_stride, 0, 2);
    }
}

// Locating keeps the arithmetic units busy and sampling the load units, so one loop does both, with the
// first far enough ahead that the second never waits for it.
TT_INLINE void tt_warp_loop(tt_form form, const tt_view *view, const tt_warp *warp, const tt_warp_plan *plan,
                            const tt_band *band, int first, int channels) {
    tt_mapping mapping;
    const int rows_above = form.is_flat ? 0 : band->top % plan->block_rows;
    tt_init_mapping(form.is_plain, &mapping, warp, band,
                    (tt_block){band->top - rows_above, plan->block_rows, band->width});
    if (form.is_plain) {
        tt_change_units(&mapping.x, tt_units(form.fetch, 0));
        tt_change_units(&mapping.y, tt_units(form.fetch, 1));
    }
    tt_sampler sampler;
    sampler.channels = form.channels ? form.channels : channels;
    for (int i = 0; i < TT_WORD_CHANNELS; i++)
        sampler.fill[i] = warp->fill[first + TT_MIN(i, sampler.channels - 1)];
    if (tt_has_table(form.fetch))
        tt_aim_at_table(form.fetch, &sampler, warp, &plan->table, first);
    else
        tt_aim_in_place(form.fetch, form.dtype, &sampler, view, warp, first);
    tt_writer writer;
    tt_init_writer(form, &writer, band, first, sampler.channels);
    const ptrdiff_t width = form.is_flat ? tt_plane_size(band) : band->width;
    const int32_t *spans = form.is_inner ? plan->inner_spans : form.is_flat ? NULL : plan->spans;
    const bool may_have_gaps = tt_has_inner_form(form.fetch) || (!form.is_plain && !form.is_flat);
    const int32_t *gaps = may_have_gaps && !form.is_inner ? plan->inner_spans : NULL;
    // The nearest pixel is clamped as it is located.
    const bool clamps = !form.is_inner && !(form.is_plain && tt_is_nearest(form.fetch));
    const bool fills = !form.is_inner && warp->padding == TT_CONSTANT;
    spans = spans ? spans + 2 * band->top : NULL;
    gaps = gaps ? gaps + 2 * band->top : NULL;
    const float *grid_x = plan->grid, *grid_y = form.is_flat ? plan->grid + plan->grid_size : NULL;
    // The next sample was fetched while the gaps were made.
    const ptrdiff_t upcoming_step = gaps ? 0 : plan->upcoming_step * TT_MAX_LANES;
    const uint8_t *upcoming = plan->upcoming + (ptrdiff_t)band->top * band->width * plan->upcoming_step;
    const ptrdiff_t tap_scale = plan->follows_taps ? 1 + (form.fetch == TT_GREY_TABLE) : 0;

    const int rows = form.is_flat ? 1 : band->rows;
    // Only the last lines, which are sampled after the loop, can be partial. So a row's last line overlaps
    // the one before it, and rows shorter than a line go a few at a time.
    const ptrdiff_t last_line = TT_MAX(width - TT_MAX_LANES, 0);
    const tt_f32 last_columns = tt_to_f32(tt_lane_numbers() + (int)(last_line - width / 2));
    const int together = form.is_flat || width >= TT_MAX_LANES ? rows : TT_WARP_LEAD;

    tt_location ring[TT_WARP_LEAD][TT_LINE_VECTORS];
    uint8_t *places[TT_WARP_LEAD];
    for (int row = 0; row < rows;) {
        size_t count = 0;
        for (int end = TT_MIN(row + together, rows); row < end; row++) {
            ptrdiff_t start = row * width;
            ptrdiff_t from = spans ? spans[2 * row] : 0;
            ptrdiff_t to = spans ? spans[2 * row + 1] : width;
            if (fills)
                tt_write_fill(&sampler, &writer, start, start + from);
            for (ptrdiff_t skipped = gaps ? 0 : width - (to - from); skipped > 0;
                 skipped -= TT_MAX_LANES, upcoming += upcoming_step)
                tt_fetch_upcoming(form, upcoming);
            tt_f32 columns = tt_to_f32(tt_lane_numbers() + (int)(from - width / 2));
            for (ptrdiff_t next = from; next < to; next += TT_MAX_LANES, count++, upcoming += upcoming_step) {
                if (gaps && next == gaps[2 * row]) {
                    columns += (float)(gaps[2 * row + 1] - next);
                    if ((next = gaps[2 * row + 1]) >= to)
                        break;
                }
                const ptrdiff_t at = form.is_flat ? next : start + TT_MIN(next, last_line);
                columns = tt_min(columns, last_columns);
                tt_location *line = ring[count % TT_WARP_LEAD];
                if (count >= TT_WARP_LEAD) {
                    tt_sample_line(form, &sampler, line, &writer,
                                   form.is_flat ? tt_place_of(&writer, at - TT_WARP_LEAD * TT_MAX_LANES)
                                                : places[count % TT_WARP_LEAD]);
                    // A different lane in each row, so that together they cover the table.
                    ptrdiff_t tap = form.is_flat || !tt_has_table(form.fetch)
                                        ? 0
                                        : line->offsets[(unsigned)row * 5 % TT_LANES];
                    if (!tt_weighs_bytes(form.fetch) && tap_scale)
                        tt_fetch_along_taps(form, &sampler, line, row,
                                            upcoming + first * sampler.channel_stride);
                    else
                        tt_fetch_upcoming(form, upcoming + tap * tap_scale);
                }
                if (!form.is_flat)
                    places[count % TT_WARP_LEAD] = tt_place_of(&writer, at);
#pragma GCC unroll 4
                for (int i = 0; i < TT_MAX_LANES; i += TT_LANES, line++) {
                    tt_f32 x = form.is_flat ? tt_in_register(tt_load(grid_x + at + i))
                               : i          ? columns + (float)i
                                            : columns;
                    tt_f32 y =
                        form.is_flat ? tt_in_register(tt_load(grid_y + at + i)) : tt_splat(rows_above + row);
                    tt_map(&mapping, tt_is_nearest(form.fetch), clamps, at + i, &x, &y);
                    tt_locate(form, &sampler, x, y, line);
                }
                columns += (float)TT_MAX_LANES;
            }
            if (fills)
                tt_write_fill(&sampler, &writer, start + to, start + width);
        }
        for (size_t i = count - TT_MIN(count, TT_WARP_LEAD); i < count; i++) {
            ptrdiff_t at = form.is_flat ? i * TT_MAX_LANES : 0;
            tt_sample_part(form, &sampler, ring[i % TT_WARP_LEAD], &writer,
                           form.is_flat ? tt_place_of(&writer, at) : places[i % TT_WARP_LEAD], width - at);
        }
    }
}
