/* NVIDIA Grace, Grace Hopper and Vera: ACPI power meters that are told apart by a text. */
#include "common/file.h"
#include "sensors/sources/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct rail {
    const char *label, *name;
    enum pw_domain_kind kind;
} rails[] = {
    {"Module Power Socket ", "module", PW_DOMAIN_NODE}, /* Grace, the GPU and all their memory */
    {"Grace Power Socket ", "package", PW_DOMAIN_PACKAGE},
    {"CPU Power Socket ", "core", PW_DOMAIN_CORE},
    {"SysIO Power Socket ", "uncore", PW_DOMAIN_UNCORE},
    /* Vera's. All other rails lie inside the total, and some of its meters hold no power at all. */
    {"Total Power in uW socket ", "package", PW_DOMAIN_PACKAGE},
    {"Total Input Power in uW socket ", "package", PW_DOMAIN_PACKAGE},
    {"CPU Rail Power in uW socket ", "core", PW_DOMAIN_CORE},
    {"CPU Rail Input Power in uW socket ", "core", PW_DOMAIN_CORE},
    {"SOC Rail Power in uW socket ", "uncore", PW_DOMAIN_UNCORE},
    {"SOC Rail Input Power in uW socket ", "uncore", PW_DOMAIN_UNCORE},
    {"DRAM Power in uW socket ", "memory", PW_DOMAIN_UNCORE},
    {"DRAM Input Power in uW socket ", "memory", PW_DOMAIN_UNCORE},
};

static const struct rail *identify(const struct pw_scan *scan, const struct pw_hwmon *chip,
                                   int *socket)
{
    char text[64];
    pw_read_textf(scan->root_fd, text, sizeof text, "%s/power1_oem_info", chip->folder);
    for (const struct rail *rail = rails; rail < rails + sizeof rails / sizeof *rails; rail++)
        if (strncasecmp(text, rail->label, strlen(rail->label)) == 0) {
            *socket = (int)strtol(text + strlen(rail->label), NULL, 10);
            return *socket >= 0 ? rail : NULL;
        }
    return NULL;
}

bool pw_is_meter_of_a_socket(const struct pw_scan *scan, const struct pw_hwmon *chip)
{
    char text[128];
    pw_read_textf(scan->root_fd, text, sizeof text, "%s/power1_oem_info", chip->folder);
    return strcasestr(text, " socket ");
}

static void find(struct pw_scan *scan)
{
    PW_EACH_HWMON (chip, &scan->hwmons, "power_meter") {
        int socket;
        const struct rail *rail = identify(scan, chip, &socket);
        if (!rail)
            continue;
        int package = pw_package_of_socket(pw_scan_dies(scan), socket);
        struct pw_probe probe = pw_acpi_probe(scan, chip, rail->kind, package);
        snprintf(probe.channel.name, sizeof probe.channel.name, "%s-%d", rail->name, package);
        pw_scan_add_file(scan, &probe, chip->folder, "power1_average");
    }
}

const struct pw_sensor_ops pw_grace_ops = {
    .name = "grace",
    .covers = "NVIDIA Grace and Vera packages and modules, as power",
    .absence = "/sys/class/hwmon has no power_meter of a Grace or Vera socket",
    .advice = "modprobe acpi_power_meter",
    .needs = PW_NEEDS_ARM | PW_NEEDS_BARE_METAL,
    .find = find,
};
