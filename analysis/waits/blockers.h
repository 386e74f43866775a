/* blockers.h - given what every rank is doing at one instant, finds who holds up whom.
 * docs/design/waiting.md gives the rules and their reasons. */
#pragma once

#include "analysis/waits/evidence.h"

/* How a call can depend on other ranks. */
enum pw_call_role {
    PW_NEVER_WAITS,
    PW_BLOCKS,
    PW_COMPLETES,    /* it blocks for an operation that began earlier */
    PW_POLLS,        /* it returns at once, but is repeated until a partner is ready */
    PW_SYNCHRONISES, /* no member leaves before all have entered */
};

enum pw_call_role pw_role_of_call(const char *call);

enum pw_verdict {
    PW_NOT_WAITING,
    PW_UNJUDGED, /* too little is known of its partners */
    PW_WAITS_FOR_SENDER,
    PW_WAITS_FOR_RECEIVER,
    PW_WAITS_FOR_ARRIVAL,
};

struct pw_rank_view {
    const struct pw_activity *activity; /* NULL if unknown */
    const char *call;                   /* of the activity's site, interned; or NULL */
    enum pw_call_role role;
    int32_t rank, node, syncs;
    float since_seconds, until_seconds;

    enum pw_verdict verdict;
    struct pw_rank_view *blocker; /* that it waits for directly */
    struct pw_rank_view *cause;   /* at the end of that chain */
    bool is_on_chain;
};

struct pw_blockers;

/* Borrows the views, of which there is one for each of the evidence's ranks. Those are in order.
 * Between nodes, times may be off by clock_error_seconds. */
struct pw_blockers *pw_blockers_create(const struct pw_wait_evidence *evidence,
                                       struct pw_rank_view *views, int job_ranks,
                                       double clock_error_seconds);
void pw_blockers_destroy(struct pw_blockers *blockers);

/* Sets the verdict of each view, and the cause of those that wait. */
void pw_find_blockers(struct pw_blockers *blockers);
