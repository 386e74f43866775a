/* member.h - one rank of this node, from joining to its end. Callers hold the recorder's lock. */
#ifndef PW_MEMBER_H
#define PW_MEMBER_H

#include "recorder/call_graph.h"
#include "recorder/processes.h"
#include "recorder/recorder.h"
#include "sensors/perf.h"

struct pw_member {
    struct pw_recorder *recorder;
    struct pw_rank *rank;
    int32_t launcher_rank;
    int pid_fd; /* readable once the rank has died; -1 on kernels without pidfd_open */
    bool ended;
    bool is_outside_window; /* of --delay and --duration */

    struct pw_phase_index index;
    struct pw_view *view; /* NULL until a process attaches */
    unsigned view_count;
    struct pw_call_graph graph;

    struct pw_processes processes;
    GBytes *environment; /* of its latest process, where the node may have GPUs; else empty */
    struct pw_perf perf;
    int64_t cpu_ns;

    struct pw_placement placement;
    int64_t next_placement_ns;
    int home; /* the socket whose sampler keeps its totals */
};

/* Adds it to the recorder. */
struct pw_member *pw_member_create(struct pw_recorder *recorder, const struct pw_join *request);

void pw_member_add_process(struct pw_member *member, pid_t pid);
void pw_member_attach(struct pw_member *member, pid_t pid, int page_fd);
void pw_member_identify(struct pw_member *member, pid_t pid, const struct pw_identity *identity);
void pw_member_end(struct pw_member *member, bool said_goodbye);

/* Reads its CPU time and counters. */
void pw_member_measure(struct pw_member *member, const struct pw_moment *now);

/* Pauses or resumes it, if an edge of the window has passed. Call it just after a sample. */
void pw_member_follow_window(struct pw_member *member, const struct pw_moment *now);

/* Looks again at where it runs, if that is due. */
void pw_member_place(struct pw_member *member, const struct pw_moment *now);

/* Brings up to date what samples do not: calls, warnings, the state of counters. */
void pw_member_collect(struct pw_member *member);

enum pw_stage pw_member_stage(const struct pw_member *member);
bool pw_member_is_paused(const struct pw_member *member);

#endif
