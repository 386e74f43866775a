/* sensors.h - all of a node's sources together, and which of their channels add up to its total. */
#ifndef PW_SENSORS_H
#define PW_SENSORS_H

#include "sensors/sensor.h"

struct pw_source_state {
    const struct pw_sensor_ops *ops;
    void *self; /* NULL if it is unavailable */
    struct pw_obstacle obstacle;
};

struct pw_meter {
    const struct pw_channel *channel;
    const struct pw_source_state *source;
    size_t index;
    bool in_total; /* false if it overlaps a channel that is counted */
};

struct pw_sensors {
    struct pw_source_state *sources;
    size_t source_count;
    struct pw_meter *meters;
    size_t meter_count;
};

/* The folder that stands for "/": PWRWRAP_SYSROOT if that is set. */
int pw_open_sysroot(struct pw_error *error);

/* NULL only if memory runs out: a node without sensors has sources with obstacles. */
struct pw_sensors *pw_sensors_create(int root_fd);
void pw_sensors_destroy(struct pw_sensors *sensors);

enum pw_reading pw_meter_read(const struct pw_meter *meter, int64_t now_ns, uint64_t *total_uj);
const char *pw_domain_kind_name(enum pw_domain_kind kind);

/* The first value of a key in /proc/cpuinfo, below the root if it is there; else empty. */
void pw_cpuinfo(int root_fd, const char *key, char *value, size_t size);

#endif
