/* per_work.h - sets runs against each other by the unit of work, where they did unlike amounts. */
#pragma once

#include "analysis/compare/run.h"

/* Divides the run's energy, time and calls by its amount of that unit: what it has declared, or
 * else its tag of that name, or else the amount in `work`. Fails if there is none. */
int pw_divide_by_work(struct pw_compared_run *run, const struct pw_job *job,
                      const struct pw_job_work *work, struct pw_error *error);

/* For runs that were not divided: adds a warning if they have declared unlike amounts. */
void pw_warn_of_unlike_work(const GPtrArray *runs, GPtrArray *warnings);
