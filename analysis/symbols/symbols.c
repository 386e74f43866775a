#include "analysis/symbols/symbols.h"

#include "analysis/symbols/binary.h"
#include "analysis/symbols/names.h"

#include <inttypes.h>
#include <string.h>

struct pw_module {
    struct pw_job_module facts;
    struct pw_binary *binary; /* NULL if there is none, or the earlier merge knew more */
    GHashTable *known;        /* locations, by offset */
};

struct pw_symbols {
    struct pw_symbol_options options;
    const struct pw_job *earlier;
    GHashTable *modules; /* by identity and path */
};

static void destroy_module(void *object)
{
    struct pw_module *module = object;
    pw_binary_destroy(module->binary);
    g_hash_table_unref(module->known);
    g_free(module);
}

struct pw_symbols *pw_symbols_create(const struct pw_symbol_options *options,
                                     const struct pw_job *earlier)
{
    struct pw_symbols *symbols = g_new(struct pw_symbols, 1);
    *symbols = (struct pw_symbols){options ? *options : (struct pw_symbol_options){0}, earlier,
                                   g_hash_table_new_full(NULL, NULL, NULL, destroy_module)};
    return symbols;
}

void pw_symbols_destroy(struct pw_symbols *symbols)
{
    if (symbols)
        g_hash_table_unref(symbols->modules);
    g_free(symbols);
}

const struct pw_job *pw_symbols_earlier(const struct pw_symbols *symbols)
{
    return symbols->earlier;
}

const char *pw_symbols_source_path(const struct pw_symbols *symbols, const char *file)
{
    for (char **map = symbols->options.source_maps; map && *map; map++) {
        size_t length = strcspn(*map, "=");
        const char *replacement = *map + length + ((*map)[length] == '=');
        while (length > 0 && (*map)[length - 1] == '/')
            length--;
        if (strncmp(file, *map, length) == 0 && (file[length] == '/' || !file[length]))
            return pw_intern_printf("%s%s", replacement, file + length);
    }
    return g_intern_string(file);
}

const char *pw_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return pw_valid_text(slash ? slash + 1 : path);
}

static GArray *add_known(struct pw_module *module, int64_t offset)
{
    GArray *locations = PW_ARRAY_OF(struct pw_location);
    g_hash_table_insert(module->known, GSIZE_TO_POINTER(offset), locations);
    return locations;
}

static void recall_places(struct pw_module *module, const struct pw_job *earlier, int row)
{
    PW_EACH (const struct pw_job_place, place, earlier->places) {
        if (place->module != row)
            continue;
        GArray *locations = g_hash_table_lookup(module->known, GSIZE_TO_POINTER(place->offset));
        const struct pw_job_function *function =
            PW_ROW(struct pw_job_function, earlier->functions, place->function);
        PW_APPEND(locations ? locations : add_known(module, place->offset), struct pw_location,
                  function->name, function->kind, function->file, function->line, place->file,
                  place->line);
    }
}

static void recall(struct pw_module *module, const struct pw_job *earlier)
{
    for (guint row = 0; earlier && row < earlier->modules->len; row++) {
        const struct pw_job_module *facts = PW_ROW(struct pw_job_module, earlier->modules, row);
        if (facts->detail <= module->facts.detail ||
            strcmp(facts->identity, module->facts.identity) != 0 ||
            strcmp(facts->path, pw_valid_text(module->facts.path)) != 0)
            continue;
        module->facts = *facts;
        g_clear_pointer(&module->binary, pw_binary_destroy);
        recall_places(module, earlier, (int)row);
        return;
    }
}

struct pw_module *pw_symbols_module(struct pw_symbols *symbols, const struct pw_segment *segment)
{
    const char *key = pw_intern_printf("%s:%s", segment->identity, segment->path);
    struct pw_module *module = g_hash_table_lookup(symbols->modules, key);
    if (module)
        return module;
    module = g_new0(struct pw_module, 1);
    module->facts = (struct pw_job_module){segment->path, segment->identity, .problem = ""};
    module->known = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    if (*segment->identity)
        module->binary = pw_binary_open(&module->facts, symbols->options.debug_dirs);
    else if (*segment->path == '/')
        module->facts.problem = "could not be read during the run";
    recall(module, symbols->earlier);
    g_hash_table_insert(symbols->modules, (void *)key, module);
    return module;
}

const struct pw_job_module *pw_module_facts(const struct pw_module *module)
{
    return &module->facts;
}

const char *pw_module_symbol(const struct pw_module *module, uint64_t offset)
{
    const char *symbol = module->binary ? pw_binary_symbol(module->binary, offset) : NULL;
    return symbol ? pw_plain_name(symbol) : NULL;
}

struct pw_machine_code pw_module_code(const struct pw_module *module, uint64_t offset)
{
    return module->binary ? pw_binary_code(module->binary, offset)
                          : (struct pw_machine_code){.start = offset};
}

/* Distributions strip the OpenMP runtimes, and where in one a thread spins helps nobody. */
static const char *name_unnamed(const struct pw_module *module, int64_t offset)
{
    const char *name = pw_file_name(module->facts.path);
    if (pw_is_openmp_runtime(name, ""))
        return "(OpenMP runtime)";
    if (offset == PW_ANYWHERE)
        return *name == '[' ? name : pw_intern_printf("(rest of %s)", name);
    return pw_intern_printf("%s+0x%" PRIx64, name, pw_module_code(module, (uint64_t)offset).start);
}

const GArray *pw_module_locate(struct pw_module *module, int64_t offset)
{
    GArray *locations = g_hash_table_lookup(module->known, GSIZE_TO_POINTER(offset));
    if (locations)
        return locations;
    locations = add_known(module, offset);
    if (module->binary && offset != PW_ANYWHERE)
        pw_binary_locate(module->binary, (uint64_t)offset, locations);
    if (locations->len == 0)
        PW_APPEND(locations, struct pw_location, .function = name_unnamed(module, offset),
                  .kind = PW_CODE, .function_file = "", .file = "");
    if (pw_is_openmp_runtime(pw_file_name(module->facts.path),
                             PW_ROW(struct pw_location, locations, 0)->function))
        PW_EACH (struct pw_location, location, locations)
            location->kind = PW_OPENMP_RUNTIME;
    return locations;
}
