#include "pipeline/statistics.h"

// A part is read once for each vector of its columns, so it has to stay in a cache.
#define TT_PART_VALUES (1 << 17)
#define TT_FEWEST_ROWS 64
// Rows are made at least this wide. Shorter planes are summed as columns of whole samples.
#define TT_NARROWEST_TABLE 192

// How many values there are before the same channel comes round again, in what is summed together.
static int64_t period_of(const tt_statistics *statistics) {
    return statistics->planes == statistics->channels ? 1 : statistics->channels * statistics->length;
}

// All of a plane's values.
static tt_tables tables_of(const tt_statistics *statistics) {
    int64_t size = statistics->channels * statistics->length;
    tt_tables tables = {.data = statistics->values,
                        .dtype = statistics->dtype,
                        .count = statistics->planes > 1 ? statistics->count : 1,
                        .stride = size * tt_itemsize(statistics->dtype),
                        .length = statistics->planes > 1 ? statistics->length : statistics->count * size,
                        .width = period_of(statistics)};
    while (tables.width < TT_NARROWEST_TABLE)
        tables.width *= 2;
    return tables;
}

int64_t tt_statistics_divide(tt_statistics *statistics) {
    statistics->planes = statistics->length >= TT_NARROWEST_TABLE ? statistics->channels : 1;
    tt_tables all = tables_of(statistics), part = all;
    part.length = TT_MIN(TT_MAX(TT_PART_VALUES / all.width, TT_FEWEST_ROWS) * all.width, all.length);
    statistics->pieces = (all.length + part.length - 1) / part.length;
    part.count = statistics->pieces > 1 ? 1 : TT_MAX(TT_PART_VALUES / part.length, 1);
    part.ahead = statistics->pieces > 1 ? part.length * tt_itemsize(part.dtype) : part.count * part.stride;
    statistics->part = part;
    int64_t parts = (all.count + part.count - 1) / part.count * statistics->pieces;
    statistics->job.chunk_count = parts * statistics->planes;
    return parts;
}

static void run_chunk(tt_job *job, int64_t chunk) {
    tt_statistics *statistics = (tt_statistics *)job;
    const int64_t parts = job->chunk_count / statistics->planes, plane = chunk / parts, part = chunk % parts;
    const tt_tables all = tables_of(statistics);
    tt_tables tables = statistics->part;
    int64_t first = part / statistics->pieces * tables.count,
            start = part % statistics->pieces * tables.length;
    tables.data += first * all.stride + (plane * all.length + start) * tt_itemsize(all.dtype);
    tables.count = TT_MIN(tables.count, all.count - first);
    tables.length = TT_MIN(tables.length, all.length - start);

    double *origins = calloc(3 * tables.width, sizeof(double));
    if (!origins)
        return atomic_store(&statistics->has_failed, true);
    tt_moments columns = {origins, origins + tables.width, origins + 2 * tables.width};
    // Columns come in runs of one channel.
    const int64_t run = period_of(statistics) == 1 ? tables.width : statistics->length;
    for (int64_t at = 0, channel = plane; at < tables.width;
         channel += channel + 1 < statistics->channels ? 1 : -channel)
        for (int64_t end = at + run; at < end; at++)
            origins[at] = statistics->origins[channel];
    statistics->kernels->moments(&tables, &columns);
    double *totals = statistics->totals + 2 * part * statistics->channels;
    for (int64_t at = 0, channel = plane; at < tables.width;
         channel += channel + 1 < statistics->channels ? 1 : -channel)
        for (int64_t end = at + run; at < end; at++) {
            totals[2 * channel] += columns.sums[at];
            totals[2 * channel + 1] += columns.squares[at];
        }
    free(origins);
}

void tt_statistics_submit(tt_statistics *statistics, int threads) {
    statistics->job.run = run_chunk;
    statistics->job.worker_count = TT_MIN(threads, statistics->job.chunk_count / 2 + 1) - 1;
    atomic_init(&statistics->has_failed, false);
    tt_queue_submit(&statistics->job);
}
