/* split.h - shares one meter's energy among its users, bin by bin, in a model's
 * proportions. The shares of each bin add up to what was measured in it. */
#pragma once

#include "analysis/model/model.h"

/* What one rank spent in a stretch of time. */
struct pw_piece {
    int rank_index;
    int64_t start_ns, end_ns;
    double joules;
};

struct pw_split {
    const struct pw_usage *usage;
    const struct pw_model *model;
    double total_joules;
    double *joules;             /* by user */
    double *extra_error_joules; /* by user: half of a 95% interval, for bins that are in doubt */
    double *bin_joules;
    struct pw_energy_parts *bin_factors; /* from the model's joules to those of each bin */
    double misfit; /* the share of the energy by which the model missed the bins */
    GArray *pieces;

    /* If set, it has the last word on the bar of a set of users, for what the model cannot know of.
     * Without a fit, it is given 0 for error_joules. */
    double (*widen)(const void *context, const int *users, size_t count, double joules,
                    double error_joules);
    const void *widen_context;
};

/* measured_joules is by bin. Without it, the model's own figures are the result. */
struct pw_split *pw_split_create(const struct pw_usage *usage, const struct pw_model *model,
                                 const double *measured_joules);
void pw_split_destroy(struct pw_split *split);

/* For bins whose energy is itself unsure, by that many joules. Those who share it share that. */
void pw_split_add_bin_errors(struct pw_split *split, const double *bin_error_joules);
