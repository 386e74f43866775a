/* series_limits.h - the room that each series gets, so that a full node needs little more memory
 * than a half-empty one. What a rank's own series lose, the other ranks of the node make up for. */
#pragma once

#include "format/record/record.h"

/* The fit wants some 1,500 samples, and a rank has three or four phases in each. */
static inline struct pw_reservoir_limits pw_socket_intervals_limits(size_t socket_ranks)
{
    enum { BYTES_PER_RANK = 64 << 10, MOST_BYTES = 16 << 20 };
    struct pw_reservoir_limits limits = pw_socket_reservoir_limits;
    limits.bytes = CLAMP(socket_ranks * BYTES_PER_RANK, limits.bytes, MOST_BYTES);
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
 * run. Arrays grow in powers of two, and the fewest times just fill one of 32 kB. */
static inline struct pw_timeline_limits pw_rank_bins_limits(const struct pw_node *node)
{
    enum { TIMES_OF_NODE = 1344, LEAST_TIMES = 9 };
    struct pw_timeline_limits limits = pw_rank_timeline_limits;
    int times = TIMES_OF_NODE / MAX(node->local_rank_count, 1) - 1; /* one is for the rest */
    limits.times_per_bin = CLAMP(times, LEAST_TIMES, limits.times_per_bin);
    return limits;
}
