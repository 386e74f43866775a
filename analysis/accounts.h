/* accounts.h - the rows of a job that a node's energy is posted to. */
#ifndef PW_ACCOUNTS_H
#define PW_ACCOUNTS_H

#include "analysis/split.h"
#include "format/job.h"
#include "format/numbering.h"

/* Finds the job's regions and phases by name, across nodes. */
struct pw_chart {
    struct pw_job *job;
    GHashTable *regions, *phases;
};

/* Where one rank of a node is in the job. */
struct pw_rank_rows {
    int rank;
    int *rank_phases, *job_phases; /* by the rank's own phase */
    GArray *pieces;                /* struct pw_piece: its energy over time */
};

void pw_chart_init(struct pw_chart *chart, struct pw_job *job);
void pw_chart_clear(struct pw_chart *chart);

void pw_open_events(struct pw_job *job, const struct pw_node *node);

/* Adds the rank and its phases, with their calls and seconds. */
void pw_open_rank(struct pw_chart *chart, const struct pw_record *record,
                  const struct pw_rank *rank, struct pw_rank_rows *rows);
void pw_rank_rows_clear(struct pw_rank_rows *rows);

/* rows is by member in these. */
void pw_post_energy(struct pw_job *job, const struct pw_rank_rows *rows,
                    const struct pw_split *split, const char *kind);
void pw_post_counts(struct pw_job *job, const struct pw_rank_rows *rows,
                    const struct pw_usage *usage);

/* Sums the counts of each phase over its ranks, once all nodes are in. */
void pw_total_counts(struct pw_chart *chart);

#endif
