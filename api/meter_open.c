/* Finds what a meter can read, and says why it cannot read the rest. */
#include "api/meter.h"

#include "common/priors.h"
#include "common/quantity.h"
#include "sensors/estimate/node_profile.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Thread_local struct pw_error last_error;

static int reserve(struct pw_meter_spans *spans, size_t most)
{
    spans->items = calloc(most + 1, sizeof *spans->items);
    spans->values = calloc(most + 1, sizeof(struct pwrwrap_value *));
    return spans->items && spans->values ? 0 : -1;
}

/* With a NULL name, the caller writes one into the span. */
static struct pw_meter_span *add(struct pw_meter_spans *spans, size_t index, const char *name,
                                 const char *kind, const char *source)
{
    struct pw_meter_span *span = &spans->items[spans->count];
    *span = (struct pw_meter_span){.value = {name ? name : span->name, kind, source, NAN},
                                   .index = index};
    spans->values[spans->count++] = &span->value;
    return span;
}

static void note(FILE *notes, const char *name, const char *reason, const char *remedy)
{
    if (*reason)
        fprintf(notes, "%s: unavailable because %s%s%s\n", name, reason, *remedy ? "; " : "",
                remedy);
}

static int choose_watts_per_cpu(int root_fd, double *watts, FILE *notes)
{
    const char *variable = "PWRWRAP_WATTS_PER_CPU", *text = getenv(variable);
    *watts = 0;
    if (text && *text &&
        pw_parse_quantity(text, "W", PW_LEAST_WATTS_PER_CPU, PW_MOST_WATTS_PER_CPU, watts,
                          &last_error) < 0)
        return pw_fail(&last_error, 0, "%s: %s", variable, last_error.text);
    struct pw_node_power power;
    struct pw_error trouble;
    if (pw_power_of_this_node(root_fd, *watts, &power, &trouble) < 0)
        fprintf(notes, "estimate: %s\n", trouble.text);
    *watts = pw_watts_per_busy_cpu(&power);
    return 0;
}

/* The process's CPU time stands in for all the CPUs, but says nothing of one socket among several.
 */
static int add_unmetered(struct pwrwrap_meter *meter, const struct pw_unmetered *unmetered,
                         int root_fd, FILE *notes)
{
    if (unmetered->count > 0 && unmetered->packages[0] < 0) {
        add(&meter->domains, 0, "cpu", "package", "estimate");
        return choose_watts_per_cpu(root_fd, &meter->watts_per_cpu, notes);
    }
    for (size_t i = 0; i < unmetered->count; i++) {
        struct pw_meter_span *span = add(&meter->domains, 0, NULL, "package", "none");
        snprintf(span->name, sizeof span->name, "package-%d", unmetered->packages[i]);
        note(notes, span->name, "no sensor covers it", "");
    }
    return 0;
}

static int add_domains(struct pwrwrap_meter *meter, int root_fd, FILE *notes)
{
    const struct pw_sensors *sensors = meter->sensors = pw_sensors_open(root_fd, 0);
    if (!sensors)
        return -1;
    struct pw_unmetered unmetered = pw_find_unmetered(sensors, root_fd);
    if (reserve(&meter->domains, sensors->meter_count + unmetered.count) < 0 ||
        !(meter->joules = calloc(sensors->meter_count + 1, sizeof *meter->joules)))
        return -1;
    for (size_t i = 0; i < sensors->meter_count; i++) {
        const struct pw_meter *sensor = &sensors->meters[i];
        add(&meter->domains, i, sensor->channel->name, pw_domain_kind_name(sensor->channel->kind),
            sensor->source->ops->name);
    }
    for (size_t i = 0; i < sensors->source_count; i++) {
        const struct pw_source_state *source = &sensors->sources[i];
        note(notes, source->ops->name, source->problem.reason.text, source->problem.remedy);
    }
    return add_unmetered(meter, &unmetered, root_fd, notes);
}

static int add_engines(struct pwrwrap_meter *meter, int root_fd)
{
    const struct pw_gpus *gpus = meter->sensors->gpus;
    if (reserve(&meter->engines, gpus->count * PW_ENGINES) < 0 ||
        (gpus->count > 0 && !(meter->gpu_poller = pw_gpu_poller_create(root_fd, gpus))))
        return -1;
    for (size_t i = 0; i < gpus->count * PW_ENGINES; i++) {
        size_t gpu = i / PW_ENGINES;
        if (isnan(pw_gpu_poller_use(meter->gpu_poller, gpu)->engine_seconds[i % PW_ENGINES]))
            continue;
        const char *engine = pw_engine_name((enum pw_engine)(i % PW_ENGINES));
        struct pw_meter_span *span =
            add(&meter->engines, i, NULL, engine,
                gpus->devices[gpu].vendor == PW_GPU_NVIDIA ? "nvml" : "drm");
        snprintf(span->name, sizeof span->name, "gpu-%zu-%s", gpu, engine);
    }
    return 0;
}

static int is_other_thread(const struct dirent *entry)
{
    long tid = strtol(entry->d_name, NULL, 10);
    return tid > 0 && tid != syscall(SYS_gettid);
}

/* A counter follows the threads that start after it, so those that exist need one each. */
static int open_threads(struct pwrwrap_meter *meter)
{
    struct dirent **others = NULL;
    int count = scandir("/proc/self/task", &others, is_other_thread, NULL);
    meter->threads = calloc(count > 0 ? (size_t)count + 1 : 1, sizeof *meter->threads);
    if (meter->threads)
        pw_perf_open(&meter->threads[meter->thread_count++], &meter->events, 0);
    for (int i = 0; i < count; i++) {
        if (meter->threads)
            pw_perf_open(&meter->threads[meter->thread_count++], &meter->events,
                         (pid_t)strtol(others[i]->d_name, NULL, 10));
        free(others[i]);
    }
    free(others);
    return meter->threads ? 0 : -1;
}

static int add_counters(struct pwrwrap_meter *meter, int root_fd, FILE *notes)
{
    const struct pw_uncore *uncore = meter->uncore = pw_uncore_create(root_fd, &meter->events);
    if (!uncore || open_threads(meter) < 0 ||
        reserve(&meter->counters, meter->events.count + uncore->count) < 0)
        return -1;
    for (size_t i = 0; i < meter->events.count; i++) {
        const struct pw_event_choice *choice = &meter->events.events[i];
        const struct pw_perf_event *event = &meter->threads[0].events[i];
        if (event->fd >= 0)
            add(&meter->counters, i, choice->name, "counter", "perf");
        else
            note(notes, choice->name,
                 *choice->reason ? choice->reason : pw_perf_explain(event->errnum), "");
    }
    meter->own_counters = meter->counters.count;
    for (size_t i = 0; i < uncore->count; i++)
        add(&meter->counters, i, uncore->counts[i].name, "uncore", "perf");
    for (size_t i = 0; i < uncore->event_count; i++) {
        const struct pw_uncore_event *event = &uncore->events[i];
        note(notes, event->name, event->problem.reason.text, event->problem.remedy);
    }
    return 0;
}

static int fill(struct pwrwrap_meter *meter, int root_fd)
{
    size_t length;
    FILE *notes = open_memstream(&meter->notes, &length);
    bool failed = !notes || add_domains(meter, root_fd, notes) < 0 ||
                  add_engines(meter, root_fd) < 0 || add_counters(meter, root_fd, notes) < 0;
    if ((notes && fclose(notes) != 0) || failed)
        return -1;
    meter->reading = (struct pwrwrap_reading){
        .domains = meter->domains.values,
        .counters = meter->counters.values,
        .engines = meter->engines.values,
        .notes = meter->notes,
    };
    return 0;
}

struct pwrwrap_meter *pwrwrap_meter_open(const char *events)
{
    last_error.text[0] = '\0';
    int root_fd = pw_open_sysroot(&last_error);
    if (root_fd < 0)
        return NULL;
    struct pwrwrap_meter *meter = calloc(1, sizeof *meter);
    if (!meter || pw_choose_events(events ? events : "", &meter->events, &last_error) < 0 ||
        fill(meter, root_fd) < 0) {
        if (!last_error.text[0]) /* only running out of memory goes unexplained */
            pw_fail(&last_error, ENOMEM, "cannot open a meter");
        pwrwrap_meter_close(meter);
        meter = NULL;
    }
    close(root_fd);
    return meter;
}

const char *pwrwrap_meter_error(void)
{
    return last_error.text;
}

static void release(struct pw_meter_spans *spans)
{
    free(spans->items);
    free(spans->values);
}

void pwrwrap_meter_close(struct pwrwrap_meter *meter)
{
    if (!meter)
        return;
    int saved = errno;
    for (size_t i = 0; i < meter->thread_count; i++)
        pw_perf_close(&meter->threads[i]);
    pw_uncore_destroy(meter->uncore);
    pw_gpu_poller_destroy(meter->gpu_poller);
    pw_sensors_destroy(meter->sensors);
    release(&meter->domains);
    release(&meter->counters);
    release(&meter->engines);
    free(meter->threads);
    free(meter->joules);
    free(meter->notes);
    free(meter);
    errno = saved;
}
