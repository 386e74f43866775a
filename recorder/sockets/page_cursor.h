/* page_cursor.h - what the ranks' pages have gained since one sampler last looked.
 *
 * This is most of what a sample does while the caches are cold. It takes no lock and no system
 * call, and all that it touches beside the pages lies in a few arrays. */
#pragma once

#include "recorder/sockets/page_heads.h"
#include "recorder/state/recording.h"

struct pw_cell_gain {
    float seconds;
    float age_seconds; /* of the cell's last opening */
    float mean_visit_seconds;
    uint16_t cell, thread;
};

struct pw_page_gain {
    uint32_t first_cell_gain, cell_gain_count; /* a cell may have two */
    float deferred_seconds;                    /* marked time that is left for a later advance */
    uint8_t stage;
    bool is_paused;
};

/* Of one socket. A cursor is known by its place in `each`. Starts as zero. */
struct pw_page_cursors {
    struct pw_page_cursor *each;
    int64_t *seen_ticks; /* a stretch for each cursor, by cell */
    size_t count, first_free, seen_count;

    /* Of the advances since pw_page_cursors_forget_gains. */
    struct pw_page_gain *page_gains;
    struct pw_cell_gain *cell_gains;
    size_t page_gain_count, cell_gain_count;

    size_t capacity, seen_capacity, page_gain_capacity, cell_gain_capacity;
    struct pw_page_heads heads;
};

/* The page must stay mapped until its cursor is removed. */
uint32_t pw_page_cursors_add(struct pw_page_cursors *cursors, struct pw_page *page);
void pw_page_cursors_remove(struct pw_page_cursors *cursors, uint32_t cursor);
void pw_page_cursors_clear(struct pw_page_cursors *cursors);

/* frozen_ticks is when its process ended, or 0. The page is then not traced. */
void pw_page_cursors_follow(struct pw_page_cursors *cursors, uint32_t cursor,
                            uint64_t frozen_ticks);

/* Appends one page gain for each cursor, in order, and returns where they begin. A closed cell
 * that has gained less than least_seconds keeps that for later, unless its process has ended. */
size_t pw_page_cursors_advance(struct pw_page_cursors *cursors, const struct pw_moment *now,
                               double least_seconds);

static inline size_t pw_page_cursors_gain_bytes(const struct pw_page_cursors *cursors)
{
    return cursors->page_gain_count * sizeof *cursors->page_gains +
           cursors->cell_gain_count * sizeof *cursors->cell_gains;
}

static inline void pw_page_cursors_forget_gains(struct pw_page_cursors *cursors)
{
    cursors->page_gain_count = cursors->cell_gain_count = 0;
}

void pw_page_cursors_trace(struct pw_page_cursors *cursors, uint32_t cursor, bool is_traced);

/* Whether a traced page's ring of calls might overflow unless it is drained soon. */
bool pw_page_cursors_has_many_calls(const struct pw_page_cursors *cursors, uint32_t cursor);
bool pw_page_cursors_any_has_many_calls(const struct pw_page_cursors *cursors);
void pw_page_cursors_note_drain(struct pw_page_cursors *cursors, uint32_t cursor);
