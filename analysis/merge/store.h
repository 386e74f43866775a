/* store.h - replaces a run's job.h5, and prunes its folder. No failure here costs raw data. */
#pragma once

#include "analysis/merge/merge_tasks.h"

/* Tells one file from another that has taken its place. All zero if there is none. */
struct pw_file_stamp {
    int64_t inode, size, modified_ns;
};

struct pw_file_stamp pw_job_file_stamp(const char *dir);

/* A merge's result, and where it came from. */
struct pw_merged {
    struct pw_job *job;
    struct pw_inputs inputs;
    struct pw_merged_nodes attributed;
    GArray *left_out;              /* the fragments that have a problem */
    struct pw_file_stamp replaces; /* job.h5 as it was when the merge began */
};

/* The new job.h5 has the raw records if asked to, or if the old one had. */
int pw_store(const char *dir, const struct pw_merged *merged, bool with_records,
             struct pw_error *error);

struct pw_pruned {
    int file_count, node_file_count; /* the latter are among the former */
    int64_t bytes;
};

/* Stores the job with its raw records, reads and fits them again from job.h5, and only if all comes
 * out the same removes the rank files that went into it. */
int pw_store_and_prune(const struct pw_worker *worker, const struct pw_merged *merged,
                       struct pw_pruned *pruned, struct pw_error *error);
