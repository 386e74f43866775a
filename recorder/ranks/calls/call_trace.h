/* call_trace.h - takes a rank's MPI calls from its page into its graph, in bounded CPU time.
 *
 * A node's ranks share an allowance of calls that are looked at. Beyond it, stretches of calls
 * stand for those that were skipped before them. */
#pragma once

#include "format/live/page.h"
#include "recorder/ranks/calls/call_graph.h"
#include "recorder/state/recording.h"

/* Starts as zero but for the graph's rank. */
struct pw_call_trace {
    uint64_t read_count; /* of the present page's ring */
    double seen_seconds; /* until when its calls are accounted for */
    double spent_calls;  /* of its allowance, as of drained_ns */
    int64_t drained_ns;
    struct pw_call_graph graph;
};

/* The last drain of a page always takes a stretch, since the loop ends there. Returns when it may
 * take more, or 0 if it may now. */
int64_t pw_call_trace_drain(struct pw_call_trace *trace, const struct pw_page *page,
                            const struct pw_moment *now, int node_ranks, bool is_last);
