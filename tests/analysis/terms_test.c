/* Each term of the model, on a made-up socket that departs from a straight line in just that way.
 */
#include "analysis/aggregate/aggregate.h"
#include "analysis/model/fit/phase_groups.h"
#include "analysis/model/model.h"
#include "common/clock.h"
#include "tests/support/unit.h"

enum { RANKS = 16, CPUS = 24, INTERVALS = 600, IDLE_INTERVALS = 20, UPDATE_NS = 976562 };
enum { HOT, COOL, WAIT, SLEEP, PHASES };
enum { BUSY, OTHER, SIBLINGS, MHZ, METER, WIDTH };
static const double WATTS[PHASES] = {3.4, 1.8, 1.2, 0}, STATIC_WATTS = 2;

/* The upper half of the ranks are the ones that differ. */
struct physics {
    double warming;      /* the share that static power gains, while cool code takes over */
    double step_watts;   /* out of idle */
    double slowing;      /* the share of its frequency that the socket loses to hot code */
    double upper_saving; /* the share of their power that the upper ranks do not draw */
    double upper_pace;   /* the share by which they spend longer in hot code, on average */
    double surprise;     /* the share by which power varies for no reason that is recorded */
    bool has_beat;
    bool tells_beat, tells_frequency, tells_siblings, tells_small_cores;
};

struct socket {
    struct physics physics;
    GRand *random;
    struct pw_record *record;
    double truth[RANKS][PHASES];
    double stale_joules;
};

static void add_ranks(struct socket *socket)
{
    for (int i = 0; i < RANKS; i++) {
        struct pw_rank *rank = pw_record_rank(socket->record, i);
        rank->rank = i * 5 % RANKS; /* they arrive in any order */
        rank->sibling_share = socket->physics.tells_siblings && rank->rank >= RANKS / 2;
        rank->small_core_share = socket->physics.tells_small_cores && rank->rank >= RANKS / 2;
        for (int phase = 0; phase < PHASES; phase++) {
            PW_APPEND(rank->regions, struct pw_region, pw_intern_printf("%d", phase), -1);
            PW_APPEND(rank->phases, struct pw_phase, phase, phase, phase == WAIT ? "MPI_Wait" : "",
                      "", 1);
        }
    }
}

/* Adds the rank's times, and returns the joules of its work. */
static double play_rank(struct socket *socket, struct pw_rank *rank, const double *mix,
                        const struct pw_row *span, double static_watts, double factor,
                        GArray *times)
{
    bool is_upper = rank->rank >= RANKS / 2;
    double weights[PHASES], sum = 0, joules = 0, seconds = pw_row_seconds(span);
    double upper_delay = socket->physics.upper_pace * (1 + sin((double)span->start_ns));
    for (int phase = 0; phase < PHASES; phase++)
        sum += weights[phase] = mix[phase] * g_rand_double_range(socket->random, 0.8, 1.2) *
                                (phase == HOT && is_upper ? 1 + upper_delay : 1);
    for (int phase = 0; phase < PHASES; phase++) {
        double own = seconds * weights[phase] / sum;
        double work =
            own * WATTS[phase] * factor * (is_upper ? 1 - socket->physics.upper_saving : 1);
        if (phase != SLEEP && own > 0)
            work += socket->physics.step_watts / RANKS * seconds * weights[phase] /
                    (sum - weights[SLEEP]);
        PW_APPEND(times, struct pw_time, rank->rank_index, phase, (float)own);
        PW_ROW(struct pw_phase, rank->phases, phase)->seconds += own;
        socket->truth[rank->rank][phase] += work + static_watts * own;
        joules += work;
    }
    double asleep = seconds * weights[SLEEP] / sum;
    struct pw_row row = {span->start_ns, span->end_ns, (double[]){seconds - asleep, asleep},
                         PW_ROW(struct pw_time, times, times->len - PHASES), PHASES};
    pw_timeline_add(pw_rank_timeline(rank, 0), &row, &pw_rank_timeline_limits);
    pw_series_append(&rank->intervals, &row);
    return joules;
}

static void play_interval(struct socket *socket, int index, struct pw_row row)
{
    const struct physics *physics = &socket->physics;
    double late = (double)index / INTERVALS, seconds = pw_row_seconds(&row);
    double mix[PHASES] = {[SLEEP] = index < IDLE_INTERVALS ? 1 : 2 * g_rand_double(socket->random)};
    for (int phase = 0; index >= IDLE_INTERVALS && phase < SLEEP; phase++)
        mix[phase] = g_rand_double_range(socket->random, 0.5, 1);
    mix[HOT] *= physics->warming > 0 ? 1 - late : 1;
    double frequency = 1 - physics->slowing * (mix[HOT] + g_rand_double(socket->random)) / 2;
    double factor = pow(frequency, 1.75) * (1 + physics->surprise * sin(index / 3.0));
    double static_watts = STATIC_WATTS * (1 - physics->warming * expm1(-3 * late));
    double joules = static_watts * CPUS * seconds, values[WIDTH] = {0};
    g_autoptr(GArray) times = PW_ARRAY_OF(struct pw_time);
    PW_EACH_RANK (rank, socket->record)
        joules += play_rank(socket, rank, mix, &row, static_watts, factor, times);
    PW_EACH (const struct pw_time, time, times)
        values[BUSY] += time->phase == SLEEP ? 0 : time->seconds;
    double age =
        physics->has_beat ? pw_seconds((row.end_ns + 300000) % UPDATE_NS - UPDATE_NS / 2) : 0;
    values[METER] = 1e6 * (joules - age * joules / seconds + socket->stale_joules);
    values[MHZ] = physics->tells_frequency ? 2500 * frequency * seconds : 0;
    socket->stale_joules = age * joules / seconds;
    row = (struct pw_row){row.start_ns, row.end_ns, values, (void *)times->data, times->len};
    pw_series_append(&pw_record_socket(socket->record, 0)->intervals, &row);
    row.time_count = 0;
    pw_timeline_add(&pw_record_socket(socket->record, 0)->timeline, &row,
                    &pw_socket_timeline_limits);
}

struct result {
    double error, covered; /* shares of the energy */
    double held_out_error, explained;
};

static struct result result_of(struct physics physics)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(pw_record) record = pw_record_create();
    struct socket socket = {physics, random, record};
    record->node.socket_count = record->node.has_socket_levels = 1;
    record->node.local_rank_count = RANKS;
    PW_APPEND(record->node.domains, struct pw_domain, "package-0", "package", "made up", 0, METER,
              true, physics.tells_beat ? UPDATE_NS : 0);
    pw_record_socket(record, 0)->cpu_count = CPUS;
    add_ranks(&socket);
    struct pw_row row = {0};
    for (int i = 0; i < INTERVALS; i++) {
        row =
            (struct pw_row){row.end_ns, row.end_ns + g_rand_int_range(random, 10000000, 30000000)};
        play_interval(&socket, i, row);
    }
    struct pw_aggregate *aggregate = pw_aggregate_create(PW_FITTED_MODEL);
    pw_aggregate_add_node(aggregate, record);
    g_autoptr(pw_job) job = pw_aggregate_finish(aggregate);
    const struct pw_job_domain *domain = PW_ROW(struct pw_job_domain, job->domains, 0);
    struct result result = {0, 0, domain->held_out_error, domain->explained};
    PW_EACH (const struct pw_job_phase, phase, job->rank_phases) {
        const char *name = PW_ROW(struct pw_job_region, job->regions, phase->region)->name;
        double error = fabs(phase->joules - socket.truth[phase->rank][*name - '0']);
        result.error += error / job->rank_joules;
        result.covered += error <= phase->joules_error ? phase->joules / job->rank_joules : 0;
    }
    print_message("# error %.2f%%, covered %.0f%%, held out %.3f%%\n", 100 * result.error,
                  100 * result.covered, 100 * result.held_out_error);
    return result;
}

static void assert_found(struct physics physics, double most_error)
{
    struct result result = result_of(physics);
    assert_true(result.error < most_error && result.covered > 0.9);
}

TEST(a_linear_socket_is_found_and_predicts_what_it_was_not_fitted_to)
{
    struct result result = result_of((struct physics){0});
    assert_true(result.error < 0.005 && result.explained > 0.999);
    assert_true(result.held_out_error > 0 && result.held_out_error < 0.001);
}

/* A third of the power swings by 10%, which is 2.1% of all on average. */
TEST(the_check_reports_power_that_the_model_cannot_predict)
{
    assert_near(result_of((struct physics){.surprise = 0.1}).held_out_error, 0.021, 0.005);
}

TEST(warming_is_not_put_down_to_the_code_that_runs_late)
{
    assert_found((struct physics){.warming = 0.1}, 0.01);
}

TEST(the_step_out_of_idle_goes_to_the_busy_cpus)
{
    assert_found((struct physics){.step_watts = 16}, 0.01);
}

TEST(code_that_slows_the_socket_down_is_still_found_to_be_hot)
{
    assert_true(result_of((struct physics){.slowing = 0.3}).error > 0.02);
    assert_found((struct physics){.slowing = 0.3, .tells_frequency = true}, 0.01);
}

TEST(ranks_that_share_cores_or_have_small_ones_draw_less)
{
    assert_true(result_of((struct physics){.upper_saving = 0.4}).error > 0.05);
    assert_found((struct physics){.upper_saving = 0.4, .tells_siblings = true}, 0.02);
    assert_found((struct physics){.upper_saving = 0.4, .tells_small_cores = true}, 0.02);
}

TEST(ranks_whose_times_differ_may_draw_differently)
{
    assert_found((struct physics){.upper_saving = 0.2, .upper_pace = 0.5}, 0.02);
}

TEST(the_beat_of_a_meter_is_taken_out_of_its_readings)
{
    double noisy = result_of((struct physics){.has_beat = true}).held_out_error;
    assert_true(result_of((struct physics){.has_beat = true, .tells_beat = true}).held_out_error <
                noisy / 2);
    assert_true(result_of((struct physics){.tells_beat = true}).held_out_error < 0.001);
}

static int count_groups(GRand *random, int (*part_of)(int), double difference)
{
    enum { COUNT = 96 };
    double seconds[COUNT];
    int groups[COUNT];
    for (int i = 0; i < COUNT; i++)
        seconds[i] = (1 + difference * part_of(i)) * g_rand_double_range(random, 0.98, 1.02);
    int count = pw_group_ranks(seconds, COUNT, groups);
    for (int i = 0; count > 1 && i < COUNT; i++)
        for (int j = 0; j < i; j++)
            assert_true((groups[i] == groups[j]) == (part_of(i) == part_of(j)));
    return count;
}

static int in_thirds(int rank)
{
    return rank / 32;
}

static int by_turns(int rank)
{
    return rank % 4 == 0;
}

TEST(groups_are_runs_of_ranks_or_ranks_dealt_out_by_turns)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int trial = 0; trial < 20; trial++) {
        assert_int_equal(count_groups(random, in_thirds, 0), 1);
        assert_int_equal(count_groups(random, in_thirds, 0.1), 3);
        assert_int_equal(count_groups(random, by_turns, 0.2), 2);
    }
}

MAIN(CASE(a_linear_socket_is_found_and_predicts_what_it_was_not_fitted_to),
     CASE(the_check_reports_power_that_the_model_cannot_predict),
     CASE(warming_is_not_put_down_to_the_code_that_runs_late),
     CASE(the_step_out_of_idle_goes_to_the_busy_cpus),
     CASE(code_that_slows_the_socket_down_is_still_found_to_be_hot),
     CASE(ranks_that_share_cores_or_have_small_ones_draw_less),
     CASE(ranks_whose_times_differ_may_draw_differently),
     CASE(the_beat_of_a_meter_is_taken_out_of_its_readings),
     CASE(groups_are_runs_of_ranks_or_ranks_dealt_out_by_turns))
