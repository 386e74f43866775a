/* phase_work.h - each phase's flops and bytes, as the program has declared or counters have seen
 * them. */
#pragma once

#include "format/job/job.h"

enum pw_quantity_of_work { PW_FLOPS, PW_BYTES, PW_QUANTITIES };

enum { PW_NO_REGION = -1, PW_UNDECLARED = -2 };

struct pw_phase_amount {
    double counted; /* NaN without all its counters */
    /* Work is declared for a region as a whole. Those inside it that declare none of their own get
     * a part of it, by their time. */
    double declared;
    int declared_in; /* a region, or one of the two above */
};

struct pw_phase_work {
    bool computes; /* it is outside MPI, and neither paused nor waiting for a GPU */
    double cpu_seconds;
    struct pw_phase_amount amounts[PW_QUANTITIES];
};

/* For each of the job's phases. The caller frees it. */
struct pw_phase_work *pw_phase_work_of(const struct pw_job *job);

/* Whether the event is a part of that quantity's count. */
bool pw_event_counts(const char *event, enum pw_quantity_of_work quantity);

/* Whether the job has events for it, and all of them were counted on every node. */
bool pw_is_counted(const struct pw_job *job, enum pw_quantity_of_work quantity);
