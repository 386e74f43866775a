/* figures.h - what every kind of report derives from a job. */
#ifndef PW_FIGURES_H
#define PW_FIGURES_H

#include "format/job.h"

enum { PW_CACHE_LEVELS = 3 };

/* The names of a region and those around it, outermost first. The caller frees the array. */
GPtrArray *pw_region_path(const struct pw_job *job, int region);

/* The phase's count of an event; NaN if there is none. */
double pw_count_of(const struct pw_job *job, const struct pw_job_phase *phase, const char *event);

/* NaN without the counters that they need. level starts at 1. */
double pw_instructions_per_cycle(const struct pw_job *job, const struct pw_job_phase *phase);
double pw_cache_hit_rate(const struct pw_job *job, const struct pw_job_phase *phase, int level);

#endif
