/* socket_ranks.h - the ranks of one socket, and what is read of them when.
 *
 * A rank's CPU clock and counters take system calls, which may also interrupt it. Few ranks can
 * afford them at every sample. Of many, only a few are in focus, and these change with each window.
 * The others are measured when a window closes. */
#pragma once

#include "common/hot.h"
#include "recorder/sockets/rank_sampler.h"

enum { PW_FEW_RANKS = 8 };

/* Starts as zero. */
struct pw_socket_ranks {
    struct pw_rank_sampler **each; /* those that have run here, until their last window closes */
    size_t count;

    bool has_changed; /* since the last sample was worked out */
    bool has_several_pages, is_all_in_focus;
    bool has_gpu_user_by_totals; /* its page has no histories */
    unsigned seen_changes;
    size_t focused[PW_FEW_RANKS], focus_count; /* which of `each`, in order */
    int64_t totalled_ns, drained_ns, all_due_ns;
    int64_t drain_cpu_ns;             /* that taking in their calls has lately cost */
    struct pw_rank_reading *readings; /* of the ranks in focus, for samples not yet worked out */
    size_t reading_count, reading_capacity;

    GArray *is_followed; /* bool, by rank index */
    size_t window_count, focus_turn, placement_turn;
    struct pw_gains gains;
};

/* What has been read of them for one sample. */
struct pw_ranks_sample {
    size_t first_page_gain, first_reading;
    bool closes_window, has_readings;
};

static inline bool pw_socket_ranks_must_follow(const struct pw_socket_ranks *ranks,
                                               const struct pw_sampling *sampling)
{
    return ranks->seen_changes != sampling->recording->changes;
}

/* Takes note of ranks and pages that have come or gone. All samples must have been worked out. */
void pw_socket_ranks_follow(struct pw_socket_ranks *ranks, struct pw_sampling *sampling);

/* Needs no lock. The sample that closes a window leaves nothing in the pages for later. */
struct pw_ranks_sample pw_socket_ranks_read_pages(struct pw_socket_ranks *ranks,
                                                  struct pw_sampling *sampling, bool closes_window);

/* Reads the ranks in focus, and does what else cannot wait. With many ranks, that is left for the
 * next sample if the lock is taken. */
void pw_socket_ranks_read_rest(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                               struct pw_ranks_sample *sample);

/* Whether the samples that have been read may wait for another before they are worked out. */
bool pw_socket_ranks_can_wait(const struct pw_socket_ranks *ranks,
                              const struct pw_sampling *sampling);

void pw_socket_ranks_begin_batch(const struct pw_socket_ranks *ranks);

/* For each sample in turn, with its moment in sampling->now: fills sampling->times. `focus` gets
 * what the ranks in focus have used. Its counts are NaN unless that is all of them. */
void pw_socket_ranks_work_out(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                              const struct pw_ranks_sample *sample, struct pw_use *focus);

/* After the last of those. */
void pw_socket_ranks_end_batch(struct pw_socket_ranks *ranks, struct pw_sampling *sampling);

/* Whether a sensor will go by their time in each phase before a sample that is wait_ns away. */
bool pw_socket_ranks_are_totals_due(const struct pw_socket_ranks *ranks,
                                    const struct pw_sampling *sampling, int64_t wait_ns);

/* Brings that time up to the last sample that has been worked out, unless the lock is taken. */
void pw_socket_ranks_keep_totals(struct pw_socket_ranks *ranks, struct pw_sampling *sampling);

/* After the sample that closes it. */
void pw_socket_ranks_close_window(struct pw_socket_ranks *ranks, struct pw_sampling *sampling,
                                  struct pw_span window);

void pw_socket_ranks_list_hot_lines(const struct pw_socket_ranks *ranks, struct pw_hot_lines *hot);
