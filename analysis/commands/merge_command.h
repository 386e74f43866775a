/* merge_command.h - what pwrwrap-merge and its MPI build have in common. */
#pragma once

#include "analysis/merge/merge.h"
#include "format/live/link.h"

/* Exits after --help and --version, and on a mistake. Leaves argv as it is. */
struct pw_merge_options pw_parse_merge_command(char *const *argv);

/* Merges, prints the outcome and returns the exit status. queue may be NULL. */
int pw_run_merge_command(const struct pw_merge_options *options, const struct pw_work_queue *queue);

/* For a merge that the launch's other ranks take no part in. They may need the other cores. */
int pw_run_merge_on_each_rank(struct pw_merge_options options, const struct pw_launch *launch);

/* For the processes of a launch that cannot work together: the first merges, and says why. */
int pw_run_merge_on_first_rank(const struct pw_merge_options *options,
                               const struct pw_launch *launch, const char *why);
