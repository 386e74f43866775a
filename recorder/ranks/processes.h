/* processes.h - the processes of one rank: the CPU time they use, and where they run. */
#pragma once

#include "recorder/ranks/process_handle.h"
#include "sensors/topology/topology.h"

struct pw_processes {
    GArray *live;
    GArray *gone;       /* the latest, whose last message may still be on its way */
    int64_t settled_ns; /* of those that are gone, less what the first had used before it joined */
    int64_t unwatched_ns; /* known only from what the kernel has credited to parents */
};

struct pw_placement {
    hwloc_bitmap_t affinity; /* of all threads together */
    double *shares;          /* of the rank's work, for each socket; they add up to 1 */
    int thread_count, socket_count;
};

/* Both keep a copy of the handle's descriptor. */
void pw_processes_init(struct pw_processes *processes, struct pw_process_handle first);
void pw_processes_add(struct pw_processes *processes, struct pw_process_handle handle);

/* A process has said how much CPU time it used in all. It may be gone, and may never have been
 * seen. */
void pw_processes_note_exit(struct pw_processes *processes, pid_t pid, int64_t cpu_ns);

/* Since init. Forgets the processes that have gone. */
int64_t pw_processes_cpu_ns(struct pw_processes *processes);
bool pw_processes_has(const struct pw_processes *processes, pid_t pid);

/* False for a zombie too. Reads /proc. */
bool pw_processes_is_running(const struct pw_processes *processes, pid_t pid);

/* Picks up the time of children that were killed, or that lack the interposer. Reads /proc. */
void pw_processes_count_reaped(struct pw_processes *processes);

/* Looks at the process `only`, or at all if that is 0. Changes nothing if they are gone. */
void pw_processes_place(const struct pw_processes *processes, pid_t only,
                        const struct pw_topology *topology, struct pw_placement *placement);

/* The one with that number or, with 0, the one that has used most CPU time. NULL if it has gone. */
const struct pw_process_handle *pw_processes_handle(const struct pw_processes *processes,
                                                    pid_t pid);
