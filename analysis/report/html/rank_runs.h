/* rank_runs.h - the rows of ranks in a page, whose number has a bound.
 *
 * Each rank has a row of its own, unless the job is very large. Then only those with the most and
 * the least energy do, and the others are joined into runs. */
#pragma once

#include "format/job/job.h"

struct pw_rank_run {
    guint first, count; /* among the job's ranks */
};

/* In order, and together they have all ranks. The caller frees the array. */
GArray *pw_rank_runs(const struct pw_job *job);
