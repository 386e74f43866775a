/* The bytes and partners of point-to-point calls, one-sided calls and MPI-IO. Numbers are the
 * positions of arguments in C. */
#include "preload/sites/operation.h"

/* Any negative destination is MPI_PROC_NULL, with which nothing is passed. */
PW_INLINE int32_t destination_at(struct pw_operation *op, int at)
{
    return pw_int(op, at) < 0 ? PW_NOBODY : pw_world_rank(op->group, pw_int(op, at));
}

PW_INLINE int32_t source_at(struct pw_operation *op, int at)
{
    return pw_int(op, at) == pw_abi.any_source ? PW_ANY_PARTNER : destination_at(op, at);
}

PW_INLINE void exchange(struct pw_operation *op, int32_t source, int32_t destination,
                        uint64_t received_bytes, uint64_t sent_bytes)
{
    pw_set_peers(op, (struct pw_peers){source, destination, op->group->id});
    if (destination != PW_NOBODY) {
        pw_add_flow_to(op, destination, PW_SENT_TO, sent_bytes);
        pw_set_sent(op, sent_bytes, received_bytes);
    } else if (source != PW_NOBODY) {
        pw_set_received(op, received_bytes);
    }
}

/* Of a buffer that is for that peer, if there is one. */
PW_INLINE uint64_t bytes_with(struct pw_operation *op, int32_t peer, int at)
{
    return peer == PW_NOBODY ? 0 : pw_bytes_at(op, at);
}

PW_DEFINE_COUNTER(send)
{
    if (!pw_use_group(op, 5, PW_COMMUNICATOR))
        return;
    int32_t destination = destination_at(op, 3);
    exchange(op, PW_NOBODY, destination, 0, bytes_with(op, destination, 1));
}

PW_DEFINE_COUNTER(recv)
{
    if (!pw_use_group(op, 5, PW_COMMUNICATOR))
        return;
    int32_t source = source_at(op, 3);
    exchange(op, source, PW_NOBODY, bytes_with(op, source, 1), 0);
}

PW_INLINE void send_and_receive(struct pw_operation *op, int room_at, int from_at, int group_at)
{
    if (!pw_use_group(op, group_at, PW_COMMUNICATOR))
        return;
    int32_t source = source_at(op, from_at), destination = destination_at(op, 3);
    exchange(op, source, destination, bytes_with(op, source, room_at),
             bytes_with(op, destination, 1));
}

PW_DEFINE_COUNTER(sendrecv)
{
    send_and_receive(op, 6, 8, 10);
}

PW_DEFINE_COUNTER(sendrecv_replace)
{
    send_and_receive(op, 1, 5, 7);
}

PW_DEFINE_COUNTER(mrecv)
{
    pw_set_peers(op, (struct pw_peers){PW_NOBODY, PW_NOBODY});
    pw_set_received(op, pw_bytes_at(op, 1));
}

PW_DEFINE_COUNTER(probe)
{
    if (pw_use_group(op, 2, PW_COMMUNICATOR))
        pw_set_peers(op, (struct pw_peers){source_at(op, 0), PW_NOBODY, op->group->id});
}

PW_INLINE void transfer_partitions(struct pw_operation *op, bool is_sent)
{
    if (!pw_use_group(op, 6, PW_COMMUNICATOR))
        return;
    int32_t peer = source_at(op, 4);
    int64_t count = peer == PW_NOBODY ? 0 : pw_int(op, 1) * (int64_t)op->words[2];
    uint64_t bytes = pw_bytes_of(op, count, op->words[3]);
    if (is_sent)
        exchange(op, PW_NOBODY, peer, 0, bytes);
    else
        exchange(op, peer, PW_NOBODY, bytes, 0);
}

PW_DEFINE_COUNTER(psend)
{
    transfer_partitions(op, true);
}

PW_DEFINE_COUNTER(precv)
{
    transfer_partitions(op, false);
}

void pw_count_start(struct pw_thread *thread, const pw_word *words, struct pw_form form)
{
    (void)form;
    pw_requests_have_started(thread, words[0], thread->outermost->words[0]);
}

void pw_count_startall(struct pw_thread *thread, const pw_word *words, struct pw_form form)
{
    (void)form;
    pw_requests_have_started(thread, words[1], thread->outermost->words[1]);
}

/* PW_NOBODY if nothing moves. */
PW_INLINE int32_t target_at(struct pw_operation *op, int at)
{
    int32_t target = pw_use_group(op, pw_window_position(op->form), PW_WINDOW)
                         ? destination_at(op, at)
                         : PW_NOBODY;
    pw_set_peers(op, (struct pw_peers){PW_NOBODY, PW_NOBODY}); /* the target takes no part */
    return target;
}

PW_INLINE void fetch(struct pw_operation *op, int32_t target, bool is_send, uint64_t sent_bytes,
                     uint64_t fetched_bytes)
{
    if (is_send)
        pw_add_flow_to(op, target, PW_SENT_TO, sent_bytes);
    pw_add_flow_to(op, target, PW_FETCHED_FROM, fetched_bytes);
    pw_set_volume(op, (struct pw_volume){sent_bytes, fetched_bytes, is_send});
}

PW_DEFINE_COUNTER(put)
{
    int32_t target = target_at(op, 3);
    if (target == PW_NOBODY)
        return;
    uint64_t bytes = pw_bytes_at(op, 1);
    pw_add_flow_to(op, target, PW_SENT_TO, bytes);
    pw_set_sent(op, bytes, 0);
}

PW_DEFINE_COUNTER(get)
{
    int32_t target = target_at(op, 3);
    if (target != PW_NOBODY)
        fetch(op, target, false, 0, pw_bytes_at(op, 1));
}

PW_DEFINE_COUNTER(get_accumulate)
{
    int32_t target = target_at(op, 6);
    bool is_send = !pw_is_no_op(op->words[10]);
    if (target != PW_NOBODY)
        fetch(op, target, is_send, is_send ? pw_bytes_at(op, 1) : 0, pw_bytes_at(op, 4));
}

PW_DEFINE_COUNTER(fetch_and_op)
{
    int32_t target = target_at(op, 3);
    if (target == PW_NOBODY)
        return;
    bool is_send = !pw_is_no_op(op->words[5]);
    uint64_t bytes = pw_bytes_of(op, 1, op->words[2]);
    fetch(op, target, is_send, is_send ? bytes : 0, bytes);
}

PW_DEFINE_COUNTER(compare_and_swap)
{
    int32_t target = target_at(op, 4);
    if (target == PW_NOBODY)
        return;
    uint64_t bytes = pw_bytes_of(op, 1, op->words[3]);
    fetch(op, target, true, 2 * bytes, bytes);
}

PW_DEFINE_COUNTER(fence)
{
    if (pw_use_group(op, 1, PW_WINDOW))
        pw_set_collective(op, PW_NOBODY);
}

PW_INLINE void access_file(struct pw_operation *op, bool is_write, int count_at, bool is_collective)
{
    uint64_t bytes = pw_bytes_at(op, count_at);
    if (is_collective && pw_use_group(op, 0, PW_FILE))
        pw_set_collective(op, PW_NOBODY);
    else
        pw_set_peers(op, (struct pw_peers){PW_NOBODY, PW_NOBODY});
    pw_set_volume(op, (struct pw_volume){is_write ? bytes : 0, is_write ? 0 : bytes, is_write});
}

#define FILE_COUNTER(shape, ...)      \
    PW_DEFINE_COUNTER(shape)          \
    {                                 \
        access_file(op, __VA_ARGS__); \
    }

FILE_COUNTER(read, false, 2, false)
FILE_COUNTER(read_at, false, 3, false)
FILE_COUNTER(read_all, false, 2, true)
FILE_COUNTER(read_at_all, false, 3, true)
FILE_COUNTER(write, true, 2, false)
FILE_COUNTER(write_at, true, 3, false)
FILE_COUNTER(write_all, true, 2, true)
FILE_COUNTER(write_at_all, true, 3, true)
