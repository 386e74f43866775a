/* precise.h - samples that name the exact instruction: AMD's IBS and Intel's PEBS.
 *
 * They are taken beside the clock's, and only divide a function's energy among its instructions.
 * They count cycles and not time, and their registers do not fit the stack that comes with them. */
#pragma once

#include "recorder/stacks/sample_events.h"

struct pw_precise {
    const char *kind;   /* "ibs", "pebs" or empty */
    const char *reason; /* why it is empty */
};

/* Appends the events that the kernel grants, for about hz samples in a second of work. */
struct pw_precise pw_add_precise_events(GArray *events, int root_fd, double hz);

/* From perf's data source. -1 unless it is that of a load whose level is known. */
int pw_load_level_of(uint64_t data_source);
