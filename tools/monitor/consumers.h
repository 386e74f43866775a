/* consumers.h - who has spent the node's energy since the start: processes, or Slurm jobs. Its rows
 * always add up to the total. */
#pragma once

#include "sensors/estimate/node_power.h"
#include "sensors/polling/meter_set.h"
#include "tools/monitor/process_scan.h"

struct pw_consumers;

/* A way to find consumers. */
struct pw_grouping {
    const char *noun, *plural; /* "process", "processes" */
    const char *id_name;       /* "pid" */
    /* Looks up every consumer that is running, and appends its CPU use in the interval. */
    void (*scan)(struct pw_consumers *consumers, double seconds);
};

extern const struct pw_grouping pw_by_process, pw_by_job;

struct pw_consumers {
    const struct pw_grouping *grouping;
    struct pw_cpus *cpus;
    struct pw_process_scan *process_scan;
    int root_fd;
    void *state; /* the grouping's */

    GPtrArray *rows; /* by falling energy */
    GHashTable *by_id;
    struct pw_consumer *idle, *other, *ended, *rest; /* the last two are NULL until needed */
    int64_t now_ns;
    int64_t linger_ns; /* how long a consumer that has ended keeps its own row */
    GArray *uses;
    double excess_seconds;                /* by which the uses so far exceed the CPUs' busy time */
    const struct pw_node_power *estimate; /* set by its owner, if a meter is one */
};

struct pw_consumers *pw_consumers_create(const struct pw_grouping *grouping, struct pw_cpus *cpus,
                                         struct pw_process_scan *process_scan, int root_fd,
                                         int64_t linger_ns);

/* Finds out who used the CPUs since the last scan. */
void pw_consumers_scan(struct pw_consumers *consumers, int64_t now_ns, double seconds);

/* The joules of a package or its DRAM, for the CPU time that the last scan found there. */
double pw_consumers_estimate(const struct pw_consumers *consumers, const struct pw_channel *channel,
                             double seconds);

/* Whether it stands for hardware that has no sensor, and is filled in from CPU time. */
static inline bool pw_is_estimate(const struct pw_meter_state *state)
{
    enum pw_domain_kind kind = state->meter->channel->kind;
    return !state->reader && (kind == PW_DOMAIN_PACKAGE || kind == PW_DOMAIN_DRAM);
}

/* After a scan, shares out the last step of the meters. Sets the consumer of each GPU use. */
void pw_consumers_attribute(struct pw_consumers *consumers, const GArray *meters, GArray *gpu_uses,
                            double seconds);

/* For a grouping: the consumer of that id, which is running. With afresh, an earlier one that had
 * the same id loses its row. */
struct pw_consumer *pw_consumers_get(struct pw_consumers *consumers, const char *id, bool afresh);
