/* The hot path: what is added to each MPI call. */
#include "preload/interposer.h"

static uintptr_t seal_of(const struct pw_frame *frame)
{
    return ~(uintptr_t)frame;
}

/* MPI libraries, their Fortran layers and other tools make MPI calls of their own. A plain depth
 * count would stay raised for good after an exception or a longjmp out of an error handler. So a
 * call is nested only if the outer frame is still there: higher on the stack, and intact. */
static bool is_nested(const struct pw_frame *outer, const struct pw_frame *frame)
{
    return (uintptr_t)outer > (uintptr_t)frame && outer->seal == seal_of(outer);
}

static void trace(const struct pw_thread *thread, enum pw_call call, const void *caller,
                  uint64_t now_ticks)
{
    uint64_t count = atomic_load_explicit(&pw_page->trace_count, memory_order_relaxed);
    uint32_t site = (uint32_t)(uintptr_t)caller + ((uint32_t)call << 16);
    uint64_t event = pw_trace_event(site, now_ticks, (int64_t)(now_ticks - thread->returned_ticks));
    atomic_store_explicit(&pw_page->trace[count % PW_TRACE_LENGTH], event, memory_order_relaxed);
    atomic_store_explicit(&pw_page->trace_count, count + 1, memory_order_release);
}

void pw_enter(struct pw_frame *frame, enum pw_call call, const void *caller)
{
    struct pw_thread *thread = pw_thread();
    if (!thread || is_nested(thread->outermost, frame)) {
        frame->thread = NULL;
        return;
    }
    frame->thread = thread;
    frame->seal = seal_of(frame);
    thread->outermost = frame;
    if (PW_UNLIKELY(thread->paused != atomic_load_explicit(&pw_page->paused, memory_order_relaxed)))
        pw_thread_select_region(thread);

    uint16_t index = thread->call_cells[call];
    struct pw_cell *cell =
        PW_UNLIKELY(!index) ? pw_thread_add_call(thread, call) : &pw_page->cells[index];
    uint64_t now_ticks = pw_ticks();
    pw_add(&cell->calls, 1);
    pw_switch_to(thread, cell, now_ticks);
    if (thread->traces)
        trace(thread, call, caller, now_ticks);
}

void pw_leave(struct pw_frame *frame)
{
    struct pw_thread *thread = frame->thread;
    if (!thread)
        return;
    thread->outermost = NULL;
    thread->returned_ticks = pw_ticks();
    pw_switch_to(thread, thread->between_calls, thread->returned_ticks);
}
