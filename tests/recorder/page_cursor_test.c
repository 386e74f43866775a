/* What samples find in pages whose ranks come and go, open phases and add new ones. */
#include "recorder/sockets/page_cursor.h"
#include "tests/support/unit.h"

#include <sys/mman.h>

enum { RANKS = 12, CELLS = 400, THREADS = 2 };

/* An application's side of a page, and what a sampler has been told of it. A tick is a second. */
static struct rank {
    struct pw_page *page;
    uint32_t cursor, open[THREADS];
    double spent[CELLS], told[CELLS];
} ranks[RANKS];
static struct pw_page_cursors cursors;
static uint64_t ticks;

static void start(struct rank *rank)
{
    struct pw_page *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(page, MAP_FAILED);
    page->cell_count = 1;
    *rank = (struct rank){page, pw_page_cursors_add(&cursors, page)};
}

static void stop(struct rank *rank)
{
    pw_page_cursors_remove(&cursors, rank->cursor);
    munmap(rank->page, sizeof *rank->page);
    rank->page = NULL;
}

static int set_up(G_GNUC_UNUSED void **state)
{
    ticks = 1000;
    start(ranks);
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    for (struct rank *rank = ranks; rank < ranks + RANKS; rank++)
        if (rank->page)
            stop(rank);
    pw_page_cursors_clear(&cursors);
    return 0;
}

static uint32_t add_cell(struct rank *rank, int thread)
{
    struct pw_cell *cell = &rank->page->cells[rank->page->cell_count];
    cell->call = PW_MPI_Barrier;
    cell->owner = (uint16_t)(thread + 1);
    return rank->page->cell_count++;
}

static void enter(struct rank *rank, int thread, uint32_t next)
{
    struct pw_cell *cells = rank->page->cells;
    if (rank->open[thread])
        cells[rank->open[thread]].clock += 2 * ticks - 1;
    cells[next].clock -= 2 * ticks - 1;
    cells[next].opened_ticks = ticks;
    cells[next].calls++;
    rank->open[thread] = next;
}

static void pass(int duration)
{
    ticks += (uint64_t)duration;
    for (struct rank *rank = ranks; rank < ranks + RANKS; rank++)
        for (int thread = 0; thread < THREADS; thread++)
            rank->spent[rank->open[thread]] += duration;
}

static size_t advance(double least_seconds)
{
    struct pw_moment now = {.ticks = ticks, .seconds_per_tick = 1};
    return pw_page_cursors_advance(&cursors, &now, least_seconds);
}

/* Returns the time that is deferred. */
static double take(struct rank *rank, size_t first_page_gain)
{
    const struct pw_page_gain *page = &cursors.page_gains[first_page_gain + rank->cursor];
    for (uint32_t i = 0; i < page->cell_gain_count; i++) {
        const struct pw_cell_gain *gain = &cursors.cell_gains[page->first_cell_gain + i];
        assert_int_equal(gain->thread + 1, rank->page->cells[gain->cell].owner);
        rank->told[gain->cell] += gain->seconds;
    }
    return page->deferred_seconds;
}

static double untold(const struct rank *rank)
{
    double sum = 0;
    for (uint32_t cell = 1; cell < CELLS; cell++) {
        assert_true(rank->told[cell] <= rank->spent[cell]);
        sum += rank->spent[cell] - rank->told[cell];
    }
    return sum;
}

static void act(struct rank *rank, GRand *random)
{
    uint32_t count = rank->page->cell_count;
    uint32_t cell = (uint32_t)g_rand_int_range(random, 0, (int)count);
    if (count < CELLS && (cell == 0 || g_rand_boolean(random)))
        cell = add_cell(rank, (rank - ranks) % 3 ? 0 : g_rand_int_range(random, 0, THREADS));
    if (cell)
        enter(rank, rank->page->cells[cell].owner - 1, cell);
}

TEST(each_tick_is_told_or_deferred_whatever_pages_come_go_and_grow)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(64);
    uint32_t most_cells = 0;
    for (int sample = 0; sample < 3000; sample++) {
        for (int step = g_rand_int_range(random, 0, 12); step > 0; step--) {
            struct rank *rank = &ranks[g_rand_int_range(random, 0, RANKS)];
            if (!rank->page)
                start(rank);
            else if (g_rand_int_range(random, 0, 400) == 0)
                stop(rank);
            else
                act(rank, random);
            pass(g_rand_int_range(random, 1, 20));
        }
        double least_seconds = sample % 7 ? 100 : 0;
        size_t first = advance(least_seconds);
        for (struct rank *rank = ranks; rank < ranks + RANKS; rank++) {
            if (!rank->page)
                continue;
            double deferred = take(rank, first);
            assert_near(untold(rank), deferred, 0);
            assert_true(least_seconds > 0 || deferred == 0);
            most_cells = MAX(most_cells, rank->page->cell_count);
        }
        if (g_rand_boolean(random))
            pw_page_cursors_forget_gains(&cursors);
    }
    assert_int_equal(most_cells, CELLS);
    assert_true(cursors.count <= RANKS);
}

TEST(samples_that_wait_in_a_batch_keep_their_own_gains)
{
    enum { SAMPLES = 64 };
    size_t firsts[SAMPLES];
    uint32_t cells[] = {add_cell(ranks, 0), add_cell(ranks, 0)};
    for (int sample = 0; sample < SAMPLES; sample++) {
        enter(ranks, 0, cells[sample % 2]);
        pass(sample + 1);
        firsts[sample] = advance(0);
    }
    assert_int_equal(ranks->page->samples, SAMPLES);
    for (int sample = 0; sample < SAMPLES; sample++) {
        const struct pw_page_gain *page = &cursors.page_gains[firsts[sample]];
        assert_int_equal(page->cell_gain_count, 1);
        assert_int_equal(cursors.cell_gains[page->first_cell_gain].cell, cells[sample % 2]);
        assert_near(cursors.cell_gains[page->first_cell_gain].seconds, sample + 1, 0);
    }
}

TEST(an_untimed_call_that_holds_a_sample_has_the_time_since_the_phase_opened)
{
    uint32_t outside = add_cell(ranks, 0), call = add_cell(ranks, 0);
    enter(ranks, 0, outside);
    pass(30);
    enter(ranks, 0, outside);
    ranks->page->cells[outside].untimed_cell = (uint16_t)call;
    pass(500);
    take(ranks, advance(0));
    assert_near(ranks->told[outside], 30, 0);
    assert_near(ranks->told[call], 500, 0);
}

TEST(a_process_that_has_ended_gains_nothing_after_that_and_defers_nothing)
{
    uint32_t brief = add_cell(ranks, 0), last = add_cell(ranks, 0);
    for (int round = 0; round < 2; round++) {
        enter(ranks, 0, brief);
        pass(2);
        enter(ranks, 0, last);
        pass(50);
        assert_near(take(ranks, advance(10)), 2 * round, 0);
    }
    pw_page_cursors_follow(&cursors, ranks->cursor, ticks + 7);
    pass(1000);
    assert_near(take(ranks, advance(10)), 0, 0);
    assert_near(ranks->told[brief], 4, 0);
    assert_near(ranks->told[last], 107, 0);
}

TEST(only_a_traced_page_asks_for_its_calls_to_be_drained)
{
    ranks->page->trace_count = UINT32_MAX - 5;
    assert_false(pw_page_cursors_any_has_many_calls(&cursors));
    pw_page_cursors_trace(&cursors, ranks->cursor, true);
    assert_true(pw_page_cursors_any_has_many_calls(&cursors));
    pw_page_cursors_note_drain(&cursors, ranks->cursor);
    ranks->page->trace_count += 100;
    assert_false(pw_page_cursors_any_has_many_calls(&cursors));
    ranks->page->trace_count += PW_TRACE_LENGTH / 8;
    assert_true(pw_page_cursors_any_has_many_calls(&cursors));
}

#define WITH_A_PAGE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

MAIN(WITH_A_PAGE(each_tick_is_told_or_deferred_whatever_pages_come_go_and_grow),
     WITH_A_PAGE(samples_that_wait_in_a_batch_keep_their_own_gains),
     WITH_A_PAGE(an_untimed_call_that_holds_a_sample_has_the_time_since_the_phase_opened),
     WITH_A_PAGE(a_process_that_has_ended_gains_nothing_after_that_and_defers_nothing),
     WITH_A_PAGE(only_a_traced_page_asks_for_its_calls_to_be_drained))
