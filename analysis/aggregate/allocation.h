/* allocation.h - the nodes that a job held, but whose recording began late or never. */
#pragma once

#include "format/job/job.h"

/* Counts them from the job's start, as idle and at the least power that its other nodes drew, and
 * warns of it. The job's power must be there. Returns whether it has estimated anything. */
bool pw_complete_allocation(struct pw_job *job, int64_t start_unix_ns, GArray *warnings);
