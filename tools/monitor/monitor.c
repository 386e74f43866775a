#include "tools/monitor/monitor.h"

#include "common/clock.h"
#include "common/rows.h"
#include "common/text/cli.h"
#include "sensors/estimate/node_profile.h"

#include <errno.h>
#include <math.h>

static const char *const gauges_names[] = {"cpu-gauges", "gpu-use"};

static void say_unavailable(const char *name, const struct pw_problem *problem)
{
    if (problem->reason.text[0])
        pw_say("%s: unavailable because %s%s%s", name, problem->reason.text,
               problem->remedy[0] ? "; " : "", problem->remedy);
}

/* With -1, of all the CPUs. */
static void add_estimate(struct pw_monitor *monitor, enum pw_domain_kind kind, int package)
{
    static const struct pw_sensor_ops ops = {"estimate"};
    static const struct pw_source_state source = {&ops};
    struct pw_channel *channel = g_new(struct pw_channel, 1);
    struct pw_meter *meter = g_new(struct pw_meter, 1);
    *channel = (struct pw_channel){.kind = kind, .package = package};
    *meter = (struct pw_meter){channel, &source, .in_total = true};
    const char *name = package < 0 && kind == PW_DOMAIN_PACKAGE ? "cpu" : pw_domain_kind_name(kind);
    g_snprintf(channel->name, sizeof channel->name, package < 0 ? "%s" : "%s-%d", name, package);
    PW_APPEND(monitor->meter_set->meters, struct pw_meter_state, meter);
}

static bool has_dram_meter(const struct pw_sensors *sensors, int package)
{
    for (size_t i = 0; i < sensors->meter_count; i++) {
        const struct pw_channel *channel = sensors->meters[i].channel;
        if (channel->kind == PW_DOMAIN_DRAM &&
            (package < 0 || channel->package < 0 || channel->package == package))
            return true;
    }
    return false;
}

static void add_estimates(struct pw_monitor *monitor, const struct pw_unmetered *unmetered,
                          int root_fd, double watts_per_cpu)
{
    struct pw_error trouble;
    if (pw_power_of_this_node(root_fd, watts_per_cpu, &monitor->estimate, &trouble) < 0)
        pw_say("%s", trouble.text);
    for (size_t i = 0; i < unmetered->count; i++) {
        int package = unmetered->packages[i];
        add_estimate(monitor, PW_DOMAIN_PACKAGE, package);
        if (pw_has_curve(&monitor->estimate, PW_ESTIMATED_DRAM) &&
            !has_dram_meter(&monitor->meter_set->sensors, package))
            add_estimate(monitor, PW_DOMAIN_DRAM, package);
        g_autofree char *name = g_strdup_printf(package < 0 ? "the CPUs" : "package-%d", package);
        pw_say("the energy of %s is estimated, from %s; see pwrwrap-doctor", name,
               monitor->estimate.basis);
    }
}

static void open_meters(struct pw_monitor *monitor, int root_fd, double watts_per_cpu)
{
    monitor->meter_set = pw_meter_set_open(root_fd, 0);
    const struct pw_sensors *sensors = &monitor->meter_set->sensors;
    struct pw_unmetered unmetered = pw_find_unmetered(sensors, root_fd);
    if (monitor->meter_set->hung)
        pw_say("a sensor did not open within %d s; going on without it", PW_OPEN_TIMEOUT_SECONDS);
    for (size_t i = 0; i < sensors->source_count; i++)
        if (unmetered.count > 0 || sensors->sources[i].status == PW_SOURCE_USED)
            say_unavailable(sensors->sources[i].ops->name, &sensors->sources[i].problem);
    monitor->energy_kind = unmetered.energy_kind;
    if (unmetered.count > 0)
        add_estimates(monitor, &unmetered, root_fd, watts_per_cpu);
}

static void open_gauges(struct pw_monitor *monitor, int root_fd)
{
    const struct pw_gpus *gpus = monitor->meter_set->sensors.gpus;
    int64_t deadline_ns = pw_now_ns() + 2 * pw_overdue_ns(0);
    monitor->gauges[0] = pw_polled_gauges_open(root_fd, NULL);
    monitor->gauges[1] = gpus->count ? pw_polled_gauges_open(root_fd, gpus) : NULL;
    for (size_t i = 0; i < 2 && monitor->gauges[i]; i++)
        if (!pw_polled_gauges_list(monitor->gauges[i], monitor->gauge_values, deadline_ns))
            pw_say("%s: a sensor does not answer; going on without it", gauges_names[i]);
}

static int open_uncore(struct pw_monitor *monitor, int root_fd, const struct pw_event_list *events,
                       struct pw_error *error)
{
    struct pw_uncore *uncore = monitor->uncore = pw_uncore_create(root_fd, events);
    if (!uncore)
        return pw_fail(error, ENOMEM, "cannot open uncore events");
    for (size_t i = 0; i < uncore->event_count; i++)
        say_unavailable(uncore->events[i].name, &uncore->events[i].problem);
    return 0;
}

static int open_consumers(struct pw_monitor *monitor, int root_fd,
                          const struct pw_monitor_options *options, struct pw_error *error)
{
    const char *why_uncounted;
    struct pw_cpus *cpus = pw_cpus_create(error);
    if (!cpus)
        return -1;
    struct pw_process_scan *process_scan =
        pw_process_scan_create(cpus, options->with_counters, &why_uncounted);
    if (why_uncounted)
        pw_say("weighing by CPU time alone, as cycles and instructions are not counted: %s",
               why_uncounted);
    monitor->consumers =
        pw_consumers_create(options->grouping, cpus, process_scan, root_fd, options->linger_ns);
    return 0;
}

struct pw_monitor *pw_monitor_create(const struct pw_monitor_options *options,
                                     struct pw_error *error)
{
    int root_fd = pw_open_sysroot(error);
    if (root_fd < 0)
        return NULL;
    struct pw_monitor *monitor = g_new0(struct pw_monitor, 1);
    monitor->flags = g_ptr_array_new_with_free_func(g_free);
    monitor->gauge_values = PW_ARRAY_OF(struct pw_gauge_value);
    monitor->gpu_uses = PW_ARRAY_OF(struct pw_gpu_process_use);
    open_meters(monitor, root_fd, options->watts_per_cpu);
    open_gauges(monitor, root_fd);
    bool needs_consumers =
        options->grouping || pw_has_curve(&monitor->estimate, PW_ESTIMATED_PACKAGE);
    if (open_uncore(monitor, root_fd, &options->events, error) < 0 ||
        (needs_consumers && open_consumers(monitor, root_fd, options, error) < 0))
        return NULL;
    if (monitor->consumers)
        monitor->consumers->estimate = &monitor->estimate;
    return monitor;
}

static void scan_cpus(struct pw_monitor *monitor, int64_t now_ns, double seconds)
{
    if (!monitor->consumers)
        return;
    pw_cpus_update(monitor->consumers->cpus, now_ns, seconds);
    pw_consumers_scan(monitor->consumers, now_ns, seconds);
}

void pw_monitor_start(struct pw_monitor *monitor)
{
    pw_meter_set_start(monitor->meter_set);
    monitor->start_ns = monitor->sampled_ns = pw_now_ns();
    pw_uncore_restart(monitor->uncore);
    scan_cpus(monitor, monitor->start_ns, 0);
    if (monitor->consumers) {
        monitor->consumers->excess_seconds = 0; /* the idle time was from before the start */
        pw_process_scan_end(monitor->consumers->process_scan);
    }
}

static void flag(struct pw_monitor *monitor, const char *name, enum pw_meter_fault fault)
{
    if (fault != PW_METER_FAULT_NONE)
        g_ptr_array_add(monitor->flags, g_strdup_printf("%s:%s", name, pw_meter_fault_name(fault)));
}

static void read_uncore(struct pw_monitor *monitor)
{
    pw_uncore_read(monitor->uncore);
    for (size_t i = 0; i < monitor->uncore->count; i++) {
        const struct pw_uncore_count *count = &monitor->uncore->counts[i];
        if (count->behind && !count->box[0])
            flag(monitor, count->name, PW_METER_FAULT_LATE);
    }
}

static void estimate_cpus(struct pw_monitor *monitor, double seconds)
{
    PW_EACH (struct pw_meter_state, state, monitor->meter_set->meters) {
        if (!pw_is_estimate(state))
            continue;
        state->step_joules =
            pw_consumers_estimate(monitor->consumers, state->meter->channel, seconds);
        state->joules += state->step_joules;
        state->watts = state->step_joules / seconds;
    }
}

static void add_up(struct pw_monitor *monitor)
{
    monitor->joules = 0;
    monitor->watts = NAN;
    PW_EACH (const struct pw_meter_state, state, monitor->meter_set->meters) {
        flag(monitor, state->meter->channel->name, state->fault);
        if (!state->meter->in_total)
            continue;
        monitor->joules += state->joules;
        if (!isnan(state->watts))
            monitor->watts = state->watts + (isnan(monitor->watts) ? 0 : monitor->watts);
    }
}

/* All sensors are asked first, so that none has to wait for another. */
void pw_monitor_sample(struct pw_monitor *monitor, int64_t timeout_ns)
{
    int64_t now_ns = pw_now_ns(), deadline_ns = now_ns + timeout_ns;
    double seconds = pw_seconds(now_ns - monitor->sampled_ns);
    pw_meter_set_request(monitor->meter_set, monitor->is_last);
    for (size_t i = 0; i < 2 && monitor->gauges[i]; i++)
        pw_polled_gauges_request(monitor->gauges[i]);
    monitor->sampled_ns = now_ns;
    monitor->time = pw_seconds(now_ns - monitor->start_ns);
    monitor->unix_time = pw_seconds(pw_clock_ns(CLOCK_REALTIME));
    monitor->samples++;
    g_ptr_array_set_size(monitor->flags, 0);

    read_uncore(monitor);
    scan_cpus(monitor, now_ns, seconds);
    pw_meter_set_collect(monitor->meter_set, monitor->is_last, deadline_ns);
    for (size_t i = 0; i < 2 && monitor->gauges[i]; i++)
        if (!pw_polled_gauges_collect(monitor->gauges[i], monitor->gauge_values, monitor->gpu_uses,
                                      deadline_ns))
            flag(monitor, gauges_names[i], PW_METER_FAULT_LATE);
    estimate_cpus(monitor, seconds);
    add_up(monitor);
    g_ptr_array_add(monitor->flags, NULL);
    if (monitor->consumers)
        pw_consumers_attribute(monitor->consumers, monitor->meter_set->meters, monitor->gpu_uses,
                               seconds);
}
