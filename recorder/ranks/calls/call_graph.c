#include "recorder/ranks/calls/call_graph.h"

#include "common/hash.h"
#include "recorder/ranks/calls/call_names.h"

enum {
    RECURRING = 4,
    EVEN_DIVISOR = 8, /* two periods within an eighth of each other are even */
};

static uint16_t *find_slot(struct pw_call_graph *graph, int32_t from, int32_t to)
{
    for (size_t at = pw_hash_number((uint64_t)from << 32 | (uint32_t)to);; at++) {
        uint16_t *slot = &graph->slots[at % G_N_ELEMENTS(graph->slots)];
        if (!*slot)
            return slot;
        const struct pw_edge *edge = PW_ROW(struct pw_edge, graph->rank->edges, *slot - 1);
        if (edge->from_site == from && edge->to_site == to)
            return slot;
    }
}

/* A long set-up must not crowd out the loop, so its oldest one-off edges make room. */
static bool make_room(struct pw_call_graph *graph)
{
    GArray *edges = graph->rank->edges;
    guint kept = 0;
    for (guint i = 0; i < edges->len; i++) {
        struct pw_edge *edge = PW_ROW(struct pw_edge, edges, i);
        if (edge->count >= RECURRING || i - kept >= PW_MAX_EDGES / 8)
            *PW_ROW(struct pw_edge, edges, kept++) = *edge;
    }
    g_array_set_size(edges, kept);
    memset(graph->slots, 0, sizeof graph->slots);
    for (guint i = 0; i < kept; i++) {
        const struct pw_edge *edge = PW_ROW(struct pw_edge, edges, i);
        *find_slot(graph, edge->from_site, edge->to_site) = (uint16_t)(i + 1);
    }
    return kept < PW_MAX_EDGES;
}

static struct pw_edge *find_edge(struct pw_call_graph *graph, int32_t from, int32_t to,
                                 double seconds)
{
    GArray *edges = graph->rank->edges;
    uint16_t *slot = find_slot(graph, from, to);
    if (!*slot && edges->len == PW_MAX_EDGES) {
        if (graph->is_full || !make_room(graph)) {
            graph->is_full = true;
            return NULL;
        }
        slot = find_slot(graph, from, to);
    }
    if (!*slot) {
        PW_APPEND(edges, struct pw_edge, .from_site = from, .to_site = to, .first_seconds = seconds,
                  .stride = 1, .call = pw_call_name(pw_trace_call((uint32_t)to)));
        *slot = (uint16_t)edges->len;
    }
    return PW_ROW(struct pw_edge, edges, *slot - 1);
}

/* Most calls follow the same one as last time. */
static inline struct pw_edge *next_edge(struct pw_call_graph *graph, int32_t to, double seconds)
{
    const GArray *edges = graph->rank->edges;
    int32_t from = (int32_t)graph->last_site;
    guint last = graph->last_row;
    guint row = last < edges->len ? PW_ROW(struct pw_edge, edges, last)->next_row : edges->len;
    struct pw_edge *edge = row < edges->len ? PW_ROW(struct pw_edge, edges, row) : NULL;
    if (!edge || edge->from_site != from || edge->to_site != to) {
        if (!(edge = find_edge(graph, from, to, seconds)))
            return NULL;
        row = (guint)(edge - PW_ROW(struct pw_edge, edges, 0));
        if (last < edges->len)
            PW_ROW(struct pw_edge, edges, last)->next_row = (uint16_t)row;
    }
    graph->last_row = (uint16_t)row;
    return edge;
}

static void add_checkpoint(struct pw_edge *edge, double seconds)
{
    if (edge->checkpoint_count == PW_CHECKPOINTS) {
        for (size_t i = 0; i < PW_CHECKPOINTS; i++)
            edge->checkpoint_seconds[i] =
                i < PW_CHECKPOINTS / 2 ? edge->checkpoint_seconds[2 * i] : 0;
        edge->stride *= 2;
        edge->checkpoint_count /= 2;
    }
    edge->checkpoint_seconds[edge->checkpoint_count++] = (float)seconds;
}

/* Counted in calls, which neither load nor noise can change. A period across a gap is not known, so
 * the passage counts as most others have. */
static inline void note_period(const struct pw_call_graph *graph, struct pw_edge *edge)
{
    int64_t call_number = graph->rank->calls_traced + graph->rank->calls_skipped;
    int64_t period = edge->last_call_number < graph->resumed_call_number
                         ? 0
                         : call_number - edge->last_call_number;
    if (edge->count >= 2)
        edge->uneven_count +=
            period && edge->last_period
                ? ABS(period - edge->last_period) * EVEN_DIVISOR > MAX(period, edge->last_period)
                : 2 * edge->uneven_count > edge->count - 2;
    edge->last_call_number = call_number;
    edge->last_period = period;
}

static inline void add_passage(struct pw_edge *edge, double seconds, double gap_seconds)
{
    /* Class k ends at 4^k steps of 2 microseconds. */
    guint steps = (guint)MIN(gap_seconds * 5e5, 1e9);
    guint class = MIN(g_bit_storage(2 * steps + 1) / 2, PW_GAP_CLASSES - 1);
    edge->gap_count[class]++;
    edge->gap_seconds[class] += gap_seconds;
    edge->count++;
    edge->last_seconds = seconds;
    while (G_UNLIKELY(edge->checkpoint_count * edge->stride < pw_edge_passages(edge)))
        add_checkpoint(edge, seconds);
}

void pw_call_graph_add(struct pw_call_graph *graph, uint32_t site, double seconds,
                       double gap_seconds)
{
    struct pw_edge *edge = graph->has_gap ? NULL : next_edge(graph, (int32_t)site, seconds);
    if (edge) {
        if (edge->count > 0 && graph->rank->calls_traced < graph->stretch_end)
            edge->skipped_count = (int64_t)(edge->skipped += graph->skipped_per_call);
        note_period(graph, edge);
        add_passage(edge, seconds, gap_seconds);
    }
    graph->rank->calls_traced++;
    graph->last_site = site;
    graph->has_gap = false;
}

/* The first call after them follows an unknown site, so its edge is as good as skipped. */
void pw_call_graph_skip(struct pw_call_graph *graph, int64_t calls, int64_t stretch_calls)
{
    struct pw_rank *rank = graph->rank;
    rank->calls_skipped += calls;
    graph->has_gap = true;
    graph->resumed_call_number = rank->calls_traced + rank->calls_skipped;
    graph->stretch_end = rank->calls_traced + stretch_calls;
    graph->skipped_per_call = (double)(calls + 1) / (double)(stretch_calls - 1);
}
