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

/* For a call whose site is not a recent one. */
struct pw_call_site *pw_find_site(struct pw_thread *thread, struct pw_call_entry *entry,
                                  struct pw_origin origin);

/* Fills in the caller's pw_hot_site. NULL if the call has to be timed after all. */
const struct pw_hot_site *pw_prepare_untimed(struct pw_thread *thread, struct pw_call_entry *entry,
                                             struct pw_origin origin);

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

/* It must also follow a hot call, as it does if its site is prepared. */
PW_INLINE bool pw_may_go_untimed(const struct pw_thread *thread, enum pw_call call)
{
    return PW_LIKELY(thread->countdowns[call] > PW_TIME_A_SAMPLE) &&
           PW_LIKELY(!pw_has_missed_sample(thread));
}

PW_INLINE struct pw_hot_site *pw_hot_site(const struct pw_thread *thread, const void *caller)
{
    struct pw_hot_site *hot = &thread->sites->hot[(uintptr_t)caller % PW_HOT_SITES];
    __asm__("" : "+r"(hot)); /* else GCC works the address out twice */
    return hot;
}

/* Else NULL. */
PW_INLINE const struct pw_hot_site *pw_prepared_site(const struct pw_thread *thread,
                                                     const struct pw_call_entry *entry,
                                                     const void *caller)
{
    const struct pw_hot_site *hot = pw_hot_site(thread, caller);
    bool is_prepared =
        PW_LIKELY(hot->address == caller) && PW_LIKELY(hot->switches == thread->switches) &&
        PW_LIKELY(hot->target == atomic_load_explicit(&entry->target, memory_order_relaxed));
    return is_prepared ? hot : NULL;
}

PW_INLINE bool pw_is_usual(const struct pw_thread *thread, enum pw_call call)
{
    uint16_t cell = thread->call_cells[call];
    return PW_LIKELY(cell) && PW_LIKELY(!pw_has_missed_pause(thread)) &&
           (PW_LIKELY(thread->countdowns[call] == PW_TIME_ALL)
                ? PW_LIKELY(!pw_is_due_for_review(&pw_page->cells[cell]))
                : !pw_follows_hot_call(thread));
}

PW_INLINE void pw_begin_frame(struct pw_thread *thread, struct pw_frame *frame)
{
    frame->seal = (uintptr_t)frame;
    thread->outermost = frame;
}

PW_INLINE void pw_trace(struct pw_page *page, uint64_t event)
{
    uint64_t count = atomic_load_explicit(&page->trace_count, memory_order_relaxed);
    atomic_store_explicit(&page->trace[count % PW_TRACE_LENGTH], event, memory_order_relaxed);
    atomic_store_explicit(&page->trace_count, count + 1, memory_order_release);
}

PW_INLINE void pw_enter(struct pw_thread *thread, struct pw_frame *frame, struct pw_cell *cell,
                        struct pw_call_site *site, enum pw_call call, const void *caller,
                        bool is_inline)
{
    uint64_t now_ticks = pw_ticks(); /* first, so that the rest overlaps with it */
    if (!is_inline)
        pw_note_switch(thread, cell, now_ticks);
    thread->last_call = (uint16_t)call;
    pw_switch_to(thread, cell, now_ticks);
    pw_open_site(site, now_ticks);
    thread->sites->current = site;
    pw_begin_frame(thread, frame);
    pw_add(&cell->calls, 1);
    pw_add(&site->shared->calls, 1);
    if (PW_LIKELY(thread->traces))
        pw_trace(pw_page, pw_trace_event(pw_trace_site_of(call, (uintptr_t)caller), now_ticks,
                                         (int64_t)(now_ticks - thread->returned_ticks)));
}

PW_INLINE bool pw_is_poll(enum pw_call call)
{
    return call == PW_MPI_Test || call == PW_MPI_Testall || call == PW_MPI_Testany ||
           call == PW_MPI_Testsome || call == PW_MPI_Iprobe || call == PW_MPI_Improbe;
}

/* How often a poll is repeated says nothing of the program's loops, and would flood the trace. */
PW_INLINE void pw_enter_untimed(struct pw_thread *thread, struct pw_frame *frame,
                                const struct pw_hot_site *hot, enum pw_call call)
{
    if (!(pw_is_poll(call) && PW_LIKELY(thread->sites->current == hot->site))) {
        thread->sites->current = hot->site;
        if (PW_LIKELY(hot->event))
            pw_trace(pw_page, hot->event);
    }
    pw_begin_frame(thread, frame);
    thread->countdowns[call]--;
    atomic_store_explicit(&thread->open->untimed_cell, hot->cell, memory_order_relaxed);
    pw_add(hot->cell_calls, 1);
    pw_add(hot->site_calls, 1);
}

/* Else NULL. */
PW_INLINE struct pw_call_site *pw_site_if_recent(const struct pw_thread *thread, uint16_t cell,
                                                 const void *caller)
{
    const struct pw_recent_site *recent = pw_recent_site(thread->sites, caller, cell);
    return PW_LIKELY(recent->key == pw_site_key(caller, cell)) ? recent->site : NULL;
}

/* Comes before an outermost call. Unless it goes straight to MPI, a call inside it will. */
PW_INLINE void pw_before_call(struct pw_thread *thread, enum pw_call call, const pw_word *words,
                              bool is_in_mpi)
{
    if (pw_has_traffic(call) && PW_LIKELY(is_in_mpi))
        pw_expect_traffic(thread, call, words);
    else if (pw_has_traffic(call))
        thread->sites->awaited_call = (uint16_t)call;
}

PW_INLINE bool pw_holds_all_up(enum pw_call call)
{
    return call == PW_MPI_Barrier || call == PW_MPI_Allreduce || call == PW_MPI_Allgather ||
           call == PW_MPI_Alltoall;
}

PW_INLINE void pw_after_call(struct pw_thread *thread, struct pw_call_site *site, enum pw_call call,
                             const pw_word *words, bool is_in_mpi, pw_word result)
{
    if (!pw_has_traffic(call))
        return;
    if (PW_LIKELY(is_in_mpi)) {
        if (PW_LIKELY((int)result == 0))
            pw_count_traffic(thread, site, call, words);
    } else if (PW_UNLIKELY(thread->sites->awaited_call)) {
        thread->sites->awaited_call = PW_NO_CALL;
        if (pw_has_bytes(call))
            pw_note_fault(PW_FAULT_NO_BYTES, NULL);
    }
    if (pw_holds_all_up(call) && site->peers.group == PW_WORLD_ID)
        pw_waits_world_sync(thread);
}

PW_INLINE void pw_leave_untimed(struct pw_thread *thread, enum pw_call call)
{
    atomic_store_explicit(&thread->open->untimed_cell, 0, memory_order_relaxed);
    if (PW_UNLIKELY(pw_has_missed_sample(thread)))
        pw_time_afterwards(thread, call);
    thread->outermost = NULL;
}

PW_INLINE void pw_leave(struct pw_thread *thread, const struct pw_call_site *site,
                        uint64_t now_ticks, bool is_inline)
{
    pw_waits_call_ends(thread, now_ticks);
    if (!is_inline)
        pw_note_switch(thread, thread->between_calls, now_ticks);
    thread->outermost = NULL;
    thread->returned_ticks = now_ticks;
    pw_switch_to(thread, thread->between_calls, now_ticks);
    pw_close_site(site, now_ticks);
}
