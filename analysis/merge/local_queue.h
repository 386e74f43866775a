/* local_queue.h - a work queue of this process and children of its own. HDF5 rules out threads. */
#pragma once

#include "analysis/merge/work_queue.h"

/* As pw_work_queue_lead, with that many processes in all, or as many as can be started. No child
 * outlasts the call, or this process. */
void pw_work_locally(int process_count, const GPtrArray *tasks, const struct pw_work *work);
