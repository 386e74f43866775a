#include "recorder/ranks/calls/call_trace.h"

#include "common/clock.h"
#include "common/hash.h"

enum {
    SAFE_TRACE_LENGTH = PW_TRACE_LENGTH * 3 / 4, /* the writer goes on while it is copied */
    STRETCH_CALLS = 2048,                        /* the fewest that stand for skipped ones */
};

/* The allowance: so many calls at first, and then so many a second. With many ranks that must fit
 * beside dear samples. */
static const double FIRST_CALLS_OF_RANK = 1e6, FIRST_CALLS_OF_NODE = 4e6;
static const double RATE_OF_FEW_RANKS = 200e3, RATE_OF_MANY_RANKS = 40e3, LEAST_RATE_OF_RANK = 150;
enum { FEW_RANKS = 8 };

/* After a gap, they share its time as they share its calls. */
static void add_events(struct pw_call_trace *trace, const struct pw_page *page, uint64_t count,
                       const struct pw_moment *now)
{
    g_autofree uint64_t *events = g_new(uint64_t, count);
    for (uint64_t i = 0; i < count; i++)
        events[i] = atomic_load_explicit(&page->trace[(trace->read_count + i) % PW_TRACE_LENGTH],
                                         memory_order_relaxed);
    uint64_t copied_ticks = pw_ticks();
    double tick_seconds = now->seconds_per_tick, shift_per_call = 0;
    double copied_seconds =
        pw_seconds(now->ns) + (double)(copied_ticks - now->ticks) * tick_seconds;
    for (int64_t i = 0, left = (int64_t)count - 1; left >= 0; i++, left--) {
        int64_t age_ticks = (int64_t)pw_trace_age_ticks(events[i], copied_ticks);
        double seconds = copied_seconds - (double)age_ticks * tick_seconds;
        double gap = pw_trace_gap_ticks(events[i]) * tick_seconds;
        if (trace->graph.has_gap)
            shift_per_call = MAX(seconds - trace->seen_seconds, 0) / (double)count;
        pw_call_graph_add(&trace->graph, pw_trace_site(events[i]),
                          MAX(seconds - shift_per_call * (double)left, 0),
                          gap > 0 && gap < copied_seconds ? gap : 0);
        trace->seen_seconds = seconds;
    }
    trace->read_count += count;
    trace->spent_calls += (double)count;
}

/* Takes `count` of the waiting calls. The latest call is most often the one before a long
 * computation, so a stretch that always ended there would miss too many of those. */
static void take_stretch(struct pw_call_trace *trace, const struct pw_page *page, uint64_t waiting,
                         uint64_t count, const struct pw_moment *now, bool is_last)
{
    uint64_t left =
        is_last ? 0 : pw_hash_number(trace->read_count) % MIN(waiting - count + 1, STRETCH_CALLS);
    uint64_t skipped = waiting - count - left;
    if (skipped > 0) /* the application can overwrite its count */
        pw_call_graph_skip(&trace->graph, (int64_t)MIN(skipped, INT32_MAX), (int64_t)count);
    trace->read_count += skipped;
    add_events(trace, page, count, now);
}

int64_t pw_call_trace_drain(struct pw_call_trace *trace, const struct pw_page *page,
                            const struct pw_moment *now, int node_ranks, bool is_last)
{
    double rate =
        MAX((node_ranks > FEW_RANKS ? RATE_OF_MANY_RANKS : RATE_OF_FEW_RANKS) / node_ranks,
            LEAST_RATE_OF_RANK);
    double first_calls =
        MIN(FIRST_CALLS_OF_RANK, MAX(FIRST_CALLS_OF_NODE / node_ranks, 4 * STRETCH_CALLS));
    trace->spent_calls =
        CLAMP(trace->spent_calls - pw_seconds(now->ns - trace->drained_ns) * rate, 0, first_calls);
    trace->drained_ns = now->ns;
    uint64_t written = page->trace_count, waiting = written - MIN(trace->read_count, written);
    uint64_t allowed = (uint64_t)MIN(first_calls - trace->spent_calls, SAFE_TRACE_LENGTH);
    allowed = is_last ? MAX(allowed, STRETCH_CALLS) : allowed;
    if (waiting <= allowed)
        add_events(trace, page, waiting, now);
    else if (allowed >= STRETCH_CALLS)
        take_stretch(trace, page, waiting, allowed, now, is_last);
    if (trace->read_count >= written)
        trace->seen_seconds = pw_seconds(now->ns);
    double lacking_calls = trace->spent_calls + STRETCH_CALLS - first_calls;
    return lacking_calls > 0 ? now->ns + (int64_t)(lacking_calls / rate * 1e9) : 0;
}
