/* RAPL through the kernel's powercap zones, on Intel and AMD. */
#include "common/file.h"
#include "sensors/sources/sources.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CLASS_FOLDER "sys/class/powercap"

struct zone {
    enum pw_domain_kind kind;
    int package, die;
};

/* "package-N" or "package-N-die-M". The number in the folder's name says nothing. */
static bool parse_package(const char *name, struct zone *zone)
{
    char *rest;
    if (strncmp(name, "package-", 8) != 0)
        return false;
    zone->package = (int)strtol(name + 8, &rest, 10);
    zone->die = strncmp(rest, "-die-", 5) == 0 ? (int)strtol(rest + 5, NULL, 10) : -1;
    return rest > name + 8 && zone->package >= 0;
}

static bool identify_child(const struct pw_scan *scan, const char *folder, const char *name,
                           struct zone *zone)
{
    static const enum pw_domain_kind kinds[] = {PW_DOMAIN_DRAM, PW_DOMAIN_CORE, PW_DOMAIN_UNCORE};
    char parent_name[32];
    pw_read_textf(scan->root_fd, parent_name, sizeof parent_name, "%.*s/name",
                  (int)(strrchr(folder, ':') - folder), folder);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        zone->kind = kinds[i];
        if (strcmp(name, pw_domain_kind_name(kinds[i])) == 0)
            return parse_package(parent_name, zone);
    }
    return false;
}

/* Some kernels from 5.9 to 6.0 give Sapphire Rapids' DRAM the tick of earlier Xeons, which is a
 * quarter of the true one. The range shows which tick a kernel has taken. */
static void correct_dram_unit(const struct pw_processor *processor, struct pw_probe *probe)
{
    const double earlier_tick_uj = 15.3, true_tick_uj = 1e6 / 16384;
    double tick_uj = (double)probe->counter.range_uj / UINT32_MAX;
    if (!processor->is_intel || processor->model != PW_SAPPHIRE_RAPIDS ||
        tick_uj < earlier_tick_uj - 0.01 || tick_uj > earlier_tick_uj + 0.01)
        return;
    probe->scale = true_tick_uj / earlier_tick_uj;
    probe->counter.range_uj = (uint64_t)((double)probe->counter.range_uj * probe->scale + 0.5);
}

static void add_zone(struct pw_scan *scan, const char *entry)
{
    char folder[96], name[32];
    snprintf(folder, sizeof folder, CLASS_FOLDER "/%.64s", entry);
    if (pw_read_textf(scan->root_fd, name, sizeof name, "%s/name", folder) < 0) {
        pw_set_problem(scan->problem, "# in a container, also mount /sys/devices/virtual/powercap",
                       errno, "/%s cannot be read", folder);
        return;
    }
    struct zone zone = {PW_DOMAIN_PACKAGE};
    if (strncmp(name, "psys", 4) == 0)
        zone = (struct zone){PW_DOMAIN_PLATFORM, -1, -1};
    else if (!parse_package(name, &zone) && !identify_child(scan, folder, name, &zone))
        return;
    bool is_amd = scan->platform.processor.is_amd;
    struct pw_probe probe = pw_rapl_probe(
        zone.kind, (struct pw_die){.package = zone.package, .die = is_amd ? -1 : zone.die});
    if (zone.kind == PW_DOMAIN_PLATFORM)
        snprintf(probe.channel.name, sizeof probe.channel.name, "%s", name);
    probe.partial = is_amd && zone.kind == PW_DOMAIN_CORE; /* that of the first core alone */
    probe.channel.limit_watts = pw_read_watts(scan->root_fd, folder, "constraint_0_power_limit_uw");
    pw_read_u64f(scan->root_fd, &probe.counter.range_uj, "%s/max_energy_range_uj", folder);
    if (zone.kind == PW_DOMAIN_DRAM)
        correct_dram_unit(&scan->platform.processor, &probe);
    pw_scan_add_file(scan, &probe, folder, "energy_uj");
}

/* The class folder links every zone, nested or not, so it is read one level deep. intel-rapl-mmio
 * repeats zones of intel-rapl, and the first of each name is the one kept. */
static void find(struct pw_scan *scan)
{
    PW_EACH_NAME (entry, scan->root_fd, CLASS_FOLDER, "intel-rapl:*")
        add_zone(scan, entry);
    PW_EACH_NAME (entry, scan->root_fd, CLASS_FOLDER, "intel-rapl-*:*")
        add_zone(scan, entry);
    char *remedy = scan->problem->remedy;
    if (scan->problem->command[0])
        snprintf(remedy + strlen(remedy), sizeof scan->problem->remedy - strlen(remedy),
                 " (under Slurm, rapl=exclusive in spank_pwrwrap(8) is another way)");
}

const struct pw_sensor_ops pw_powercap_ops = {
    .name = "powercap",
    .covers = "CPU packages and DRAM (RAPL)",
    .absence = "/" CLASS_FOLDER " has no RAPL zone",
    .advice = "modprobe intel_rapl_msr",
    .needs = PW_NEEDS_X86 | PW_NEEDS_BARE_METAL,
    .find = find,
};
