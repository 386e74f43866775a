/* loop.h - finds a rank's main loop in the graph of its MPI call sites.
 *
 * The main loop is the most frequent cycle that holds a good part of the computation. Loops over
 * neighbours are more frequent but compute next to nothing, and work done every so many steps may
 * be large but is rare. A loop around it takes its place if the graph proves that one, and a rank
 * whose calls follow no rhythm has none. */
#pragma once

#include "format/record/record.h"

struct pw_loop {
    int64_t iterations;
    bool exact; /* all calls were looked at, and some site was visited as often */
    double start_seconds, end_seconds;
    const struct pw_edge *marker;
    bool has_progress; /* in its marker's checkpoints; not where an older run has skipped calls */
    double iterations_per_passage;
};

bool pw_find_loop(const struct pw_rank *rank, struct pw_loop *loop);
