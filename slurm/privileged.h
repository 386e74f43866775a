/* privileged.h - opens RAPL's counters, as root. It goes by plugstack.conf and by the allocation
 * that the controller has signed, and by nothing that the user can set. */
#pragma once

#include "slurm/settings.h"

#include <slurm/spank.h>

/* Leaves them open, read-only, for the next program to inherit. True if there are any. */
bool pw_open_counters(const struct pw_site *site);

/* The same for a task, if the site allows it. */
bool pw_pass_counters(spank_t spank, const struct pw_site *site);
