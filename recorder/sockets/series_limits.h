/* series_limits.h - the room that each series gets, so that a full node needs little more memory
 * than a half-empty one. What a rank's own series lose, the other ranks of the node make up for. */
#pragma once

#include "format/record/record.h"

/* The fit wants some 1,500 samples, and a rank has two or three phases in each. A socket with few
 * ranks can afford more. */
static inline struct pw_reservoir_limits pw_socket_intervals_limits(size_t socket_ranks)
{
    enum { BYTES_PER_RANK = 42 << 10, MOST_BYTES = 16 << 20, FULL_SOCKET = 64 };
    struct pw_reservoir_limits limits = pw_socket_reservoir_limits;
    if (socket_ranks >= FULL_SOCKET)
        limits.bytes = MIN(socket_ranks * BYTES_PER_RANK, MOST_BYTES);
    return limits;
}

/* The CPU time of a phase is learnt from all ranks together, and these are some 10,000 samples. */
static inline struct pw_reservoir_limits pw_rank_intervals_limits(const struct pw_node *node)
{
    enum { BYTES_OF_NODE = 1 << 20, LEAST_BYTES = 8 << 10 };
    struct pw_reservoir_limits limits = pw_rank_reservoir_limits;
    limits.bytes =
        CLAMP(BYTES_OF_NODE / (size_t)MAX(node->local_rank_count, 1), LEAST_BYTES, limits.bytes);
    return limits;
}

/* A phase that a bin does not name keeps its time and its watts, and loses only its place in the
 * run. */
static inline struct pw_timeline_limits pw_rank_bins_limits(const struct pw_node *node)
{
    enum { TIMES_OF_NODE = 1024, LEAST_TIMES = 7 };
    struct pw_timeline_limits limits = pw_rank_timeline_limits;
    int times = TIMES_OF_NODE / MAX(node->local_rank_count, 1) - 1; /* one is for the rest */
    limits.times_per_bin = CLAMP(times, LEAST_TIMES, limits.times_per_bin);
    return limits;
}
