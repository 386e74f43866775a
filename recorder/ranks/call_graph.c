#include "recorder/ranks/call_graph.h"

#include "common/clock.h"
#include "common/hash.h"
#include "recorder/ranks/phase_index.h"

enum {
    RECURRING = 4,
    EVEN_DIVISOR = 8, /* two periods within an eighth of each other are even */
    SAFE_TRACE_LENGTH = PW_TRACE_LENGTH * 3 / 4, /* the writer goes on while it is copied */
    STRETCH_CALLS = 2048,                        /* the fewest that stand for skipped ones */
};

/* The allowance: so many calls at first, and then so many a second. With many ranks that must fit
 * beside dear samples. */
static const double FIRST_CALLS_OF_RANK = 1e6, FIRST_CALLS_OF_NODE = 4e6;
static const double RATE_OF_FEW_RANKS = 200e3, RATE_OF_MANY_RANKS = 40e3, LEAST_RATE_OF_RANK = 150;
enum { FEW_RANKS = 8 };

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

static inline __attribute__((always_inline)) void
add_call(struct pw_call_graph *graph, uint32_t site, double seconds, double gap_seconds)
{
    struct pw_edge *edge = graph->has_gap ? NULL : next_edge(graph, (int32_t)site, seconds);
    if (edge) {
        if (edge->count > 0 && graph->skipped_per_call > 0)
            edge->skipped_count = (int64_t)(edge->skipped += graph->skipped_per_call);
        note_period(graph, edge);
        add_passage(edge, seconds, gap_seconds);
    }
    graph->rank->calls_traced++;
    graph->last_site = site;
    graph->seen_seconds = seconds;
    graph->has_gap = false;
}

void pw_call_graph_add(struct pw_call_graph *graph, uint32_t site, double seconds,
                       double gap_seconds)
{
    add_call(graph, site, seconds, gap_seconds);
}

/* After a gap, they share its time as they share its calls. */
static void add_events(struct pw_call_graph *graph, const struct pw_page *page, uint64_t count,
                       const struct pw_moment *now)
{
    g_autofree uint64_t *events = g_new(uint64_t, count);
    for (uint64_t i = 0; i < count; i++)
        events[i] = atomic_load_explicit(&page->trace[(graph->read_count + i) % PW_TRACE_LENGTH],
                                         memory_order_relaxed);
    uint64_t copied_ticks = pw_ticks();
    double tick_seconds = now->seconds_per_tick, shift_per_call = 0;
    double copied_seconds =
        pw_seconds(now->ns) + (double)(copied_ticks - now->ticks) * tick_seconds;
    for (int64_t i = 0, left = (int64_t)count - 1; left >= 0; i++, left--) {
        int64_t age_ticks = (int64_t)pw_trace_age_ticks(events[i], copied_ticks);
        double seconds = copied_seconds - (double)age_ticks * tick_seconds;
        double gap = pw_trace_gap_ticks(events[i]) * tick_seconds;
        if (graph->has_gap)
            shift_per_call = MAX(seconds - graph->seen_seconds, 0) / (double)count;
        add_call(graph, pw_trace_site(events[i]), MAX(seconds - shift_per_call * (double)left, 0),
                 gap > 0 && gap < copied_seconds ? gap : 0);
    }
    graph->read_count += count;
    graph->spent_calls += (double)count;
}

/* Takes `count` of the waiting calls. The latest call is most often the one before a long
 * computation, so a stretch that always ended there would miss too many of those. */
static void take_stretch(struct pw_call_graph *graph, const struct pw_page *page, uint64_t waiting,
                         uint64_t count, const struct pw_moment *now, bool is_last)
{
    uint64_t left =
        is_last ? 0 : pw_hash_number(graph->read_count) % MIN(waiting - count + 1, STRETCH_CALLS);
    uint64_t skipped = waiting - count - left;
    if (skipped > 0) {
        graph->read_count += skipped;
        graph->rank->calls_skipped += (int64_t)MIN(skipped, INT32_MAX);
        graph->resumed_call_number = graph->rank->calls_traced + graph->rank->calls_skipped;
        graph->has_gap = true;
        graph->skipped_per_call = (double)(MIN(skipped, INT32_MAX) + 1) / (double)(count - 1);
    }
    add_events(graph, page, count, now);
    graph->skipped_per_call = 0;
}

int64_t pw_call_graph_drain(struct pw_call_graph *graph, const struct pw_page *page,
                            const struct pw_moment *now, int node_ranks, bool is_last)
{
    double rate =
        MAX((node_ranks > FEW_RANKS ? RATE_OF_MANY_RANKS : RATE_OF_FEW_RANKS) / node_ranks,
            LEAST_RATE_OF_RANK);
    double first_calls =
        MIN(FIRST_CALLS_OF_RANK, MAX(FIRST_CALLS_OF_NODE / node_ranks, 4 * STRETCH_CALLS));
    graph->spent_calls =
        CLAMP(graph->spent_calls - pw_seconds(now->ns - graph->drained_ns) * rate, 0, first_calls);
    graph->drained_ns = now->ns;
    uint64_t written = page->trace_count, waiting = written - MIN(graph->read_count, written);
    uint64_t allowed = (uint64_t)MIN(first_calls - graph->spent_calls, SAFE_TRACE_LENGTH);
    allowed = is_last ? MAX(allowed, STRETCH_CALLS) : allowed;
    if (waiting <= allowed)
        add_events(graph, page, waiting, now);
    else if (allowed >= STRETCH_CALLS)
        take_stretch(graph, page, waiting, allowed, now, is_last);
    if (graph->read_count >= written)
        graph->seen_seconds = pw_seconds(now->ns);
    double lacking_calls = graph->spent_calls + STRETCH_CALLS - first_calls;
    return lacking_calls > 0 ? now->ns + (int64_t)(lacking_calls / rate * 1e9) : 0;
}
