/* probe.h - one channel in use: how a source reads it, and what has come of the readings so far.
 * Wraps, resets, implausible values and files that vanish are dealt with here, for every source
 * alike. */
#pragma once

#include "sensors/energy/counter.h"
#include "sensors/energy/plausibility.h"
#include "sensors/gpu/gpus.h"

#include <stdatomic.h>

enum pw_raw_result { PW_RAW_FAILED = -1, PW_RAW_OK, PW_RAW_RESTARTED };

struct pw_probe {
    /* What a source fills in; and of the counter, range_uj and dips. */
    struct pw_channel channel;
    /* Sets errno on failure. NULL if fd holds a decimal number. */
    enum pw_raw_result (*sample)(struct pw_probe *probe, uint64_t *raw);
    double scale;   /* from a raw value to microjoules, or microwatts; 0 for 1 */
    char path[160]; /* below the root, opened into fd; empty if the source sets fd or needs none */
    int fd;         /* closed with the probe; -1 if there is none */
    uint64_t key;   /* for the source's own use, */
    void *handle;   /* as is this */
    void (*release)(struct pw_probe *probe); /* may be NULL */
    pw_gpu_set gpus;
    bool partial; /* it has only a sample of its domain, so it displaces no other source */
    struct pw_counter counter;

    struct pw_integral integral;
    int root_fd;
    char chip_name[32]; /* what the file "name" beside path held at first */
    bool is_in_sysfs, is_failing;
    int64_t read_ns, good_ns, checked_ns, changed_ns;
    uint64_t last_value;      /* as of changed_ns */
    int64_t awaited_until_ns; /* if it was opened by then, the job has not used the device before */

    atomic_flag is_locked; /* guards the rest, and is never held during a reading */
    bool is_abandoned;
    _Atomic int64_t reading_since_ns; /* 0 between readings */
    struct pw_plausibility plausibility;
};

/* How much of a probe a sound reading touches. */
#define PW_PROBE_HOT_SIZE offsetof(struct pw_probe, plausibility.stretches)

/* Opens the path, if any, and takes the first reading. root_fd must outlive the probe. */
int pw_probe_start(struct pw_probe *probe, int root_fd);
void pw_probe_stop(struct pw_probe *probe);

enum pw_reading pw_probe_read(struct pw_probe *probe, int64_t now_ns);
uint64_t pw_probe_total_uj(const struct pw_probe *probe);

/* These may be called while another thread reads the probe, or hangs in it. */

/* As pw_stands_still. */
bool pw_probe_stands_still(struct pw_probe *probe);

/* What the readings have shown so far. One that hangs counts as failed. */
struct pw_plausibility pw_probe_plausibility(struct pw_probe *probe);

/* Nobody will see the result of the reading that is under way, or of any later one. */
void pw_probe_abandon(struct pw_probe *probe);
