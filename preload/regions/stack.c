#include "preload/regions/stack.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MUST_CATCH_UP = 2 }; /* in pw_thread.paused: it is never the page's value */

enum role { UNDECIDED, MAIN, INDEPENDENT, WORKER };

static struct shared_stack {
    pthread_mutex_t lock;
    struct pw_thread *_Atomic thread; /* NULL until it is shared */
} shared[PW_MAX_THREADS];
static _Atomic uint32_t shared_limit;

/* The main thread if it has regions, and else the first that has. */
static const struct pw_thread *_Atomic leader;
static _Thread_local enum role role;

static bool is_main_thread(void)
{
    return syscall(SYS_gettid) == getpid();
}

static PW_COLD void become_independent(const struct pw_thread *thread)
{
    const struct pw_thread *none = NULL;
    role = is_main_thread() ? MAIN : INDEPENDENT;
    atomic_compare_exchange_strong(&leader, &none, thread);
}

const struct pw_thread *pw_stack_leader(const struct pw_thread *thread)
{
    if (PW_UNLIKELY(role == UNDECIDED))
        role = is_main_thread() ? MAIN : WORKER;
    const struct pw_thread *other = atomic_load_explicit(&leader, memory_order_acquire);
    return thread->region == PW_REGION_NONE && role != MAIN && other ? other : thread;
}

uint16_t pw_stack_working_cell(void)
{
    const struct pw_thread *thread = pw_self ? pw_stack_leader(pw_self) : leader;
    const struct pw_cell *cell = thread ? thread->between_calls : NULL;
    return cell && cell != &thread->unshared ? (uint16_t)(cell - pw_page->cells) : 0;
}

static inline uint16_t parent_at(const struct pw_thread *thread, uint32_t depth)
{
    if (depth > 0)
        return depth > PW_MAX_DEPTH ? PW_REGION_OVERFLOW : thread->stack[depth - 1].region;
    const struct pw_thread *other = role == WORKER && thread == pw_self ? leader : NULL;
    uint16_t region = other && other != thread ? other->region : PW_REGION_NONE;
    return region < PW_FIRST_USER_REGION ? PW_REGION_NONE : region;
}

uint16_t pw_stack_parent(const struct pw_thread *thread)
{
    return parent_at(thread, thread->depth);
}

static PW_COLD uint16_t add_region(uint16_t parent, const struct pw_region_name *name)
{
    if (name->length > PW_MAX_NAME) {
        pw_note_fault(PW_FAULT_TOO_LONG, name->text);
        return PW_REGION_OVERFLOW;
    }
    if (parent == PW_REGION_OVERFLOW)
        return PW_REGION_OVERFLOW;
    uint16_t region = pw_tree_add(parent, name, PW_MAX_USER_REGIONS);
    if (!region)
        pw_note_fault(PW_FAULT_TOO_MANY, name->text);
    return region ? region : PW_REGION_OVERFLOW;
}

static PW_COLD uint16_t add_range(uint16_t parent, const struct pw_region_name *name)
{
    if (parent == PW_REGION_OVERFLOW)
        return PW_REGION_OVERFLOW;
    uint16_t region = pw_tree_add(parent, name, PW_MAX_RANGES);
    if (!region)
        pw_note_fault(PW_FAULT_TOO_MANY_RANGES, name->text);
    return region;
}

/* A range directly inside or around its own name makes one region with it. Programs mark the same
 * work for several tools, and start a range for each of many requests. */
static void place(struct pw_thread *thread, uint32_t at, const struct pw_region_name *name,
                  uint64_t key)
{
    uint16_t parent = parent_at(thread, at);
    bool involves_range = (key | (at ? thread->stack[at - 1].key : 0)) & PW_IS_RANGE;
    uint16_t region =
        involves_range && pw_region_is_named(parent, name) ? parent : pw_tree_find(parent, name);
    if (PW_UNLIKELY(!region))
        region = key & PW_IS_RANGE ? add_range(parent, name) : add_region(parent, name);
    thread->stack[at] = region ? (struct pw_open_region){key, region}
                               : (struct pw_open_region){key | PW_IS_HIDDEN, parent};
}

static inline __attribute__((always_inline)) void follow(struct pw_thread *thread)
{
    pw_thread_select_region(thread);
    pw_switch_now(thread, thread->between_calls);
}

void pw_stack_follow(struct pw_thread *thread)
{
    follow(thread);
}

static inline void take_role(const struct pw_thread *thread)
{
    if (PW_UNLIKELY(role == UNDECIDED))
        become_independent(thread);
    if (role == MAIN && PW_UNLIKELY(leader != thread))
        leader = thread;
}

static void place_on_top(struct pw_thread *thread, const struct pw_region_name *name, uint64_t key)
{
    if (thread->depth < PW_MAX_DEPTH)
        place(thread, thread->depth, name, key);
    else
        pw_note_fault(PW_FAULT_TOO_DEEP, name->text);
}

static inline __attribute__((always_inline)) void enter_top(struct pw_thread *thread,
                                                            bool is_counted)
{
    uint16_t outer = thread->region;
    thread->depth++;
    follow(thread);
    if (is_counted && !thread->paused && (thread->region != outer || outer == PW_REGION_OVERFLOW))
        pw_add(&thread->between_calls->calls, 1);
}

void pw_stack_push(struct pw_thread *thread, const struct pw_region_name *name, uint64_t key)
{
    take_role(thread);
    place_on_top(thread, name, key);
    enter_top(thread, true);
}

static __attribute__((noinline)) void place_and_note(struct pw_thread *thread, const char *text,
                                                     struct pw_open_region *guess)
{
    struct pw_region_name name = pw_region_name(text, strlen(text));
    place_on_top(thread, &name, pw_stack_key(name.hash, false));
    if (thread->depth < PW_MAX_DEPTH)
        *guess = thread->stack[thread->depth];
}

/* To check a guess costs less than to hash the name. Fortran passes all names in one buffer, so the
 * guess also goes by the region that came before. */
void pw_stack_open(struct pw_thread *thread, const char *text, bool is_reopened)
{
    take_role(thread);
    uint32_t at = thread->depth;
    uint16_t parent = parent_at(thread, at);
    uint64_t clue =
        (uintptr_t)text + ((uint64_t)parent << 20) + ((uint64_t)thread->closed_region << 36);
    struct pw_open_region *guess = &thread->guesses[pw_slot_of(clue, PW_GUESS_BITS)];
    if (PW_LIKELY(at < PW_MAX_DEPTH && !(at && thread->stack[at - 1].key & PW_IS_RANGE) &&
                  pw_page->regions[guess->region].parent == parent &&
                  pw_region_has_text(guess->region, text)))
        thread->stack[at] = *guess;
    else
        place_and_note(thread, text, guess);
    enter_top(thread, !is_reopened);
}

bool pw_stack_close_innermost(struct pw_thread *thread, const char *text)
{
    uint32_t at = thread->depth - 1;
    if (PW_UNLIKELY(at >= PW_MAX_DEPTH || thread->stack[at].key & PW_KEY_FLAGS ||
                    !pw_region_has_text(thread->stack[at].region, text)))
        return false;
    thread->closed_region = thread->stack[at].region;
    thread->depth = at;
    follow(thread);
    return true;
}

static uint32_t stored_depth(const struct pw_thread *thread)
{
    return thread->depth < PW_MAX_DEPTH ? thread->depth : PW_MAX_DEPTH;
}

uint32_t pw_stack_find(const struct pw_thread *thread, uint64_t key, uint64_t mask)
{
    uint32_t depth = stored_depth(thread);
    while (depth > 0 && (thread->stack[depth - 1].key & mask) != key)
        depth--;
    return depth;
}

void pw_stack_remove(struct pw_thread *thread, uint32_t depth)
{
    uint32_t limit = stored_depth(thread);
    for (size_t at = depth - 1; at + 1 < limit; at++) {
        struct pw_open_region moved = thread->stack[at + 1];
        if (moved.key & PW_IS_HIDDEN)
            moved.region = parent_at(thread, (uint32_t)at);
        thread->stack[at] = moved;
        if (!(moved.key & PW_IS_HIDDEN) && moved.region >= PW_FIRST_USER_REGION) {
            struct pw_region_name name = pw_name_of_region(moved.region);
            place(thread, (uint32_t)at, &name, moved.key);
        }
    }
    thread->depth--;
}

static bool remove_ended(struct pw_thread *thread)
{
    uint32_t before = thread->depth;
    for (uint32_t depth; (depth = pw_stack_find(thread, PW_IS_ENDED, PW_IS_ENDED));) {
        thread->stack[depth - 1].key &= ~(uint64_t)PW_IS_ENDED;
        pw_stack_remove(thread, depth);
    }
    return thread->depth != before;
}

void pw_stack_lock(struct pw_thread *thread)
{
    pthread_mutex_lock(&shared[thread->id].lock);
    if (remove_ended(thread))
        pw_stack_follow(thread);
}

void pw_stack_unlock(struct pw_thread *thread)
{
    pthread_mutex_unlock(&shared[thread->id].lock);
}

void pw_stack_share(struct pw_thread *thread)
{
    if (thread->is_shared)
        return;
    pthread_mutex_init(&shared[thread->id].lock, NULL);
    pthread_mutex_lock(&shared[thread->id].lock);
    thread->is_shared = true;
    shared[thread->id].thread = thread;
    for (uint32_t limit = shared_limit; limit <= thread->id;)
        atomic_compare_exchange_weak(&shared_limit, &limit, thread->id + 1U);
}

static bool end_in(struct pw_thread *thread, uint64_t key)
{
    uint32_t depth = pw_stack_find(thread, key, ~(uint64_t)PW_IS_HIDDEN);
    if (!depth)
        return false;
    if (pw_page->stage == PW_IN_MPI || thread->outermost || thread->open->call != PW_NO_CALL) {
        thread->stack[depth - 1].key |= PW_IS_ENDED;
        thread->paused = MUST_CATCH_UP;
        pw_page->samples++; /* so that its next call is timed, and looks */
    } else {
        pw_stack_remove(thread, depth);
        pw_stack_follow(thread);
    }
    return true;
}

void pw_stack_end_shared(uint64_t key)
{
    bool has_ended = false;
    for (uint32_t id = 0; id < shared_limit && !has_ended; id++) {
        if (!shared[id].thread)
            continue;
        pthread_mutex_lock(&shared[id].lock);
        has_ended = end_in(shared[id].thread, key);
        pthread_mutex_unlock(&shared[id].lock);
    }
}

void pw_stack_catch_up(struct pw_thread *thread)
{
    pw_stack_hold();
    pw_thread_select_region(thread);
    pw_stack_release(thread);
}

/* A forked child gets a new page, and new threads. */
static void forget(void)
{
    for (; shared_limit > 0; shared_limit--)
        shared[shared_limit - 1].thread = NULL;
    leader = NULL;
    role = UNDECIDED;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget);
}
