/* Finding the main loop, from made-up traces through the recorder's call graph. */
#include "analysis/attribute/iterations.h"
#include "analysis/attribute/loop.h"
#include "recorder/ranks/calls/call_graph.h"
#include "tests/support/unit.h"

static struct pw_record *record;
static struct pw_call_graph graph;
static GRand *noise;
static double now;

static void begin(void)
{
    record = pw_record_create();
    graph = (struct pw_call_graph){.rank = pw_record_rank(record, 0)};
    noise = g_rand_new_with_seed(5);
    now = 0;
}

/* A call at a site, after about this much computation. */
static void call(uint32_t site, double gap_seconds)
{
    gap_seconds = (gap_seconds + 2e-7) * g_rand_double_range(noise, 0.7, 1.4);
    now += gap_seconds + 1e-6;
    pw_call_graph_add(&graph, site, now, gap_seconds);
}

static void exchange(uint32_t site, int neighbours, double gap_seconds)
{
    for (int i = 0; i < neighbours; i++) {
        call(site, i ? 3e-6 : gap_seconds);
        call(site + 1, 0);
        call(site + 2, 0);
    }
}

static int64_t iterations(void)
{
    struct pw_loop loop = {0};
    call(999, 1e-3);
    pw_find_loop(graph.rank, &loop);
    assert_true(graph.rank->edges->len <= PW_MAX_EDGES && pw_rank_is_valid(record, graph.rank));
    pw_record_destroy(record);
    g_rand_free(noise);
    return loop.iterations;
}

TEST(straight_code_has_no_loop)
{
    begin();
    for (uint32_t site = 1; site < 40; site++)
        call(site, 1e-3);
    assert_int_equal(iterations(), 0);
}

TEST(one_call_a_step_counts_the_steps)
{
    for (int steps = 5; steps < 100000; steps *= 7) {
        begin();
        for (int i = 0; i < steps; i++)
            call(1, 1e-3);
        assert_int_equal(iterations(), steps);
    }
}

TEST(a_loop_over_neighbours_is_not_the_main_loop)
{
    begin();
    for (int i = 0; i < 100; i++) {
        exchange(10, 26, 1e-3);
        call(20, 1e-5);
    }
    assert_int_equal(iterations(), 100);
}

TEST(one_site_called_several_times_a_step_counts_once)
{
    begin();
    for (int i = 0; i < 600; i++)
        call(1, i % 6 ? 0 : 1e-3);
    assert_int_equal(iterations(), 100);
}

TEST(steps_of_very_different_lengths_all_count)
{
    begin();
    for (int i = 0; i < 800; i++)
        call(1, i % 4 ? 0 : i % 24 ? 20e-3 : 4e-3);
    assert_int_equal(iterations(), 200);
}

/* As in GROMACS, whose work moves to another place when it starts to balance the load. */
TEST(a_marker_that_half_of_the_steps_miss_gives_way)
{
    begin();
    for (int i = 0; i < 300; i++) {
        exchange(10, 1, 3e-6);
        exchange(20, 1, 3e-6);
        call(i < 160 ? 30 : 40, i < 160 ? 1e-3 : 1e-4);
    }
    assert_int_equal(iterations(), 300);
}

TEST(a_varying_number_of_neighbours_is_not_the_main_loop)
{
    begin();
    for (int i = 0; i < 100; i++) {
        exchange(10, g_rand_int_range(noise, 1, 5), 3e-6);
        call(20, 1e-3);
    }
    assert_int_equal(iterations(), 100);
}

TEST(a_costly_extra_every_20th_step_is_not_the_main_loop)
{
    begin();
    for (int i = 1; i <= 200; i++) {
        exchange(10, 2, 1e-3);
        if (i % 20 == 0)
            call(20, 40e-3);
    }
    assert_int_equal(iterations(), 200);
}

TEST(steps_that_take_another_way_every_20th_time_count_too)
{
    begin();
    for (int i = 1; i <= 200; i++) {
        exchange(i % 20 ? 10 : 30, 6, 1e-4);
        exchange(20, 6, i % 20 ? 2e-3 : 9e-3);
    }
    assert_int_equal(iterations(), 200);
}

TEST(steps_of_microseconds_win_over_a_heavier_extra)
{
    begin();
    for (int i = 1; i <= 1000; i++) {
        exchange(10, 1, 5e-6);
        if (i % 10 == 0)
            call(20, 60e-6);
    }
    assert_int_equal(iterations(), 1000);
}

TEST(a_loop_that_only_communicates_is_found)
{
    begin();
    for (int i = 1; i <= 100; i++) {
        for (int neighbour = 0; neighbour < 4; neighbour++)
            call(1, 0);
        call(2, 0);
        if (i % 20 == 0)
            call(3, 0);
    }
    assert_int_equal(iterations(), 100);
}

TEST(a_long_set_up_does_not_crowd_out_the_loop)
{
    begin();
    for (uint32_t site = 1000; site < 4000; site++)
        call(site, 1e-5);
    for (int i = 0; i < 5000; i++)
        call(5, 0);
    for (int i = 0; i < 50; i++)
        exchange(10, 2, 1e-3);
    assert_int_equal(iterations(), 50);
}

/* As GROMACS does: its routines that send also serve the work of every tenth step. */
TEST(other_uses_of_a_steps_routines_are_not_steps)
{
    begin();
    for (int i = 0; i < 600; i++) {
        call(1, 5e-6);
        call(2, 6e-4);
        call(3, 2e-5);
        call(1, 3e-6);
        call(i % 10 ? 4 : 5, 2e-5);
    }
    assert_int_equal(iterations(), 600);
}

/* As GROMACS does with ranks of their own for PME. */
TEST(steps_that_miss_the_marker_count_if_other_sites_agree)
{
    begin();
    for (int i = 0; i < 300; i++) {
        exchange(10, 1, 5e-6);
        call(i % 10 ? 20 : 30, 3e-6);
        call(i % 10 ? 21 : 31, 3e-4);
    }
    assert_int_equal(iterations(), 300);
}

/* As LAMMPS does when it checks whether its lists need rebuilding. */
TEST(one_extra_at_uneven_intervals_leaves_the_steps)
{
    begin();
    for (int i = 0; i < 230; i++) {
        exchange(g_rand_int_range(noise, 0, 6) ? 10 : 30, 2, 1e-5);
        exchange(20, 2, 1e-3);
    }
    assert_int_equal(iterations(), 230);
}

TEST(a_loop_with_a_head_and_a_tail_is_preferred_to_the_one_inside)
{
    begin();
    for (int round = 0; round < 7; round++) {
        call(1, 1e-4);
        for (int i = 0; i < 200; i++)
            exchange(10, 1, 1e-3);
        call(2, 1e-4);
    }
    assert_int_equal(iterations(), 7);
}

TEST(a_loop_around_a_solver_that_takes_as_long_as_it_needs_is_preferred)
{
    static const int lengths[] = {310, 90, 240, 130, 55, 180, 75};
    begin();
    for (size_t round = 0; round < G_N_ELEMENTS(lengths); round++) {
        for (int i = 0; i < lengths[round]; i++)
            exchange(10, 1, 1e-3);
        call(2, 1e-4);
    }
    assert_int_equal(iterations(), 7);
}

TEST(output_before_the_first_step_and_every_50th_is_no_outer_loop)
{
    begin();
    for (int i = 0; i <= 500; i++) {
        if (i > 0)
            exchange(10, 2, 1e-3);
        if (i % 50 == 0)
            exchange(20, 1, 1e-4);
    }
    assert_int_equal(iterations(), 500);
}

/* As Quantum ESPRESSO does: transforms, between which solvers of many depths call shared routines.
 */
TEST(nested_solvers_without_a_rhythm_have_no_loop)
{
    begin();
    for (int i = 0; i < 3000; i++) {
        exchange(10, 1, 1e-4);
        for (uint32_t depth = 1; depth < 8 && g_rand_boolean(noise); depth++)
            call(20 + depth, 1e-5);
    }
    assert_int_equal(iterations(), 0);
}

static struct pw_drift drift_with(double rise, double noise_share, guint32 seed)
{
    struct pw_job_stretch stretches[24];
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (int i = 0; i < 24; i++)
        stretches[i] =
            (struct pw_job_stretch){i, 1 + rise * ((i + 0.5) / 24 - 0.5) +
                                           noise_share * g_rand_double_range(random, -1, 1)};
    return pw_drift_of(stretches, 24);
}

TEST(noise_is_seldom_taken_for_drift_and_a_clear_drift_is_found)
{
    int false_count = 0;
    for (guint32 seed = 0; seed < 500; seed++) {
        false_count += drift_with(0, 0.3, seed).share != 0;
        assert_true(ABS(drift_with(-0.4, 0.05, seed).share + 0.4) < 0.1);
    }
    assert_true(false_count <= 15);
}

MAIN(CASE(a_marker_that_half_of_the_steps_miss_gives_way),
     CASE(a_varying_number_of_neighbours_is_not_the_main_loop),
     CASE(steps_of_very_different_lengths_all_count),
     CASE(other_uses_of_a_steps_routines_are_not_steps),
     CASE(steps_that_miss_the_marker_count_if_other_sites_agree),
     CASE(one_extra_at_uneven_intervals_leaves_the_steps),
     CASE(a_loop_with_a_head_and_a_tail_is_preferred_to_the_one_inside),
     CASE(a_loop_around_a_solver_that_takes_as_long_as_it_needs_is_preferred),
     CASE(output_before_the_first_step_and_every_50th_is_no_outer_loop),
     CASE(nested_solvers_without_a_rhythm_have_no_loop),
     CASE(noise_is_seldom_taken_for_drift_and_a_clear_drift_is_found),
     CASE(straight_code_has_no_loop), CASE(one_call_a_step_counts_the_steps),
     CASE(a_loop_over_neighbours_is_not_the_main_loop),
     CASE(one_site_called_several_times_a_step_counts_once),
     CASE(a_costly_extra_every_20th_step_is_not_the_main_loop),
     CASE(steps_that_take_another_way_every_20th_time_count_too),
     CASE(steps_of_microseconds_win_over_a_heavier_extra),
     CASE(a_loop_that_only_communicates_is_found), CASE(a_long_set_up_does_not_crowd_out_the_loop))
