/* snapshot_log.h - turns a page's notes into a rank's snapshots, whose number is bounded.
 *
 * Callers hold the recorder's lock. */
#pragma once

#include "recorder/ranks/page_reader.h"

/* Starts as zero. */
struct pw_snapshot_log {
    int64_t start_unix_ns;
    int64_t awaited_unix_ns; /* the snapshots from then on lack their next call; 0 if none does */
    uint16_t *slots;         /* a hash table of 1 + the rows of activities */
    guint slot_count;        /* a power of two */
};

/* The most snapshots that a rank keeps. */
guint pw_snapshot_capacity(int local_ranks, int job_ranks);

/* Also tells the page how often to take a snapshot from now on. */
void pw_snapshot_log_drain(struct pw_snapshot_log *log, struct pw_page_reader *reader,
                           const struct pw_recording *recording, const struct pw_moment *now);
