/* socket_log.h - takes one socket's samples into the record. One thread at a time.
 *
 * A sample is first read, while the caches are cold, and then worked out into each rank's time in
 * each phase. With many ranks the second step waits for a batch of samples, so that its code and
 * data are fetched once for all of them.
 *
 * Samples are gathered into windows of 100 ms or more, since /proc/stat is too coarse and too dear
 * for less. A window becomes a row of the timelines, and its samples go to the reservoir. */
#pragma once

#include "recorder/sockets/socket_meters.h"
#include "recorder/stacks/stack_sampler.h"

struct pw_socket_log;

struct pw_socket_log *pw_socket_log_create(struct pw_recording *recording, int socket,
                                           struct pw_socket_meters *meters,
                                           struct pw_stack_sampler *stacks);

/* Call it without the recorder's lock. */
void pw_socket_log_sample(struct pw_socket_log *log, bool closes_window);

/* Before a wait: brings the ranks' totals up to date if a sensor will look at them meanwhile.
 * Returns whether it has. */
bool pw_socket_log_prepare_rest(struct pw_socket_log *log, int64_t wait_ns);

/* Whether the fit lacks samples of what has run since the last call. */
bool pw_socket_log_has_new_phases(struct pw_socket_log *log);

/* How long its window should last, at least. */
int64_t pw_socket_log_window_ns(const struct pw_socket_log *log);

/* The CPU time that has gone into the ranks' calls since the last call of this. They have an
 * allowance of their own, and would cost as much with fewer samples. */
int64_t pw_socket_log_take_drain_cpu_ns(struct pw_socket_log *log);

/* How many ranks it follows now. */
int pw_socket_log_rank_count(const struct pw_socket_log *log);

/* Where its thread disturbs them least. */
hwloc_const_bitmap_t pw_socket_log_spare_cpus(const struct pw_socket_log *log);

/* What the samples of the next window will need while the caches are cold. */
void pw_socket_log_list_hot_lines(const struct pw_socket_log *log, struct pw_hot_lines *hot);
