/* timestamp.h - moments as people and their programs write them. */
#pragma once

#include "common/error.h"

#include <glib.h>
#include <stdbool.h>

enum pw_date_order { PW_ORDER_UNKNOWN, PW_DAY_FIRST, PW_MONTH_FIRST };

/* What settles a time that could mean several. All of it may be zero. */
struct pw_time_hints {
    GTimeZone *zone;          /* for times that name none, which are otherwise refused */
    enum pw_date_order order; /* of 01/02/2026 */
    double previous_seconds;  /* picks one of the two hours that have the same name in autumn */
};

/* Takes Unix time in s, ms, us or ns, ISO 8601, and dates with points, slashes or a month's name.
 */
int pw_parse_time_with(const char *text, const struct pw_time_hints *hints, double *unix_seconds,
                       struct pw_error *error);

static inline int pw_parse_time(const char *text, GTimeZone *zone, double *unix_seconds,
                                struct pw_error *error)
{
    return pw_parse_time_with(text, &(struct pw_time_hints){zone}, unix_seconds, error);
}

/* The order that this text proves, as 31/01/2026 does. */
enum pw_date_order pw_date_order_of(const char *text);

/* By a name such as "UTC", "local", "+01:00" or "Europe/Berlin". The caller unrefs it. */
GTimeZone *pw_time_zone(const char *name, struct pw_error *error);

/* In ISO 8601, to the second and in UTC. Interned. */
const char *pw_time_text(double unix_seconds);
