/* rank_gains.h - turns what the cells of a rank's pages have gained into time in its phases. That
 * takes the lock only for a phase that is new. */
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
    float weight; /* over the total weight, it is its thread's share of the rank */
};

/* Of one rank, over all its pages. Starts as zero, and serves one rank after another. */
struct pw_gains {
    struct pw_gain *each; /* a phase may have several */
    struct pw_visit *visits;
    struct pw_thread_time *threads;
    size_t count, visit_count, thread_count;
    size_t capacity, visit_capacity, thread_capacity;
    double marked_seconds;   /* of `each` together */
    double deferred_seconds; /* that the pages have kept for a later sample */
    float total_weight;
};

/* A page as one sampler knows it. Starts as zero but for its reader and cursor. */
struct pw_followed_page {
    struct pw_page_reader *reader; /* used only with the lock held */
    uint32_t cursor;
    uint32_t cell_count;
    struct pw_phase_name *phases; /* by cell */
    bool is_outside_period;       /* as it was when the cells got their phases */
    bool is_done;                 /* the next sample takes the last of its time */
};

/* With the lock held: takes note of the reader's state. */
void pw_followed_page_update(struct pw_followed_page *page);

/* Fills `gains` from a rank's pages, for a sample of `seconds`. It then has room for one more.
 *
 * A rank is in one phase at a time. So a process counts as marked for as long as its most marked
 * thread is, and that time is shared in proportion to what all threads spent in each phase.
 * Processes that run in turn add up, and side by side they share the rank's time. */
void pw_find_gains(struct pw_followed_page *pages, size_t count, double seconds,
                   struct pw_sampling *sampling, struct pw_gains *gains);
