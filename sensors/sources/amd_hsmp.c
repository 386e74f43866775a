/* The power of AMD EPYC sockets, from their management processors. A reading waits on a mailbox. */
#include "common/file.h"
#include "sensors/sources/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define DEVICE "dev/hsmp"
#define UPDATE_NS (100 * PW_NS_PER_MS)

/* Under ACPI each socket is a device that knows its number. Else they come in order. */
static int socket_of(const struct pw_scan *scan, const struct pw_hwmon *chip, int place)
{
    char id[16];
    uint64_t socket;
    pw_read_textf(scan->root_fd, id, sizeof id, "%s/device/firmware_node/uid", chip->folder);
    return id[0] == 'I' && id[1] == 'D' && pw_parse_u64(id + 2, &socket) == 0 ? (int)socket : place;
}

static struct pw_probe socket_probe(struct pw_scan *scan, int socket)
{
    int package = pw_package_of_socket(pw_scan_dies(scan), socket);
    struct pw_probe probe = pw_package_probe(PW_DOMAIN_PACKAGE, package, -1, UPDATE_NS);
    probe.channel.integrated = probe.channel.slow = true;
    return probe;
}

static void find(struct pw_scan *scan)
{
    int place = 0;
    PW_EACH_HWMON (chip, &scan->hwmons, "amd_hsmp*") {
        struct pw_probe probe = socket_probe(scan, socket_of(scan, chip, place++));
        probe.channel.limit_watts = pw_read_watts(scan->root_fd, chip->folder, "power1_cap");
        pw_scan_add_file(scan, &probe, chip->folder, "power1_input");
    }
}

const struct pw_sensor_ops pw_amd_hsmp_ops = {
    .name = "amd_hsmp",
    .covers = "AMD EPYC packages, as power",
    .absence = "/sys/class/hwmon has no amd_hsmp_hwmon",
    .advice = "modprobe amd_hsmp",
    .needs = PW_NEEDS_AMD | PW_NEEDS_BARE_METAL,
    .find = find,
};

/* The driver's device, which is older than its hwmon chips. It answers a reader's questions. */

enum { GET_SOCKET_POWER = 0x04, GET_SOCKET_POWER_LIMIT = 0x06 };

struct message {
    uint32_t id;
    uint16_t argument_count, answer_count;
    uint32_t words[8];
    uint16_t socket;
};

static int ask_milliwatts(int fd, uint32_t id, uint64_t socket, uint64_t *milliwatts)
{
    struct message message = {id, .answer_count = 1, .socket = (uint16_t)socket};
    int result = ioctl(fd, _IOWR(0xf8, 0, struct message), &message);
    *milliwatts = result < 0 ? 0 : message.words[0];
    return result;
}

static enum pw_raw_result sample(struct pw_probe *probe, uint64_t *raw)
{
    return ask_milliwatts(probe->fd, GET_SOCKET_POWER, probe->key, raw) < 0 ? PW_RAW_FAILED
                                                                            : PW_RAW_OK;
}

static void add_socket(struct pw_scan *scan, int fd, int socket)
{
    uint64_t limit_mw;
    struct pw_probe probe = socket_probe(scan, socket);
    probe.fd = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    probe.sample = sample;
    probe.key = (uint64_t)socket;
    probe.scale = 1000;
    ask_milliwatts(fd, GET_SOCKET_POWER_LIMIT, probe.key, &limit_mw);
    probe.channel.limit_watts = (double)limit_mw / 1000;
    if (!pw_scan_add(scan, &probe))
        pw_set_problem(scan->problem, "# turn on HSMP in the firmware's settings", errno,
                       "/" DEVICE " does not give the power of socket %d", socket);
}

static void find_device(struct pw_scan *scan)
{
    int fd = openat(scan->root_fd, DEVICE, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        if (errno != ENOENT)
            pw_set_problem(scan->problem,
                           errno == EACCES ? "chmod a+r /" DEVICE
                                           : "# the job's cgroup or container must allow it",
                           errno, "/" DEVICE " cannot be opened");
        return;
    }
    struct pw_dies packages;
    pw_find_dies(scan->root_fd, false, &packages);
    for (int socket = 0; socket < (int)packages.count; socket++)
        add_socket(scan, fd, socket);
    close(fd);
}

const struct pw_sensor_ops pw_hsmp_ops = {
    .name = "hsmp",
    .covers = "AMD EPYC packages, as power",
    .absence = "there is no /" DEVICE,
    .advice = "modprobe amd_hsmp",
    .needs = PW_NEEDS_AMD | PW_NEEDS_BARE_METAL,
    .find = find_device,
};
