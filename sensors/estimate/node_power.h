/* node_power.h - what a node draws at a given load, where nothing measures it. The merge, the
 * monitor and the meter API all estimate by this. */
#pragma once

#include "sensors/estimate/cpu_families.h"

enum pw_estimated_kind {
    PW_ESTIMATED_PACKAGE,
    PW_ESTIMATED_DRAM,
    PW_ESTIMATED_REST,
    PW_ESTIMATED_KINDS
};

/* Their names as kinds of domain. */
extern const char *const pw_estimated_kinds[PW_ESTIMATED_KINDS];

/* Of all the node's domains of one kind. It is all 0 for a kind that is not estimated. */
struct pw_power_curve {
    double watts[PW_CURVE_POINTS], error_watts[PW_CURVE_POINTS];
};

extern const double pw_curve_loads[PW_CURVE_POINTS];

struct pw_node_power {
    struct pw_power_curve curves[PW_ESTIMATED_KINDS];
    int core_count, cpu_count;
    double second_thread;        /* the load that it adds to a core, where the first adds 1 */
    double mhz, most_mhz_factor; /* the clock that the curves are for, or 0; and what more adds */
    char basis[200];             /* in words, to follow "estimated from" */
};

/* From the table of families. */
struct pw_node_power pw_power_by_model(const struct pw_hardware *hardware);

/* Every busy logical CPU draws that much, and nothing else draws anything. */
struct pw_node_power pw_power_by_cpu_time(const struct pw_hardware *hardware, double watts_per_cpu);

/* With no curves yet. */
struct pw_node_power pw_blank_power(const struct pw_hardware *hardware);

static inline bool pw_has_curve(const struct pw_node_power *power, enum pw_estimated_kind kind)
{
    return power->curves[kind].watts[PW_CURVE_POINTS - 1] > 0;
}

/* The part of the power at full load that is also drawn at rest. */
static inline double pw_static_share_of(const struct pw_node_power *power,
                                        enum pw_estimated_kind kind)
{
    return power->curves[kind].watts[0] / power->curves[kind].watts[PW_CURVE_POINTS - 1];
}

/* The load of some CPUs, from 0 to 1, given the shares of them that are busy, and that are busy
 * beside their core's other thread. If the latter is NaN, idle cores are taken to be used first. */
double pw_load_of(const struct pw_node_power *power, double busy_share, double sibling_share);

struct pw_estimated_watts {
    double watts, error_watts;
};

/* If all the node were at that load. mhz may be NaN. */
struct pw_estimated_watts pw_watts_at(const struct pw_node_power *power,
                                      enum pw_estimated_kind kind, double load, double mhz);

/* For those who know only a CPU time: what one CPU of a fully loaded node draws, with its memory
 * left out. */
double pw_watts_per_busy_cpu(const struct pw_node_power *power);
