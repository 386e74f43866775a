/* team.h - runs a loop on several CPUs at once, and finds its rate and the power that it draws. */
#pragma once

#include "sensors/meters/sensors.h"

#include <glib.h>
#include <hwloc.h>

struct pw_team_worker {
    hwloc_obj_t cpu;
    char *buffer;
    size_t buffer_bytes;
    size_t bytes, offset; /* the part of the buffer to work on, and how far it has got */
};

struct pw_team {
    hwloc_topology_t hwloc;
    struct pw_team_worker *workers;
    int count;
    const void *context;
    const GPtrArray *meters; /* struct pw_meter, whose energies add up */
};

/* Works for about 0.1 ms, and returns how much it has done. */
typedef double pw_step(struct pw_team_worker *worker, const void *context);

struct pw_trial {
    double best_rate;        /* a second, of all workers in the best few milliseconds */
    double mean_rate, watts; /* the latter is NaN without a meter that counts */
    double cpu_share;        /* of their CPUs' time, which the workers got */
};

/* With no workers it only measures the power. Returns -1 if a thread cannot be started. */
int pw_team_measure(const struct pw_team *team, pw_step *step, struct pw_trial *trial);

/* Has each worker take one step, on its own CPU. */
int pw_team_step(const struct pw_team *team, pw_step *step);
