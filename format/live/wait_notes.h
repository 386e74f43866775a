/* wait_notes.h - what a rank was doing at the instants at which all ranks take a snapshot.
 *
 * The instants follow from the time of day alone, so nodes agree on them without a message. At
 * level L, time is cut into strata of 2^L ns, and each has one instant at a random place: no loop
 * can lock onto them. A stratum's instant is that of one of its halves, so ranks at different
 * levels still share those of the higher one. */
#pragma once

#include "common/hash.h"

#include <stdatomic.h>

enum { PW_LOWEST_LEVEL = 20, PW_HIGHEST_LEVEL = 50 };

/* The half of a stratum, as one of the level below, that has its instant. */
static inline int64_t pw_chosen_half(int level, int64_t stratum)
{
    return 2 * stratum + (int64_t)(pw_hash_number((uint64_t)stratum << 6 | (uint64_t)level) & 1);
}

/* In nanoseconds since 1970. */
static inline int64_t pw_instant_ns(int level, int64_t stratum)
{
    for (; level > PW_LOWEST_LEVEL; level--)
        stratum = pw_chosen_half(level, stratum);
    return stratum << level | (int64_t)(pw_hash_number((uint64_t)stratum << 6) >> (64 - level));
}

/* That of the first instant from then on. */
static inline int64_t pw_next_stratum(int level, int64_t unix_ns)
{
    int64_t stratum = unix_ns >> level;
    return stratum + (pw_instant_ns(level, stratum) < unix_ns);
}

enum { PW_NOTED_PARTNERS = 8, PW_MAX_GROUPS = 1024, PW_MAX_NOTES = 4096, PW_WORLD_GROUP = 1 };

enum {
    PW_IN_CALL = 1,
    PW_COLLECTIVE = 2,
    PW_ANY_SOURCE = 4,
    PW_MORE_PARTNERS = 8, /* than are listed; or none is known */
};

/* Whom an MPI call deals with, as ranks of the world. */
struct pw_call_partners {
    int32_t flags;
    int32_t group;                 /* a hash of a collective's members; 0 if unknown */
    int32_t root;                  /* -1 if it has none */
    int32_t sources, destinations; /* a bit for each of the ranks */
    int32_t ranks[PW_NOTED_PARTNERS];
};

/* A stretch that holds an instant. After one outside MPI, the next call is noted in any case. */
struct pw_wait_note {
    int64_t start_ns, end_ns;
    int64_t since_ns; /* when the call began, or the last one ended */
    uint32_t syncs;   /* collectives that have held up the whole world before it */
    uint32_t site;
    uint16_t cell;
    uint16_t io;             /* 1 + an entry of the table of I/O, or 0 */
    uint8_t compares_clocks; /* all ranks note this collective */
    struct pw_call_partners call;
};

/* The writer starts again at the first note whenever all have been read, so that it touches little
 * memory and overwrites nothing. */
struct pw_wait_notes {
    /* The recorder writes these. Nothing is noted until it has. */
    _Atomic double ticks_per_ns;
    _Atomic uint64_t read_count;
    _Atomic uint32_t level;

    _Alignas(64) _Atomic uint64_t count;
    _Atomic uint64_t first; /* the number of notes[0] */
    _Atomic uint32_t group_count;
    int32_t groups[PW_MAX_GROUPS]; /* of which it is a member, other than the world */
    struct pw_wait_note notes[PW_MAX_NOTES];
};
