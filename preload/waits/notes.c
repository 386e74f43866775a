#include "preload/process.h"
#include "preload/sites/groups.h"
#include "preload/sites/partners.h"
#include "preload/waits/hooks.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/param.h>

/* A shorter gap between two calls is not lateness, and counts as a part of the second. So does one
 * that may hold nothing but untimed calls. */
enum { SHORTEST_GAP_NS = 5000, LONGEST_UNTIMED_NS = 300000 };
enum { IDLE_NS = 10000000, IDLE_TICKS_WITHOUT_RATE = 1 << 20 };

struct pw_world_syncs pw_world_syncs;

/* Of the one thread that is followed. */
static int64_t due_ns, noted_ns;
static bool owes_call;
static volatile sig_atomic_t is_busy;

struct clock {
    int64_t unix_ns;
    uint64_t ticks;
    double ticks_per_ns;
    int level;
};

static int64_t ns_at(const struct clock *clock, uint64_t ticks)
{
    return clock->unix_ns -
           (int64_t)((double)(int64_t)(clock->ticks - ticks) / clock->ticks_per_ns);
}

static int64_t next_instant_ns(const struct clock *clock, int64_t ns)
{
    return pw_instant_ns(clock->level, pw_next_stratum(clock->level, ns));
}

/* Any other thread looks again now and then, since it may yet start MPI. */
static bool begin(struct pw_thread *thread, struct clock *clock, uint64_t now_ticks)
{
    double rate = pw_page->waits.ticks_per_ns;
    if (!thread->traces || pw_page->stage != PW_IN_MPI || !(rate > 0)) {
        thread->call_due_ticks = thread->due_ticks =
            now_ticks + (rate > 0 ? (uint64_t)(IDLE_NS * rate) : IDLE_TICKS_WITHOUT_RATE);
        return false;
    }
    if (is_busy)
        return false;
    is_busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t level = pw_page->waits.level;
    *clock = (struct clock){pw_clock_ns(CLOCK_REALTIME), pw_ticks(), rate,
                            (int)MIN(MAX(level, PW_LOWEST_LEVEL), PW_HIGHEST_LEVEL)};
    if (!due_ns || noted_ns > clock->unix_ns) { /* at first, or the clock has been set back */
        noted_ns = clock->unix_ns;
        due_ns = next_instant_ns(clock, noted_ns);
    }
    return true;
}

/* It wakes a little early, in case the rate of the ticks is off. */
static void end(struct pw_thread *thread, const struct clock *clock)
{
    thread->due_ticks = clock->ticks + (uint64_t)((double)MAX(due_ns - clock->unix_ns, 0) *
                                                  clock->ticks_per_ns * 0.999);
    thread->call_due_ticks = owes_call ? 0 : thread->due_ticks;
    atomic_signal_fence(memory_order_seq_cst);
    is_busy = false;
}

static void append(const struct clock *clock, const struct pw_wait_note *note)
{
    struct pw_wait_notes *notes = &pw_page->waits;
    uint64_t count = notes->count;
    if (notes->read_count == count)
        notes->first = count;
    if (count - notes->first < PW_MAX_NOTES) {
        notes->notes[count - notes->first] = *note;
        notes->count = count + 1;
    }
    owes_call = !(note->call.flags & PW_IN_CALL);
    noted_ns = note->end_ns;
    if (due_ns < noted_ns)
        due_ns = next_instant_ns(clock, noted_ns);
}

static int64_t unnoted_start_ns(const struct clock *clock, const struct pw_cell *cell)
{
    return MAX(ns_at(clock, cell->opened_ticks), noted_ns);
}

static void note_outside(const struct pw_thread *thread, const struct clock *clock,
                         const struct pw_cell *cell, struct pw_wait_note note)
{
    note.since_ns = ns_at(clock, thread->returned_ticks);
    note.cell = pw_cell_number(thread, cell);
    if (due_ns < note.end_ns)
        append(clock, &note);
}

static void add_partner(struct pw_call_partners *call, int32_t *side, int32_t rank)
{
    if (rank == PW_ANY_PARTNER) {
        call->flags |= side == &call->sources ? PW_ANY_SOURCE : PW_MORE_PARTNERS;
        return;
    }
    int at = 0;
    while (at < PW_NOTED_PARTNERS && (call->sources | call->destinations) >> at & 1 &&
           call->ranks[at] != rank)
        at++;
    if (at == PW_NOTED_PARTNERS) {
        call->flags |= PW_MORE_PARTNERS;
        return;
    }
    call->ranks[at] = rank;
    *side |= 1 << at;
}

static void describe_call(const struct pw_thread *thread, struct pw_wait_note *note)
{
    struct pw_partners partners;
    struct pw_call_partners *call = &note->call;
    pw_partners_of_call(thread, &partners);
    note->site = partners.site;
    *call = (struct pw_call_partners){PW_IN_CALL, .root = -1};
    if (thread->open->call == PW_MPI_Finalize) {
        call->flags |= PW_COLLECTIVE;
        call->group = PW_WORLD_GROUP;
    } else if (partners.is_collective) {
        *call = (struct pw_call_partners){PW_IN_CALL | PW_COLLECTIVE, (int32_t)partners.group,
                                          partners.root};
    } else if (partners.source_count + partners.destination_count == 0 ||
               MAX(partners.source_count, partners.destination_count) == PW_MOST_PARTNERS) {
        call->flags |= PW_MORE_PARTNERS;
    }
    for (int i = 0; i < partners.source_count; i++)
        add_partner(call, &call->sources, partners.sources[i]);
    for (int i = 0; i < partners.destination_count; i++)
        add_partner(call, &call->destinations, partners.destinations[i]);
}

/* The first sixteen, and then four of each doubling: all ranks pick the same. */
static uint32_t next_round_number(uint32_t number)
{
    uint32_t step = 1;
    while (number >= 16 && step <= number / 8)
        step *= 2;
    return number >= INT32_MAX ? UINT32_MAX : (number / step + 1) * step;
}

static void note_call(const struct pw_thread *thread, const struct clock *clock, uint64_t now_ticks)
{
    const struct pw_cell *cell = thread->open;
    struct pw_world_syncs *syncs = &pw_world_syncs;
    bool is_sync = syncs->opened_ticks == cell->opened_ticks;
    struct pw_wait_note note = {.since_ns = ns_at(clock, cell->opened_ticks),
                                .end_ns = ns_at(clock, now_ticks),
                                .syncs = syncs->count - is_sync,
                                .cell = pw_cell_number(thread, cell)};
    if (syncs->count > syncs->next_noted) {
        note.compares_clocks = is_sync && note.syncs == syncs->next_noted;
        syncs->next_noted = next_round_number(syncs->count - 1);
    }
    int64_t gap_ns = note.since_ns - ns_at(clock, thread->returned_ticks);
    bool is_hot = thread->countdowns[cell->call] > 0; /* see mpi/pacing.h */
    note.start_ns = unnoted_start_ns(clock, thread->between_calls);
    if (gap_ns >= (is_hot ? LONGEST_UNTIMED_NS : SHORTEST_GAP_NS)) {
        note_outside(thread, clock, thread->between_calls,
                     (struct pw_wait_note){note.start_ns, note.since_ns, .syncs = note.syncs});
        note.start_ns = note.since_ns;
    }
    if (due_ns < note.end_ns || owes_call || note.compares_clocks) {
        describe_call(thread, &note);
        append(clock, &note);
    }
}

PW_COLD void pw_waits_note_call(struct pw_thread *thread, uint64_t now_ticks)
{
    struct clock clock;
    int saved = errno;
    if (begin(thread, &clock, now_ticks)) {
        note_call(thread, &clock, now_ticks);
        end(thread, &clock);
    }
    pw_io_locate_callers();
    errno = saved;
}

PW_COLD void pw_waits_note_io(struct pw_thread *thread, uint32_t entry, uint64_t start_ticks,
                              uint64_t now_ticks)
{
    struct clock clock;
    if (!begin(thread, &clock, now_ticks))
        return;
    struct pw_wait_note note = {unnoted_start_ns(&clock, thread->open), ns_at(&clock, start_ticks),
                                .syncs = pw_world_syncs.count};
    note_outside(thread, &clock, thread->open, note);
    note.start_ns = MAX(note.start_ns, note.end_ns);
    note.end_ns = ns_at(&clock, now_ticks);
    note.io = (uint16_t)(entry + 1);
    note_outside(thread, &clock, thread->open, note);
    end(thread, &clock);
}

PW_COLD void pw_waits_note_switch(struct pw_thread *thread, uint64_t now_ticks)
{
    struct clock clock;
    if (!begin(thread, &clock, now_ticks))
        return;
    note_outside(thread, &clock, thread->open,
                 (struct pw_wait_note){unnoted_start_ns(&clock, thread->open),
                                       ns_at(&clock, now_ticks), .syncs = pw_world_syncs.count});
    end(thread, &clock);
}

static void note_group(uint32_t id)
{
    struct pw_wait_notes *notes = &pw_page->waits;
    static atomic_flag is_taken = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_taken))
        sched_yield();
    uint32_t count = notes->group_count, at = 0;
    while (at < MIN(count, PW_MAX_GROUPS) && notes->groups[at] != (int32_t)id)
        at++;
    if (id != PW_WORLD_ID && at == count && count < PW_MAX_GROUPS) {
        notes->groups[count] = (int32_t)id;
        notes->group_count = count + 1;
    }
    atomic_flag_clear(&is_taken);
}

__attribute__((constructor)) static void follow_groups(void)
{
    _Static_assert((int)PW_WORLD_ID == (int)PW_WORLD_GROUP, "the stored id of the world");
    pw_on_new_group = note_group;
}
