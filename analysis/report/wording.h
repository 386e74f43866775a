/* wording.h - quantities and names as the text report and the summary print them.
 *
 * Results are interned, so several can go into one printf. */
#ifndef PW_WORDING_H
#define PW_WORDING_H

#include "format/job.h"

/* Three digits and an SI prefix: "12.3 kJ". */
const char *pw_si(double value, const char *unit);
const char *pw_duration(double seconds);
const char *pw_plural(int64_t count, const char *noun);
double pw_percent(double part, double whole);

/* With whatever could steer a terminal replaced. */
const char *pw_printable(const char *text);

/* Printable, and padded or cut to this many columns. A cut keeps the end. */
const char *pw_fitted(const char *text, int columns);

const char *pw_phase_name(const struct pw_job *job, const struct pw_job_phase *phase);

/* The rows (int) of the job's phases or ranks, by falling energy. The caller frees them. */
GArray *pw_phases_by_energy(const struct pw_job *job);
GArray *pw_ranks_by_energy(const struct pw_job *job);

/* One line each. */
const char *pw_total_line(const struct pw_job *job);
const char *pw_mpi_line(const struct pw_job *job);
const char *pw_spread_line(const struct pw_job *job);

#endif
