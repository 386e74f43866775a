/* report.h - functions, lines and threads in each kind of report. */
#ifndef PW_SOURCE_REPORT_H
#define PW_SOURCE_REPORT_H

#include "format/job.h"

#include <jansson.h>
#include <stdio.h>

/* A blank line, a heading and up to `top` rows of 80 columns; nothing if there are none. */
void pw_text_functions(const struct pw_job *job, int top, GString *out);
void pw_text_lines(const struct pw_job *job, int top, GString *out);
void pw_text_threads(const struct pw_job *job, int top, GString *out);

/* NULL for a job that was not sampled. */
json_t *pw_json_sampling(const struct pw_job *job);
json_t *pw_json_functions(const struct pw_job *job);
json_t *pw_json_rank_functions(const struct pw_job *job, const struct pw_job_rank *rank);
json_t *pw_json_rank_threads(const struct pw_job *job, const struct pw_job_rank *rank);

/* What web/source.js shows; NULL for a job that was not sampled. */
json_t *pw_source_page_data(const struct pw_job *job);

/* A line for each stack, with its microjoules. Without samples, the stacks are the phases. */
void pw_report_folded(const struct pw_job *job, FILE *out);

/* Appends struct pw_finding. */
void pw_find_thread_imbalance(const struct pw_job *job, GArray *findings);

static inline double pw_work_seconds(const struct pw_job_thread *thread)
{
    return MAX(thread->seconds - thread->mpi_seconds - thread->spin_seconds, 0);
}

#endif
