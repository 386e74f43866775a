#include "analysis/compare/site_keys.h"

#include "analysis/symbols/symbols.h"

#include <inttypes.h>

struct place {
    const char *function; /* with the call and the file */
    int64_t position;
    guint row;
};

static int by_place(const void *left, const void *right)
{
    const struct place *a = left, *b = right;
    int order = strcmp(a->function, b->function);
    return order ? order : (a->position > b->position) - (a->position < b->position);
}

/* Folders, the program's name and a library's version vary by build. */
static struct place place_of(const struct pw_job_site *site, guint row)
{
    const char *suffix = strstr(site->module, ".so");
    return (struct place){pw_intern_printf("%s\xff%.*s\xff%s\xff%s", site->call,
                                           suffix ? (int)(suffix - site->module) : 0, site->module,
                                           pw_file_name(site->file), site->function),
                          site->line > 0 ? site->line : site->offset, row};
}

const char **pw_site_keys(const struct pw_job *job, GHashTable *earlier)
{
    const char **keys = g_new0(const char *, job->sites->len + 1);
    g_autoptr(GArray) all = g_array_set_size(PW_ARRAY_OF(struct place), job->sites->len);
    struct place *places = (void *)all->data;
    for (guint row = 0; row < all->len; row++)
        places[row] = place_of(PW_ROW(struct pw_job_site, job->sites, row), row);
    g_array_sort(all, by_place);
    for (guint first = 0, end = 0; first < all->len; first = end) {
        while (end < all->len && places[end].function == places[first].function)
            end++;
        for (const struct place *place = &places[first]; place < &places[end]; place++) {
            void *order = (void *)pw_intern_printf("%s\xff%td of %u", place->function,
                                                   place - &places[first], end - first);
            if (!g_hash_table_contains(earlier, order))
                g_hash_table_insert(
                    earlier, order,
                    (void *)pw_intern_printf("%s\xff%" PRId64, place->function, place->position));
            keys[place->row] = g_hash_table_lookup(earlier, order);
        }
    }
    return keys;
}
