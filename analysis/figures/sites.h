/* sites.h - call sites, sizes and partners as reports show them. Texts are interned. */
#pragma once

#include "format/job/job.h"

/* "halo.c:41", or without a line "solver+0x1a2b". Empty for the pooled sites. */
const char *pw_site_address(const struct pw_job_site *site);

/* "MPI_Recv halo.c:41". The second pads it, or shortens it without losing the call or the line. */
const char *pw_site_name(const struct pw_job_site *site);
const char *pw_fitted_site(const struct pw_job_site *site, int columns);

/* "halo.c:41 in exchange", with the function shortened so that it fits, if that can be done. */
const char *pw_site_place(const struct pw_job_site *site, int columns);

/* "MPI_Recv at halo.c:41 in exchange", likewise. */
const char *pw_site_label(const struct pw_job_site *site, int columns);

/* "8 B", "12.3 kB". */
const char *pw_bytes_text(double bytes);

/* The sizes in a class. The highest is -1 if there is no limit. */
int64_t pw_least_bytes_of(int size_class);
int64_t pw_most_bytes_of(int size_class);

/* "8-15 B", "4-8 KiB". */
const char *pw_size_class_text(int size_class);

/* A site's rows of the job's sizes. */
const struct pw_job_site_size *pw_sizes_of(const struct pw_job *job, int site, guint *count);

/* "12" or "16-31"; "node7" or "node8..node11"; NULL if it is unknown. */
const char *pw_flow_end(const struct pw_job *job, bool is_by_node, int first, int width);

static inline const char *pw_flow_kind(const struct pw_job_flow *flow)
{
    return flow->is_collective ? "collective" : "direct";
}
