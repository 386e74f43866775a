/* phase_power.h - what the largest phases, idle hardware and other processes drew over time. */
#pragma once

#include "analysis/attribute/rows/energy_rows.h"

/* Appends to job->phase_power, for each bin of the split. rows is by rank index. */
void pw_add_phase_power(struct pw_job *job, const struct pw_rank_rows *rows,
                        const struct pw_split *split);
