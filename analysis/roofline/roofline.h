/* roofline.h - how near each region and function comes to its node's ceilings, and to which.
 * docs/reference/roofline.md gives the rules. */
#pragma once

#include "analysis/roofline/phase_work.h"
#include "analysis/roofline/roofs.h"

enum pw_bound { PW_BOUND_UNKNOWN, PW_MEMORY_BOUND, PW_COMPUTE_BOUND, PW_BOUND_BY_NEITHER };

/* Code outside MPI. A figure that is not known is NaN. */
struct pw_roofline_point {
    double amounts[PW_QUANTITIES], rates[PW_QUANTITIES]; /* in all, and a second on one node */
    const char *sources[PW_QUANTITIES];                  /* "declared", "counted", "both" or NULL */
    double seconds; /* of all ranks, or for a function of all threads */
    double joules;  /* of packages and DRAM */
    double cores;   /* that it keeps busy on a node */

    struct pw_roofs roofs;      /* for those cores; only if there are shares */
    enum pw_memory_level level; /* the slowest that could have served its bytes */
    double shares[PW_QUANTITIES], share_of_roof, share_of_energy_roof;
    enum pw_bound bound;
    const char *missing; /* for an unknown bound: what it would take; interned or static */
};

struct pw_roofline {
    const struct pw_job *job;
    struct pw_phase_work *phase_work;
    struct pw_roofline_point whole;
    struct pw_roofline_point *regions, *functions; /* by the job's rows; a region with all in it */
    struct pw_roofline_point *phases;              /* rough: with any work that they may have */
};

/* With the job's ceilings, if it has any. */
struct pw_roofline *pw_roofline_create(const struct pw_job *job);
void pw_roofline_destroy(struct pw_roofline *roofline);
typedef struct pw_roofline pw_roofline;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_roofline, pw_roofline_destroy)

/* A point as tables list it. */
struct pw_named_point {
    double joules;
    const char *kind, *name; /* "job", "region" or "function"; interned */
    int row;                 /* of its region or function; -1 for the job */
    const struct pw_roofline_point *point;
};

/* All that have taken time: the job, the regions and then the functions, each kind by falling
 * joules. The caller frees the array. */
GArray *pw_roofline_list(const struct pw_roofline *roofline);

/* "memory", "compute", "neither" or NULL. */
const char *pw_bound_name(enum pw_bound bound);

static inline bool pw_has_work(const struct pw_roofline_point *point)
{
    return point->sources[PW_FLOPS] || point->sources[PW_BYTES];
}

static inline double pw_flops_per_byte(const struct pw_roofline_point *point)
{
    return point->amounts[PW_FLOPS] / point->amounts[PW_BYTES];
}
