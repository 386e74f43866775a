/* polls.h - the shortest path of all, for an untimed poll that follows itself.
 *
 * Programs poll millions of times a second. Such a call has the site, the cell and the heat of the
 * one before, and is not traced. So one comparison stands for all the others. */
#pragma once

#include "preload/mpi/calls.h"

/* The probe that a Fortran layer goes on to would miss its outer call's site. */
PW_INLINE bool pw_may_repeat_poll(enum pw_call call, bool is_fortran)
{
    return pw_is_poll(call) && !(is_fortran && pw_has_traffic(call));
}

/* One place may call several symbols, through a pointer. */
PW_INLINE uintptr_t pw_poll_key(const void *caller, unsigned symbol_number)
{
    return (uintptr_t)caller * PW_PREPARED_CALLS + symbol_number;
}

/* Once it has been entered. Any other call, and any change of phase, clears the key. */
PW_INLINE void pw_keep_poll(struct pw_thread *thread, const struct pw_prepared_call *prepared,
                            uintptr_t key)
{
    if (PW_LIKELY(prepared->key)) {
        thread->poll = *prepared;
        thread->poll.key = key;
    }
}

PW_INLINE bool pw_repeats_poll(const struct pw_thread *thread, enum pw_call call, uintptr_t key)
{
    return PW_LIKELY(thread) && PW_LIKELY(thread->poll.key == key) &&
           PW_LIKELY(thread->countdowns[call] > PW_TIME_A_SAMPLE) &&
           PW_LIKELY(!pw_has_missed_sample(thread));
}

PW_INLINE void pw_enter_poll(struct pw_thread *thread, struct pw_frame *frame, enum pw_call call)
{
    thread->countdowns[call]--;
    frame->seal = (uintptr_t)frame;
    thread->outermost = frame;
    pw_mark_untimed(thread, &thread->poll);
}

PW_INLINE pw_word pw_leave_poll(struct pw_thread *thread, struct pw_frame *frame, pw_word result)
{
    atomic_store_explicit(&thread->open->untimed_cell, 0, memory_order_relaxed);
    if (PW_UNLIKELY(pw_has_missed_sample(thread))) {
        frame->site = thread->poll.site; /* only this needs it */
        return pw_time_afterwards(thread, frame, result);
    }
    thread->outermost = NULL;
    return result;
}
