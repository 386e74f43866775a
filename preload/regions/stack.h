/* stack.h - the regions that a thread has open.
 *
 * Regions of the API and of Kokkos nest. Ranges, which come from NVTX and ROCTx, need not: one may
 * end while later ones go on, and on another thread than its own. */
#pragma once

#include "preload/process.h"
#include "preload/regions/tree.h"

/* The low bits of pw_open_region.key. The others are a hash of a region's name, or whatever will
 * end a range. */
enum {
    PW_IS_RANGE = 1,
    PW_IS_HIDDEN = 2, /* the tree had no room, so it counts as the region around it */
    PW_IS_ENDED = 4,
    PW_KEY_FLAGS = 7,
};

/* Ranges leave the rest to the program's own regions. */
enum { PW_MAX_RANGES = PW_MAX_USER_REGIONS / 2, PW_MAX_RANGE_DEPTH = PW_MAX_DEPTH * 3 / 4 };

static inline uint64_t pw_stack_key(uint64_t hash, bool is_range)
{
    return (hash & ~(uint64_t)PW_KEY_FLAGS) | is_range;
}

void pw_stack_lock(struct pw_thread *thread);
void pw_stack_unlock(struct pw_thread *thread);

/* The calling thread, or NULL if it records nothing. All below needs it held. That takes a lock
 * only once the thread has shared its stack. */
static inline struct pw_thread *pw_stack_hold(void)
{
    struct pw_thread *thread = pw_thread();
    if (thread && PW_UNLIKELY(atomic_load_explicit(&thread->is_shared, memory_order_relaxed)))
        pw_stack_lock(thread);
    return thread;
}

static inline void pw_stack_release(struct pw_thread *thread)
{
    if (thread && PW_UNLIKELY(atomic_load_explicit(&thread->is_shared, memory_order_relaxed)))
        pw_stack_unlock(thread);
}

/* Lets other threads end its ranges from now on. */
void pw_stack_share(struct pw_thread *thread);

/* The region inside which the next one would open. */
uint16_t pw_stack_parent(const struct pw_thread *thread);

/* The name is at most PW_MAX_NAME long, if it is a range's. */
void pw_stack_push(struct pw_thread *thread, const struct pw_region_name *name, uint64_t key);

/* Opens a region that is no range. One that is reopened does not count as entered. */
void pw_stack_open(struct pw_thread *thread, const char *text, bool is_reopened);

/* The usual end of a region, which needs no search. False unless the innermost has that name. */
bool pw_stack_close_innermost(struct pw_thread *thread, const char *text);

/* The depth of the innermost entry whose key has these bits under the mask; 0 if there is none. */
uint32_t pw_stack_find(const struct pw_thread *thread, uint64_t key, uint64_t mask);

/* Those that were opened later go on, in the region around it. */
void pw_stack_remove(struct pw_thread *thread, uint32_t depth);

/* Moves the thread's time to its innermost region. */
void pw_stack_follow(struct pw_thread *thread);

/* These need no hold. */

/* Ends a range of whichever thread has shared it. If that thread may be in MPI, whose wrappers
 * take no lock, it is left to do so at its next call or region. */
void pw_stack_end_shared(uint64_t key);

/* For the calling thread, once pw_has_missed_pause says so. Opens no cell. */
void pw_stack_catch_up(struct pw_thread *thread);

/* The thread in whose region the calling one works: itself, unless it is in none and is not the
 * main thread. So a framework's worker, like PyTorch's for the backward pass, works in the region
 * that is waiting for it. If it has had no region so far, its later ones open there too. */
const struct pw_thread *pw_stack_leader(const struct pw_thread *thread);

/* By the same rule, the cell of the region in which the calling thread works; 0 for none. That
 * thread need not have been started. */
uint16_t pw_stack_working_cell(void);
