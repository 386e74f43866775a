/* sensors.h - opens all of a node's sources, and lists their meters.
 * Nothing here starts a thread, prints, or depends on the locale. */
#pragma once

#include "sensors/meters/total.h"

enum {
    /* If a driver that is slow to start is there (NVML), leave it pending, and with it all GPUs,
     * their meters, and the rests. */
    PW_OPEN_QUICK = 1,
    /* List absent sources too, and keep the meters that were passed over. */
    PW_OPEN_EVERY = 2,
    /* A source may start a process, and take seconds to, if no other has a package's meter. */
    PW_OPEN_COMMANDS = 4,
};

/* NULL only if memory runs out: a node without sensors has sources with problems. root_fd is from
 * pw_open_sysroot, and may be closed afterwards. */
struct pw_sensors *pw_sensors_open(int root_fd, unsigned flags);

/* Appends what is pending, which can take seconds. Meanwhile other threads may read the meters
 * that were already listed, but must not look at the counts, gpus or pending. */
void pw_sensors_complete(struct pw_sensors *sensors);

/* For NVIDIA's GPUs that have been merged into sensors->gpus since, from index `first` on. The
 * rules for other threads are as above. awaited_until_ns is as in a probe. */
void pw_sensors_add_gpu_meters(struct pw_sensors *sensors, size_t first, int64_t awaited_until_ns);

void pw_sensors_destroy(struct pw_sensors *sensors);
