/* pacing.h - times only some of the calls of a polling loop, in which the clock would cost more
 * than the calls do. All are still counted.
 *
 * A kind of call turns hot when it has come PW_REVIEW_CALLS times in quick succession. While it
 * follows hot kinds it then goes untimed, but for one call in some hundreds, which stands for the
 * others, and whose site gets their time. Each of the recorder's samples cools all kinds down. So
 * an untimed call that turns out long is noticed if it holds a sample. Long calls keep their kind
 * timed for up to a hundred times as long. */
#pragma once

#include "preload/sites/sites.h"

enum { PW_REVIEW_CALLS = 256 };

/* pw_thread.countdowns. A higher value is that many calls, less one, that may go untimed. */
enum { PW_TIME_ALL, PW_TIME_A_SAMPLE = PW_AFTER_HOT_CALL };

PW_INLINE bool pw_is_poll(enum pw_call call)
{
    return call == PW_MPI_Test || call == PW_MPI_Testall || call == PW_MPI_Testany ||
           call == PW_MPI_Testsome || call == PW_MPI_Iprobe || call == PW_MPI_Improbe;
}

/* The cell's own thread needs no atomic load, and a plain one is part of the comparison. */
static inline bool pw_is_due_for_review(const struct pw_cell *cell)
{
    return *(const uint64_t *)&cell->calls % PW_REVIEW_CALLS == PW_REVIEW_CALLS - 1;
}

/* The first call after another kind or a region's edge is always timed, so the gap before it is. */
static inline bool pw_follows_hot_call(const struct pw_thread *thread)
{
    return thread->untimed_above == PW_AFTER_HOT_CALL;
}

/* For each call that is timed, and again if pacing has changed its kind. */
static inline void pw_note_heat(struct pw_thread *thread, enum pw_call call)
{
    thread->untimed_above =
        thread->countdowns[call] == PW_TIME_ALL ? PW_AFTER_COLD_CALL : PW_AFTER_HOT_CALL;
}

static inline bool pw_has_missed_sample(const struct pw_thread *thread)
{
    return thread->seen_samples != atomic_load_explicit(&pw_page->samples, memory_order_relaxed);
}

/* Before a timed call: whether to hand its duration to pw_pace afterwards. */
bool pw_needs_pacing(struct pw_thread *thread, enum pw_call call, const struct pw_cell *cell);
void pw_pace(struct pw_thread *thread, enum pw_call call, struct pw_cell *cell, uint64_t ticks);

/* After an untimed call during which the recorder took a sample. It passes on the call's result,
 * so that the wrapper needs no register to keep that in. */
pw_word pw_time_afterwards(struct pw_thread *thread, const struct pw_frame *frame, pw_word result);
