/* The whole node's power, from the ACPI power meter. The firmware often asks the BMC, slowly. */
#include "common/file.h"
#include "sensors/sources/sources.h"

#include <stdio.h>
#include <sys/param.h>

#define SHORTEST_UPDATE_MS 50
#define LONGEST_UPDATE_MS 1000

struct pw_probe pw_acpi_probe(const struct pw_scan *scan, const struct pw_hwmon *chip,
                              enum pw_domain_kind kind, int package)
{
    /* The mean may slide, so even a long one is read every second. */
    uint64_t ms;
    pw_read_u64f(scan->root_fd, &ms, "%s/power1_average_interval", chip->folder);
    int64_t mean_ns = (int64_t)MIN(ms, INT32_MAX) * PW_NS_PER_MS;
    ms = ms == 0 || ms > LONGEST_UPDATE_MS ? LONGEST_UPDATE_MS
         : ms < SHORTEST_UPDATE_MS         ? SHORTEST_UPDATE_MS
                                           : ms;
    struct pw_probe probe = pw_package_probe(kind, package, -1, (int64_t)ms * PW_NS_PER_MS);
    probe.channel.integrated = probe.channel.slow = true;
    probe.channel.mean_ns = mean_ns;
    return probe;
}

/* Nothing tells what a second meter covers, so it is only listed. */
static void add_chip(struct pw_scan *scan, const struct pw_hwmon *chip)
{
    struct pw_probe probe =
        pw_acpi_probe(scan, chip, scan->count ? PW_DOMAIN_PLATFORM : PW_DOMAIN_NODE, -1);
    if (scan->count)
        snprintf(probe.channel.name, sizeof probe.channel.name, "power-meter-%zu", scan->count);
    const struct pw_probe *added = pw_scan_add_file(scan, &probe, chip->folder, "power1_average");
    if (added && added->integral.last_uw == 0) {
        pw_set_problem(scan->problem, "modprobe -a ipmi_si acpi_ipmi", 0, "/%s shows no power",
                       probe.path);
        pw_scan_drop_last(scan);
    }
}

static void find(struct pw_scan *scan)
{
    PW_EACH_HWMON (chip, &scan->hwmons, "power_meter")
        if (!pw_is_meter_of_a_socket(scan, chip))
            add_chip(scan, chip);
}

const struct pw_sensor_ops pw_acpi_ops = {
    .name = "acpi",
    .covers = "the whole node, as power",
    .absence = "/sys/class/hwmon has no power_meter for the node",
    .advice = "modprobe acpi_power_meter",
    .needs = PW_NEEDS_BARE_METAL,
    .find = find,
};
