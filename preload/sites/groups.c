#include "preload/sites/groups.h"

#include "common/hash.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    ID_SAMPLES = 16,
    RANGE_SAMPLES = 64,
    BATCH = 64,
    /* Open MPI searches the world for each rank that it translates. */
    MOST_SEARCH_STEPS = 1 << 22,
};

_Atomic uint64_t pw_group_epoch = 1;
void (*pw_on_new_group)(uint32_t id);

static struct pw_handle_table groups;
static _Thread_local bool has_added_group;

/* The caller frees it. */
static bool ask_members(const struct pw_mpi_group *group, bool of_peers, pw_word *members)
{
    static const enum pw_query queries[] = {[PW_COMMUNICATOR] = PW_ASK_Comm_group,
                                            [PW_WINDOW] = PW_ASK_Win_get_group,
                                            [PW_FILE] = PW_ASK_File_get_group};
    *members = 0;
    return pw_ask(group->is_inter && of_peers ? PW_ASK_Comm_remote_group : queries[group->kind],
                  (const pw_word[7]){group->entry.handle, (pw_word)members});
}

static void translate(const struct pw_mpi_group *group, bool of_peers, int count, const int *ranks,
                      int *world_ranks)
{
    pw_word members, world;
    int saved = errno;
    bool is_known = false;
    if (ask_members(group, of_peers, &members)) {
        if (pw_ask_world_group(&world)) {
            for (int i = 0; members == world && i < count; i++)
                world_ranks[i] = ranks[i];
            is_known = members == world || PW_ASK(Group_translate_ranks, members, (pw_word)count,
                                                  (pw_word)ranks, world, (pw_word)world_ranks);
            PW_ASK(Group_free, (pw_word)&world);
        }
        PW_ASK(Group_free, (pw_word)&members);
    }
    for (int i = 0; i < count; i++)
        world_ranks[i] = is_known && world_ranks[i] >= 0 ? world_ranks[i] : PW_UNKNOWN_RANK;
    errno = saved;
}

int32_t pw_group_translate(struct pw_mpi_group *group, int peer)
{
    int world_rank;
    translate(group, true, 1, &peer, &world_rank);
    group->world_ranks[peer] = 2 + world_rank;
    return world_rank;
}

/* Spreads at most `most` ranks over a group, from its first to its last. Returns how many. */
static int spread(int size, int most, int *ranks)
{
    int count = MIN(size, most);
    for (int i = 0; i < count; i++)
        ranks[i] = (int)((int64_t)i * (size - 1) / MAX(count - 1, 1));
    return count;
}

static uint64_t hash_members(const struct pw_mpi_group *group, bool of_peers, int size)
{
    int ranks[ID_SAMPLES] = {0}, world_ranks[ID_SAMPLES], count = spread(size, ID_SAMPLES, ranks);
    uint64_t hash = (uint64_t)size;
    translate(group, of_peers, count, ranks, world_ranks);
    for (int i = 0; i < count; i++)
        hash = pw_hash_number(hash << 24 ^ hash >> 40 ^ (uint32_t)world_ranks[i]);
    return hash;
}

static uint32_t id_of(const struct pw_mpi_group *group)
{
    if (!group->is_inter && group->peer_count == pw_world_size())
        return PW_WORLD_ID;
    uint64_t hash = hash_members(group, true, group->peer_count) +
                    (group->is_inter ? hash_members(group, false, group->size) : 0);
    return MAX((uint32_t)hash, PW_WORLD_ID + 1);
}

static struct pw_mpi_group *create(pw_word handle, enum pw_group_kind kind)
{
    struct pw_mpi_group facts = {{handle}, kind};
    int is_inter = 0;
    pw_word peers;
    if (kind == PW_COMMUNICATOR && !(PW_ASK(Comm_test_inter, handle, (pw_word)&is_inter) &&
                                     PW_ASK(Comm_rank, handle, (pw_word)&facts.rank) &&
                                     PW_ASK(Comm_size, handle, (pw_word)&facts.size)))
        return NULL;
    facts.is_inter = is_inter;
    if (!ask_members(&facts, true, &peers))
        return NULL;
    PW_ASK(Group_size, peers, (pw_word)&facts.peer_count);
    PW_ASK(Group_free, (pw_word)&peers);
    facts.id = id_of(&facts);
    struct pw_mpi_group *group =
        calloc(1, sizeof *group + (size_t)facts.peer_count * sizeof *group->world_ranks);
    if (group)
        *group = facts;
    return group;
}

struct pw_mpi_group *pw_group_of(pw_word handle, enum pw_group_kind kind)
{
    struct pw_mpi_group *group = pw_handle_find(&groups, handle);
    if (group)
        return group;
    int saved = errno;
    struct pw_mpi_group *fresh = create(handle, kind);
    group = fresh ? pw_handle_add(&groups, &fresh->entry) : NULL;
    has_added_group = true;
    if (group != fresh)
        free(fresh);
    else if (group && pw_on_new_group)
        pw_on_new_group(group->id);
    errno = saved;
    return group;
}

void pw_group_forget(pw_word handle)
{
    struct pw_mpi_group *group = pw_handle_take(&groups, handle);
    has_added_group = false;
    if (!group)
        return;
    pw_group_epoch++;
    pw_handle_epoch++;
    free(group->ranges);
    free(group->neighbours);
    free(group);
}

/* An attribute's callback may have used the handle meanwhile. If none has, it is left alone, since
 * another thread may already have been given the same one. */
void pw_group_forget_again(pw_word handle)
{
    if (has_added_group)
        pw_group_forget(handle);
}

static bool extend(struct pw_peer_ranges *ranges, int32_t world_rank)
{
    struct pw_rank_range *last = &ranges->each[MAX(ranges->count - 1, 0)];
    if (last->count == 1)
        last->stride = world_rank - last->first;
    if (last->count > 0 && world_rank == last->first + (int64_t)last->stride * last->count)
        last->count++;
    else if (ranges->count < PW_MOST_RANGES)
        ranges->each[ranges->count++] = (struct pw_rank_range){world_rank, 1, 1};
    else
        return false;
    return world_rank != PW_UNKNOWN_RANK;
}

static bool list_ranges(struct pw_mpi_group *group, struct pw_peer_ranges *ranges)
{
    int ranks[BATCH], world_ranks[BATCH];
    for (int first = 0; first < group->peer_count; first += BATCH) {
        int count = MIN(group->peer_count - first, BATCH);
        for (int i = 0; i < count; i++)
            ranks[i] = first + i;
        translate(group, true, count, ranks, world_ranks);
        for (int i = 0; i < count; i++)
            if (!extend(ranges, world_ranks[i]))
                return false;
    }
    return true;
}

/* A large group is taken to be one range if a sample of it is. */
static bool guess_range(struct pw_mpi_group *group, struct pw_peer_ranges *ranges)
{
    int ranks[RANGE_SAMPLES] = {0}, world_ranks[RANGE_SAMPLES] = {0};
    int count = spread(group->peer_count, RANGE_SAMPLES, ranks);
    translate(group, true, count, ranks, world_ranks);
    int32_t first = world_ranks[0], stride = pw_world_rank(group, 1) - first;
    for (int i = 0; i < count; i++)
        if (world_ranks[i] < 0 || world_ranks[i] != first + (int64_t)stride * ranks[i])
            return false;
    *ranges = (struct pw_peer_ranges){1, {{first, stride, group->peer_count}}};
    return true;
}

/* Returns what the slot then holds. */
static void *publish(void *_Atomic *slot, void *fresh)
{
    void *earlier = NULL;
    if (atomic_compare_exchange_strong(slot, &earlier, fresh))
        return fresh;
    free(fresh);
    return earlier;
}

const struct pw_peer_ranges *pw_peer_ranges_of(struct pw_mpi_group *group)
{
    struct pw_peer_ranges *ranges = atomic_load_explicit(&group->ranges, memory_order_acquire);
    if (ranges || !(ranges = calloc(1, sizeof *ranges)))
        return ranges;
    bool is_large = group->peer_count > RANGE_SAMPLES &&
                    (int64_t)group->peer_count * pw_world_size() > MOST_SEARCH_STEPS;
    if (!(is_large ? guess_range(group, ranges) : list_ranges(group, ranges)))
        *ranges = (struct pw_peer_ranges){1, {{PW_UNKNOWN_RANK, 0, group->peer_count}}};
    return publish((void *_Atomic *)&group->ranges, ranges);
}

/* With room for as many weights after the ranks. */
static struct pw_neighbours *create_neighbours(int source_count, int destination_count)
{
    size_t count = (size_t)source_count + (size_t)destination_count;
    struct pw_neighbours *neighbours = calloc(1, sizeof *neighbours + 2 * count * sizeof(int));
    if (neighbours)
        *neighbours = (struct pw_neighbours){source_count, destination_count};
    return neighbours;
}

static struct pw_neighbours *ask_cartesian(pw_word handle)
{
    int count = 0;
    PW_ASK(Cartdim_get, handle, (pw_word)&count);
    struct pw_neighbours *neighbours = create_neighbours(2 * count, 2 * count);
    for (size_t i = 0; neighbours && i < 2 * (size_t)count; i++)
        PW_ASK(Cart_shift, handle, i % (size_t)count, 1, (pw_word)&neighbours->ranks[2 * i],
               (pw_word)&neighbours->ranks[2 * i + 1]);
    return neighbours;
}

static struct pw_neighbours *ask_graph(pw_word handle, int rank)
{
    int count = 0;
    PW_ASK(Graph_neighbors_count, handle, (pw_word)rank, (pw_word)&count);
    struct pw_neighbours *neighbours = create_neighbours(count, count);
    for (int at = 0; neighbours && at < 2 * count; at += count)
        PW_ASK(Graph_neighbors, handle, (pw_word)rank, (pw_word)count,
               (pw_word)&neighbours->ranks[at]);
    return neighbours;
}

static struct pw_neighbours *ask_distributed_graph(pw_word handle)
{
    int in = 0, out = 0, is_weighted;
    PW_ASK(Dist_graph_neighbors_count, handle, (pw_word)&in, (pw_word)&out, (pw_word)&is_weighted);
    struct pw_neighbours *neighbours = create_neighbours(in, out);
    if (neighbours && in + out > 0) {
        int *ranks = neighbours->ranks, *weights = ranks + in + out;
        PW_ASK(Dist_graph_neighbors, handle, (pw_word)in, (pw_word)ranks, (pw_word)weights,
               (pw_word)out, (pw_word)(ranks + in), (pw_word)(weights + in));
    }
    return neighbours;
}

const struct pw_neighbours *pw_neighbours_of(struct pw_mpi_group *group)
{
    struct pw_neighbours *found = atomic_load_explicit(&group->neighbours, memory_order_acquire);
    pw_word handle = group->entry.handle;
    int topology;
    if (found || !PW_ASK(Topo_test, handle, (pw_word)&topology) || topology < 0)
        return found;
    found = topology == pw_abi.cartesian ? ask_cartesian(handle)
            : topology == pw_abi.graph   ? ask_graph(handle, group->rank)
                                         : ask_distributed_graph(handle);
    return publish((void *_Atomic *)&group->neighbours, found);
}
