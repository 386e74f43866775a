/* statistics.h - means over repeated runs, and whether two of them differ. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* error is half of a 95% interval, or NaN if nothing is known of it. */
struct pw_figure {
    double value, error;
};

/* The mean of runs' figures. Its error is that of Student's interval, but no less than the mean of
 * their own: what a model gets wrong, it gets wrong in every repeat. */
struct pw_figure pw_mean_of(const struct pw_figure *figures, size_t count);

enum pw_significance { PW_NO_BARS, PW_WITHIN_BARS, PW_BEYOND_BARS };

struct pw_change {
    struct pw_figure before, after;
    struct pw_figure difference; /* the errors add in quadrature */
    double percent;              /* NaN if before is 0 */
    enum pw_significance verdict;
};

struct pw_change pw_change_between(struct pw_figure before, struct pw_figure after);

/* The same for a part of `whole`, which may be no more than what rounding has left of that. */
struct pw_change pw_change_of_part(struct pw_figure before, struct pw_figure after, double whole);

/* The 97.5% point of Student's t, for at least one degree of freedom. */
double pw_t_point(size_t degrees);
