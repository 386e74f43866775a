/* rings.h - perf's samples, for whole trees of processes. One thread at a time.
 *
 * An event that threads inherit can only be mapped if it is tied to one CPU. So a rank has an event
 * on each CPU, and all ranks' events on a CPU write to one ring. */
#pragma once

#include "recorder/stacks/sample_events.h"

#include <hwloc.h>
#include <linux/perf_event.h>
#include <stdbool.h>

struct pw_rings;

/* The bodies of the records other than samples, after the header. */
struct pw_mmap_body {
    uint32_t pid, tid;
    uint64_t start, length, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint32_t protection, flags;
    char path[];
};

struct pw_comm_body {
    uint32_t pid, tid;
    char name[];
};

struct pw_task_body {
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct pw_lost_body {
    uint64_t id, count;
};

struct pw_ring_record {
    int64_t ns; /* monotonic */
    int cpu;
    void *owner; /* these two as given to pw_rings_watch */
    const struct pw_sample_event *event;
    const struct perf_event_header *header;
};

/* NULL, with errno set, if no CPU allows it. */
struct pw_rings *pw_rings_create(double hz);
size_t pw_ring_bytes(const struct pw_rings *rings);

/* Opens the first `count` events, which must last, for a process and all that it starts, on these
 * CPUs. They begin switched off. Any but a clock is left out if the kernel refuses it. Returns the
 * descriptors (int), which the caller closes, or NULL with errno set. */
GArray *pw_rings_watch(struct pw_rings *rings, const struct pw_sample_event *events, size_t count,
                       pid_t pid, hwloc_const_bitmap_t cpus, void *owner);
void pw_rings_switch(const GArray *descriptors, bool on);

/* How many descriptors all ranks together may take. */
long pw_rings_most_descriptors(void);

/* What has come since the last time, as struct pw_ring_record in order of time. Records are read
 * where they lie, since most of a large one is never looked at. Release them soon. */
const GArray *pw_rings_read(struct pw_rings *rings);
void pw_rings_release(struct pw_rings *rings);
