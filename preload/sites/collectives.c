/* The bytes and partners of collectives. Numbers are the positions of arguments in C.
 *
 * An argument that the standard calls insignificant on a rank may hold anything, and is not read.
 * With MPI_IN_PLACE a call counts as if it had passed the same data in a buffer of its own.
 * Partners are those for whom the data is meant, whichever way MPI's algorithm sends it. */
#include "preload/sites/operation.h"

/* Where a call has the counts and types of one direction. */
struct blocks {
    int count_at, type_at;
    bool has_counts, has_types; /* an array, with one for each peer */
};

#define EQUAL(count_at) ((struct blocks){count_at, (count_at) + 1})
#define VARYING(count_at, type_at) ((struct blocks){count_at, type_at, true})
#define TYPED(count_at) ((struct blocks){count_at, (count_at) + 2, true, true})

/* A rank's part in a rooted collective. On an intercommunicator it has one of these at most. */
struct role {
    bool is_root, is_member;
    int32_t root;
};

PW_INLINE bool join(struct pw_operation *op, int communicator_at)
{
    if (!pw_use_group(op, communicator_at, PW_COMMUNICATOR))
        return false;
    pw_set_collective(op, PW_NOBODY);
    return true;
}

/* The communicator follows the root. */
static struct role join_root(struct pw_operation *op, int root_at)
{
    if (!pw_use_group(op, root_at + 1, PW_COMMUNICATOR))
        return (struct role){0};
    struct pw_mpi_group *group = op->group;
    int root = pw_int(op, root_at);
    struct role role = {root == (group->is_inter ? pw_abi.root : group->rank), root >= 0,
                        root >= 0 ? pw_world_rank(group, root) : PW_NOBODY};
    pw_set_collective(op, role.root);
    return role;
}

PW_INLINE bool is_in_place(const struct pw_operation *op, int at)
{
    return op->words[at] == pw_abi.in_place;
}

PW_INLINE uint64_t block_bytes(const struct pw_operation *op, struct blocks blocks, int index)
{
    int64_t count = blocks.has_counts ? pw_count_in(op, blocks.count_at, index)
                                      : pw_count_at(op, blocks.count_at);
    pw_word types = op->words[blocks.type_at];
    if (count <= 0)
        return 0;
    return pw_bytes_of(op, count, blocks.has_types ? pw_handle_at(types, (size_t)index) : types);
}

static uint64_t total_bytes(const struct pw_operation *op, struct blocks blocks, int count)
{
    if (!blocks.has_counts)
        return (uint64_t)count * block_bytes(op, blocks, 0);
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += blocks.has_types ? block_bytes(op, blocks, i)
                                : (uint64_t)pw_count_in(op, blocks.count_at, i);
    return blocks.has_types ? sum : pw_bytes_of(op, (int64_t)sum, op->words[blocks.type_at]);
}

PW_INLINE void send_to_all(const struct pw_operation *op, uint64_t bytes)
{
    const struct pw_peer_ranges *ranges =
        atomic_load_explicit(&op->group->ranges, memory_order_acquire);
    if (bytes == 0 || (PW_UNLIKELY(!ranges) && !(ranges = pw_peer_ranges_of(op->group))))
        return;
    for (int i = 0; i < ranges->count; i++)
        pw_add_flow(op, (struct pw_flow){ranges->each[i], PW_COLLECTIVE_TO, bytes});
}

static void send_to(const struct pw_operation *op, int peer, uint64_t bytes)
{
    if (bytes > 0)
        pw_add_flow_to(op, pw_world_rank(op->group, peer), PW_COLLECTIVE_TO, bytes);
}

/* A block to each peer. Returns their sum. */
static uint64_t distribute(const struct pw_operation *op, struct blocks blocks)
{
    if (!blocks.has_counts) {
        uint64_t bytes = block_bytes(op, blocks, 0);
        send_to_all(op, bytes);
        return bytes * (uint64_t)op->group->peer_count;
    }
    uint64_t sum = 0;
    for (int peer = 0; peer < op->group->peer_count; peer++) {
        uint64_t bytes = block_bytes(op, blocks, peer);
        send_to(op, peer, bytes);
        sum += bytes;
    }
    return sum;
}

PW_DEFINE_COUNTER(barrier)
{
    join(op, 0);
}

PW_DEFINE_COUNTER(bcast)
{
    struct role role = join_root(op, 3);
    if (role.is_root) {
        uint64_t bytes = pw_bytes_at(op, 1);
        send_to_all(op, bytes);
        pw_set_sent(op, bytes, 0);
    } else if (role.is_member) {
        pw_set_received(op, pw_bytes_at(op, 1));
    }
}

static void send_to_root(const struct pw_operation *op, struct role role, uint64_t sent_bytes,
                         uint64_t received_bytes)
{
    if (sent_bytes > 0)
        pw_add_flow_to(op, role.root, PW_COLLECTIVE_TO, sent_bytes);
    if (role.is_root || role.is_member)
        pw_set_volume(op, (struct pw_volume){sent_bytes, received_bytes, role.is_member});
}

static void gather(struct pw_operation *op, struct blocks received, int root_at)
{
    struct role role = join_root(op, root_at);
    uint64_t sent_bytes = 0;
    if (role.is_member)
        sent_bytes = role.is_root && is_in_place(op, 0) ? block_bytes(op, received, op->group->rank)
                                                        : pw_bytes_at(op, 1);
    send_to_root(op, role, sent_bytes,
                 role.is_root ? total_bytes(op, received, op->group->peer_count) : 0);
}

PW_DEFINE_COUNTER(gather)
{
    gather(op, EQUAL(4), 6);
}

PW_DEFINE_COUNTER(gatherv)
{
    gather(op, VARYING(4, 6), 7);
}

PW_DEFINE_COUNTER(reduce)
{
    struct role role = join_root(op, 5);
    uint64_t bytes = role.is_root || role.is_member ? pw_bytes_at(op, 2) : 0;
    send_to_root(op, role, role.is_member ? bytes : 0, role.is_root ? bytes : 0);
}

/* The receiving buffer, its count and its type come before the root. */
static void scatter(struct pw_operation *op, struct blocks sent, int root_at)
{
    struct role role = join_root(op, root_at);
    uint64_t received_bytes = 0;
    if (role.is_member)
        received_bytes = role.is_root && is_in_place(op, root_at - 3)
                             ? block_bytes(op, sent, op->group->rank)
                             : pw_bytes_at(op, root_at - 2);
    if (role.is_root)
        pw_set_sent(op, distribute(op, sent), received_bytes);
    else if (role.is_member)
        pw_set_received(op, received_bytes);
}

PW_DEFINE_COUNTER(scatter)
{
    scatter(op, EQUAL(1), 6);
}

PW_DEFINE_COUNTER(scatterv)
{
    scatter(op, VARYING(1, 3), 7);
}

static void allgather(struct pw_operation *op, struct blocks received)
{
    if (!join(op, received.type_at + 1))
        return;
    uint64_t bytes =
        is_in_place(op, 0) ? block_bytes(op, received, op->group->rank) : pw_bytes_at(op, 1);
    send_to_all(op, bytes);
    pw_set_sent(op, bytes, total_bytes(op, received, op->group->peer_count));
}

PW_DEFINE_COUNTER(allgather)
{
    allgather(op, EQUAL(4));
}

PW_DEFINE_COUNTER(allgatherv)
{
    allgather(op, VARYING(4, 6));
}

static void alltoall(struct pw_operation *op, struct blocks sent, struct blocks received)
{
    if (join(op, received.type_at + 1))
        pw_set_sent(op, distribute(op, is_in_place(op, 0) ? received : sent),
                    total_bytes(op, received, op->group->peer_count));
}

PW_DEFINE_COUNTER(alltoall)
{
    alltoall(op, EQUAL(1), EQUAL(4));
}

PW_DEFINE_COUNTER(alltoallv)
{
    alltoall(op, VARYING(1, 3), VARYING(5, 7));
}

PW_DEFINE_COUNTER(alltoallw)
{
    alltoall(op, TYPED(1), TYPED(5));
}

PW_DEFINE_COUNTER(allreduce)
{
    if (!join(op, 5))
        return;
    uint64_t bytes = pw_bytes_at(op, 2);
    send_to_all(op, bytes);
    pw_set_sent(op, bytes, bytes);
}

/* Its data is meant for the later ranks. */
PW_DEFINE_COUNTER(scan)
{
    if (!join(op, 5))
        return;
    uint64_t bytes = pw_bytes_at(op, 2);
    const struct pw_peer_ranges *ranges = bytes ? pw_peer_ranges_of(op->group) : NULL;
    for (int i = 0, earlier = op->group->rank + 1; ranges && i < ranges->count; i++) {
        struct pw_rank_range later = ranges->each[i];
        if (earlier > 0)
            later = (struct pw_rank_range){later.first + earlier * later.stride, later.stride,
                                           later.count - earlier};
        if (later.count > 0)
            pw_add_flow(op, (struct pw_flow){later, PW_COLLECTIVE_TO, bytes});
        earlier -= ranges->each[i].count;
    }
    pw_set_sent(op, bytes, bytes);
}

/* Its counts are those of the caller's own group, so the other group's shares are unknown. */
static void reduce_scatter(struct pw_operation *op, struct blocks blocks)
{
    if (!join(op, 5))
        return;
    const struct pw_mpi_group *group = op->group;
    uint64_t bytes =
        group->is_inter ? total_bytes(op, blocks, group->size) : distribute(op, blocks);
    if (group->is_inter && bytes > 0)
        pw_add_flow_to(op, PW_UNKNOWN_RANK, PW_COLLECTIVE_TO, bytes);
    pw_set_sent(op, bytes, block_bytes(op, blocks, group->rank));
}

PW_DEFINE_COUNTER(reduce_scatter)
{
    reduce_scatter(op, VARYING(2, 3));
}

PW_DEFINE_COUNTER(reduce_scatter_block)
{
    reduce_scatter(op, EQUAL(2));
}

/* Neighbours are named one by one, so their data counts with that of point-to-point calls. */
static void meet_neighbours(struct pw_operation *op, struct blocks sent, struct blocks received,
                            bool is_one_block)
{
    const struct pw_neighbours *all =
        join(op, received.type_at + 1) ? pw_neighbours_of(op->group) : NULL;
    if (!all)
        return;
    uint64_t sent_bytes = 0, received_bytes = 0;
    for (int i = 0; i < all->source_count; i++)
        received_bytes += all->ranks[i] < 0 ? 0 : block_bytes(op, received, i);
    for (int i = 0; i < all->destination_count; i++) {
        int peer = all->ranks[all->source_count + i];
        uint64_t bytes = peer < 0 ? 0 : block_bytes(op, sent, i);
        if (bytes == 0)
            continue;
        pw_add_flow_to(op, pw_world_rank(op->group, peer), PW_SENT_TO, bytes);
        sent_bytes = is_one_block ? bytes : sent_bytes + bytes;
    }
    pw_set_sent(op, sent_bytes, received_bytes);
}

PW_DEFINE_COUNTER(neighbor_allgather)
{
    meet_neighbours(op, EQUAL(1), EQUAL(4), true);
}

PW_DEFINE_COUNTER(neighbor_allgatherv)
{
    meet_neighbours(op, EQUAL(1), VARYING(4, 6), true);
}

PW_DEFINE_COUNTER(neighbor_alltoall)
{
    meet_neighbours(op, EQUAL(1), EQUAL(4), false);
}

PW_DEFINE_COUNTER(neighbor_alltoallv)
{
    meet_neighbours(op, VARYING(1, 3), VARYING(5, 7), false);
}

PW_DEFINE_COUNTER(neighbor_alltoallw)
{
    meet_neighbours(op, TYPED(1), TYPED(5), false);
}
