/* estimates.h - turns snapshots into seconds and joules of waiting.
 *
 * The time at a site is measured. Snapshots only tell which share of it is waiting, and for whom.
 */
#pragma once

#include "analysis/waits/evidence.h"

/* Fills the job's waits, and those of its sites. Sorts and thins the evidence. */
void pw_estimate_waits(struct pw_job *job, struct pw_wait_evidence *evidence);
