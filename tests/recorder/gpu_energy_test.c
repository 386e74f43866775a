/* A simulated GPU with known powers, from the recorder's series to shares and bars. */
#include "analysis/gpu/gpu_split.h"
#include "analysis/model/error_bar.h"
#include "common/clock.h"
#include "recorder/node/gpu_series.h"
#include "tests/support/unit.h"

#define TICK_NS INT64_C(50000)
#define TICKS(seconds) ((int64_t)((seconds)*1e9 / TICK_NS + 0.5))
static const double IDLE_WATTS = 100, NOISE_JOULES = 0.25;
enum { MOST_JOBS = 48, OUTSIDE = MOST_JOBS }; /* a job is a phase, or a kernel of that phase */

struct job {
    double watts, ms;
    int stream, rank;
};

struct scenario {
    struct job jobs[MOST_JOBS];
    double jitter;
    double seconds, period, lag, seen_share, smoothing; /* 0 gives 30 s, 0.1 s and an exact meter */
    bool is_traced, is_integrated, has_samples, is_killed;
    bool streams_share; /* else their powers above idle add up */
    double report_delay;
    int point_count;      /* of samples that the counter adds up in a period */
    double warming_watts; /* by the end */
};

struct span {
    int64_t start, end; /* ticks */
    int job;
};

struct simulation {
    struct scenario scenario;
    GRand *random;
    GArray *spans;
    int64_t tick_count;
    double *joules; /* since the start, as the meter's filter passes them */
    double truth[MOST_JOBS];
    struct pw_record *record;
};

struct score {
    double error, bars, covered; /* as shares of the energy */
    struct pw_response response;
    bool is_fitted, used_samples;
};

static void schedule(struct simulation *sim, int stream)
{
    int64_t at = TICKS(1), stop = sim->tick_count - TICKS(0.5);
    for (int i = 0, passed = 0; at < stop && passed < MOST_JOBS; i = (i + 1) % MOST_JOBS) {
        const struct job *job = &sim->scenario.jobs[i];
        passed = job->ms > 0 && job->stream == stream ? 0 : passed + 1;
        if (passed)
            continue;
        double spread = 1 + sim->scenario.jitter * g_rand_double_range(sim->random, -1, 1);
        int64_t end = MIN(at + TICKS(job->ms * 1e-3 * spread), stop);
        if (job->watts > 0)
            PW_APPEND(sim->spans, struct span, at, end, i);
        at = end + g_rand_int_range(sim->random, 1, 4);
    }
}

static void draw_power(struct simulation *sim)
{
    const struct scenario *scenario = &sim->scenario;
    g_autofree guint8 *running = g_new0(guint8, (size_t)sim->tick_count);
    g_autofree double *watts = g_new0(double, (size_t)sim->tick_count);
    PW_EACH (const struct span, span, sim->spans)
        for (int64_t i = span->start; i < span->end; i++)
            running[i]++;
    PW_EACH (const struct span, span, sim->spans) {
        for (int64_t i = span->start; i < span->end; i++) {
            double above = scenario->jobs[span->job].watts - IDLE_WATTS;
            double own =
                IDLE_WATTS / running[i] + above / (scenario->streams_share ? running[i] : 1);
            own += scenario->warming_watts * sqrt((double)i / (double)sim->tick_count) / running[i];
            watts[i] += own;
            sim->truth[span->job] += own * pw_seconds(TICK_NS);
        }
    }
    double level = IDLE_WATTS,
           kept = scenario->smoothing > 0 ? exp(-pw_seconds(TICK_NS) / scenario->smoothing) : 0;
    sim->joules = g_new0(double, (size_t)sim->tick_count + 1);
    for (int64_t i = 0; i < sim->tick_count; i++) {
        level = kept * level + (1 - kept) * (running[i] ? watts[i] : IDLE_WATTS);
        sim->joules[i + 1] = sim->joules[i] + level * pw_seconds(TICK_NS);
    }
}

static double watts_before(const struct simulation *sim, double seconds, double length)
{
    int64_t end = MAX(TICKS(seconds - sim->scenario.lag), TICKS(length));
    return (sim->joules[end] - sim->joules[end - TICKS(length)]) / length;
}

static double joules_read_at(const struct simulation *sim, double seconds)
{
    double period = sim->scenario.period, length = period * sim->scenario.seen_share;
    double watts = sim->scenario.point_count ? 0 : watts_before(sim, seconds, length);
    for (int i = 0, count = sim->scenario.point_count; i < count; i++)
        watts += watts_before(sim, seconds - period * i / count, 0.001) / count;
    return period * (sim->scenario.is_integrated
                         ? (watts + watts_before(sim, seconds - period, length)) / 2
                         : watts);
}

static struct pw_rank *rank_of(const struct simulation *sim, int job)
{
    return pw_record_rank(sim->record, job == OUTSIDE ? 0 : sim->scenario.jobs[job].rank);
}

static void make_record(struct simulation *sim)
{
    struct pw_record *record = sim->record = pw_record_create();
    PW_APPEND(record->node.domains, struct pw_domain, "gpu-0", "gpu", .socket = PW_WHOLE_NODE,
              .column = -1, .integrated = sim->scenario.is_integrated);
    record->node.duration_ns = sim->tick_count * TICK_NS;
    for (int index = 0; index < 2; index++) {
        struct pw_rank *rank = pw_record_rank(record, index);
        for (int i = 0; i <= OUTSIDE; i++) {
            PW_APPEND(rank->phases, struct pw_phase, -1, i, "", "");
            PW_APPEND(rank->kernel_names, struct pw_kernel_name, pw_intern_printf("k%d", i),
                      "kernel");
            PW_APPEND(rank->kernels, struct pw_kernel, .name = i, .phase = i);
        }
    }
}

static void add_phase(struct simulation *sim, struct pw_gpu_series_writer *writer, int job,
                      int64_t start, int64_t end)
{
    struct pw_gpu_user user = {rank_of(sim, job), job,
                               sim->scenario.is_traced ? PW_GPU_BETWEEN : PW_GPU_UNTRACED};
    if (start < end)
        pw_gpu_series_add_phase(writer, 0, &user, start * TICK_NS, end * TICK_NS,
                                &(struct pw_gpu_claim){1});
}

static int by_end(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    return (a->end > b->end) - (a->end < b->end);
}

/* Hands over the kernels that have ended by then, newest first. */
static void report_kernels(struct simulation *sim, struct pw_gpu_series_writer *writer,
                           guint *reported, int64_t until)
{
    guint first = *reported;
    while (*reported < sim->spans->len && PW_ROW(struct span, sim->spans, *reported)->end <= until)
        ++*reported;
    for (guint i = *reported; i-- > first;) {
        const struct span *span = PW_ROW(struct span, sim->spans, i);
        struct pw_rank *rank = rank_of(sim, span->job);
        PW_ROW(struct pw_kernel, rank->kernels, span->job)->seconds +=
            pw_seconds((span->end - span->start) * TICK_NS);
        pw_gpu_series_add_kernel(writer, 0, &(struct pw_gpu_user){rank, span->job, span->job, true},
                                 span->start * TICK_NS, span->end * TICK_NS);
    }
}

static void add_phases(struct simulation *sim, struct pw_gpu_series_writer *writer, guint *next,
                       int64_t start, int64_t end)
{
    for (; !sim->scenario.is_traced && *next < sim->spans->len; ++*next) {
        const struct span *span = PW_ROW(struct span, sim->spans, *next);
        add_phase(sim, writer, OUTSIDE, start, MIN(span->start, end));
        add_phase(sim, writer, span->job, MAX(span->start, start), MIN(span->end, end));
        if ((start = span->end) > end)
            break;
    }
    add_phase(sim, writer, OUTSIDE, start, end);
}

static void add_row(struct simulation *sim, enum pw_gpu_series series, double start, double end,
                    double joules)
{
    const double values[] = {joules * 1e6, 0};
    pw_reservoir_add(&pw_gpu_evidence_of(sim->record->gpus, 0)->series[series],
                     &(struct pw_row){TICKS(start) * TICK_NS, TICKS(end) * TICK_NS, values},
                     &pw_gpu_reading_limits);
}

static void record_run(struct simulation *sim)
{
    const struct scenario *scenario = &sim->scenario;
    struct pw_gpu_series_writer *writer = pw_gpu_series_create(sim->record, 0, 1);
    double period = scenario->period, last_noise = 0;
    guint next = 0;
    for (int k = 1; k * period <= scenario->seconds; k++) {
        double noise = NOISE_JOULES * g_rand_double_range(sim->random, -1, 1);
        double joules = joules_read_at(sim, k * period) + noise - last_noise;
        last_noise = noise;
        add_phases(sim, writer, &next, TICKS((k - 1) * period), TICKS(k * period));
        if (scenario->is_traced && k % 5 == 0)
            report_kernels(sim, writer, &next, TICKS(k * period - scenario->report_delay));
        add_row(sim, PW_GPU_READINGS, (k - 1) * period, k * period, joules);
        pw_gpu_series_add_reading(writer, TICKS(k * period) * TICK_NS, joules * 1e6);
        pw_gpu_series_store(writer, scenario->is_traced);
        PW_ROW(struct pw_domain, sim->record->node.domains, 0)->joules += joules;
    }
    for (int k = 1; scenario->has_samples && k * 0.02 <= scenario->seconds; k++)
        add_row(sim, PW_GPU_SAMPLES, (k - 1) * 0.02, k * 0.02,
                0.02 *
                    (watts_before(sim, k * 0.02, 0.02) + g_rand_double_range(sim->random, -2, 2)));
    if (scenario->is_traced && !scenario->is_killed)
        report_kernels(sim, writer, &next, INT64_MAX);
    pw_gpu_series_store(writer, scenario->is_killed);
    pw_gpu_series_destroy(writer);
}

static struct score score_of(const struct simulation *sim)
{
    struct pw_gpu_split *own = pw_gpu_split_create(sim->record, 0, true);
    struct pw_error_bars *bars = pw_error_bars_create(own->split);
    struct score score = {
        .response = own->fitted->response, own->model->covariance, own->fitted != own->meter};
    double truth = 0, sum = 0;
    for (int i = 0; i < MOST_JOBS; i++)
        truth += sim->truth[i];
    for (int user = 0; user < (int)own->gpu->users->len; user++) {
        int job = pw_user_at(own->gpu->usage, (size_t)user)->phase;
        sum += own->split->joules[user];
        assert_true(own->split->joules[user] >= 0);
        if (job < 0 || job == OUTSIDE)
            continue;
        struct pw_share share = pw_share_of(bars, &user, 1);
        score.error += fabs(share.joules - sim->truth[job]) / truth;
        score.bars += share.error_joules / truth;
        score.covered += fabs(share.joules - sim->truth[job]) <= share.error_joules
                             ? sim->truth[job] / truth
                             : 0;
    }
    assert_near(sum, PW_ROW(struct pw_domain, sim->record->node.domains, 0)->joules, 1e-9 * sum);
    pw_error_bars_destroy(bars);
    pw_gpu_split_destroy(own);
    return score;
}

/* Fails unless the error and the bars are within these shares, and the bars hold. */
static struct score check(const char *name, struct scenario scenario, double most_error,
                          double most_bars)
{
    scenario.seconds = scenario.seconds > 0 ? scenario.seconds : 30;
    scenario.period = scenario.period > 0 ? scenario.period : 0.1;
    scenario.seen_share = scenario.seen_share > 0 ? scenario.seen_share : 1;
    const char *seed = g_getenv("PWRWRAP_TEST_SEED");
    struct simulation sim = {scenario, g_rand_new_with_seed(g_str_hash(seed ? seed : "")),
                             PW_ARRAY_OF(struct span), TICKS(scenario.seconds)};
    schedule(&sim, 0);
    schedule(&sim, 1);
    g_array_sort(sim.spans, by_end);
    draw_power(&sim);
    make_record(&sim);
    record_run(&sim);
    struct score score = score_of(&sim);
    print_message("# %-26s error %5.1f%%, bars %5.1f%%, covered %3.0f%%; lag %5.1f ms, seen %.2f, "
                  "smoothing %4.1f ms\n",
                  name, 100 * score.error, 100 * score.bars, 100 * score.covered,
                  1e3 * score.response.lag_seconds, score.response.seen_share,
                  1e3 * score.response.smoothing_seconds);
    pw_record_destroy(sim.record);
    g_rand_free(sim.random);
    g_array_unref(sim.spans);
    g_free(sim.joules);
    assert_true(score.error <= most_error && score.bars <= most_bars && score.covered >= 0.7);
    return score;
}

#define LONG_PHASES {{650, 180}, {380, 240}, {170, 150}, {130, 90}}, 0.5
#define SHORT_PHASES {{650, 22}, {380, 18}, {170, 13}, {290, 24}}, 0.6
#define BRIEF_PHASES {{580, 3}, {400, 2.5}, {170, 2}, {130, 2}}, 0.6
#define TWO_STREAMS \
    {{420, 30}, {0, 15}, {200, 12}, {310, 17, 1}, {0, 25, 1}, {150, 9, 1}}, 0.7, .is_traced = true
#define SCENARIO(...) ((struct scenario){__VA_ARGS__})

TEST(phases_shorter_than_the_meters_step_are_told_apart)
{
    check("200 ms", SCENARIO(LONG_PHASES, .lag = 0.011), 0.01, 0.04);
    check("20 ms", SCENARIO(SHORT_PHASES, .lag = 0.011), 0.02, 0.08);
    check("2.5 ms", SCENARIO(BRIEF_PHASES, .lag = 0.011), 0.06, 0.2);
    check("strictly periodic", SCENARIO({{580, 31}, {400, 19}, {170, 22}}, .lag = 0.011), 0.05,
          0.25);
}

TEST(the_lag_is_learnt_at_any_period)
{
    const double cases[][2] = {{0.1, 0}, {0.1, 0.047}, {0.1, 0.13}, {0.02, 0.005}, {0.25, 0.03}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct score score =
            check("other lags and periods",
                  SCENARIO(SHORT_PHASES, .period = cases[i][0], .lag = cases[i][1]), 0.02, 0.08);
        assert_near(score.response.lag_seconds, cases[i][1], 0.0005);
        assert_true(score.response.seen_share == 1 && score.response.smoothing_seconds == 0);
    }
}

TEST(a_meter_that_looks_at_a_part_of_the_time_is_noticed)
{
    struct score exact = check("exact", SCENARIO(SHORT_PHASES), 0.02, 0.08);
    struct score partial =
        check("25 of 100 ms", SCENARIO(SHORT_PHASES, .lag = 0.02, .seen_share = 0.25), 0.06, 0.2);
    assert_near(partial.response.seen_share, 0.25, 0.03);
    assert_true(partial.bars > 1.25 * exact.bars);
    partial = check("five samples a period", SCENARIO(SHORT_PHASES, .point_count = 5), 0.03, 0.15);
    assert_int_equal(partial.response.look_count, 5);
}

TEST(a_low_pass_filter_is_noticed)
{
    struct score score = check("low-pass of 20 ms",
                               SCENARIO(SHORT_PHASES, .lag = 0.006, .smoothing = 0.02), 0.03, 0.12);
    assert_near(score.response.smoothing_seconds, 0.02, 0.005);
}

TEST(bars_widen_for_a_meter_that_no_response_describes)
{
    assert_true(
        check("three samples a period", SCENARIO(SHORT_PHASES, .point_count = 3), 0.25, 0.8).bars >
        0.04);
    check("seven samples a period", SCENARIO(SHORT_PHASES, .point_count = 7), 0.1, 0.3);
    check("warming by 30 W", SCENARIO(SHORT_PHASES, .warming_watts = 30), 0.02, 0.08);
}

TEST(readings_of_power_are_fitted_too)
{
    check("power at one moment", SCENARIO(SHORT_PHASES, .seen_share = 0.02, .is_integrated = true),
          0.12, 0.4);
    check("mean power of 1 s", SCENARIO(LONG_PHASES, .seen_share = 10, .is_integrated = true), 0.03,
          0.15);
}

TEST(the_drivers_samples_are_used_where_they_tell_more)
{
    assert_true(
        check("samples, poor counter",
              SCENARIO(BRIEF_PHASES, .period = 0.5, .seen_share = 0.02, .has_samples = true), 0.1,
              0.2)
            .used_samples);
    assert_false(check("no samples", SCENARIO(LONG_PHASES), 0.01, 0.04).used_samples);
}

TEST(kernels_that_run_at_once_may_add_their_power_or_share_it)
{
    assert_near(check("streams add", SCENARIO(TWO_STREAMS, .lag = 0.01), 0.02, 0.08)
                    .response.overlap_weight,
                1, 0.01);
    assert_near(check("streams share", SCENARIO(TWO_STREAMS, .streams_share = true), 0.02, 0.08)
                    .response.overlap_weight,
                0, 0.01);
}

TEST(ranks_that_share_a_gpu_are_split_by_their_kernels)
{
    check("two ranks",
          SCENARIO({{600, 9}, {250, 14, .rank = 1}, {0, 3}}, 0.6, .is_traced = true,
                   .report_delay = 2),
          0.02, 0.08);
}

TEST(kernels_in_a_fixed_order_get_bars_that_hold)
{
    struct scenario step = {.jitter = 0.03, .is_traced = true, .lag = 0.01};
    for (int i = 0; i < 40; i++)
        step.jobs[i] = (struct job){200 + (i * 137) % 450, 0.3 + (i * 7) % 11 * 0.5};
    check("40 kernels in order", step, 0.25, 1.5);
}

TEST(a_kernel_that_outlasts_the_wait_for_it_keeps_its_energy)
{
    check("kernel of 80 s",
          SCENARIO({{500, 80000}, {250, 9000}}, .seconds = 100, .is_traced = true), 0.01, 0.05);
}

TEST(a_killed_recorder_leaves_bars_that_allow_for_the_last_seconds)
{
    check("killed",
          SCENARIO(SHORT_PHASES, .is_traced = true, .is_killed = true, .report_delay = 0.5), 0.2,
          0.3);
}

TEST(a_run_too_short_to_fit_is_shared_by_time)
{
    assert_false(check("1.6 s", SCENARIO(SHORT_PHASES, .seconds = 1.6), 0.6, 1.5).is_fitted);
}

/* Eight hours of 2,000 kernels, with a slow meter to keep the test quick. */
TEST(the_evidence_of_a_long_run_is_bounded_and_keeps_the_totals)
{
    struct simulation sim = {0};
    make_record(&sim);
    struct pw_gpu_series_writer *writer = pw_gpu_series_create(sim.record, 0, 1);
    struct pw_rank *rank = rank_of(&sim, 0);
    enum { READINGS = 8 * 360, KERNELS = 2000, EACH = 200 };
    const int64_t step_ns = 10 * PW_NS_PER_S;
    for (int k = 0; k < READINGS; k++) {
        for (int64_t i = 0, ns = k * step_ns; i < EACH; i++, ns += step_ns / EACH)
            pw_gpu_series_add_kernel(
                writer, 0,
                &(struct pw_gpu_user){rank, 0, (int)((i * i + 7 * (int64_t)k) % KERNELS)}, ns,
                ns + step_ns / EACH / 2);
        pw_gpu_series_add_reading(writer, (k + 1) * step_ns, 3e9);
        pw_gpu_series_store(writer, k + 1 < READINGS);
    }
    pw_gpu_series_destroy(writer);
    const struct pw_series *series = pw_gpu_evidence_of(sim.record->gpus, 0)->series;
    assert_true(series[PW_GPU_SLICES].times->len * sizeof(struct pw_time) < 3 << 20);
    assert_true(series[PW_GPU_TIMELINE].times->len <= 256 * 129);
    PW_ROW(struct pw_domain, sim.record->node.domains, 0)->joules = 3e3 * READINGS;
    struct pw_gpu_split *own = pw_gpu_split_create(sim.record, 0, false);
    for (guint i = PW_FIRST_RANK_USER; i < own->gpu->users->len; i++) {
        double seconds = pw_gpu_user_at(own->gpu, i)->time->seconds;
        assert_near(pw_total_use(own->gpu->usage, i)[PW_RANK_CPU_S], seconds, 1e-3 * seconds);
    }
    assert_near(pw_total_use(own->gpu->usage, PW_IDLE_USER)[PW_RANK_HELD_S], 4 * 3600, 0.1);
    pw_gpu_split_destroy(own);
    pw_record_destroy(sim.record);
}

enum { SHARING_RANKS = 64 };

/* In each of ten readings of 100 ms, all ranks are in phase 0 for 70 ms and then in phase 1. */
static void share_in_lockstep(struct pw_record *record)
{
    struct pw_gpu_series_writer *writer = pw_gpu_series_create(record, 0, 1);
    for (int64_t ms = 0; ms < 1000; ms += 100) {
        const int64_t edges_ms[] = {ms, ms + 70, ms + 100};
        for (int i = 0; i < 2 * SHARING_RANKS; i++) {
            struct pw_gpu_user user = {pw_record_rank(record, i / 2), i % 2, PW_GPU_UNTRACED};
            pw_gpu_series_add_phase(writer, 0, &user, edges_ms[i % 2] * PW_NS_PER_MS,
                                    edges_ms[i % 2 + 1] * PW_NS_PER_MS,
                                    &(struct pw_gpu_claim){1.0 / SHARING_RANKS});
        }
        pw_gpu_series_add_reading(writer, (ms + 100) * PW_NS_PER_MS, 3e7);
        pw_gpu_series_store(writer, false);
    }
    pw_gpu_series_destroy(writer);
}

TEST(many_ranks_on_one_gpu_keep_their_seconds_and_when_they_had_them)
{
    struct simulation sim = {0};
    make_record(&sim);
    share_in_lockstep(sim.record);
    for (int i = 0; i < SHARING_RANKS; i++) {
        const GArray *times = pw_record_rank(sim.record, i)->gpu_times;
        assert_int_equal(times->len, 2);
        PW_EACH (const struct pw_gpu_time, time, times)
            assert_near(time->seconds, (time->phase ? 0.3 : 0.7) / SHARING_RANKS, 1e-9);
    }
    const struct pw_series *slices =
        &pw_gpu_evidence_of(sim.record->gpus, 0)->series[PW_GPU_SLICES];
    assert_true(slices->spans->len >= 20);
    for (guint i = 0; i < slices->spans->len; i++) {
        struct pw_row row = pw_series_row(slices, i);
        int64_t change_ns = (row.start_ns / (100 * PW_NS_PER_MS) * 100 + 70) * PW_NS_PER_MS;
        double seconds[2] = {0};
        for (size_t at = 0; at < row.time_count; at++)
            seconds[row.times[at].phase / 2 % 2] += row.times[at].seconds;
        int64_t middle_ns = CLAMP(change_ns, row.start_ns, row.end_ns);
        assert_near(seconds[0], pw_seconds(middle_ns - row.start_ns), 1e-6);
        assert_near(seconds[1], pw_seconds(row.end_ns - middle_ns), 1e-6);
    }
    pw_record_destroy(sim.record);
}

MAIN(CASE(phases_shorter_than_the_meters_step_are_told_apart),
     CASE(the_lag_is_learnt_at_any_period),
     CASE(a_meter_that_looks_at_a_part_of_the_time_is_noticed), CASE(a_low_pass_filter_is_noticed),
     CASE(bars_widen_for_a_meter_that_no_response_describes),
     CASE(readings_of_power_are_fitted_too),
     CASE(the_drivers_samples_are_used_where_they_tell_more),
     CASE(kernels_that_run_at_once_may_add_their_power_or_share_it),
     CASE(ranks_that_share_a_gpu_are_split_by_their_kernels),
     CASE(many_ranks_on_one_gpu_keep_their_seconds_and_when_they_had_them),
     CASE(kernels_in_a_fixed_order_get_bars_that_hold),
     CASE(a_kernel_that_outlasts_the_wait_for_it_keeps_its_energy),
     CASE(a_killed_recorder_leaves_bars_that_allow_for_the_last_seconds),
     CASE(a_run_too_short_to_fit_is_shared_by_time),
     CASE(the_evidence_of_a_long_run_is_bounded_and_keeps_the_totals))
