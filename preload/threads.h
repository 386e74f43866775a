/* threads.h - gives each thread its own cells in the page, and moves its time between them. */
#pragma once

#include "preload/interposer.h"

enum { PW_GUESS_BITS = 8, PW_PREPARED_CALLS = 512 };

struct pw_open_region {
    uint64_t key; /* see regions/stack.h */
    uint16_t region;
};

/* pw_thread.untimed_above, by the last call that was timed. A change of region counts as cold. */
enum { PW_AFTER_HOT_CALL = 1, PW_AFTER_COLD_CALL = UINT16_MAX };

/* One kind of call, as of its last review or sample. See pacing.h. */
struct pw_pace {
    const struct pw_cell *cell;
    uint64_t ticks, clock, calls;
    uint64_t untimed;    /* how many calls were then let go untimed */
    uint64_t owed_ticks; /* of untimed calls, that the phase between calls has yet to give up */
    uint64_t cold_until_ticks;
};

/* All that the usual call needs, if it comes to one symbol from one place in one region. */
struct pw_prepared_call {
    uintptr_t key; /* see mpi/calls.h; 0 if it serves for one call only */
    struct pw_cell *cell;
    struct pw_call_site *site;
    struct pw_page_site *shared_site;
    uint64_t event; /* for the trace, without its times */
    uint16_t cell_number;
};

/* A thread's private state. When the thread exits, the next new thread takes it over. */
struct pw_thread {
    const struct pw_frame *outermost; /* the call in progress */
    struct pw_cell *open;
    struct pw_cell *between_calls; /* the current region with no call */
    struct pw_call_site *site;     /* of the call in progress, or of the latest */
    struct pw_thread_sites *sites; /* NULL before its first MPI call */
    uintptr_t region_key;          /* the current region's part in the key of a prepared call */
    uint64_t returned_ticks;
    uint64_t event_clock; /* of the last timed call in the trace, which untimed ones share */
    uint64_t call_due_ticks,
        due_ticks;                /* see waits/hooks.h: for the end of a call, and of all else */
    struct pw_prepared_call poll; /* the last call, if it was an untimed poll; see mpi/polls.h */
    uint32_t paused;              /* as this thread last saw it */
    bool traces;                  /* it started MPI, so its calls go to the trace */
    uint16_t id, region;
    uint32_t seen_samples;
    uint16_t untimed_above; /* these three are of mpi/pacing.h */
    uint16_t countdowns[PW_CALL_COUNT];

    struct pw_phase_history *history; /* NULL without --sample-source */
    uint32_t depth;                   /* may exceed what the stack holds */
    uint16_t closed_region;           /* the last */
    _Atomic bool is_shared;           /* see regions/stack.h */
    uint32_t next_cell, cell_limit, row_count;
    struct pw_thread *next_unused;
    struct pw_cell unshared; /* takes what does not fit in the page */
    struct pw_open_region stack[PW_MAX_DEPTH];

    /* Large, but only the parts in use are ever touched. */
    struct {
        _Alignas(64) struct pw_prepared_call call;
    } prepared[2 * PW_PREPARED_CALLS];                 /* see pw_call_slot */
    struct pw_open_region guesses[1 << PW_GUESS_BITS]; /* of the region that a name will open */
    struct pw_pace paces[PW_CALL_COUNT];
    uint16_t region_cell[PW_MAX_REGIONS];
    uint16_t region_row[PW_MAX_REGIONS];
    uint16_t rows[PW_MAX_REGIONS + 1][PW_CALL_COUNT];
};

extern _Thread_local struct pw_thread *pw_self __attribute__((tls_model("initial-exec")));

/* Sets pw_self, once there is a page. It stays NULL if there are too many threads. */
void pw_thread_start(void);

/* A forked child has no threads until they start again, on a page of its own. */
void pw_threads_after_fork(void);

struct pw_cell *pw_thread_call_cell(struct pw_thread *thread, enum pw_call call);

/* Above all addresses. The low bits spread one place's calls in several regions over the table. */
static inline uintptr_t pw_region_key(uint16_t region)
{
    return region * ((UINT64_C(1) << 48) + 37);
}

/* Points the thread at its innermost region, or at (paused). Opens no cell. */
static inline void pw_thread_select_region(struct pw_thread *thread)
{
    struct pw_page *page = pw_page;
    uint32_t paused = atomic_load_explicit(&page->paused, memory_order_relaxed),
             depth = thread->depth;
    uint16_t region = PW_UNLIKELY(paused)                 ? PW_REGION_PAUSED
                      : PW_UNLIKELY(depth > PW_MAX_DEPTH) ? PW_REGION_OVERFLOW
                      : depth                             ? thread->stack[depth - 1].region
                                                          : PW_REGION_NONE;
    uint16_t cell = thread->region_cell[region];
    thread->paused = paused;
    thread->region = region;
    thread->region_key = pw_region_key(region);
    thread->between_calls =
        PW_LIKELY(cell) ? &page->cells[cell] : pw_thread_call_cell(thread, PW_NO_CALL);
}

/* At the end of a thread: notes those that were left open. */
void pw_thread_close_regions(struct pw_thread *thread);

/* A key's place in a table of 2^bits. */
static inline size_t pw_slot_of(uint64_t key, int bits)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - bits);
}

/* A cell has one writer, so this needs no locked instruction. */
static inline void pw_add(_Atomic uint64_t *word, uint64_t amount)
{
#ifdef __x86_64__
    /* Compilers make three instructions of the other form. */
    __asm__ volatile("addq %1, %0" : "+m"(*(uint64_t *)word) : "er"(amount));
#else
    atomic_store_explicit(word, atomic_load_explicit(word, memory_order_relaxed) + amount,
                          memory_order_relaxed);
#endif
}

static inline void pw_subtract(_Atomic uint64_t *word, uint64_t amount)
{
#ifdef __x86_64__
    __asm__ volatile("subq %1, %0" : "+m"(*(uint64_t *)word) : "er"(amount));
#else
    pw_add(word, -amount);
#endif
}

/* For the clock of a cell or a site. */
static inline void pw_start_clock(_Atomic uint64_t *clock, uint64_t now_ticks)
{
    pw_subtract(clock, 2 * now_ticks - 1);
}

static inline void pw_stop_clock(_Atomic uint64_t *clock, uint64_t now_ticks)
{
    pw_add(clock, 2 * now_ticks - 1);
}

static inline void pw_switch_to(struct pw_thread *thread, struct pw_cell *cell, uint64_t now_ticks)
{
    pw_stop_clock(&thread->open->clock, now_ticks);
    atomic_store_explicit(&cell->opened_ticks, now_ticks, memory_order_relaxed);
    pw_start_clock(&cell->clock, now_ticks);
    thread->open = cell;
}

void pw_history_switch(struct pw_thread *thread, const struct pw_cell *cell, uint64_t now_ticks);

/* Comes before each switch outside the inline path, which a thread with a history never takes. */
static inline void pw_note_switch(struct pw_thread *thread, const struct pw_cell *cell,
                                  uint64_t now_ticks)
{
    if (PW_UNLIKELY(thread->history))
        pw_history_switch(thread, cell, now_ticks);
}

/* Its row in the page; 0 if it is not there. */
static inline uint16_t pw_cell_number(const struct pw_thread *thread, const struct pw_cell *cell)
{
    return cell == &thread->unshared ? 0 : (uint16_t)(cell - pw_page->cells);
}

/* See waits/hooks.h. */
void pw_waits_note_switch(struct pw_thread *thread, uint64_t now_ticks);

static inline void pw_switch_now(struct pw_thread *thread, struct pw_cell *cell)
{
    uint64_t now_ticks = pw_ticks();
    if (PW_UNLIKELY(now_ticks >= thread->due_ticks))
        pw_waits_note_switch(thread, now_ticks);
    atomic_store_explicit(&thread->open->untimed_cell, 0, memory_order_relaxed);
    thread->untimed_above = PW_AFTER_COLD_CALL;
    thread->poll.key = 0;
    pw_note_switch(thread, cell, now_ticks);
    pw_switch_to(thread, cell, now_ticks);
}
