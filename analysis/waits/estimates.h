/* estimates.h - turns snapshots into seconds and joules of waiting.
 *
 * The time at a site is measured. Snapshots only tell which share of it is waiting, and for whom.
 */
#pragma once

#include "analysis/waits/evidence.h"

/* Fills the job's waits, and those of its sites. Sorts and thins the evidence. */
void pw_estimate_waits(struct pw_job *job, struct pw_wait_evidence *evidence);

/* Of the ranks' time in communication. MPI polls, so this is mostly time for which something else
 * had their CPUs. It is 0 if it is small or unknown. */
double pw_off_cpu_share(const struct pw_job *job);
