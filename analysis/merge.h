/* merge.h - adds up a run's folder. Never changes its rank files or spools. */
#ifndef PW_MERGE_H
#define PW_MERGE_H

#include "format/job.h"

/* Uses whatever is sound, and names the rest in the job's warnings. Fails if nothing is. */
struct pw_job *pw_merge(const char *dir, const char *model, struct pw_error *error);

/* Writes DIR/job.h5. */
int pw_merge_save(const struct pw_job *job, const char *dir, struct pw_error *error);

/* The folder's job.h5 if that is up to date, else a new merge, which is saved if the folder allows.
 * With model NULL, whichever the last merge used. */
struct pw_job *pw_merge_if_needed(const char *dir, const char *model, struct pw_error *error);

#endif
