/* Intel's graphics cards, under the i915 and xe drivers. A built-in GPU is RAPL's uncore. */
#include "sensors/sources/sources.h"

#include <string.h>

#define UPDATE_NS (10 * PW_NS_PER_MS)

/* The driver widens a counter of 262 kJ, but only if it is read once for each wrap. */
#define BLIND_NS (262 * PW_NS_PER_S)

static void add_gpu(struct pw_scan *scan, size_t index)
{
    /* The first is the card's, and the second that of the chip on it. */
    static const char *const files[] = {"energy1_input", "energy2_input"};
    const struct pw_gpu *gpu = &scan->gpus->devices[index];
    struct pw_probe probe = pw_gpu_probe(index, UPDATE_NS);
    probe.channel.safe_interval_ns = BLIND_NS;
    probe.channel.limit_watts = pw_read_watts(scan->root_fd, gpu->hwmon, "power1_max");
    for (size_t i = 0; gpu->hwmon[0] && i < sizeof files / sizeof *files; i++)
        if (pw_scan_has_file(scan, gpu->hwmon, files[i])) {
            pw_scan_add_file(scan, &probe, gpu->hwmon, files[i]);
            return;
        }
    if (!gpu->built_in)
        pw_set_problem(scan->problem, "# it needs Linux 6.2 or later, and a card that has one", 0,
                       "the Intel GPU at %s has no energy counter", gpu->pci);
}

static void find_driven_by(struct pw_scan *scan, const char *driver)
{
    for (size_t i = 0; i < scan->gpus->count; i++)
        if (strcmp(scan->gpus->devices[i].driver, driver) == 0)
            add_gpu(scan, i);
}

static void find_i915(struct pw_scan *scan)
{
    find_driven_by(scan, "i915");
}

static void find_xe(struct pw_scan *scan)
{
    find_driven_by(scan, "xe");
}

const struct pw_sensor_ops pw_i915_ops = {
    .name = "i915",
    .covers = "Intel graphics cards",
    .absence = "no graphics card has the i915 driver",
    .advice = "modprobe i915",
    .needs = PW_NEEDS_INTEL_GPU,
    .find_gpu_meters = find_i915,
};

const struct pw_sensor_ops pw_xe_ops = {
    .name = "xe",
    .covers = "Intel graphics cards",
    .absence = "no graphics card has the xe driver",
    .advice = "modprobe xe",
    .needs = PW_NEEDS_INTEL_GPU,
    .find_gpu_meters = find_xe,
};
