/* page_cursor.h - what a page has gained since one sampler last looked. That takes no system call,
 * and the lock only for a phase that is new. */
#pragma once

#include "recorder/ranks/page_reader.h"
#include "recorder/sockets/sampling.h"

struct pw_phase_name {
    int32_t row; /* of its rank's phases, or PW_UNMARKED */
    int32_t key;
};

struct pw_gain {
    struct pw_phase_name phase;
    float seconds;
};

/* One of a thread's latest visits to a phase. Ages count back from the sample. */
struct pw_visit {
    struct pw_phase_name phase;
    float start_age_seconds, end_age_seconds;
    float weight; /* its thread's share of the rank */
};

/* Of one rank, over all its pages. Starts as zero, and serves one rank after another. */
struct pw_gains {
    struct pw_gain *each; /* a phase may have several */
    struct pw_visit *visits;
    struct pw_thread_time *threads;
    size_t count, visit_count, thread_count;
    size_t capacity, visit_capacity, thread_capacity;

    double least_seconds;    /* set by the caller: a closed phase that has gained less keeps it */
    double deferred_seconds; /* that the pages have kept so, for a later advance */
};

/* Starts as zero but for its reader. */
struct pw_page_cursor {
    struct pw_page_reader *reader; /* used only with the lock held */
    struct pw_page *page;
    struct pw_seen_cell *cells;
    uint64_t frozen_ticks;
    uint32_t cell_count;
    /* While its only thread stays in one phase, no other cell can change. */
    uint32_t open_cell; /* or 0 */
    uint64_t open_clock;
    int64_t deferred_ticks;
    uint16_t first_owner;
    bool has_threads, has_stayed;
    bool is_outside_period; /* as it was when the cells got their phases */
    bool is_done;           /* the next advance takes the last of its time */
};

/* With the lock held: takes note of the reader's state. */
void pw_page_cursor_follow(struct pw_page_cursor *cursor);
void pw_page_cursor_clear(struct pw_page_cursor *cursor);

/* Asks the processor for what the next advance will read. */
void pw_page_cursor_prefetch(const struct pw_page_cursor *cursor);

/* Fills `gains` from a rank's pages, `seconds` after the last call. It then has room for one more.
 *
 * A rank is in one phase at a time. So a process counts as marked for as long as its most marked
 * thread is, and that time is shared in proportion to what all threads spent in each phase.
 * Processes that run in turn add up, and side by side they share the rank's time. */
void pw_page_cursors_advance(struct pw_page_cursor *cursors, size_t count, double seconds,
                             struct pw_sampling *sampling, struct pw_gains *gains);
