/* run_folder.h - the names in a run's folder, and how the nodes of a launch claim one. */
#pragma once

#include "format/live/link.h"
#include "format/record/folder/spool.h"

#define PW_JOB_FILE "job.h5"
#define PW_CLAIM_FILE "run-id"

/* The caller frees these. A node's file is named as its spool is. */
char *pw_rank_path(const char *dir, int rank);
char *pw_node_file_path(const char *dir, const char *node);
char *pw_node_file_path_of_spool(const char *spool_path);

/* The rank that a file's name stands for, or -1. */
int pw_rank_of_name(const char *name);
bool pw_is_spool_name(const char *name);
bool pw_is_node_file_name(const char *name);

/* Whether it is the name of a rank file, a node file, a spool or job.h5. */
bool pw_is_data_name(const char *name);

/* Waits until these files (their paths; NULL for none) and the folder's entries are on the disk. */
int pw_sync_folder(const char *dir, const GPtrArray *paths, struct pw_error *error);

/* Whether both ids were made under the same launcher's id. Nodes that claim folders on disks of
 * their own make such ids, but so do later launches that get that id again. */
bool pw_is_same_launch(const char *run_id, const char *other_id);

/* The run that claimed the folder, interned; NULL if none has. */
const char *pw_folder_run_id(const char *dir);

/* The text of a plain file in the folder, for the caller to free. NULL if it is missing, is a link,
 * or is larger than that. */
char *pw_read_run_file(const char *dir, const char *name, int64_t most_bytes);

struct pw_claim {
    char *dir, *spool_path;
    const char *run_id;
    struct pw_spool *spool;
    bool first; /* of the launch's nodes */
    bool moved; /* the folder that was asked for holds another run */
};

/* Claims wanted (empty for the default), or failing that the first free folder named after it and
 * the launch. All nodes of a launch arrive at the same one, with no message between them. */
int pw_claim_folder(const char *wanted, const struct pw_launch *launch, struct pw_claim *claim,
                    struct pw_error *error);

/* True for one caller only, of all nodes. */
bool pw_claim_summary(const char *dir);
