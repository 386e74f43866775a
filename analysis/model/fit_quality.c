/* How well a linear model describes the run. */
#include "analysis/model/fit.h"

#include <math.h>
#include <stdlib.h>

static const double BEND_DEVIATION = 0.15; /* the prior of the quadratic term */
static const double NEAR_LIMIT = 0.05;

static double explained_share(const struct pw_fit *fit)
{
    double left = 0, squares = 0, sum = 0, weight = 0;
    EACH_EQUATION (equation, fit) {
        double own = fit->weights[pw_fit_index(fit, equation)] * pow(equation->seconds, 2);
        left += own * pow(pw_fit_residual(fit, equation) / equation->seconds, 2);
        squares += own * pow(equation->joules / equation->seconds, 2);
        sum += own * equation->joules / equation->seconds;
        weight += own;
    }
    double all = squares - sum * sum / weight;
    return all > left ? 1 - left / all : 0;
}

/* Under turbo, each further watt that CPUs ask for yields less. A linear fit then finds the slope,
 * and understates how phases differ. This asks what a quadratic term would come to, if added, and
 * returns by what share those differences may be off. */
static double bend_of(const struct pw_fit *fit, const double *covariance)
{
    int size = fit->design.unknown_count;
    double dynamic_watts = MAX(fit->mean_watts - pw_fit_static_watts(fit), 0.1 * fit->mean_watts);
    double information = pow(BEND_DEVIATION, -2), pull = 0;
    g_autofree double *overlap = g_new0(double, (size_t)size);
    EACH_EQUATION (equation, fit) {
        double residual = pw_fit_residual(fit, equation),
               weight = 1 / pw_fit_variance(fit, equation);
        double excess_watts = (equation->joules - residual) / equation->seconds - fit->mean_watts;
        double square = excess_watts * excess_watts / dynamic_watts * equation->seconds;
        information += weight * square * square;
        pull += weight * square * residual;
        for (guint i = 0; i < equation->term_count; i++)
            overlap[pw_terms_of(&fit->design, equation)[i].unknown] +=
                weight * square * pw_terms_of(&fit->design, equation)[i].factor;
    }
    for (int i = 0; i < size * size; i++) /* what the linear terms can imitate tells nothing */
        information -= overlap[i / size] * covariance[i] * overlap[i % size];
    information = MAX(information, pow(BEND_DEVIATION, -2));
    return MIN(hypot(2 * pull / information, 2 / sqrt(information)), 1);
}

/* How much of the way from its mean power down to its static power the socket was hardly seen. */
static double unexplored_share(const struct pw_fit *fit)
{
    size_t count = fit->design.equations->len;
    g_autofree double *watts = g_new0(double, count);
    EACH_EQUATION (equation, fit)
        watts[pw_fit_index(fit, equation)] = equation->joules / equation->seconds;
    qsort(watts, count, sizeof *watts, pw_ascending);
    double span = fit->mean_watts - pw_fit_static_watts(fit);
    return span > 0 ? CLAMP((watts[count / 20] - pw_fit_static_watts(fit)) / span, 0, 1) : 1;
}

/* At its limit a socket draws the same whatever runs, so the fit can learn nothing there. */
static double share_at_limit(const struct pw_fit *fit, double limit_watts)
{
    double seconds = 0, limited_seconds = 0;
    EACH_EQUATION (equation, fit) {
        seconds += equation->seconds;
        if (fabs(equation->joules / equation->seconds - limit_watts) < NEAR_LIMIT * limit_watts)
            limited_seconds += equation->seconds;
    }
    return limited_seconds / seconds;
}

void pw_judge_fit(const struct pw_fit *fit, const struct pw_domain *domain, struct pw_model *model)
{
    model->intervals = (int)fit->design.equations->len;
    model->explained = explained_share(fit);
    model->bend = bend_of(fit, model->covariance);
    model->unexplored = unexplored_share(fit);
    model->share_at_limit = share_at_limit(fit, domain->limit_watts);
}
