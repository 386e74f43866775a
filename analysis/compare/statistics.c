#include "analysis/compare/statistics.h"

#include <math.h>

/* A rounding residue is no change, and no base for a percentage. It goes by the whole that a figure
 * is part of, since a figure for one flop may be smaller than the residue of a job's. */
static const double ROUNDING_SHARE = 1e-12;

/* Beyond the table, its series in 1/degrees is good to 4 digits. */
double pw_t_point(size_t degrees)
{
    static const double table[] = {12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060};
    if (degrees <= sizeof table / sizeof *table)
        return table[degrees - 1];
    double x = 1 / (double)degrees;
    return 1.959964 + x * (2.372271 + x * (2.822499 + x * (2.555850 + x * 1.589534)));
}

struct pw_figure pw_mean_of(const struct pw_figure *figures, size_t count)
{
    double sum = 0, errors = 0, squares = 0, n = (double)count;
    for (size_t i = 0; i < count; i++) {
        sum += figures[i].value;
        errors += figures[i].error;
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(figures[i].value - sum / n, 2);
    double scatter = count > 1 ? pw_t_point(count - 1) * sqrt(squares / (n - 1) / n) : NAN;
    return (struct pw_figure){sum / n, fmax(scatter, errors / n)};
}

struct pw_change pw_change_of_part(struct pw_figure before, struct pw_figure after, double whole)
{
    double residue = ROUNDING_SHARE * whole;
    struct pw_figure difference = {after.value - before.value, hypot(before.error, after.error)};
    enum pw_significance verdict =
        fabs(difference.value) > fmax(difference.error, residue) ? PW_BEYOND_BARS : PW_WITHIN_BARS;
    return (struct pw_change){before, after, difference,
                              before.value > residue ? 100 * difference.value / before.value : NAN,
                              isnan(difference.error) ? PW_NO_BARS : verdict};
}

struct pw_change pw_change_between(struct pw_figure before, struct pw_figure after)
{
    return pw_change_of_part(before, after, fmax(before.value, after.value));
}
