/* wording.h - quantities and names as the text report and the summary print them.
 *
 * Results are interned, so several can go into one printf. */
#ifndef PW_WORDING_H
#define PW_WORDING_H

#include "common/escape.h"
#include "format/job.h"

const char *pw_duration(double seconds);
const char *pw_plural(int64_t count, const char *noun);
double pw_percent(double part, double whole);

const char *pw_phase_name(const struct pw_job *job, const struct pw_job_phase *phase);

/* The rows (int) of the job's phases or ranks, by falling energy. The caller frees them. */
GArray *pw_phases_by_energy(const struct pw_job *job);
GArray *pw_ranks_by_energy(const struct pw_job *job);

/* One line each. */
const char *pw_total_line(const struct pw_job *job);
const char *pw_mpi_line(const struct pw_job *job);
const char *pw_spread_line(const struct pw_job *job);

#endif
