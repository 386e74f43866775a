/* by_rank.h - what each rank has of each phase, kernel or other item, so that the page can narrow
 * either by the other.
 *
 * The result is data.by_rank[kind]: {all, items, has_rest}. `all` and each item have a column
 * (columns.h) for each figure, with a value for each row of ranks (rank_runs.h). The items are the
 * first of the page's list of that kind. With has_rest, `all` includes more than they do. */
#pragma once

#include "format/job/job.h"

#include <jansson.h>

struct pw_by_rank;

/* item_count is the length of the page's list, which has the largest first. `figures` are the keys
 * of its rows that add up, "joules" among them. They end with NULL, and must outlive the table. */
struct pw_by_rank *pw_by_rank_create(const struct pw_job *job, guint item_count,
                                     const char *const *figures);

/* `rank` is a rank's number, and `item` a place in the list, or -1. Has a value for each figure. */
void pw_by_rank_add(struct pw_by_rank *table, int rank, int item, const double *values);

/* Puts it into the page's data, and frees it. */
void pw_by_rank_finish(struct pw_by_rank *table, json_t *data, const char *kind);

/* Drops the smallest items of the largest tables until the data has at most so many bytes, or no
 * item is left. */
void pw_by_rank_fit(json_t *data, size_t bytes);
