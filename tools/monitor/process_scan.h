/* process_scan.h - follows processes in /proc from one scan to the next: their CPU time, the
 * sockets that their threads ran on, and their counters. */
#pragma once

#include "tools/monitor/cpus.h"
#include "tools/monitor/split.h"

#include <sys/types.h>

/* What /proc/PID/stat says of a process or a thread. */
struct pw_times {
    uint64_t start_ticks, user_ticks, system_ticks;
    int cpu;
    bool is_running;
    unsigned scan; /* the last that saw it */
};

struct pw_scanned_process {
    int pid;
    char name[64];
    uid_t uid;
    bool is_new;                  /* first seen in this scan, even if its pid is reused */
    struct pw_consumer *consumer; /* the caller's to set */
    struct pw_times times;
    double user_seconds, system_seconds; /* since the scan before */
    GHashTable *threads;
    int busy_cpu; /* where one of its threads was last seen at work */
};

struct pw_process_scan;

/* why_uncounted says why counters were asked for in vain, or is set to NULL. */
struct pw_process_scan *pw_process_scan_create(const struct pw_cpus *cpus, bool with_counters,
                                               const char **why_uncounted);

/* A scan visits processes, gets their CPU use, and ends by forgetting those that it did not visit.
 * A visit gives NULL if the process is gone, or this scan has had it already. */
struct pw_scanned_process *pw_process_scan_visit(struct pw_process_scan *process_scan, int pid);
void pw_process_scan_add_uses(struct pw_process_scan *process_scan,
                              struct pw_scanned_process *process, GArray *uses);
void pw_process_scan_end(struct pw_process_scan *process_scan);

/* NULL if it is unknown. */
struct pw_consumer *pw_process_scan_consumer(const struct pw_process_scan *process_scan, int pid);
