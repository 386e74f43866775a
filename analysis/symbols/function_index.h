/* function_index.h - finds the rows of a job's source tables, and adds those that are new.
 *
 * Each takes a row whose figures are added to what the job has. */
#pragma once

#include "analysis/symbols/location.h"
#include "format/job/job.h"

struct pw_function_index {
    struct pw_job *job;
    GHashTable *rows;
};

void pw_function_index_init(struct pw_function_index *index, struct pw_job *job);
void pw_function_index_clear(struct pw_function_index *index);

int pw_add_module(struct pw_function_index *index, const struct pw_job_module *module);
int pw_add_function(struct pw_function_index *index, const struct pw_job_function *function);
int pw_add_frame(struct pw_function_index *index, const struct pw_job_frame *frame);
void pw_add_line(struct pw_function_index *index, const struct pw_job_line *line);
void pw_add_phase_function(struct pw_function_index *index, const struct pw_job_share *share);
void pw_add_function_count(struct pw_function_index *index,
                           const struct pw_job_function_count *count);

/* The row of the function at that location of a module, with nothing added. */
int pw_add_function_at(struct pw_function_index *index, const struct pw_location *location,
                       const char *module_path);

/* The rows of one address. If the job has it already, only the figures are added. Returns where the
 * rows are. */
int pw_add_places(struct pw_function_index *index, const struct pw_job_place *places, guint count);

void pw_add_place_figures(struct pw_job_place *sum, const struct pw_job_place *place);

/* The row with the figures of that address, or NULL. */
const struct pw_job_place *pw_find_place(const struct pw_function_index *index, int module,
                                         int64_t offset);

/* How many rows the address has that starts at this one. */
guint pw_count_places(const GArray *places, guint first);

#define PW_OFF_CPU "(off CPU)"
#define PW_NOT_SAMPLED "(not sampled)"

/* A row of kind PW_NO_CODE, with nothing added. */
int pw_no_code_row(struct pw_function_index *index, const char *name);

/* Adds a share, of no code, to its function, its phase and the tree of calls. */
void pw_add_no_code(struct pw_function_index *index, const struct pw_job_share *share);
