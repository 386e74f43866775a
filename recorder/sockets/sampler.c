#include "recorder/sockets/sampler.h"

#include "common/clock.h"
#include "common/hot.h"
#include "recorder/sockets/sample_rate.h"
#include "recorder/sockets/socket_log.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#define JOIN_POLL_NS (100 * PW_NS_PER_MS)
#define STOP_DEADLINE_NS (2 * PW_NS_PER_S) /* a sensor may hang */

/* Of one core, for each CPU. Reading samples of code costs the same however long the interval. */
static const double SOURCE_CPU_BUDGET = 0.0015;
enum { SAMPLES_PER_WINDOW = 4 };
enum { WAKE_SIGNAL = SIGURG }; /* it does nothing by default */

struct sampler {
    struct pw_samplers *all;
    int socket;
    struct pw_socket_meters *meters;
    struct pw_socket_log *log;
    hwloc_bitmap_t cpus; /* that its thread was last sent to */
    pthread_t thread;
    bool running;
};

struct pw_samplers {
    struct pw_recording *recording;
    bool samples_code;
    _Atomic bool must_stop;
    GArray *each;
};

/* The samples since the rate was last adapted. */
struct window {
    int64_t start_ns, start_cpu_ns, samples;
};

static PW_SELDOM void close_window(const struct sampler *sampler, struct window *window,
                                   struct pw_sample_rate *rate)
{
    struct pw_recording *recording = sampler->all->recording;
    int cpus = hwloc_bitmap_weight(pw_socket_cpus(&recording->topology, sampler->socket));
    struct window next = {pw_now_ns(), pw_clock_ns(CLOCK_THREAD_CPUTIME_ID)};
    int64_t cpu_ns = next.start_cpu_ns - window->start_cpu_ns;
    struct pw_sample_load load = {
        .ns = next.start_ns - window->start_ns,
        .cpu_ns = cpu_ns - pw_socket_log_take_drain_cpu_ns(sampler->log),
        .samples = window->samples,
        .ranks = pw_socket_log_rank_count(sampler->log),
        .has_new_phases = pw_socket_log_has_new_phases(sampler->log),
        .extra_budget = sampler->all->samples_code ? SOURCE_CPU_BUDGET * cpus : 0,
    };
    pw_sample_rate_adapt(rate, &load);
    *window = next;
    g_mutex_lock(&recording->lock);
    pw_record_socket(recording->record, sampler->socket)->sampler_cpu_seconds += pw_seconds(cpu_ns);
    g_mutex_unlock(&recording->lock);
}

static void do_nothing(G_GNUC_UNUSED int signal)
{
}

/* Waking is a quarter of a full socket's sample, and is cheapest from a plain sleep. So a signal
 * ends that early. */
static PW_SELDOM void accept_wake_signal(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, WAKE_SIGNAL);
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART},
              NULL);
    pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
}

static bool wait_for_next(const struct sampler *sampler, double mean_ns, int64_t *due_unix_ns,
                          const struct pw_hot_lines *hot)
{
    int64_t unix_ns = pw_clock_ns(CLOCK_REALTIME);
    *due_unix_ns = pw_next_sample_ns(pw_wait_start_ns(*due_unix_ns, unix_ns, mean_ns), mean_ns);
    if (pw_socket_log_prepare_rest(sampler->log, *due_unix_ns - unix_ns))
        unix_ns = pw_clock_ns(CLOCK_REALTIME);
    /* The time of day may have been set meanwhile. */
    struct timespec wait = pw_timespec(CLAMP(*due_unix_ns - unix_ns, 0, (int64_t)(2 * mean_ns)));
    if (!sampler->all->must_stop)
        clock_nanosleep(CLOCK_MONOTONIC, 0, &wait, NULL);
    pw_prefetch_hot(hot);
    return !sampler->all->must_stop;
}

static PW_SELDOM void list_hot_lines(const struct sampler *sampler, struct pw_hot_lines *hot)
{
    hot->count = 0;
    pw_hot_lines_add(hot, sampler, sizeof *sampler);
    pw_hot_lines_add(hot, sampler->all, sizeof *sampler->all);
    pw_hot_lines_add(hot, (const void *)clock_gettime, 1);
    pw_hot_lines_add(hot, (const void *)pread, 1);
    pw_socket_log_list_hot_lines(sampler->log, hot);
    pw_socket_meters_list_hot_lines(sampler->meters, hot);
}

/* A cpuset may forbid the spare CPUs, or the whole socket. */
static void pin(const struct sampler *sampler)
{
    struct pw_recording *recording = sampler->all->recording;
    const struct pw_topology *topology = &recording->topology;
    hwloc_bitmap_copy(sampler->cpus, pw_socket_log_spare_cpus(sampler->log));
    bool pinned = pw_topology_pin_thread(topology, sampler->cpus) ||
                  pw_topology_pin_thread(topology, pw_socket_cpus(topology, sampler->socket));
    g_mutex_lock(&recording->lock);
    pw_record_socket(recording->record, sampler->socket)->pinned = pinned;
    g_mutex_unlock(&recording->lock);
}

static PW_HOT void *run(void *argument)
{
    const struct sampler *sampler = argument;
    struct pw_sample_rate rate =
        pw_sample_rate_start(sampler->all->recording->options.interval_ms * 1e6);
    struct pw_hot_lines hot = {0};
    int64_t due_unix_ns = INT64_MAX;
    accept_wake_signal();
    pthread_setname_np(pthread_self(), "pwrwrap-sampler");
    pin(sampler);
    struct window window = {pw_now_ns()};
    for (bool goes_on = true; goes_on;) {
        goes_on = wait_for_next(sampler, pw_sample_rate_wait_ns(&rate, window.samples++),
                                &due_unix_ns, &hot);
        if (!goes_on)
            pw_socket_meters_refresh(sampler->meters);
        else if (!pw_socket_meters_have_news(sampler->meters))
            continue;
        bool is_full =
            pw_is_window_over(pw_socket_log_window_ns(sampler->log), pw_now_ns() - window.start_ns,
                              pw_clock_ns(CLOCK_REALTIME)) &&
            (rate.is_fixed || window.samples >= SAMPLES_PER_WINDOW);
        pw_socket_log_sample(sampler->log, is_full || !goes_on);
        if (!is_full && goes_on)
            continue;
        close_window(sampler, &window, &rate);
        list_hot_lines(sampler, &hot);
        if (!hwloc_bitmap_isequal(sampler->cpus, pw_socket_log_spare_cpus(sampler->log)))
            pin(sampler);
    }
    return NULL;
}

struct pw_samplers *pw_samplers_create(struct pw_recording *recording,
                                       const struct pw_sensors *sensors,
                                       struct pw_stack_sampler *stacks)
{
    struct pw_samplers *samplers =
        PW_NEW(struct pw_samplers, recording, stacks != NULL, .each = PW_ARRAY_OF(struct sampler));
    for (int socket = 0; socket < recording->record->node.socket_count; socket++) {
        struct pw_socket_meters *meters =
            pw_socket_meters_create(&recording->record->node, sensors, &recording->lock, socket);
        PW_APPEND(samplers->each, struct sampler, .all = samplers, .socket = socket,
                  .meters = meters, .cpus = hwloc_bitmap_alloc(),
                  .log = pw_socket_log_create(recording, socket, meters, stacks));
    }
    return samplers;
}

int pw_samplers_start(struct pw_samplers *samplers, struct pw_error *error)
{
    samplers->must_stop = false;
    PW_EACH (struct sampler, sampler, samplers->each) {
        int errnum = sampler->running ? 0 : pthread_create(&sampler->thread, NULL, run, sampler);
        if (errnum)
            return pw_fail(error, errnum, "cannot start a sampler thread");
        sampler->running = true;
    }
    return 0;
}

static void replace_if_hung(struct sampler *sampler)
{
    if (!sampler->running || !pw_socket_meters_give_up(sampler->meters))
        return;
    pthread_detach(sampler->thread);
    sampler->running = pthread_create(&sampler->thread, NULL, run, sampler) == 0;
}

void pw_samplers_replace_hung(struct pw_samplers *samplers)
{
    PW_EACH (struct sampler, sampler, samplers->each)
        replace_if_hung(sampler);
}

static void wake(const struct sampler *sampler)
{
    if (sampler->running)
        pthread_kill(sampler->thread, WAKE_SIGNAL);
}

static void join(struct sampler *sampler, int64_t deadline_ns)
{
    while (sampler->running && pw_now_ns() < deadline_ns) {
        struct timespec soon = pw_timespec(pw_clock_ns(CLOCK_REALTIME) + JOIN_POLL_NS);
        if (pthread_timedjoin_np(sampler->thread, NULL, &soon) == 0)
            sampler->running = false;
        replace_if_hung(sampler);
        wake(sampler); /* the first may have come just before it went to sleep */
    }
}

void pw_samplers_stop(struct pw_samplers *samplers)
{
    int64_t deadline_ns = pw_now_ns() + STOP_DEADLINE_NS;
    samplers->must_stop = true;
    PW_EACH (const struct sampler, sampler, samplers->each)
        wake(sampler);
    PW_EACH (struct sampler, sampler, samplers->each)
        join(sampler, deadline_ns);
}
