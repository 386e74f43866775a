/* view.h - reads a page. The application can overwrite it, so every index in it is checked. */
#ifndef PW_VIEW_H
#define PW_VIEW_H

#include "recorder/phases.h"

#include <sys/types.h>

struct pw_view {
    const struct pw_page *page;
    _Atomic uint32_t *samples; /* the one word of it that the recorder writes */
    bool has_journals;
    bool is_outside_window; /* all then counts as paused, whatever the page says */
    pid_t pid;
    uint64_t frozen_ticks; /* when its process ended; 0 until then */
    struct pw_phase_index *index;
    GArray *region_rows, *cells;
};

/* Where one reader has got to in a view. */
struct pw_cursor {
    GArray *cell_ticks; /* int64_t */
};

struct pw_moment {
    int64_t ns; /* since the recording began */
    uint64_t ticks;
    double seconds_per_tick;
};

/* One of a thread's latest stays in a phase. Ages count back from the sample. */
struct pw_stay {
    int phase; /* -1 if it is unmarked */
    double start_age_seconds, end_age_seconds;
    double weight; /* its thread's share of the rank */
};

struct pw_view *pw_view_create(int page_fd, pid_t pid, struct pw_phase_index *index);
void pw_view_destroy(struct pw_view *view);

/* Appends the time that each marked phase has gained since the cursor, as struct pw_time, and the
 * latest stays of the threads that gained it, as struct pw_stay.
 *
 * A rank is in one phase at a time. So it counts as marked for as long as its most marked thread
 * is, and that time is shared in proportion to what all threads spent in each phase. */
void pw_view_advance(struct pw_view *view, struct pw_cursor *cursor, const struct pw_moment *now,
                     GArray *times, GArray *stays);

/* The row that the cell's time goes to now; -1 if it is unmarked. */
int pw_view_phase_of_cell(struct pw_view *view, guint cell);

/* Books the calls so far, and from then on all under (paused), or no longer. */
void pw_view_set_window(struct pw_view *view, bool is_outside);

/* Brings the rank's calls, last phase and warnings up to date. */
void pw_view_collect(struct pw_view *view);

enum pw_stage pw_view_stage(const struct pw_view *view);

#endif
