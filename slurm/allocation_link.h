/* allocation_link.h - how the plugin talks to pwrwrap-allocation, over a socket that only root can
 * reach. As in link.h, each message has a connection of its own. */
#pragma once

#include "format/live/link.h"

enum pw_allocation_news {
    PW_JOB_STARTS, /* is answered with text: empty once the node is recorded, or else why not */
    PW_TASK_STARTS,
    PW_TASK_ENDS,
    PW_JOB_ENDS, /* its connection is closed once the files are written */
};

struct pw_allocation_message {
    uint32_t news;
    int32_t task_pid, step_pid; /* the latter is slurmstepd's */
    int32_t wait_status;        /* -1 if it is unknown */
    bool is_batch_script;
    int64_t reaped_cpu_ns; /* of all the step's tasks that have ended, and their children */
};

/* The arguments of pwrwrap-allocation. The job's names are in Slurm's usual variables. */
enum {
    PW_ALLOCATION_ID = 1,
    PW_ALLOCATION_STEPS, /* the folder */
    PW_ALLOCATION_UID,
    PW_ALLOCATION_GID,
    PW_ALLOCATION_SUBMITTED, /* in Unix seconds; it tells apart jobs that get the same id */
    PW_ALLOCATION_LIMIT,     /* in Unix seconds */
    PW_ALLOCATION_IS_BATCH,
    PW_ALLOCATION_ARGUMENTS
};
