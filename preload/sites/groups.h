/* groups.h - who is in a communicator, window or file, in world ranks.
 *
 * Translating a rank can take as long as the job is large, so each is translated when it is first
 * needed. Any thread may use a group until its handle is freed. */
#pragma once

#include "format/live/sites.h"
#include "preload/sites/handle_table.h"

enum pw_group_kind { PW_COMMUNICATOR, PW_WINDOW, PW_FILE };
enum { PW_WORLD_ID = 1, PW_MOST_RANGES = 8 };

/* All of a group's peers. Too many ranges become one of PW_UNKNOWN_RANK. */
struct pw_peer_ranges {
    int count;
    struct pw_rank_range each[PW_MOST_RANGES];
};

/* In the order of a neighbourhood collective's buffers. A missing neighbour is negative. */
struct pw_neighbours {
    int source_count, destination_count;
    int ranks[]; /* the sources, and then the destinations */
};

struct pw_mpi_group {
    struct pw_handle_entry entry;
    enum pw_group_kind kind;
    uint32_t id;    /* the same in every member; PW_WORLD_ID if all ranks are members */
    int rank, size; /* in the caller's own group; only of a communicator */
    int peer_count; /* the ranks that calls can name: of an intercommunicator, the remote ones */
    bool is_inter;
    struct pw_peer_ranges *_Atomic ranges;
    struct pw_neighbours *_Atomic neighbours;
    _Atomic int32_t world_ranks[]; /* by peer: 2 + its world rank, or 0 until it is needed */
};

/* Changes whenever a group is forgotten. Never 0. */
extern _Atomic uint64_t pw_group_epoch __attribute__((visibility("hidden")));

/* If it is set, it is told the id of each new group, by the thread that has first used that. */
extern void (*pw_on_new_group)(uint32_t id);

/* The handle must be valid. NULL without memory. */
struct pw_mpi_group *pw_group_of(pw_word handle, enum pw_group_kind kind);

/* Around the call that frees a handle, which may be invalid. */
void pw_group_forget(pw_word handle);
void pw_group_forget_again(pw_word handle);

int32_t pw_group_translate(struct pw_mpi_group *group, int peer);

/* PW_UNKNOWN_RANK for a process of another launch. */
static inline int32_t pw_world_rank(struct pw_mpi_group *group, int peer)
{
    if ((unsigned)peer >= (unsigned)group->peer_count)
        return PW_UNKNOWN_RANK;
    int32_t known = atomic_load_explicit(&group->world_ranks[peer], memory_order_relaxed);
    return __builtin_expect(known, 1) ? known - 2 : pw_group_translate(group, peer);
}

/* NULL without memory. */
const struct pw_peer_ranges *pw_peer_ranges_of(struct pw_mpi_group *group);
const struct pw_neighbours *pw_neighbours_of(struct pw_mpi_group *group);
