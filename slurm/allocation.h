/* allocation.h - has pwrwrap-allocation record each node of a job from its prolog to its epilog.
 *
 * All but the first function run as root. What the user can set only names the folder, and only
 * pwrwrap-allocation touches that, once it has become the user. Every wait here is bounded. */
#pragma once

#include "slurm/settings.h"

#include <slurm/spank.h>

/* In srun, sbatch and salloc: a prolog does not see the job's environment, so this sends it what it
 * needs of that. */
void pw_pass_wish_to_prolog(spank_t spank);

void pw_start_allocation(spank_t spank, const struct pw_site *site);
void pw_note_task(spank_t spank, bool has_ended);
void pw_end_allocation(spank_t spank);
