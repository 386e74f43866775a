/* external_total.h - a job's total from elsewhere, such as Slurm's accounting. */
#pragma once

#include "format/job/job.h"

#define PW_EXTERNAL_TOPIC "outside total" /* of a warning that any new total removes */

/* The sources of a total. Slurm's never replaces the user's. */
#define PW_USER_TOTAL "user"
#define PW_SLURM_TOTAL "slurm"

/* One value as sacct prints ConsumedEnergyRaw or ConsumedEnergy, with or without its heading.
 * "none" gives 0. */
int pw_parse_external_total(const char *text, double *joules, struct pw_error *error);

/* Replaces the job's external total; 0 removes it. A job that has only estimates is scaled to it,
 * with all its tables, and gets a warning that says so, and names the origin. */
void pw_set_external_total(struct pw_job *job, double joules, const char *source,
                           const char *origin);

/* Gives a job that was merged anew the total of its earlier merge, which may be NULL. */
void pw_keep_external_total(struct pw_job *job, const struct pw_job *earlier);
