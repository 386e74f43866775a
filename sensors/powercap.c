/* RAPL through the kernel's powercap zones, on Intel and AMD. */
#include "common/clock.h"
#include "common/file.h"
#include "sensors/counter.h"
#include "sensors/sensors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLASS_FOLDER "sys/class/powercap"

struct zone {
    struct pw_channel channel;
    int die;
    int fd;
    struct pw_counter counter;
};

struct powercap {
    struct zone *zones;
    size_t count;
};

struct scan {
    int class_fd;
    bool dies_mirror; /* AMD shows its one package counter once for each die */
    struct pw_obstacle *obstacle;
};

static int read_attribute(const struct scan *scan, const char *folder, const char *attribute,
                          char *text, size_t size)
{
    char path[NAME_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", folder, attribute);
    return pw_read_text(scan->class_fd, path, text, size);
}

static uint64_t read_number(const struct scan *scan, const char *folder, const char *attribute)
{
    char text[32];
    uint64_t value = 0;
    read_attribute(scan, folder, attribute, text, sizeof text);
    pw_parse_u64(text, &value);
    return value;
}

/* "package-N" or "package-N-die-M". The number in the folder's name says nothing. */
static bool parse_package(const char *name, struct zone *zone)
{
    char *rest;
    if (strncmp(name, "package-", 8) != 0)
        return false;
    zone->channel.package = (int)strtol(name + 8, &rest, 10);
    zone->die = strncmp(rest, "-die-", 5) == 0 ? (int)strtol(rest + 5, NULL, 10) : -1;
    return rest > name + 8 && zone->channel.package >= 0;
}

static bool identify_child(const struct scan *scan, const char *folder, const char *name,
                           struct zone *zone)
{
    static const enum pw_domain_kind kinds[] = {PW_DOMAIN_DRAM, PW_DOMAIN_CORE, PW_DOMAIN_UNCORE};
    char parent[NAME_MAX + 1], parent_name[32];
    snprintf(parent, sizeof parent, "%.*s", (int)(strrchr(folder, ':') - folder), folder);
    read_attribute(scan, parent, "name", parent_name, sizeof parent_name);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        zone->channel.kind = kinds[i];
        if (strcmp(name, pw_domain_kind_name(kinds[i])) == 0)
            return parse_package(parent_name, zone);
    }
    return false;
}

static bool identify(const struct scan *scan, const char *folder, struct zone *zone)
{
    char name[32];
    struct pw_channel *channel = &zone->channel;
    if (read_attribute(scan, folder, "name", name, sizeof name) < 0)
        return false;
    if (strncmp(name, "psys", 4) == 0) {
        *channel = (struct pw_channel){.kind = PW_DOMAIN_PLATFORM, .package = -1};
        snprintf(channel->name, sizeof channel->name, "%s", name);
        return true;
    }
    channel->kind = PW_DOMAIN_PACKAGE;
    if (!parse_package(name, zone) && !identify_child(scan, folder, name, zone))
        return false;
    snprintf(channel->name, sizeof channel->name,
             zone->die < 0 || scan->dies_mirror ? "%s-%d" : "%s-%d-die-%d",
             pw_domain_kind_name(channel->kind), channel->package, zone->die);
    return true;
}

static bool is_known(const struct powercap *powercap, const struct zone *zone)
{
    for (size_t i = 0; i < powercap->count; i++)
        if (strcmp(powercap->zones[i].channel.name, zone->channel.name) == 0)
            return true;
    return false;
}

static void note_unreadable(const struct scan *scan, const char *path, int errnum)
{
    struct pw_obstacle *obstacle = scan->obstacle;
    if (obstacle->reason.text[0])
        return;
    pw_fail(&obstacle->reason, errnum, "/" CLASS_FOLDER "/%s cannot be read", path);
    snprintf(obstacle->remedy, sizeof obstacle->remedy, "%s",
             errnum == EACCES || errnum == EPERM
                 ? "ask an administrator to run: chmod a+r /" CLASS_FOLDER "/*/energy_uj"
                 : "in a container, also mount /sys/devices/virtual/powercap");
}

static int open_counter(const struct scan *scan, const char *folder, struct zone *zone)
{
    char path[NAME_MAX + 16];
    snprintf(path, sizeof path, "%s/energy_uj", folder);
    zone->fd = openat(scan->class_fd, path, O_RDONLY | O_CLOEXEC);
    if (zone->fd < 0 || pw_pread_u64(zone->fd, &zone->counter.last_uj) < 0) {
        note_unreadable(scan, path, errno);
        if (zone->fd >= 0)
            close(zone->fd);
        return -1;
    }
    zone->counter.moved_ns = pw_now_ns();
    zone->counter.range_uj = read_number(scan, folder, "max_energy_range_uj");
    zone->channel.limit_watts =
        (double)read_number(scan, folder, "constraint_0_power_limit_uw") * 1e-6;
    zone->channel.update_ns = PW_NS_PER_S / 1024;
    return 0;
}

static void add_zone(struct powercap *powercap, const struct scan *scan, const char *folder)
{
    struct zone zone = {0};
    if (!identify(scan, folder, &zone)) {
        if (faccessat(scan->class_fd, folder, F_OK, 0) < 0) /* a link that leads nowhere */
            note_unreadable(scan, folder, errno);
    } else if (!is_known(powercap, &zone) && open_counter(scan, folder, &zone) == 0) {
        powercap->zones[powercap->count++] = zone;
    }
}

/* The class folder links every zone, nested or not, so it is read one level deep. */
static int is_zone(const struct dirent *entry)
{
    return strncmp(entry->d_name, "intel-rapl", 10) == 0 && strchr(entry->d_name, ':');
}

/* intel-rapl-mmio repeats zones of intel-rapl, and the first of each name is the one kept. */
static int mmio_last(const struct dirent **a, const struct dirent **b)
{
    int order = !!strstr((*a)->d_name, "mmio") - !!strstr((*b)->d_name, "mmio");
    return order ? order : versionsort(a, b);
}

static void powercap_destroy(void *self)
{
    struct powercap *powercap = self;
    if (!powercap)
        return;
    for (size_t i = 0; i < powercap->count; i++)
        close(powercap->zones[i].fd);
    free(powercap->zones);
    free(powercap);
}

static void add_zones(struct powercap *powercap, const struct scan *scan)
{
    struct dirent **entries;
    int count = scandirat(scan->class_fd, ".", &entries, is_zone, mmio_last);
    if (count < 0)
        return;
    powercap->zones = calloc((size_t)count + 1, sizeof *powercap->zones);
    for (int i = 0; i < count; i++) {
        if (powercap->zones)
            add_zone(powercap, scan, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
}

static void *powercap_create(int root_fd, struct pw_obstacle *obstacle)
{
    char vendor[32];
    pw_cpuinfo(root_fd, "vendor_id", vendor, sizeof vendor);
    struct scan scan = {
        .class_fd = openat(root_fd, CLASS_FOLDER, O_RDONLY | O_DIRECTORY | O_CLOEXEC),
        .dies_mirror = strstr(vendor, "AuthenticAMD") || strstr(vendor, "HygonGenuine"),
        .obstacle = obstacle,
    };
    struct powercap *powercap = calloc(1, sizeof *powercap);
    if (powercap && scan.class_fd >= 0)
        add_zones(powercap, &scan);
    if (scan.class_fd >= 0)
        close(scan.class_fd);
    if (powercap && powercap->count > 0)
        return powercap;
    if (!obstacle->reason.text[0]) {
        pw_fail(&obstacle->reason, 0, "/" CLASS_FOLDER " has no RAPL zone");
        snprintf(obstacle->remedy, sizeof obstacle->remedy,
                 "on bare metal, ask an administrator to run: modprobe intel_rapl_msr "
                 "(virtual machines have no RAPL)");
    }
    powercap_destroy(powercap);
    return NULL;
}

static size_t powercap_channel_count(const void *self)
{
    return ((const struct powercap *)self)->count;
}

static const struct pw_channel *powercap_channel(const void *self, size_t index)
{
    return &((const struct powercap *)self)->zones[index].channel;
}

static enum pw_reading powercap_read(void *self, size_t index, int64_t now_ns, uint64_t *total_uj)
{
    struct zone *zone = &((struct powercap *)self)->zones[index];
    uint64_t reading_uj;
    enum pw_reading result = pw_pread_u64(zone->fd, &reading_uj) < 0
                                 ? PW_READ_FAILED
                                 : pw_counter_advance(&zone->counter, reading_uj, now_ns);
    *total_uj = zone->counter.total_uj;
    return result;
}

const struct pw_sensor_ops pw_powercap_ops = {
    .name = "powercap",
    .covers = "CPU packages and DRAM (RAPL)",
    .create = powercap_create,
    .channel_count = powercap_channel_count,
    .channel = powercap_channel,
    .read = powercap_read,
    .destroy = powercap_destroy,
};
