/* steps.h - the runs in and below folders, such as the steps of a batch job, as one whole. */
#pragma once

#include "analysis/report/report.h"

enum { PW_MOST_STEPS = 100000 };

struct pw_step {
    const char *folder, *id, *command, *started, *energy_kind;
    const char *finding; /* the title of its largest; empty if it has none */
    int rank_count, node_count, warning_count;
    bool complete;
    double start_seconds;                            /* after the first step's */
    double seconds, joules, rank_joules, mpi_joules; /* the last is NaN if no MPI was seen */
    double counted_joules; /* its joules, less what an earlier step metered too */
    double overhead_share;
    const char *program;
    const char *batch_job; /* the same for an allocation and its steps; interned */
    bool is_allocation;
};

struct pw_steps {
    const char *dir, *energy_kind;
    GArray *list;     /* struct pw_step, by start */
    GArray *warnings; /* struct pw_warning */
    int node_count, allocation_count;
    bool complete;
    double seconds; /* from the first start to the last end */
    double joules;  /* the sum of counted_joules */
    double overlap_joules, rank_joules;
    struct pw_overhead overhead;
};

/* Whether it holds no run itself, and a folder below it does. */
bool pw_is_folder_of_steps(const char *dir);

/* Merges those that need it, and holds one at a time in memory. A step that cannot be used costs a
 * warning. Fails if none can. */
struct pw_steps *pw_steps_read(const GPtrArray *dirs, const char *model, struct pw_error *error);

void pw_steps_destroy(struct pw_steps *steps);
typedef struct pw_steps pw_steps;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_steps, pw_steps_destroy)

typedef void pw_steps_writer(const struct pw_steps *steps, const struct pw_request *request,
                             FILE *out);

pw_steps_writer pw_steps_text, pw_steps_json, pw_steps_html, pw_steps_csv, pw_steps_prometheus;
