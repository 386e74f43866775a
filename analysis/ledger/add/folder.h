/* folder.h - a run's folder as the ledger finds it: whose it is, and whether it has changed. */
#pragma once

#include "analysis/load/run_tree.h"

#include <stdint.h>
#include <sys/types.h>

struct pw_ledger_folder {
    char *path;
    dev_t device;
    ino_t inode;
    uid_t owner;   /* of its files */
    uid_t reader;  /* as whom root reads them */
    int64_t stamp; /* changes with any of the files */
};

/* Fails if the files are not all plain ones, or if they leave in doubt whose they are. The caller
 * frees the path. */
int pw_inspect_folder(const struct pw_found_run *run, struct pw_ledger_folder *folder,
                      struct pw_error *error);
