/* fragments.h - finds out which data of a run's folder belongs to which node, and reads it.
 *
 * Arrays here hold struct pw_fragment. What goes wrong with one is put in its `problem`. */
#pragma once

#include "analysis/load/inputs.h"
#include "format/job/archive.h"

/* The inputs, still without their run and node, and then the records in job.h5. */
GArray *pw_fragments_list(const char *dir, const struct pw_inputs *inputs, struct pw_error *error);

/* Finds out which run and node each is of. */
void pw_fragments_label(const char *dir, GArray *fragments);

/* Moves those with a problem, which includes being of another run, to left_out, and sorts the rest
 * by node. */
void pw_fragments_sort(const char *dir, GArray *fragments, GArray *left_out);

/* The record of one node, or NULL if nothing is of use. Marks the fragments that went into it. */
struct pw_record *pw_fragments_read(const char *dir, struct pw_fragment *fragments, guint count);

/* Such as "rank-3.h5 is left out: it is damaged". */
const char *pw_fragment_loss(const struct pw_fragment *fragment);

/* Visits each node whose raw record is in the folder, one at a time. */
int pw_each_record(const char *dir, const char *activity,
                   void (*visit)(const struct pw_record *record, void *context), void *context,
                   struct pw_error *error);
