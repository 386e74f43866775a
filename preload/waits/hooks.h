/* hooks.h - what the wrappers of MPI calls tell the sampling of waits. */
#pragma once

#include "preload/threads.h"

/* At the end of a timed call, before returned_ticks and the open cell change. */
static inline void pw_waits_call_ends(struct pw_thread *thread, uint64_t now_ticks)
{
    (void)thread;
    (void)now_ticks;
}

/* After a collective that no rank of the world can leave before all have entered it. */
static inline void pw_waits_world_sync(struct pw_thread *thread)
{
    (void)thread;
}

/* For each communicator, window or file. The caller holds a lock. */
static inline void pw_waits_group_seen(uint32_t id)
{
    (void)id;
}
