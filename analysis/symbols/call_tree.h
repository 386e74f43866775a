/* call_tree.h - the job's frames as a whole: callers for all samples, and totals with callees. */
#pragma once

#include "format/job/job.h"

/* The functions at the roots of stacks that are not whole. */
#define PW_CUT_STACK "(stack cut)"
#define PW_NOT_UNWOUND "(callers not sampled)"

/* Samples that were not unwound are shared among those of the same code and phase that were, in
 * proportion. Where there are none, they stay below their mark. */
void pw_lend_callers(struct pw_job *job);

/* For each group of functions, the joules of all stacks that hold one of them. groups has each
 * function's, from 0 to below the number of functions, and with NULL each is its own. The caller
 * frees the result. */
double *pw_joules_with_callees(const struct pw_job *job, const int *groups);

/* Of the stacks below that mark, unless they reach main all the same. */
double pw_joules_below(const struct pw_job *job, const char *mark);
