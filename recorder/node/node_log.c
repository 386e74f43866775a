#include "recorder/node/node_log.h"

#include "common/clock.h"
#include "recorder/node/domains.h"
#include "recorder/node/gauge_log.h"
#include "recorder/node/node_meter.h"
#include "sensors/polling/polled_meter.h"

#define DRIVER_WAIT_NS (200 * PW_NS_PER_MS)
#define LAST_READING_WAIT_NS (500 * PW_NS_PER_MS)
#define GAUGE_PERIOD_NS (100 * PW_NS_PER_MS)

static const double METER_BUDGET = 0.002, GAUGE_BUDGET = 0.0005; /* of one core, for each task */

struct pw_node_log {
    struct pw_recording *recording;
    struct pw_sensors *sensors;
    int root_fd;
    struct pw_task *starter;

    /* Under the recorder's lock. */
    struct pw_gpu_users *users;
    GPtrArray *gpu_logs, *tasks;
    GPtrArray *traced_ranks; /* until there are users to tell */
    size_t meter_count;      /* those that have been looked at */
    bool paused;
};

static void add_task(struct pw_node_log *log, struct pw_task *task)
{
    if (!task)
        return;
    pw_task_pause(task, log->paused);
    g_ptr_array_add(log->tasks, task);
}

static void add_new_meters(struct pw_node_log *log, bool is_late)
{
    const GArray *domains = log->recording->record->node.domains;
    for (; log->meter_count < domains->len; log->meter_count++) {
        const struct pw_meter *meter = &log->sensors->meters[log->meter_count];
        if (PW_ROW(struct pw_domain, domains, log->meter_count)->socket != PW_WHOLE_NODE ||
            meter->channel->kind == PW_DOMAIN_REST)
            continue;
        struct pw_node_meter *added =
            pw_node_meter_create(log->recording, meter, (int)log->meter_count, log->users, is_late);
        if (pw_node_meter_gpu_log(added))
            g_ptr_array_add(log->gpu_logs, pw_node_meter_gpu_log(added));
        /* An integral is only as good as its readings are frequent. */
        struct pw_polling polling = {.cpu_share = meter->channel->integrated ? 0 : METER_BUDGET,
                                     .on_reading = pw_node_meter_add,
                                     .context = added};
        add_task(log, pw_polled_meter_start(pw_polled_meter_create(meter), polling));
    }
}

static void add_gauges(struct pw_node_log *log, struct pw_gauge_set set, double budget)
{
    g_mutex_lock(&log->recording->lock);
    struct pw_gauge_log *added = pw_gauge_log_create(log->recording, set);
    if (added)
        add_task(log, pw_task_start(pw_gauge_log_read, added, GAUGE_PERIOD_NS, budget));
    g_mutex_unlock(&log->recording->lock);
}

static void start_uncore(struct pw_node_log *log)
{
    struct pw_recording *recording = log->recording;
    struct pw_uncore *uncore = pw_uncore_create(log->root_fd, &recording->events);
    struct pw_platform platform = pw_find_platform(log->root_fd);
    g_mutex_lock(&recording->lock);
    for (size_t i = 0; uncore && i < uncore->event_count; i++) {
        struct pw_uncore_event *event = &uncore->events[i];
        pw_fit_uncore_remedy(&event->problem, &platform);
        const char *topic = pw_intern_printf("counter %s", event->name);
        if (*event->problem.reason.text)
            pw_warn(recording->record->node.warnings, topic,
                    pw_intern_printf("%s is missing%s: %s%s%s", topic,
                                     event->counted ? " in part" : "", event->problem.reason.text,
                                     *event->problem.remedy ? "; " : "", event->problem.remedy));
    }
    g_mutex_unlock(&recording->lock);
    add_gauges(log, (struct pw_gauge_set){.uncore = uncore}, METER_BUDGET);
}

static void add_gpus(struct pw_node_log *log, size_t first, bool was_pending)
{
    struct pw_recording *recording = log->recording;
    const struct pw_gpus *gpus = log->sensors->gpus;
    g_mutex_lock(&recording->lock);
    pw_describe_sensors(recording->record, &recording->topology, log->sensors);
    if (!log->users && gpus && gpus->count > 0)
        log->users = pw_gpu_users_create(recording->local_ranks, gpus);
    for (guint i = 0; log->users && i < log->traced_ranks->len; i++)
        pw_gpu_users_set_traced(log->users, log->traced_ranks->pdata[i], true);
    add_new_meters(log, was_pending && recording->local_ranks->len > 0);
    g_mutex_unlock(&recording->lock);
    struct pw_gpu_poller *poller =
        log->users ? pw_gpu_poller_create_from(log->root_fd, gpus, first) : NULL;
    if (!poller)
        return;
    struct pw_gauges *gauges = pw_gpu_gauges_create(log->root_fd, gpus, poller);
    add_gauges(log, (struct pw_gauge_set){gauges, NULL, poller, log->users}, METER_BUDGET);
}

static void start_gpus(struct pw_node_log *log)
{
    bool was_pending = log->sensors->pending;
    pw_sensors_complete(log->sensors);
    add_gpus(log, 0, was_pending);
}

void pw_node_log_wait_for_gpus(struct pw_node_log *log)
{
    while (log->starter && !pw_task_wait(log->starter, pw_now_ns() + PW_NS_PER_S))
        continue;
}

void pw_node_log_add_gpus(struct pw_node_log *log, size_t first)
{
    add_gpus(log, first, true);
}

static void start_all(void *context)
{
    struct pw_node_log *log = context;
    if (log->recording->events.uncore_count > 0)
        start_uncore(log);
    start_gpus(log);
    add_gauges(log, (struct pw_gauge_set){.gauges = pw_cpu_gauges_create(log->root_fd)},
               GAUGE_BUDGET);
}

struct pw_node_log *pw_node_log_create(struct pw_recording *recording, struct pw_sensors *sensors,
                                       int root_fd)
{
    return PW_NEW(struct pw_node_log, recording, sensors, root_fd, .gpu_logs = g_ptr_array_new(),
                  .tasks = g_ptr_array_new(), .traced_ranks = g_ptr_array_new());
}

static void start(struct pw_node_log *log)
{
    struct pw_recording *recording = log->recording;
    bool must_wait = recording->may_have_gpus || recording->events.uncore_count > 0;
    g_mutex_lock(&recording->lock);
    if (log->sensors->pending)
        add_new_meters(log, false);
    g_mutex_unlock(&recording->lock);
    log->starter = pw_task_once(start_all, log);
    if (log->starter && must_wait)
        pw_task_wait(log->starter, pw_now_ns() + DRIVER_WAIT_NS);
}

static GPtrArray *set_paused(struct pw_node_log *log, bool paused)
{
    GPtrArray *tasks = g_ptr_array_new();
    g_mutex_lock(&log->recording->lock);
    log->paused = paused;
    for (guint i = 0; i < log->tasks->len; i++) {
        pw_task_pause(log->tasks->pdata[i], paused);
        g_ptr_array_add(tasks, log->tasks->pdata[i]);
    }
    g_mutex_unlock(&log->recording->lock);
    return tasks;
}

void pw_node_log_pause(struct pw_node_log *log)
{
    int64_t deadline_ns = pw_now_ns() + LAST_READING_WAIT_NS;
    bool has_started = log->starter && pw_task_wait(log->starter, pw_now_ns() + DRIVER_WAIT_NS);
    g_autoptr(GPtrArray) tasks = set_paused(log, true);
    for (guint i = 0; i < tasks->len; i++)
        pw_task_hurry(tasks->pdata[i]);
    for (guint i = 0; i < tasks->len; i++)
        pw_task_wait(tasks->pdata[i], deadline_ns);
    g_mutex_lock(&log->recording->lock);
    for (guint i = 0; i < log->gpu_logs->len; i++)
        pw_gpu_log_flush(log->gpu_logs->pdata[i]);
    if (!has_started)
        pw_warn(log->recording->record->node.warnings, "GPU driver",
                "the GPU driver had not answered when the run ended, so GPUs are missing; "
                "nvidia-persistenced makes it start at once");
    g_mutex_unlock(&log->recording->lock);
}

void pw_node_log_resume(struct pw_node_log *log)
{
    if (!log->starter)
        start(log);
    else if (log->paused)
        g_ptr_array_unref(set_paused(log, false));
}

void pw_node_log_set_traced(struct pw_node_log *log, const struct pw_local_rank *local,
                            bool is_traced)
{
    g_ptr_array_remove(log->traced_ranks, (void *)local);
    if (log->users)
        pw_gpu_users_set_traced(log->users, local, is_traced);
    else if (is_traced)
        g_ptr_array_add(log->traced_ranks, (void *)local);
}

void pw_node_log_add_kernels(struct pw_node_log *log, const struct pw_local_rank *local,
                             const struct pw_kernel_span *spans, size_t count)
{
    for (guint i = 0; i < log->gpu_logs->len; i++)
        pw_gpu_log_add_kernels(log->gpu_logs->pdata[i], local, spans, count);
}

const struct pw_gpus *pw_node_log_gpus(const struct pw_node_log *log)
{
    return log->users ? pw_gpu_users_gpus(log->users) : NULL;
}
