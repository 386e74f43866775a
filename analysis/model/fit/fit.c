#include "analysis/model/fit/fit.h"

#include "analysis/model/domain_energy.h"
#include "analysis/model/fit/fit_quality.h"
#include "analysis/model/fit/noise.h"
#include "analysis/model/fit/user_watts.h"

#include <math.h>

struct fit {
    const struct pw_fitted_meter *meter;
    struct pw_unknowns unknowns;
    struct pw_function_model functions;
    struct pw_design_matrix design;
    struct pw_cpu_watts usual;
    double widening;    /* of the priors, where the ranks draw more than is usual */
    double *deviations; /* of the priors, by term */
    int size;

    /* Of the last pass. */
    struct pw_system *priors, *system;
    double *covariance;
};

/* The priors take their size from the run: its mean power, and how full the device was. */
static struct pw_cpu_watts usual_watts(const struct pw_usage *usage,
                                       const struct pw_fitted_meter *meter)
{
    double share = pw_meter_kinds[meter->kind].static_share, ratio = share / (1 - share);
    double seconds = ratio * pw_cpus_of(usage) * pw_usage_seconds(usage);
    for (size_t user = 0; user < usage->users->len; user++)
        seconds += pw_total_use(usage, user)[PW_RANK_CPU_S];
    double watts = pw_series_sum(&usage->bins, meter->column) * 1e-6 / seconds;
    return (struct pw_cpu_watts){ratio * watts, watts};
}

static double expected_of(const struct fit *fit, const struct pw_term *term)
{
    return term->prior.expected * (term->is_static ? fit->usual.at_rest : fit->usual.for_work);
}

static double in_watts(const struct fit *fit, double deviation)
{
    return deviation * pw_meter_kinds[fit->meter->kind].spread * fit->usual.for_work *
           fit->widening;
}

static bool hold_if_negative(struct fit *fit, const struct pw_summand *summands, size_t count)
{
    double unit = fit->usual.for_work;
    if (pw_summands_value(summands, count, fit->system->solution) >= -BOUND_SLACK * unit)
        return false;
    pw_system_observe(fit->system, summands, count, 0, pow(AT_BOUND_DEVIATION * unit, 2));
    return true;
}

/* Neither a socket at rest, nor other processes, nor a phase draws less than nothing. Holding one
 * at 0 puts right the others that made up for it. The covariance stays, which errs towards wider
 * bars. */
static void hold_at_zero(struct fit *fit)
{
    const struct pw_unknowns *unknowns = &fit->unknowns;
    for (int pass = 0; pass < MAX_BOUND_PASSES; pass++) {
        size_t count;
        const struct pw_summand *summands = pw_effects_at(unknowns, PW_OTHER_USER, &count);
        bool held = hold_if_negative(fit, summands, count);
        held |= hold_if_negative(fit, &(struct pw_summand){0, 1}, 1);
        for (guint row = unknowns->usage->users->len; row < unknowns->effects->len; row++) {
            summands = pw_effects_at(unknowns, row, &count);
            held |= hold_if_negative(fit, summands, count);
        }
        if (!held || !pw_system_solve(fit->system))
            return;
    }
}

static void forget_deviations(struct fit *fit)
{
    fit->widening = 1;
    for (int term = 0; term < pw_term_count; term++)
        fit->deviations[term] = in_watts(fit, pw_terms[term].prior.deviation);
}

static void set_priors(struct fit *fit)
{
    pw_system_destroy(fit->priors);
    fit->priors = pw_system_create(fit->size);
    for (int unknown = 0; unknown < fit->size; unknown++) {
        const struct pw_term *term = pw_term_of(&fit->unknowns, unknown);
        pw_system_expect(fit->priors, unknown, expected_of(fit, term),
                         fit->deviations[term - pw_terms]);
    }
}

static bool solve(struct fit *fit)
{
    g_autoptr(pw_system) last = fit->system;
    set_priors(fit);
    fit->system = pw_system_create(fit->size);
    pw_system_observe_rows(fit->system, &fit->design.equations, 0, fit->design.count);
    pw_system_add(fit->system, fit->priors);
    if (last)
        pw_allow_for_sampling(&fit->functions, &fit->design.equations, fit->design.mean_seconds,
                              last->solution, fit->system);
    g_free(fit->covariance);
    fit->covariance = pw_system_covariance(fit->system);
    if (fit->meter->kind != PW_GPU_METER)
        hold_at_zero(fit);
    pw_equations_compare(&fit->design.equations, 0, fit->design.count, fit->system->solution);
    return fit->covariance != NULL;
}

/* How far phases, or groups of ranks, differ is learnt from those that the data has determined.
 * Returns how many of the term's unknowns that amounts to. */
static double learn_deviation(struct fit *fit, const struct pw_term *term)
{
    double *deviation = &fit->deviations[term - pw_terms], known = 0, squares = 0;
    for (int i = 0; i < fit->size; i++) {
        if (pw_term_of(&fit->unknowns, i) == term) {
            known += fmax(1 - fit->covariance[i * fit->size + i] / pow(*deviation, 2), 0);
            squares += pow(fit->system->solution[i] - expected_of(fit, term), 2);
        }
    }
    double prior = in_watts(fit, term->prior.deviation);
    if (term->is_learnt)
        *deviation = sqrt((squares + PRIOR_WEIGHT * prior * prior) / (known + PRIOR_WEIGHT));
    else if (!term->is_static)
        *deviation = prior;
    return known;
}

static void learn_widening(struct fit *fit)
{
    size_t count;
    const struct pw_summand *mean =
        pw_effects_at(&fit->unknowns, fit->unknowns.effects->len - 1, &count);
    double watts = pw_summands_value(mean, count, fit->system->solution);
    fit->widening = CLAMP(watts / fit->usual.for_work, 1, MOST_PRIOR_WIDENING);
}

static bool converge(struct fit *fit)
{
    struct pw_noise noise;
    pw_noise_init(&noise, &fit->design, fit->usual.for_work);
    forget_deviations(fit);
    for (int pass = 1; solve(fit) && pass < FIT_PASSES; pass++) {
        if (pass == 2) /* the first pass knows too little of the noise */
            pw_remove_beat(&fit->design, fit->meter->update_ns);
        learn_widening(fit);
        double known = 0;
        for (int term = 0; term < pw_term_count; term++)
            known += learn_deviation(fit, &pw_terms[term]);
        pw_noise_learn(&noise, known, fit->widening);
    }
    pw_noise_clear(&noise);
    return fit->covariance != NULL;
}

/* A fit that fails its check has taken most of the energy for noise, as when a counter moves in a
 * few jumps, and what it makes of the rest is worse than nothing. Returns the priors' solution. */
static const double *fall_back_on_priors(struct fit *fit, struct pw_model *model)
{
    forget_deviations(fit);
    set_priors(fit);
    size_t size = (size_t)fit->size;
    memset(model->covariance, 0, size * size * sizeof(double));
    memset(model->block_covariance, 0, size * size * sizeof(double));
    for (size_t i = 0; i < size; i++) {
        model->covariance[i * size + i] = 1 / fit->priors->gram[i * size + i];
        fit->priors->solution[i] = expected_of(fit, pw_term_of(&fit->unknowns, (int)i));
    }
    return fit->priors->solution;
}

static struct pw_model *create_model(struct fit *fit)
{
    struct pw_model *model = g_new(struct pw_model, 1);
    *model = (struct pw_model){.name = PW_FITTED_MODEL,
                               .least_error = pw_meter_kinds[fit->meter->kind].least_error,
                               .static_count = fit->unknowns.static_count,
                               .fitted_count = fit->size,
                               .covariance = g_steal_pointer(&fit->covariance)};
    pw_judge_fit(&fit->design, fit->priors, fit->system->solution, fit->meter->limit_watts,
                 pw_cpus_of(fit->unknowns.usage), model);
    const double *solution = model->held_out_error > MOST_HELD_OUT_ERROR
                                 ? fall_back_on_priors(fit, model)
                                 : fit->system->solution;
    model->prior_watts = in_watts(fit, PHASE_DEVIATION);
    fit->usual.for_work *= fit->widening;
    pw_set_watts(&(struct pw_fit_result){&fit->unknowns, &fit->functions, &fit->design, solution,
                                         fit->deviations, fit->usual, fit->meter->kind},
                 model);
    return model;
}

struct pw_fitted_meter pw_meter_of(const struct pw_domain *domain)
{
    return (struct pw_fitted_meter){domain->column,
                                    pw_is_kind(domain, "dram") ? PW_DRAM_METER : PW_PACKAGE_METER,
                                    domain->limit_watts, domain->update_ns};
}

struct pw_model *pw_model_fit(const struct pw_usage *usage, const struct pw_fitted_meter *meter,
                              bool *has_data)
{
    g_autofree double *deviations = g_new0(double, (size_t)pw_term_count);
    struct fit fit = {.meter = meter, .usual = usual_watts(usage, meter), .deviations = deviations};
    pw_unknowns_init(&fit.unknowns, usage, meter->kind);
    pw_function_model_init(&fit.functions, &fit.unknowns);
    pw_design_matrix_init(&fit.design, &fit.unknowns, &fit.functions, meter->column,
                          BACKGROUND_FACTOR * fit.usual.for_work);
    fit.size = (int)fit.unknowns.terms->len;
    *has_data = (int)fit.design.count >= pw_meter_kinds[meter->kind].least_intervals &&
                fit.design.mean_joules > 0 && fit.usual.for_work > 0;
    struct pw_model *model = *has_data && converge(&fit) ? create_model(&fit) : NULL;
    g_free(fit.covariance);
    pw_system_destroy(fit.priors);
    pw_system_destroy(fit.system);
    pw_design_matrix_clear(&fit.design);
    pw_function_model_clear(&fit.functions);
    pw_unknowns_clear(&fit.unknowns);
    return model;
}
