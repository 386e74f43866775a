/* If the unknowns are off by d, a set's prediction is off by a.d, where a is its amounts, and the
 * meter's by A.d. The split takes that back from everyone, and from this set the part s. So the
 * set's error is (a - sA).d, whose variance follows from the covariance of the unknowns. Whatever
 * only moves energy within the set, or moves everyone's alike, drops out. */
#include "analysis/model/error_bar.h"

#include "analysis/model/constants.h"

#include <math.h>

/* The use of a set of users. */
struct totals {
    struct pw_sum fitted, unseen; /* its amount of each unknown */
    double residual_weight;       /* when what a bin is off by is shared */
    double joules, cpu_seconds, owned_seconds, guessed_seconds, extra_error_joules;
    double unexplained_joules; /* for CPU time that came or went in no particular phase */
};

/* One account of how far the unknowns are off. */
struct uncertainty {
    const double *covariance; /* NULL for the unseen ones */
    double *with_meter;       /* the covariance of each unknown with A.d */
    double of_meter;          /* the variance of A.d */
};

struct pw_error_bars {
    const struct pw_split *split;
    struct totals all, set;
    struct uncertainty of_noise, of_blocks, unseen;
};

static void add_user(const struct pw_split *split, struct totals *totals, size_t user)
{
    const struct pw_model *model = split->model;
    const struct pw_user_watts *own = &model->users[user];
    const double *use = pw_total_use(split->usage, user);
    double busy = use[PW_RANK_CPU_S], owned = busy + use[PW_RANK_HELD_S];
    struct pw_energy_parts predicted = pw_model_predict(model, user, use);
    int rank_index = pw_user_at(split->usage, user)->rank_index;
    totals->joules += split->joules[user];
    totals->extra_error_joules += split->extra_error_joules[user];
    totals->cpu_seconds += busy;
    totals->owned_seconds += owned;
    totals->guessed_seconds += own->is_guessed ? busy : 0;
    totals->residual_weight +=
        model->static_residual_weight * predicted.static_part + predicted.dynamic_part;
    if (rank_index >= 0 && split->usage->cpu_per_phase)
        totals->unexplained_joules +=
            split->joules[user] * split->usage->cpu_per_phase[rank_index]->unexplained;
    for (guint i = 0; i < own->summand_count; i++) {
        const struct pw_summand *each =
            PW_ROW(struct pw_summand, model->summands, own->first_summand + i);
        pw_sum_add(&totals->fitted, each->unknown,
                   each->factor * (each->unknown < model->static_count ? owned : busy));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(own->unseen); i++)
        pw_sum_add(&totals->unseen, own->unseen[i].unknown, own->unseen[i].factor * busy);
}

static struct uncertainty uncertainty_of(const double *covariance, int size,
                                         const struct pw_sum *meter)
{
    double *with_meter = g_new0(double, (size_t)size + 1);
    for (int i = 0; covariance && i < size; i++)
        with_meter[i] =
            pw_summands_value(meter->summands, meter->count, covariance + (ptrdiff_t)i * size);
    for (size_t i = 0; !covariance && i < meter->count; i++)
        with_meter[meter->summands[i].unknown] = meter->summands[i].factor;
    return (struct uncertainty){covariance, with_meter,
                                pw_summands_value(meter->summands, meter->count, with_meter)};
}

static void totals_init(struct totals *totals, const struct pw_model *model)
{
    pw_sum_init(&totals->fitted, model->fitted_count);
    pw_sum_init(&totals->unseen, model->unseen_count);
}

static void totals_clear(struct totals *totals)
{
    pw_sum_clear(&totals->fitted);
    pw_sum_clear(&totals->unseen);
}

struct pw_error_bars *pw_error_bars_create(const struct pw_split *split)
{
    const struct pw_model *model = split->model;
    struct pw_error_bars *bars = g_new0(struct pw_error_bars, 1);
    bars->split = split;
    totals_init(&bars->all, model);
    totals_init(&bars->set, model);
    for (size_t user = 0; user < split->usage->users->len; user++)
        add_user(split, &bars->all, user);
    bars->of_noise = uncertainty_of(model->covariance, model->fitted_count, &bars->all.fitted);
    bars->of_blocks =
        uncertainty_of(model->block_covariance, model->fitted_count, &bars->all.fitted);
    bars->unseen = uncertainty_of(NULL, model->unseen_count, &bars->all.unseen);
    return bars;
}

void pw_error_bars_destroy(struct pw_error_bars *bars)
{
    if (!bars)
        return;
    totals_clear(&bars->all);
    totals_clear(&bars->set);
    g_free(bars->of_noise.with_meter);
    g_free(bars->of_blocks.with_meter);
    g_free(bars->unseen.with_meter);
    g_free(bars);
}

static double ratio(double part, double whole)
{
    return whole > 0 ? MIN(part / whole, 1) : 0;
}

/* Of (a - sA).d, where s is `part`. */
static double variance_of(const struct pw_error_bars *bars, const struct uncertainty *source,
                          double part)
{
    const struct pw_model *model = bars->split->model;
    const struct pw_sum *set = source->covariance ? &bars->set.fitted : &bars->set.unseen;
    double own = 0;
    if (source->covariance)
        own = pw_model_variance(model, source->covariance, set->summands, set->count);
    for (size_t i = 0; !source->covariance && i < set->count; i++)
        own += pow(set->summands[i].factor, 2);
    double shared = pw_summands_value(set->summands, set->count, source->with_meter);
    return fmax(own - 2 * part * shared + part * part * source->of_meter, 0);
}

/* CPU time that no phase explains was lost to preemption as far as other processes ran, and then
 * all of it is uncertain. Else it means blocking, and only its place among the phases is. */
static double unexplained_error(const struct pw_error_bars *bars)
{
    const struct totals *set = &bars->set, *all = &bars->all;
    double preempted = ratio(bars->split->joules[PW_OTHER_USER], all->unexplained_joules);
    return set->unexplained_joules * fmax(preempted, 1 - ratio(set->cpu_seconds, all->cpu_seconds));
}

static struct pw_share fitted_share(const struct pw_error_bars *bars)
{
    const struct pw_model *model = bars->split->model;
    const struct totals *set = &bars->set;
    double part = ratio(set->residual_weight, bars->all.residual_weight);
    double fitted = sqrt(
        fmax(variance_of(bars, &bars->of_noise, part), variance_of(bars, &bars->of_blocks, part)));
    double deviation = hypot(fitted, sqrt(variance_of(bars, &bars->unseen, part)));
    /* What the model misses of the bins may be anyone's. */
    double missed = bars->split->misfit * (1 - ratio(set->joules, bars->all.joules));
    double least = hypot(hypot(model->least_error, missed) * set->joules, unexplained_error(bars));
    double prior = model->prior_watts * set->cpu_seconds * (1 - part);
    bool is_learnt =
        fitted < SEPARATED_OF_PRIOR * prior || fitted < SEPARATED_OF_ENERGY * set->joules;
    return (struct pw_share){set->joules, MIN(hypot(PW_Z_95 * deviation, least), bars->all.joules),
                             is_learnt && set->guessed_seconds <= set->cpu_seconds / 2};
}

/* Sharing by CPU time takes all power to be dynamic. The bar reaches at least to the other extreme,
 * in which all is static and goes by the CPUs that the set had. */
static struct pw_share flat_share(const struct pw_error_bars *bars)
{
    const struct totals *set = &bars->set, *all = &bars->all;
    const struct pw_model *model = bars->split->model;
    double others_share = 1 - ratio(set->joules, all->joules), error;
    if (strcmp(model->name, PW_ESTIMATE_MODEL) == 0) /* all its parts are off alike, and more */
        error = set->joules * fmin(hypot(model->least_error, KIND_OF_WORK_ERROR * others_share), 1);
    else
        error = hypot(set->joules * others_share,
                      set->joules - all->joules * ratio(set->owned_seconds, all->owned_seconds));
    return (struct pw_share){set->joules, MAX(error, LEAST_ERROR * set->joules), false};
}

struct pw_share pw_share_of(struct pw_error_bars *bars, const int *users, size_t count)
{
    const struct pw_split *split = bars->split;
    bool is_fitted = split->model->covariance;
    bars->set = (struct totals){bars->set.fitted, bars->set.unseen};
    bars->set.fitted.count = bars->set.unseen.count = 0;
    for (size_t i = 0; i < count; i++)
        add_user(split, &bars->set, (size_t)users[i]);
    struct pw_share share = is_fitted ? fitted_share(bars) : flat_share(bars);
    if (split->widen)
        share.error_joules = split->widen(split->widen_context, users, count, share.joules,
                                          is_fitted ? share.error_joules : 0);
    share.error_joules = hypot(share.error_joules, bars->set.extra_error_joules);
    return share;
}
