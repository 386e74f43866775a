/* io_table.h - a process's file I/O and sleep, by phase and by the code that called.
 *
 * The time stays in the phase's cell too, so a wrapper changes nothing that it may have
 * interrupted. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define PW_NO_IO_VARIABLE "PWRWRAP_NO_IO"

enum {
    PW_MAX_IO_CALLERS = 512, /* later ones share an entry for each phase */
    PW_MAX_IO_ENTRIES = 4096,
    PW_IO_SLOTS = 2 * PW_MAX_IO_ENTRIES,
};

/* It is complete once it has calls. */
struct pw_io_entry {
    _Atomic uint64_t calls, ticks, bytes_read, bytes_written;
    _Atomic uint64_t long_ticks; /* the part of ticks in calls that may have blocked */
    uint64_t caller;             /* a return address, or 0 for several */
    uint64_t offset;             /* of that call in its module */
    _Atomic uint16_t module;     /* among those of the sites; 0 until it is known */
    uint16_t cell;               /* 0 for a thread that has none */
    uint8_t is_sleep;
    uint8_t is_shared; /* several threads may add to it */
    char name[18];     /* of the function; empty for several */
};

struct pw_io_table {
    _Atomic uint32_t count;
    _Atomic uint32_t located_count; /* the entries before have their module, if there is one */
    uint32_t is_all_there_is; /* the process has its page only for this table, and has ended */
    _Alignas(64) struct pw_io_entry entries[PW_MAX_IO_ENTRIES];
    _Atomic uint16_t slots[PW_IO_SLOTS]; /* the writer's hash table: 1 + an entry, or 0 */
};
