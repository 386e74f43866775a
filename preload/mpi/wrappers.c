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

#define PARAMETER(index) pw_word word##index
#define ARGUMENT(index) word##index
#define PARAMETERS(count) WORDS_##count(PARAMETER, void)
#define ARGUMENTS(count) WORDS_##count(ARGUMENT, )

#define ENTRY(symbol) struct pw_call_entry *const entry = &pw_call_entries[PW_ENTRY_##symbol]

#define KEEP(index) frame.words[index] = word##index
#define KEPT(index) frame.words[index]
#define FRAME(count)       \
    struct pw_frame frame; \
    WORDS_##count(KEEP, (void)0)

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

/* The words are taken from the frame, so that none has to be kept in a register meanwhile. */
#define TARGET(count) \
    ((pw_word(*)(PARAMETERS(count)))atomic_load_explicit(&entry->target, memory_order_relaxed))
#define CALL_TARGET(count) TARGET(count)(WORDS_##count(KEPT, ))
#define IS_IN_MPI() atomic_load_explicit(&entry->is_in_mpi, memory_order_relaxed)

/* The compiler drops the inline path of these before it spends time on it. */
#define IS_SELDOM(call) ((call) >= PW_MPI_Allgather_init)

/* Its usual case is a call from MPI's Fortran layer, of which only the traffic is counted. */
#define INNER(symbol, call, count, ierror, edge)                                           \
    PW_EXPORT pw_word symbol(PARAMETERS(count))                                            \
    {                                                                                      \
        ENTRY(symbol);                                                                     \
        struct pw_thread *thread = pw_self;                                                \
        bool is_inner = TARGET(count) && thread && pw_is_nested(thread, ORIGIN.stack);     \
        if (PW_LIKELY(is_inner) && !pw_has_traffic(call) && !pw_frees_handle(call))        \
            return TARGET(count)(ARGUMENTS(count));                                        \
        FRAME(count);                                                                      \
        if (IS_SELDOM(call) || !pw_has_traffic(call) ||                                    \
            PW_UNLIKELY(!is_inner || !IS_IN_MPI() || thread->sites->awaited_call != call)) \
            return CALL_CAREFULLY();                                                       \
        thread->sites->awaited_call = PW_NO_CALL;                                          \
        pw_before_call(thread, call, frame.words, true);                                   \
        pw_word result = CALL_TARGET(count);                                               \
        if (PW_LIKELY((int)result == 0))                                                   \
            pw_count_traffic(thread, thread->sites->current, call, frame.words, false);    \
        return result;                                                                     \
    }

#define CALL_AND_COUNT(call, count, ierror)                             \
    bool is_in_mpi = pw_has_traffic(call) && ierror < 0 && IS_IN_MPI(); \
    pw_before_call(thread, call, frame.words, is_in_mpi);               \
    pw_word result = CALL_TARGET(count);                                \
    pw_after_call(thread, site, call, frame.words, is_in_mpi, result)

#define FAST(symbol, call, count, ierror, edge)                                            \
    PW_EXPORT pw_word symbol(PARAMETERS(count))                                            \
    {                                                                                      \
        ENTRY(symbol);                                                                     \
        FRAME(count);                                                                      \
        struct pw_thread *thread = pw_self;                                                \
        if (IS_SELDOM(call) || pw_frees_handle(call) || PW_UNLIKELY(!TARGET(count)) ||     \
            !pw_is_outermost(thread))                                                      \
            return CALL_CAREFULLY();                                                       \
        uint16_t cell = thread->call_cells[call];                                          \
        if (pw_may_go_untimed(thread, call)) {                                             \
            struct pw_call_site *site = pw_site_of_call(thread, entry, cell, ORIGIN);      \
            pw_enter_untimed(thread, &frame, cell, site, call, ORIGIN.address);            \
            CALL_AND_COUNT(call, count, ierror);                                           \
            pw_leave_untimed(thread, call);                                                \
            return result;                                                                 \
        }                                                                                  \
        if (PW_UNLIKELY(!pw_is_usual(thread, call)))                                       \
            return CALL_CAREFULLY();                                                       \
        struct pw_call_site *site = pw_site_of_call(thread, entry, cell, ORIGIN);          \
        pw_enter(thread, &frame, &pw_page->cells[cell], site, call, ORIGIN.address, true); \
        CALL_AND_COUNT(call, count, ierror);                                               \
        pw_leave(thread, site, true);                                                      \
        return result;                                                                     \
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
