/* rank_file.h - rank-N.h5: one rank's part of a node's record.
 *
 * Each file repeats the node's facts and energy timeline, so any one of them gives the node's
 * total. The sockets' raw intervals are large, and are stored with the node's lowest rank only. */
#pragma once

#include "format/hdf5/h5.h"
#include "format/record/record.h"

#define PW_RANK_FORMAT "pwrwrap rank"

/* Enough to sort files into runs and nodes without reading their tables. */
struct pw_rank_label {
    const char *run_id, *name; /* of the node */
    int64_t started_unix_ns;
    int32_t rank;
};

/* Writes a file in dir for each rank of the record, and waits until all are on the disk. */
int pw_rank_files_write(const struct pw_record *record, const char *dir, struct pw_error *error);

/* The same, with so many processes. The caller must have no other thread. */
int pw_rank_files_write_in_parallel(const struct pw_record *record, const char *dir,
                                    int process_count, struct pw_error *error);

/* Sets node_ranks, of int32_t, to all ranks of the file's node; an older file gives none. The
 * errors of this and the next do not name the file. */
int pw_rank_file_label(const char *path, struct pw_rank_label *label, GArray *node_ranks,
                       struct pw_error *error);

/* Adds the file's rank to *record, which it creates if that is NULL. A failure changes nothing.
 * The file must have the expected label, unless that is NULL. */
int pw_rank_file_read(const char *path, const struct pw_rank_label *expected,
                      struct pw_record **record, struct pw_error *error);

/* The same for a group that is laid out as a rank file is, but with a group for each rank. With
 * rank -1, only the node is read. */
bool pw_rank_group_read(hid_t home, int rank, struct pw_record **record);
bool pw_rank_groups_write(hid_t home, const struct pw_record *record);
const char *pw_rank_group_name(int rank);

/* All of the label but its rank, in either layout. node_ranks may be NULL. */
bool pw_node_label_read(hid_t home, struct pw_rank_label *label, GArray *node_ranks);
