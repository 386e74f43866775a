#include "analysis/fill/power_log.h"

#include "analysis/model/domain_energy.h"
#include "common/clock.h"
#include "common/text/escape.h"
#include "format/record/folder/run_folder.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#define HEADER "time,node,watts\n"

enum { MOST_BYTES = 1 << 30, FEWEST_READINGS = 4 };

/* Two readings are too far apart if two or more are missing between them, or if they say next to
 * nothing of a run of this length. */
static const double MOST_SPACINGS = 2.5, LONG_SPACING_SECONDS = 900;

GHashTable *pw_power_log_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
}

GArray *pw_power_log_of(GHashTable *log, const char *node)
{
    if (!g_hash_table_contains(log, node))
        g_hash_table_insert(log, (void *)g_intern_string(node),
                            PW_ARRAY_OF(struct pw_power_reading));
    return g_hash_table_lookup(log, node);
}

static bool load_row(GHashTable *log, char *row)
{
    char *rest, *last_comma = strrchr(row, ',');
    struct pw_power_reading reading = {g_ascii_strtod(row, &rest)};
    if (*rest != ',' || rest >= last_comma)
        return false;
    *last_comma = '\0';
    GArray *readings = pw_power_log_of(log, rest + 1);
    double earliest =
        readings->len ? PW_ROW(struct pw_power_reading, readings, readings->len - 1)->unix_seconds
                      : 0;
    reading.watts = g_ascii_strtod(last_comma + 1, &rest);
    g_array_append_val(readings, reading);
    return !*rest && reading.unix_seconds > earliest && reading.unix_seconds < 1e10 &&
           reading.watts >= 0 && reading.watts < 1e9;
}

GHashTable *pw_power_log_load(const char *dir)
{
    g_autoptr(GHashTable) log = pw_power_log_create();
    g_autofree char *text = pw_read_run_file(dir, PW_POWER_LOG_FILE, MOST_BYTES);
    if (text && !g_str_has_prefix(text, HEADER))
        return NULL;
    for (char *rest = text ? text + strlen(HEADER) : NULL; rest && *rest;)
        if (!load_row(log, strsep(&rest, "\n")))
            return NULL;
    return g_steal_pointer(&log);
}

int pw_power_log_save(GHashTable *log, const char *dir, struct pw_error *error)
{
    char time[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *path = g_build_filename(dir, PW_POWER_LOG_FILE, NULL);
    if (g_hash_table_size(log) == 0)
        return unlink(path) < 0 && errno != ENOENT ? pw_fail(error, errno, "cannot remove %s", path)
                                                   : 0;
    g_autoptr(GString) text = g_string_new(HEADER);
    g_autoptr(GList) nodes = g_list_sort(g_hash_table_get_keys(log), (GCompareFunc)strcmp);
    for (const GList *node = nodes; node; node = node->next) {
        PW_EACH (const struct pw_power_reading, reading, pw_power_log_of(log, node->data)) {
            g_ascii_formatd(time, sizeof time, "%.3f", reading->unix_seconds);
            g_string_append_printf(text, "%s,%s,", time, (const char *)node->data);
            pw_append_number(text, reading->watts);
            g_string_append_c(text, '\n');
        }
    }
    g_autoptr(GError) failure = NULL;
    return g_file_set_contents(path, text->str, (gssize)text->len, &failure)
               ? 0
               : pw_fail(error, 0, "cannot write %s: %s", path, failure->message);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* The median; 0 with fewer than two readings. */
static double spacing_of(const GArray *readings)
{
    const struct pw_power_reading *each = (const void *)readings->data;
    g_autoptr(GArray) spacings = PW_ARRAY_OF(double);
    for (guint i = 1; i < readings->len; i++)
        PW_APPEND(spacings, double, each[i].unix_seconds - each[i - 1].unix_seconds);
    g_array_sort(spacings, by_value);
    return spacings->len ? *PW_ROW(double, spacings, spacings->len / 2) : 0;
}

static double watts_at(const struct pw_logged_stretch *stretch, double seconds)
{
    return stretch->start_watts + (stretch->end_watts - stretch->start_watts) *
                                      (seconds - stretch->start_seconds) /
                                      (stretch->end_seconds - stretch->start_seconds);
}

/* A reading just inside the run stands for the rest of the way to its start or its end. */
static void reach_edges(GArray *stretches, double seconds, double reach_seconds)
{
    struct pw_logged_stretch first = *PW_ROW(struct pw_logged_stretch, stretches, 0);
    struct pw_logged_stretch last =
        *PW_ROW(struct pw_logged_stretch, stretches, stretches->len - 1);
    struct pw_logged_stretch before = {0, first.start_seconds, first.start_watts,
                                       first.start_watts};
    if (first.start_seconds > 0 && first.start_seconds <= reach_seconds)
        g_array_prepend_val(stretches, before);
    if (last.end_seconds < seconds && seconds - last.end_seconds <= reach_seconds)
        PW_APPEND(stretches, struct pw_logged_stretch, last.end_seconds, seconds, last.end_watts,
                  last.end_watts);
}

GArray *pw_logged_stretches(const GArray *readings, double start_unix_seconds, double seconds)
{
    GArray *stretches = PW_ARRAY_OF(struct pw_logged_stretch);
    const struct pw_power_reading *each = (const void *)readings->data;
    double spacing = spacing_of(readings);
    double longest =
        fmin(MOST_SPACINGS * spacing, fmax(LONG_SPACING_SECONDS, seconds / FEWEST_READINGS));
    for (guint i = 1; i < readings->len; i++) {
        struct pw_logged_stretch whole = {each[i - 1].unix_seconds - start_unix_seconds,
                                          each[i].unix_seconds - start_unix_seconds,
                                          each[i - 1].watts, each[i].watts};
        double from = fmax(whole.start_seconds, 0), to = fmin(whole.end_seconds, seconds);
        if (to > from && whole.end_seconds - whole.start_seconds <= longest)
            PW_APPEND(stretches, struct pw_logged_stretch, from, to, watts_at(&whole, from),
                      watts_at(&whole, to));
    }
    if (stretches->len > 0)
        reach_edges(stretches, seconds, spacing);
    return stretches;
}

static int64_t in_ns(double seconds)
{
    return llround(seconds * 1e9);
}

/* The node's timeline ends with its last reading, and is missing if its file is. */
static void extend_timeline(struct pw_record *record)
{
    struct pw_series *timeline = &record->timeline;
    int width = pw_socket_width(&record->node, PW_WHOLE_NODE);
    if (timeline->width != width) {
        pw_series_clear(timeline);
        pw_series_init(timeline, width);
    }
    guint rows = timeline->spans->len;
    int64_t duration_ns = record->node.duration_ns;
    int64_t step_ns = MAX(duration_ns / pw_node_timeline_limits.bins, 10 * PW_NS_PER_MS);
    g_autofree double *zeros = g_new0(double, (size_t)width + 1);
    for (int64_t ns = rows ? pw_series_row(timeline, rows - 1).end_ns : 0; ns < duration_ns;
         ns += step_ns)
        pw_series_append(timeline, &(struct pw_row){ns, MIN(ns + step_ns, duration_ns), zeros});
}

static double add_energy(struct pw_series *timeline, int column, const GArray *stretches)
{
    double sum = 0;
    guint first_bin = 0;
    PW_EACH (const struct pw_logged_stretch, stretch, stretches) {
        for (guint bin = first_bin; bin < timeline->spans->len; bin++) {
            struct pw_row row = pw_series_row(timeline, bin);
            double from = fmax(pw_seconds(row.start_ns), stretch->start_seconds);
            double to = fmin(pw_seconds(row.end_ns), stretch->end_seconds);
            if (pw_seconds(row.start_ns) >= stretch->end_seconds)
                break;
            double joules = to > from ? watts_at(stretch, (from + to) / 2) * (to - from) : 0;
            *PW_ROW(double, timeline->values, bin *(guint)timeline->width + (guint)column) +=
                joules * 1e6;
            sum += joules;
            first_bin = bin;
        }
    }
    return sum;
}

static void add_gap(struct pw_node *node, int domain, int64_t start_ns, int64_t end_ns)
{
    if (end_ns - start_ns < PW_NS_PER_MS)
        return;
    PW_APPEND(node->meter_faults, struct pw_meter_fault_row, domain, PW_UNLOGGED_FAULT, start_ns,
              end_ns, pw_seconds(end_ns - start_ns), .regular = true);
    PW_ROW(struct pw_domain, node->domains, domain)->lost_seconds += pw_seconds(end_ns - start_ns);
}

static void add_gaps(struct pw_node *node, int domain, const GArray *stretches)
{
    int64_t reached_ns = 0;
    PW_EACH (const struct pw_logged_stretch, stretch, stretches) {
        add_gap(node, domain, reached_ns, in_ns(stretch->start_seconds));
        reached_ns = in_ns(stretch->end_seconds);
    }
    add_gap(node, domain, reached_ns, node->duration_ns);
}

/* All that was in the total becomes a part of the log. Other tables name domains by their rows, so
 * the rests of the node's own meters stay, but outside the total. */
static void make_whole(struct pw_node *node, const struct pw_domain *whole)
{
    struct pw_domain rest = *whole;
    rest.name = rest.kind = "rest";
    rest.whole = whole->name;
    rest.column = -1;
    rest.joules = 0;
    rest.in_total = true;
    bool has_rest = false;
    PW_EACH (struct pw_domain, domain, node->domains) {
        if (!pw_is_kind(domain, "rest")) {
            domain->whole = domain->in_total ? whole->name : domain->whole;
        } else if (has_rest) {
            domain->in_total = false;
        } else {
            *domain = rest;
            has_rest = true;
        }
    }
    if (!has_rest)
        g_array_append_val(node->domains, rest);
}

static void warn_if_coarse(struct pw_node *node, double spacing_seconds)
{
    if (FEWEST_READINGS * spacing_seconds > pw_seconds(node->duration_ns))
        pw_warn(
            node->warnings, "coarse power log",
            pw_intern_printf("the power log has a reading of %s only every %.3g s, so its total "
                             "for a run of %.3g s is rough",
                             node->name, spacing_seconds, pw_seconds(node->duration_ns)));
}

void pw_power_log_apply(GHashTable *log, struct pw_record *record)
{
    struct pw_node *node = &record->node;
    const GArray *readings = g_hash_table_lookup(log, node->name);
    if (!readings)
        return;
    g_autoptr(GArray) stretches = pw_logged_stretches(readings, pw_seconds(node->started_unix_ns),
                                                      pw_seconds(node->duration_ns));
    if (stretches->len == 0)
        return;
    extend_timeline(record);
    struct pw_domain whole = {PW_POWER_LOG_SOURCE,
                              "node",
                              PW_POWER_LOG_SOURCE,
                              PW_WHOLE_NODE,
                              pw_record_add_column(record),
                              .update_ns = in_ns(spacing_of(readings)),
                              .integrated = true,
                              .whole = "",
                              .package = -1};
    if (whole.column < 0)
        return;
    whole.joules = add_energy(&record->timeline, whole.column, stretches);
    g_array_append_val(node->domains, whole);
    add_gaps(node, (int)node->domains->len - 1, stretches);
    make_whole(node, &whole);
    warn_if_coarse(node, pw_seconds(whole.update_ns));
    PW_APPEND(node->sources, struct pw_source, PW_POWER_LOG_SOURCE, true, "", "");
}
