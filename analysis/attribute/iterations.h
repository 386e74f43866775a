/* iterations.h - a rank's energy before, in and after its main loop, and for each iteration. */
#pragma once

#include "analysis/attribute/rows/energy_rows.h"

/* Once all of the rank's energy is added. */
void pw_add_iterations(struct pw_job *job, const struct pw_rank *rank,
                       const struct pw_rank_rows *rows);

/* The rise of a straight line through the stretches, from the loop's start to its end, as a share
 * of their mean. It is 0 unless it exceeds its error. */
struct pw_drift {
    double share, error;
};

struct pw_drift pw_drift_of(const struct pw_job_stretch *stretches, int count);
