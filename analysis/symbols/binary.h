/* binary.h - reads an executable or library, and its separate debug file. Local files only. */
#pragma once

#include "analysis/symbols/assembly/machine_code.h"
#include "analysis/symbols/location.h"

struct pw_binary;

/* Finds the module by its path and identity, and fills in the rest of it. debug_dirs may be NULL.
 * Returns NULL if no file is the one that ran. */
struct pw_binary *pw_binary_open(struct pw_job_module *module, char *const *debug_dirs);
void pw_binary_destroy(struct pw_binary *binary);

/* Appends struct pw_location, the outermost first; none if that code has no name. */
void pw_binary_locate(struct pw_binary *binary, uint64_t offset, GArray *locations);

/* The name in the symbol table, or NULL. */
const char *pw_binary_symbol(const struct pw_binary *binary, uint64_t offset);

/* The function that holds the offset, by its symbol or else its unwind entry. Code with neither
 * reaches from one entry to the next. If nothing is known, it starts at the offset and has no
 * bytes.
 */
struct pw_machine_code pw_binary_code(const struct pw_binary *binary, uint64_t offset);
