/* scan.h - how a source of energy readings finds its channels. A source is one file and one table.
 * It says what it has and how to read it. Which of that is used, total.h decides. */
#pragma once

#include "common/clock.h"
#include "sensors/energy/probe.h"
#include "sensors/topology/hwmon.h"
#include "sensors/topology/platform.h"

#define PW_RAPL_UPDATE_NS (PW_NS_PER_S / 1024)

enum { PW_MAX_PROBES = 1024 };

/* What a source's find functions get, and what they fill in. */
struct pw_scan {
    int root_fd; /* stands for "/" */
    struct pw_platform platform;
    struct pw_hwmons hwmons;
    struct pw_dies dies;        /* see pw_scan_dies */
    const struct pw_gpus *gpus; /* only for find_gpu_meters */
    size_t first_gpu;           /* those before it have had their turn */

    struct pw_problem *problem; /* the source's own; a problem means that it is on this node */
    struct pw_probe *found[PW_MAX_PROBES];
    size_t count;
};

struct pw_sensor_ops {
    const char *name;
    const char *covers;           /* in a few words */
    const char *absence, *advice; /* the reason and the fix, if it finds nothing at all */
    unsigned needs;               /* of enum pw_needs: without these, the advice is of no use */
    bool runs_command;            /* it is a last resort, and none for a user's process */
    void (*find)(struct pw_scan *scan);            /* either may be NULL */
    void (*find_gpu_meters)(struct pw_scan *scan); /* once the GPUs are known */
};

/* A probe of a kind, named after its package (and die, unless that is -1), or its GPU. */
struct pw_probe pw_package_probe(enum pw_domain_kind kind, int package, int die, int64_t update_ns);
struct pw_probe pw_gpu_probe(size_t gpu, int64_t update_ns);

/* The same for one of RAPL's domains on a die. */
struct pw_probe pw_rapl_probe(enum pw_domain_kind kind, struct pw_die die);

/* Those with RAPL counters of their own. They are looked for at the first call. */
const struct pw_dies *pw_scan_dies(struct pw_scan *scan);

/* Starts a copy of the probe and returns it, or the one that the source already has by that name.
 * On failure, NULL with errno. Either way, what the probe owned is taken care of. */
struct pw_probe *pw_scan_add(struct pw_scan *scan, const struct pw_probe *probe);

/* The same for a probe that reads a file. A failure becomes the source's problem. */
struct pw_probe *pw_scan_add_file(struct pw_scan *scan, struct pw_probe *probe, const char *folder,
                                  const char *file);

/* Removes the probe that was added last. */
void pw_scan_drop_last(struct pw_scan *scan);

bool pw_scan_has_file(const struct pw_scan *scan, const char *folder, const char *file);
