#include "analysis/figures/sites.h"

#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/symbols/symbols.h"

#include <inttypes.h>

enum { LEAST_FUNCTION_COLUMNS = 12 };

const char *pw_site_address(const struct pw_job_site *site)
{
    if (site->line > 0)
        return pw_intern_printf("%s:%d", pw_file_name(site->file), site->line);
    return *site->module ? pw_intern_printf("%s+0x%" PRIx64, site->module, site->offset) : "";
}

const char *pw_site_name(const struct pw_job_site *site)
{
    return pw_intern_printf("%s %s", site->call,
                            *site->module ? pw_site_address(site) : site->function);
}

const char *pw_fitted_site(const struct pw_job_site *site, int columns)
{
    const char *name = pw_site_name(site);
    if (g_utf8_strlen(name, -1) <= columns)
        return pw_fitted(name, columns);
    const char *call = site->call + (g_str_has_prefix(site->call, "MPI_") ? strlen("MPI_") : 0);
    call = pw_clipped(call, columns / 2);
    return pw_intern_printf(
        "%s %s", call,
        pw_fitted(name + strlen(site->call) + 1, columns - 1 - (int)g_utf8_strlen(call, -1)));
}

const char *pw_site_place(const struct pw_job_site *site, int columns)
{
    const char *address = pw_site_address(site);
    if (!*address)
        return pw_clipped(site->function, columns);
    int room = columns - (int)g_utf8_strlen(address, -1) - (int)strlen(" in ");
    if (room < LEAST_FUNCTION_COLUMNS || !pw_site_has_name(site))
        return pw_clipped(address, columns);
    g_autofree char *function = g_strdup(pw_fitted_function(site->function, room));
    return pw_clipped(pw_intern_printf("%s in %s", address, g_strchomp(function)), columns);
}

const char *pw_site_label(const struct pw_job_site *site, int columns)
{
    const char *call = pw_clipped(site->call, columns / 2);
    int room = columns - (int)g_utf8_strlen(call, -1) - (int)strlen(" at ");
    return pw_intern_printf("%s %s%s", call, *site->module ? "at " : "", pw_site_place(site, room));
}

const char *pw_bytes_text(double bytes)
{
    return bytes < 999.5 ? pw_intern_printf("%.0f B", MAX(bytes, 0)) : pw_si(bytes, "B");
}

int64_t pw_least_bytes_of(int size_class)
{
    return size_class == 0 || size_class == PW_ANY_SIZE ? 0 : INT64_C(1) << (size_class - 1);
}

int64_t pw_most_bytes_of(int size_class)
{
    return size_class >= PW_SIZE_CLASSES - 1 ? -1 : (INT64_C(1) << size_class) - 1;
}

const char *pw_size_class_text(int size_class)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};
    if (size_class == PW_ANY_SIZE)
        return "any size";
    if (size_class < 2)
        return pw_intern_printf("%d B", size_class);
    int unit = (size_class - 1) / 10, least = 1 << (size_class - 1) % 10;
    if (pw_most_bytes_of(size_class) < 0)
        return pw_intern_printf("%d+ %s", least, units[unit]);
    return pw_intern_printf("%d-%d %s", least, 2 * least - (unit == 0), units[unit]);
}

const struct pw_job_site_size *pw_sizes_of(const struct pw_job *job, int site, guint *count)
{
    const struct pw_job_site_size *sizes = (const void *)job->site_sizes->data;
    guint first = pw_first_of_rank(job->site_sizes, site);
    for (*count = 0; first + *count < job->site_sizes->len && sizes[first + *count].site == site;)
        ++*count;
    return *count ? sizes + first : NULL;
}

const char *pw_flow_end(const struct pw_job *job, bool is_by_node, int first, int width)
{
    int last = MIN(first + width, is_by_node ? (int)job->nodes->len : job->rank_count) - 1;
    if (first < 0)
        return NULL;
    if (!is_by_node)
        return last > first ? pw_intern_printf("%d-%d", first, last)
                            : pw_intern_printf("%d", first);
    const struct pw_job_node *nodes = (const void *)job->nodes->data;
    return last > first ? pw_intern_printf("%s..%s", nodes[first].name, nodes[last].name)
                        : nodes[first].name;
}
