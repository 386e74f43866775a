/* AMD's RAPL through the amd_energy driver and its fork zenergy. They also have a counter for each
 * core, which lies inside its socket's. */
#include "common/file.h"
#include "sensors/sources/sources.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RANGE_UJ (UINT64_C(1) << 48)

static void add_socket(struct pw_scan *scan, const struct pw_hwmon *chip, long number, int socket)
{
    /* zenergy reads socket N on NUMA node N, which may be on another socket, and blurs its readings
     * for up to a second. */
    bool is_zenergy = strcmp(chip->name, "zenergy") == 0;
    int package = pw_package_of_socket(pw_scan_dies(scan), socket);
    int read_on = is_zenergy ? pw_package_of_numa_node(scan->root_fd, socket) : -1;
    if (read_on >= 0 && read_on != package) {
        pw_set_problem(scan->problem, "# set one NUMA node a socket (NPS1), or use another source",
                       0, "zenergy shows package %d in place of package %d", read_on, package);
        return;
    }
    struct pw_probe probe = pw_package_probe(PW_DOMAIN_PACKAGE, package, -1,
                                             is_zenergy ? PW_NS_PER_S : PW_RAPL_UPDATE_NS);
    char file[48];
    probe.counter.range_uj = RANGE_UJ;
    snprintf(file, sizeof file, "energy%ld_input", number);
    pw_scan_add_file(scan, &probe, chip->folder, file);
}

static void find_named(struct pw_scan *scan, const char *name)
{
    PW_EACH_HWMON (chip, &scan->hwmons, name) {
        struct pw_names files = pw_list_folder(scan->root_fd, chip->folder, "energy*_label");
        char label[32] = "";
        int first = files.count; /* the sockets come after hundreds of cores */
        while (first > 0 && strncmp(label, "Ecore", 5) != 0)
            pw_read_textf(scan->root_fd, label, sizeof label, "%s/%s", chip->folder,
                          files.entries[--first]->d_name);
        files.next = first;
        for (const char *file; (file = pw_names_next(&files));) {
            pw_read_textf(scan->root_fd, label, sizeof label, "%s/%s", chip->folder, file);
            if (strncmp(label, "Esocket", 7) == 0)
                add_socket(scan, chip, strtol(file + 6, NULL, 10),
                           (int)strtol(label + 7, NULL, 10));
        }
        pw_names_free(&files);
    }
}

static void find_amd_energy(struct pw_scan *scan)
{
    find_named(scan, "amd_energy");
}

static void find_zenergy(struct pw_scan *scan)
{
    find_named(scan, "zenergy");
}

const struct pw_sensor_ops pw_amd_energy_ops = {
    .name = "amd_energy",
    .covers = "AMD CPU packages",
    .absence = "/sys/class/hwmon has no amd_energy",
    .advice = "modprobe amd_energy",
    .needs = PW_NEEDS_AMD | PW_NEEDS_BARE_METAL,
    .find = find_amd_energy,
};

const struct pw_sensor_ops pw_zenergy_ops = {
    .name = "zenergy",
    .covers = "AMD CPU packages",
    .absence = "/sys/class/hwmon has no zenergy",
    .advice = "modprobe zenergy",
    .needs = PW_NEEDS_AMD | PW_NEEDS_BARE_METAL,
    .find = find_zenergy,
};
