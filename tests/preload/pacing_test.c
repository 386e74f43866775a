/* Which calls of a polling loop are timed, on a made-up clock. */
#include "common/clock.h"

static uint64_t virtual_ticks;
#define pw_ticks() virtual_ticks

#include "preload/mpi/pacing.c" /* NOLINT(bugprone-suspicious-include): for that clock */

#include "preload/mpi/calls.h"
#include "tests/support/unit.h"

enum { POLL_NS = 20, GAP_NS = 60, SECONDS = 8, BETWEEN_CELL = 1, POLL_CELL };

struct pw_page *pw_page;

struct pw_cell *pw_thread_call_cell(G_GNUC_UNUSED struct pw_thread *thread,
                                    G_GNUC_UNUSED enum pw_call call)
{
    return &pw_page->cells[POLL_CELL];
}

void pw_waits_note_call(G_GNUC_UNUSED struct pw_thread *thread, G_GNUC_UNUSED uint64_t now_ticks)
{
}

/* Delays that come at random times. */
struct delays {
    double ns, share; /* of one, and of all the time */
    bool are_calls;   /* else they are interrupts, and hit gaps too */
};

struct outcome {
    double timed_share;     /* of the calls */
    double misplaced_share; /* of the time */
};

static struct delays delays;
static double until_delay_ns;
static GRand *random_source;

static uint64_t pass(double ns, bool is_call)
{
    until_delay_ns -= ns;
    if (until_delay_ns < 0 && (is_call || !delays.are_calls)) {
        ns += delays.ns;
        until_delay_ns =
            -log(1 - g_rand_double(random_source)) * delays.ns * (1 / delays.share - 1);
    }
    uint64_t ticks = (uint64_t)((double)ticks_in(1) * ns / 1000);
    virtual_ticks += ticks;
    return ticks;
}

/* As a wrapper does it. Returns the ticks that the call took. */
static uint64_t poll(struct pw_thread *thread, uint64_t *timed_calls)
{
    struct pw_cell *cell = &pw_page->cells[POLL_CELL];
    if (pw_may_go_untimed(thread, PW_MPI_Test)) {
        thread->countdowns[PW_MPI_Test]--;
        pw_add(&cell->calls, 1);
        return pass(POLL_NS, true);
    }
    bool is_paced = pw_needs_pacing(thread, PW_MPI_Test, cell);
    pw_note_heat(thread, PW_MPI_Test);
    pw_add(&cell->calls, 1);
    pw_switch_to(thread, cell, virtual_ticks);
    uint64_t ticks = pass(POLL_NS, true);
    thread->returned_ticks = virtual_ticks;
    pw_switch_to(thread, thread->between_calls, virtual_ticks);
    if (is_paced)
        pw_pace(thread, PW_MPI_Test, cell, ticks);
    ++*timed_calls;
    return ticks;
}

static struct outcome play(struct delays played)
{
    g_autofree struct pw_page *page = pw_page = g_malloc0(sizeof *page);
    g_autoptr(GRand) seeded = random_source = g_rand_new_with_seed(1);
    static struct pw_thread thread;
    static struct pw_call_site site;
    memset(&thread, 0, sizeof thread);
    site.shared = &page->sites.sites[1];
    thread.site = &site;
    thread.open = thread.between_calls = &page->cells[BETWEEN_CELL];
    delays = played;
    until_delay_ns = 0;
    uint64_t all_ticks = ticks_in(SECONDS * UINT64_C(1000000)), timed_calls = 0, call_ticks = 0;
    pw_start_clock(&thread.open->clock, virtual_ticks = all_ticks);
    while (virtual_ticks < 2 * all_ticks) {
        pass(GAP_NS, false);
        call_ticks += poll(&thread, &timed_calls);
    }
    const struct pw_cell *cell = &page->cells[POLL_CELL];
    return (struct outcome){(double)timed_calls / (double)cell->calls,
                            fabs((double)call_ticks - (double)cell->clock / 2) / (double)all_ticks};
}

TEST(interrupts_leave_polls_untimed)
{
    const double ns[] = {40e3, 200e3};
    for (size_t i = 0; i < G_N_ELEMENTS(ns); i++) {
        struct outcome outcome = play((struct delays){ns[i], 0.02});
        assert_true(outcome.timed_share < 0.05);
        assert_true(outcome.misplaced_share < 0.01);
    }
}

TEST(long_calls_among_polls_get_most_of_their_time)
{
    const double ns[] = {10e3, 20e3, 50e3, 500e3};
    for (size_t i = 0; i < G_N_ELEMENTS(ns); i++) {
        struct outcome outcome = play((struct delays){ns[i], 0.4, true});
        assert_true(outcome.misplaced_share < 0.08);
    }
}

MAIN(CASE(interrupts_leave_polls_untimed), CASE(long_calls_among_polls_get_most_of_their_time))
