/* calls.h - the hot path: what is added to each MPI call.
 *
 * The usual cases, timed and untimed, are compiled for each symbol. All else goes through
 * pw_call_carefully. */
#pragma once

#include "preload/mpi/entries.h"
#include "preload/mpi/pacing.h"
#include "preload/sites/traffic.h"
#include "preload/waits/hooks.h"

/* origin is where the wrapper was called from. The frame has the call's words. */
pw_word pw_call_carefully(struct pw_call_entry *entry, struct pw_origin origin,
                          struct pw_frame *frame);

/* Fills in the slot and returns it. NULL if the call has to go through pw_call_carefully. */
struct pw_prepared_call *pw_prepare_call(struct pw_prepared_call *slot, struct pw_call_entry *entry,
                                         struct pw_origin origin);

/* Ends a timed call that a snapshot of waits is due in, and passes on its result. */
PW_COLD pw_word pw_leave_noting_wait(struct pw_thread *thread, const struct pw_frame *frame,
                                     uint64_t now_ticks, pw_word result);

/* A trampoline's router, for an entry that has no wrapper of its own. */
void *pw_route_to_entry(void *entry, const uintptr_t *arguments);

PW_INLINE bool pw_has_missed_pause(const struct pw_thread *thread)
{
    return thread->paused != atomic_load_explicit(&pw_page->paused, memory_order_relaxed);
}

PW_INLINE bool pw_is_outermost(const struct pw_thread *thread)
{
    return PW_LIKELY(thread) && PW_LIKELY(!thread->outermost);
}

/* MPI libraries, their Fortran layers and other tools make MPI calls of their own. A plain depth
 * count would stay raised for good after an exception or a longjmp out of an error handler. So a
 * call is nested only if the outer frame is still there: higher on the stack, and intact. */
PW_INLINE bool pw_is_nested(const struct pw_thread *thread, const void *caller_stack)
{
    const struct pw_frame *outer = thread->outermost;
    return (uintptr_t)outer >= (uintptr_t)caller_stack && outer->seal == (uintptr_t)outer;
}

PW_INLINE uintptr_t pw_call_key(const struct pw_thread *thread, const void *caller)
{
    return (uintptr_t)caller + thread->region_key;
}

/* One place may call several symbols, through a pointer. They have the same key, but each has its
 * own number below PW_PREPARED_CALLS, and so its own slot. */
PW_INLINE struct pw_prepared_call *pw_call_slot(struct pw_thread *thread, uintptr_t key,
                                                unsigned symbol_number)
{
    return &thread->prepared[key % PW_PREPARED_CALLS + symbol_number].call;
}

PW_INLINE bool pw_may_go_untimed(const struct pw_thread *thread, enum pw_call call)
{
    return PW_LIKELY(thread->countdowns[call] > thread->untimed_above) &&
           PW_LIKELY(!pw_has_missed_sample(thread));
}

/* Of a call that is to be timed: whether it needs neither pacing nor a change of region. If so, it
 * also does what pw_note_heat does. */
PW_INLINE bool pw_admit_as_usual(struct pw_thread *thread, enum pw_call call,
                                 const struct pw_cell *cell)
{
    if (PW_UNLIKELY(pw_has_missed_pause(thread)))
        return false;
    if (PW_LIKELY(thread->countdowns[call] == PW_TIME_ALL)) {
        thread->untimed_above = PW_AFTER_COLD_CALL;
        return PW_LIKELY(!pw_is_due_for_review(cell));
    }
    if (pw_follows_hot_call(thread))
        return false;
    thread->untimed_above = PW_AFTER_HOT_CALL;
    return true;
}

PW_INLINE void pw_begin_frame(struct pw_thread *thread, struct pw_frame *frame,
                              struct pw_call_site *site)
{
    frame->seal = (uintptr_t)frame;
    frame->site = site;
    thread->outermost = frame;
    thread->poll.key = 0;
}

/* The ring is larger than the first cache, and the recorder has read it since its last turn. */
PW_INLINE void pw_trace(struct pw_page *page, uint64_t event)
{
    enum { PREFETCH_BYTES = 512 };
    uint64_t count = atomic_load_explicit(&page->trace_count, memory_order_relaxed);
    _Atomic uint64_t *entry = &page->trace[count % PW_TRACE_LENGTH];
    atomic_store_explicit(entry, event, memory_order_relaxed);
    __builtin_prefetch((const char *)entry + PREFETCH_BYTES, 1);
    atomic_store_explicit(&page->trace_count, count + 1, memory_order_release);
}

PW_INLINE void pw_count_call(struct pw_cell *cell, struct pw_page_site *shared)
{
    pw_add(&cell->calls, 1);
    pw_add(&shared->calls, 1);
}

PW_INLINE void pw_enter(struct pw_thread *thread, struct pw_frame *frame,
                        const struct pw_prepared_call *prepared, uint64_t now_ticks)
{
    pw_begin_frame(thread, frame, thread->site = prepared->site);
    struct pw_cell *cell = prepared->cell;
    struct pw_page_site *shared = prepared->shared_site;
    pw_switch_to(thread, cell, now_ticks);
    pw_start_clock(&shared->clock, now_ticks);
    pw_count_call(cell, shared);
    if (PW_LIKELY(thread->traces)) {
        thread->event_clock = pw_trace_event(0, now_ticks, 0);
        pw_trace(pw_page,
                 prepared->event |
                     pw_trace_event(0, now_ticks, (int64_t)(now_ticks - thread->returned_ticks)));
    }
}

PW_INLINE void pw_mark_untimed(struct pw_thread *thread, const struct pw_prepared_call *prepared)
{
    atomic_store_explicit(&thread->open->untimed_cell, prepared->cell_number, memory_order_relaxed);
    pw_count_call(prepared->cell, prepared->shared_site);
}

/* How often a poll is repeated says nothing of the program's loops, and would flood the trace. */
PW_INLINE void pw_enter_untimed(struct pw_thread *thread, struct pw_frame *frame,
                                const struct pw_prepared_call *prepared, enum pw_call call)
{
    struct pw_call_site *site = prepared->site;
    thread->countdowns[call]--;
    if (!(pw_is_poll(call) && thread->site == site) && PW_LIKELY(thread->traces))
        pw_trace(pw_page, prepared->event | thread->event_clock);
    pw_begin_frame(thread, frame, thread->site = site);
    pw_mark_untimed(thread, prepared);
}

/* Around an outermost call that does not go straight to MPI: a call inside it will. */
PW_INLINE void pw_await_traffic(struct pw_thread *thread, enum pw_call call)
{
    if (pw_has_traffic(call))
        thread->sites->awaited_call = (uint16_t)call;
}

PW_INLINE void pw_expect_no_traffic(struct pw_thread *thread, enum pw_call call)
{
    if (!pw_has_traffic(call) || PW_LIKELY(!thread->sites->awaited_call))
        return;
    thread->sites->awaited_call = PW_NO_CALL;
    if (pw_has_bytes(call))
        pw_note_fault(PW_FAULT_NO_BYTES, NULL);
}

PW_INLINE bool pw_holds_all_up(enum pw_call call)
{
    return call == PW_MPI_Barrier || call == PW_MPI_Allreduce || call == PW_MPI_Allgather ||
           call == PW_MPI_Alltoall;
}

/* After its traffic has been counted. */
PW_INLINE void pw_note_sync(struct pw_thread *thread, const struct pw_frame *frame,
                            enum pw_call call)
{
    if (pw_holds_all_up(call) && frame->site->peers.group == PW_WORLD_ID)
        pw_waits_world_sync(thread);
}

PW_INLINE pw_word pw_leave_untimed(struct pw_thread *thread, const struct pw_frame *frame,
                                   pw_word result)
{
    atomic_store_explicit(&thread->open->untimed_cell, 0, memory_order_relaxed);
    if (PW_UNLIKELY(pw_has_missed_sample(thread)))
        return pw_time_afterwards(thread, frame, result);
    thread->outermost = NULL;
    return result;
}

/* Another coroutine's call has closed the site already. */
PW_INLINE void pw_return_to_program(struct pw_thread *thread, const struct pw_frame *frame,
                                    uint64_t now_ticks)
{
    struct pw_page_site *shared = frame->site->shared;
    thread->outermost = NULL;
    thread->returned_ticks = now_ticks;
    pw_switch_to(thread, thread->between_calls, now_ticks);
    if (PW_LIKELY(pw_is_open_site(shared)))
        pw_stop_clock(&shared->clock, now_ticks);
}

PW_INLINE pw_word pw_leave(struct pw_thread *thread, const struct pw_frame *frame,
                           uint64_t now_ticks, pw_word result)
{
    if (pw_waits_is_call_due(thread, now_ticks))
        return pw_leave_noting_wait(thread, frame, now_ticks, result);
    pw_return_to_program(thread, frame, now_ticks);
    return result;
}
