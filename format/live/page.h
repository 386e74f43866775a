/* page.h - the memory that an application shares with the recorder.
 *
 * The application writes and the recorder reads, but for a few words. No read needs a retry, as a
 * sampler may have preempted the writer: each word makes sense alone, and tables publish an entry
 * by a count or flag that is stored last. */
#pragma once

#include "common/gain.h"
#include "format/live/gpu_trace.h"
#include "format/live/io_table.h"
#include "format/live/sites.h"
#include "format/live/wait_notes.h"
#include "format/live/work.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum pw_call {
    PW_NO_CALL,
#define PW_CALL(name, ...) PW_MPI_##name,
#define PW_LIFECYCLE PW_CALL
#include "format/live/mpi_calls.def"
#undef PW_LIFECYCLE
#undef PW_CALL
#define PW_GPU_WAIT(name) PW_WAIT_##name,
#include "format/live/gpu_waits.def"
#undef PW_GPU_WAIT
    PW_CALL_COUNT,
    PW_FIRST_GPU_WAIT = PW_WAIT_cudaDeviceSynchronize
};

enum { PW_REGION_NONE, PW_REGION_PAUSED, PW_REGION_OVERFLOW, PW_FIRST_USER_REGION };

enum {
    PW_MAX_NAME = 255,
    PW_MAX_USER_REGIONS = 4096,
    PW_MAX_REGIONS = PW_FIRST_USER_REGION + PW_MAX_USER_REGIONS,
    PW_MAX_DEPTH = 64,
    PW_MAX_CELLS = 65536,
    PW_MAX_THREADS = 1024,
    PW_TRACE_LENGTH = 32768,
    PW_NAMES_PER_FAULT = 4,
    PW_MAX_HISTORIES = 256,
    PW_HISTORY_LENGTH = 32768,
};

enum pw_stage { PW_BEFORE_MPI, PW_IN_MPI, PW_AFTER_MPI };

enum pw_fault {
    PW_FAULT_NO_NAME,
    PW_FAULT_TOO_LONG,
    PW_FAULT_TOO_DEEP,
    PW_FAULT_TOO_MANY,
    PW_FAULT_TOO_MANY_RANGES,
    PW_FAULT_OUT_OF_ORDER,
    PW_FAULT_NOT_OPEN,
    PW_FAULT_UNCLOSED,
    PW_FAULT_PAGE_FULL,
    PW_FAULT_STATIC_MPI,
    PW_FAULT_MPI_IN_NAMESPACE,
    PW_FAULT_NO_BYTES,
    PW_FAULT_BAD_WORK,
    PW_FAULT_WORK_UNIT,
    PW_FAULT_TOO_MUCH_WORK,
    PW_FAULT_COUNT
};

/* What one thread has spent in one phase. */
struct pw_cell {
    /* Twice the ticks spent. While the phase is open it is odd, and less twice the tick at which
     * it opened, so one load tells the time spent at any moment. */
    _Atomic uint64_t clock;
    _Atomic uint64_t calls;
    uint16_t region, call;
    _Atomic uint16_t owner; /* 1 + its thread; stored last */
    /* While it is open: the cell of an untimed call that is in progress, or 0. See pacing.h. */
    _Atomic uint16_t untimed_cell;
    _Atomic uint64_t opened_ticks;
};

static inline int64_t pw_cell_ticks(uint64_t clock, uint64_t now_ticks)
{
    return (int64_t)(clock & 1 ? clock - 1 + 2 * now_ticks : clock) / 2;
}

/* A name at one place in the tree of regions. */
struct pw_page_region {
    uint32_t name_at; /* in pw_page.names */
    uint16_t parent;
    uint16_t length;
};

struct pw_page_fault {
    _Atomic uint32_t name_count;
    _Atomic uint32_t seen;
    char names[PW_NAMES_PER_FAULT][64];
};

/* With --sample-source: the phases that one thread has lately left, so that a sample can be tied to
 * the one that was open. A visit too short to have held a sample's interrupt is left out. */
struct pw_phase_history {
    _Atomic int32_t tid;
    _Atomic uint32_t open_cell; /* stored after the entry of the one before */
    _Atomic uint64_t count;
    _Alignas(64) _Atomic uint64_t visits[PW_HISTORY_LENGTH]; /* a ring */
};

/* An entry is one word: 48 bits of the monotonic clock at the visit's end, and its cell. */
static inline uint64_t pw_visit_entry(int64_t end_ns, uint32_t cell)
{
    return (uint64_t)end_ns << 16 | cell;
}

static inline uint16_t pw_visit_cell(uint64_t entry)
{
    return (uint16_t)entry;
}

static inline bool pw_visit_ended_before(uint64_t entry, int64_t ns)
{
    return (int64_t)(entry - pw_visit_entry(ns, 0)) < 0;
}

/* All that a sample reads comes first, so that it lies in one page of memory. */
struct pw_page {
    _Atomic uint32_t samples; /* the recorder counts them here */
    _Atomic uint32_t stage;
    _Atomic uint32_t has_exited; /* a process that dies without this has crashed or been killed */
    _Atomic uint32_t paused;
    _Atomic uint32_t cell_count;
    _Atomic uint32_t region_count;
    uint32_t has_histories;
    uint32_t is_forked, started_paused; /* a forked process follows its parent's pauses */
    _Atomic uint32_t history_count;
    _Alignas(64) _Atomic uint64_t untimed_calls; /* a few are missed */
    _Alignas(64) _Atomic uint64_t trace_count;
    _Alignas(64) struct pw_cell cells[PW_MAX_CELLS]; /* 0 is never used */
    _Atomic uint64_t trace[PW_TRACE_LENGTH];         /* a ring of the latest MPI calls */
    struct pw_page_fault faults[PW_FAULT_COUNT];
    struct pw_page_region regions[PW_MAX_REGIONS];
    char names[PW_MAX_REGIONS * (PW_MAX_NAME + 1)];
    struct pw_page_work work;
    struct pw_gpu_trace gpu_trace;
    struct pw_page_sites sites;
    struct pw_io_table io;
    struct pw_wait_notes waits;
    struct pw_phase_history histories[]; /* by thread */
};

static inline size_t pw_page_size(bool has_histories)
{
    return sizeof(struct pw_page) +
           (has_histories ? PW_MAX_HISTORIES * sizeof(struct pw_phase_history) : 0);
}

/* A trace event is one word: 24 bits that name the call site, 24 of a coarse clock, and the top
 * 16 of a float that holds the ticks since the previous call returned. */
enum { PW_TRACE_CLOCK_SHIFT = 14, PW_TRACE_FIELD_MASK = 0xffffff };

/* A site is its call, and the low bits of the address that it returns to. */
enum { PW_TRACE_ADDRESS_BITS = 15 };
_Static_assert(PW_CALL_COUNT <= 1 << (24 - PW_TRACE_ADDRESS_BITS), "a call must fit into a site");

static inline uint32_t pw_trace_site_of(enum pw_call call, uintptr_t caller)
{
    return (uint32_t)call << PW_TRACE_ADDRESS_BITS | (caller & ((1U << PW_TRACE_ADDRESS_BITS) - 1));
}

static inline enum pw_call pw_trace_call(uint32_t site)
{
    uint32_t call = site >> PW_TRACE_ADDRESS_BITS;
    return call < PW_CALL_COUNT ? (enum pw_call)call : PW_NO_CALL;
}

static inline uint64_t pw_trace_event(uint32_t site, uint64_t ticks, int64_t gap_ticks)
{
    float gap = (float)gap_ticks;
    uint32_t gap_bits;
    memcpy(&gap_bits, &gap, sizeof gap_bits);
    return (uint64_t)site << 40 | (ticks >> PW_TRACE_CLOCK_SHIFT & PW_TRACE_FIELD_MASK) << 16 |
           gap_bits >> 16;
}

static inline uint32_t pw_trace_site(uint64_t event)
{
    return (uint32_t)(event >> 40);
}

static inline uint64_t pw_trace_age_ticks(uint64_t event, uint64_t now_ticks)
{
    uint64_t steps = (now_ticks >> PW_TRACE_CLOCK_SHIFT) - (event >> 16);
    return (steps & PW_TRACE_FIELD_MASK) << PW_TRACE_CLOCK_SHIFT;
}

static inline float pw_trace_gap_ticks(uint64_t event)
{
    uint32_t gap_bits = (uint32_t)(event & 0xffff) << 16;
    float gap;
    memcpy(&gap, &gap_bits, sizeof gap);
    return gap;
}
