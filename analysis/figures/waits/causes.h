/* causes.h - a job's waiting, added up by its place and its cause. */
#pragma once

#include "format/job/job.h"

/* What tells two sums apart. */
enum {
    PW_BY_SITE = 1,
    PW_BY_KIND = 2,
    PW_BY_CAUSE_RANK = 4,
    PW_BY_CAUSE_ACTIVITY = 8, /* its phase, and whether it was in file I/O or asleep */
    PW_BY_WAITING_RANK = 16,
    PW_BY_CAUSE = PW_BY_SITE | PW_BY_KIND | PW_BY_CAUSE_RANK | PW_BY_CAUSE_ACTIVITY,
};

/* Sums of those rows (struct pw_job_wait), the longest first. In what does not tell them apart,
 * each is like the longest of its members. The caller frees them. */
GArray *pw_sum_waits(const struct pw_job *job, const GArray *waits, unsigned keys);

/* By site, an array of its sums by cause; NULL for a site that has none. The caller frees it. */
GPtrArray *pw_causes_by_site(const struct pw_job *job);

/* Replaces those after the first `most` by one of no cause. */
void pw_pool_waits(GArray *waits, guint most);

/* The function in which the cause spends that time, or NULL. For computation, that needs
 * --sample-source, and a rank that spends longer there than the others do. */
const char *pw_cause_function(const struct pw_job *job, const struct pw_job_wait *wait);

/* "late sender" */
const char *pw_wait_kind_text(const char *kind);

/* "step > (file I/O)"; empty if it is unknown. */
const char *pw_cause_phase_name(const struct pw_job *job, const struct pw_job_wait *wait);

/* How finely the waiting was sampled, and how well the clocks agree. */
const char *pw_snapshots_line(const struct pw_job *job);

/* NULL if it has no snapshots. */
const struct pw_job_rank_wait *pw_rank_wait_of(const struct pw_job *job, int rank);
