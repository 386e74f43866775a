/* program.h - which build of a program a rank runs, and on how many threads. */
#pragma once

#include "format/record/record.h"
#include "recorder/ranks/processes.h"

/* Starts as zero. */
struct pw_program_watch {
    int64_t next_age_ns;
    int64_t counted_ticks; /* of the busiest thread, when the rank's thread count was taken */
};

/* Sets the rank's thread_count and build_id, from its busiest process. It looks less and less often
 * as the rank ages. */
void pw_watch_program(struct pw_program_watch *watch, const struct pw_processes *processes,
                      struct pw_rank *rank, int64_t now_ns);

/* In hexadecimal; empty if the program has none, or if process is NULL. */
const char *pw_build_id_of(const struct pw_process_handle *process);
