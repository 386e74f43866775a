/* The MPI entry points, for every MPI and language, expanded from the table of calls. */
#include "preload/mpi/calls.h"
#include "preload/mpi/entries.h"
#include "preload/regions/regions.h"
#include "preload/symbols.h"

/* clang-format off */
#define WORDS_0(each, none) none
#define WORDS_1(each, none) each(0)
#define WORDS_2(each, none) WORDS_1(each, none), each(1)
#define WORDS_3(each, none) WORDS_2(each, none), each(2)
#define WORDS_4(each, none) WORDS_3(each, none), each(3)
#define WORDS_5(each, none) WORDS_4(each, none), each(4)
#define WORDS_6(each, none) WORDS_5(each, none), each(5)
#define WORDS_7(each, none) WORDS_6(each, none), each(6)
#define WORDS_8(each, none) WORDS_7(each, none), each(7)
#define WORDS_9(each, none) WORDS_8(each, none), each(8)
#define WORDS_10(each, none) WORDS_9(each, none), each(9)
#define WORDS_11(each, none) WORDS_10(each, none), each(10)
#define WORDS_12(each, none) WORDS_11(each, none), each(11)
#define WORDS_13(each, none) WORDS_12(each, none), each(12)
#define WORDS_14(each, none) WORDS_13(each, none), each(13)
/* clang-format on */

enum { REGISTER_WORDS = 6 };

#define PARAMETER(index) pw_word word##index
#define ARGUMENT(index) word##index
#define PARAMETERS(count) WORDS_##count(PARAMETER, void)
#define ARGUMENTS(count) WORDS_##count(ARGUMENT, )

#define ENTRY(symbol) struct pw_call_entry *const entry = &pw_call_entries[PW_ENTRY_##symbol]

#define KEEP(index) frame.words[index] = word##index
#define KEPT(index) frame->words[index]
#define KEEP_IF_READ(index) (void)(read_later >> index & 1 && (KEEP(index)))
#define KEEP_ALL(count) WORDS_##count(KEEP, (void)0)
#define FRAME(count)       \
    struct pw_frame frame; \
    KEEP_ALL(count)

/* Words that came in registers stay there, but wait in the frame during a rare detour. */
#define PARK(index) (void)(index < REGISTER_WORDS && (KEEP(index)))
#define UNPARK(index) (void)(index < REGISTER_WORDS && (word##index = frame.words[index]))
#define DETOUR(count, statement)  \
    WORDS_##count(PARK, (void)0); \
    statement;                    \
    WORDS_##count(UNPARK, (void)0)

#define ORIGIN ((struct pw_origin){__builtin_return_address(0), __builtin_dwarf_cfa()})
#define CALL_CAREFULLY() pw_call_carefully(entry, ORIGIN, &frame)

/* A FAST wrapper has the usual case inline. Seldom-used symbols save that space. */
#define SMALL(symbol, call, count, ierror, edge) \
    PW_EXPORT pw_word symbol(PARAMETERS(count))  \
    {                                            \
        ENTRY(symbol);                           \
        FRAME(count);                            \
        return CALL_CAREFULLY();                 \
    }

#define TARGET(count) \
    ((pw_word(*)(PARAMETERS(count)))atomic_load_explicit(&entry->target, memory_order_relaxed))
#define CALL_TARGET(count) TARGET(count)(ARGUMENTS(count))
#define IS_IN_MPI() atomic_load_explicit(&entry->is_in_mpi, memory_order_relaxed)
#define IS_READABLE(call, ierror) (pw_has_traffic(call) && ierror < 0 && PW_LIKELY(IS_IN_MPI()))

/* The compiler drops the inline path of these before it spends time on it. */
#define IS_SELDOM(call) ((call) >= PW_MPI_Allgather_init)

/* Its usual case is a call from MPI's Fortran layer, of which only the traffic is counted. */
#define INNER(symbol, call, count, ierror, edge)                                             \
    PW_EXPORT pw_word symbol(PARAMETERS(count))                                              \
    {                                                                                        \
        ENTRY(symbol);                                                                       \
        struct pw_thread *thread = pw_self;                                                  \
        bool is_inner = TARGET(count) && thread && pw_is_nested(thread, ORIGIN.stack);       \
        if (PW_LIKELY(is_inner) && !pw_has_traffic(call) && !pw_frees_handle(call))          \
            return CALL_TARGET(count);                                                       \
        struct pw_frame frame;                                                               \
        if (IS_SELDOM(call) || !pw_has_traffic(call) ||                                      \
            PW_UNLIKELY(!is_inner || !IS_IN_MPI() || thread->sites->awaited_call != call)) { \
            KEEP_ALL(count);                                                                 \
            return CALL_CAREFULLY();                                                         \
        }                                                                                    \
        const unsigned read_later = pw_words_read_later(call, false);                        \
        WORDS_##count(KEEP_IF_READ, (void)read_later);                                       \
        thread->sites->awaited_call = PW_NO_CALL;                                            \
        pw_before_call(thread, call, frame.words, true);                                     \
        pw_word result = CALL_TARGET(count);                                                 \
        if (PW_LIKELY((int)result == 0))                                                     \
            pw_count_traffic(thread, thread->sites->current, call, frame.words);             \
        return result;                                                                       \
    }

/* A function of its own, so that the untimed path need not save the registers that it takes. */
#define TIMED(symbol, call, count, ierror)                                                \
    static __attribute__((noinline))                                                      \
    pw_word timed_##symbol(struct pw_frame *frame, struct pw_origin origin)               \
    {                                                                                     \
        ENTRY(symbol);                                                                    \
        struct pw_thread *thread = pw_self;                                               \
        if (PW_UNLIKELY(!TARGET(count)) || !pw_is_usual(thread, call))                    \
            return pw_call_carefully(entry, origin, frame);                               \
        uint16_t cell = thread->call_cells[call];                                         \
        struct pw_call_site *site = pw_site_if_recent(thread, cell, origin.address);      \
        site = PW_LIKELY(site) ? site : pw_find_site(thread, entry, origin);              \
        pw_enter(thread, frame, &pw_page->cells[cell], site, call, origin.address, true); \
        bool is_in_mpi = IS_READABLE(call, ierror);                                       \
        pw_before_call(thread, call, frame->words, is_in_mpi);                            \
        pw_word result = TARGET(count)(WORDS_##count(KEPT, ));                            \
        uint64_t now_ticks = pw_ticks();                                                  \
        pw_after_call(thread, site, call, frame->words, is_in_mpi, result);               \
        pw_leave(thread, site, now_ticks, true);                                          \
        return result;                                                                    \
    }

#define FAST(symbol, call, count, ierror, edge)                                              \
    TIMED(symbol, call, count, ierror)                                                       \
    PW_EXPORT pw_word symbol(PARAMETERS(count))                                              \
    {                                                                                        \
        ENTRY(symbol);                                                                       \
        struct pw_frame frame;                                                               \
        struct pw_thread *thread = pw_self;                                                  \
        if (IS_SELDOM(call) || pw_frees_handle(call) || !pw_is_outermost(thread)) {          \
            KEEP_ALL(count);                                                                 \
            return CALL_CAREFULLY();                                                         \
        }                                                                                    \
        if (pw_may_go_untimed(thread, call)) {                                               \
            const struct pw_hot_site *hot = pw_prepared_site(thread, entry, ORIGIN.address); \
            if (PW_UNLIKELY(!hot) && pw_follows_hot_call(thread)) {                          \
                DETOUR(count, hot = pw_prepare_untimed(thread, entry, ORIGIN));              \
            }                                                                                \
            if (PW_LIKELY(hot)) {                                                            \
                const unsigned read_later = pw_words_read_later(call, ierror >= 0);          \
                WORDS_##count(KEEP_IF_READ, (void)read_later);                               \
                struct pw_call_site *site = hot->site;                                       \
                pw_enter_untimed(thread, &frame, hot, call);                                 \
                bool is_in_mpi = IS_READABLE(call, ierror);                                  \
                pw_before_call(thread, call, frame.words, is_in_mpi);                        \
                pw_word result = CALL_TARGET(count);                                         \
                pw_after_call(thread, site, call, frame.words, is_in_mpi, result);           \
                pw_leave_untimed(thread, call);                                              \
                return result;                                                               \
            }                                                                                \
        }                                                                                    \
        KEEP_ALL(count);                                                                     \
        return timed_##symbol(&frame, ORIGIN);                                               \
    }

/* MPI_Pcontrol is variadic: another tool may want the words that came in registers. */
#define PCONTROL(symbol, level)                                                             \
    PW_EXPORT pw_word symbol(PARAMETERS(6))                                                 \
    {                                                                                       \
        ENTRY(symbol);                                                                      \
        if ((level) == 0 || (level) == 1)                                                   \
            pw_set_paused((level) == 0);                                                    \
        void *target = entry->target ? entry->target : pw_resolve(&entry->target, #symbol); \
        return target ? ((pw_word(*)(pw_word, ...))target)(ARGUMENTS(6)) : 0;               \
    }

#include "preload/mpi/entry_points.def"

static _Thread_local struct pw_call_entry *routed_entry;

/* It reads more words than most calls have, as it may: they lie in the caller's frame. */
static pw_word call_routed(PARAMETERS(14))
{
    struct pw_call_entry *entry = routed_entry;
    FRAME(14);
    return CALL_CAREFULLY();
}

void *pw_route_to_entry(void *entry, const uintptr_t *arguments)
{
    (void)arguments;
    routed_entry = entry;
    return (void *)call_routed;
}
