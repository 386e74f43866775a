/* rank_functions.h - one rank, while its rows are being written. Shared by function_rows.c and
 * hits.c. */
#pragma once

#include "analysis/attribute/rows/energy_rows.h"
#include "analysis/symbols/code.h"

/* Turns a phase's samples into time and energy. */
struct pw_sample_scale {
    double sample_seconds;
    double scale; /* for the joules that the splits gave its functions */
};

struct pw_rank_functions {
    struct pw_code *code;
    struct pw_job *job;
    const struct pw_rank_code *own;
    const struct pw_rank_rows *rows;
    struct pw_sample_scale *scales;  /* by the rank's phase */
    struct pw_function_index shares; /* the rank's own, as the phase_functions of a job for that */
};

/* These need the scales. */
void pw_add_stacks_and_places(struct pw_rank_functions *functions);
void pw_add_threads(struct pw_rank_functions *functions);

void pw_add_event_hits(struct pw_rank_functions *functions);
