/* sensor.h - what each source of energy readings implements. A source is one file and one table. */
#ifndef PW_SENSOR_H
#define PW_SENSOR_H

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

enum pw_domain_kind {
    PW_DOMAIN_PACKAGE,
    PW_DOMAIN_DRAM,
    PW_DOMAIN_CORE,     /* inside a package */
    PW_DOMAIN_UNCORE,   /* inside a package */
    PW_DOMAIN_PLATFORM, /* overlaps all of them, by an amount that the vendor chooses */
};

struct pw_channel {
    char name[48];
    enum pw_domain_kind kind;
    int package;        /* as the operating system numbers it; -1 if it belongs to none */
    int64_t update_ns;  /* reading faster gives nothing new */
    double limit_watts; /* 0 if unknown */
};

/* Why a source, or a part of it, cannot be used. Both are empty if all is well. */
struct pw_obstacle {
    struct pw_error reason; /* completes "unavailable because ..." */
    char remedy[256];
};

/* From best to worst. */
enum pw_reading {
    PW_READ_OK,
    PW_READ_FAILED, /* the total stands still, and a later reading may catch up */
    PW_READ_GAP,    /* the energy since the last good reading is lost */
};

struct pw_sensor_ops {
    const char *name;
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
