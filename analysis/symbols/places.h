/* places.h - what follows from the figures of the job's addresses, once all nodes are in. */
#pragma once

#include "analysis/symbols/function_index.h"

/* Whether the function's energy is divided among its addresses by precise samples. A few of them,
 * or those of a few ranks, would tell less than the clock's. */
bool pw_is_precise(const struct pw_job_function *function, int64_t precise_samples);

/* Divides it so, and then adds the addresses up into lines. */
void pw_close_places(struct pw_function_index *index);
