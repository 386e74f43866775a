/* rule.h - a finding, and what the rules that look for one share. docs/reference/findings.md gives
 * their thresholds. */
#pragma once

#include "format/job/job.h"

/* A finding needs this share of the energy at stake, so that a sound run has none. */
#define PW_LEAST_SHARE_AT_STAKE 0.05

enum { PW_MOST_NAMED = 8 };

/* Its text is interned or static, and may hold the user's own. */
struct pw_finding {
    const char *kind;                     /* for programs, such as "mpi-wait" */
    const char *title;                    /* up to 56 columns, with no full stop */
    double joules;                        /* at stake: the most that the remedy could touch */
    const char *evidence, *remedy;        /* a sentence or two each, best under 150 columns */
    int rank_count, ranks[PW_MOST_NAMED]; /* those to look at first */
    int node_count;
    const char *nodes[PW_MOST_NAMED];
    struct pw_job_site place; /* the line that it names; its call is NULL if there is none */
    const char *covered_by;   /* the kind of another finding that says the same better, or NULL */
    const char *rank_list;    /* all that it concerns, as "0-5,9"; NULL if it names none */
};

/* Appends a finding if the job has it. */
typedef void pw_rule(const struct pw_job *job, GArray *findings);

/* Gives it the numbers of all its ranks, those to look at first at the start. */
void pw_name_ranks(struct pw_finding *finding, const int *ranks, size_t count);
/* The same, from rows (int) of the job's ranks. */
void pw_name_rank_rows(struct pw_finding *finding, const struct pw_job *job, const GArray *rows);

/* What one rank, node or device adds to a finding. */
struct pw_contribution {
    double joules;
    const char *node;
    const void *row; /* the rule's own */
};

/* Sorts contributions by falling joules, and gives the finding their sum and their nodes. Returns
 * the row of the first, or NULL if there is none. */
const void *pw_add_contributions(struct pw_finding *finding, GArray *contributions);

/* By rank, how many CPUs its OpenMP team has work for. The caller frees the table. */
GHashTable *pw_busy_threads(const GArray *threads);
