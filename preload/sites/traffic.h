/* traffic.h - reads a call's bytes and partners from its arguments, once it has succeeded.
 *
 * Only C's arguments are read. Every Fortran layer goes on to the C function, by which time it has
 * converted handles, MPI_IN_PLACE and array descriptors, and that call is seen too. */
#pragma once

#include "preload/sites/requests.h"
#include "preload/sites/shortcuts.h"

/* Each has a function pw_count_SHAPE. */
#define PW_COUNTED_SHAPES(each)                                                                    \
    each(send) each(recv) each(sendrecv) each(sendrecv_replace) each(mrecv) each(probe)            \
        each(psend) each(precv) each(start) each(startall) each(put) each(get)                     \
            each(get_accumulate) each(fetch_and_op) each(compare_and_swap) each(fence) each(read)  \
                each(read_at) each(read_all) each(read_at_all) each(write) each(write_at)          \
                    each(write_all) each(write_at_all) each(barrier) each(bcast) each(gather)      \
                        each(gatherv) each(scatter) each(scatterv) each(allgather)                 \
                            each(allgatherv) each(alltoall) each(alltoallv) each(alltoallw)        \
                                each(reduce) each(allreduce) each(reduce_scatter)                  \
                                    each(reduce_scatter_block) each(scan) each(neighbor_allgather) \
                                        each(neighbor_allgatherv) each(neighbor_alltoall)          \
                                            each(neighbor_alltoallv) each(neighbor_alltoallw)

enum pw_shape {
    PW_SHAPE_none,
    PW_SHAPE_wait,
    PW_SHAPE_waitall,
    PW_SHAPE_request_free, /* these three free the handle that their argument points to */
    PW_SHAPE_free,
    PW_SHAPE_close,
#define PW_SHAPE(name) PW_SHAPE_##name,
    PW_COUNTED_SHAPES(PW_SHAPE)
#undef PW_SHAPE
};

enum pw_mode { PW_BLOCKING, PW_REQUEST, PW_PERSISTENT };

/* What a counter needs to know beyond the shape. It fits a register. */
struct pw_form {
    uint8_t mode;
    uint8_t word_count; /* in C */
    bool is_large;      /* its counts are MPI_Count */
};

/* It is the last argument of a one-sided call, but for a request. */
static inline int pw_window_position(struct pw_form form)
{
    return form.word_count - 1 - (form.mode == PW_REQUEST);
}

/* For the thread's current site. */
typedef void pw_counter(struct pw_thread *thread, const pw_word *words, struct pw_form form);

#define PW_COUNTER(name) __attribute__((visibility("hidden"))) pw_counter pw_count_##name;
PW_COUNTED_SHAPES(PW_COUNTER)
#undef PW_COUNTER

/* Both are known to the compiler, so that a wrapper keeps only its own case. */
static pw_counter *const pw_counters[] = {
#define PW_COUNTER(name) [PW_SHAPE_##name] = pw_count_##name,
    PW_COUNTED_SHAPES(PW_COUNTER)
#undef PW_COUNTER
};

static const struct pw_signature {
    uint8_t shape, mode, word_count;
} pw_signatures[PW_CALL_COUNT] = {
#define PW_CALL(name, lower, upper, count, words, forms, shape, mode) \
    [PW_MPI_##name] = {PW_SHAPE_##shape, PW_##mode, count},
#define PW_LIFECYCLE(...)
#include "format/live/mpi_calls.def"
#undef PW_LIFECYCLE
#undef PW_CALL
};

static inline bool pw_has_traffic(enum pw_call call)
{
    return pw_signatures[call].shape > PW_SHAPE_close;
}

static inline bool pw_frees_handle(enum pw_call call)
{
    return pw_signatures[call].shape >= PW_SHAPE_request_free && !pw_has_traffic(call);
}

/* Whether the user would miss what pw_count_traffic finds. */
static inline bool pw_has_bytes(enum pw_call call)
{
    enum pw_shape shape = pw_signatures[call].shape;
    return pw_has_traffic(call) && shape != PW_SHAPE_barrier && shape != PW_SHAPE_probe &&
           shape != PW_SHAPE_fence;
}

/* These come before a call that has traffic, and after it if it has succeeded. */
PW_INLINE void pw_expect_traffic(struct pw_thread *thread, enum pw_call call, const pw_word *words)
{
    if (call == PW_MPI_Start)
        pw_requests_will_start(thread->sites, 1, words[0]);
    else if (call == PW_MPI_Startall)
        pw_requests_will_start(thread->sites, (int)words[0], words[1]);
}

/* All zero for a call whose traffic may depend on what its arguments point to. */
PW_INLINE struct pw_layout pw_layout_of(enum pw_shape shape, struct pw_form form)
{
    switch (form.mode == PW_PERSISTENT || form.is_large ? PW_SHAPE_none : shape) {
    case PW_SHAPE_barrier:
        return (struct pw_layout){1 << 0};
    case PW_SHAPE_probe:
        return (struct pw_layout){1 << 0 | 1 << 2};
    case PW_SHAPE_send:
        return (struct pw_layout){3 << 2 | 1 << 5, .sent_at = 1, .flow_at = 1};
    case PW_SHAPE_recv:
        return (struct pw_layout){3 << 2 | 1 << 5, .received_at = 1};
    case PW_SHAPE_sendrecv:
        return (struct pw_layout){3 << 2 | 3 << 7 | 1 << 10, 1, 6, 1};
    case PW_SHAPE_put:
        return (struct pw_layout){3 << 2 | 1 << pw_window_position(form), .sent_at = 1,
                                  .flow_at = 1};
    case PW_SHAPE_get:
        return (struct pw_layout){3 << 2 | 1 << pw_window_position(form), .received_at = 1,
                                  .flow_at = 1};
    case PW_SHAPE_bcast:
        return (struct pw_layout){7 << 2, 1, 1, 1};
    case PW_SHAPE_reduce:
        return (struct pw_layout){1 << 3 | 3 << 5, 2, 2, 2};
    case PW_SHAPE_allreduce:
        return (struct pw_layout){1 << 3 | 1 << 5, 2, 2, 2};
    default:
        return (struct pw_layout){0};
    }
}

PW_INLINE struct pw_layout pw_layout_of_call(enum pw_call call)
{
    struct pw_signature signature = pw_signatures[call];
    return pw_layout_of(signature.shape, (struct pw_form){signature.mode, signature.word_count});
}

/* The words of a call's frame that are read once it has begun, as bits. Of a Fortran call and of a
 * repeat, those are only the ones that say where its requests are. */
PW_INLINE unsigned pw_words_read_later(enum pw_call call, bool are_bytes_read)
{
    struct pw_signature signature = pw_signatures[call];
    struct pw_layout layout = pw_layout_of_call(call);
    unsigned request = signature.mode == PW_REQUEST ? 1U << (signature.word_count - 1) : 0;
    if (signature.shape == PW_SHAPE_wait || signature.shape == PW_SHAPE_start)
        return 1;
    if (signature.shape == PW_SHAPE_waitall || signature.shape == PW_SHAPE_startall)
        return 3;
    if (!are_bytes_read || !pw_has_traffic(call))
        return request;
    return layout.deciding ? layout.deciding | pw_count_words(layout) | request : ~0U;
}

/* For the thread's current site. It renews the site's repeat and its route. */
PW_INLINE void pw_count_afresh(struct pw_thread *thread, enum pw_call call, const pw_word *words,
                               bool is_large)
{
    struct pw_signature signature = pw_signatures[call];
    pw_counters[signature.shape](thread, words,
                                 (struct pw_form){signature.mode, signature.word_count, is_large});
}

PW_INLINE void pw_note_own_request(struct pw_thread *thread, const struct pw_frame *outermost,
                                   enum pw_call call)
{
    struct pw_signature signature = pw_signatures[call];
    if (signature.mode == PW_REQUEST)
        pw_note_request(thread->sites, outermost->words[signature.word_count - 1],
                        outermost->site->peers);
}

/* These two give the same result, but quicker if the compiler knows the call. The first is for one
 * that pw_is_repeat had found to be so before it began. */
PW_INLINE void pw_count_repeat(struct pw_thread *thread, const struct pw_frame *outermost,
                               enum pw_call call)
{
    if (pw_count_words(pw_layout_of_call(call)))
        pw_add(outermost->site->repeat.count, 1);
    pw_note_own_request(thread, outermost, call);
}

PW_INLINE void pw_count_change(struct pw_thread *thread, const struct pw_frame *outermost,
                               enum pw_call call, const pw_word *words)
{
    struct pw_layout layout = pw_layout_of_call(call);
    if (layout.deciding &&
        PW_LIKELY(pw_follow_route(thread->sites, outermost->site, words, layout))) {
        pw_note_own_request(thread, outermost, call);
        return;
    }
    pw_resume(thread, outermost);
    pw_count_afresh(thread, call, words, false);
}
