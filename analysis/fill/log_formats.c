#include "analysis/fill/log_formats.h"

#include "common/text/csv_reader.h"

#include <jansson.h>
#include <math.h>

/* In the order in which they are tried. */
static const char *const node_words[] = {"node",     "nodename", "hostname", "host",
                                         "instance", "server",   "machine",  NULL};

/* Such as "power" and "kw" of "Power (kW)". */
static char **words_of(const char *name)
{
    g_autofree char *small = g_ascii_strdown(name, -1);
    return g_strsplit(g_strcanon(small, "abcdefghijklmnopqrstuvwxyz0123456789", ' '), " ", -1);
}

static bool has_word(const char *name, const char *const *wanted)
{
    g_auto(GStrv) words = words_of(name);
    for (; *wanted; wanted++)
        if (g_strv_contains((const char *const *)words, *wanted))
            return true;
    return false;
}

/* The watts in the unit that a column's or a metric's name has; 0 if it has none. */
static double unit_in(const char *name)
{
    g_auto(GStrv) words = words_of(name);
    for (char **word = words; *word; word++)
        if (pw_watts_in(*word))
            return pw_watts_in(*word);
    return 0;
}

static bool is_energy(const char *name)
{
    return has_word(name, (const char *[]){"joules", "energy", "kwh", "wh", NULL}) &&
           !unit_in(name);
}

/* A table has either a column of nodes and one of power, or a column of power for each node. */

struct power_column {
    int index;
    double watts;                /* in its unit */
    struct pw_wanted_node *node; /* NULL if each row names its own */
};

struct layout {
    struct pw_log_import *import;
    int time, date, node; /* columns; -1 for none */
    bool is_utc;
    GArray *powers;
};

/* The column that is named just so, or else the first that has the word in its name. */
static int find_column(char *const *names, const char *const *wanted)
{
    for (int exact = 1; exact >= 0; exact--)
        for (const char *const *word = wanted; *word; word++)
            for (int i = 0; names[i]; i++)
                if (exact ? g_ascii_strcasecmp(names[i], *word) == 0
                          : has_word(names[i], (const char *[]){*word, NULL}) && !unit_in(names[i]))
                    return i;
    return -1;
}

/* As in "n1", "n1 (W)" or, from Grafana, 'power{instance="n1:9290"}'. */
static struct pw_wanted_node *node_in(struct pw_log_import *import, const char *name)
{
    g_auto(GStrv) parts = g_strsplit_set(name, "\" ,=(){}", -1);
    for (char **part = parts; *part; part++) {
        struct pw_wanted_node *node = pw_log_import_node(import, *part);
        if (node)
            return node;
        g_hash_table_remove(import->found, *part); /* it need not be any node's name */
    }
    return NULL;
}

static void add_power_column(struct layout *layout, char *const *names, int index,
                             struct pw_wanted_node *node)
{
    PW_APPEND(layout->powers, struct power_column, index,
              unit_in(names[index]) ? unit_in(names[index]) : 1, node);
}

/* All those that are the most plainly named. */
static void find_power_columns(struct layout *layout, char *const *names)
{
    for (int round = 0; round < 4 && layout->powers->len == 0; round++) {
        for (int i = 0; names[i]; i++) {
            const bool fits[] = {g_ascii_strcasecmp(names[i], "watts") == 0, unit_in(names[i]) > 0,
                                 has_word(names[i], (const char *[]){"power", NULL}),
                                 has_word(names[i], (const char *[]){"value", "reading", NULL})};
            if (fits[round] && i != layout->time && i != layout->node && !is_energy(names[i]))
                add_power_column(layout, names, i, NULL);
        }
    }
}

static bool is_header(char *const *names, void *context)
{
    struct layout *layout = context;
    layout->time = find_column(
        names, (const char *[]){"time", "timestamp", "datetime", "ts", "epoch", "date", NULL});
    layout->date = find_column(names, (const char *[]){"date", NULL});
    layout->node = find_column(names, node_words);
    g_array_set_size(layout->powers, 0);
    if (layout->time < 0)
        return false;
    layout->is_utc = has_word(names[layout->time], (const char *[]){"utc", "gmt", NULL});
    for (int i = 0; names[i]; i++) {
        struct pw_wanted_node *node = node_in(layout->import, names[i]);
        if (node && i != layout->time && !is_energy(names[i]) &&
            g_ascii_strcasecmp(names[i], "node") != 0)
            add_power_column(layout, names, i, node);
    }
    if (layout->powers->len > 0)
        layout->node = -1;
    find_power_columns(layout, names);
    return layout->powers->len > 0;
}

static int settle_columns(struct layout *layout, const struct pw_csv_reader *csv,
                          struct pw_error *error)
{
    struct power_column *first = PW_ROW(struct power_column, layout->powers, 0);
    if (first->node)
        return 0;
    if (layout->powers->len > 1)
        return pw_csv_fail(
            csv, error,
            "both '%.40s' and '%.40s' could be the node's power; name the right one watts",
            pw_csv_cell(csv, first[0].index), pw_csv_cell(csv, first[1].index));
    if (layout->node < 0 && layout->import->nodes->len > 1)
        return pw_csv_fail(csv, error, "there is no column node, and the run has %u nodes",
                           layout->import->nodes->len);
    if (layout->node < 0)
        first->node = layout->import->nodes->pdata[0];
    return 0;
}

static int read_time(const struct layout *layout, struct pw_csv_reader *csv, GTimeZone *zone,
                     double *unix_seconds, struct pw_error *error)
{
    const char *cell = pw_csv_cell(csv, layout->time);
    bool is_time_of_day = strcspn(cell, ":") <= 2 && strchr(cell, ':');
    if (!is_time_of_day || layout->date < 0 || layout->date == layout->time)
        return pw_csv_time(csv, layout->time, zone, unix_seconds, NULL, error);
    g_autofree char *text = g_strconcat(pw_csv_cell(csv, layout->date), " ", cell, NULL);
    return pw_csv_time_of(csv, layout->date, text, zone, unix_seconds, error);
}

static int read_watts(struct pw_csv_reader *csv, const struct power_column *column, double *watts,
                      struct pw_error *error)
{
    const char *unit;
    if (pw_csv_read_number(csv, column->index, watts, &unit, error) < 0)
        return -1;
    if (*unit && !pw_watts_in(unit))
        return pw_csv_fail(csv, error, "'%.40s' is not a power", pw_csv_cell(csv, column->index));
    *watts *= *unit ? pw_watts_in(unit) : column->watts;
    return 0;
}

/* What is wrong with the rows of other nodes does not matter. */
static int read_row(const struct layout *layout, struct pw_csv_reader *csv, GTimeZone *zone,
                    struct pw_error *error)
{
    struct pw_error cause;
    struct pw_power_reading reading = {.line = pw_csv_line(csv)};
    PW_EACH (const struct power_column, column, layout->powers) {
        struct pw_wanted_node *node =
            column->node ? column->node
                         : pw_log_import_node(layout->import, pw_csv_cell(csv, layout->node));
        if (pw_csv_is_missing(csv, column->index))
            continue;
        if (!node && !*pw_csv_cell(csv, layout->node) &&
            g_ascii_isdigit(*pw_csv_cell(csv, layout->time)))
            return pw_csv_fail(csv, error, "it names no node");
        if (!node)
            continue;
        if ((!reading.unix_seconds &&
             read_time(layout, csv, zone, &reading.unix_seconds, error) < 0) ||
            read_watts(csv, column, &reading.watts, error) < 0)
            return -1;
        if (pw_log_import_add(node, reading, &cause) < 0)
            return pw_csv_fail(csv, error, "%s", cause.text);
    }
    return 0;
}

/* Takes the text. */
static int read_table(struct pw_log_import *import, char *text, struct pw_error *error)
{
    g_autoptr(GArray) powers = PW_ARRAY_OF(struct power_column);
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    struct layout layout = {import, .powers = powers};
    g_autoptr(pw_csv_reader) csv = pw_csv_create(text, import->path, is_header, &layout,
                                                 "the columns time, node and watts", error);
    int result = csv ? settle_columns(&layout, csv, error) : -1;
    while (result == 0 && (result = pw_csv_next(csv, error)) > 0)
        result = read_row(&layout, csv, layout.is_utc ? utc : import->zone, error);
    return result;
}

/* An answer of Prometheus has a series for each set of labels. */

static struct pw_wanted_node *node_of_series(struct pw_log_import *import, json_t *labels)
{
    const char *key;
    json_t *value;
    struct pw_wanted_node *node = NULL;
    for (const char *const *word = node_words; *word; word++) {
        json_object_foreach(labels, key, value)
        {
            if (!json_is_string(value) || !has_word(key, (const char *[]){*word, NULL}))
                continue;
            node = pw_log_import_node(import, json_string_value(value));
            /* An instance may be one exporter for many nodes, so a better label is the last word.
             */
            if (node || strcmp(*word, "instance") != 0)
                return node;
        }
    }
    json_object_foreach(labels, key, value) node =
        node || !json_is_string(value) ? node : node_in(import, json_string_value(value));
    return json_object_size(labels) == 0 && import->nodes->len == 1 ? import->nodes->pdata[0]
                                                                    : node;
}

/* Prometheus writes values as text. */
static bool read_number(const json_t *value, double *number)
{
    char *rest = NULL;
    const char *text = json_string_value(value);
    *number = text ? g_ascii_strtod(text, &rest) : json_number_value(value);
    return text ? rest > text && !*rest : json_is_number(value);
}

static int read_series(struct pw_log_import *import, json_t *series, int number,
                       struct pw_error *error)
{
    size_t index;
    json_t *labels = json_object_get(series, "metric"), *values = json_object_get(series, "values"),
           *pair;
    const char *name = json_string_value(json_object_get(labels, "__name__"));
    if (!json_is_array(values))
        return pw_fail(error, 0, "it has no values; ask query_range, not query");
    struct pw_wanted_node *node = node_of_series(import, labels);
    if (node && name && is_energy(name))
        return pw_fail(error, 0, "%.60s is an energy; ask for the rate() of its joules", name);
    double unit_watts = name && unit_in(name) ? unit_in(name) : 1;
    json_array_foreach(node ? values : NULL, index, pair)
    {
        struct pw_power_reading reading = {.line = number};
        if (!read_number(json_array_get(pair, 0), &reading.unix_seconds) ||
            !read_number(json_array_get(pair, 1), &reading.watts) ||
            !(reading.unix_seconds > 1 && reading.unix_seconds < 1e10))
            return pw_fail(error, 0, "value %zu is not [SECONDS, \"WATTS\"]", index + 1);
        reading.watts = isfinite(reading.watts) ? reading.watts * unit_watts : NAN;
        if (pw_log_import_add(node, reading, error) < 0)
            return -1;
    }
    return 0;
}

/* promtool prints the list of series alone. */
static int read_answer(struct pw_log_import *import, json_t *answer, struct pw_error *error)
{
    size_t index;
    struct pw_error cause;
    const char *refusal = json_string_value(json_object_get(answer, "error"));
    json_t *data = json_object_get(answer, "data"), *series;
    json_t *list = json_is_array(answer) ? answer : json_object_get(data ? data : answer, "result");
    if (refusal)
        return pw_fail(error, 0, "%s: Prometheus refused the query: %.300s", import->path, refusal);
    if (!json_is_array(list))
        return pw_fail(error, 0, "%s is JSON, but no answer of Prometheus: it lacks data.result",
                       import->path);
    json_array_foreach(list, index,
                       series) if (read_series(import, series, (int)index + 1, &cause) <
                                   0) return pw_fail(error, 0, "%s, series %zu: %s", import->path,
                                                     index + 1, cause.text);
    return 0;
}

static int read_json(struct pw_log_import *import, const char *text, struct pw_error *error)
{
    json_error_t failure;
    json_t *answer = json_loads(text, 0, &failure);
    if (!answer)
        return pw_fail(error, 0, "%s, line %d: %s", import->path, failure.line, failure.text);
    int result = read_answer(import, answer, error);
    json_decref(answer);
    return result;
}

int pw_read_power_log(struct pw_log_import *import, const char *path, struct pw_error *error)
{
    g_autofree char *text = pw_read_table_file(path, error);
    if (!text)
        return -1;
    char first = text[strspn(text, " \t\r\n")];
    bool is_json = first == '{' || first == '[';
    import->path = path;
    import->unit = is_json ? "series" : "line";
    int result = is_json ? read_json(import, text, error)
                         : read_table(import, g_steal_pointer(&text), error);
    return result < 0 ? -1 : pw_log_import_check(import, error);
}
