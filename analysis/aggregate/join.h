/* join.h - adds the tables of one node's result to those of the job. */
#pragma once

#include "analysis/aggregate/kernel_totals.h"
#include "analysis/aggregate/power_grid.h"
#include "analysis/attribute/rows/job_index.h"
#include "analysis/symbols/function_index.h"

void pw_join_node_job(struct pw_job_index *job_index, struct pw_function_index *function_index,
                      struct pw_kernel_totals *kernels, struct pw_power_grid *power,
                      const struct pw_job *node_job);

/* Gives each phase the counts, levels and idle GPUs of its ranks together, once all nodes are in.
 */
void pw_total_phases(struct pw_job_index *job_index);
