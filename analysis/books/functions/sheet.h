/* sheet.h - one rank, while its rows are being written. Shared by posting.c and hits.c. */
#ifndef PW_SHEET_H
#define PW_SHEET_H

#include "analysis/books/functions/posting.h"

/* What a phase's samples are worth. */
struct pw_worth {
    double sample_seconds;
    double scale; /* of the joules that were posted to its functions */
};

struct pw_sheet {
    struct pw_code *code;
    struct pw_job *job;
    const struct pw_rank_code *own;
    const struct pw_rank_rows *rows;
    struct pw_worth *worths;    /* by the rank's phase */
    struct pw_catalogue shares; /* the rank's own, as the phase_functions of a job for that */
    double *sampling_variances; /* by function, for all ranks */
};

/* These need the worths. */
void pw_add_stacks_and_lines(struct pw_sheet *sheet);
void pw_add_threads(struct pw_sheet *sheet);

#endif
