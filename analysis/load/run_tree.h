/* run_tree.h - finds the folders that hold runs, at any depth below a folder. */
#pragma once

#include "common/error.h"

#include <glib.h>
#include <stdbool.h>

/* It is valid only during the visit. */
struct pw_found_run {
    const char *path; /* the top folder as it was given, and the way from there */
    int dir_fd;
    const GPtrArray *files; /* the names of its rank files, node files, spools and job.h5 */
};

struct pw_tree_walk {
    bool (*visit)(const struct pw_found_run *run, void *context); /* false ends the walk */
    void (*skip)(const char *path, const char *reason, void *context);
    void *context;
    bool visits_links; /* those that lead straight to a run; the walk never goes on through one */
};

/* Visits dir too if it holds a run, and then its subfolders by name. Fails only if dir itself
 * cannot be read. */
int pw_walk_runs(const char *dir, const struct pw_tree_walk *walk, struct pw_error *error);
