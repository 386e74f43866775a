/* design_matrix.h - an equation for each raw interval: the unknowns' amounts, and its joules. */
#pragma once

#include "analysis/model/fit/function_model.h"

/* What the noise of an equation depends on. */
struct pw_interval {
    int64_t start_ns, end_ns;
    double seconds, watts;
    double other_cpus;
    double unexplained_seconds; /* by which the ranks' CPU clocks differ from their phases' rates */
};

struct pw_design_matrix {
    struct pw_equations equations;
    struct pw_interval *intervals; /* by equation */
    size_t count;
    double mean_seconds, mean_joules;
    double background_watts; /* of a CPU: assumed, and taken out of the equations */
    double *state_sums;      /* see pw_mean_state */
};

/* column is where the meter's microjoules are in the usage's intervals. */
void pw_design_matrix_init(struct pw_design_matrix *design, const struct pw_unknowns *unknowns,
                           const struct pw_function_model *functions, int column,
                           double background_watts);
void pw_design_matrix_clear(struct pw_design_matrix *design);

/* A background is too steady to be told from static power, so the fit cannot find its watts. At
 * those of a neighbour that comes and goes, static power would be off by the difference. */
static inline bool pw_is_background(const struct pw_usage *usage, double other_cpus)
{
    return usage->record && other_cpus < MOST_BACKGROUND_CPUS;
}

/* The mean factor of an unknown of the state, while that user ran. */
double pw_mean_state(const struct pw_design_matrix *design, const struct pw_unknowns *unknowns,
                     size_t user, int unknown);
