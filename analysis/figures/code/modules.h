/* modules.h - the energy of the program and of each library, summed from their functions. */
#pragma once

#include "format/job/job.h"

/* Files of one name count as one. What is no code, such as "(off CPU)", has a row of its own, so
 * that the rows add up to the ranks' energy. */
struct pw_module_row {
    const char *name;
    const char *path;  /* empty if it is no file */
    const char *names; /* what was known: "lines", "names" or "offsets"; empty if it is no file */
    bool is_code;
    int function_count; /* of those with samples */
    int64_t samples;
    double seconds, joules, joules_error;
    double total_joules; /* with all that it calls; NaN for some ranks, as stacks are of all */
};

/* Those with time or energy of their own, or of their callees, by falling energy. */
GArray *pw_module_rows(const struct pw_job *job);
