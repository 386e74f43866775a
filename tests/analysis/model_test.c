/* Attribution, on made-up runs. The lines that start with # are the figures in
 * docs/reference/figures.md.
 */
#include "analysis/model/model.h"
#include "tests/support/simulation/score.h"
#include "tests/support/unit.h"

#include <stdio.h>

static const struct pw_scenario plain = {.seed = 1,
                                         .ranks = 2,
                                         .sockets = 1,
                                         .regions = 3,
                                         .seconds = 15,
                                         .interval_seconds = 0.02,
                                         .region_seconds = 0.01,
                                         .jitter = 0.3,
                                         .imbalance = 0.2,
                                         .noise = 0.003};

static struct pw_scenario random_scenario(guint32 seed, enum pw_power_law law)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct pw_scenario scenario = {
        .seed = seed, .law = law, .seconds = 10, .interval_seconds = 0.02};
    scenario.ranks = (int)lround(pow(128, seed % 8 / 7.0));
    scenario.sockets = g_rand_int_range(random, 1, MIN(scenario.ranks, 8) + 1);
    scenario.spare_cpus = g_rand_int_range(random, 0, 3);
    scenario.regions = g_rand_int_range(random, 1, 7);
    scenario.region_seconds = pow(10, g_rand_double_range(random, -3, -0.7));
    scenario.jitter = g_rand_int_range(random, 0, 4) ? g_rand_double_range(random, 0.05, 0.5) : 0;
    scenario.imbalance = g_rand_double_range(random, 0.02, 0.4);
    scenario.rank_spread = g_rand_double_range(random, 0, 0.08);
    scenario.noise = g_rand_double_range(random, 0, 0.02);
    scenario.outlier_share = g_rand_boolean(random) ? 0.02 : 0;
    scenario.has_sleep = g_rand_boolean(random);
    scenario.has_dram = g_rand_boolean(random);
    scenario.unbound = g_rand_int_range(random, 0, 4) == 0;
    scenario.neighbour_watts = scenario.spare_cpus && g_rand_boolean(random) ? 7 : 0;
    return scenario;
}

static struct pw_score score_of(const struct pw_simulation *simulation, const char *model)
{
    g_autoptr(pw_job) job = pw_simulation_merge(simulation, model);
    struct pw_score score = pw_simulation_score(simulation, job);
    assert_true(score.imbalance < 1e-9);
    assert_true(score.least_joules >= 0);
    assert_true(isfinite(score.error) && isfinite(score.width));
    return score;
}

static struct pw_simulation *simulate(struct pw_scenario scenario)
{
    struct pw_simulation *simulation = pw_simulation_create(&scenario);
    pw_simulation_run(simulation, scenario.seconds);
    return simulation;
}

static struct pw_score score_scenario(struct pw_scenario scenario)
{
    struct pw_simulation *simulation = simulate(scenario);
    struct pw_score score = score_of(simulation, PW_FITTED_MODEL);
    pw_simulation_destroy(simulation);
    return score;
}

struct survey {
    double error, worst_error, flat_error, width, covered, sums_covered;
};

static struct survey survey(const char *name, enum pw_power_law law, int runs)
{
    struct survey mean = {0};
    for (int seed = 1; seed <= runs; seed++) {
        struct pw_simulation *simulation = simulate(random_scenario((guint32)seed, law));
        struct pw_score score = score_of(simulation, PW_FITTED_MODEL);
        mean.error += score.error / runs;
        mean.worst_error = MAX(mean.worst_error, score.error);
        mean.width += score.width / runs;
        mean.covered += (double)score.covered / score.cells / runs;
        mean.sums_covered += (double)score.sums_covered / score.sums / runs;
        mean.flat_error += score_of(simulation, PW_CPU_TIME_MODEL).error / runs;
        pw_simulation_destroy(simulation);
    }
    printf(
        "# %s, %d runs: error %.1f%% (worst %.1f%%, CPU-time rule %.1f%%), bars %.1f%%, covering "
        "%.0f%% of cells and %.0f%% of sums\n",
        name, runs, 100 * mean.error, 100 * mean.worst_error, 100 * mean.flat_error,
        100 * mean.width, 100 * mean.covered, 100 * mean.sums_covered);
    return mean;
}

TEST(random_runs_balance_and_their_bars_cover_the_truth)
{
    struct survey result = survey("linear", PW_LINEAR, 64);
    assert_true(result.covered >= 0.9 && result.sums_covered >= 0.9);
    assert_true(result.error < result.flat_error / 3 && result.width < 0.25);
}

TEST(bars_cover_the_truth_under_turbo)
{
    struct survey result = survey("turbo", PW_TURBO, 32);
    assert_true(result.covered >= 0.9 && result.error < result.flat_error / 2);
}

TEST(bars_cover_the_truth_at_a_power_cap)
{
    struct survey result = survey("capped", PW_CAPPED, 32);
    assert_true(result.covered >= 0.9 && result.error < result.flat_error / 2);
}

TEST(regions_of_a_few_milliseconds_are_told_apart)
{
    struct pw_score score = score_scenario(plain);
    assert_true(score.error < 0.02 && score.width < 0.2);
}

TEST(regions_in_fixed_proportion_get_wide_bars_and_a_mark)
{
    struct pw_scenario scenario = plain;
    scenario.region_seconds = 50e-6;
    scenario.jitter = scenario.imbalance = 0;
    scenario.seconds = 4;
    struct pw_simulation *simulation = simulate(scenario);
    g_autoptr(pw_job) job = pw_simulation_merge(simulation, PW_FITTED_MODEL);
    struct pw_score score = pw_simulation_score(simulation, job);
    assert_int_equal(score.covered, score.cells);
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        assert_true(*phase->call || !pw_is_separated(phase));
    /* Whatever one region lacks another has, so their sum is far surer than any of them. */
    assert_true(job->rank_joules_error < 0.025 * job->rank_joules && score.width > 0.2);
    pw_simulation_destroy(simulation);
}

TEST(counters_part_what_time_alone_cannot)
{
    struct pw_scenario scenario = plain;
    scenario.lockstep = true;
    scenario.regions = 2;
    assert_true(score_scenario(scenario).error > 0.2);
    scenario.has_counter = true;
    assert_true(score_scenario(scenario).error < 0.03);
}

TEST(a_counter_that_misses_intervals_still_helps)
{
    struct pw_scenario scenario = plain;
    scenario.lockstep = scenario.has_counter = true;
    scenario.regions = 2;
    struct pw_simulation *simulation = simulate(scenario);
    struct pw_series *intervals = &pw_record_socket(pw_simulation_record(simulation), 0)->intervals;
    for (guint i = 0; i < intervals->spans->len; i += 5)
        *PW_ROW(double, intervals->values, i *(guint)intervals->width + PW_SOCKET_EVENTS) = NAN;
    assert_true(score_of(simulation, PW_FITTED_MODEL).error < 0.03);
    pw_simulation_destroy(simulation);
}

TEST(a_steady_neighbour_is_not_taken_for_static_power)
{
    struct pw_scenario scenario = plain;
    scenario.spare_cpus = 1;
    scenario.neighbour_watts = 5;
    scenario.steady_neighbour = true;
    struct pw_simulation *simulation = simulate(scenario);
    g_autoptr(pw_job) job = pw_simulation_merge(simulation, PW_FITTED_MODEL);
    double truth = pw_simulation_score(simulation, job).other_joules;
    assert_near(job->other_joules, truth, 0.25 * truth);
    assert_near(job->other_joules, truth, job->other_joules_error);
    pw_simulation_destroy(simulation);
}

/* At the neighbour's watts, the errors would be 7 to 11%. */
TEST(the_systems_background_does_not_draw_what_a_busy_neighbour_does)
{
    struct pw_scenario scenario = plain;
    scenario.spare_cpus = 2;
    scenario.has_sleep = true;
    scenario.neighbour_watts = 20;
    scenario.background_cpus = 0.08;
    scenario.background_watts = 2;
    for (scenario.seed = 1; scenario.seed <= 5; scenario.seed++)
        assert_true(score_scenario(scenario).error < 0.035);
}

TEST(more_regions_than_are_fitted_still_balance)
{
    struct pw_scenario scenario = plain;
    scenario.regions = 300;
    scenario.region_seconds = 0.002;
    struct pw_score score = score_scenario(scenario);
    assert_true(score.covered >= 0.9 * score.cells);
}

TEST(a_run_of_three_samples_is_shared_by_cpu_time_and_says_so)
{
    struct pw_scenario scenario = plain;
    scenario.seconds = 0.05;
    struct pw_simulation *simulation = simulate(scenario);
    score_of(simulation, PW_FITTED_MODEL);
    g_autoptr(pw_job) job = pw_simulation_merge(simulation, PW_FITTED_MODEL);
    assert_string_equal(job->model, PW_CPU_TIME_MODEL);
    assert_contains(PW_ROW(struct pw_warning, job->warnings, 0)->text, "too few samples (3)");
    pw_simulation_destroy(simulation);
}

TEST(a_missing_rank_becomes_another_process)
{
    struct pw_simulation *simulation = simulate(plain);
    g_autoptr(pw_job) whole = pw_simulation_merge(simulation, PW_FITTED_MODEL);
    pw_record_drop_rank(pw_simulation_record(simulation), 1);
    g_autoptr(pw_job) rest = pw_simulation_merge(simulation, PW_FITTED_MODEL);
    double lost = PW_ROW(struct pw_job_rank, whole->ranks, 1)->joules;
    assert_false(rest->complete);
    assert_near(rest->joules, whole->joules, 1e-9 * whole->joules);
    assert_near(rest->other_joules, lost, MAX(rest->other_joules_error, 0.2 * lost));
    pw_simulation_destroy(simulation);
}

TEST(a_counter_that_jumps_once_leaves_like_ranks_alike_and_unsure)
{
    struct pw_simulation *simulation = simulate(plain);
    struct pw_socket *socket = pw_record_socket(pw_simulation_record(simulation), 0);
    struct pw_series *both[] = {&socket->intervals, &socket->timeline};
    for (size_t i = 0; i < G_N_ELEMENTS(both); i++)
        for (guint row = 0; row < both[i]->spans->len; row++)
            ((double *)pw_series_row(both[i], row).values)[PW_SOCKET_EVENTS] =
                row == both[i]->spans->len / 2 ? 10e6 : 0;
    g_autoptr(pw_job) job = pw_simulation_merge(simulation, PW_FITTED_MODEL);
    assert_true(PW_ROW(struct pw_job_domain, job->domains, 0)->held_out_error > 0.9);
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        assert_near(rank->joules, 5, 0.5);
        assert_true(rank->joules_error > 2);
    }
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        assert_false(pw_is_separated(phase));
    pw_simulation_destroy(simulation);
}

MAIN(CASE(a_counter_that_jumps_once_leaves_like_ranks_alike_and_unsure),
     CASE(random_runs_balance_and_their_bars_cover_the_truth),
     CASE(bars_cover_the_truth_under_turbo), CASE(bars_cover_the_truth_at_a_power_cap),
     CASE(regions_of_a_few_milliseconds_are_told_apart),
     CASE(regions_in_fixed_proportion_get_wide_bars_and_a_mark),
     CASE(counters_part_what_time_alone_cannot), CASE(a_counter_that_misses_intervals_still_helps),
     CASE(a_steady_neighbour_is_not_taken_for_static_power),
     CASE(the_systems_background_does_not_draw_what_a_busy_neighbour_does),
     CASE(more_regions_than_are_fitted_still_balance),
     CASE(a_run_of_three_samples_is_shared_by_cpu_time_and_says_so),
     CASE(a_missing_rank_becomes_another_process))
