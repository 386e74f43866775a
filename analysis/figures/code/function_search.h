/* function_search.h - finds the function that a user has named. */
#pragma once

#include "format/job/job.h"

/* Returns its row, or -1 with a message that says what could be meant. The name may lack its
 * parameters, its scope or Fortran's underscore, differ in case, or be only a part. Of functions
 * whose whole names are the same, it is the one with the most energy. */
int pw_find_function(const struct pw_job *job, const char *name, struct pw_error *error);
