#include "analysis/aggregate/power_grid.h"
#include "common/clock.h"
#include "tests/support/unit.h"

static const int64_t START_NS = INT64_C(1767225600) * PW_NS_PER_S;

static int64_t unix_ns(double seconds)
{
    return START_NS + llround(seconds * 1e9);
}

/* A node that starts at that second of the job, and draws steadily in stretches of equal length. */
static void add_node(struct pw_power_grid *grid, const char *kind, double start, double seconds,
                     int stretches, double watts)
{
    double each = seconds / stretches;
    for (int i = 0; i < stretches; i++)
        pw_power_grid_add(grid, unix_ns(start),
                          &(struct pw_job_power){kind, i * each, each, watts * each});
}

static GArray *close_grid(struct pw_power_grid *grid, double start, double end)
{
    g_autoptr(pw_job) job = pw_job_create();
    pw_power_grid_close(grid, unix_ns(start), unix_ns(end), job);
    return g_array_append_vals(PW_ARRAY_OF(struct pw_job_power), job->power->data, job->power->len);
}

static double watts_at(const GArray *power, const char *kind, double seconds)
{
    PW_EACH (const struct pw_job_power, row, power)
        if (strcmp(row->kind, kind) == 0 && seconds < row->start_seconds + row->seconds)
            return row->joules / row->seconds;
    return NAN;
}

TEST(nodes_add_up_where_they_overlap_even_if_the_first_is_not_the_earliest)
{
    struct pw_power_grid *grid = pw_power_grid_create();
    add_node(grid, "package", 4, 6, 3, 100);
    add_node(grid, "package", 0, 7, 50, 30);
    add_node(grid, "gpu", 0, 7, 1, 200);
    g_autoptr(GArray) power = close_grid(grid, 0, 10);
    assert_near(watts_at(power, "package", 0), 30, 1e-6);
    assert_near(watts_at(power, "package", 5), 130, 1e-6);
    assert_near(watts_at(power, "package", 9.999), 100, 1e-6);
    assert_near(watts_at(power, "gpu", 5), 200, 1e-6);
    assert_near(watts_at(power, "gpu", 9), 0, 0);
}

TEST(the_largest_phases_are_kept_over_time_under_the_jobs_numbers)
{
    enum { PHASES = 300 };
    struct pw_power_grid *grid = pw_power_grid_create();
    g_autoptr(pw_job) node = pw_job_create(), job = pw_job_create();
    int rows[PHASES];
    PW_APPEND(node->nodes, struct pw_job_node, .started_unix_ns = unix_ns(100));
    for (int phase = 0; phase < PHASES; phase++) {
        rows[phase] = 1000 + phase;
        PW_APPEND(node->phase_power, struct pw_job_phase_power, phase, phase, 1, PHASES - phase);
    }
    PW_APPEND(node->phase_power, struct pw_job_phase_power, PW_IDLE_PHASE, 0, PHASES, 0.5);
    add_node(grid, "package", 100, PHASES, 1, 1000);
    pw_power_grid_add_phases(grid, node, rows);
    pw_power_grid_close(grid, unix_ns(0), unix_ns(400), job);
    double joules = 0;
    PW_EACH (const struct pw_job_phase_power, row, job->phase_power) {
        joules += row->joules;
        if (row->phase >= 0)
            assert_near(row->start_seconds + row->seconds / 2, row->phase - 900 + 0.5, 1.1);
    }
    assert_near(joules, 24 * (300 + 277) / 2.0 + 0.5, 1e-6);
}

TEST(a_step_of_the_meter_in_the_last_millisecond_is_no_peak)
{
    struct pw_power_grid *grid = pw_power_grid_create();
    add_node(grid, "package", 0, 0.64, 10, 100);
    add_node(grid, "package", 0.64, 0.001, 1, 1000);
    g_autoptr(GArray) power = close_grid(grid, 0, 0.641);
    assert_near(watts_at(power, "package", 0.6405), (6.4 + 1) / 0.065, 1e-6);
}

TEST(a_job_without_energy_or_without_time_has_no_rows)
{
    g_autoptr(GArray) unmetered = close_grid(pw_power_grid_create(), 0, 10);
    struct pw_power_grid *grid = pw_power_grid_create();
    add_node(grid, "package", 0, 0, 1, 100);
    g_autoptr(GArray) instant = close_grid(grid, 0, 0);
    assert_int_equal(unmetered->len + instant->len, 0);
}

/* From a millisecond to four months. */
static double any_seconds(GRand *random)
{
    return pow(10, g_rand_double_range(random, -3, 7));
}

static void assert_covers(const GArray *power, const char *kind, double seconds, double joules)
{
    double reached = 0, sum = 0;
    int count = 0;
    PW_EACH (const struct pw_job_power, row, power) {
        if (strcmp(row->kind, kind) != 0)
            continue;
        assert_near(row->start_seconds, reached, 1e-8);
        assert_true(row->seconds > 0 && row->joules >= 0);
        reached = row->start_seconds + row->seconds;
        sum += row->joules;
        count++;
    }
    assert_near(reached, seconds, 1e-8);
    assert_near(sum, joules, 1e-9 * joules);
    assert_in_range(count, MIN(MAX(seconds / 0.064 - 1, 1), 255), 1024);
}

TEST(any_nodes_keep_their_energy_in_a_bounded_number_of_rows_with_no_gap)
{
    static const char *const kinds[] = {"package", "dram", "gpu"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        struct pw_power_grid *grid = pw_power_grid_create();
        double joules[G_N_ELEMENTS(kinds)] = {0}, first = INFINITY, last = 0;
        double spread = any_seconds(random), longest = any_seconds(random);
        for (int node = g_rand_int_range(random, 3, 12); node-- > 0;) {
            double start = spread * g_rand_double(random), watts = 500 * g_rand_double(random);
            double seconds = longest * g_rand_double_range(random, 0.1, 1);
            add_node(grid, kinds[node % 3], start, seconds, g_rand_int_range(random, 1, 40), watts);
            joules[node % 3] += watts * seconds;
            first = MIN(first, start);
            last = MAX(last, start + seconds);
        }
        g_autoptr(GArray) power = close_grid(grid, first, last);
        for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++)
            assert_covers(power, kinds[kind], last - first, joules[kind]);
    }
}

TEST(steady_nodes_give_a_steady_job_however_long_and_in_whatever_stretches)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 300; round++) {
        struct pw_power_grid *grid = pw_power_grid_create();
        double seconds = any_seconds(random);
        for (int node = 0; node < 4; node++)
            add_node(grid, "package", 0, seconds, g_rand_int_range(random, 1, 300), 50);
        g_autoptr(GArray) power = close_grid(grid, 0, seconds);
        PW_EACH (const struct pw_job_power, row, power)
            assert_near(row->joules / row->seconds, 200, 1e-3);
    }
}

MAIN(CASE(nodes_add_up_where_they_overlap_even_if_the_first_is_not_the_earliest),
     CASE(the_largest_phases_are_kept_over_time_under_the_jobs_numbers),
     CASE(a_step_of_the_meter_in_the_last_millisecond_is_no_peak),
     CASE(a_job_without_energy_or_without_time_has_no_rows),
     CASE(any_nodes_keep_their_energy_in_a_bounded_number_of_rows_with_no_gap),
     CASE(steady_nodes_give_a_steady_job_however_long_and_in_whatever_stretches))
