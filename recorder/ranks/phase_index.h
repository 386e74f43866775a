/* phase_index.h - gives each region and phase of a rank its row in the record, once. */
#pragma once

#include "format/live/page.h"
#include "format/record/record.h"
#include "format/schema/numbering.h"

struct pw_phase_index {
    struct pw_rank *rank;
    GHashTable *node_keys; /* borrowed: shared by the ranks of the node */
    GHashTable *regions, *phases, *work;
    GArray *region_keys;
};

void pw_phase_index_init(struct pw_phase_index *index, struct pw_rank *rank, GHashTable *node_keys);

/* parent and region are rows, or -1 for none. */
int pw_index_region(struct pw_phase_index *index, int parent, const char *name);
int pw_index_phase(struct pw_phase_index *index, int region, enum pw_call call);

/* The phase of time that no thread has marked. */
int pw_index_unmarked(struct pw_phase_index *index, enum pw_stage stage, bool paused);

/* Adds to the rank's row for that phase, which may be -1, and unit. */
void pw_index_work(struct pw_phase_index *index, int phase, const char *unit, double amount);
