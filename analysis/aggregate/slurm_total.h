/* slurm_total.h - a run's external total, from what Slurm's accounting has said or still says. */
#pragma once

#include "format/job/job.h"

/* From the readings that the recorders have left in the folder, if they cover enough of the run. */
void pw_take_slurm_readings(struct pw_job *job, const char *dir);

/* For a step that still has no total, as when it was killed: asks sacct. A process does that only
 * a few times, however many runs it merges. */
void pw_ask_sacct(struct pw_job *job, const char *dir);
