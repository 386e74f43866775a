#include "format/record/series.h"

#include "common/clock.h"
#include "common/hash.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define FINEST_BIN_NS (64 * PW_NS_PER_MS)
#define LATEST_NS (INT64_C(1) << 58) /* nine years */

enum { MAX_WIDTH = 1024 };
enum { MAX_KEPT_SAMPLES = 500000 };

#define PW_STRUCT struct pw_span
static const struct pw_schema span_schema =
    PW_SCHEMA(PW_FIELD("start_ns", start_ns, "ns"), PW_FIELD("end_ns", end_ns, "ns"),
              PW_FIELD("first_time", first_time, ""), PW_FIELD("time_count", time_count, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_time
static const struct pw_schema time_schema =
    PW_SCHEMA(PW_FIELD("member", rank_index, ""), PW_FIELD("phase", phase, ""),
              PW_FIELD("seconds", seconds, "s"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_sample
static const struct pw_schema sample_schema = PW_SCHEMA(
    PW_FIELD("ns", ns, "ns"), PW_FIELD("member", rank_index, ""), PW_FIELD("phase", phase, ""),
    PW_FIELD("address", address, ""), PW_FIELD("thread", thread, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_series
const struct pw_schema pw_series_schema =
    PW_SCHEMA(PW_TABLE_OF("spans", spans, span_schema), PW_TABLE_OF("times", times, time_schema),
              PW_TABLE_OF("samples", samples, sample_schema));
#undef PW_STRUCT

void pw_series_init(struct pw_series *series, int width)
{
    *series = (struct pw_series){.values = PW_ARRAY_OF(double), .width = width, .kept_share = 1};
    pw_object_init(series, &pw_series_schema);
}

void pw_series_clear(struct pw_series *series)
{
    pw_object_clear(series, &pw_series_schema);
    g_clear_pointer(&series->values, g_array_unref);
}

static guint samples_before(const struct pw_series *series, int64_t ns)
{
    guint low = 0;
    for (guint high = series->samples->len; low < high;) {
        guint middle = (low + high) / 2;
        if (PW_ROW(struct pw_sample, series->samples, middle)->ns < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct pw_row pw_series_rows(const struct pw_series *series, size_t first, size_t end)
{
    const struct pw_span *span = PW_ROW(struct pw_span, series->spans, first);
    const struct pw_span *last = PW_ROW(struct pw_span, series->spans, end - 1);
    size_t time_count = (size_t)(last->first_time - span->first_time) + (size_t)last->time_count;
    guint first_sample = samples_before(series, span->start_ns);
    guint sample_count = samples_before(series, last->end_ns) - first_sample;
    return (struct pw_row){
        .start_ns = span->start_ns,
        .end_ns = last->end_ns,
        .values = PW_ROW(double, series->values, first *(size_t)series->width),
        .times = time_count ? PW_ROW(struct pw_time, series->times, span->first_time) : NULL,
        .time_count = time_count,
        .samples = sample_count ? PW_ROW(struct pw_sample, series->samples, first_sample) : NULL,
        .sample_count = sample_count,
    };
}

struct pw_row pw_series_row(const struct pw_series *series, size_t index)
{
    return pw_series_rows(series, index, index + 1);
}

void pw_series_append(struct pw_series *series, const struct pw_row *row)
{
    PW_APPEND(series->spans, struct pw_span, row->start_ns, row->end_ns,
              (int32_t)series->times->len, (int32_t)row->time_count);
    g_array_append_vals(series->values, row->values, (guint)series->width);
    g_array_append_vals(series->times, row->times, (guint)row->time_count);
    g_array_append_vals(series->samples, row->samples, (guint)row->sample_count);
}

bool pw_series_widen(struct pw_series *series)
{
    if (series->width == MAX_WIDTH)
        return false;
    g_autoptr(GArray) narrow = series->values;
    guint width = (guint)series->width++;
    series->values = PW_ARRAY_OF(double);
    for (guint row = 0; row < series->spans->len; row++) {
        g_array_append_vals(series->values, PW_ROW(double, narrow, (size_t)row *width), width);
        PW_APPEND(series->values, double, 0);
    }
    series->saved_rows = 0;
    return true;
}

void pw_series_truncate(struct pw_series *series, size_t rows)
{
    if (rows >= series->spans->len)
        return;
    const struct pw_span *first_dropped = PW_ROW(struct pw_span, series->spans, rows);
    g_array_set_size(series->times, (guint)first_dropped->first_time);
    g_array_set_size(series->samples, samples_before(series, first_dropped->start_ns));
    g_array_set_size(series->values, (guint)(rows * (size_t)series->width));
    g_array_set_size(series->spans, (guint)rows);
    series->saved_rows = MIN(series->saved_rows, (guint)rows);
}

double pw_series_sum(const struct pw_series *series, int column)
{
    double sum = 0;
    for (size_t i = 0; i < series->spans->len; i++)
        sum += pw_series_row(series, i).values[column];
    return sum;
}

static bool has_samples_in_order(const struct pw_series *series)
{
    int64_t reached_ns = 0;
    PW_EACH (const struct pw_sample, sample, series->samples) {
        if (sample->ns < reached_ns)
            return false;
        reached_ns = sample->ns;
    }
    return true;
}

bool pw_series_is_valid(const struct pw_series *series, bool gaps_allowed)
{
    int64_t reached_ns = 0, times = 0;
    if (series->width < 1 || series->width > MAX_WIDTH ||
        series->values->len != (size_t)series->spans->len * (size_t)series->width)
        return false;
    PW_EACH (const struct pw_span, span, series->spans) {
        if (span->start_ns < reached_ns || span->end_ns <= span->start_ns ||
            span->end_ns > LATEST_NS || span->first_time != times || span->time_count < 0)
            return false;
        reached_ns = span->end_ns;
        times += span->time_count;
    }
    PW_EACH (const double, value, series->values)
        if (isnan(*value) ? !gaps_allowed : fabs(*value) > 1e30)
            return false;
    return times == series->times->len && has_samples_in_order(series) &&
           pw_object_is_valid(series, &pw_series_schema);
}

static int by_phase(const void *left, const void *right)
{
    const struct pw_time *a = left, *b = right;
    return (a->phase > b->phase) - (a->phase < b->phase);
}

static int pool_then_longest(const void *left, const void *right)
{
    const struct pw_time *a = left, *b = right;
    if ((a->phase < 0) != (b->phase < 0))
        return a->phase < 0 ? -1 : 1;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

/* Most lists have a handful of entries, for which qsort's calls cost more than the sorting. */
static void sort_by_phase(struct pw_time *times, size_t count)
{
    enum { FEW_TIMES = 24 };
    if (count > FEW_TIMES) {
        qsort(times, count, sizeof *times, by_phase);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        struct pw_time time = times[i];
        size_t at = i;
        for (; at > 0 && times[at - 1].phase > time.phase; at--)
            times[at] = times[at - 1];
        times[at] = time;
    }
}

static size_t join_equal(struct pw_time *times, size_t count)
{
    size_t joined = 0;
    sort_by_phase(times, count);
    for (size_t i = 0; i < count; i++) {
        if (joined > 0 && times[joined - 1].phase == times[i].phase)
            times[joined - 1].seconds += times[i].seconds;
        else
            times[joined++] = times[i];
    }
    return joined;
}

size_t pw_times_condense_in_place(struct pw_time *times, size_t count, size_t limit)
{
    count = join_equal(times, count);
    if (count <= limit)
        return count;
    qsort(times, count, sizeof *times, pool_then_longest);
    for (size_t i = 0, phases = 0; i < count; i++)
        if (times[i].phase >= 0 && ++phases > limit)
            times[i].phase = PW_POOLED;
    return join_equal(times, count);
}

void pw_times_condense(GArray *times, size_t limit)
{
    g_array_set_size(times,
                     (guint)pw_times_condense_in_place((void *)times->data, times->len, limit));
}

/* The width of the bins of a timeline that has reached end_ns. */
static int64_t bin_ns_at(int64_t end_ns, int bins)
{
    int64_t bin_ns = FINEST_BIN_NS;
    while (end_ns / bin_ns >= bins)
        bin_ns *= 2;
    return bin_ns;
}

/* For the last bin, whose times reach to `end`. Returns where they end then. */
static guint condense_bin(struct pw_series *series, struct pw_span *bin, guint end, int limit)
{
    guint first = (guint)bin->first_time;
    if (end > first)
        bin->time_count = (int32_t)pw_times_condense_in_place(
            PW_ROW(struct pw_time, series->times, first), end - first, (size_t)limit);
    return first + (guint)bin->time_count;
}

static void add_to_bin(struct pw_series *series, const struct pw_row *row, int times_per_bin)
{
    guint count = series->spans->len;
    struct pw_span *bin = count ? PW_ROW(struct pw_span, series->spans, count - 1) : NULL;
    if (bin && bin->start_ns / series->bin_ns == row->start_ns / series->bin_ns) {
        double *sums = PW_ROW(double, series->values, series->values->len - (guint)series->width);
        for (int column = 0; column < series->width; column++)
            sums[column] += row->values[column];
        g_array_append_vals(series->times, row->times, (guint)row->time_count);
        bin->end_ns = row->end_ns;
        series->saved_rows = MIN(series->saved_rows, count - 1);
    } else {
        pw_series_append(series, &(struct pw_row){row->start_ns, row->end_ns, row->values,
                                                  row->times, row->time_count});
        bin = PW_ROW(struct pw_span, series->spans, count);
    }
    g_array_set_size(series->times, condense_bin(series, bin, series->times->len, times_per_bin));
}

/* Returns where the next goes. */
static guint move_down(GArray *array, guint to, const void *from, size_t count)
{
    size_t size = g_array_get_element_size(array);
    if (count > 0)
        memmove(array->data + to * size, from, count * size);
    return to + (guint)count;
}

/* In place: what is written never passes what is still to be read. */
static void widen_bins(struct pw_series *series, int64_t bin_ns, int times_per_bin)
{
    guint bins = 0, times = 0;
    size_t width = (size_t)series->width;
    for (size_t i = 0; i < series->spans->len; i++) {
        struct pw_row row = pw_series_row(series, i);
        bool is_new =
            bins == 0 || PW_ROW(struct pw_span, series->spans, bins - 1)->start_ns / bin_ns !=
                             row.start_ns / bin_ns;
        bins += is_new;
        struct pw_span *bin = PW_ROW(struct pw_span, series->spans, bins - 1);
        double *sums = PW_ROW(double, series->values, (bins - 1) * width);
        for (size_t column = 0; column < width; column++)
            sums[column] = is_new ? row.values[column] : sums[column] + row.values[column];
        if (is_new)
            *bin = (struct pw_span){row.start_ns, .first_time = (int32_t)times};
        bin->end_ns = row.end_ns;
        times = condense_bin(
            series, bin, move_down(series->times, times, row.times, row.time_count), times_per_bin);
    }
    g_array_set_size(series->spans, bins);
    g_array_set_size(series->values, bins * (guint)width);
    g_array_set_size(series->times, times);
    series->bin_ns = bin_ns;
    series->saved_rows = 0;
}

void pw_timeline_add(struct pw_series *series, const struct pw_row *row,
                     const struct pw_timeline_limits *limits)
{
    int64_t bin_ns = bin_ns_at(row->end_ns, limits->bins);
    if (bin_ns != series->bin_ns)
        widen_bins(series, bin_ns, limits->times_per_bin);
    add_to_bin(series, row, limits->times_per_bin);
}

void pw_timeline_spread(struct pw_series *series, int column, int64_t start_ns, int64_t end_ns,
                        double amount, const struct pw_timeline_limits *limits)
{
    guint row = series->spans->len;
    int64_t reached_ns = row ? pw_series_row(series, row - 1).end_ns : 0;
    if (end_ns > reached_ns) {
        g_autofree double *zeros = g_new0(double, (size_t)series->width);
        pw_timeline_add(series, &(struct pw_row){reached_ns, end_ns, zeros}, limits);
    }
    for (row = series->spans->len; row-- > 0 && pw_series_row(series, row).end_ns > start_ns;) {
        const struct pw_span *span = PW_ROW(struct pw_span, series->spans, row);
        int64_t overlap_ns = MIN(span->end_ns, end_ns) - MAX(span->start_ns, start_ns);
        if (overlap_ns > 0)
            *PW_ROW(double, series->values, (size_t)row *(size_t)series->width + (size_t)column) +=
                amount * (double)overlap_ns / (double)(end_ns - start_ns);
        series->saved_rows = MIN(series->saved_rows, row);
    }
}

void pw_series_resample(const struct pw_series *series, int column, const struct pw_series *onto,
                        double *amounts)
{
    size_t bin = 0, count = onto->spans->len;
    for (size_t i = 0; count > 0 && i < series->spans->len; i++) {
        struct pw_row row = pw_series_row(series, i);
        double per_ns = fmax(row.values[column], 0) / (double)(row.end_ns - row.start_ns);
        for (; bin + 1 < count && pw_series_row(onto, bin).end_ns < row.end_ns; bin++) {
            int64_t edge_ns = MAX(pw_series_row(onto, bin).end_ns, row.start_ns);
            amounts[bin] += per_ns * (double)(edge_ns - row.start_ns);
            row.start_ns = edge_ns;
        }
        amounts[bin] += per_ns * (double)(row.end_ns - row.start_ns);
    }
}

/* A draw that depends on the time alone, so that lowering the share keeps a fair sample. */
static bool is_drawn(const struct pw_row *row, double share, int64_t block_ns)
{
    return 0x1p-64 * (double)pw_hash_number((uint64_t)(row->start_ns / block_ns) + 1) <= share;
}

/* In place, since a copy would double the memory of a large reservoir. */
static void thin(struct pw_series *series, int64_t block_ns)
{
    guint spans = 0, values = 0, times = 0;
    g_autoptr(GArray) samples = PW_ARRAY_OF(struct pw_sample);
    series->kept_share *= 0.75;
    for (size_t i = 0; i < series->spans->len; i++) {
        struct pw_row row = pw_series_row(series, i);
        if (!is_drawn(&row, series->kept_share, block_ns))
            continue;
        *PW_ROW(struct pw_span, series->spans, spans++) =
            (struct pw_span){row.start_ns, row.end_ns, (int32_t)times, (int32_t)row.time_count};
        values = move_down(series->values, values, row.values, (size_t)series->width);
        times = move_down(series->times, times, row.times, row.time_count);
        g_array_append_vals(samples, row.samples, (guint)row.sample_count);
    }
    g_array_set_size(series->spans, spans);
    g_array_set_size(series->values, values);
    g_array_set_size(series->times, times);
    g_array_unref(series->samples);
    series->samples = g_steal_pointer(&samples);
    series->saved_rows = 0;
}

static size_t bytes_of(const struct pw_series *series)
{
    return series->spans->len * sizeof(struct pw_span) + series->values->len * sizeof(double) +
           series->times->len * sizeof(struct pw_time);
}

void pw_reservoir_add(struct pw_series *series, const struct pw_row *row,
                      const struct pw_reservoir_limits *limits)
{
    if (is_drawn(row, series->kept_share, limits->block_ns))
        pw_series_append(series, row);
    while (bytes_of(series) > limits->bytes || series->samples->len > MAX_KEPT_SAMPLES)
        thin(series, limits->block_ns);
}
