/* page_reader.h - reads a page. The application can overwrite it, so each index is checked.
 *
 * Callers hold the recorder's lock. */
#pragma once

#include "recorder/ranks/io/io_reader.h"
#include "recorder/ranks/phase_index.h"
#include "recorder/ranks/site_reader.h"
#include "recorder/state/recording.h"

#include <sys/types.h>

enum { PW_UNMARKED = -1 }; /* in place of a phase: in no region and no MPI call */

struct pw_page_reader {
    const struct pw_page *page;
    _Atomic uint32_t *samples; /* the recorder writes this, and the head of the notes */
    bool has_histories;
    bool is_outside_period; /* all then counts as paused, whatever the page says */
    pid_t pid;
    uint64_t frozen_ticks; /* when its process ended; 0 until then */
    struct pw_phase_index *index;
    GArray *region_rows, *cells;
    struct pw_site_reader *sites;
    struct pw_io_reader io;
    GArray *work; /* each of the page's sums, as far as the rank has it */
};

struct pw_page_reader *pw_page_reader_create(int page_fd, pid_t pid, struct pw_phase_index *index);
void pw_page_reader_destroy(struct pw_page_reader *reader);

/* The row that the cell's time goes to now, or PW_UNMARKED. */
int pw_page_reader_phase_of_cell(struct pw_page_reader *reader, guint cell);

/* The same, but unmarked time in a pause has the row of (paused). Cell 0 is unmarked. */
int pw_page_reader_attributed_phase(struct pw_page_reader *reader, guint cell);

/* Counts the calls so far. While outside the profiled period, all later ones go to (paused). */
void pw_page_reader_set_outside(struct pw_page_reader *reader, bool is_outside);

/* Brings the rank's calls, sites, work, last phase and warnings up to date. */
void pw_page_reader_collect(struct pw_page_reader *reader);

enum pw_stage pw_page_reader_stage(const struct pw_page_reader *reader);

static inline enum pw_stage pw_page_stage(const struct pw_page *page)
{
    uint32_t stage = page->stage;
    return stage <= PW_AFTER_MPI ? stage : PW_IN_MPI;
}
