/* clocks.h - how far the nodes' times of day differ, by the collectives that all have noted.
 *
 * No rank leaves such a collective before all have entered it, and all leave at nearly the same
 * time. */
#pragma once

#include "analysis/waits/evidence.h"

/* Each different offset costs a pass over all snapshots, so similar ones are made equal. */
enum { PW_MOST_CLOCKS = 8 };

struct pw_clocks {
    int count;
    int64_t offsets_ns[PW_MOST_CLOCKS]; /* by which each is ahead of the first node's */
    int *of_node;
    double error_seconds; /* that may remain between two nodes */
    bool are_compared;    /* else that is an assumption */
};

struct pw_clocks pw_compare_clocks(const struct pw_wait_evidence *evidence, int node_count);
void pw_clocks_clear(struct pw_clocks *clocks);
