/* evidence.h - the snapshots of a node's ranks, or of a whole job's, with what they refer to. */
#pragma once

#include "format/job/job.h"

/* Its snapshots count activities, and those count sites, from its own first. An activity's phase
 * and io are rows of the job's phases and io_sites. */
struct pw_watched_rank {
    int32_t rank, node;
    struct pw_strata strata;
    int32_t first_snapshot, snapshot_count, first_activity;
    int32_t first_site, site_count;
};

/* What one rank has spent at one of the job's sites. */
struct pw_watched_site {
    int32_t site;
    double seconds, joules;
};

struct pw_membership {
    int32_t group, rank;
};

/* The last start and the first end of a collective among the ranks of a node. */
struct pw_node_sync {
    int32_t node;
    struct pw_sync sync;
};

struct pw_wait_evidence {
    GArray *ranks, *snapshots, *activities, *sites, *memberships, *syncs;
};

extern const struct pw_schema pw_wait_evidence_schema;

static inline struct pw_snapshot *pw_snapshots_of(const struct pw_wait_evidence *evidence,
                                                  const struct pw_watched_rank *rank)
{
    return rank->snapshot_count
               ? PW_ROW(struct pw_snapshot, evidence->snapshots, rank->first_snapshot)
               : NULL;
}

static inline const struct pw_activity *pw_activity_in(const struct pw_wait_evidence *evidence,
                                                       const struct pw_watched_rank *rank, int row)
{
    return row < 0 ? NULL
                   : PW_ROW(struct pw_activity, evidence->activities, rank->first_activity + row);
}

/* The job's row of its site, or -1. */
static inline int pw_site_in(const struct pw_wait_evidence *evidence,
                             const struct pw_watched_rank *rank, const struct pw_activity *activity)
{
    return activity->site < 0
               ? -1
               : PW_ROW(struct pw_watched_site, evidence->sites, rank->first_site + activity->site)
                     ->site;
}

/* The job's row for each of a node's. */
struct pw_node_rows {
    int node;
    const int *phases, *sites, *io_sites;
};

void pw_wait_evidence_add(struct pw_wait_evidence *all, const struct pw_wait_evidence *of_node,
                          const struct pw_node_rows *rows);

/* Thins the ranks' snapshots until all are at one level, and returns that. */
int pw_wait_evidence_align(struct pw_wait_evidence *evidence);
