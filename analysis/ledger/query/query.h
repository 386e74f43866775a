/* query.h - which part of a ledger is asked for, and at what rates. */
#pragma once

#include "analysis/ledger/query/rates.h"
#include "analysis/ledger/table.h"

#define PW_TAG_KEY "tag:"

enum { PW_MOST_KEYS = 8 };

/* Only what has one of the values. An empty one stands for none. */
struct pw_filter {
    const char *key; /* interned, as the values are */
    GPtrArray *values;
};

struct pw_ledger_query {
    GArray *filters;
    double from_unix, to_unix; /* infinite if open; the end is not included */
    GTimeZone *zone;           /* of days and months */
    const char *zone_name;
    struct pw_rates rates[PW_RATE_KINDS];
    bool counts_own; /* in place of all that is charged */
    double pue;      /* NaN if it was not given */
    const char *currency;
};

/* The names of the keys other than tags; NULL after the last. */
const char *pw_key_name(size_t index);
const char *pw_key_title(const char *key);

/* Its value for a row of `runs`. Those that can change within a run (node, month, day) are NULL. */
void pw_append_key_sql(GString *sql, const char *key);

/* The condition on `runs` that the filters and the period make. */
void pw_append_filter_sql(GString *sql, const struct pw_ledger_query *query);

/* NULL if there is no filter on that key. */
const struct pw_filter *pw_filter_on(const struct pw_ledger_query *query, const char *key);

/* True for a NULL filter. */
bool pw_filter_admits(const struct pw_filter *filter, const char *interned_value);

/* As a g_date_time_format, in the query's zone. Interned. */
const char *pw_local_time_text(const struct pw_ledger_query *query, double time_unix,
                               const char *format);

/* Adds the period and the filters to a report. The span is that of the runs that were found. */
void pw_describe_query(const struct pw_ledger_query *query, double first_unix, double last_unix,
                       struct pw_ledger_report *report);
