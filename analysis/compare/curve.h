/* curve.h - a parabola through points, by least squares. */
#pragma once

#include "analysis/compare/statistics.h"

struct pw_point {
    double x, y;
};

/* Its value at x. The points are at three places or more. The error is that of their scatter, and
 * 0 if there are only three. */
struct pw_figure pw_parabola_at(const struct pw_point *points, size_t count, double x);
