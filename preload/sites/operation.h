/* operation.h - what the counters of traffic.h are written with.
 *
 * A counter says whom an operation is with, what flows to whom, and last its volume. That goes to
 * the page at once or, for a persistent request, each time that the request is started. */
#pragma once

#include "preload/sites/requests.h"
#include "preload/sites/traffic.h"

struct pw_operation {
    struct pw_thread *thread;
    struct pw_call_site *site;
    const pw_word *words;
    struct pw_form form;
    uint64_t epoch; /* of handles, before any was looked at */
    struct pw_tallied *tallied;
    struct pw_mpi_group *group;
    struct pw_persistent *persistent; /* NULL for any other; else nothing is tallied */
};

/* Defines pw_count_SHAPE, whose body follows. The case of a persistent request is compiled apart,
 * so that the others do not pay for it. */
#define PW_DEFINE_COUNTER(shape)                                                                 \
    PW_INLINE void describe_##shape(struct pw_operation *op);                                    \
    static PW_COLD void keep_##shape(struct pw_thread *thread, const pw_word *words,             \
                                     struct pw_form form)                                        \
    {                                                                                            \
        struct pw_operation op = {thread, thread->site, words, form, pw_handle_epoch};           \
        if ((op.persistent = pw_persistent_create(pw_handle_at(words[form.word_count - 1], 0)))) \
            describe_##shape(&op);                                                               \
    }                                                                                            \
    void pw_count_##shape(struct pw_thread *thread, const pw_word *words, struct pw_form form)   \
    {                                                                                            \
        if (PW_UNLIKELY(form.mode == PW_PERSISTENT)) {                                           \
            keep_##shape(thread, words, form);                                                   \
            return;                                                                              \
        }                                                                                        \
        struct pw_tallied tallied = {0};                                                         \
        struct pw_operation op = {thread, thread->site, words, form, pw_handle_epoch, &tallied}; \
        describe_##shape(&op);                                                                   \
        pw_conclude(&op, pw_layout_of(PW_SHAPE_##shape, form));                                  \
    }                                                                                            \
    PW_INLINE void describe_##shape(struct pw_operation *op)

PW_INLINE void pw_conclude(const struct pw_operation *op, struct pw_layout layout)
{
    if (layout.deciding && op->group && op->tallied->flow_count <= 1)
        pw_keep_shortcuts(op->thread->sites, op->site, op->words, layout, op->tallied, op->epoch);
    else
        op->site->repeat.epoch = 0;
}

struct pw_mpi_group *pw_learn_group(struct pw_call_site *site, pw_word handle,
                                    enum pw_group_kind kind);
uint64_t pw_learn_type(struct pw_known_type *known, pw_word type, uint64_t epoch);

PW_INLINE int pw_int(const struct pw_operation *op, int at)
{
    return (int)op->words[at];
}

PW_INLINE int64_t pw_count_at(const struct pw_operation *op, int at)
{
    return op->form.is_large ? (int64_t)op->words[at] : pw_int(op, at);
}

PW_INLINE int64_t pw_count_in(const struct pw_operation *op, int array_at, int index)
{
    return op->form.is_large ? ((const int64_t *)op->words[array_at])[index]
                             : ((const int *)op->words[array_at])[index];
}

/* With no elements, the type may be anything. */
PW_INLINE uint64_t pw_bytes_of(const struct pw_operation *op, int64_t count, pw_word type)
{
    struct pw_known_type *known = &op->thread->sites->types[pw_slot_of(type, PW_KNOWN_TYPE_BITS)];
    if (count <= 0)
        return 0;
    bool is_known = known->handle == type && known->epoch == op->epoch;
    return (uint64_t)count *
           (PW_LIKELY(is_known) ? known->size : pw_learn_type(known, type, op->epoch));
}

/* Of the count at that position, and the type that follows it. */
PW_INLINE uint64_t pw_bytes_at(const struct pw_operation *op, int at)
{
    return pw_bytes_of(op, pw_count_at(op, at), op->words[at + 1]);
}

/* Sets op->group. False without memory. */
PW_INLINE bool pw_use_group(struct pw_operation *op, int at, enum pw_group_kind kind)
{
    const struct pw_call_site *site = op->site;
    bool is_known = site->handle == op->words[at] &&
                    site->epoch == atomic_load_explicit(&pw_group_epoch, memory_order_relaxed);
    op->group = PW_LIKELY(is_known) ? site->group : pw_learn_group(op->site, op->words[at], kind);
    return PW_LIKELY(is_known) || op->group;
}

PW_INLINE void pw_set_peers(const struct pw_operation *op, struct pw_peers peers)
{
    op->site->peers = peers;
    if (op->persistent)
        op->persistent->peers = peers;
    else if (op->form.mode == PW_REQUEST)
        pw_note_request(op->thread->sites, op->thread->outermost->words[op->form.word_count - 1],
                        peers);
}

PW_INLINE void pw_set_collective(const struct pw_operation *op, int32_t root)
{
    pw_set_peers(op, (struct pw_peers){root, PW_NOBODY, op->group->id, true});
}

PW_INLINE void pw_add_flow(const struct pw_operation *op, struct pw_flow flow)
{
    if (op->persistent) {
        pw_persistent_add_flow(op->persistent, flow);
        return;
    }
    op->tallied->flow_count++;
    op->tallied->flow = flow;
    op->tallied->partner_row = pw_tally_flow(op->thread->sites, op->site, flow);
}

PW_INLINE void pw_add_flow_to(const struct pw_operation *op, int32_t world_rank,
                              enum pw_partner_kind kind, uint64_t bytes)
{
    pw_add_flow(op, (struct pw_flow){{world_rank, 1, 1}, kind, bytes});
}

PW_INLINE void pw_set_volume(const struct pw_operation *op, struct pw_volume volume)
{
    if (op->persistent) {
        op->persistent->volume = volume;
        op->persistent->has_volume = true;
    } else {
        op->tallied->size = pw_tally_volume(op->thread->sites, op->site, volume);
        op->tallied->volume = volume;
    }
}

PW_INLINE void pw_set_sent(const struct pw_operation *op, uint64_t bytes, uint64_t received_bytes)
{
    pw_set_volume(op, (struct pw_volume){bytes, received_bytes, true});
}

PW_INLINE void pw_set_received(const struct pw_operation *op, uint64_t bytes)
{
    pw_set_volume(op, (struct pw_volume){0, bytes, false});
}
