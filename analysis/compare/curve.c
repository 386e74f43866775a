#include "analysis/compare/curve.h"

#include <glib.h>
#include <math.h>

enum { TERMS = 3 };

/* The parabola is a sum of polynomials that are orthogonal over the points, so that each one's
 * coefficient is a plain projection. Element `count` of each vector belongs to x. */
struct pw_figure pw_parabola_at(const struct pw_point *points, size_t count, double x)
{
    g_autofree double *bases = g_new0(double, TERMS *(count + 1));
    g_autofree double *fitted = g_new0(double, count + 1);
    double norms[TERMS] = {0}, leverage = 0, squares = 0;
    for (size_t term = 0; term < TERMS; term++) {
        double *basis = bases + term * (count + 1), projection = 0;
        for (size_t i = 0; i <= count; i++)
            basis[i] = term ? (basis - count - 1)[i] * (i < count ? points[i].x : x) : 1;
        for (size_t earlier = 0; earlier < term; earlier++) {
            const double *other = bases + earlier * (count + 1);
            double overlap = 0;
            for (size_t i = 0; i < count; i++)
                overlap += basis[i] * other[i] / norms[earlier];
            for (size_t i = 0; i <= count; i++)
                basis[i] -= overlap * other[i];
        }
        for (size_t i = 0; i < count; i++) {
            norms[term] += basis[i] * basis[i];
            projection += basis[i] * points[i].y;
        }
        for (size_t i = 0; i <= count; i++)
            fitted[i] += projection / norms[term] * basis[i];
        leverage += basis[count] * basis[count] / norms[term];
    }
    for (size_t i = 0; i < count; i++)
        squares += pow(points[i].y - fitted[i], 2);
    size_t degrees = count - TERMS;
    return (struct pw_figure){
        fitted[count],
        degrees ? pw_t_point(degrees) * sqrt(squares / (double)degrees * leverage) : 0};
}
