/* sweep.h - fits time and energy to runs at three or more clocks, or power caps. */
#pragma once

#include "analysis/compare/run.h"
#include "analysis/roofline/prediction.h"

/* Of the runs that are like `model` in size and in the tags among `keys`, but for what is swept.
 * NULL if they are no such sweep. */
struct pw_prediction *pw_fit_sweep(const GPtrArray *runs, const struct pw_compared_run *model,
                                   const GPtrArray *keys, double slowdown_percent);
