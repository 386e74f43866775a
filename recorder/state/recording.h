/* recording.h - what the recorder's threads share, and the clock that they all go by. */
#pragma once

#include "format/live/link.h"
#include "format/record/record.h"
#include "sensors/counters/events.h"
#include "sensors/topology/topology.h"

#include <stdatomic.h>

/* Allocates a structure with these initialisers. */
#define PW_NEW(type, ...) ((type *)memcpy(g_new(type, 1), &(type){__VA_ARGS__}, sizeof(type)))

struct pw_recording {
    /* Fixed once the first rank has joined. */
    struct pw_options options;
    struct pw_topology topology;
    struct pw_event_list events;
    bool may_have_gpus;
    int64_t origin_ns;
    uint64_t origin_ticks;
    double clock_seconds; /* that a read of the ticks takes */

    _Atomic unsigned changes;         /* see pw_recording_note_change */
    _Atomic int64_t totals_wanted_ns; /* see pw_recording_want_totals; 0 if they never were */

    /* Guards the rest. Nobody holds it while reading a sensor or writing a file. */
    GMutex lock;
    struct pw_record *record;
    GPtrArray *local_ranks; /* struct pw_local_rank, by rank index */
    GHashTable *node_keys;  /* numbers regions and phases alike in all ranks */
};

/* Samplers read pages without the lock. Call this, with it held, when a rank joins or ends, or
 * gains or loses a page: they then look at the ranks again. */
static inline void pw_recording_note_change(struct pw_recording *recording)
{
    recording->changes++;
}

/* On a socket with many ranks, their time in each phase is up to a window old. A sensor that goes
 * by it says, with the lock held, when it will next look. Wishes up to met_ns are forgotten. */
static inline void pw_recording_want_totals(struct pw_recording *recording, int64_t met_ns,
                                            int64_t next_ns)
{
    int64_t wanted_ns = recording->totals_wanted_ns;
    recording->totals_wanted_ns = wanted_ns > met_ns ? MIN(wanted_ns, next_ns) : next_ns;
}

struct pw_moment {
    int64_t ns; /* since the recording began */
    uint64_t ticks;
    double seconds_per_tick;
};

struct pw_moment pw_recording_now(const struct pw_recording *recording);
