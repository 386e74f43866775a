#include "analysis/fill/log_import.h"

#include "common/clock.h"
#include "common/text/timestamp.h"

#include <math.h>

static const double MOST_WATTS = 200e3;

/* Readings that are kept on each side of the run, so that their spacing is still known. */
enum { MARGIN = 4 };

static void destroy_node(void *node)
{
    g_array_unref(((struct pw_wanted_node *)node)->readings);
    g_free(node);
}

struct pw_log_import *pw_log_import_create(GTimeZone *zone)
{
    struct pw_log_import *import = g_new(struct pw_log_import, 1);
    *import = (struct pw_log_import){zone, g_ptr_array_new_with_free_func(destroy_node),
                                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                     g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return import;
}

void pw_log_import_destroy(struct pw_log_import *import)
{
    g_ptr_array_unref(import->nodes);
    g_hash_table_unref(import->by_name);
    g_hash_table_unref(import->found);
    g_free(import);
}

/* In small letters, and without a port, a domain, or the suffix of the node's BMC. */
static char *plain_name(const char *name)
{
    static const char *const suffixes[] = {"-bmc", "-ipmi", "-ilo", "-idrac", "-mgmt"};
    bool is_address = strspn(name, "0123456789.") == strcspn(name, ":");
    char *plain = g_ascii_strdown(name, (gssize)strcspn(name, is_address ? ":" : ".:"));
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(plain, suffixes[i]))
            plain[strlen(plain) - strlen(suffixes[i])] = '\0';
    return plain;
}

static void add_name(struct pw_log_import *import, const char *name, struct pw_wanted_node *node)
{
    char *plain = plain_name(name);
    bool is_shared = g_hash_table_contains(import->by_name, plain) &&
                     g_hash_table_lookup(import->by_name, plain) != node;
    g_hash_table_insert(import->by_name, plain, is_shared ? NULL : node);
}

void pw_log_import_want(const struct pw_record *record, void *context)
{
    struct pw_log_import *import = context;
    struct pw_wanted_node *node = g_new(struct pw_wanted_node, 1);
    *node = (struct pw_wanted_node){record->node.name, pw_seconds(record->node.started_unix_ns),
                                    pw_seconds(record->node.duration_ns),
                                    PW_ARRAY_OF(struct pw_power_reading)};
    g_ptr_array_add(import->nodes, node);
    g_hash_table_insert(import->found, g_strdup(node->name), node);
    add_name(import, node->name, node);
    add_name(import, record->node.host, node);
}

struct pw_wanted_node *pw_log_import_node(struct pw_log_import *import, const char *name)
{
    void *node;
    if (g_hash_table_lookup_extended(import->found, name, NULL, &node))
        return node;
    g_autofree char *plain = plain_name(name);
    node = *plain ? g_hash_table_lookup(import->by_name, plain) : NULL;
    g_hash_table_insert(import->found, g_strdup(name), node);
    return node;
}

int pw_log_import_add(struct pw_wanted_node *node, struct pw_power_reading reading,
                      struct pw_error *error)
{
    if (reading.watts < 0 || reading.watts > MOST_WATTS)
        return pw_fail(error, 0, "%g W is not the power of a node%s", reading.watts,
                       reading.watts > 0 ? "; if it is in milliwatts, name that unit" : "");
    reading.unix_seconds = round(reading.unix_seconds * 1e3) / 1e3; /* as it will be stored */
    if (reading.watts > 0)
        g_array_append_val(node->readings, reading);
    return 0;
}

static int by_time(const void *left, const void *right)
{
    const struct pw_power_reading *a = left, *b = right;
    return (a->unix_seconds > b->unix_seconds) - (a->unix_seconds < b->unix_seconds);
}

static int check_node(const struct pw_log_import *import, struct pw_wanted_node *node,
                      struct pw_error *error)
{
    struct pw_power_reading *kept = NULL;
    guint count = 0;
    g_array_sort(node->readings, by_time);
    PW_EACH (const struct pw_power_reading, reading, node->readings) {
        if (!kept || reading->unix_seconds > kept->unix_seconds)
            *(kept = PW_ROW(struct pw_power_reading, node->readings, count++)) = *reading;
        else if (reading->watts != kept->watts)
            return pw_fail(
                error, 0,
                "%s, %s %d: %s has %g W at %s, but %g W in %s %d; keep one sensor of each "
                "node, or add up its power supplies",
                import->path, import->unit, reading->line, node->name, reading->watts,
                pw_time_text(reading->unix_seconds), kept->watts, import->unit, kept->line);
    }
    g_array_set_size(node->readings, count);
    return 0;
}

int pw_log_import_check(struct pw_log_import *import, struct pw_error *error)
{
    for (guint i = 0; i < import->nodes->len; i++)
        if (check_node(import, import->nodes->pdata[i], error) < 0)
            return -1;
    return 0;
}

static GArray *readings_near_run(const struct pw_wanted_node *node)
{
    guint first = 0, end = 0;
    PW_EACH (const struct pw_power_reading, reading, node->readings) {
        first += reading->unix_seconds < node->start_unix_seconds;
        end += reading->unix_seconds <= node->start_unix_seconds + node->seconds;
    }
    first -= MIN(first, MARGIN);
    end = MIN(end + MARGIN, node->readings->len);
    return g_array_append_vals(PW_ARRAY_OF(struct pw_power_reading),
                               (struct pw_power_reading *)(void *)node->readings->data + first,
                               end - first);
}

static const char *another_name(const struct pw_log_import *import)
{
    GHashTableIter each;
    void *name, *node;
    const char *least = NULL;
    g_hash_table_iter_init(&each, import->found);
    while (g_hash_table_iter_next(&each, &name, &node))
        least = !node && (!least || strcmp(name, least) < 0) ? name : least;
    return least;
}

static void explain_miss(const struct pw_log_import *import, const struct pw_wanted_node *node,
                         struct pw_error *note)
{
    const struct pw_power_reading *readings = (const void *)node->readings->data;
    guint count = node->readings->len;
    const char *other = another_name(import);
    if (count == 0) {
        pw_fail(note, 0, "it has no reading of %s%s%.60s", node->name,
                other ? ", but has other nodes such as " : "", other ? other : "");
        return;
    }
    double first = readings[0].unix_seconds, last = readings[count - 1].unix_seconds;
    double end = node->start_unix_seconds + node->seconds;
    pw_fail(note, 0, "%s ran from %s to %s, and its readings go from %s to %s%s", node->name,
            pw_time_text(node->start_unix_seconds), pw_time_text(end), pw_time_text(first),
            pw_time_text(last),
            first < end && last > node->start_unix_seconds ? ", but are too far apart there" : "");
}

int pw_log_import_finish(struct pw_log_import *import, GHashTable *log, struct pw_error *note)
{
    int covered = 0;
    for (guint i = import->nodes->len; i-- > 0;) {
        const struct pw_wanted_node *node = import->nodes->pdata[i];
        g_autoptr(GArray) near = readings_near_run(node);
        g_autoptr(GArray) stretches =
            pw_logged_stretches(near, node->start_unix_seconds, node->seconds);
        covered += stretches->len > 0;
        if (stretches->len > 0)
            g_hash_table_insert(log, (void *)node->name, g_steal_pointer(&near));
        else
            explain_miss(import, node, note);
    }
    return covered;
}

double pw_watts_in(const char *unit)
{
    static const struct {
        const char *symbol, *name;
        double watts;
    } units[] = {{"w", "watt", 1},
                 {"kw", "kilowatt", 1e3},
                 {"mw", "milliwatt", 1e-3},
                 {"uw", "microwatt", 1e-6}};
    g_autofree char *word = g_ascii_strdown(unit, -1);
    if (g_str_has_suffix(word, "watts"))
        word[strlen(word) - 1] = '\0';
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strcmp(word, units[i].symbol) == 0 || strcmp(word, units[i].name) == 0)
            return units[i].watts;
    return 0;
}
