/* functions.h - sampled code as JSON: modules, functions, their lines, and threads. */
#pragma once

#include "analysis/report/json/assembly.h"
#include "analysis/report/json/roofline.h"

/* NULL for a job that was not sampled. */
json_t *pw_json_sampling(const struct pw_job *job);
json_t *pw_json_modules(const struct pw_job *job);
json_t *pw_json_functions(const struct pw_job *job, const struct pw_roofline *roofline);
json_t *pw_json_rank_functions(const struct pw_job *job, const struct pw_job_rank *rank);
json_t *pw_json_rank_threads(const struct pw_job *job, const struct pw_job_rank *rank);

/* The largest, with no lines yet. `objects` gets each by its row; the rest of it is left alone. */
json_t *pw_list_functions(const struct pw_job *job, guint limit, json_t **objects);

/* The whole document for --function. */
void pw_write_function_json(const struct pw_function_view *view, FILE *out);

pw_row_to_json pw_thread_json;
