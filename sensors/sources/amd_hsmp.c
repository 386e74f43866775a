/* The power of AMD EPYC sockets, from their management processors. A reading waits on a mailbox. */
#include "common/file.h"
#include "sensors/sources/sources.h"

#define UPDATE_NS (100 * PW_NS_PER_MS)

/* Under ACPI each socket is a device that knows its number. Else they come in order. */
static int socket_of(const struct pw_scan *scan, const struct pw_hwmon *chip, int place)
{
    char id[16];
    uint64_t socket;
    pw_read_textf(scan->root_fd, id, sizeof id, "%s/device/firmware_node/uid", chip->folder);
    return id[0] == 'I' && id[1] == 'D' && pw_parse_u64(id + 2, &socket) == 0 ? (int)socket : place;
}

static void find(struct pw_scan *scan)
{
    int place = 0;
    PW_EACH_HWMON (chip, &scan->hwmons, "amd_hsmp*") {
        int package = pw_package_of_socket(pw_scan_dies(scan), socket_of(scan, chip, place++));
        struct pw_probe probe = pw_package_probe(PW_DOMAIN_PACKAGE, package, -1, UPDATE_NS);
        probe.channel.integrated = probe.channel.slow = true;
        probe.channel.limit_watts = pw_read_watts(scan->root_fd, chip->folder, "power1_cap");
        pw_scan_add_file(scan, &probe, chip->folder, "power1_input");
    }
}

const struct pw_sensor_ops pw_amd_hsmp_ops = {
    .name = "amd_hsmp",
    .covers = "AMD EPYC packages, as power",
    .absence = "/sys/class/hwmon has no amd_hsmp_hwmon",
    .advice = "modprobe amd_hsmp",
    .find = find,
};
