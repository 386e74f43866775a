#include "analysis/model/split.h"

#include <math.h>

static struct pw_energy_parts predict_bin(const struct pw_split *split, size_t bin)
{
    struct pw_energy_parts sum = {0, 0};
    const double *use = PW_ROW(double, split->usage->bin_use[bin], 0);
    PW_EACH (const int, user, split->usage->bin_users[bin]) {
        struct pw_energy_parts joules = pw_model_predict_bin(split->model, (size_t)*user, bin, use);
        sum.static_part += joules.static_part;
        sum.dynamic_part += joules.dynamic_part;
        use += split->usage->width;
    }
    return sum;
}

static void add_piece(struct pw_split *split, int rank_index, const struct pw_row *row,
                      double joules)
{
    GArray *pieces = split->pieces;
    struct pw_piece *last = pieces->len ? PW_ROW(struct pw_piece, pieces, pieces->len - 1) : NULL;
    if (last && last->rank_index == rank_index && last->start_ns == row->start_ns)
        last->joules += joules;
    else if (rank_index >= 0)
        PW_APPEND(pieces, struct pw_piece, rank_index, row->start_ns, row->end_ns, joules);
}

/* Adds the bin's use to two sets of vectors, scaled for the static and for the dynamic terms. */
static void add_bin(struct pw_split *split, size_t bin, struct pw_energy_parts factors,
                    double *static_use, double *dynamic_use)
{
    const struct pw_usage *usage = split->usage;
    struct pw_row row = pw_series_row(&usage->bins, bin);
    const double *use = PW_ROW(double, usage->bin_use[bin], 0);
    PW_EACH (const int, index, usage->bin_users[bin]) {
        size_t user = (size_t)*index;
        double dynamic_factor = factors.dynamic_part * pw_model_factor(split->model, user, bin);
        for (int column = 0; column < usage->width; column++) {
            pw_use_of(usage, static_use, user)[column] += factors.static_part * use[column];
            pw_use_of(usage, dynamic_use, user)[column] += dynamic_factor * use[column];
        }
        add_piece(split, pw_user_at(usage, user)->rank_index, &row,
                  pw_scaled_joules(pw_model_predict_bin(split->model, user, bin, use), factors));
        use += usage->width;
    }
}

struct pw_split *pw_split_create(const struct pw_usage *usage, const struct pw_model *model,
                                 const double *measured_joules)
{
    size_t user_count = usage->users->len;
    struct pw_split *split = g_new(struct pw_split, 1);
    *split = (struct pw_split){.usage = usage, .model = model};
    split->joules = g_new(double, user_count);
    split->extra_error_joules = g_new0(double, user_count);
    split->bin_joules = g_new(double, usage->bins.spans->len + 1);
    split->bin_factors = g_new(struct pw_energy_parts, usage->bins.spans->len + 1);
    split->pieces = PW_ARRAY_OF(struct pw_piece);
    g_autofree double *static_use = g_new0(double, user_count *(size_t)usage->width);
    g_autofree double *dynamic_use = g_new0(double, user_count *(size_t)usage->width);
    for (size_t bin = 0; bin < usage->bins.spans->len; bin++) {
        struct pw_energy_parts predicted = predict_bin(split, bin), factors = {1, 1};
        double warming = model->warming ? model->warming[bin] : 1;
        predicted.static_part *= warming;
        double joules = pw_parts_sum(predicted);
        if (measured_joules) {
            double measured = measured_joules[bin];
            if (joules > 0) /* an estimate without static power has nothing in an idle bin */
                factors = pw_match_factors(predicted, measured, model->static_residual_weight);
            split->misfit += fabs(measured - joules);
            joules = measured;
        }
        split->total_joules += split->bin_joules[bin] = joules;
        factors.static_part *= warming;
        split->bin_factors[bin] = factors;
        add_bin(split, bin, factors, static_use, dynamic_use);
    }
    split->misfit = split->misfit < split->total_joules ? split->misfit / split->total_joules : 1;
    pw_usage_share_pools(usage, static_use);
    pw_usage_share_pools(usage, dynamic_use);
    for (size_t user = 0; user < user_count; user++)
        split->joules[user] =
            pw_model_predict(model, user, pw_use_of(usage, static_use, user)).static_part +
            pw_model_predict(model, user, pw_use_of(usage, dynamic_use, user)).dynamic_part;
    return split;
}

void pw_split_add_bin_errors(struct pw_split *split, const double *bin_error_joules)
{
    struct pw_model evenly = *split->model;
    evenly.static_residual_weight = 1;
    struct pw_split *errors = pw_split_create(split->usage, &evenly, bin_error_joules);
    for (size_t user = 0; user < split->usage->users->len; user++)
        split->extra_error_joules[user] += errors->joules[user];
    pw_split_destroy(errors);
}

void pw_split_destroy(struct pw_split *split)
{
    if (!split)
        return;
    g_free(split->joules);
    g_free(split->extra_error_joules);
    g_free(split->bin_joules);
    g_free(split->bin_factors);
    g_array_unref(split->pieces);
    g_free(split);
}
