/* call_graph.h - condenses a rank's trace of MPI calls into edges between call sites, from which
 * the analysis finds the main loop. Memory and CPU time are both bounded. */
#pragma once

#include "recorder/ranks/page_reader.h"

enum { PW_MAX_EDGES = 512 };

/* Starts as zero but for rank. */
struct pw_call_graph {
    struct pw_rank *rank;
    uint64_t read_count; /* of the present page's trace */
    uint32_t last_site;
    uint16_t last_row; /* of the edge that led there; a hint only */
    bool has_gap;      /* calls were skipped since last_site */
    bool is_full;
    int64_t resumed_call_number; /* after the latest gap */
    double seen_seconds;         /* until when its calls are accounted for */
    double skipped_per_call;     /* for how many more each call of the present stretch stands */
    double spent_calls;          /* of its allowance, as of drained_ns */
    int64_t drained_ns;
    uint16_t slots[4 * PW_MAX_EDGES]; /* an edge's row plus 1 */
};

/* A node's ranks share an allowance of calls that are looked at. Beyond it, stretches of calls
 * stand for those that were skipped before them. The last drain of a page always takes one, since
 * the loop ends there. Returns when it may take more, or 0 if it may now. */
int64_t pw_call_graph_drain(struct pw_call_graph *graph, const struct pw_page *page,
                            const struct pw_moment *now, int node_ranks, bool is_last);

/* One call, at `seconds`, made gap_seconds after the last returned. */
void pw_call_graph_add(struct pw_call_graph *graph, uint32_t site, double seconds,
                       double gap_seconds);
