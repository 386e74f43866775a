#include "recorder/sockets/socket_log.h"

#include "common/clock.h"
#include "common/hot.h"
#include "recorder/sockets/cpu_use.h"
#include "recorder/sockets/phase_coverage.h"
#include "recorder/sockets/sample_rate.h"
#include "recorder/sockets/series_limits.h"

#include <math.h>

/* A sample says little if its meters and pages were read much further apart than they usually are,
 * as when the sampler was preempted between them. */
#define TOLERATED_SKEW_NS (PW_NS_PER_MS / 4)
enum { READ_ATTEMPTS = 3, BATCH_SAMPLES = 64 };

/* Other processes that use this many CPUs, and this share of what the ranks use, are neighbours.
 * They may work in bursts, so they are remembered for a while. */
static const double NEIGHBOUR_CPUS = 2, NEIGHBOUR_SHARE = 0.05;
#define NEIGHBOUR_MEMORY_NS (10 * PW_NS_PER_S)

/* One that has been read, and is yet to be worked out. */
struct sample {
    int64_t start_ns;
    struct pw_moment end;
    struct pw_ranks_sample ranks;
};

struct pw_socket_log {
    struct pw_sampling sampling;
    struct pw_socket_ranks ranks;
    struct pw_socket *socket;
    struct pw_socket_meters *meters;
    struct pw_stack_sampler *stacks;
    struct pw_cpu_use *cpus;
    size_t event_count;
    int sibling_column, mhz_column;

    int64_t usual_meter_ns, usual_pages_ns; /* that reading them takes */
    int64_t sampled_ns, window_start_ns, neighbours_until_ns;
    struct pw_series window; /* its samples */
    double *window_values, *values;
    struct pw_use window_focus;
    size_t most_ranks;
    struct pw_phase_coverage coverage;

    size_t batch_count;
    double *batch_values; /* a row of the window's width for each */
    struct sample batch[BATCH_SAMPLES];
};

struct pw_socket_log *pw_socket_log_create(struct pw_recording *recording, int socket,
                                           struct pw_socket_meters *meters,
                                           struct pw_stack_sampler *stacks)
{
    const struct pw_node *node = &recording->record->node;
    struct pw_socket_log *log = PW_NEW(
        struct pw_socket_log, {recording, socket, pw_socket_meters_update_seconds(meters)},
        .socket = pw_record_socket(recording->record, socket), .meters = meters, .stacks = stacks,
        .cpus = pw_cpu_use_create(&recording->topology, socket, "/proc/stat"),
        .event_count = recording->events.count,
        .sibling_column = pw_socket_level_column(node, PW_LEVEL_SIBLING_CPUS),
        .mhz_column = pw_socket_level_column(node, PW_LEVEL_MHZ));
    pw_phase_coverage_init(&log->coverage);
    pw_series_init(&log->window, log->socket->timeline.width);
    log->window_values = g_new0(double, (size_t)log->window.width);
    log->values = g_new0(double, (size_t)log->window.width);
    log->batch_values = g_new0(double, BATCH_SAMPLES *(size_t)log->window.width);
    return log;
}

static double mhz_of(const struct pw_use *use)
{
    return use->running_seconds > 0 ? use->cycles / use->running_seconds * 1e-6 : 0;
}

static void add_use(struct pw_use *sum, const struct pw_use *use)
{
    for (size_t column = 0; column < PW_RANK_WIDTH; column++)
        sum->values[column] += use->values[column];
    sum->cycles += use->cycles;
    sum->running_seconds += use->running_seconds;
}

/* Each sample gets the window's mean level of CPU use. Its frequency is that of the ranks in focus,
 * scaled so that the window's mean is that of all. */
static void keep_samples(struct pw_socket_log *log, double seconds, double mhz)
{
    const int levels[] = {PW_SOCKET_BUSY_S, PW_SOCKET_OTHER_S, log->sibling_column};
    double focus_mhz = mhz_of(&log->window_focus);
    log->most_ranks = MAX(log->most_ranks, log->ranks.count);
    struct pw_reservoir_limits limits = pw_socket_intervals_limits(log->most_ranks);
    for (size_t i = 0; i < log->window.spans->len; i++) {
        struct pw_row row = pw_series_row(&log->window, i);
        memcpy(log->values, row.values, (size_t)log->window.width * sizeof *log->values);
        for (size_t at = 0; at < G_N_ELEMENTS(levels); at++)
            log->values[levels[at]] =
                log->window_values[levels[at]] * pw_row_seconds(&row) / seconds;
        log->values[log->mhz_column] *= focus_mhz > 0 ? mhz / focus_mhz : 0;
        row.values = log->values;
        pw_reservoir_add(&log->socket->intervals, &row, &limits);
    }
    log->socket->samples += log->window.spans->len;
    pw_series_truncate(&log->window, 0);
}

static PW_SELDOM void close_window(struct pw_socket_log *log)
{
    struct pw_row row = {log->window_start_ns, log->sampled_ns, log->window_values};
    double seconds = pw_row_seconds(&row), *values = log->window_values;
    struct pw_use use = {0};
    for (size_t i = 0; i < log->ranks.count; i++)
        add_use(&use, &log->ranks.each[i]->window);
    struct pw_cpu_totals cpus = pw_cpu_use_add_up(log->cpus, seconds);
    values[PW_SOCKET_BUSY_S] =
        isnan(cpus.busy_seconds) ? use.values[PW_RANK_CPU_S] : cpus.busy_seconds;
    values[PW_SOCKET_OTHER_S] = values[PW_SOCKET_BUSY_S] - use.values[PW_RANK_CPU_S];
    memcpy(values + PW_SOCKET_EVENTS, use.values + PW_RANK_EVENTS,
           log->event_count * sizeof *values);
    if (values[PW_SOCKET_OTHER_S] >
        MAX(NEIGHBOUR_CPUS * seconds, NEIGHBOUR_SHARE * use.values[PW_RANK_CPU_S]))
        log->neighbours_until_ns = row.end_ns + NEIGHBOUR_MEMORY_NS;
    values[log->sibling_column] = cpus.sibling_seconds;
    values[log->mhz_column] = mhz_of(&use) * seconds;
    pw_timeline_add(&log->socket->timeline, &row, &pw_socket_timeline_limits);
    keep_samples(log, seconds, mhz_of(&use));

    pw_cpu_use_share_out(log->cpus, &log->ranks);
    pw_socket_ranks_close_window(&log->ranks, &log->sampling,
                                 (struct pw_span){row.start_ns, row.end_ns});
    memset(values, 0, (size_t)log->window.width * sizeof *values);
    log->window_focus = (struct pw_use){0};
    log->window_start_ns = row.end_ns;
    struct pw_node *node = &log->sampling.recording->record->node;
    node->duration_ns = MAX(node->duration_ns, row.end_ns);
}

static bool passes(const struct pw_row *row, double edge_seconds)
{
    return pw_seconds(row->start_ns) < edge_seconds && pw_seconds(row->end_ns) >= edge_seconds;
}

static bool passes_period_edge(const struct pw_options *options, const struct pw_row *row)
{
    return passes(row, options->delay_seconds) ||
           passes(row, options->delay_seconds + options->duration_seconds);
}

/* The profiled period begins and ends just after a sample. Each window looks again, for a rank
 * that was joining at that moment. */
static void follow_period(struct pw_socket_log *log, const struct pw_row *row, bool closes_window)
{
    struct pw_recording *recording = log->sampling.recording;
    const struct pw_options *options = &recording->options;
    if (options->delay_seconds + options->duration_seconds <= 0 ||
        !(closes_window || passes_period_edge(options, row)))
        return;
    pw_sampling_lock(&log->sampling);
    for (size_t i = 0; i < log->ranks.count; i++) {
        struct pw_local_rank *local = log->ranks.each[i]->local;
        if (local->home != log->sampling.socket ||
            !pw_local_rank_has_passed_period_edge(local, &log->sampling.now))
            continue;
        pw_stack_sampler_switch(log->stacks, local, local->is_outside_period);
        pw_local_rank_toggle_period(local);
        pw_recording_note_change(recording);
    }
}

static void work_out(struct pw_socket_log *log, const struct sample *sample, double *values)
{
    struct pw_sampling *sampling = &log->sampling;
    struct pw_use focus;
    sampling->now = sample->end;
    pw_socket_ranks_work_out(&log->ranks, sampling, &sample->ranks, &focus);
    struct pw_row row = {sample->start_ns, sample->end.ns, values, sampling->times.entries,
                         sampling->times.count};
    add_use(&log->window_focus, &focus);
    memcpy(values + PW_SOCKET_EVENTS, focus.values + PW_RANK_EVENTS,
           log->event_count * sizeof *values);
    values[log->mhz_column] = mhz_of(&focus) * pw_row_seconds(&row);
    follow_period(log, &row, sample->ranks.closes_window);
    if (log->stacks) {
        pw_sampling_lock(sampling);
        pw_stack_sampler_take(log->stacks, sampling->socket, &row);
    }
    pw_series_append(&log->window, &row); /* before the lock goes: samples of code are only lent */
    pw_sampling_unlock(sampling);
    pw_phase_coverage_add(&log->coverage, &row);
}

static double *values_of(const struct pw_socket_log *log, size_t sample)
{
    return log->batch_values + sample * (size_t)log->window.width;
}

static PW_SELDOM void work_out_batch(struct pw_socket_log *log)
{
    if (log->batch_count == 0)
        return;
    pw_socket_ranks_begin_batch(&log->ranks);
    for (size_t i = 0; i < log->batch_count; i++)
        work_out(log, &log->batch[i], values_of(log, i));
    log->batch_count = 0;
    pw_socket_ranks_end_batch(&log->ranks, &log->sampling);
}

/* Whether a step that began then has taken about as long as it usually does. */
static bool was_prompt(int64_t start_ns, int64_t *usual_ns)
{
    int64_t taken_ns = pw_now_ns() - start_ns, limit_ns = 2 * *usual_ns + TOLERATED_SKEW_NS;
    *usual_ns += (MIN(taken_ns, limit_ns) - *usual_ns) / 16;
    return taken_ns < limit_ns;
}

/* Reads the meters, and sets the sample's time. False if that time is not the reading's. */
static bool read_meters(struct pw_socket_log *log)
{
    struct pw_sampling *sampling = &log->sampling;
    bool is_prompt = false;
    for (int attempt = 0; !is_prompt && attempt < READ_ATTEMPTS; attempt++) {
        if (pw_socket_ranks_must_follow(&log->ranks, sampling)) {
            work_out_batch(log);
            pw_socket_ranks_follow(&log->ranks, sampling);
        }
        pw_sampling_unlock(sampling);
        int64_t start_ns = pw_now_ns();
        pw_socket_meters_read(log->meters, true);
        sampling->now = pw_recording_now(sampling->recording);
        is_prompt = was_prompt(start_ns, &log->usual_meter_ns);
    }
    sampling->now.ns = MAX(sampling->now.ns, log->sampled_ns + 1);
    return is_prompt;
}

static void read_sample(struct pw_socket_log *log, bool closes_window)
{
    struct pw_sampling *sampling = &log->sampling;
    bool is_prompt = read_meters(log);
    struct sample *sample = &log->batch[log->batch_count];
    *sample = (struct sample){log->sampled_ns, sampling->now,
                              pw_socket_ranks_read_pages(&log->ranks, sampling, closes_window)};
    is_prompt &=
        was_prompt(sampling->recording->origin_ns + sampling->now.ns, &log->usual_pages_ns);
    pw_socket_meters_take(log->meters, !is_prompt, values_of(log, log->batch_count++),
                          log->window_values);
    pw_socket_ranks_read_rest(&log->ranks, sampling, &sample->ranks);
    pw_sampling_unlock(sampling);
    log->sampled_ns = sampling->now.ns;
}

/* An edge changes what phases are called, for the samplers of all sockets. */
static bool is_near_period_edge(const struct pw_socket_log *log)
{
    const struct pw_row soon = {log->batch->start_ns, log->sampled_ns + PW_NS_PER_S};
    return passes_period_edge(&log->sampling.recording->options, &soon);
}

static bool can_wait(const struct pw_socket_log *log)
{
    return log->batch_count < BATCH_SAMPLES && !log->stacks && !is_near_period_edge(log) &&
           pw_socket_ranks_can_wait(&log->ranks, &log->sampling);
}

PW_HOT void pw_socket_log_sample(struct pw_socket_log *log, bool closes_window)
{
    if (closes_window) {
        work_out_batch(log); /* else that would come between the sample and the ranks' clocks */
        pw_socket_meters_read(log->meters, false); /* no fit uses these, so this is enough */
        pw_cpu_use_read(log->cpus);
    }
    read_sample(log, closes_window);
    if (closes_window || !can_wait(log))
        work_out_batch(log);
    if (closes_window) {
        pw_sampling_lock(&log->sampling);
        close_window(log);
        pw_sampling_unlock(&log->sampling);
    }
}

PW_HOT bool pw_socket_log_prepare_rest(struct pw_socket_log *log, int64_t wait_ns)
{
    if (!pw_socket_ranks_are_totals_due(&log->ranks, &log->sampling, wait_ns))
        return false;
    work_out_batch(log);
    pw_socket_ranks_keep_totals(&log->ranks, &log->sampling);
    pw_sampling_unlock(&log->sampling);
    return true;
}

bool pw_socket_log_has_new_phases(struct pw_socket_log *log)
{
    log->coverage.enough =
        log->ranks.count > PW_FEW_RANKS ? PW_ENOUGH_FOR_MANY_RANKS : PW_ENOUGH_SAMPLES;
    return pw_phase_coverage_is_lacking(&log->coverage);
}

PW_HOT int64_t pw_socket_log_window_ns(const struct pw_socket_log *log)
{
    return pw_window_ns((int)log->ranks.count, log->sampled_ns < log->neighbours_until_ns);
}

int64_t pw_socket_log_take_drain_cpu_ns(struct pw_socket_log *log)
{
    int64_t cpu_ns = log->ranks.drain_cpu_ns;
    log->ranks.drain_cpu_ns = 0;
    return cpu_ns;
}

int pw_socket_log_rank_count(const struct pw_socket_log *log)
{
    return (int)log->ranks.count;
}

hwloc_const_bitmap_t pw_socket_log_spare_cpus(const struct pw_socket_log *log)
{
    return pw_cpu_use_spare(log->cpus);
}

void pw_socket_log_list_hot_lines(const struct pw_socket_log *log, struct pw_hot_lines *hot)
{
    const struct pw_recording *recording = log->sampling.recording;
    pw_hot_lines_add(hot, log, offsetof(struct pw_socket_log, batch));
    pw_hot_lines_add(hot, &recording->options.delay_seconds, 1);
    pw_hot_lines_add(hot, &recording->totals_wanted_ns, 1);
    pw_hot_lines_add(hot, &recording->lock, 1);
    pw_hot_lines_add(hot, log->window_values, 1);
    pw_hot_lines_add(hot, log->batch_values, 1);
    pw_hot_lines_add(hot, log->sampling.cursors.each, 1);
    pw_hot_lines_add(hot, log->sampling.cursors.seen_ticks, 1);
    pw_socket_ranks_list_hot_lines(&log->ranks, hot);
}
