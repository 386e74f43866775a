#include "preload/threads.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CELLS_PER_CLAIM = 4, /* two whole cache lines, so that threads share none */
    /* The cells beyond are kept for (overflow), so that calls are still counted. */
    MAX_REGION_CELLS = PW_MAX_CELLS * 3 / 4,
};

/* No interrupt is over in fewer. Where ticks are not cycles, their length is unknown. */
#ifdef __x86_64__
enum { BRIEFEST_INTERRUPT_TICKS = 1000 };
#else
enum { BRIEFEST_INTERRUPT_TICKS = 1 };
#endif

_Thread_local struct pw_thread *pw_self;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool have_exit_key;
static struct pw_thread *unused;
static uint16_t thread_count;

/* In a forked child: what the forking thread had open, until it starts again. */
static _Thread_local const struct pw_thread *inherited __attribute__((tls_model("initial-exec")));

static bool claim_cells(struct pw_thread *thread, uint32_t limit)
{
    uint32_t first = pw_page->cell_count;
    do {
        if (first + CELLS_PER_CLAIM > limit)
            return false;
    } while (!atomic_compare_exchange_weak(&pw_page->cell_count, &first, first + CELLS_PER_CLAIM));
    thread->next_cell = first ? first : 1;
    thread->cell_limit = first + CELLS_PER_CLAIM;
    return true;
}

/* Returns 0 if there is no room. */
static PW_COLD uint16_t add_cell(struct pw_thread *thread, uint16_t region, enum pw_call call)
{
    uint32_t limit = region < PW_FIRST_USER_REGION ? PW_MAX_CELLS : MAX_REGION_CELLS;
    if (thread->next_cell == thread->cell_limit && !claim_cells(thread, limit)) {
        pw_note_fault(PW_FAULT_PAGE_FULL, NULL);
        return 0;
    }
    struct pw_cell *cell = &pw_page->cells[thread->next_cell];
    cell->region = region;
    cell->call = (uint16_t)call;
    cell->owner = thread->id + 1;
    return (uint16_t)thread->next_cell++;
}

static uint16_t *cell_index(struct pw_thread *thread, uint16_t region, enum pw_call call)
{
    if (call == PW_NO_CALL)
        return &thread->region_cell[region];
    if (!thread->region_row[region])
        thread->region_row[region] = (uint16_t)++thread->row_count;
    return &thread->rows[thread->region_row[region]][call];
}

static uint16_t ensure_cell(struct pw_thread *thread, uint16_t region, enum pw_call call)
{
    uint16_t *index = cell_index(thread, region, call);
    if (PW_UNLIKELY(!*index))
        *index = add_cell(thread, region, call);
    return *index;
}

struct pw_cell *pw_thread_call_cell(struct pw_thread *thread, enum pw_call call)
{
    uint16_t index = ensure_cell(thread, thread->region, call);
    if (PW_UNLIKELY(!index)) {
        index = ensure_cell(thread, PW_REGION_OVERFLOW, call);
        *cell_index(thread, thread->region, call) = index;
    }
    return index ? &pw_page->cells[index] : &thread->unshared;
}

void pw_history_switch(struct pw_thread *thread, const struct pw_cell *cell, uint64_t now_ticks)
{
    struct pw_phase_history *history = thread->history;
    uint64_t opened_ticks = atomic_load_explicit(&thread->open->opened_ticks, memory_order_relaxed);
    if (now_ticks - opened_ticks >= BRIEFEST_INTERRUPT_TICKS) {
        uint64_t count = atomic_load_explicit(&history->count, memory_order_relaxed);
        uint32_t left = atomic_load_explicit(&history->open_cell, memory_order_relaxed);
        atomic_store_explicit(&history->visits[count % PW_HISTORY_LENGTH],
                              pw_visit_entry(pw_host_now_ns(), left), memory_order_relaxed);
        atomic_store_explicit(&history->count, count + 1, memory_order_release);
    }
    atomic_store_explicit(&history->open_cell, pw_cell_number(thread, cell), memory_order_release);
}

void pw_thread_close_regions(struct pw_thread *thread)
{
    for (uint32_t i = 0; i < thread->depth && i < PW_MAX_DEPTH; i++) {
        uint16_t region = thread->stack[i].region;
        if (region == PW_REGION_NONE) /* the parent's, before a fork */
            continue;
        const char *name = &pw_page->names[pw_page->regions[region].name_at];
        pw_note_fault(PW_FAULT_UNCLOSED, region < PW_FIRST_USER_REGION ? NULL : name);
    }
    thread->depth = 0;
}

static void release(void *state)
{
    struct pw_thread *thread = state;
    if (pw_self != thread) /* in a forked child */
        return;
    pw_thread_close_regions(thread);
    pw_switch_now(thread, &thread->unshared);
    thread->outermost = NULL;
    pw_self = NULL;
    pthread_mutex_lock(&lock);
    thread->next_unused = unused;
    unused = thread;
    pthread_mutex_unlock(&lock);
}

static struct pw_thread *create(void)
{
    if (thread_count == PW_MAX_THREADS) {
        pw_note_fault(PW_FAULT_PAGE_FULL, NULL);
        return NULL;
    }
    struct pw_thread *thread = mmap(NULL, sizeof *thread, PROT_READ | PROT_WRITE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (thread == MAP_FAILED)
        return NULL;
    madvise(thread, sizeof *thread, MADV_NOHUGEPAGE); /* most of it is never touched */
    thread->id = thread_count++;
    thread->open = &thread->unshared;
    if (pw_page->has_histories && thread->id < PW_MAX_HISTORIES) {
        thread->history = &pw_page->histories[thread->id];
        pw_page->history_count = thread_count;
    }
    return thread;
}

static struct pw_thread *acquire(void)
{
    pthread_mutex_lock(&lock);
    if (!have_exit_key)
        have_exit_key = pthread_key_create(&exit_key, release) == 0;
    struct pw_thread *thread = unused ? unused : create();
    if (thread)
        unused = thread->next_unused;
    if (thread && have_exit_key)
        pthread_setspecific(exit_key, thread);
    pthread_mutex_unlock(&lock);
    return thread;
}

void pw_threads_after_fork(void)
{
    pthread_mutex_init(&lock, NULL);
    inherited = pw_self ? pw_self : inherited;
    pw_self = unused = NULL;
    thread_count = 0;
}

/* Like a new thread, a forked child starts outside all regions: a pool's workers outlive the one
 * that made them. But it may end those that its parent had open, which is no misuse. */
static void inherit_names(struct pw_thread *thread)
{
    thread->depth = inherited->depth < PW_MAX_DEPTH ? inherited->depth : PW_MAX_DEPTH;
    for (uint32_t i = 0; i < thread->depth; i++)
        thread->stack[i] = (struct pw_open_region){inherited->stack[i].key, PW_REGION_NONE};
    inherited = NULL;
}

void pw_thread_start(void)
{
    if (!(pw_self = acquire()))
        return;
    if (inherited)
        inherit_names(pw_self);
    pw_thread_select_region(pw_self);
    pw_switch_now(pw_self, pw_self->between_calls);
    if (pw_self->history)
        pw_self->history->tid = (int32_t)syscall(SYS_gettid);
}
