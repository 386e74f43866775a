/* merge.h - adds up a run's folder. Never changes its spools, and its rank files only to prune. */
#pragma once

#include "analysis/merge/store.h"

/* Uses whatever is sound, and names the rest in the job's warnings. Fails if nothing is. It saves
 * nothing, takes nothing from an earlier merge, leaves functions out, and starts no process. */
struct pw_job *pw_merge(const char *dir, const char *model, struct pw_error *error);

/* The folder's job.h5 if that is up to date, else a new merge, which is saved if the folder allows.
 * With model NULL it is that of the last merge, with a warning if that is not the fitted one.
 * A job.h5 of an older version of the model is used only if its raw data is gone. */
struct pw_job *pw_merge_if_needed(const char *dir, const char *model, struct pw_error *error);

/* The same with the model of the last merge, but it saves nothing, waits for no recorder and starts
 * no process. */
struct pw_job *pw_merge_read_only(const char *dir, struct pw_error *error);

struct pw_merge_options {
    const char *dir, *model;
    bool prune;
    bool sets_external_total; /* else that of the last merge stays */
    double external_joules;
    char **power_logs; /* for the command to take in before it merges; may be NULL */
    GTimeZone *log_zone;
    struct pw_symbol_options symbols;
    int most_processes; /* without a queue; 0 for as many as the machine affords */
};

/* Merges anew and writes job.h5. queue may be NULL; its other processes call pw_merge_assist
 * with the same options, which returns when the merge is over. */
struct pw_job *pw_merge_and_save(const struct pw_merge_options *options,
                                 const struct pw_work_queue *queue, struct pw_pruned *pruned,
                                 struct pw_error *error);
void pw_merge_assist(const struct pw_merge_options *options, const struct pw_work_queue *queue);
