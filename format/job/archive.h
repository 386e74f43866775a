/* archive.h - the raw records that a pruned run keeps in its job.h5.
 *
 * Each node has a group with `run` and `node` as in a rank file, and a group for each rank. */
#pragma once

#include "format/hdf5/rank_file.h"
#include "format/record/folder/run_folder.h"

/* Where a piece of a node's record is stored: the data of one rank, or that of all. */
struct pw_fragment {
    const char *file; /* in the run's folder: a rank file, a node file, a spool or job.h5 */
    int32_t rank;     /* -1 for a whole node, and for a node that has no rank */
    int32_t record;   /* which group of job.h5; -1 in other files */
    const char *run_id, *node;
    int64_t started_unix_ns;
    const char *problem; /* why it is of no use, or a part of a used node file; else empty */
    int32_t lowest_rank; /* of a whole node; PW_MAX_RANKS if it has none */
    int32_t used;        /* it has been read into its node's record */
};

extern const struct pw_schema pw_fragment_schema;

static inline bool pw_is_archived(const struct pw_fragment *fragment)
{
    return fragment->record >= 0;
}

/* A spool or a node file. */
static inline bool pw_is_whole_node(const struct pw_fragment *fragment)
{
    return fragment->rank < 0 && !pw_is_archived(fragment);
}

static inline bool pw_is_spool(const struct pw_fragment *fragment)
{
    return pw_is_whole_node(fragment) && pw_is_spool_name(fragment->file);
}

static inline bool pw_is_node_file(const struct pw_fragment *fragment)
{
    return pw_is_whole_node(fragment) && !pw_is_spool(fragment);
}

/* How many fragments, from this one on, are of one node's recording. */
guint pw_fragments_of_node(const GArray *fragments, guint first);

/* In sorted fragments. */
guint pw_node_count(const GArray *fragments);

/* Appends what the job file holds, which is nothing unless it is a readable file with records.
 * Fails if it has records that cannot be listed. */
int pw_archive_list(const char *path, GArray *fragments, struct pw_error *error);

/* As pw_rank_file_read. */
int pw_archive_read(const char *path, const struct pw_fragment *fragment, struct pw_record **record,
                    struct pw_error *error);

/* Copies the used fragments from the folder to a job file that has no records yet. Those of a node
 * must be neighbours. It shows a progress bar. */
int pw_archive_write(const char *path, const char *dir, const GArray *fragments,
                     struct pw_error *error);
