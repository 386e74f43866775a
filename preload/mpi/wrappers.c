/* The MPI entry points, for every MPI and language, expanded from the table of calls. */
#include "preload/mpi/entries.h"
#include "preload/mpi/polls.h"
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

/* Reading the clock takes the third word's register on x86-64. */
enum { REGISTER_WORDS = 6, CLOCK_WORDS = 1 << 2 };

#define PARAMETER(index) pw_word word##index
#define ARGUMENT(index) word##index
#define PARAMETERS(count) WORDS_##count(PARAMETER, void)
#define ARGUMENTS(count) WORDS_##count(ARGUMENT, )

#define ENTRY(symbol) struct pw_call_entry *const entry = &pw_call_entries[PW_ENTRY_##symbol]

#define KEEP(index) frame.words[index] = word##index
#define KEEP_IF_READ(index) (void)(read_later >> index & 1 && (KEEP(index)))
#define KEEP_ALL(count) WORDS_##count(KEEP, (void)0)
#define FRAME(count)       \
    struct pw_frame frame; \
    KEEP_ALL(count)

/* Words that came in registers wait in the frame while those are needed for other things. That is
 * cheaper than saving more of the caller's registers, which every call would pay for. */
#define IS_PARKED(index) (index < REGISTER_WORDS && parked >> index & 1)
#define PARK(index) (void)(IS_PARKED(index) && (KEEP(index)))
#define UNPARK(index) (void)(IS_PARKED(index) && (word##index = frame.words[index]))
#define PARKING(count, mask, statement)            \
    {                                              \
        const unsigned parked = (mask);            \
        WORDS_##count(PARK, (void)parked);         \
        statement;                                 \
        atomic_signal_fence(memory_order_seq_cst); \
        WORDS_##count(UNPARK, (void)0);            \
    }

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
        const unsigned read_later = pw_words_read_later(call, true);                         \
        WORDS_##count(KEEP_IF_READ, (void)read_later);                                       \
        thread->sites->awaited_call = PW_NO_CALL;                                            \
        const struct pw_frame *outermost = thread->outermost;                                \
        bool is_repeat =                                                                     \
            pw_is_repeat(&outermost->site->repeat, frame.words, pw_layout_of_call(call));    \
        pw_expect_traffic(thread, call, frame.words);                                        \
        pw_word result = CALL_TARGET(count);                                                 \
        if (PW_LIKELY((int)result == 0) && is_repeat)                                        \
            pw_count_repeat(thread, outermost, call);                                        \
        else if (PW_LIKELY((int)result == 0))                                                \
            pw_count_change(thread, outermost, call, frame.words);                           \
        return result;                                                                       \
    }

/* A function of its own, so that a repeat need not save the registers that it takes. */
#define COUNT_CHANGE(symbol, call)                                                     \
    static __attribute__((noinline)) void count_##symbol(struct pw_thread *thread,     \
                                                         const struct pw_frame *frame) \
    {                                                                                  \
        pw_count_change(thread, frame, call, frame->words);                            \
    }

#define IS_REPEAT(call, count, ierror)                                                     \
    (ierror < 0 && pw_is_repeat(&prepared->site->repeat,                                   \
                                (const pw_word[PW_MAX_WORDS]){WORDS_##count(ARGUMENT, 0)}, \
                                pw_layout_of_call(call)))

/* Sets is_repeat, keeps the words that will be read, and runs `enter`. */
#define ENTER(call, count, ierror, enter)                   \
    const bool is_repeat = IS_REPEAT(call, count, ierror);  \
    unsigned read_later = pw_words_read_later(call, false); \
    WORDS_##count(KEEP_IF_READ, (void)read_later);          \
    if (ierror < 0 && PW_UNLIKELY(!is_repeat)) {            \
        read_later = pw_words_read_later(call, true);       \
        WORDS_##count(KEEP_IF_READ, (void)0);               \
    }                                                       \
    PARKING(count, pw_words_read_later(call, false), enter)

/* Goes on to the target, which sets `result`. */
#define PASS_ON(call, count, ierror)                  \
    if (ierror < 0)                                   \
        pw_expect_traffic(thread, call, frame.words); \
    else                                              \
        pw_await_traffic(thread, call);               \
    pw_word result = CALL_TARGET(count)

#define COUNT_TRAFFIC(symbol, call, ierror)                           \
    if (ierror >= 0) {                                                \
        pw_expect_no_traffic(thread, call);                           \
    } else if (pw_has_traffic(call) && PW_LIKELY((int)result == 0)) { \
        if (PW_LIKELY(is_repeat))                                     \
            pw_count_repeat(thread, &frame, call);                    \
        else                                                          \
            count_##symbol(thread, &frame);                           \
        result = 0;                                                   \
    }                                                                 \
    pw_note_sync(thread, &frame, call)

#define RETURN_IF_REPEATED_POLL(call, count, ierror)                                        \
    const bool may_repeat = pw_may_repeat_poll(call, ierror >= 0);                          \
    if (may_repeat && pw_repeats_poll(thread, call, pw_poll_key(ORIGIN.address, NUMBER))) { \
        const unsigned read_later = pw_words_read_later(call, false);                       \
        WORDS_##count(KEEP_IF_READ, (void)read_later);                                      \
        pw_enter_poll(thread, &frame, call);                                                \
        return pw_leave_poll(thread, &frame, CALL_TARGET(count));                           \
    }

/* Sets `prepared`, to NULL if the call cannot take an inline path. */
#define FIND_PREPARED(count)                                               \
    uintptr_t key = pw_call_key(thread, ORIGIN.address);                   \
    struct pw_prepared_call *prepared = pw_call_slot(thread, key, NUMBER); \
    if (PW_UNLIKELY(prepared->key != key))                                 \
    PARKING(count, ~0U, prepared = pw_prepare_call(prepared, entry, ORIGIN))

#define RETURN_UNTIMED(symbol, call, count, ierror)                                   \
    FIND_PREPARED(count)                                                              \
    if (PW_LIKELY(prepared)) {                                                        \
        const bool will_repeat = may_repeat && thread->site == prepared->site;        \
        ENTER(call, count, ierror, pw_enter_untimed(thread, &frame, prepared, call)); \
        if (PW_UNLIKELY(will_repeat))                                                 \
            pw_keep_poll(thread, prepared, pw_poll_key(ORIGIN.address, NUMBER));      \
        PASS_ON(call, count, ierror);                                                 \
        COUNT_TRAFFIC(symbol, call, ierror);                                          \
        return pw_leave_untimed(thread, &frame, result);                              \
    }

/* Reading the clock waits for all that came before it, so both times it comes first. The rest then
 * overlaps with what follows. */
#define RETURN_TIMED(symbol, call, count, ierror)                                    \
    uint64_t start_ticks;                                                            \
    PARKING(count, CLOCK_WORDS, start_ticks = pw_ticks())                            \
    FIND_PREPARED(count)                                                             \
    if (PW_LIKELY(prepared) && pw_admit_as_usual(thread, call, prepared->cell)) {    \
        ENTER(call, count, ierror, pw_enter(thread, &frame, prepared, start_ticks)); \
        PASS_ON(call, count, ierror);                                                \
        uint64_t now_ticks = pw_ticks();                                             \
        COUNT_TRAFFIC(symbol, call, ierror);                                         \
        return pw_leave(thread, &frame, now_ticks, result);                          \
    }

/* No inline path keeps a history, and no call of a thread that has one is ever hot. */
#define FAST(symbol, call, count, ierror, edge)                                                 \
    COUNT_CHANGE(symbol, call)                                                                  \
    PW_EXPORT pw_word symbol(PARAMETERS(count))                                                 \
    {                                                                                           \
        enum { NUMBER = __COUNTER__ };                                                          \
        _Static_assert(IS_SELDOM(call) || (int)NUMBER < PW_PREPARED_CALLS, "see pw_call_slot"); \
        ENTRY(symbol);                                                                          \
        struct pw_frame frame;                                                                  \
        struct pw_thread *thread = pw_self;                                                     \
        RETURN_IF_REPEATED_POLL(call, count, ierror)                                            \
        if (!IS_SELDOM(call) && !pw_frees_handle(call) && pw_is_outermost(thread)) {            \
            if (pw_may_go_untimed(thread, call)) {                                              \
                RETURN_UNTIMED(symbol, call, count, ierror)                                     \
            } else if (PW_LIKELY(!thread->history)) {                                           \
                RETURN_TIMED(symbol, call, count, ierror)                                       \
            }                                                                                   \
        }                                                                                       \
        KEEP_ALL(count);                                                                        \
        return CALL_CAREFULLY();                                                                \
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
