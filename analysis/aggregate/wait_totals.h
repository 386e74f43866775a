/* wait_totals.h - the file I/O, sleep and waiting of the whole job. */
#pragma once

#include "analysis/aggregate/site_totals.h"
#include "analysis/attribute/node_result.h"
#include "analysis/attribute/rows/job_index.h"

struct pw_wait_totals;

struct pw_wait_totals *pw_wait_totals_create(struct pw_job *job);

/* Once the node's other tables have been added to the job, of which it is the last. */
void pw_wait_totals_add(struct pw_wait_totals *totals, struct pw_job_index *index,
                        const struct pw_site_totals *sites, const struct pw_node_result *result);

/* Once the job's sites are complete. Frees the totals. */
void pw_wait_totals_finish(struct pw_wait_totals *totals);
