#include "sensors/sensors.h"

#include "common/file.h"
#include "sensors/gauges.h"
#include "sensors/uncore.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct pw_sensor_ops *const known_sources[] = {&pw_powercap_ops};

static const struct {
    const char *name;
    bool in_total;
} kinds[] = {
    [PW_DOMAIN_PACKAGE] = {"package", true},    [PW_DOMAIN_DRAM] = {"dram", true},
    [PW_DOMAIN_CORE] = {"core", false},         [PW_DOMAIN_UNCORE] = {"uncore", false},
    [PW_DOMAIN_PLATFORM] = {"platform", false}, [PW_DOMAIN_GPU] = {"gpu", true},
    [PW_DOMAIN_NODE] = {"node", false},         [PW_DOMAIN_REST] = {"rest", true},
};

const char *pw_domain_kind_name(enum pw_domain_kind kind)
{
    return kinds[kind].name;
}

int pw_open_sysroot(struct pw_error *error)
{
    const char *root = getenv("PWRWRAP_SYSROOT");
    root = root && *root ? root : "/";
    int fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 ? fd : pw_fail(error, errno, "cannot open PWRWRAP_SYSROOT %s", root);
}

static int add_meters(struct pw_sensors *sensors, const struct pw_source_state *source)
{
    size_t count = source->ops->channel_count(source->self);
    struct pw_meter *meters =
        reallocarray(sensors->meters, sensors->meter_count + count, sizeof *meters);
    if (!meters)
        return -1;
    sensors->meters = meters;
    for (size_t i = 0; i < count; i++) {
        const struct pw_channel *channel = source->ops->channel(source->self, i);
        meters[sensors->meter_count++] = (struct pw_meter){
            channel, source, (void *)i, kinds[channel->kind].in_total, false, -1, -1};
    }
    return 0;
}

struct pw_sensors *pw_sensors_create(int root_fd)
{
    size_t count = sizeof known_sources / sizeof(const struct pw_sensor_ops *);
    struct pw_sensors *sensors = calloc(1, sizeof *sensors);
    if (!sensors || !(sensors->sources = calloc(count, sizeof *sensors->sources)))
        goto fail;
    while (sensors->source_count < count) {
        struct pw_source_state *source = &sensors->sources[sensors->source_count];
        source->ops = known_sources[sensors->source_count++];
        source->self = source->ops->create(root_fd, &source->obstacle);
        source->status = source->self ? PW_SOURCE_USED : PW_SOURCE_ABSENT;
        if (source->self && add_meters(sensors, source) < 0)
            goto fail;
    }
    static struct pw_gpus none;
    sensors->gpus = &none;
    return sensors;
fail:
    pw_sensors_destroy(sensors);
    return NULL;
}

void pw_sensors_destroy(struct pw_sensors *sensors)
{
    if (!sensors)
        return;
    for (size_t i = 0; i < sensors->source_count; i++)
        sensors->sources[i].ops->destroy(sensors->sources[i].self);
    free(sensors->sources);
    free(sensors->meters);
    free(sensors);
}

enum pw_reading pw_meter_read(const struct pw_meter *meter, int64_t now_ns, uint64_t *total_uj)
{
    return meter->source->ops->read(meter->source->self, (size_t)meter->probe, now_ns, total_uj);
}

void pw_cpuinfo(int root_fd, const char *key, char *value, size_t size)
{
    char text[1024], *rest = text; /* the first CPU's first lines are enough */
    if (pw_read_text(root_fd, "proc/cpuinfo", text, sizeof text) < 0)
        pw_read_text(AT_FDCWD, "/proc/cpuinfo", text, sizeof text);
    value[0] = '\0';
    for (char *line; !value[0] && (line = strsep(&rest, "\n"));) {
        if (strncmp(line, key, strlen(key)) != 0)
            continue;
        line += strlen(key);
        if (line[strspn(line, " \t")] == ':')
            snprintf(value, size, "%s", line + strspn(line, " \t:"));
    }
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
struct pw_sensors *pw_sensors_open(int root_fd, unsigned flags)
{
    return pw_sensors_create(root_fd);
}
void pw_sensors_complete(struct pw_sensors *sensors)
{
}
void pw_sensors_derive(const struct pw_sensors *sensors, double *joules)
{
}
enum pw_reading pw_meter_poll(const struct pw_meter *meter, int64_t now_ns, uint64_t *total_uj)
{
    return pw_meter_read(meter, now_ns, total_uj);
}
