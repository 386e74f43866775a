/* energy_rows.h - the rows of a job that a node's energy is added to. */
#pragma once

#include "analysis/attribute/rows/job_index.h"
#include "analysis/model/split.h"

/* What one of a rank's own sites has added to a row of the job's. */
struct pw_site_share {
    int site;
    double seconds, joules;
};

/* Where one rank of a node is in the job. */
struct pw_rank_rows {
    int rank;
    int *rank_phases, *job_phases; /* by the rank's own phase */
    GArray *pieces;                /* struct pw_piece: its energy over time */
    struct pw_site_share *sites;   /* by the rank's own site, once all energy is in */
};

/* Adds the rank and its phases, with their calls and seconds. */
void pw_add_rank_rows(struct pw_job_index *index, const struct pw_node *node,
                      const struct pw_rank *rank, struct pw_rank_rows *rows);
void pw_rank_rows_clear(struct pw_rank_rows *rows);

/* rows is by rank index in these. */
void pw_add_energy(struct pw_job *job, const struct pw_rank_rows *rows,
                   const struct pw_split *split, const char *kind);
void pw_add_counts(struct pw_job *job, const struct pw_rank_rows *rows,
                   const struct pw_usage *usage, const GArray *events);

/* To one rank's phase and the sums above it, except the sum of all ranks, where errors
 * between ranks cancel. Its joules are multiplied by scale. */
void pw_add_gpu_energy(struct pw_job *job, const struct pw_rank_rows *rows,
                       const struct pw_gpu_energy *energy, double scale);

void pw_add_power(struct pw_job *job, const char *kind, const struct pw_series *bins,
                  const double *bin_joules);
