/* series.h - stretches of time, each with a few values and the time spent in each phase.
 *
 * A series stays bounded however long the run, in one of two ways. A timeline covers all the time,
 * in bins that merge as it grows. A reservoir keeps a random part of the raw sample intervals. */
#pragma once

#include "format/schema/schema.h"

#include <stdbool.h>

/* pw_time.phase, where it is not a phase. */
enum {
    PW_POOLED = -1,   /* the smallest phases together */
    PW_CPU_TIME = -2, /* the local rank's CPU time */
};

enum { PW_ALL_LOCAL_RANKS = -1 }; /* in older runs, where many ranks were not told apart */

struct pw_time {
    int32_t rank_index; /* which of the node's ranks, by order of arrival */
    int32_t phase;
    float seconds;
};

/* Where one thread was at one moment. Only in a socket's intervals, with --sample-source. */
struct pw_sample {
    int64_t ns;                                 /* within a span */
    int32_t rank_index, phase, address, thread; /* the last three as that rank numbers them */
};

struct pw_span {
    int64_t start_ns, end_ns; /* since the recording began */
    int32_t first_time, time_count;
};

struct pw_series {
    GArray *spans;   /* struct pw_span, in order */
    GArray *times;   /* struct pw_time */
    GArray *values;  /* double: width for each span */
    GArray *samples; /* struct pw_sample, in order */
    int32_t width;

    int64_t bin_ns;    /* of a timeline */
    double kept_share; /* of a reservoir */
    guint saved_rows;  /* those that have not changed since the spool got them */
};

/* One span with all that belongs to it. Borrows its arrays. */
struct pw_row {
    int64_t start_ns, end_ns;
    const double *values;
    const struct pw_time *times;
    size_t time_count;
    const struct pw_sample *samples;
    size_t sample_count;
};

struct pw_timeline_limits {
    int bins; /* a power of two, so that the bins of any two timelines nest */
    int times_per_bin;
};

struct pw_reservoir_limits {
    size_t bytes;
    int64_t block_ns; /* rows that start in one block are kept or dropped together */
};

extern const struct pw_schema pw_series_schema; /* all but the values */

void pw_series_init(struct pw_series *series, int width);
void pw_series_clear(struct pw_series *series);

struct pw_row pw_series_row(const struct pw_series *series, size_t index);
/* At least one row, as if they were one. Their values follow each other. */
struct pw_row pw_series_rows(const struct pw_series *series, size_t first, size_t end);
void pw_series_append(struct pw_series *series, const struct pw_row *row);
/* Adds a column of zeros, if there is room. */
bool pw_series_widen(struct pw_series *series);
void pw_series_truncate(struct pw_series *series, size_t rows);
double pw_series_sum(const struct pw_series *series, int column);

/* For a series from a file: whether its rows are in order and lie within its arrays. A value may
 * be NaN, which means that it is missing, only if gaps_allowed. */
bool pw_series_is_valid(const struct pw_series *series, bool gaps_allowed);

/* Adds the row to the bin in which it starts. */
void pw_timeline_add(struct pw_series *series, const struct pw_row *row,
                     const struct pw_timeline_limits *limits);

/* Adds an amount evenly over a stretch of time, and lengthens the timeline to its end. */
void pw_timeline_spread(struct pw_series *series, int column, int64_t start_ns, int64_t end_ns,
                        double amount, const struct pw_timeline_limits *limits);

/* Adds a column to `amounts`, which has an entry for each row of `onto`, by overlap in time. What
 * lies outside those rows goes to the nearest. */
void pw_series_resample(const struct pw_series *series, int column, const struct pw_series *onto,
                        double *amounts);

void pw_reservoir_add(struct pw_series *series, const struct pw_row *row,
                      const struct pw_reservoir_limits *limits);

/* Joins the entries of each phase. Then pools the shortest, if need be, so that at
 * most `limit` phases stay. For times that are all of one local rank. */
void pw_times_condense(GArray *times, size_t limit);
/* The same. Returns how many are left. */
size_t pw_times_condense_in_place(struct pw_time *times, size_t count, size_t limit);

static inline double pw_row_seconds(const struct pw_row *row)
{
    return (double)(row->end_ns - row->start_ns) * 1e-9;
}
