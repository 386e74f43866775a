/* pacing.h - times only some of the calls of a polling loop, in which the clock would cost more
 * than the calls do. All are still counted.
 *
 * A kind of call turns hot when it has come PW_REVIEW_CALLS times in quick succession. While it
 * follows hot kinds it then goes untimed, but for one call in 128 or so, which stands for the
 * others, and whose site gets their time. Each of the recorder's samples cools all kinds down. So
 * an untimed call that turns out long is noticed if it holds a sample, and it keeps its kind timed
 * for a hundred times as long. */
#pragma once

#include "preload/sites/sites.h"

enum { PW_REVIEW_CALLS = 256 };

/* pw_thread.countdowns. A higher value is that many calls, less one, that may go untimed. */
enum { PW_TIME_ALL, PW_TIME_A_SAMPLE };

static inline bool pw_is_due_for_review(const struct pw_cell *cell)
{
    return (atomic_load_explicit(&cell->calls, memory_order_relaxed) + 1) % PW_REVIEW_CALLS == 0;
}

/* The first call after another kind or a region's edge is always timed, so the gap before it is. */
static inline bool pw_follows_hot_call(const struct pw_thread *thread)
{
    return thread->countdowns[thread->last_call] != PW_TIME_ALL;
}

static inline bool pw_has_missed_sample(const struct pw_thread *thread)
{
    return thread->seen_samples != atomic_load_explicit(&pw_page->samples, memory_order_relaxed);
}

/* Before a timed call: whether to hand its duration to pw_pace afterwards. */
bool pw_needs_pacing(struct pw_thread *thread, enum pw_call call, const struct pw_cell *cell);
void pw_pace(struct pw_thread *thread, enum pw_call call, struct pw_cell *cell, uint64_t ticks);

/* After an untimed call during which the recorder took a sample. */
void pw_time_afterwards(struct pw_thread *thread, enum pw_call call);
