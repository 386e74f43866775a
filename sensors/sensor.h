/* sensor.h - what each source of energy readings implements. A source is one file and one table. */
#ifndef PW_SENSOR_H
#define PW_SENSOR_H

#include "sensors/channel.h"

struct pw_sensor_ops {
    const char *name;
    const char *covers; /* in a few words */
    /* NULL if no channel works. root_fd stands for "/". */
    void *(*create)(int root_fd, struct pw_obstacle *obstacle);
    size_t (*channel_count)(const void *self);
    const struct pw_channel *(*channel)(const void *self, size_t index);
    /* Microjoules since create: a total that only rises. Allocates nothing. Different channels
     * may be read by different threads at once. */
    enum pw_reading (*read)(void *self, size_t index, int64_t now_ns, uint64_t *total_uj);
    void (*destroy)(void *self);
};

extern const struct pw_sensor_ops pw_powercap_ops;

#endif
