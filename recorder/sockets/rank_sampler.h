/* rank_sampler.h - one rank as one socket's sampler follows it.
 *
 * Each sample's gains go into the sampler's own memory. The rest needs the lock or a
 * system call, and may come more seldom. A rank that runs on several sockets has one of these on
 * each, weighted by its share there. */
#pragma once

#include "recorder/ranks/local_rank.h"
#include "recorder/sockets/rank_gains.h"

enum { PW_RANK_WIDTH = PW_RANK_EVENTS + PW_MAX_EVENTS };

/* What ranks have used on a socket. */
struct pw_use {
    double values[PW_RANK_WIDTH];
    double cycles, running_seconds; /* as counted, so that they give the frequency */
};

/* A rank's CPU clock and counters at one moment. */
struct pw_rank_reading {
    int64_t cpu_ns;
    double share; /* of its work that is on this socket from then on */
    struct pw_scaled_count counts[PW_MAX_EVENTS];
};

struct pw_rank_sampler {
    /* What each sample needs comes first. */
    struct pw_followed_page *pages;
    uint32_t page_count;
    int32_t lead_cursor; /* or -1 */
    int32_t rank_index;
    int64_t sampled_ns, end_ns; /* INT64_MAX while it lives */
    double share;               /* of the rank's work that is on this socket */
    double untold_seconds; /* in no sample yet; negative while marked time is ahead of the clock */
    float *fresh_seconds;  /* by row of the rank's phases: what is in no total yet */
    uint32_t fresh_count;
    struct pw_time_list unseen; /* by key: time that the meter had yet to show */
    struct pw_phase_name unmarked[PW_AFTER_MPI + 2]; /* by stage, and then when paused */
    enum pw_stage stage;
    bool is_paused, has_done_pages;

    bool is_in_focus; /* measured at every sample */
    struct pw_local_rank *local;
    struct pw_time_list times; /* totalled since it was last measured */
    int64_t measured_ns, cpu_ns, next_drain_ns;
    struct pw_time_list window_times;
    double window_seconds;
    struct pw_use window;
    struct pw_scaled_count counts[PW_MAX_EVENTS];
};

/* Adds the rank's times since the last sample to sampling->times, with at most phase_limit phases.
 * They are shifted to match a reading that is up to update_seconds old. False if it has ended. */
bool pw_rank_sampler_add_sample(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                                struct pw_gains *gains, size_t phase_limit);

/* All that follows needs the lock. */

/* On the rank's home socket it starts with the rank, and elsewhere after its first sample. */
struct pw_rank_sampler *pw_rank_sampler_create(struct pw_local_rank *local, int socket);
void pw_rank_sampler_destroy(struct pw_rank_sampler *sampler, struct pw_sampling *sampling);

/* Between samples: takes note of the rank's pages, and of its end. */
void pw_rank_sampler_follow(struct pw_rank_sampler *sampler, struct pw_sampling *sampling);

/* Brings the rank's time in each phase up to the last sample that was added. */
void pw_rank_sampler_keep_totals(struct pw_rank_sampler *sampler, struct pw_sampling *sampling);

/* Brings its graph of calls up to date. */
void pw_rank_sampler_drain_calls(struct pw_rank_sampler *sampler, struct pw_sampling *sampling);

void pw_rank_sampler_read(const struct pw_rank_sampler *sampler, int socket,
                          struct pw_rank_reading *reading);

/* For a reading that goes with the last sample added. Adds what the rank has used since the one
 * before to `use`, with NaN for a counter that did not run. */
void pw_rank_sampler_measure(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                             const struct pw_rank_reading *reading, struct pw_use *use);

/* Adds what has been measured since the last window to the rank's timeline. */
void pw_rank_sampler_close_window(struct pw_rank_sampler *sampler, struct pw_sampling *sampling,
                                  struct pw_span window);
