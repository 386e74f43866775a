/* accounts.h - the rows of a job that a node's energy is posted to. */
#ifndef PW_ACCOUNTS_H
#define PW_ACCOUNTS_H

#include "analysis/books/chart.h"
#include "analysis/model/split.h"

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

/* To one rank's phase and the sums above it, but for that of all ranks: doubt among them cancels
 * there. See struct pw_charge. */
void pw_post_gpu_energy(struct pw_job *job, const struct pw_rank_rows *rows, int own_phase,
                        double joules, double doubtful_joules, double blurred_joules);

void pw_post_power(struct pw_job *job, const char *kind, const struct pw_series *bins,
                   const double *bin_joules);

#endif
