#include "preload/mpi/pacing.h"

#include "common/hash.h"
#include "preload/waits/hooks.h"

#include <sys/param.h>

enum {
    HOT_REVIEW_US = 128, /* the most that the calls between two reviews may take, with their gaps */
    SHORT_CALL_US = 16,  /* a poll that takes in a message of some kB is no longer */
    MOST_OWED_US = 16000, /* twice what one sample of such a poll stands for */
    PENALTY = 100,        /* so calls that are known to be long keep their kind timed from 1% */
    FORGIVEN_US = 10000,  /* of long calls at a stretch: being preempted looks the same */
    SAMPLE_DISCOUNT = 5,  /* see penalise_sample */
    LEAST_UNTIMED = 224,
    LEAST_UNTIMED_POLLS = 480, /* they are alike, and so short that a timed one costs thirty */
    UNTIMED_SPREAD = 64,       /* or the samples could lock onto a pattern in the calls */
};

static uint64_t ticks_in(uint64_t microseconds)
{
#if defined(__x86_64__)
    return microseconds * 2500; /* near enough, for any such CPU */
#elif defined(__aarch64__)
    uint64_t hertz;
    __asm__("mrs %0, cntfrq_el0" : "=r"(hertz));
    return microseconds * hertz / 1000000;
#else
    return microseconds * 1000;
#endif
}

static void cool_all(struct pw_thread *thread)
{
    memset(thread->countdowns, PW_TIME_ALL, sizeof thread->countdowns);
    thread->untimed_above = PW_AFTER_COLD_CALL;
    thread->seen_samples = atomic_load_explicit(&pw_page->samples, memory_order_relaxed);
}

static void penalise(struct pw_thread *thread, enum pw_call call, uint64_t long_ticks)
{
    struct pw_pace *pace = &thread->paces[call];
    uint64_t now_ticks = thread->returned_ticks,
             credit_ticks = MIN(PENALTY * ticks_in(FORGIVEN_US), now_ticks);
    uint64_t until_ticks =
        MAX(pace->cold_until_ticks, now_ticks - credit_ticks) + PENALTY * long_ticks;
    pace->cold_until_ticks =
        MAX(pace->cold_until_ticks, MIN(until_ticks, now_ticks + PENALTY * long_ticks));
    thread->countdowns[call] = PW_TIME_ALL;
}

bool pw_needs_pacing(struct pw_thread *thread, enum pw_call call, const struct pw_cell *cell)
{
    if (thread->history) /* samples of code need every change of phase */
        return false;
    if (pw_has_missed_sample(thread))
        cool_all(thread);
    return thread->countdowns[call] == PW_TIME_ALL ? pw_is_due_for_review(cell)
                                                   : thread->countdowns[call] == PW_TIME_A_SAMPLE;
}

static bool is_hot(struct pw_thread *thread, enum pw_call call, const struct pw_cell *cell)
{
    const struct pw_pace *pace = &thread->paces[call];
    if (pace->cell != cell)
        return false;
    uint64_t spent_ticks = (cell->clock - pace->clock) / 2;
    if (spent_ticks > ticks_in(HOT_REVIEW_US))
        penalise(thread, call, spent_ticks - ticks_in(HOT_REVIEW_US));
    return cell->calls - pace->calls >= PW_REVIEW_CALLS / 2 &&
           thread->returned_ticks - pace->ticks < ticks_in(HOT_REVIEW_US) &&
           thread->returned_ticks > pace->cold_until_ticks;
}

/* A sample of calls that is long by more than credit_untimed takes in. As it stands for hundreds,
 * one interrupt would keep its kind timed for seconds, and interrupts take 1 or 2% of a CPU. So
 * such calls may take 5% of the time. Once all are timed, is_hot sees those above its own limit. */
static void penalise_sample(struct pw_thread *thread, enum pw_call call, uint64_t ticks)
{
    uint64_t beyond_ticks = MIN(ticks, ticks_in(HOT_REVIEW_US)) - ticks_in(SHORT_CALL_US);
    penalise(thread, call, thread->paces[call].untimed * beyond_ticks / SAMPLE_DISCOUNT);
}

/* Their time has gone to the phase between calls so far. A call that is longer than most stands for
 * more time than has passed, and the rest is owed until it has. */
static void credit_untimed(struct pw_thread *thread, enum pw_call call, struct pw_cell *cell,
                           uint64_t ticks)
{
    struct pw_pace *pace = &thread->paces[call];
    uint64_t now_ticks = pw_ticks(), clock_ticks = pw_ticks() - now_ticks;
    uint64_t untimed_ticks = pace->untimed * (ticks - MIN(clock_ticks, ticks));
    atomic_fetch_add_explicit(&pw_page->untimed_calls, pace->untimed, memory_order_relaxed);
    uint64_t elapsed_ticks = thread->returned_ticks - pace->ticks,
             timed_ticks = (cell->clock - pace->clock) / 2;
    if (pace->cell == cell)
        elapsed_ticks -= MIN(timed_ticks, elapsed_ticks);
    uint64_t between_ticks = (uint64_t)MAX(pw_cell_ticks(thread->open->clock, now_ticks), 0);
    uint64_t owed_ticks = untimed_ticks + (pace->cell == cell ? pace->owed_ticks : 0);
    untimed_ticks = MIN(owed_ticks, MIN(elapsed_ticks, between_ticks));
    pace->owed_ticks = MIN(owed_ticks - untimed_ticks, ticks_in(MOST_OWED_US));
    pw_subtract(&thread->open->clock, 2 * untimed_ticks);
    pw_add(&cell->clock, 2 * untimed_ticks);
    pw_add(&thread->site->shared->clock, 2 * untimed_ticks);
}

/* Returns whether the kind stays hot. */
static bool take_sample(struct pw_thread *thread, enum pw_call call, struct pw_cell *cell,
                        uint64_t ticks)
{
    credit_untimed(thread, call, cell, MIN(ticks, ticks_in(SHORT_CALL_US)));
    if (ticks <= ticks_in(SHORT_CALL_US))
        return true;
    penalise_sample(thread, call, ticks);
    return false;
}

void pw_pace(struct pw_thread *thread, enum pw_call call, struct pw_cell *cell, uint64_t ticks)
{
    struct pw_pace *pace = &thread->paces[call];
    bool stays_hot = thread->countdowns[call] == PW_TIME_ALL
                         ? is_hot(thread, call, cell)
                         : take_sample(thread, call, cell, ticks);
    pace->cell = cell;
    pace->ticks = thread->returned_ticks;
    pace->clock = cell->clock;
    pace->calls = cell->calls;
    if (stays_hot) {
        pace->untimed = (pw_is_poll(call) ? LEAST_UNTIMED_POLLS : LEAST_UNTIMED) +
                        pw_hash_number(pace->ticks) % UNTIMED_SPREAD;
        thread->countdowns[call] = (uint16_t)(PW_TIME_A_SAMPLE + pace->untimed);
    }
    pw_note_heat(thread, call);
}

/* It is taken to have begun at the last timed change of phase, as the recorder has assumed. */
pw_word pw_time_afterwards(struct pw_thread *thread, const struct pw_frame *frame, pw_word result)
{
    enum pw_call call = frame->site->call;
    pw_resume(thread, frame);
    uint64_t start_ticks = atomic_load_explicit(&thread->open->opened_ticks, memory_order_relaxed);
    pw_switch_to(thread, pw_thread_call_cell(thread, call), start_ticks);
    uint64_t now_ticks = pw_ticks();
    pw_waits_call_ends(thread, now_ticks);
    pw_add(&thread->site->shared->clock, 2 * (now_ticks - start_ticks));
    thread->returned_ticks = now_ticks;
    pw_switch_to(thread, thread->between_calls, thread->returned_ticks);
    cool_all(thread);
    penalise(thread, call, thread->returned_ticks - start_ticks);
    thread->paces[call].cell = NULL;
    thread->outermost = NULL;
    return result;
}
