/* site_totals.h - adds up the call sites and partners of a job's nodes. */
#pragma once

#include "format/job/job.h"

struct pw_site_totals;

struct pw_site_totals *pw_site_totals_create(struct pw_job *job);

/* Once the node is the job's last. */
void pw_site_totals_add(struct pw_site_totals *totals, const struct pw_job *node_job);

/* The job's row for a site of the node that was added last. It never moves. */
int pw_site_totals_row(const struct pw_site_totals *totals, int node_row);

/* Frees the totals. */
void pw_site_totals_finish(struct pw_site_totals *totals);
