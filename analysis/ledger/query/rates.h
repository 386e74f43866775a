/* rates.h - a price or a carbon intensity that changes over time, from a CSV file. */
#pragma once

#include "common/error.h"

#include <glib.h>

enum pw_rate_kind { PW_CARBON_RATE, PW_PRICE_RATE, PW_RATE_KINDS };

struct pw_rate_step {
    double start_unix;
    double per_kwh; /* until the next step; NaN where the file has no value */
};

struct pw_rates {
    GArray *steps;        /* in order of time; the first starts at minus infinity */
    const char *path;     /* NULL for a constant */
    const char *currency; /* as the file names it; may be empty */
};

/* The value may be NaN. */
struct pw_rates pw_constant_rate(double per_kwh);

/* column is the name of the values' column, or NULL to find it. zone is for times that name none,
 * unless their column's name does. Warns on stderr of a unit that is likely to be another. */
int pw_rates_read(const char *path, enum pw_rate_kind kind, const char *column, GTimeZone *zone,
                  struct pw_rates *rates, struct pw_error *error);

/* Lowers *until_unix to the next change, if that comes first. */
double pw_rate_at(const struct pw_rates *rates, double time_unix, double *until_unix);
