/* entry.h - what the ledger keeps of one run. The schemas' names are those of its columns. */
#pragma once

#include "analysis/ledger/shape.h"
#include "format/job/job.h"

/* The meter that stands for all of a node's domains but its GPUs. */
#define PW_HOST_METER "host"

/* What a run has counted on one meter, within one hour of the clock. */
struct pw_entry_reading {
    const char *node, *meter;
    int64_t hour_unix;
    struct pw_energy_shape shape;
    double joules, rank_joules, estimated_share;
    double cpu_seconds, cpus; /* of its ranks on the node */
    int32_t held_cpus;        /* by its batch job; 0 if unknown */
    int32_t whole_node, shared;
};

struct pw_entry_finding {
    const char *kind, *title;
    double joules;
};

/* Only of nodes whose power can be compared. */
struct pw_entry_node_power {
    const char *node, *hardware;
    double seconds, watts, peer_watts; /* the last is NaN without peers in the run */
};

struct pw_entry {
    const char *run_id, *launch_id, *batch_id, *cluster, *recorded_user, *account, *partition, *qos;
    const char *name, *program, *command, *energy_kind, *finding, *work_unit;
    int32_t is_allocation, complete, whole_nodes, restart_count, ranks, recorded_ranks, nodes;
    double start_unix, end_unix, reported_joules, rank_joules;
    double exit_status, at_stake_joules, work_amount; /* NaN for none */
    GArray *readings, *tags, *findings, *node_powers;
};

extern const struct pw_schema pw_entry_schema;

struct pw_entry *pw_entry_create(void);
void pw_entry_destroy(struct pw_entry *entry);
typedef struct pw_entry pw_entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_entry, pw_entry_destroy)

/* Fails if the job's figures make no sense, or are past a limit. */
struct pw_entry *pw_entry_of(const struct pw_job *job, struct pw_error *error);

/* Whether all its numbers are ones that a sum can take. */
bool pw_entry_is_sound(const struct pw_entry *entry);
