/* Energy sources, counters and gauges: which open, and which then count under a load. */
#include "common/clock.h"
#include "common/file.h"
#include "common/priors.h"
#include "common/quantity.h"
#include "common/text/escape.h"
#include "sensors/counters/perf.h"
#include "sensors/counters/uncore.h"
#include "sensors/estimate/node_profile.h"
#include "sensors/polling/polled_gauges.h"
#include "sensors/topology/slurm_config.h"
#include "tools/doctor/load.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static bool is_faulty(const struct pw_meter_check *tested)
{
    return strcmp(tested->status, "ok") != 0 && strcmp(tested->status, "resting") != 0;
}

static void add_word(GString *list, const char *word)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", word);
}

static struct pw_check judge_source(const struct pw_source_state *source,
                                    const GArray *meter_checks)
{
    static const char *const statuses[] = {[PW_SOURCE_ABSENT] = "absent",
                                           [PW_SOURCE_BLOCKED] = "blocked",
                                           [PW_SOURCE_PASSED_OVER] = "spare",
                                           [PW_SOURCE_USED] = "ok"};
    const struct pw_problem *problem = &source->problem;
    struct pw_check check = {source->ops->name, statuses[source->status], problem->reason.text,
                             problem->remedy,   problem->command,         source};
    g_autoptr(GString) faults = g_string_new(NULL);
    PW_EACH (const struct pw_meter_check, tested, meter_checks)
        if (tested->meter->source == source && tested->meter->probe && is_faulty(tested))
            add_word(faults,
                     pw_intern_printf("%s %s", tested->meter->channel->name, tested->status));
    if (faults->len > 0) {
        check.status = "faulty";
        check.detail = pw_intern_printf("it opens, but under load: %s%s%s", faults->str,
                                        *check.detail ? "; and " : "", check.detail);
        if (!*check.remedy)
            check.remedy = "a virtual machine may show meters that never count; on bare metal, "
                           "check the firmware's power settings and the kernel's log";
    } else if (source->status == PW_SOURCE_USED && *check.detail) {
        check.status = "partial";
    }
    return check;
}

static void add_sentence(GString *out, const char *start, const GString *words, const char *end)
{
    if (words->len > 0)
        g_string_append_printf(out, "%s%s%s. ", start, words->str, end);
}

/* Those that give no meter while the job runs. Returns Slurm's plugin, or NULL. */
static const char *add_outside_sources(struct pw_diagnosis *diagnosis)
{
    static const struct pw_sensor_ops slurm_ops = {
        "slurm", "a step's total, where its job has its nodes to itself"};
    static const struct pw_sensor_ops log_ops = {"power-log",
                                                 "whole nodes, from the site's monitoring"};
    static struct pw_source_state slurm = {&slurm_ops}, log = {&log_ops};
    const char *energy_type = pw_slurm_energy_type(diagnosis->root_fd, &slurm.problem);
    slurm.status = energy_type ? PW_SOURCE_USED : PW_SOURCE_ABSENT;
    pw_set_problem(
        &log.problem,
        "# if your site logs the power of its nodes, give that to pwrwrap-merge --power-log", 0,
        "a log can only be added after the run");
    const struct pw_check checks[] = {judge_source(&slurm, diagnosis->meter_checks),
                                      judge_source(&log, diagnosis->meter_checks)};
    g_array_append_vals(diagnosis->sources, checks, G_N_ELEMENTS(checks));
    return energy_type;
}

/* A rest is named after its whole, which is what has been measured. */
static void give_verdict(struct pw_diagnosis *diagnosis, const struct pw_meter_set *set,
                         const char *slurm_type)
{
    g_autoptr(GString) sound = g_string_new(NULL), faulty = g_string_new(NULL);
    g_autoptr(GString) missing = g_string_new(NULL), verdict = g_string_new(NULL);
    PW_EACH (const struct pw_meter_check, tested, diagnosis->meter_checks) {
        const struct pw_meter *meter = tested->meter;
        if (meter->in_total)
            add_word(is_faulty(tested) ? faulty : sound,
                     (meter->probe ? meter : &set->sensors.meters[meter->whole])->channel->name);
    }
    struct pw_unmetered unmetered = pw_find_unmetered(&set->sensors, diagnosis->root_fd);
    for (const int *package = unmetered.packages; package < unmetered.packages + unmetered.count;
         package++)
        add_word(missing, *package < 0 ? "the CPUs" : pw_intern_printf("package-%d", *package));
    add_sentence(verdict, "No sensor covers ", missing, ", so that energy will be estimated");
    if (slurm_type && strcmp(unmetered.energy_kind, "estimated") == 0)
        g_string_append_printf(verdict, "With --exclusive, Slurm's total (%s) will scale that. ",
                               slurm_type);
    add_sentence(verdict, "Measured: ", sound, "");
    add_sentence(verdict, "Not to be trusted: ", faulty, "");
    PW_EACH (const struct pw_meter_check, tested, diagnosis->meter_checks) {
        const struct pw_channel *channel = tested->meter->channel;
        if (tested->meter->probe && !tested->meter->passed_over && channel->mean_ns > PW_NS_PER_S)
            g_string_append_printf(verdict,
                                   "%s gives a mean over %g s, so that much of a job will be "
                                   "estimated. ",
                                   channel->name, pw_seconds(channel->mean_ns));
    }
    if (set->hung)
        g_string_append(verdict, "A source hangs as it opens, so this list is incomplete.");
    diagnosis->verdict = g_intern_string(verdict->str);
    diagnosis->energy_kind = unmetered.energy_kind;
    diagnosis->trustworthy = missing->len == 0 && faulty->len == 0 && !set->hung;
}

static const char *packages_at(const struct pw_node_power *power, double load)
{
    struct pw_estimated_watts drawn = pw_watts_at(power, PW_ESTIMATED_PACKAGE, load, NAN);
    return pw_intern_printf("%s +- %s", pw_si(drawn.watts, "W"), pw_si(drawn.error_watts, "W"));
}

static void judge_estimate(struct pw_diagnosis *diagnosis)
{
    struct pw_error trouble = {""};
    struct pw_node_power power;
    double watts_per_cpu = 0;
    const char *given = getenv("PWRWRAP_WATTS_PER_CPU"), *remedy = NULL;
    if (given && *given &&
        pw_parse_quantity(given, "W", PW_LEAST_WATTS_PER_CPU, PW_MOST_WATTS_PER_CPU, &watts_per_cpu,
                          &trouble) < 0) {
        remedy = pw_intern_printf("PWRWRAP_WATTS_PER_CPU: %s", trouble.text);
        watts_per_cpu = 0;
    }
    if (pw_power_of_this_node(diagnosis->root_fd, watts_per_cpu, &power, &trouble) < 0)
        remedy = g_intern_string(trouble.text);
    PW_ADD_CHECK(diagnosis, "estimate", remedy ? "warning" : "ok",
                 pw_intern_printf("without a meter, the packages get %s at rest and %s at full "
                                  "load, from %s",
                                  packages_at(&power, 0), packages_at(&power, 1), power.basis),
                 remedy);
}

/* perf's own explanation has the cause, and this the remedy. */
static const char *perf_command(const struct pw_diagnosis *diagnosis, int errnum)
{
    char reading[16];
    pw_read_text(diagnosis->root_fd, "proc/sys/kernel/perf_event_paranoid", reading,
                 sizeof reading);
    bool is_barred = (errnum == EACCES || errnum == EPERM) && strtol(reading, NULL, 10) > 2;
    return is_barred ? "sysctl kernel.perf_event_paranoid=2" : NULL;
}

static void judge_counter(struct pw_diagnosis *diagnosis, const char *name,
                          const struct pw_perf_event *event)
{
    if (event->fd < 0) {
        bool is_denied = event->errnum == EACCES || event->errnum == EPERM;
        PW_ADD_CHECK(diagnosis, name, is_denied ? "blocked" : "absent",
                     pw_perf_explain(event->errnum), NULL, perf_command(diagnosis, event->errnum));
    } else if (event->count.total > 0) {
        PW_ADD_CHECK(diagnosis, name, "ok",
                     pw_intern_printf("%.3g under load", event->count.total));
    } else if (event->count.behind) {
        PW_ADD_CHECK(diagnosis, name, "faulty", "it opens, but never gets a hardware counter",
                     "another program or the NMI watchdog holds them",
                     "sysctl kernel.nmi_watchdog=0");
    } else {
        PW_ADD_CHECK(diagnosis, name, "faulty", "it opens, but stays at zero under load",
                     "in a virtual machine, the host must pass the processor's counters through");
    }
}

static void judge_counters(struct pw_diagnosis *diagnosis, const struct pw_event_list *events,
                           struct pw_perf *perf)
{
    pw_perf_read(perf);
    for (size_t i = 0; i < events->count; i++) {
        const char *name = g_intern_string(events->events[i].name);
        if (events->events[i].reason[0])
            PW_ADD_CHECK(diagnosis, name, "absent", g_intern_string(events->events[i].reason));
        else
            judge_counter(diagnosis, name, &perf->events[i]);
    }
    pw_perf_close(perf);
}

static const char *status_by_remedy(const struct pw_problem *problem)
{
    return !problem->command[0] || strstr(problem->command, "modprobe") ? "absent" : "blocked";
}

static void judge_uncore(struct pw_diagnosis *diagnosis, struct pw_uncore *uncore)
{
    pw_uncore_read(uncore);
    for (size_t i = 0; i < uncore->event_count; i++) {
        struct pw_uncore_event *event = &uncore->events[i];
        struct pw_problem *problem = &event->problem;
        pw_fit_uncore_remedy(problem, &diagnosis->platform);
        if (problem->reason.text[0])
            PW_ADD_CHECK(diagnosis, event->name,
                         event->counted ? "partial" : status_by_remedy(problem),
                         problem->reason.text, problem->remedy, problem->command);
    }
    for (size_t i = 0; i < uncore->count; i++) {
        const struct pw_uncore_count *count = &uncore->counts[i];
        if (count->box[0])
            continue;
        if (count->total > 0)
            PW_ADD_CHECK(diagnosis, count->name, "ok",
                         pw_intern_printf("%s under load", pw_si(count->total, count->unit)));
        else
            PW_ADD_CHECK(diagnosis, count->name, "faulty", "it opens, but stays at zero under load",
                         "the event's code or filter may not suit this processor");
    }
}

static void judge_gauges(struct pw_diagnosis *diagnosis, const char *name,
                         const struct pw_gpus *gpus)
{
    g_autoptr(GArray) gauge_values = PW_ARRAY_OF(struct pw_gauge_value);
    g_autoptr(GString) quantities = g_string_new(NULL);
    if (!pw_polled_gauges_list(pw_polled_gauges_open(diagnosis->root_fd, gpus), gauge_values,
                               pw_now_ns() + 2 * pw_overdue_ns(0))) {
        PW_ADD_CHECK(diagnosis, name, "faulty", "a sensor does not answer");
        return;
    }
    PW_EACH (const struct pw_gauge_value, reading, gauge_values)
        if (!strstr(quantities->str, reading->gauge.quantity))
            add_word(quantities, reading->gauge.quantity);
    PW_ADD_CHECK(diagnosis, name, gauge_values->len ? "ok" : "absent",
                 gauge_values->len ? g_intern_string(quantities->str)
                                   : "no frequency or temperature is shown");
}

void pw_examine_sensors(struct pw_diagnosis *diagnosis)
{
    struct pw_perf perf;
    diagnosis->platform = pw_find_platform(diagnosis->root_fd);
    struct pw_meter_set *set =
        pw_meter_set_open(diagnosis->root_fd, PW_OPEN_EVERY | PW_OPEN_COMMANDS);
    struct pw_uncore *uncore = pw_uncore_create(diagnosis->root_fd, &diagnosis->events);
    pw_perf_open_thread(&perf, &diagnosis->events, 0);
    pw_run_load(set, diagnosis->meter_checks);

    for (size_t i = 0; i < set->sensors.source_count; i++) {
        struct pw_check check = judge_source(&set->sensors.sources[i], diagnosis->meter_checks);
        g_array_append_val(diagnosis->sources, check);
    }
    give_verdict(diagnosis, set, add_outside_sources(diagnosis));
    judge_estimate(diagnosis);
    judge_counters(diagnosis, &diagnosis->events, &perf);
    if (uncore)
        judge_uncore(diagnosis, uncore);
    judge_gauges(diagnosis, "cpu-gauges", NULL);
    if (set->sensors.gpus->count > 0)
        judge_gauges(diagnosis, "gpu-gauges", set->sensors.gpus);
}
