/* merge_tasks.h - the parallel steps of a merge: labelling fragments and attributing nodes. */
#pragma once

#include "analysis/aggregate/aggregate.h"
#include "analysis/load/fragments.h"
#include "analysis/merge/work_queue.h"

/* The settings of a merge, which are the same in each of its processes. */
struct pw_worker {
    const char *dir, *model;
    const struct pw_work_queue *queue; /* without one, it starts processes of its own */
    struct pw_symbols *symbols;        /* NULL to leave functions out */
    int most_processes; /* then, with this one; 0 for as many as the machine affords */
};

/* Returns the fragments with their run and node filled in. */
GArray *pw_label_fragments(const struct pw_worker *worker, const GArray *fragments);

struct pw_merged_nodes {
    GArray *fragments; /* marked as used, or with their problem */
    int node_count;
    unsigned long checksum; /* of the nodes' results */
};

/* Reads and fits the nodes of sorted fragments, and adds them to the aggregate in that order.
 * Without one it only takes their checksum. The caller frees the result's fragments. */
struct pw_merged_nodes pw_attribute_nodes(const struct pw_worker *worker, const GArray *fragments,
                                          struct pw_aggregate *aggregate);

/* What the processes other than the first do meanwhile. */
void pw_serve_merge(const struct pw_worker *worker);
