/* io_reader.h - adds what a page has gained in file I/O and sleep to its rank.
 *
 * The application can overwrite the page, so each index is checked. Callers hold the lock. */
#pragma once

#include "format/live/page.h"
#include "format/record/record.h"

/* Starts as zero but for the first five, which are borrowed. */
struct pw_io_reader {
    const struct pw_page *page;
    struct pw_rank *rank;
    /* Each gives the rank's row, or a negative number. Cell 0 is for a thread that has none. */
    int (*phase_of)(void *context, guint cell);
    int (*module_of)(void *context, guint module);
    void *context;
    GArray *entries;
};

void pw_io_reader_clear(struct pw_io_reader *reader);
void pw_io_reader_collect(struct pw_io_reader *reader, uint64_t now_ticks);

/* The rank's row for an entry of the page, or -1. */
int pw_io_reader_row(struct pw_io_reader *reader, uint32_t entry);
