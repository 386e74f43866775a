#include "tests/support/simulation/simulation.h"

#include "recorder/sockets/series_limits.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES_PER_WINDOW = 5, MAX_WIDTH = 8, SUBSTEPS = 8 };

static const double TICK_SECONDS = 0.004, UPDATE_SECONDS = 0.001;
static const double DRAM_SHARE = 0.2, JOULES_PER_INSTRUCTION = 2e-9;

struct runner {
    struct pw_rank *rank;
    int socket, phase;
    double phase_end, pace;
    double *watts, *true_joules; /* by phase; the barrier is last */
    double cpu_seconds, shown_cpu_seconds, intensity;
    GArray *step_times, *times, *window_times;
    double values[MAX_WIDTH], window_values[MAX_WIDTH];
};

struct package {
    double static_watts; /* for each CPU */
    double joules, stale_joules, other_seconds, busy_seconds, busy_error;
    struct pw_series window;
};

struct pw_simulation {
    struct pw_scenario scenario;
    GRand *random;
    struct pw_record *record;
    struct runner *runners;
    struct package *packages;
    double *lengths;
    int cpus, barrier, samples;
    double now, window_start;
    double cap_watts, other_joules, neighbour_switch;
    bool neighbour_on;
};

#define EACH_RUNNER(runner, simulation)                 \
    for (struct runner *runner = (simulation)->runners; \
         runner < (simulation)->runners + (simulation)->scenario.ranks; runner++)

static double uniform(struct pw_simulation *simulation, double from, double to)
{
    return g_rand_double_range(simulation->random, from, to);
}

static double gaussian(struct pw_simulation *simulation)
{
    return sqrt(-2 * log(1 - uniform(simulation, 0, 1))) *
           cos(2 * G_PI * uniform(simulation, 0, 1));
}

static int64_t ns(double seconds)
{
    return llround(seconds * 1e9);
}

static bool sleeps(const struct pw_simulation *simulation, int phase)
{
    return simulation->scenario.has_sleep && phase == 1 && phase != simulation->barrier;
}

static void describe_node(struct pw_simulation *simulation)
{
    const struct pw_scenario *scenario = &simulation->scenario;
    struct pw_record *record = simulation->record = pw_record_create();
    struct pw_node *node = &record->node;
    record->run.run_id = record->run.id = node->name = g_intern_string("simulated");
    record->run.ranks = node->local_rank_count = scenario->ranks;
    node->socket_count = scenario->sockets;
    node->cpu_tick_ns = ns(TICK_SECONDS);
    if (scenario->has_counter)
        PW_APPEND(node->events, struct pw_event, "instructions", true, true, "");
    for (int i = 0; i < scenario->sockets * (1 + scenario->has_dram); i++) {
        const char *kind = i < scenario->sockets ? "package" : "dram";
        int socket = i % scenario->sockets, column = pw_socket_width(node, socket);
        PW_APPEND(node->domains, struct pw_domain, pw_intern_printf("%s-%d", kind, socket), kind,
                  "simulated", socket, column, true);
    }
    for (int i = 0; i < scenario->sockets; i++) {
        pw_record_socket(record, i)->cpu_count = simulation->cpus;
        simulation->packages[i].static_watts =
            uniform(simulation, 1, 4) * (1 + scenario->extra_power);
        pw_series_init(&simulation->packages[i].window, pw_socket_width(node, i));
    }
    PW_EACH (struct pw_domain, domain, node->domains)
        if (scenario->law == PW_CAPPED)
            domain->limit_watts =
                (simulation->packages[domain->socket].static_watts * simulation->cpus +
                 simulation->cap_watts) *
                (strcmp(domain->kind, "dram") == 0 ? DRAM_SHARE : 1);
}

static void create_runner(struct pw_simulation *simulation, int rank_index, const double *watts)
{
    const struct pw_scenario *scenario = &simulation->scenario;
    struct runner *runner = &simulation->runners[rank_index];
    struct pw_rank *rank = runner->rank = pw_record_rank(simulation->record, rank_index);
    rank->rank = rank_index;
    rank->command = "simulated";
    rank->complete = rank->mpi_seen = true;
    runner->socket = rank_index % scenario->sockets;
    runner->pace = 1 + scenario->imbalance * uniform(simulation, -1, 1);
    runner->phase = scenario->lockstep ? rank_index % scenario->regions : simulation->barrier;
    runner->phase_end = scenario->lockstep ? DBL_MAX : 0;
    runner->watts = g_new(double, simulation->barrier + 1);
    runner->true_joules = g_new0(double, simulation->barrier + 1);
    runner->step_times = PW_ARRAY_OF(struct pw_time);
    runner->times = PW_ARRAY_OF(struct pw_time);
    runner->window_times = PW_ARRAY_OF(struct pw_time);
    for (int phase = 0; phase <= simulation->barrier; phase++) {
        bool is_region = phase < simulation->barrier;
        runner->watts[phase] = watts[phase] * (1 + scenario->rank_spread * gaussian(simulation) *
                                                       (is_region ? 1 : 0.3));
        if (is_region)
            PW_APPEND(rank->regions, struct pw_region, pw_intern_printf("%d", phase), -1);
        PW_APPEND(rank->phases, struct pw_phase, is_region ? phase : -1, phase,
                  is_region ? "" : "MPI_Barrier", "");
    }
}

struct pw_simulation *pw_simulation_create(const struct pw_scenario *scenario)
{
    struct pw_simulation *simulation = g_new0(struct pw_simulation, 1);
    simulation->scenario = *scenario;
    simulation->random = g_rand_new_with_seed(scenario->seed);
    simulation->cpus = (scenario->ranks - 1) / scenario->sockets + 1 + scenario->spare_cpus;
    simulation->barrier = scenario->regions;
    simulation->runners = g_new0(struct runner, scenario->ranks);
    simulation->packages = g_new0(struct package, scenario->sockets);
    simulation->lengths = g_new(double, scenario->regions);
    g_autofree double *watts = g_new0(double, scenario->regions + 1);
    double mean_watts = 0;
    for (int phase = 0; phase < scenario->regions; phase++) {
        simulation->lengths[phase] = scenario->region_seconds * uniform(simulation, 0.3, 1.7);
        watts[phase] = scenario->lockstep ? 2 + 5 * phase : uniform(simulation, 2, 8);
        mean_watts += watts[phase] / scenario->regions;
    }
    watts[simulation->barrier] = uniform(simulation, 1, 3);
    simulation->cap_watts = 0.8 * mean_watts * scenario->ranks / scenario->sockets;
    describe_node(simulation);
    for (int phase = 0; phase <= scenario->regions; phase++)
        watts[phase] *= 1 + scenario->extra_power;
    if (scenario->node_seed)
        g_rand_set_seed(simulation->random, scenario->node_seed);
    for (int rank_index = 0; rank_index < scenario->ranks; rank_index++)
        create_runner(simulation, rank_index, watts);
    return simulation;
}

void pw_simulation_destroy(struct pw_simulation *simulation)
{
    EACH_RUNNER(runner, simulation)
    {
        g_free(runner->watts);
        g_free(runner->true_joules);
        g_array_unref(runner->step_times);
        g_array_unref(runner->times);
        g_array_unref(runner->window_times);
    }
    for (int i = 0; i < simulation->scenario.sockets; i++)
        pw_series_clear(&simulation->packages[i].window);
    g_free(simulation->runners);
    g_free(simulation->packages);
    g_free(simulation->lengths);
    g_rand_free(simulation->random);
    pw_record_destroy(simulation->record);
    g_free(simulation);
}

struct pw_record *pw_simulation_record(const struct pw_simulation *simulation)
{
    return simulation->record;
}

/* The ranks' loop. */

static void spend(struct runner *runner, double seconds)
{
    if (seconds > 0)
        PW_APPEND(runner->step_times, struct pw_time, runner->rank->rank_index, runner->phase,
                  (float)seconds);
}

static void next_phase(struct pw_simulation *simulation, struct runner *runner, double now)
{
    runner->phase = runner->phase == simulation->barrier ? 0 : runner->phase + 1;
    PW_ROW(struct pw_phase, runner->rank->phases, runner->phase)->calls++;
    runner->phase_end = now;
    if (runner->phase != simulation->barrier)
        runner->phase_end += simulation->lengths[runner->phase] * runner->pace *
                             (1 + simulation->scenario.jitter * uniform(simulation, -1, 1));
}

/* Returns when the rank reached the barrier, or `end` if it has not. */
static double compute(struct pw_simulation *simulation, struct runner *runner, double now,
                      double end)
{
    while (runner->phase != simulation->barrier && now < end) {
        double until = MIN(runner->phase_end, end);
        spend(runner, until - now);
        now = until;
        if (now < end)
            next_phase(simulation, runner, now);
    }
    return now;
}

static void advance(struct pw_simulation *simulation, double end)
{
    g_autofree double *arrivals = g_new0(double, simulation->scenario.ranks);
    while (simulation->now < end) {
        double release = simulation->now;
        EACH_RUNNER(runner, simulation)
        {
            arrivals[runner->rank->rank_index] = compute(simulation, runner, simulation->now, end);
            release = MAX(release, arrivals[runner->rank->rank_index]);
        }
        EACH_RUNNER(runner, simulation)
        {
            spend(runner, release - arrivals[runner->rank->rank_index]);
            if (release < end)
                next_phase(simulation, runner, release);
        }
        simulation->now = release;
    }
}

/* Power. */

static double demand_joules(const struct pw_simulation *simulation, const struct runner *runner,
                            const struct pw_time *time)
{
    return sleeps(simulation, time->phase)
               ? 0
               : runner->watts[time->phase] * runner->intensity * time->seconds;
}

/* What the socket makes of the power that its CPUs ask for. */
static double supply_factor(const struct pw_simulation *simulation, double demand_watts)
{
    double load = demand_watts / simulation->cap_watts;
    if (simulation->scenario.law == PW_CAPPED)
        return load > 1 ? 1 / load : 1;
    return simulation->scenario.law == PW_TURBO ? 1.5 / (1 + 0.4 * load) : 1;
}

static void draw_for_runner(struct pw_simulation *simulation, struct runner *runner, double factor,
                            double scale)
{
    struct package *package = &simulation->packages[runner->socket];
    PW_EACH (const struct pw_time, time, runner->step_times) {
        double joules = factor * demand_joules(simulation, runner, time);
        double cpu_seconds = sleeps(simulation, time->phase) ? 0 : time->seconds;
        double held_seconds = simulation->scenario.unbound ? 0 : time->seconds - cpu_seconds;
        runner->true_joules[time->phase] +=
            scale * (joules + package->static_watts * (cpu_seconds + held_seconds));
        runner->cpu_seconds += cpu_seconds;
        runner->values[PW_RANK_HELD_S] += held_seconds;
        runner->values[PW_RANK_EVENTS] += joules / JOULES_PER_INSTRUCTION;
        package->joules += joules;
        package->busy_seconds += cpu_seconds;
    }
    g_array_append_vals(runner->times, runner->step_times->data, runner->step_times->len);
    g_array_set_size(runner->step_times, 0);
}

static void draw_for_other(struct pw_simulation *simulation, double watts, double cpu_seconds,
                           double scale)
{
    struct package *package = &simulation->packages[0];
    package->joules += watts * cpu_seconds;
    package->busy_seconds += cpu_seconds;
    package->other_seconds += cpu_seconds;
    simulation->other_joules += scale * (watts + package->static_watts) * cpu_seconds;
}

static void draw_for_others(struct pw_simulation *simulation, double seconds, double scale)
{
    const struct pw_scenario *scenario = &simulation->scenario;
    if (simulation->now > simulation->neighbour_switch) {
        simulation->neighbour_on =
            simulation->scenario.steady_neighbour || !simulation->neighbour_on;
        simulation->neighbour_switch = simulation->now + uniform(simulation, 0.2, 0.9);
    }
    if (simulation->neighbour_on && scenario->neighbour_watts > 0)
        draw_for_other(simulation, scenario->neighbour_watts, seconds, scale);
    draw_for_other(simulation, scenario->background_watts, scenario->background_cpus * seconds,
                   scale);
}

static void draw(struct pw_simulation *simulation, double seconds)
{
    double scale = simulation->scenario.has_dram ? 1 + DRAM_SHARE : 1;
    g_autofree double *demand = g_new0(double, simulation->scenario.sockets);
    EACH_RUNNER(runner, simulation)
    PW_EACH (const struct pw_time, time, runner->step_times)
        demand[runner->socket] += demand_joules(simulation, runner, time) / seconds;
    EACH_RUNNER(runner, simulation)
    draw_for_runner(simulation, runner, supply_factor(simulation, demand[runner->socket]), scale);
    for (int i = 0; i < simulation->scenario.sockets; i++)
        simulation->packages[i].joules +=
            simulation->packages[i].static_watts * simulation->cpus * seconds;
    draw_for_others(simulation, seconds, scale);
}

/* Recording. */

static struct pw_row row_of(double start, double end, const double *values, const GArray *times)
{
    return (struct pw_row){ns(start), ns(end), values, times ? (void *)times->data : NULL,
                           times ? times->len : 0};
}

static void sample_runner(struct pw_simulation *simulation, struct runner *runner, double start,
                          GArray *socket_times)
{
    double shown =
        MAX(runner->cpu_seconds - uniform(simulation, 0, TICK_SECONDS), runner->shown_cpu_seconds);
    runner->values[PW_RANK_CPU_S] = shown - runner->shown_cpu_seconds;
    runner->shown_cpu_seconds = shown;
    runner->rank->end_ns = ns(simulation->now);
    pw_times_condense(runner->times, SIZE_MAX);
    PW_EACH (const struct pw_time, time, runner->times)
        PW_ROW(struct pw_phase, runner->rank->phases, time->phase)->seconds += time->seconds;
    g_array_append_vals(runner->window_times, runner->times->data, runner->times->len);
    g_array_append_vals(socket_times, runner->times->data, runner->times->len);
    PW_APPEND(socket_times, struct pw_time, runner->rank->rank_index, PW_CPU_TIME,
              (float)runner->values[PW_RANK_CPU_S]);
    pw_times_condense(runner->times, PW_PHASES_PER_RANK_INTERVAL);
    struct pw_row row = row_of(start, simulation->now, runner->values, runner->times);
    struct pw_reservoir_limits limits = pw_rank_intervals_limits(&simulation->record->node);
    pw_reservoir_add(&runner->rank->intervals, &row, &limits);
    for (int column = 0; column < MAX_WIDTH; column++) {
        runner->window_values[column] += runner->values[column];
        runner->values[column] = 0;
    }
    g_array_set_size(runner->times, 0);
}

/* An outlier is energy that shows up a sample late. */
static double read_meter(struct pw_simulation *simulation, struct package *package, double seconds)
{
    bool is_outlier = uniform(simulation, 0, 1) < simulation->scenario.outlier_share;
    double stale =
        package->joules * (is_outlier ? uniform(simulation, 0.2, 0.8)
                                      : UPDATE_SECONDS * uniform(simulation, -0.5, 0.5) / seconds);
    double joules = package->joules * (1 + simulation->scenario.noise * gaussian(simulation)) +
                    package->stale_joules - stale;
    package->stale_joules = stale;
    package->joules = 0;
    return joules;
}

static void sample_socket(struct pw_simulation *simulation, int socket, double start)
{
    double values[MAX_WIDTH] = {0};
    g_autoptr(GArray) times = PW_ARRAY_OF(struct pw_time);
    EACH_RUNNER(runner, simulation)
    {
        if (runner->socket != socket)
            continue;
        values[PW_SOCKET_EVENTS] += runner->values[PW_RANK_EVENTS];
        sample_runner(simulation, runner, start, times);
    }
    int column = PW_SOCKET_EVENTS + simulation->scenario.has_counter;
    values[column] =
        1e6 * read_meter(simulation, &simulation->packages[socket], simulation->now - start);
    values[column + 1] = DRAM_SHARE * values[column];
    struct pw_row row = row_of(start, simulation->now, values, times);
    pw_series_append(&simulation->packages[socket].window, &row);
}

static void close_socket_window(struct pw_simulation *simulation, int index)
{
    struct package *package = &simulation->packages[index];
    struct pw_socket *socket = pw_record_socket(simulation->record, index);
    struct pw_reservoir_limits limits = pw_socket_intervals_limits(
        (size_t)(simulation->scenario.ranks / simulation->scenario.sockets));
    double error = 0.004 * sqrt(simulation->cpus) * gaussian(simulation) / 1.5;
    double sums[MAX_WIDTH] = {package->busy_seconds + error - package->busy_error,
                              package->other_seconds + error - package->busy_error};
    for (size_t i = 0; i < package->window.spans->len; i++) {
        struct pw_row row = pw_series_row(&package->window, i);
        for (int column = 0; column < package->window.width; column++) {
            if (column < PW_SOCKET_EVENTS)
                ((double *)row.values)[column] = sums[column] * pw_row_seconds(&row) /
                                                 (simulation->now - simulation->window_start);
            else
                sums[column] += row.values[column];
        }
        pw_reservoir_add(&socket->intervals, &row, &limits);
    }
    struct pw_row row = row_of(simulation->window_start, simulation->now, sums, NULL);
    pw_timeline_add(&socket->timeline, &row, &pw_socket_timeline_limits);
    pw_series_truncate(&package->window, 0);
    package->busy_error = error;
    package->busy_seconds = package->other_seconds = 0;
}

static void close_window(struct pw_simulation *simulation)
{
    struct pw_timeline_limits limits = pw_rank_bins_limits(&simulation->record->node);
    for (int i = 0; i < simulation->scenario.sockets; i++)
        close_socket_window(simulation, i);
    EACH_RUNNER(runner, simulation)
    {
        struct pw_row row = row_of(simulation->window_start, simulation->now, runner->window_values,
                                   runner->window_times);
        pw_timeline_add(pw_rank_timeline(runner->rank, runner->socket), &row, &limits);
        g_array_set_size(runner->window_times, 0);
        memset(runner->window_values, 0, sizeof runner->window_values);
    }
    if (simulation->scenario.unbound) { /* two ranks change places */
        struct runner *a =
            &simulation
                 ->runners[g_rand_int_range(simulation->random, 0, simulation->scenario.ranks)];
        int socket = a->socket;
        a->socket = simulation->runners->socket;
        simulation->runners->socket = socket;
    }
    simulation->window_start = simulation->now;
    simulation->record->node.duration_ns = ns(simulation->now);
}

void pw_simulation_run(struct pw_simulation *simulation, double until_seconds)
{
    const struct pw_scenario *scenario = &simulation->scenario;
    int substeps = scenario->law == PW_LINEAR ? 1 : SUBSTEPS;
    while (simulation->window_start < until_seconds) {
        double start = simulation->now,
               seconds = scenario->interval_seconds * uniform(simulation, 0.5, 1.5);
        EACH_RUNNER(runner, simulation)
        runner->intensity = scenario->lockstep ? uniform(simulation, 0.8, 1.2) : 1;
        for (int step = 1; step <= substeps; step++) {
            advance(simulation, start + seconds * step / substeps);
            draw(simulation, seconds / substeps);
        }
        for (int socket = 0; socket < scenario->sockets; socket++)
            sample_socket(simulation, socket, start);
        if (++simulation->samples % SAMPLES_PER_WINDOW == 0 ||
            until_seconds < SAMPLES_PER_WINDOW * scenario->interval_seconds)
            close_window(simulation);
    }
}

double pw_simulation_true_joules(const struct pw_simulation *simulation, int rank, int region)
{
    double joules = 0;
    EACH_RUNNER(runner, simulation)
    if (rank < 0 || rank == runner->rank->rank)
        joules += runner->true_joules[region < 0 ? simulation->barrier : region];
    return joules;
}

double pw_simulation_other_joules(const struct pw_simulation *simulation)
{
    return simulation->other_joules;
}
