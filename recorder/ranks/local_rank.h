/* local_rank.h - one rank of this node, from joining to its end. Callers hold the lock. */
#pragma once

#include "recorder/ranks/calls/call_trace.h"
#include "recorder/ranks/pages.h"
#include "recorder/ranks/program.h"
#include "recorder/ranks/snapshot_log.h"
#include "recorder/ranks/unrecorded.h"
#include "sensors/counters/perf.h"

#define PW_LATE_CRASH_TOPIC "crash after MPI"

struct pw_local_rank {
    struct pw_recording *recording;
    struct pw_rank *rank;
    int32_t launcher_rank;            /* PMIx may give rank->rank another number later */
    uint64_t secret;                  /* which its processes put in their messages */
    struct pw_process_handle process; /* that pwrwrap became */
    int pid_fd;                       /* readable once that has died; -1 if none can be had */
    bool ended;
    bool is_outside_period; /* which --delay and --duration leave to be profiled */

    struct pw_phase_index index;
    struct pw_pages pages;
    struct pw_unrecorded_state unrecorded;
    struct pw_call_trace trace;
    struct pw_snapshot_log snapshots;

    struct pw_processes processes;
    GBytes *environment; /* of its latest process, where the node may have GPUs; else empty */
    const struct pw_gpu_access *gpu_access; /* NULL if it may open the same GPUs as we */
    struct pw_perf perf;
    int64_t cpu_ns;

    struct pw_placement placement;
    struct pw_program_watch program_watch;
    int64_t next_placement_ns;
    int home; /* the socket whose sampler keeps its totals */
};

/* Adds it to the recording. Keeps a copy of the handle's descriptor. */
struct pw_local_rank *pw_local_rank_create(struct pw_recording *recording,
                                           const struct pw_join *request,
                                           struct pw_process_handle process);

void pw_local_rank_add_process(struct pw_local_rank *local, struct pw_process_handle process);
void pw_local_rank_attach(struct pw_local_rank *local, pid_t pid, int page_fd);
void pw_local_rank_note_exit(struct pw_local_rank *local, pid_t pid,
                             const struct pw_exiting *exiting);
void pw_local_rank_identify(struct pw_local_rank *local, pid_t pid,
                            const struct pw_identity *identity);
void pw_local_rank_end(struct pw_local_rank *local, bool said_goodbye);

/* Appends what to poll for the death of its processes, as struct pollfd. False if some have no
 * descriptor, and must be looked at from time to time. The main thread needs no lock for this. */
bool pw_local_rank_watch(const struct pw_local_rank *local, GArray *watched);

/* Ends the pages of processes that have died without a word. */
void pw_local_rank_end_dead_pages(struct pw_local_rank *local);

/* Whether the rank's own process has died. */
bool pw_local_rank_has_died(const struct pw_local_rank *local);

/* Reads its CPU time and counters. */
void pw_local_rank_measure(struct pw_local_rank *local);

/* By --delay and --duration, so long after the recording began. */
bool pw_is_outside_period(const struct pw_options *options, int64_t ns);

/* Whether the profiled period has begun or ended. If so, toggle it, just after a sample. */
bool pw_local_rank_has_passed_period_edge(const struct pw_local_rank *local,
                                          const struct pw_moment *now);
void pw_local_rank_toggle_period(struct pw_local_rank *local);

/* Looks again at where it runs, if that is due. */
void pw_local_rank_place(struct pw_local_rank *local, const struct pw_moment *now);

/* Takes in its trace of calls, and what it has noted about waiting. Returns when it may take in
 * more calls, or 0 if it may now. */
int64_t pw_local_rank_drain(struct pw_local_rank *local);

/* Brings up to date what samples do not: calls, warnings, the state of counters. */
void pw_local_rank_collect(struct pw_local_rank *local);

enum pw_stage pw_local_rank_stage(const struct pw_local_rank *local);
bool pw_local_rank_is_paused(const struct pw_local_rank *local);
