/* sites.h - the JSON of call sites and of the matrices of partners. */
#pragma once

#include "analysis/report/json/stream.h"

/* What names a site; and that with its figures. */
json_t *pw_site_name_json(const struct pw_job_site *site);
json_t *pw_site_json(const struct pw_job *job, int row);

/* The keys sites, rank_matrix and node_matrix. */
void pw_stream_sites(struct pw_json_stream *stream, const struct pw_job *job);

/* By the job's row, a site's place in the list `sites`. The caller frees it. */
int *pw_site_positions(const struct pw_job *job);
json_t *pw_json_rank_sites(const struct pw_job *job, const int *positions, int rank);
