/* folders.h - which folder a job's runs go to. */
#pragma once

#define PW_DEFAULT_STEPS_PATTERN "pwrwrap-%j"

/* NULL if it is unset or empty. */
const char *pw_variable_in(char *const *environment, const char *name);

/* A pattern as for sbatch --output, with the values of the job's environment. The path is made
 * absolute, since a script may change its folder between steps. The caller frees it. */
char *pw_expand_folder(const char *pattern, char *const *environment, const char *here);
