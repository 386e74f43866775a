/* Any MPI call, in full: first calls, nested calls, and the symbols that are seldom used. */
#include "preload/mpi/calls.h"

#include "preload/mpi/lifecycle.h"
#include "preload/process.h"
#include "preload/regions/stack.h"
#include "preload/symbols.h"

/* MPI_ERR_OTHER in MPICH and MPI_ERR_TRUNCATE elsewhere: an error under every ABI. */
enum { NO_SUCH_CALL = 15 };

/* A function ignores the words that it does not take. */
static pw_word forward(void *target, const pw_word *w)
{
    return ((pw_word(*)(pw_word, pw_word, pw_word, pw_word, pw_word, pw_word, pw_word, pw_word,
                        pw_word, pw_word, pw_word, pw_word, pw_word, pw_word))target)(
        w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11], w[12], w[13]);
}

static pw_word fail(const struct pw_call_entry *entry, const pw_word *words)
{
    if (entry->ierror >= 0 && words[entry->ierror]) /* optional in mpi_f08 */
        *(int *)words[entry->ierror] = NO_SUCH_CALL;
    return NO_SUCH_CALL;
}

/* A dead frame can stay intact under a later one's unused space. So the program's own calls always
 * count, which takes in those of its callbacks. By PMPI_X it would be a tool that is linked in. */
static bool is_programs_own(const struct pw_call_entry *entry, const void *caller)
{
    return entry->symbol[0] != 'P' && pw_is_in_program(caller);
}

static bool is_in_mpi(struct pw_call_entry *entry)
{
    if (!entry->is_in_mpi && entry->ierror < 0 && pw_library_holds(entry->target)) {
        entry->is_large = strcmp(strrchr(entry->symbol, '_'), "_c") == 0;
        entry->is_in_mpi = true;
    }
    return entry->is_in_mpi;
}

/* The key is 0 behind a layer, such as a C++ binding, where the next call may have another site. */
static void look_up(struct pw_thread *thread, const struct pw_call_entry *entry,
                    struct pw_origin origin, struct pw_prepared_call *found)
{
    enum pw_call call = entry->call;
    const void *caller = origin.address;
    found->event = pw_trace_event(pw_trace_site_of(call, (uintptr_t)caller), 0, 0);
    found->cell = pw_thread_call_cell(thread, call);
    found->cell_number = pw_cell_number(thread, found->cell);
    found->site = pw_site_of(thread->sites, &origin, found->cell_number, call, entry->ierror >= 0);
    found->shared_site = found->site->shared;
    found->key = origin.address == caller && found->cell_number ? pw_call_key(thread, caller) : 0;
}

/* The inline path can read only what goes straight to MPI. */
static bool may_be_inline(const struct pw_thread *thread, struct pw_call_entry *entry)
{
    return thread->sites && !pw_has_missed_pause(thread) &&
           atomic_load_explicit(&entry->target, memory_order_relaxed) &&
           (entry->ierror >= 0 || !pw_has_traffic(entry->call) || is_in_mpi(entry));
}

struct pw_prepared_call *pw_prepare_call(struct pw_prepared_call *slot, struct pw_call_entry *entry,
                                         struct pw_origin origin)
{
    struct pw_thread *thread = pw_self;
    if (!may_be_inline(thread, entry))
        return NULL;
    look_up(thread, entry, origin, slot);
    return slot->cell_number ? slot : NULL;
}

pw_word pw_leave_noting_wait(struct pw_thread *thread, const struct pw_frame *frame,
                             uint64_t now_ticks, pw_word result)
{
    pw_resume(thread, frame);
    pw_waits_note_call(thread, now_ticks);
    pw_return_to_program(thread, frame, now_ticks);
    return result;
}

/* Whoever frees a handle, MPI may then give its value to another object. */
static pw_word free_handle(enum pw_call call, void *target, const pw_word *words)
{
    pw_word handle = !words[0]                   ? 0
                     : call == PW_MPI_File_close ? *(const pw_word *)words[0]
                                                 : pw_handle_at(words[0], 0);
    if (call == PW_MPI_Request_free) {
        pw_persistent_forget(handle);
        return forward(target, words);
    }
    pw_group_forget(handle);
    pw_word result = forward(target, words);
    pw_group_forget_again(handle);
    return result;
}

/* Before, since another thread may get the handle at once. After, since an attribute's callback may
 * have used the datatype. */
static pw_word free_type(void *target, const pw_word *words)
{
    pw_handle_epoch++;
    pw_word result = forward(target, words);
    pw_handle_epoch++;
    return result;
}

static pw_word follow_session(enum pw_call call, void *target, const pw_word *words)
{
    pw_library_set_session(0);
    pw_handle_epoch++; /* the end of the last session frees all datatypes */
    pw_word result = forward(target, words);
    if (call == PW_MPI_Session_init && (int)result == 0 && pw_mpi_learn_library(target))
        pw_library_set_session(pw_handle_at(words[2], 0));
    return result;
}

/* Unless ticks is NULL, it gets what the target takes: that stands for calls that go untimed. */
static pw_word forward_timed(void *target, const pw_word *words, uint64_t *ticks)
{
    if (!ticks)
        return forward(target, words);
    uint64_t start_ticks = pw_ticks();
    pw_word result = forward(target, words);
    *ticks = pw_ticks() - start_ticks;
    return result;
}

/* Goes on to the target, and counts the traffic if the thread's outermost call waits for that. */
static pw_word pass_on(struct pw_thread *thread, struct pw_call_entry *entry, const pw_word *words,
                       uint64_t *ticks)
{
    enum pw_call call = entry->call;
    void *target = atomic_load_explicit(&entry->target, memory_order_relaxed);
    if (pw_frees_handle(call) && is_in_mpi(entry))
        return free_handle(call, target, words);
    if (entry->ierror < 0 && (call == PW_MPI_Session_init || call == PW_MPI_Session_finalize))
        return follow_session(call, target, words);
    if (!thread || thread->sites->awaited_call != call || !is_in_mpi(entry))
        return forward_timed(target, words, ticks);
    thread->sites->awaited_call = PW_NO_CALL;
    pw_expect_traffic(thread, call, words);
    const struct pw_frame *frame = thread->outermost;
    pw_word result = forward_timed(target, words, ticks);
    pw_resume(thread, frame);
    if ((int)result == 0)
        pw_count_afresh(thread, call, words, entry->is_large);
    return result;
}

static void leave(struct pw_thread *thread, const struct pw_frame *frame)
{
    uint64_t now_ticks = pw_ticks();
    pw_waits_call_ends(thread, now_ticks);
    pw_note_switch(thread, thread->between_calls, now_ticks);
    pw_return_to_program(thread, frame, now_ticks);
}

static pw_word measure(struct pw_thread *thread, struct pw_call_entry *entry,
                       struct pw_origin origin, struct pw_frame *frame)
{
    enum pw_call call = entry->call;
    struct pw_prepared_call found;
    look_up(thread, entry, origin, &found);
    bool is_paced = pw_needs_pacing(thread, call, found.cell);
    /* An untimed call that a longjmp has left, or from which this one is made, ends here. */
    atomic_store_explicit(&thread->open->untimed_cell, 0, memory_order_relaxed);
    thread->sites->awaited_call = pw_has_traffic(call) ? (uint16_t)call : PW_NO_CALL;
    uint64_t start_ticks = pw_ticks();
    pw_note_switch(thread, found.cell, start_ticks);
    pw_note_heat(thread, call);
    pw_enter(thread, frame, &found, start_ticks);
    if (entry->edge == PW_EDGE_end)
        pw_process_tell_finalizing();
    uint64_t ticks = 0;
    pw_word result = pass_on(thread, entry, frame->words, is_paced ? &ticks : NULL);
    pw_resume(thread, frame);
    pw_expect_no_traffic(thread, call);
    pw_note_sync(thread, frame, call);
    if (entry->edge == PW_EDGE_start)
        pw_mpi_has_started(thread, entry->target);
    leave(thread, frame);
    if (is_paced)
        pw_pace(thread, call, found.cell, ticks);
    if (entry->edge == PW_EDGE_end)
        pw_mpi_has_ended();
    return result;
}

/* The site of a call that a longjmp has left stops here, and that of an outer call pauses. */
static pw_word measure_inside(const struct pw_frame *outer, struct pw_thread *thread,
                              struct pw_call_entry *entry, struct pw_origin origin,
                              struct pw_frame *frame)
{
    struct pw_call_site *outer_site = thread->site;
    bool was_open = pw_is_open_site(outer_site->shared);
    if (was_open)
        pw_stop_clock(&outer_site->shared->clock, pw_ticks());
    pw_word result = measure(thread, entry, origin, frame);
    if (!outer)
        return result;
    thread->outermost = outer;
    thread->site = outer_site;
    if (was_open)
        pw_start_clock(&outer_site->shared->clock, pw_ticks());
    return result;
}

pw_word pw_call_carefully(struct pw_call_entry *entry, struct pw_origin origin,
                          struct pw_frame *frame)
{
    if (!atomic_load_explicit(&entry->target, memory_order_relaxed) &&
        !pw_resolve(&entry->target, entry->symbol))
        return fail(entry, frame->words);
    if (entry->call == PW_TYPE_FREE)
        return free_type(entry->target, frame->words);
    struct pw_thread *thread = pw_thread();
    if (thread && PW_UNLIKELY(!thread->sites))
        pw_sites_start(thread);
    if (!thread || !thread->sites)
        return pass_on(NULL, entry, frame->words, NULL);
    const struct pw_frame *outer = pw_is_nested(thread, origin.stack) ? thread->outermost : NULL;
    if (outer && !is_programs_own(entry, origin.address))
        return pass_on(thread, entry, frame->words, NULL);
    if (pw_has_missed_pause(thread))
        pw_stack_catch_up(thread);
    return measure_inside(outer, thread, entry, origin, frame);
}
