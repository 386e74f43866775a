/* call_graph.h - condenses a rank's trace of MPI calls into edges between call sites, from which
 * the analysis finds the main loop. Its memory is bounded. */
#pragma once

#include "format/record/record.h"

enum { PW_MAX_EDGES = 512 };

/* Starts as zero but for rank. */
struct pw_call_graph {
    struct pw_rank *rank;
    uint32_t last_site;
    uint16_t last_row; /* of the edge that led there; a hint only */
    bool has_gap;      /* calls were skipped since last_site */
    bool is_full;
    int64_t resumed_call_number; /* after the latest gap */
    int64_t stretch_end; /* until so many calls are traced, each stands for skipped_per_call more */
    double skipped_per_call;
    uint16_t slots[4 * PW_MAX_EDGES]; /* an edge's row plus 1 */
};

/* One call, at `seconds`, made gap_seconds after the last returned. */
void pw_call_graph_add(struct pw_call_graph *graph, uint32_t site, double seconds,
                       double gap_seconds);

/* So many calls are not looked at. The next stretch_calls, at least two, stand for them too. */
void pw_call_graph_skip(struct pw_call_graph *graph, int64_t calls, int64_t stretch_calls);
