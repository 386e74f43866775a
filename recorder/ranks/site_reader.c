#include "recorder/ranks/site_reader.h"

#include "common/clock.h"
#include "format/record/module_file.h"
#include "recorder/ranks/calls/call_names.h"
#include "recorder/state/recording.h"

#include <fcntl.h>
#include <unistd.h>

/* Of a rank, over all its processes. */
enum {
    MAX_SITES = 2 * PW_MAX_SITES,
    MAX_SIZES = 2 * PW_MAX_SIZES,
    MAX_PARTNERS = 2 * PW_MAX_PARTNERS
};

/* A row of the page, as it was last read. */
struct known {
    int32_t row; /* 1 + that of the rank; 0 until it is needed */
    uint64_t counts[3];
};

/* What repeats have added to a row of sizes or partners since then. */
struct repeated {
    int64_t messages, bytes, received_bytes;
};

struct pw_site_reader {
    const struct pw_page *page;
    struct pw_rank *rank;
    pw_phase_finder *phase_of;
    void *context;
    GArray *sites, *sizes, *partners; /* struct known */
    GArray *modules;                  /* int32_t: 1 + the rank's row */
    uint64_t first_ticks;
    int64_t first_ns;
};

struct pw_site_reader *pw_site_reader_create(const struct pw_page *page, struct pw_rank *rank,
                                             pw_phase_finder *phase_of, void *context)
{
    return PW_NEW(struct pw_site_reader, page, rank, phase_of, context, PW_ARRAY_OF(struct known),
                  PW_ARRAY_OF(struct known), PW_ARRAY_OF(struct known), PW_ARRAY_OF(int32_t),
                  pw_ticks(), pw_now_ns());
}

void pw_site_reader_destroy(struct pw_site_reader *reader)
{
    g_array_unref(reader->sites);
    g_array_unref(reader->sizes);
    g_array_unref(reader->partners);
    g_array_unref(reader->modules);
    g_free(reader);
}

static const char *identity_of(const struct pw_page_module *module, const char *path)
{
    uint32_t id_size = module->id_size;
    if (id_size > 0)
        return pw_build_identity(module->id, MIN(id_size, sizeof module->id));
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *identity = fd < 0 ? "" : pw_file_identity(fd);
    if (fd >= 0)
        close(fd);
    return identity;
}

static int find_module(GArray *modules, const struct pw_page_module *shared)
{
    g_autofree char *path = g_strndup(shared->path, sizeof shared->path);
    struct pw_site_module wanted = {g_intern_string(path), identity_of(shared, path)};
    for (guint row = 0; row < modules->len; row++)
        if (memcmp(PW_ROW(struct pw_site_module, modules, row), &wanted, sizeof wanted) == 0)
            return (int)row;
    return modules->len < PW_MAX_SITE_MODULES ? (int)g_array_append_val(modules, wanted)->len - 1
                                              : -1;
}

int pw_site_reader_module(struct pw_site_reader *reader, uint32_t module)
{
    const struct pw_page_sites *shared = &reader->page->sites;
    if (!module ||
        module >= pw_follow_count(reader->modules, shared->module_count, PW_MAX_SITE_MODULES))
        return -1;
    int32_t *known = PW_ROW(int32_t, reader->modules, module);
    if (!*known)
        *known = 1 + find_module(reader->rank->site_modules, &shared->modules[module]);
    return *known - 1;
}

/* There are few enough to search. The table's length if it is not there. */
static guint search_sites(const GArray *sites, const struct pw_rank_site *wanted)
{
    guint row = 0;
    for (; row < sites->len; row++) {
        const struct pw_rank_site *site = PW_ROW(struct pw_rank_site, sites, row);
        if (site->offset == wanted->offset && site->call == wanted->call &&
            site->phase == wanted->phase && site->module == wanted->module)
            break;
    }
    return row;
}

/* Threads and processes share a row. */
static int find_site(GArray *sites, struct pw_rank_site wanted)
{
    guint row = search_sites(sites, &wanted);
    if (row == sites->len && row >= MAX_SITES) {
        wanted = (struct pw_rank_site){-1, wanted.call, -1};
        row = search_sites(sites, &wanted);
    }
    if (row == sites->len)
        g_array_append_val(sites, wanted);
    return (int)row;
}

static int learn_site(struct pw_site_reader *reader, const struct pw_page_site *shared)
{
    uint16_t call = shared->call, cell = shared->cell;
    if (call == PW_NO_CALL || call >= PW_FIRST_GPU_WAIT)
        return -1;
    int module = pw_site_reader_module(reader, shared->module);
    int phase = cell && module >= 0 ? reader->phase_of(reader->context, cell) : -1;
    if (phase >= 0 && pw_phase_is_paused(reader->rank, phase))
        return -1;
    return find_site(
        reader->rank->sites,
        (struct pw_rank_site){MAX(phase, -1), pw_call_name(call), module,
                              module < 0 ? 0 : (int64_t)(shared->offset % (INT64_MAX / 2))});
}

int pw_site_reader_row(struct pw_site_reader *reader, uint32_t site)
{
    const struct pw_page_sites *shared = &reader->page->sites;
    if (!site || site >= pw_follow_count(reader->sites, shared->site_count, PW_MAX_SITES))
        return -1;
    struct known *known = PW_ROW(struct known, reader->sites, site);
    if (!known->row)
        known->row = 1 + learn_site(reader, &shared->sites[site]);
    return known->row - 1;
}

static void collect_sites(struct pw_site_reader *reader, uint64_t now_ticks, bool is_paused)
{
    const struct pw_page_sites *shared = &reader->page->sites;
    double seconds_per_tick = pw_seconds(pw_now_ns() - reader->first_ns) /
                              (double)MAX(pw_ticks() - reader->first_ticks, 1);
    guint count = pw_follow_count(reader->sites, shared->site_count, PW_MAX_SITES);
    for (guint i = 1; i < count; i++) {
        uint64_t *known = PW_ROW(struct known, reader->sites, i)->counts;
        int64_t calls = pw_take_gain(&known[0], shared->sites[i].calls);
        int64_t ticks =
            pw_take_gain(&known[1], (uint64_t)pw_cell_ticks(shared->sites[i].clock, now_ticks));
        int row = is_paused || !(calls || ticks) ? -1 : pw_site_reader_row(reader, i);
        if (row < 0)
            continue;
        struct pw_rank_site *site = PW_ROW(struct pw_rank_site, reader->rank->sites, row);
        pw_add_count(&site->calls, calls);
        site->seconds += (double)ticks * seconds_per_tick;
    }
}

/* Finds the row of a table that starts with the same key_size bytes, or adds it. Returns 1 + that,
 * or 0 if the table is full. The index is made for the first such search of a save. */
static int32_t find_row(GArray *table, GHashTable **index, const void *wanted, size_t key_size,
                        guint limit)
{
    size_t row_size = g_array_get_element_size(table);
    if (!*index)
        *index =
            g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    for (guint row = g_hash_table_size(*index); row < table->len; row++)
        g_hash_table_insert(*index, g_bytes_new(table->data + row * row_size, key_size),
                            GUINT_TO_POINTER(row + 1));
    g_autoptr(GBytes) key = g_bytes_new_static(wanted, key_size);
    int32_t found = GPOINTER_TO_INT(g_hash_table_lookup(*index, key));
    return found || table->len >= limit ? found
                                        : (int32_t)g_array_append_vals(table, wanted, 1)->len;
}

static void add_product(int64_t *sum, int64_t count, uint64_t each)
{
    int64_t product;
    pw_add_count(sum, __builtin_mul_overflow(count, each, &product) ? INT64_MAX : product);
}

/* The tables have a row for each of the reader's sizes and partners. */
static void collect_repeats(struct pw_site_reader *reader, struct repeated *sizes,
                            struct repeated *partners)
{
    for (guint i = 1; i < reader->sites->len; i++) {
        const struct pw_page_repeats *shared = &reader->page->sites.repeats[i];
        uint64_t total = shared->count;
        struct pw_page_traffic each = shared->each;
        if (each.size >= reader->sizes->len || each.partner >= reader->partners->len)
            continue; /* made just now */
        int64_t count = pw_take_gain(&PW_ROW(struct known, reader->sites, i)->counts[2], total);
        add_product(&sizes[each.size].messages, count, 1);
        add_product(&sizes[each.size].bytes, count, each.sent_bytes);
        add_product(&sizes[each.size].received_bytes, count, each.received_bytes);
        add_product(&partners[each.partner].messages, count, each.partner_messages);
        add_product(&partners[each.partner].bytes, count, each.partner_bytes);
    }
}

static int64_t take_with_repeats(uint64_t *known, uint64_t total, int64_t repeated)
{
    pw_add_count(&repeated, pw_take_gain(known, total));
    return repeated;
}

static void collect_sizes(struct pw_site_reader *reader, const struct repeated *repeated,
                          bool is_paused)
{
    const struct pw_page_sites *page = &reader->page->sites;
    GArray *sizes = reader->rank->site_sizes;
    g_autoptr(GHashTable) index = NULL;
    for (guint i = 1; i < reader->sizes->len; i++) {
        const struct pw_page_size *shared = &page->sizes[i];
        struct known *known = PW_ROW(struct known, reader->sizes, i);
        int64_t messages =
            take_with_repeats(&known->counts[0], shared->messages, repeated[i].messages);
        int64_t sent_bytes =
            take_with_repeats(&known->counts[1], shared->sent_bytes, repeated[i].bytes);
        int64_t received_bytes = take_with_repeats(&known->counts[2], shared->received_bytes,
                                                   repeated[i].received_bytes);
        if (is_paused || !(messages || sent_bytes || received_bytes))
            continue;
        uint8_t size_class = shared->size_class;
        struct pw_site_size wanted = {pw_site_reader_row(reader, shared->site),
                                      MIN(size_class, PW_ANY_SIZE), shared->is_send != 0};
        if (!known->row && wanted.site >= 0)
            known->row = find_row(sizes, &index, &wanted, 3 * sizeof(int32_t), MAX_SIZES);
        if (!known->row)
            continue;
        struct pw_site_size *size = PW_ROW(struct pw_site_size, sizes, known->row - 1);
        pw_add_count(&size->messages, messages);
        pw_add_count(&size->sent_bytes, sent_bytes);
        pw_add_count(&size->received_bytes, received_bytes);
    }
}

static void collect_partners(struct pw_site_reader *reader, const struct repeated *repeated,
                             bool is_paused)
{
    const struct pw_page_sites *page = &reader->page->sites;
    GArray *partners = reader->rank->partners;
    g_autoptr(GHashTable) index = NULL;
    for (guint i = 1; i < reader->partners->len; i++) {
        const struct pw_page_partner *shared = &page->partners[i];
        struct known *known = PW_ROW(struct known, reader->partners, i);
        int64_t messages =
            take_with_repeats(&known->counts[0], shared->messages, repeated[i].messages);
        int64_t bytes = take_with_repeats(&known->counts[1], shared->bytes, repeated[i].bytes);
        if (is_paused || !(messages || bytes))
            continue;
        struct pw_partner wanted = {(int32_t)shared->kind, shared->ranks.first,
                                    shared->ranks.stride, shared->ranks.count};
        if (!known->row && pw_partner_is_valid(&wanted, PW_MAX_RANKS))
            known->row = find_row(partners, &index, &wanted, 4 * sizeof(int32_t), MAX_PARTNERS);
        if (!known->row)
            continue;
        struct pw_partner *partner = PW_ROW(struct pw_partner, partners, known->row - 1);
        pw_add_count(&partner->messages, messages);
        pw_add_count(&partner->bytes, bytes);
    }
}

void pw_site_reader_collect(struct pw_site_reader *reader, uint64_t now_ticks, bool is_paused)
{
    collect_sites(reader, now_ticks, is_paused);
    const struct pw_page_sites *page = &reader->page->sites;
    g_autofree struct repeated *sizes = g_new0(
        struct repeated, pw_follow_count(reader->sizes, MAX(page->size_count, 1), PW_MAX_SIZES));
    g_autofree struct repeated *partners =
        g_new0(struct repeated,
               pw_follow_count(reader->partners, MAX(page->partner_count, 1), PW_MAX_PARTNERS));
    collect_repeats(reader, sizes, partners);
    collect_sizes(reader, sizes, is_paused);
    collect_partners(reader, partners, is_paused);
}
