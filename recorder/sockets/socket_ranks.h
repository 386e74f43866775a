/* socket_ranks.h - the ranks of one socket, and what is read of them when.
 *
 * A rank's CPU clock and counters take system calls, which may also interrupt it. Few ranks can
 * afford them at every sample. Of many, only a few are in focus, and these change with each window.
 * The others are measured when a window closes. */
#pragma once

#include "recorder/sockets/rank_sampler.h"

enum { PW_FEW_RANKS = 8 };

/* Starts as zero. */
struct pw_socket_ranks {
    struct pw_rank_sampler **each; /* those that have run here, until their last window closes */
    size_t count;

    bool has_new_shares, has_several_pages, is_all_in_focus;
    unsigned seen_changes;
    GArray *is_followed;                       /* bool, by rank index */
    size_t focused[PW_FEW_RANKS], focus_count; /* which of `each` */
    size_t window_count, focus_turn, placement_turn;
    int64_t totalled_ns, drained_ns, all_due_ns;
    struct pw_gains gains;
    uint32_t cpu_entries[PW_FEW_RANKS]; /* 1 + where each one's CPU time goes in the sample */
};

/* Call it before the meters are read, since it may wait for the lock. */
void pw_socket_ranks_follow(struct pw_socket_ranks *ranks, struct pw_sampling *sampling);

/* Reads all pages into sampling->times. The sample that closes a window leaves nothing for later.
 */
void pw_socket_ranks_read(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                          bool closes_window);

/* Does the rest of a sample. With many ranks, that is left for the next if the lock is taken.
 * `focus` gets what the ranks in focus have used. Its counts are NaN unless that is all of them. */
void pw_socket_ranks_measure(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                             bool closes_window, struct pw_use *focus);

/* After the sample that closes it. */
void pw_socket_ranks_close_window(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                                  struct pw_span window);
