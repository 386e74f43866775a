/* entries.h - what is known of each exported MPI symbol. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* In place of a call: it is not counted, but ends what is known of a datatype. */
enum { PW_TYPE_FREE = UINT16_MAX };

enum pw_edge_of_mpi { PW_EDGE_none, PW_EDGE_start, PW_EDGE_end };

struct pw_call_entry {
    void *_Atomic target; /* set once, and not before MPI is loaded, which may be long after us */
    const char *symbol;
    uint16_t call;
    int8_t ierror; /* which word it is in Fortran; -1 in C */
    uint8_t edge;
    /* Whether its target is a C function of the MPI that has started, and not another tool's. */
    _Atomic bool is_in_mpi;
    _Atomic bool is_large; /* its counts are MPI_Count; set with that */
};

enum {
#define FAST(symbol, ...) PW_ENTRY_##symbol,
#define INNER FAST
#define SMALL FAST
#define PCONTROL FAST
#include "preload/mpi/entry_points.def"
    PW_ENTRY_COUNT
};

extern struct pw_call_entry pw_call_entries[PW_ENTRY_COUNT] __attribute__((visibility("hidden")));

/* Whether it starts as MPI's names do. */
bool pw_is_mpi_name(const char *name);

/* NULL for a name that is not wrapped. */
struct pw_call_entry *pw_call_entry_named(const char *name);
