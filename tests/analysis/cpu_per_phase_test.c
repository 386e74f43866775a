/* Which of a rank's phases had its CPU time. */
#include "analysis/model/cpu_per_phase.h"
#include "common/clock.h"
#include "tests/support/unit.h"

enum { PHASES = 2, ROWS = 100, CALLS = 1000 };
static const int64_t ROW_NS = 200 * PW_NS_PER_MS;

static struct pw_rank *add_rank(struct pw_record *record)
{
    struct pw_rank *rank = pw_record_rank(record, 0);
    record->node.cpu_tick_ns = 4 * PW_NS_PER_MS;
    for (int phase = 0; phase < PHASES; phase++)
        PW_APPEND(rank->phases, struct pw_phase, -1, phase, "", "", CALLS);
    return rank;
}

static void add_row(struct pw_rank *rank, int index, double first_share, double cpus)
{
    double seconds = pw_seconds(ROW_NS);
    struct pw_time times[PHASES] = {{0, 0, (float)(first_share * seconds)},
                                    {0, 1, (float)((1 - first_share) * seconds)}};
    struct pw_row row = {index * ROW_NS, (index + 1) * ROW_NS, (double[]){cpus * seconds, 0}, times,
                         PHASES};
    pw_timeline_add(pw_rank_timeline(rank, 0), &row, &pw_rank_timeline_limits);
    pw_reservoir_add(&rank->intervals, &row, &pw_rank_reservoir_limits);
    for (int phase = 0; phase < PHASES; phase++)
        PW_ROW(struct pw_phase, rank->phases, phase)->seconds += times[phase].seconds;
}

static void assert_cpus(const struct pw_record *record, double first, double second,
                        double tolerance)
{
    g_autoptr(GPtrArray) all = pw_cpu_per_phase_fit(record);
    const struct pw_cpu_per_phase *rates = all->pdata[0];
    assert_near(pw_rate(rates, 0, PW_RANK_CPU_S), first, tolerance);
    assert_near(pw_rate(rates, 1, PW_RANK_CPU_S), second, tolerance);
}

TEST(a_phase_that_works_and_one_that_sleeps_get_whole_numbers_in_spite_of_noise)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(pw_record) record = pw_record_create();
    struct pw_rank *rank = add_rank(record);
    for (int i = 0; i < ROWS; i++) {
        double share = g_rand_double_range(random, 0.1, 0.4);
        add_row(rank, i, share, share + g_rand_double_range(random, -0.01, 0.01));
    }
    assert_cpus(record, 1, 0, 0);
}

TEST(phases_on_a_crowded_cpu_are_not_taken_to_sleep)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 100; round++) {
        g_autoptr(pw_record) record = pw_record_create();
        struct pw_rank *rank = add_rank(record);
        double cpus = g_rand_double_range(random, 0.12, 0.3);
        for (int i = 0; i < ROWS; i++)
            add_row(rank, i, g_rand_double_range(random, 0.3, 0.7),
                    cpus * g_rand_double_range(random, 0.8, 1.2));
        assert_cpus(record, cpus, cpus, cpus / 2);
    }
}

/* The phases come in fixed proportion, and have 5,000 samples' worth of CPU time between them. */
static void assert_sampled_cpus(int64_t first_samples, int64_t second_samples, double first)
{
    g_autoptr(pw_record) record = pw_record_create();
    struct pw_rank *rank = add_rank(record);
    rank->sample_hz = 500;
    for (int i = 0; i < ROWS; i++)
        add_row(rank, i, 0.5, 0.5);
    PW_APPEND(rank->stack_hits, struct pw_hit, .phase = 0, .samples = first_samples);
    PW_APPEND(rank->stack_hits, struct pw_hit, .phase = 1, .samples = second_samples);
    assert_cpus(record, first, 1 - first, 1e-3);
}

TEST(samples_of_code_tell_which_phase_had_the_cpu_where_the_clock_cannot)
{
    assert_sampled_cpus(4000, 1000, 0.8);
    assert_sampled_cpus(500, 4500, 0.1);
    assert_sampled_cpus(2550, 2450, 0.5); /* by chance */
    assert_sampled_cpus(2000, 0, 0.5);    /* the kernel may have the rest */
}

MAIN(CASE(a_phase_that_works_and_one_that_sleeps_get_whole_numbers_in_spite_of_noise),
     CASE(phases_on_a_crowded_cpu_are_not_taken_to_sleep),
     CASE(samples_of_code_tell_which_phase_had_the_cpu_where_the_clock_cannot))
