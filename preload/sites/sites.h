/* sites.h - a thread's call sites. A site is a return address within one phase. */
#pragma once

#include "preload/sites/callers.h"
#include "preload/sites/groups.h"
#include "preload/threads.h"

#define PW_INLINE static inline __attribute__((always_inline))

enum {
    PW_MAX_WORDS = 14,
    PW_MOST_REPEATED_WORDS = 7,
    PW_MOST_ROUTE_WORDS = 5,
    PW_ROUTE_BITS = 9,
    PW_KNOWN_TYPE_BITS = 7,
    PW_SITE_SLOT_BITS = 12,
    PW_MAX_OWN_SITES = 3 << (PW_SITE_SLOT_BITS - 2),
    PW_PARTNER_SLOT_BITS = 12,
    PW_LATEST_REQUESTS = 64,
    PW_ANY_PARTNER = -1,
    PW_NOBODY = -2,
};

/* Lives on a wrapper's stack while its call runs. */
struct pw_frame {
    volatile uintptr_t seal; /* tells a live frame from one that a longjmp left behind */
    struct pw_call_site *site;
    pw_word words[PW_MAX_WORDS];
};

/* With whom one operation is, in world ranks. */
struct pw_peers {
    int32_t source, destination; /* a collective has its root as its source */
    uint32_t group;
    bool is_collective;
};

/* A site's latest arguments, if their traffic is that of its pw_page_repeats. */
struct pw_repeat {
    uint64_t epoch;          /* of handles, while it holds; 0 if it does not */
    _Atomic uint64_t *count; /* NULL until the site has had traffic */
    pw_word words[PW_MOST_REPEATED_WORDS];
};

/* What a call has added to the page for each of its elements. Another at that site adds the same,
 * if it differs only in its counts. */
struct pw_route {
    _Alignas(64) const struct pw_call_site *site;
    uint64_t epoch; /* of handles, while it holds */
    pw_word words[PW_MOST_ROUTE_WORDS];
    uint64_t sent_bytes, received_bytes, partner_bytes, partner_messages;
    struct pw_page_partner *partner;
    struct pw_peers peers;
    bool is_send;
};

struct pw_call_site {
    uint64_t key;
    struct pw_page_site *shared;
    uint16_t index; /* of that in the page */
    uint16_t call;
    struct pw_layer layer; /* if it is one, nothing else here is used */
    bool is_fortran;
    struct pw_peers peers; /* of its latest call */

    /* What it was last called with. */
    struct pw_repeat repeat;
    pw_word handle;
    struct pw_mpi_group *group;
    uint64_t epoch;

    uint16_t size_rows[2][PW_SIZE_CLASSES]; /* of what it receives, and of what it sends */
    uint16_t any_size_rows[2];
};

/* Rows of a table in the page that a thread has claimed, and not used yet. */
struct pw_row_claim {
    uint32_t next, limit;
};

/* Large, but only the parts in use are ever touched. */
struct pw_thread_sites {
    /* The call in progress, until it has reached a function of MPI itself, whose arguments can be
     * read. */
    uint16_t awaited_call;
    uint32_t count;
    struct pw_row_claim site_claim, size_claim, partner_claim;
    struct pw_page_site unshared; /* these two take what is not kept */
    struct pw_page_partner unshared_partner;
    struct pw_persistent **starting; /* what the MPI_Startall in progress was given */
    size_t starting_count, starting_room;
    uint32_t request_count;
    struct pw_started_request {
        pw_word address; /* at which the program has its handle */
        struct pw_peers peers;
    } requests[PW_LATEST_REQUESTS]; /* a ring */

    struct pw_known_type {
        pw_word handle;
        uint64_t epoch, size;
    } types[1 << PW_KNOWN_TYPE_BITS]; /* these two are caches */
    struct pw_route routes[1 << PW_ROUTE_BITS];

    uint16_t slots[1 << PW_SITE_SLOT_BITS]; /* open addressing; `all` starts with an empty one */
    uint16_t partner_slots[1 << PW_PARTNER_SLOT_BITS]; /* the same, of rows in the page */
    uint16_t pooled[2][PW_CALL_COUNT], unrecorded[2][PW_CALL_COUNT]; /* from C and from Fortran */
    struct pw_call_site all[PW_MAX_OWN_SITES + 4 * PW_CALL_COUNT];
};

/* Once a call is back from MPI, which may have run another coroutine's calls meanwhile. */
static inline void pw_resume(struct pw_thread *thread, const struct pw_frame *frame)
{
    thread->outermost = frame;
    thread->site = frame->site;
}

/* Gives the thread its `sites`, unless there is no memory. */
void pw_sites_start(struct pw_thread *thread);

/* A row below limit, or 0. */
uint32_t pw_claim_row(struct pw_row_claim *claim, _Atomic uint32_t *count, uint32_t limit);

/* Never NULL. cell is 0 if the page had no room for one. If the call came through layers, origin is
 * moved to their caller. */
struct pw_call_site *pw_site_of(struct pw_thread_sites *sites, struct pw_origin *origin,
                                uint16_t cell, enum pw_call call, bool is_fortran);

static inline bool pw_is_open_site(const struct pw_page_site *shared)
{
    return atomic_load_explicit(&shared->clock, memory_order_relaxed) & 1;
}
