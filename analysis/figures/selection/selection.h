/* selection.h - a job as far as some of its ranks go, for --rank.
 *
 * Its totals, nodes and meters stay those of the whole job, but for rank_joules. What is stored
 * only as a sum over all ranks is left out. The causes of its waits are rows of the whole job. */
#pragma once

#include "analysis/figures/selection/rank_list.h"
#include "format/job/job.h"

/* Borrows the whole job. The caller destroys the result. NULL if the job lacks one of the ranks. */
struct pw_job *pw_select_ranks(const struct pw_job *whole, const GArray *spans,
                               struct pw_error *error);
