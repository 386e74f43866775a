#include "preload/regions/regions.h"

#include "preload/regions/stack.h"

static inline bool is_named(const char *text)
{
    if (PW_UNLIKELY(!text || !*text))
        pw_note_fault(PW_FAULT_NO_NAME, NULL);
    return text && *text;
}

static inline void open_region(const char *text, bool is_reopened)
{
    struct pw_thread *thread = pw_stack_hold();
    if (thread && is_named(text))
        pw_stack_open(thread, text, is_reopened);
    pw_stack_release(thread);
}

void pw_region_begin(const char *text)
{
    open_region(text, false);
}

void pw_region_reopen(const char *text)
{
    open_region(text, true);
}

static uint32_t innermost_depth(const struct pw_thread *thread)
{
    return thread->depth > PW_MAX_DEPTH ? thread->depth : pw_stack_find(thread, 0, PW_IS_RANGE);
}

/* Ending an outer region ends those inside it too, so one forgotten end spoils nothing later. */
static __attribute__((noinline)) void pop(struct pw_thread *thread, const char *text)
{
    uint64_t key = pw_stack_key(pw_region_name(text, strlen(text)).hash, false);
    uint32_t depth =
        thread->depth > PW_MAX_DEPTH ? thread->depth : pw_stack_find(thread, key, UINT64_MAX);
    if (depth == 0) {
        pw_note_fault(PW_FAULT_NOT_OPEN, text);
        return;
    }
    for (uint32_t inner; depth < thread->depth && (inner = innermost_depth(thread)) > depth;) {
        pw_note_fault(PW_FAULT_OUT_OF_ORDER, text);
        pw_stack_remove(thread, inner);
    }
    pw_stack_remove(thread, depth);
}

void pw_region_end(const char *text)
{
    struct pw_thread *thread = pw_stack_hold();
    if (thread && is_named(text) && !pw_stack_close_innermost(thread, text)) {
        pop(thread, text);
        pw_stack_follow(thread);
    }
    pw_stack_release(thread);
}

void pw_region_end_innermost(void)
{
    struct pw_thread *thread = pw_stack_hold();
    uint32_t depth = thread ? innermost_depth(thread) : 0;
    if (depth > 0) {
        thread->closed_region = thread->region;
        pw_stack_remove(thread, depth);
        pw_stack_follow(thread);
    }
    pw_stack_release(thread);
}

void pw_set_paused(bool paused)
{
    struct pw_thread *thread = pw_stack_hold();
    if (thread && atomic_exchange(&pw_page->paused, paused) != paused) {
        pw_page->samples++; /* so that other threads time their next calls, and see the change */
        pw_stack_follow(thread);
        if (paused)
            pw_add(&thread->between_calls->calls, 1);
    }
    pw_stack_release(thread);
}
