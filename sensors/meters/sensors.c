#include "sensors/meters/sensors.h"

#include "sensors/gpu/nvml_library.h"
#include "sensors/sources/sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* For each domain, the first that has it wins: fine before coarse, and counters before power. */
static const struct pw_sensor_ops *const known_sources[] = {
    &pw_powercap_ops, &pw_perf_power_ops, &pw_msr_ops,      &pw_amd_energy_ops, &pw_zenergy_ops,
    &pw_cray_ops,     &pw_grace_ops,      &pw_amd_hsmp_ops, &pw_hsmp_ops,       &pw_likwid_ops,
    &pw_acpi_ops,     &pw_nvml_ops,       &pw_amdgpu_ops,   &pw_i915_ops,       &pw_xe_ops,
};

enum { SOURCE_COUNT = sizeof known_sources / sizeof(const struct pw_sensor_ops *) };

struct store {
    struct pw_sensors sensors;
    unsigned flags;
    int root_fd;
    struct pw_gpus gpus;
    struct pw_source_state sources[SOURCE_COUNT];
    struct pw_source_state *listed[SOURCE_COUNT]; /* by their place in known_sources */
    struct pw_meter meters[PW_MAX_PROBES];
    struct pw_channel rests[PW_MAX_DIES];
    struct pw_scan scan;
};

static void add_meter(struct store *store, struct pw_source_state *source, struct pw_probe *probe)
{
    struct pw_sensors *sensors = &store->sensors;
    struct pw_meter meter = {&probe->channel, source, probe, .gpus = probe->gpus,
                             .gpu = __builtin_ffsll((long long)probe->gpus) - 1};
    meter.passed_over = pw_is_passed_over(sensors, &meter);
    if (source->status != PW_SOURCE_USED)
        source->status = meter.passed_over ? PW_SOURCE_PASSED_OVER : PW_SOURCE_USED;
    if ((meter.passed_over && !(store->flags & PW_OPEN_EVERY)) ||
        sensors->meter_count == PW_MAX_PROBES - PW_MAX_DIES) {
        pw_probe_stop(probe);
        free(probe);
        return;
    }
    sensors->meters[sensors->meter_count++] = meter;
}

static bool may_run_command(const struct store *store)
{
    bool has_package = false;
    for (size_t i = 0; i < store->sensors.meter_count; i++)
        has_package |= store->meters[i].channel->kind == PW_DOMAIN_PACKAGE;
    return store->flags & PW_OPEN_COMMANDS && (!has_package || store->flags & PW_OPEN_EVERY);
}

/* Runs a source's find or find_gpu_meters. problem is what is already known to be wrong. */
static void scan_source(struct store *store, size_t index, void (*find)(struct pw_scan *),
                        struct pw_problem problem)
{
    const struct pw_sensor_ops *ops = known_sources[index];
    struct pw_source_state *source = store->listed[index];
    store->scan.problem = &problem;
    store->scan.count = 0;
    if (!ops->runs_command || may_run_command(store))
        find(&store->scan);
    pw_fit_remedy(&problem, &store->scan.platform, 0);
    bool is_here = store->scan.count > 0 || problem.reason.text[0];
    if (!source && (is_here || index == 0 || (store->flags & PW_OPEN_EVERY))) {
        source = store->listed[index] = &store->sources[store->sensors.source_count++];
        source->ops = ops;
        pw_set_problem(&source->problem, ops->advice, 0, "%s", ops->absence);
        if (!is_here)
            pw_fit_remedy(&source->problem, &store->scan.platform, ops->needs);
    }
    if (!is_here)
        return;
    if (source->status == PW_SOURCE_ABSENT) {
        source->status = PW_SOURCE_BLOCKED;
        source->problem = problem;
    } else if (!source->problem.reason.text[0] && problem.reason.text[0]) {
        source->problem = problem;
    }
    for (size_t i = 0; i < store->scan.count; i++)
        add_meter(store, source, store->scan.found[i]);
}

static void add_rests(struct store *store)
{
    struct pw_sensors *sensors = &store->sensors;
    struct pw_channel *rest = store->rests;
    for (size_t i = 0; i < sensors->meter_count && rest < store->rests + PW_MAX_DIES; i++) {
        if (!pw_is_whole(sensors, i))
            continue;
        *rest = *sensors->meters[i].channel;
        rest->kind = PW_DOMAIN_REST;
        rest->limit_watts = 0;
        snprintf(rest->name, sizeof rest->name, rest->package < 0 ? "rest" : "rest-%d",
                 rest->package);
        sensors->meters[sensors->meter_count++] = (struct pw_meter){
            rest++, sensors->meters[i].source, .in_total = true, .whole = (int)i, .gpu = -1};
    }
}

void pw_sensors_complete(struct pw_sensors *sensors)
{
    struct store *store = (struct store *)sensors;
    struct pw_problem nvml_problem = {0}, none = {0};
    if (!sensors->pending)
        return;
    pw_gpus_add_nvidia(&store->gpus, store->root_fd, &nvml_problem);
    pw_gpus_add_drm(&store->gpus, store->root_fd);
    store->scan.gpus = sensors->gpus = &store->gpus;

    /* A GPU's own driver comes before a source that sees it from outside, which can only guess
     * which GPU a meter is of. */
    size_t first = sensors->meter_count;
    for (int from_outside = 0; from_outside < 2; from_outside++)
        for (size_t i = 0; i < SOURCE_COUNT; i++) {
            const struct pw_sensor_ops *ops = known_sources[i];
            if (ops->find_gpu_meters && (ops->find != NULL) == from_outside)
                scan_source(store, i, ops->find_gpu_meters,
                            ops == &pw_nvml_ops ? nvml_problem : none);
        }
    pw_place_meters(sensors, first);
    add_rests(store);
    sensors->pending = false;
}

void pw_sensors_add_gpu_meters(struct pw_sensors *sensors, size_t first, int64_t awaited_until_ns)
{
    struct store *store = (struct store *)sensors;
    size_t first_meter = sensors->meter_count;
    store->scan.first_gpu = first;
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (known_sources[i] == &pw_nvml_ops)
            scan_source(store, i, pw_nvml_ops.find_gpu_meters, (struct pw_problem){0});
    pw_place_meters(sensors, first_meter);
    for (size_t i = first_meter; i < sensors->meter_count; i++)
        sensors->meters[i].probe->awaited_until_ns = awaited_until_ns;
}

struct pw_sensors *pw_sensors_open(int root_fd, unsigned flags)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store)
        return NULL;
    store->sensors =
        (struct pw_sensors){.sources = store->sources, .meters = store->meters, .pending = true};
    store->flags = flags;
    store->root_fd = store->scan.root_fd = fcntl(root_fd, F_DUPFD_CLOEXEC, 3);
    store->scan.platform = pw_find_platform(root_fd);
    pw_find_hwmons(root_fd, &store->scan.hwmons);
    for (size_t i = 0; i < SOURCE_COUNT; i++)
        if (known_sources[i]->find)
            scan_source(store, i, known_sources[i]->find, (struct pw_problem){0});
    pw_place_meters(&store->sensors, 0);
    store->gpus.nvml = pw_nvml_load(root_fd);
    if (!store->gpus.nvml || !(flags & PW_OPEN_QUICK))
        pw_sensors_complete(&store->sensors);
    return &store->sensors;
}

void pw_sensors_destroy(struct pw_sensors *sensors)
{
    struct store *store = (struct store *)sensors;
    if (!store)
        return;
    for (size_t i = 0; i < sensors->meter_count; i++) {
        if (sensors->meters[i].probe)
            pw_probe_stop(sensors->meters[i].probe);
        free(sensors->meters[i].probe);
    }
    pw_nvml_unload(store->gpus.nvml);
    if (store->root_fd >= 0)
        close(store->root_fd);
    free(store);
}
