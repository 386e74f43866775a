/* site_index.h - finds the rows of a job's sites and sizes, and adds those that are new. */
#pragma once

#include "format/job/job.h"

struct pw_site_index {
    struct pw_job *job;
    GHashTable *sites, *places, *sizes;
};

void pw_site_index_init(struct pw_site_index *index, struct pw_job *job);
void pw_site_index_clear(struct pw_site_index *index);

/* The row of the site with that call and name. None of its figures are taken. */
int pw_site_row(struct pw_site_index *index, const struct pw_job_site *name);

/* For an address with that call: where it is kept. A place that is new has -1 as its site. */
struct pw_job_site_place *pw_site_place_of(struct pw_site_index *index, const char *call,
                                           const struct pw_site_module *module, int64_t offset);

void pw_add_site_size(struct pw_site_index *index, const struct pw_job_site_size *size);
