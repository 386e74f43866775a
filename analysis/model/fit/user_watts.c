#include "analysis/model/fit/user_watts.h"

#include "analysis/model/fit/state.h"

#include <math.h>

enum { UNSEEN_CURVATURE, UNSEEN_OTHER, FIRST_UNSEEN_PHASE }; /* the ranks follow the phases */

static void set_static_watts(const struct pw_fit_result *fit, struct pw_model *model)
{
    const struct pw_usage *usage = fit->unknowns->usage;
    size_t count = usage->bins.spans->len;
    struct pw_state_reader states;
    pw_state_reader_init(&states, usage);
    model->warming = g_new0(double, count + 1);
    for (size_t bin = 0; bin < count; bin++) {
        struct pw_row row = pw_series_row(&usage->bins, bin);
        struct pw_state state = pw_state_during(&states, &row, 0, 0);
        double watts = 0;
        for (int i = 0; i < model->static_count; i++)
            watts += fit->solution[i] * pw_term_of(fit->unknowns, i)->of_state(&state);
        model->warming[bin] = fmax(watts, STATIC_TRACE * fit->usual.at_rest);
        model->static_watts += model->warming[bin] * pw_row_seconds(&row);
    }
    model->static_watts /= pw_usage_seconds(usage);
    for (size_t bin = 0; bin < count; bin++)
        model->warming[bin] /= model->static_watts;
}

static void set_user(const struct pw_fit_result *fit, size_t user, struct pw_model *model)
{
    const struct pw_unknowns *unknowns = fit->unknowns;
    size_t count;
    const struct pw_summand *effects = pw_effects_at(unknowns, user, &count);
    struct pw_user_watts *own = &model->users[user];
    own->first_summand = model->summands->len;
    for (int i = 0; i < unknowns->state_count; i++)
        PW_APPEND(model->summands, struct pw_summand, i,
                  pw_mean_state(fit->design, unknowns, user, i));
    g_array_append_vals(model->summands, effects, (guint)count);
    pw_add_user_functions(fit->functions, fit->solution, user, model);
    own->summand_count = model->summands->len - own->first_summand;
    guint first = own->first_summand + (guint)model->static_count;
    double watts = pw_summands_value(PW_ROW(struct pw_summand, model->summands, first),
                                     model->summands->len - first, fit->solution);
    /* On a GPU a phase may do nothing at all, so its watts scatter around 0. */
    own->watts = fmax(watts, fit->kind == PW_GPU_METER ? -model->static_watts / 2 : 0);
}

/* What a phase that has no unknown may differ by: as much as those that have one. */
static double phase_deviation(const struct pw_fit_result *fit, size_t user)
{
    double deviation = 0;
    for (int i = 0; i < pw_term_count; i++)
        if (pw_terms[i].scope == PW_PER_PHASE)
            deviation +=
                pw_terms[i].of_user(&fit->unknowns->traits.of_user[user], 0) * fit->deviations[i];
    return deviation;
}

/* For a user that is a phase. */
static void set_unseen(const struct pw_fit_result *fit, size_t user, double mean_watts,
                       struct pw_model *model)
{
    const struct pw_usage *usage = fit->unknowns->usage;
    const struct pw_phase_groups *groups = &fit->unknowns->groups;
    const struct pw_phase_group *group = pw_group_at(groups, groups->of_user[user]);
    struct pw_user_watts *own = &model->users[user];
    double watts = fmax(own->watts, fit->usual.for_work);
    double brevity = group->calls > 0 ? 1 - group->seconds / group->calls / METER_STEP_SECONDS : 0;
    double at_limit = usage->cycles_per_second > 0 ? COUNTED_LIMIT_DEVIATION : LIMIT_DEVIATION;
    double of_phase = hypot(hypot(BRIEF_DEVIATION * fit->usual.for_work * fmax(brevity, 0),
                                  at_limit * model->share_at_limit * watts),
                            group->is_fitted ? 0 : phase_deviation(fit, user));
    double of_rank = group->users->len > 1 && usage->record ? CORE_DEVIATION * watts : 0;
    int first_phase = FIRST_UNSEEN_PHASE, first_rank = first_phase + (int)groups->list->len;
    own->unseen[0] =
        (struct pw_summand){UNSEEN_CURVATURE, model->curvature * (own->watts - mean_watts)};
    own->unseen[1] = (struct pw_summand){first_phase + groups->of_user[user], of_phase};
    own->unseen[2] = (struct pw_summand){first_rank + pw_user_at(usage, user)->rank_index, of_rank};
    own->is_guessed = !group->is_fitted;
}

/* Ranks whose files are missing count as other processes, but draw what the rest do. */
static void allow_for_missing_ranks(const struct pw_usage *usage, double rank_seconds,
                                    double mean_watts, double *other_watts)
{
    double all = pw_series_sum(&usage->bins, PW_SOCKET_BUSY_S) - rank_seconds;
    double missing = all - pw_series_sum(&usage->bins, PW_SOCKET_OTHER_S);
    if (all > 0 && rank_seconds > 0)
        *other_watts += (mean_watts - *other_watts) * CLAMP(missing / all, 0, 1);
}

static double other_cpu_seconds(const struct pw_usage *usage, size_t bin)
{
    const GArray *users = usage->bin_users[bin];
    for (guint i = users->len; i-- > 0;)
        if (*PW_ROW(int, users, i) == PW_OTHER_USER)
            return pw_use_of(usage, (void *)usage->bin_use[bin]->data, i)[PW_RANK_CPU_S];
    return 0;
}

/* In bins that have only the system's background, other processes draw as the fit has assumed. */
static void set_other_factors(const struct pw_usage *usage, double background_watts,
                              struct pw_model *model)
{
    size_t count = usage->bins.spans->len;
    double *watts = &model->users[PW_OTHER_USER].watts, joules = 0, seconds = 0;
    g_autofree double *by_bin = g_new(double, count + 1);
    for (size_t bin = 0; bin < count; bin++) {
        struct pw_row row = pw_series_row(&usage->bins, bin);
        double busy = other_cpu_seconds(usage, bin);
        bool is_background = pw_is_background(usage, busy / pw_row_seconds(&row));
        by_bin[bin] = is_background ? background_watts : *watts;
        joules += by_bin[bin] * busy;
        seconds += busy;
    }
    if (joules <= 0 || !usage->record)
        return;
    *watts = joules / seconds;
    for (size_t bin = 0; bin < count; bin++)
        by_bin[bin] /= *watts;
    model->other_factors = g_steal_pointer(&by_bin);
}

void pw_set_watts(const struct pw_fit_result *fit, struct pw_model *model)
{
    const struct pw_usage *usage = fit->unknowns->usage;
    model->users = g_new0(struct pw_user_watts, usage->users->len);
    model->summands = PW_ARRAY_OF(struct pw_summand);
    model->functions = PW_ARRAY_OF(struct pw_function_watts);
    model->static_residual_weight = fit->kind == PW_GPU_METER ? 1 : STATIC_RESIDUAL_WEIGHT;
    model->unseen_count =
        FIRST_UNSEEN_PHASE + (int)fit->unknowns->groups.list->len + usage->rank_count;
    set_static_watts(fit, model);
    double seconds = pw_use_of_ranks(usage, PW_RANK_CPU_S), mean_watts = 0;
    for (size_t user = 0; user < usage->users->len; user++) {
        if (user < PW_FIRST_RANK_USER || pw_user_at(usage, user)->recorded)
            set_user(fit, user, model);
        if (user >= PW_FIRST_RANK_USER && seconds > 0)
            mean_watts +=
                model->users[user].watts * pw_total_use(usage, user)[PW_RANK_CPU_S] / seconds;
    }
    for (size_t index = PW_FIRST_RANK_USER; index < usage->users->len; index++) {
        const struct pw_user *user = pw_user_at(usage, index);
        if (user->recorded)
            set_unseen(fit, index, mean_watts, model);
        if (user->pool >= 0)
            model->users[user->pool].watts +=
                model->users[index].watts *
                pw_use_of(usage, usage->pool_shares, index)[PW_RANK_CPU_S];
    }
    struct pw_user_watts *other = &model->users[PW_OTHER_USER];
    allow_for_missing_ranks(usage, seconds, mean_watts, &other->watts);
    set_other_factors(usage, fit->design->background_watts, model);
    other->unseen[0] = (struct pw_summand){
        UNSEEN_OTHER, OTHER_DEVIATION * fmax(other->watts, fit->usual.for_work)};
}
