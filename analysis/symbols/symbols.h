/* symbols.h - names the code that was sampled, from the binaries or from an earlier merge.
 *
 * An answer depends on the files alone, never on what was asked before. */
#pragma once

#include "analysis/symbols/assembly/machine_code.h"
#include "analysis/symbols/location.h"
#include "format/job/job.h"

/* Each list ends with NULL, or is NULL. */
struct pw_symbol_options {
    char **debug_dirs;  /* also hold debug files, and copies of binaries */
    char **source_maps; /* OLD=NEW: source files that were under OLD are read from NEW */
};

struct pw_symbols;

/* Either may be NULL, and both are borrowed. earlier is a merge of the same run, whose names and
 * source text stand in where files have gone. */
struct pw_symbols *pw_symbols_create(const struct pw_symbol_options *options,
                                     const struct pw_job *earlier);
void pw_symbols_destroy(struct pw_symbols *symbols);
typedef struct pw_symbols pw_symbols;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_symbols, pw_symbols_destroy)

const struct pw_job *pw_symbols_earlier(const struct pw_symbols *symbols);

/* Where that source file is now. Interned. */
const char *pw_symbols_source_path(const struct pw_symbols *symbols, const char *file);

enum { PW_ANYWHERE = -1 };

struct pw_module;

struct pw_module *pw_symbols_module(struct pw_symbols *symbols, const struct pw_segment *segment);
const struct pw_job_module *pw_module_facts(const struct pw_module *module);

/* Without its folder. */
const char *pw_file_name(const char *path);

/* At least one struct pw_location, the outermost first. offset may be PW_ANYWHERE. */
const GArray *pw_module_locate(struct pw_module *module, int64_t offset);

/* The plain name that the symbol table has there, or NULL. */
const char *pw_module_symbol(const struct pw_module *module, uint64_t offset);

/* The function around the offset. It has no bytes if the binary is not at hand. */
struct pw_machine_code pw_module_code(const struct pw_module *module, uint64_t offset);
