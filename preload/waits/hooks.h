/* hooks.h - what the wrappers of MPI calls, files and sleep tell the sampling of waits.
 *
 * The thread that has started MPI notes what it was doing at each of the instants of
 * format/live/wait_notes.h, as soon as that is over. Until one has passed, a hook costs a compare.
 */
#pragma once

#include "preload/threads.h"

/* Collectives that no rank of the world can leave before all have entered them. */
struct pw_world_syncs {
    _Atomic uint32_t count;
    _Atomic uint32_t next_noted;
    _Atomic uint64_t opened_ticks; /* of the cell that was open at the end of the last */
};

extern struct pw_world_syncs pw_world_syncs __attribute__((visibility("hidden")));

void pw_waits_note_call(struct pw_thread *thread, uint64_t now_ticks);

/* Safe in a signal handler. */
void pw_waits_note_io(struct pw_thread *thread, uint32_t entry, uint64_t start_ticks,
                      uint64_t now_ticks);

static inline bool pw_waits_is_call_due(const struct pw_thread *thread, uint64_t now_ticks)
{
    return PW_UNLIKELY(now_ticks >= thread->call_due_ticks);
}

/* At the end of a timed call, before returned_ticks and the open cell change. */
static inline void pw_waits_call_ends(struct pw_thread *thread, uint64_t now_ticks)
{
    if (pw_waits_is_call_due(thread, now_ticks))
        pw_waits_note_call(thread, now_ticks);
}

/* After such a collective, and before pw_waits_call_ends. */
static inline void pw_waits_world_sync(struct pw_thread *thread)
{
    struct pw_world_syncs *syncs = &pw_world_syncs;
    uint32_t count = atomic_load_explicit(&syncs->count, memory_order_relaxed);
    atomic_store_explicit(&syncs->count, count + 1, memory_order_relaxed);
    atomic_store_explicit(&syncs->opened_ticks,
                          atomic_load_explicit(&thread->open->opened_ticks, memory_order_relaxed),
                          memory_order_relaxed);
    if (PW_UNLIKELY(count >= atomic_load_explicit(&syncs->next_noted, memory_order_relaxed)))
        thread->call_due_ticks = 0;
}
