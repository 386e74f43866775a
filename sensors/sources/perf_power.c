/* RAPL through perf's "power" and "power_core" units. */
#include "sensors/counters/pmu.h"
#include "sensors/sources/sources.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The kernel takes signed differences of 32 bits, and by itself often enough only for 200 W. So a
 * reading is due before a kilowatt can fill half the range of the finest unit, 2^-16 J. */
#define RANGE_JOULES 65536
#define SAFE_INTERVAL_NS (RANGE_JOULES / 2 * PW_NS_PER_S / 1000)

static const struct {
    const char *name;
    enum pw_domain_kind kind;
} events[] = {
    {"energy-pkg", PW_DOMAIN_PACKAGE},   {"energy-ram", PW_DOMAIN_DRAM},
    {"energy-cores", PW_DOMAIN_CORE},    {"energy-gpu", PW_DOMAIN_UNCORE},
    {"energy-psys", PW_DOMAIN_PLATFORM},
};

/* The count starts at 0 and steps back if the hardware does, so it is signed. */
static enum pw_raw_result add_count(int fd, uint64_t *sum)
{
    int64_t count;
    if (read(fd, &count, sizeof count) != sizeof count)
        return PW_RAW_FAILED;
    *sum += count > 0 ? (uint64_t)count : 0;
    return PW_RAW_OK;
}

static enum pw_raw_result sample(struct pw_probe *probe, uint64_t *raw)
{
    *raw = 0;
    return add_count(probe->fd, raw);
}

/* From Linux 5.9 to 6.0, and whatever a distribution has made of those, a tick of Sapphire Rapids'
 * DRAM is counted as 2^-16 J instead of 2^-14. The count, in 2^-32 J, shows which by its low bits.
 * key gathers them. */
static enum pw_raw_result sample_doubtful_dram(struct pw_probe *probe, uint64_t *raw)
{
    enum pw_raw_result result = sample(probe, raw);
    probe->key |= *raw;
    if (probe->key && __builtin_ctzll(probe->key) >= 16 && __builtin_ctzll(probe->key) < 18)
        *raw *= 4;
    return result;
}

/* handle is a descriptor for each core, and key their number. */
static enum pw_raw_result sample_cores(struct pw_probe *probe, uint64_t *raw)
{
    *raw = 0;
    for (uint64_t i = 0; i < probe->key; i++)
        if (add_count(((int *)probe->handle)[i], raw) == PW_RAW_FAILED)
            return PW_RAW_FAILED;
    return PW_RAW_OK;
}

static void release_cores(struct pw_probe *probe)
{
    for (uint64_t i = 0; i < probe->key; i++)
        close(((int *)probe->handle)[i]);
    free(probe->handle);
}

static void add(struct pw_scan *scan, struct pw_probe *probe, const struct pw_pmu_event *event)
{
    probe->scale = event->scale * 1e6;
    probe->counter.dips = true;
    probe->channel.range_joules = RANGE_JOULES;
    probe->channel.safe_interval_ns = SAFE_INTERVAL_NS;
    if (!pw_scan_add(scan, probe))
        pw_set_problem(scan->problem, NULL, errno, "%s cannot be read", probe->channel.name);
}

static void add_event(struct pw_scan *scan, size_t index, const struct pw_pmu_event *event)
{
    enum pw_domain_kind kind = events[index].kind;
    struct pw_range range = {event->cpus};
    char name[32];
    snprintf(name, sizeof name, "power/%s/", events[index].name);
    for (int cpu, place = 0; (cpu = pw_range_next(&range)) >= 0; place++) {
        int fd = pw_pmu_open(event, cpu, 0, name, scan->problem);
        if (fd < 0)
            continue;
        struct pw_die die = pw_die_of_cpu(scan->root_fd, cpu, pw_scan_dies(scan));
        die.package = die.package < 0 ? place : die.package;
        struct pw_probe probe = pw_rapl_probe(kind, die);
        probe.fd = fd;
        bool is_doubtful = kind == PW_DOMAIN_DRAM && scan->platform.processor.is_intel &&
                           scan->platform.processor.model == PW_SAPPHIRE_RAPIDS;
        probe.sample = is_doubtful ? sample_doubtful_dram : sample;
        add(scan, &probe, event);
    }
}

/* A reading interrupts every core, so it is slow and rare. */
static void add_cores(struct pw_scan *scan, int package, const struct pw_pmu_event *event)
{
    struct pw_probe probe = pw_package_probe(PW_DOMAIN_CORE, package, -1, PW_NS_PER_S);
    int *fds = probe.handle = calloc(PW_MAX_CPUS, sizeof *fds), cpu;
    snprintf(probe.channel.name, sizeof probe.channel.name, "cores-%d", package);
    probe.channel.slow = true;
    probe.sample = sample_cores;
    probe.release = release_cores;
    for (struct pw_range range = {event->cpus};
         fds && probe.key < PW_MAX_CPUS && (cpu = pw_range_next(&range)) >= 0;) {
        if (pw_package_of_cpu(scan->root_fd, cpu) != package)
            continue;
        fds[probe.key] = pw_pmu_open(event, cpu, 0, "power_core/energy-core/", scan->problem);
        if (fds[probe.key] < 0) {
            release_cores(&probe);
            return;
        }
        probe.key++;
    }
    if (probe.key > 0)
        add(scan, &probe, event);
    else
        release_cores(&probe);
}

static void find(struct pw_scan *scan)
{
    struct pw_pmu_event event;
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        if (pw_pmu_encode(scan->root_fd, "power", events[i].name, &event, NULL) == 0)
            add_event(scan, i, &event);
    if (!scan->problem->reason.text[0] &&
        pw_pmu_encode(scan->root_fd, "power_core", "energy-core", &event, NULL) == 0)
        for (size_t i = 0; i < pw_scan_dies(scan)->count; i++)
            add_cores(scan, pw_scan_dies(scan)->list[i].package, &event);
}

const struct pw_sensor_ops pw_perf_power_ops = {
    .name = "perf",
    .covers = "CPU packages, cores and DRAM (RAPL)",
    .absence = "/" PW_PMU_FOLDER "/power has no event",
    .advice = "modprobe rapl",
    .needs = PW_NEEDS_X86 | PW_NEEDS_BARE_METAL,
    .find = find,
};
