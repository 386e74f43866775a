/* function_totals.h - the source tables of the whole job. */
#pragma once

#include "analysis/symbols/function_index.h"
#include "analysis/symbols/symbols.h"

/* The job keeps the first kind of precise samples that it hears of, and the first reason for none.
 */
void pw_note_precise(struct pw_job *job, const char *kind, const char *reason);

/* phases has the job's row for each of the node's. */
void pw_join_functions(struct pw_function_index *index, const struct pw_job *node_job,
                       const int *phases);

/* Once all nodes are in. symbols may be NULL. Appends to the job's warnings. */
void pw_close_functions(struct pw_function_index *index, struct pw_symbols *symbols);

/* Whether the function's energy is divided among its addresses by precise samples. A few of them,
 * or those of a few ranks, would tell less than the clock's. */
bool pw_is_precise(const struct pw_job_function *function, int64_t precise_samples);

/* The rows (int) of the functions whose own code has time or energy, by falling energy. */
GArray *pw_functions_by_energy(const struct pw_job *job);
