/* simulation.h - makes up a node's record, for which the true energy of every phase is known.
 *
 * Ranks loop over regions of random power and length, and meet in a barrier. The record has the
 * recorder's size limits and its imperfections: stale meters and coarse CPU clocks. */
#pragma once

#include "format/record/record.h"

enum pw_power_law { PW_LINEAR, PW_TURBO, PW_CAPPED };

struct pw_scenario {
    guint32 seed;
    int ranks, sockets, spare_cpus; /* spare on each socket */
    int regions;
    double seconds, interval_seconds, region_seconds;
    double jitter;      /* of a region's length; 0 makes the loop strictly periodic */
    double imbalance;   /* by which ranks' regions differ in length */
    double rank_spread; /* by which ranks' regions differ in power */
    double noise, outlier_share;
    bool has_sleep, has_dram, unbound;
    double neighbour_watts;
    bool steady_neighbour;
    double background_cpus, background_watts; /* of daemons; the watts are of a whole CPU */
    enum pw_power_law law;
    /* Each rank stays in a region of its own, whose power follows its instructions. */
    bool lockstep, has_counter;
    /* Nodes of one job share the seed, and so the program. This one, if not 0, sets them apart. */
    guint32 node_seed;
    double extra_power; /* the share by which this node draws more for the same work */
};

struct pw_simulation;

struct pw_simulation *pw_simulation_create(const struct pw_scenario *scenario);
void pw_simulation_destroy(struct pw_simulation *simulation);
void pw_simulation_run(struct pw_simulation *simulation, double until_seconds);

struct pw_record *pw_simulation_record(const struct pw_simulation *simulation);

/* A rank below 0 stands for all, and a region below 0 for the barrier. */
double pw_simulation_true_joules(const struct pw_simulation *simulation, int rank, int region);
double pw_simulation_other_joules(const struct pw_simulation *simulation);
