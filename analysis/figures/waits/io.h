/* io.h - a job's file I/O and sleep, added up by the place that does it. */
#pragma once

#include "analysis/figures/parts.h"

/* As if it were a site of MPI, without figures. */
struct pw_job_site pw_io_place(const struct pw_job_io_site *site);

/* "fwrite at output.c:41 in save" */
const char *pw_io_label(const struct pw_job_io_site *site, int columns);

struct pw_io_total {
    struct pw_job_io sum; /* its rank is the one that takes longest */
    int rank_count;
    double longest_seconds; /* of that rank */
};

/* For each site, by falling energy and then time. The caller frees them. */
GArray *pw_io_by_site(const struct pw_job *job);
