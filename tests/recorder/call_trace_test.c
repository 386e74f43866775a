/* Main loops on full nodes, whose ranks make far more calls than the recorder looks at. */
#include "analysis/attribute/loop.h"
#include "common/clock.h"
#include "recorder/ranks/calls/call_trace.h"
#include "tests/support/unit.h"

static const double DRAIN_SECONDS = 0.25, SETUP_SECONDS = 3, TEARDOWN_SECONDS = 5;

static struct pw_page page;
static struct call {
    uint32_t site;
    double seconds, gap_seconds;
} calls[PW_TRACE_LENGTH];
static struct pw_record *record;
static struct pw_call_trace trace;
static GRand *noise;
static double now, next_drain_seconds;
static int node_ranks;

/* A drain reads the real clock, so the trace is dated back from that. A tick is a nanosecond. */
static void drain(bool is_last)
{
    struct pw_moment moment = {
        .ns = (int64_t)(now * 1e9), .ticks = pw_ticks(), .seconds_per_tick = 1e-9};
    uint64_t count = page.trace_count;
    for (uint64_t i = MAX(trace.read_count, count - MIN(count, PW_TRACE_LENGTH)); i < count; i++) {
        const struct call *call = &calls[i % PW_TRACE_LENGTH];
        page.trace[i % PW_TRACE_LENGTH] =
            pw_trace_event(call->site, moment.ticks - (uint64_t)((now - call->seconds) * 1e9),
                           (int64_t)(call->gap_seconds * 1e9));
    }
    int64_t allowed_ns = pw_call_trace_drain(&trace, &page, &moment, node_ranks, is_last);
    next_drain_seconds = MAX(now + DRAIN_SECONDS, pw_seconds(allowed_ns));
}

static void call(uint32_t site, double gap_seconds)
{
    gap_seconds = (gap_seconds + 2e-7) * g_rand_double_range(noise, 0.7, 1.3);
    now += gap_seconds + 1e-6;
    if (now > next_drain_seconds)
        drain(false);
    calls[page.trace_count++ % PW_TRACE_LENGTH] = (struct call){site, now, gap_seconds};
}

static void exchange(uint32_t site, int neighbours, double gap_seconds)
{
    for (int i = 0; i < neighbours; i++) {
        call(site, i ? 3e-6 : gap_seconds);
        call(site + 1, 0);
        call(site + 2, 0);
    }
}

/* As in LAMMPS. */
static void step_with_rebuilt_lists(int step)
{
    exchange(step % 20 ? 10 : 30, 6, 1e-4);
    exchange(20, 6, step % 20 ? 2e-3 : 9e-3);
}

/* As in GROMACS. */
static void step_with_shared_routines(int step)
{
    exchange(40, 3, 3e-6);
    call(1, 5e-6);
    call(2, 1e-3);
    call(3, 2e-5);
    call(1, 3e-6);
    call(step % 10 ? 4 : 5, 2e-5);
}

static void step_with_many_calls(G_GNUC_UNUSED int step)
{
    exchange(10, 100, 2e-2);
    call(20, 1e-5);
}

/* As in Quantum ESPRESSO. */
static void step_of_nested_solvers(G_GNUC_UNUSED int step)
{
    exchange(10, 1, 1e-3);
    for (uint32_t depth = 1; depth < 9 && g_rand_boolean(noise); depth++)
        call(20 + depth, 1e-5);
}

/* Its set-up alone takes most of the first allowance. Returns the steps. */
static int play(void (*step)(int), int ranks, double loop_seconds, guint32 seed)
{
    record = pw_record_create();
    trace = (struct pw_call_trace){.graph.rank = pw_record_rank(record, 0)};
    noise = g_rand_new_with_seed(seed);
    page.trace_count = 0;
    now = next_drain_seconds = 0;
    node_ranks = ranks;
    for (int i = 0; i < 12000; i++)
        call(900, 0);
    call(901, 0);
    now = SETUP_SECONDS;
    int steps = 0;
    while (now < SETUP_SECONDS + loop_seconds)
        step(++steps);
    call(902, 0);
    now += TEARDOWN_SECONDS;
    call(903, 0);
    drain(true);
    g_rand_free(noise);
    assert_true(pw_rank_is_valid(record, trace.graph.rank));
    assert_int_equal(trace.graph.rank->calls_traced + trace.graph.rank->calls_skipped,
                     page.trace_count);
    return steps;
}

static void assert_steady_progress(const struct pw_edge *marker, double loop_seconds,
                                   double tolerance)
{
    int64_t passages = pw_edge_passages(marker);
    for (int64_t k = 0; k * marker->stride < passages; k++)
        assert_near((marker->checkpoint_seconds[k] - SETUP_SECONDS) / loop_seconds,
                    (double)(k * marker->stride) / (double)passages, tolerance);
}

TEST(stretches_of_calls_give_the_count_span_and_progress_of_a_loop)
{
    void (*const steps[])(int) = {step_with_rebuilt_lists, step_with_shared_routines,
                                  step_with_many_calls};
    for (guint32 seed = 0; seed < 18; seed++) {
        int ranks = seed % 2 ? 64 : 256;
        double seconds = 40 + 10 * seed;
        double tolerance = seed % 3 == 2 ? 0.1 : 0.02; /* a stretch has seven such steps */
        int count = play(steps[seed % 3], ranks, seconds, seed);
        struct pw_loop loop;
        assert_true(pw_find_loop(trace.graph.rank, &loop) && !loop.exact && loop.has_progress);
        assert_near((double)loop.iterations / count, 1, tolerance);
        assert_near(loop.start_seconds, SETUP_SECONDS, 0.1);
        assert_near(loop.end_seconds, SETUP_SECONDS + seconds, 0.2);
        assert_steady_progress(loop.marker, seconds, tolerance);
        assert_true((double)trace.graph.rank->calls_traced < (4e6 + 40e3 * now) / ranks + 2048);
        pw_record_destroy(record);
    }
}

TEST(a_loop_within_the_allowance_is_exact)
{
    int count = play(step_with_rebuilt_lists, 64, 3, 1);
    struct pw_loop loop;
    assert_true(pw_find_loop(trace.graph.rank, &loop) && loop.exact);
    assert_int_equal(loop.iterations, count);
    pw_record_destroy(record);
}

TEST(gaps_give_no_rhythm_to_nested_solvers)
{
    struct pw_loop loop;
    play(step_of_nested_solvers, 64, 600, 2);
    assert_true(trace.graph.rank->calls_skipped > trace.graph.rank->calls_traced);
    assert_false(pw_find_loop(trace.graph.rank, &loop));
    pw_record_destroy(record);
}

TEST(an_older_run_that_skipped_calls_has_a_scaled_count_and_no_progress)
{
    int count = play(step_with_rebuilt_lists, 64, 3, 1);
    trace.graph.rank->calls_skipped = 2 * trace.graph.rank->calls_traced;
    struct pw_loop loop;
    assert_true(pw_find_loop(trace.graph.rank, &loop) && !loop.exact && !loop.has_progress);
    assert_int_equal(loop.iterations, 3 * count);
    pw_record_destroy(record);
}

MAIN(CASE(stretches_of_calls_give_the_count_span_and_progress_of_a_loop),
     CASE(a_loop_within_the_allowance_is_exact), CASE(gaps_give_no_rhythm_to_nested_solvers),
     CASE(an_older_run_that_skipped_calls_has_a_scaled_count_and_no_progress))
