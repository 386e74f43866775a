/* inputs.h - what a run's folder holds: rank files, node files, and the spools of nodes that did
 * not finish. */
#pragma once

#include "format/record/folder/run_folder.h"

struct pw_input {
    const char *name;
    int rank; /* -1 for a spool or a node file */
    int64_t size;
};

struct pw_inputs {
    GArray *files; /* spools first, then node files, then by rank */
    int spool_count;
    const char *fingerprint; /* of the files */
};

int pw_inputs_list(const char *dir, struct pw_inputs *inputs, struct pw_error *error);
void pw_inputs_clear(struct pw_inputs *inputs);
typedef struct pw_inputs pw_inputs;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pw_inputs, pw_inputs_clear)

/* Changes when a file comes, goes or changes its size, and when a release adds to job.h5. */
const char *pw_fingerprint_of(const GArray *files);

/* Gives recorders that seem alive a few seconds to turn their spools into files. */
void pw_wait_for_recorders(const char *dir);
