/* overlap.h - counts each meter once, where several runs have read it at the same time. */
#pragma once

#include "format/job/job.h"

/* In Unix time; NaN if it is unknown. */
double pw_start_of_node(const struct pw_job *job, const struct pw_job_node *node);

struct pw_overlap;

struct pw_overlap *pw_overlap_create(void);

/* Runs are numbered in the order in which they are added. Returns the run's start in Unix time. */
double pw_overlap_add(struct pw_overlap *overlap, const struct pw_job *job);

/* The joules (double) of each run that one which started earlier has counted too. Frees the
 * overlap; the caller frees the array. */
GArray *pw_overlap_close(struct pw_overlap *overlap);
