/* unwind_table.h - how to get from a frame to its caller's, from a module's .eh_frame.
 *
 * libdw reads the table. Its answer for an address is kept in a form that takes a few additions to
 * apply, since the same return addresses come up in sample after sample. One thread at a time. */
#pragma once

#include "recorder/stacks/registers.h"

#include <stdbool.h>
#include <stdint.h>

/* What a term may start from, other than a register. */
enum { PW_FRAME_ADDRESS = PW_REGISTERS, PW_CONSTANT, PW_UNKNOWABLE };

/* base + offset; or, if it is loaded, the word at that address + addend. */
struct pw_unwind_term {
    uint8_t base;
    bool is_loaded;
    int16_t addend;
    int32_t offset;
};

struct pw_unwind_rule {
    struct pw_unwind_term frame_address; /* DWARF's CFA, which is the caller's stack pointer */
    struct pw_unwind_term base_register, frame_pointer, return_address;
    bool is_outermost;
    bool is_signal_frame; /* its "return address" is the instruction that was interrupted */
};

struct pw_unwind_table;

/* These last. Each is NULL if there is no table. The descriptor is not needed afterwards. */
struct pw_unwind_table *pw_unwind_table_of_file(int fd);
struct pw_unwind_table *pw_unwind_table_of_vdso(void);

/* NULL if the table is NULL or lacks that address. Valid until the next call. */
const struct pw_unwind_rule *pw_unwind_rule_at(struct pw_unwind_table *table, uint64_t address);
