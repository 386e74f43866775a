/* How often a sampler samples, with made-up costs and phases. */
#include "recorder/saver.h"
#include "recorder/sockets/phase_coverage.h"
#include "recorder/sockets/sample_rate.h"
#include "recorder/sockets/series_limits.h"
#include "tests/support/unit.h"

enum { SAMPLES_PER_WINDOW = 4 };

static struct pw_sample_rate rate;
static struct pw_phase_coverage coverage;
static int ranks;

static void begin(double fixed_ns)
{
    ranks = 2;
    rate = pw_sample_rate_start(fixed_ns);
    g_clear_pointer(&coverage.phases, g_array_unref);
    pw_phase_coverage_init(&coverage);
}

/* The ranks run the phase, or a new one in each window if it is -1. Returns the share of a core. */
static double run(double seconds, int64_t cost_ns, int phase, double extra_budget)
{
    static int fresh_phase = 100;
    double ns = 0, cpu_ns = 0;
    while (ns < seconds * 1e9) {
        struct pw_sample_load load = {.ranks = ranks, .extra_budget = extra_budget};
        int key = phase < 0 ? fresh_phase++ : phase;
        for (; load.samples < SAMPLES_PER_WINDOW; load.samples++) {
            double wait_ns = pw_sample_rate_wait_ns(&rate, load.samples);
            struct pw_time times[] = {{0, key, (float)(wait_ns * 1e-9)},
                                      {1, key, (float)(wait_ns * 1e-9)},
                                      {0, PW_CPU_TIME, 1}};
            pw_phase_coverage_add(&coverage, &(struct pw_row){.times = times, .time_count = 3});
            load.ns += (int64_t)wait_ns;
            load.cpu_ns += cost_ns;
        }
        load.has_new_phases = pw_phase_coverage_is_lacking(&coverage);
        pw_sample_rate_adapt(&rate, &load);
        ns += (double)load.ns;
        cpu_ns += (double)load.cpu_ns;
    }
    return cpu_ns / ns;
}

TEST(it_slows_down_once_a_phase_has_samples_enough)
{
    begin(0);
    run(2, 100000, 0, 0);
    assert_near(run(15, 100000, 0, 0), 0.004, 1e-4);
    run(4, 100000, 0, 0); /* 800 samples of 25 ms are 20 s */
    assert_near(run(100, 100000, 0, 0), 0.001, 1e-5);
    assert_near(rate.short_wait_ns, 25e6, 1e3);
    assert_near(rate.long_wait_ns, 175e6, 1e3);
}

TEST(a_new_phase_is_sampled_quickly_again)
{
    begin(0);
    run(300, 100000, 0, 0);
    run(1, 100000, 1, 0);
    assert_near(run(15, 100000, 1, 0), 0.004, 1e-4);
}

TEST(endless_new_phases_stay_within_the_long_run_budget)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(8);
    for (int round = 0; round < 10; round++) {
        begin(0);
        assert_true(run(600, g_rand_int_range(random, 5000, 200000), -1, 0) < 0.002);
    }
}

TEST(dear_samples_of_many_ranks_come_more_seldom)
{
    begin(0);
    run(10, 1800000, 0, 0);
    assert_near(run(100, 1800000, 0, 0), 0.006, 1e-4);
    assert_near(rate.long_wait_ns, 500e6, 1e6);
}

/* Returns the share of a core, over the time in which the fit still lacks samples. */
static double run_many(int count, int64_t cost_ns, double seconds)
{
    begin(0);
    ranks = count;
    coverage.enough = PW_ENOUGH_FOR_MANY_RANKS;
    run(3, cost_ns, 0, 0);
    return run(seconds, cost_ns, 0, 0);
}

TEST(a_full_socket_is_sampled_quickly_until_the_fit_has_enough)
{
    assert_near(run_many(64, 90000, 25), 0.0045, 1e-5);
    assert_near(rate.long_wait_ns, 20e6, 1e3);
    run(5, 80000, 0, 0);
    assert_near(run(100, 80000, 0, 0), 0.001, 1e-5);

    assert_near(run_many(256, 430922, 65), 0.00862, 1e-5);
    assert_near(rate.long_wait_ns, 50e6, 1e3);
}

TEST(windows_grow_with_the_ranks_but_less_beside_neighbours)
{
    assert_int_equal(pw_window_ns(2, false), 100000000);
    assert_int_equal(pw_window_ns(32, false), 512000000);
    assert_int_equal(pw_window_ns(32, true), 128000000);
    assert_int_equal(pw_window_ns(8192, true), 1000000000);
}

TEST(a_fixed_interval_and_sampled_code_never_slow_down)
{
    begin(5e6);
    assert_near(run(100, 100000, 0, 0), 0.02, 1e-9);
    begin(0);
    run(100, 100000, 0, 0.004);
    assert_near(rate.long_wait_ns, 12.5e6, 1e3);
}

TEST(the_series_of_ranks_shrink_on_a_full_node_but_never_vanish)
{
    static const struct {
        int ranks, kilobytes, times;
    } cases[] = {{0, 64, 24}, {16, 64, 24}, {48, 21, 20}, {64, 16, 15}, {128, 8, 7}, {8192, 8, 7}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct pw_node node = {.local_rank_count = cases[i].ranks};
        assert_int_equal(pw_rank_intervals_limits(&node).bytes >> 10, cases[i].kilobytes);
        assert_int_equal(pw_rank_bins_limits(&node).times_per_bin, cases[i].times);
    }
}

enum { WAITS = 4000 };

static int64_t random_start_ns(void)
{
    return INT64_C(1700000000000000000) + (int64_t)g_random_double_range(0, 1e15);
}

TEST(waits_vary_around_their_mean)
{
    g_random_set_seed(1);
    for (int step = 0; step < 9; step++) {
        double mean_ns = 1e5 * pow(3.1, step);
        int64_t start_ns = random_start_ns(), ns = start_ns;
        int short_count = 0;
        for (int i = 0; i < WAITS; i++) {
            double wait_ns = (double)(pw_next_sample_ns(ns, mean_ns) - ns);
            assert_true(wait_ns > 0.35 * mean_ns && wait_ns < 1.6 * mean_ns);
            short_count += wait_ns < 0.75 * mean_ns;
            ns += (int64_t)wait_ns;
        }
        assert_near((double)(ns - start_ns) / WAITS / mean_ns, 1, 0.025);
        assert_near((double)short_count / WAITS, 0.25, 0.06);
    }
}

TEST(a_sampler_that_wakes_late_keeps_its_rate_and_never_catches_up_in_a_burst)
{
    const double mean_ns = 2e7;
    g_random_set_seed(4);
    int64_t start_ns = random_start_ns(), ns = start_ns, due_ns = INT64_MAX;
    for (int i = 0; i < WAITS; i++) {
        due_ns = pw_next_sample_ns(pw_wait_start_ns(due_ns, ns, mean_ns), mean_ns);
        ns = due_ns + g_random_int_range(0, 5000000);
    }
    assert_near((double)(ns - start_ns) / WAITS / mean_ns, 1, 0.025);
    for (int jump = -100; jump <= 100; jump++) { /* of the clock, or a stop of the job */
        ns = due_ns + jump * INT64_C(30000000);
        int64_t wait_ns = pw_next_sample_ns(pw_wait_start_ns(due_ns, ns, mean_ns), mean_ns) - ns;
        assert_in_range(wait_ns, 0.1 * mean_ns, 1.6 * mean_ns);
    }
}

/* Of one sampler's samples. The other starts later, and each sample takes some time. */
static double share_in_common(double mean_ns, double other_mean_ns)
{
    int64_t ns = random_start_ns(), other_ns = ns + (int64_t)g_random_double_range(0, 5 * mean_ns);
    int common = 0;
    for (int i = 0; i < WAITS; i++) {
        ns = pw_next_sample_ns(ns + g_random_int_range(0, 100000), mean_ns);
        while (other_ns < ns)
            other_ns = pw_next_sample_ns(other_ns + g_random_int_range(0, 100000), other_mean_ns);
        common += ns == other_ns;
    }
    return (double)common / WAITS;
}

TEST(samplers_soon_pick_the_same_times)
{
    g_random_set_seed(2);
    for (int step = 0; step < 6; step++) {
        double mean_ns = 1e7 * pow(1.9, step);
        assert_true(share_in_common(mean_ns, mean_ns) > 0.98);
        assert_true(share_in_common(mean_ns, 0.9 * mean_ns) > 0.8);
    }
}

TEST(windows_soon_end_at_multiples_of_their_length)
{
    enum { WINDOW_NS = 100000000, STEP_NS = 1000000 };
    g_random_set_seed(3);
    for (int i = 0; i < 100; i++) {
        int64_t ns = random_start_ns(), age_ns = 0;
        for (int window = 0; window < 3; window++) {
            for (age_ns = 0; !pw_is_window_over(WINDOW_NS, age_ns, ns); ns += STEP_NS)
                age_ns += STEP_NS;
            assert_in_range(age_ns, WINDOW_NS / 2, WINDOW_NS);
        }
        assert_in_range(ns % WINDOW_NS, 0, STEP_NS);
    }
}

TEST(dear_saves_come_more_seldom_but_put_at_most_half_of_a_run_at_stake)
{
    const int64_t second = 1000000000, cheap_ns = 300000, dear_ns = 10000000;
    assert_int_equal(pw_save_period_ns(20 * second, 2, cheap_ns), 2 * second);
    assert_int_equal(pw_save_period_ns(300 * second, 2, cheap_ns), 10 * second);
    assert_int_equal(pw_save_period_ns(2 * second, 64, dear_ns), 8 * second);
    assert_int_equal(pw_save_period_ns(12 * second, 64, dear_ns), 12 * second);
    assert_int_equal(pw_save_period_ns(60 * second, 64, dear_ns), 20 * second);
    assert_int_equal(pw_save_period_ns(60 * second, 64, 100 * dear_ns), 30 * second);
}

MAIN(CASE(dear_saves_come_more_seldom_but_put_at_most_half_of_a_run_at_stake),
     CASE(windows_soon_end_at_multiples_of_their_length), CASE(waits_vary_around_their_mean),
     CASE(a_sampler_that_wakes_late_keeps_its_rate_and_never_catches_up_in_a_burst),
     CASE(samplers_soon_pick_the_same_times),
     CASE(the_series_of_ranks_shrink_on_a_full_node_but_never_vanish),
     CASE(it_slows_down_once_a_phase_has_samples_enough),
     CASE(a_new_phase_is_sampled_quickly_again),
     CASE(endless_new_phases_stay_within_the_long_run_budget),
     CASE(dear_samples_of_many_ranks_come_more_seldom),
     CASE(a_full_socket_is_sampled_quickly_until_the_fit_has_enough),
     CASE(windows_grow_with_the_ranks_but_less_beside_neighbours),
     CASE(a_fixed_interval_and_sampled_code_never_slow_down))
