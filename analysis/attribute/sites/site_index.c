#include "analysis/attribute/sites/site_index.h"

#include "common/hash.h"

/* Its texts are interned, or NULL. */
struct key {
    const char *texts[4];
    int64_t number;
};

static guint hash_key(const void *pointer)
{
    const struct key *key = pointer;
    uint64_t hash = (uint64_t)key->number;
    for (size_t i = 0; i < G_N_ELEMENTS(key->texts); i++)
        hash = hash * 31 + (uintptr_t)key->texts[i];
    return (guint)pw_hash_number(hash);
}

static gboolean is_same_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct key)) == 0;
}

static GHashTable *create_table(void)
{
    return g_hash_table_new_full(hash_key, is_same_key, g_free, NULL);
}

/* Rows are numbered as they come. */
static guint row_of(GHashTable *table, struct key key)
{
    void *found;
    if (g_hash_table_lookup_extended(table, &key, NULL, &found))
        return GPOINTER_TO_UINT(found);
    guint row = g_hash_table_size(table);
    struct key *kept = g_new(struct key, 1);
    *kept = key;
    g_hash_table_insert(table, kept, GUINT_TO_POINTER(row));
    return row;
}

void pw_site_index_init(struct pw_site_index *index, struct pw_job *job)
{
    *index = (struct pw_site_index){job, create_table(), create_table(), create_table()};
}

void pw_site_index_clear(struct pw_site_index *index)
{
    g_hash_table_unref(index->sites);
    g_hash_table_unref(index->places);
    g_hash_table_unref(index->sizes);
}

int pw_site_row(struct pw_site_index *index, const struct pw_job_site *name)
{
    GArray *sites = index->job->sites;
    struct pw_job_site fresh = {g_intern_string(name->call),
                                g_intern_string(name->function),
                                g_intern_string(name->file),
                                g_intern_string(name->module),
                                name->line,
                                name->offset};
    guint row =
        row_of(index->sites, (struct key){{fresh.call, fresh.function, fresh.file, fresh.module},
                                          fresh.line > 0 ? -fresh.line : fresh.offset});
    if (row == sites->len)
        g_array_append_val(sites, fresh);
    struct pw_job_site *site = PW_ROW(struct pw_job_site, sites, row);
    site->offset = MIN(site->offset, fresh.offset);
    return (int)row;
}

struct pw_job_site_place *pw_site_place_of(struct pw_site_index *index, const char *call,
                                           const struct pw_site_module *module, int64_t offset)
{
    GArray *places = index->job->site_places;
    guint row = row_of(index->places, (struct key){{call, module->path, module->identity}, offset});
    if (row == places->len)
        PW_APPEND(places, struct pw_job_site_place, module->path, module->identity, offset, -1);
    return PW_ROW(struct pw_job_site_place, places, row);
}

void pw_add_site_size(struct pw_site_index *index, const struct pw_job_site_size *size)
{
    GArray *sizes = index->job->site_sizes;
    guint row =
        row_of(index->sizes,
               (struct key){.number = (int64_t)size->site * (PW_ANY_SIZE + 1) + size->size_class});
    if (row == sizes->len)
        PW_APPEND(sizes, struct pw_job_site_size, size->site, size->size_class);
    struct pw_job_site_size *sum = PW_ROW(struct pw_job_site_size, sizes, row);
    pw_add_count(&sum->messages, size->messages);
    pw_add_count(&sum->bytes, size->bytes);
}
