/* roofs.h - the part of a node's ceilings that is open to so many of its cores. */
#pragma once

#include "format/ceilings/ceilings.h"
#include "format/job/job.h"

#include <math.h>

/* What is known of the job's nodes. */
struct pw_roof_basis {
    const struct pw_ceilings *ceilings;
    int cpu_count, core_count; /* of a node */
    double numa_share;         /* the domains that a node's ranks are on, over those measured */
};

struct pw_roofs {
    struct pw_peaks peaks; /* of one node */
    bool saturates_memory; /* more cores would get no more from it */
    /* The least that they can take, with the cores' part of the idle power. */
    double joules_per_flop, joules_per_byte[PW_MEMORY_LEVELS];
};

/* Fails, with both names, if a node of the job has another kind of CPU. */
int pw_check_ceilings(const struct pw_job *job, const struct pw_ceilings *ceilings,
                      struct pw_error *error);

/* The job has ceilings. */
struct pw_roof_basis pw_roof_basis_of(const struct pw_job *job);

/* False if the ceilings were measured on too few CPUs to tell. */
bool pw_roofs_for(const struct pw_roof_basis *basis, double cores, struct pw_roofs *roofs);
