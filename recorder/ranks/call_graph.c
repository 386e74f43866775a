#include "recorder/ranks/call_graph.h"

#include "common/clock.h"
#include "common/hash.h"
#include "recorder/ranks/phase_index.h"

enum {
    BURST_CALLS = 1000000, /* looked at before the limit on the rate applies */
    RECURRING = 4,
    EVEN_DIVISOR = 8, /* two periods within an eighth of each other are even */
    SAFE_TRACE_LENGTH = PW_TRACE_LENGTH * 3 / 4, /* the writer goes on while it is copied */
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

static void add_checkpoint(struct pw_edge *edge, double seconds)
{
    if (edge->count / edge->stride == PW_CHECKPOINTS) {
        for (size_t i = 0; i < PW_CHECKPOINTS; i++)
            edge->checkpoint_seconds[i] =
                i < PW_CHECKPOINTS / 2 ? edge->checkpoint_seconds[2 * i] : 0;
        edge->stride *= 2;
    }
    edge->checkpoint_seconds[edge->count / edge->stride] = (float)seconds;
}

/* Counted in calls, which neither load nor noise can change. */
static void note_period(struct pw_edge *edge, int64_t call_number)
{
    int64_t period = call_number - edge->last_call_number;
    if (edge->count >= 2)
        edge->uneven_count +=
            ABS(period - edge->last_period) * EVEN_DIVISOR > MAX(period, edge->last_period);
    edge->last_call_number = call_number;
    edge->last_period = period;
}

static void add_passage(struct pw_edge *edge, double seconds, double gap_seconds)
{
    /* Class k ends at 4^k steps of 2 microseconds. */
    gulong steps = (gulong)MIN(gap_seconds * 5e5, 1e9);
    guint class = steps ? MIN((g_bit_storage(steps) + 1) / 2, PW_GAP_CLASSES - 1) : 0;
    edge->gap_count[class]++;
    edge->gap_seconds[class] += gap_seconds;
    if ((edge->count & (edge->stride - 1)) == 0)
        add_checkpoint(edge, seconds);
    edge->count++;
    edge->last_seconds = seconds;
}

void pw_call_graph_add(struct pw_call_graph *graph, uint32_t site, double seconds,
                       double gap_seconds)
{
    struct pw_edge *edge =
        graph->has_gap ? NULL : find_edge(graph, (int32_t)graph->last_site, (int32_t)site, seconds);
    if (edge) {
        note_period(edge, graph->rank->calls_traced + graph->rank->calls_skipped);
        add_passage(edge, seconds, gap_seconds);
    }
    graph->rank->calls_traced++;
    graph->last_site = site;
    graph->has_gap = false;
}

static void add_events(struct pw_call_graph *graph, const struct pw_page *page, uint64_t count,
                       const struct pw_moment *now)
{
    g_autofree uint64_t *events = g_new(uint64_t, count);
    for (uint64_t i = 0; i < count; i++)
        events[i] = atomic_load_explicit(&page->trace[(graph->read_count + i) % PW_TRACE_LENGTH],
                                         memory_order_relaxed);
    uint64_t copied_ticks = pw_ticks();
    double copied_seconds =
        pw_seconds(now->ns) + (double)(copied_ticks - now->ticks) * now->seconds_per_tick;
    for (uint64_t i = 0; i < count; i++) {
        double age = (double)pw_trace_age_ticks(events[i], copied_ticks) * now->seconds_per_tick;
        double gap = pw_trace_gap_ticks(events[i]) * now->seconds_per_tick;
        pw_call_graph_add(graph, pw_trace_site(events[i]), MAX(copied_seconds - age, 0),
                          gap > 0 && gap < copied_seconds ? gap : 0);
    }
}

void pw_call_graph_drain(struct pw_call_graph *graph, const struct pw_page *page,
                         const struct pw_moment *now, double calls_per_second)
{
    double allowed = pw_seconds(now->ns - graph->drained_ns) * calls_per_second;
    graph->excess_calls = MAX(graph->excess_calls - allowed, 0);
    graph->drained_ns = now->ns;

    uint64_t written = page->trace_count;
    if (written <= graph->read_count)
        return;
    uint64_t waiting = written - graph->read_count;
    uint64_t taken = graph->excess_calls > BURST_CALLS ? 0 : MIN(waiting, SAFE_TRACE_LENGTH);
    if (taken < waiting) {
        graph->rank->calls_skipped += (int64_t)(waiting - taken);
        graph->read_count = written - taken;
        graph->has_gap = true;
    }
    add_events(graph, page, taken, now);
    graph->excess_calls += (double)taken;
    graph->read_count = written;
}
