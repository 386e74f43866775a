/* What all models have in common, and the rules that need no fit. */
#include "analysis/model/model.h"

#include "analysis/model/constants.h"

void pw_model_destroy(struct pw_model *model)
{
    if (!model)
        return;
    g_free(model->warming);
    g_free(model->users);
    g_free(model->other_factors);
    g_free(model->covariance);
    g_free(model->block_covariance);
    g_clear_pointer(&model->summands, g_array_unref);
    g_clear_pointer(&model->functions, g_array_unref);
    g_free(model);
}

double pw_model_variance(const struct pw_model *model, const double *covariance,
                         const struct pw_summand *summands, size_t count)
{
    double variance = 0;
    for (const struct pw_summand *a = summands; a < summands + count; a++)
        variance +=
            a->factor * pw_summands_value(summands, count,
                                          covariance + (ptrdiff_t)a->unknown * model->fitted_count);
    return variance;
}

static struct pw_model *create_rule(const char *name, const struct pw_usage *usage,
                                    double static_watts, double busy_watts)
{
    struct pw_model *model = g_new(struct pw_model, 1);
    *model = (struct pw_model){name, static_watts,
                               .users = g_new0(struct pw_user_watts, usage->users->len),
                               .static_residual_weight = 1, .least_error = LEAST_ERROR};
    for (guint user = 0; user < usage->users->len; user++)
        model->users[user].watts = busy_watts;
    return model;
}

struct pw_model *pw_model_cpu_time(const struct pw_usage *usage)
{
    return create_rule(PW_CPU_TIME_MODEL, usage, STATIC_TRACE / pw_cpus_of(usage), 1);
}

struct pw_model *pw_model_cpu_share(const struct pw_usage *usage, double static_share)
{
    return create_rule(PW_CPU_SHARE_MODEL, usage, static_share, 1 - static_share);
}
