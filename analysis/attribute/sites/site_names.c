#include "analysis/attribute/sites/site_names.h"

#include <inttypes.h>
#include <string.h>

/* Those that the interposer looks past when they are not inlined, and the inline part of C++'s
 * streams. Debug information does not always give a function's namespace. */
static bool is_binding(const struct pw_location *location)
{
    return g_str_has_prefix(location->function, "MPI::") ||
           g_str_has_prefix(location->function, "boost::mpi::") ||
           strstr(location->file, "/ompi/mpi/cxx/") || strstr(location->file, "/boost/mpi/") ||
           g_str_has_suffix(location->file, "/mpicxx.h") || strstr(location->file, "/include/c++/");
}

static void locate(struct pw_symbols *symbols, const struct pw_site_module *module,
                   struct pw_job_site *site)
{
    struct pw_segment segment = {module->path, module->identity};
    const GArray *locations = pw_module_locate(pw_symbols_module(symbols, &segment), site->offset);
    const struct pw_location *first = PW_ROW(struct pw_location, locations, 0);
    const struct pw_location *location = first + locations->len - 1;
    while (location > first && is_binding(location))
        location--;
    site->function = location->function;
    site->file = location->file;
    site->line = location->line;
}

/* The file may have been rebuilt, stripped or left behind since an earlier merge. */
static void recall(const struct pw_job *earlier, const struct pw_site_module *module,
                   struct pw_job_site *site)
{
    PW_EACH (const struct pw_job_site_place, place, earlier->site_places) {
        const struct pw_job_site *known = PW_ROW(struct pw_job_site, earlier->sites, place->site);
        if (place->offset == site->offset && strcmp(place->identity, module->identity) == 0 &&
            strcmp(place->path, pw_valid_text(module->path)) == 0 &&
            (known->line > 0 || !pw_site_has_name(site))) {
            site->function = known->function;
            site->file = known->file;
            site->line = known->line;
            return;
        }
    }
}

struct pw_job_site pw_name_site(struct pw_symbols *symbols, const struct pw_site_module *module,
                                int64_t offset)
{
    struct pw_job_site site = {"", "", "", pw_file_name(module->path), .offset = offset};
    if (!symbols) {
        site.function = pw_intern_printf("%s+0x%" PRIx64, site.module, offset);
        return site;
    }
    locate(symbols, module, &site);
    if (site.line == 0 && pw_symbols_earlier(symbols))
        recall(pw_symbols_earlier(symbols), module, &site);
    return site;
}
