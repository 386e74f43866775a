/* phase_history.h - which phase was open at a moment in the recent past. */
#pragma once

#include "recorder/ranks/local_rank.h"

enum { PW_FORGOTTEN = -2 };

struct pw_open_phase {
    int row;      /* or PW_UNMARKED, or PW_FORGOTTEN if the history has run over since */
    bool in_call; /* that thread itself was in MPI */
};

/* A thread that is in no call or region of its own, such as OpenMP's, is in its rank's phase.
 * ns is monotonic. */
struct pw_open_phase pw_phase_at(struct pw_page_reader *reader, pid_t tid, int64_t ns);

struct pw_phase_visit {
    int phase; /* or PW_UNMARKED */
    int64_t start_ns, end_ns;
    double weight; /* the share of that time for which it was open */
};

/* Loads what pw_phases_between will first need. In a short loop over ranks, the misses overlap. */
void pw_phase_history_load(const struct pw_local_rank *local);

/* Appends the rank's visits between two monotonic times, in order. Where threads differ, the first
 * that is in a region or call decides. If there are more than `most` visits, it appends that many
 * equal stretches, each with the phase of a random moment in it, and returns true. */
bool pw_phases_between(const struct pw_local_rank *local, int64_t start_ns, int64_t end_ns,
                       guint most, GArray *visits);
