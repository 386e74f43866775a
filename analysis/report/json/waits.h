/* waits.h - waiting, file I/O and sleep as objects of the JSON report. */
#pragma once

#include "analysis/figures/waits/io.h"
#include "analysis/report/json/objects.h"

/* A site's waits_for. causes is its entry of pw_causes_by_site, which this may shorten. */
json_t *pw_waits_for_json(const struct pw_job *job, GArray *causes);

/* How the waiting was sampled; null if it was not. */
json_t *pw_waiting_json(const struct pw_job *job);

/* Adds what the rank has waited, and made others wait. */
void pw_json_set_rank_waits(json_t *object, const struct pw_job *job, int rank);

json_t *pw_io_part_json(const struct pw_job *job, const struct pw_job_io *part);

/* A place that does file I/O or sleeps, and a list of all of them. */
json_t *pw_io_total_json(const struct pw_job *job, const struct pw_io_total *total);
json_t *pw_io_json(const struct pw_job *job);
