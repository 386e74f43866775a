/* score.h - merges a simulated record, and holds the result against the truth. */
#pragma once

#include "format/job/job.h"
#include "tests/support/simulation/simulation.h"

struct pw_score {
    double error;     /* the sum of all errors, over the true energy */
    double width;     /* the sum of all bars, likewise */
    double imbalance; /* by which the shares miss the total, over the total */
    double least_joules;
    int cells, covered;
    int sums, sums_covered; /* phases over all ranks */
    double other_joules;    /* the true figure */
};

struct pw_job *pw_simulation_merge(const struct pw_simulation *simulation, const char *model);
struct pw_score pw_simulation_score(const struct pw_simulation *simulation,
                                    const struct pw_job *job);
