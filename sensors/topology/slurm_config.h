/* slurm_config.h - whether the site's Slurm accounts energy. Reads its files, and asks no daemon.
 */
#pragma once

#include "common/error.h"

/* Its AcctGatherEnergyType, such as "rapl" or "ipmi", interned. NULL if that does not cover the
 * CPUs, and then the problem, which may be NULL, says why. */
const char *pw_slurm_energy_type(int root_fd, struct pw_problem *problem);
