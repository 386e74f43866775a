/* accounts.h - the rows of a job that a node's energy is posted to. */
#ifndef PW_ACCOUNTS_H
#define PW_ACCOUNTS_H

#include "analysis/chart.h"
#include "analysis/split.h"

/* Where one rank of a node is in the job. */
struct pw_rank_rows {
    int rank;
    int *rank_phases, *job_phases; /* by the rank's own phase */
    GArray *pieces;                /* struct pw_piece: its energy over time */
};

/* Adds the rank and its phases, with their calls and seconds. */
void pw_open_rank(struct pw_chart *chart, const struct pw_record *record,
                  const struct pw_rank *rank, struct pw_rank_rows *rows);
void pw_rank_rows_clear(struct pw_rank_rows *rows);

/* rows is by member in these. */
void pw_post_energy(struct pw_job *job, const struct pw_rank_rows *rows,
                    const struct pw_split *split, const char *kind);
void pw_post_counts(struct pw_job *job, const struct pw_rank_rows *rows,
                    const struct pw_usage *usage);

#endif
