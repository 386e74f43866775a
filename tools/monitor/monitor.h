/* monitor.h - samples a node. It lasts as long as the process. */
#pragma once

#include "sensors/counters/uncore.h"
#include "sensors/polling/polled_gauges.h"
#include "tools/monitor/consumers.h"

struct pw_monitor_options {
    const struct pw_grouping *grouping; /* NULL for none */
    bool with_counters;
    double watts_per_cpu; /* 0 to go by the node's profile or its CPU's model */
    int64_t linger_ns;
    struct pw_event_list events;
};

/* A sample. Energy counts from the start, and power and rates are of the last interval. */
struct pw_monitor {
    double time, unix_time;
    double joules, watts;
    const char *energy_kind; /* "measured", "estimated" or "mixed" */
    GPtrArray *flags;        /* "NAME:FAULT", and then NULL */
    int64_t samples;
    int64_t missed, missed_in_all; /* samples that were due since the one before, and not taken */
    bool is_last;
    struct pw_meter_set *meter_set;
    GArray *gauge_values; /* struct pw_gauge_value */
    struct pw_uncore *uncore;
    struct pw_consumers *consumers; /* NULL without a grouping or an estimate */

    struct pw_polled_gauges *gauges[2]; /* the GPUs' is NULL without any */
    GArray *gpu_uses;
    struct pw_node_power estimate; /* it has no curves unless a meter is an estimate */
    int64_t start_ns, sampled_ns;
};

/* Says on stderr what is unavailable. */
struct pw_monitor *pw_monitor_create(const struct pw_monitor_options *options,
                                     struct pw_error *error);
void pw_monitor_start(struct pw_monitor *monitor);

/* Set missed and is_last first. Waits for slow sensors for timeout_ns at the most. */
void pw_monitor_sample(struct pw_monitor *monitor, int64_t timeout_ns);

static inline const struct pw_grouping *pw_grouping_of(const struct pw_monitor *monitor)
{
    return monitor->consumers ? monitor->consumers->grouping : NULL;
}
