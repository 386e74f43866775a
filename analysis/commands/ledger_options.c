#include "analysis/commands/ledger_options.h"

#include "analysis/commands/command_line.h"
#include "analysis/commands/tariff_options.h"
#include "analysis/ledger/query/top.h"
#include "common/text/timestamp.h"

#include <string.h>

enum { USUAL_ROWS = 10, MOST_ROWS = 100000, MOST_FILTERS = 16 };

#define SUMMARY                                                                         \
    "Keep a site's energy in one SQLite file, by user, account, program and month.\n\n" \
    "  add DB DIR...   Find the runs below the folders, and add those that are new\n"   \
    "  sum DB          Show jobs, node-hours, energy, CO2e and cost\n"                  \
    "  top DB          Show where energy could be saved"

static const struct {
    const char *name;
    pw_ledger_writer *write;
} formats[] = {
    {"text", pw_ledger_text},
    {"csv", pw_ledger_csv},
    {"json", pw_ledger_json},
    {"html", pw_ledger_html},
};

/* As typed, and NULL where absent. */
static struct words {
    char **operands, **by, **tags;
    char **filters[MOST_FILTERS]; /* in the order of pw_key_name */
    char *format, *output, *title, *top, *from, *to, *zone, *columns[PW_RATE_KINDS];
    struct pw_tariff_words tariff;
    gboolean quiet, own;
} words;

static const char *tidied(const char *word)
{
    g_autofree char *copy = g_strdup(word);
    return pw_valid_text(g_strstrip(copy));
}

/* What all uses of a flag hold between their commas, interned. */
static GPtrArray *items_in(char *const *uses)
{
    GPtrArray *items = g_ptr_array_new();
    for (; uses && *uses; uses++) {
        g_auto(GStrv) parts = g_strsplit(*uses, ",", -1);
        for (char **part = parts; *part; part++)
            if (*tidied(*part))
                g_ptr_array_add(items, (void *)tidied(*part));
    }
    return items;
}

/* Also in the plural, and in capitals. */
static size_t index_named(const char *word, const char *(*name_at)(size_t), const char *more)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; name_at(i); i++) {
        if (g_ascii_strcasecmp(word, name_at(i)) == 0 ||
            g_ascii_strcasecmp(word, pw_intern_printf("%ss", name_at(i))) == 0)
            return i;
        g_string_append_printf(names, "%s%s", i ? ", " : "", name_at(i));
    }
    pw_refuse("--by takes %s%s here, not '%s'", names->str, more, word);
}

static const char *key_named(const char *word)
{
    size_t length = strlen(PW_TAG_KEY);
    if (g_ascii_strncasecmp(word, PW_TAG_KEY, length) == 0 && word[length])
        return pw_intern_printf(PW_TAG_KEY "%s", tidied(word + length));
    return pw_key_name(index_named(word, pw_key_name, " and " PW_TAG_KEY "KEY"));
}

static void choose_keys(struct pw_ledger_options *options)
{
    g_autoptr(GPtrArray) items = items_in(words.by);
    for (guint i = 0, count = 0; i < items->len; i++) {
        const char *key = key_named(items->pdata[i]);
        if (g_strv_contains(options->keys, key))
            continue;
        if (count == PW_MOST_KEYS)
            pw_refuse("--by takes at most %d keys", PW_MOST_KEYS);
        options->keys[count++] = key;
    }
}

static void choose_lists(struct pw_ledger_options *options)
{
    g_autoptr(GPtrArray) items = items_in(words.by);
    options->lists = items->len ? 0 : ~0U;
    for (guint i = 0; i < items->len; i++)
        options->lists |= 1U << index_named(items->pdata[i], pw_top_list_name, "");
    guint64 rows = USUAL_ROWS;
    if (words.top && !g_ascii_string_to_unsigned(tidied(words.top), 10, 1, MOST_ROWS, &rows, NULL))
        pw_refuse("--top takes a number of rows from 1 to %d, not '%s'", MOST_ROWS, words.top);
    options->most_rows = (guint)rows;
}

static bool is_month(const char *text)
{
    return g_regex_match_simple("^\\d{4}[-/.]\\d\\d?$", text, 0, 0);
}

/* A month or a day alone stands for its start. */
static double time_in(const char *flag, const char *word, GTimeZone *zone)
{
    const char *text = tidied(word);
    struct pw_error error;
    double time_unix;
    if (pw_parse_time(is_month(text) ? pw_intern_printf("%s-01", text) : text, zone, &time_unix,
                      &error) < 0)
        pw_refuse("--%s: %s", flag, error.text);
    return time_unix;
}

/* The start of the next month or day, by the calendar. */
static double end_of(const struct pw_ledger_query *query, double start_unix, bool is_of_month)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc((gint64)start_unix);
    g_autoptr(GDateTime) start = g_date_time_to_timezone(utc, query->zone);
    g_autoptr(GDateTime) end =
        start ? g_date_time_add_full(start, 0, is_of_month, !is_of_month, 0, 0, 0) : NULL;
    return end ? (double)g_date_time_to_unix(end) : INFINITY;
}

static void add_value(struct pw_ledger_query *query, const char *key, const char *value)
{
    if (!pw_filter_on(query, key))
        PW_APPEND(query->filters, struct pw_filter, key, g_ptr_array_new());
    GPtrArray *values = pw_filter_on(query, key)->values;
    value = g_intern_string(strcmp(value, PW_NO_KEY) == 0 ? "" : value);
    if (!g_ptr_array_find(values, value, NULL))
        g_ptr_array_add(values, (void *)value);
}

/* These also narrow the period to what holds them all. */
static void filter_dates(struct pw_ledger_query *query, const char *key, const GPtrArray *items)
{
    bool is_of_month = strcmp(key, "month") == 0;
    double from_unix = INFINITY, to_unix = -INFINITY;
    for (guint i = 0; i < items->len; i++) {
        const char *item = items->pdata[i];
        double start_unix = time_in(key, item, query->zone);
        if (is_month(item) != is_of_month ||
            strcmp(pw_local_time_text(query, start_unix, "%T"), "00:00:00") != 0)
            pw_refuse("--%s takes a date such as %s, not '%s'", key,
                      is_of_month ? "2026-03" : "2026-03-01", item);
        add_value(query, key, pw_local_time_text(query, start_unix, is_of_month ? "%Y-%m" : "%F"));
        from_unix = fmin(from_unix, start_unix);
        to_unix = fmax(to_unix, end_of(query, start_unix, is_of_month));
    }
    query->from_unix = fmax(query->from_unix, from_unix);
    query->to_unix = fmin(query->to_unix, to_unix);
}

static void choose_filters(struct pw_ledger_query *query)
{
    query->filters = PW_ARRAY_OF(struct pw_filter);
    for (size_t i = 0; pw_key_name(i); i++) {
        const char *key = pw_key_name(i);
        g_autoptr(GPtrArray) items = items_in(words.filters[i]);
        if (words.filters[i] && items->len == 0)
            pw_refuse("--%s needs a value; '" PW_NO_KEY "' selects the runs without one", key);
        if (items->len > 0 && (strcmp(key, "month") == 0 || strcmp(key, "day") == 0))
            filter_dates(query, key, items);
        else
            for (guint k = 0; k < items->len; k++)
                add_value(query, key, items->pdata[k]);
    }
    for (char **tag = words.tags; tag && *tag; tag++) {
        g_auto(GStrv) parts = g_strsplit(pw_valid_text(*tag), "=", 2);
        if (g_strv_length(parts) != 2 || !*parts[0])
            pw_refuse("--tag takes KEY=VALUE, not '%s'", *tag);
        add_value(query, pw_intern_printf(PW_TAG_KEY "%s", tidied(parts[0])), parts[1]);
    }
}

/* Whoever gives a month's last day most likely means to include it. */
static void warn_of_last_day(const struct pw_ledger_query *query)
{
    if (!strchr(words.to, ':') &&
        strcmp(pw_local_time_text(query, end_of(query, query->to_unix, false), "%d %T"),
               "01 00:00:00") == 0)
        pw_say("warning: --to %s ends as that day begins; --month takes a whole month", words.to);
}

static void choose_period(struct pw_ledger_query *query)
{
    struct pw_error error;
    const char *zone = words.zone ? tidied(words.zone) : "local";
    query->zone = pw_time_zone(zone, &error);
    if (!query->zone)
        pw_refuse("--time-zone: %s", error.text);
    query->zone_name = words.zone ? zone : "local time";
    query->from_unix = words.from ? time_in("from", words.from, query->zone) : -INFINITY;
    query->to_unix = words.to ? time_in("to", words.to, query->zone) : INFINITY;
    if (query->from_unix >= query->to_unix)
        pw_refuse("--to must be after --from, and is not included; for one day or month, use --day "
                  "or --month");
    if (words.to)
        warn_of_last_day(query);
}

static void choose_rates(struct pw_ledger_query *query)
{
    const char *paths[PW_RATE_KINDS] = {NULL};
    struct pw_tariff tariff =
        pw_parse_tariff_or_files(&words.tariff, &paths[PW_CARBON_RATE], &paths[PW_PRICE_RATE]);
    const double constants[] = {
        [PW_CARBON_RATE] = tariff.grams_per_kwh, [PW_PRICE_RATE] = tariff.price_per_kwh};
    for (int kind = 0; kind < PW_RATE_KINDS; kind++) {
        struct pw_error error;
        if (!paths[kind] && words.columns[kind])
            pw_refuse("--carbon-column and --price-column are for rates in a file");
        if (!paths[kind]) {
            query->rates[kind] = pw_constant_rate(constants[kind]);
        } else if (pw_rates_read(paths[kind], kind, words.columns[kind], query->zone,
                                 &query->rates[kind], &error) < 0) {
            pw_say("%s", error.text);
            exit(EXIT_FAILURE);
        }
    }
    query->counts_own = words.own;
    query->pue = tariff.pue;
    query->currency = *tariff.currency ? tariff.currency : query->rates[PW_PRICE_RATE].currency;
}

static pw_ledger_writer *writer_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return formats[i].write;
    pw_refuse("the formats are text, csv, json and html, not '%s'", name);
}

static void choose_output(struct pw_ledger_options *options)
{
    const char *suffix = words.output && !words.format ? strrchr(words.output, '.') : NULL;
    for (size_t i = 1; suffix && i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(suffix + 1, formats[i].name) == 0)
            pw_say("warning: %s gets text; add --format %s", words.output, formats[i].name);
    pw_check_output_name(words.output);
    if (g_strcmp0(words.output, options->ledger_path) == 0)
        pw_refuse("%s is the ledger, which a report must not replace", words.output);
    options->output = words.output;
    options->title = words.title ? tidied(words.title) : NULL;
    options->is_quiet = words.quiet;
}

static void choose_action(struct pw_ledger_options *options)
{
    static const char *const names[] = {"add", "sum", "top"};
    guint count = words.operands ? g_strv_length(words.operands) : 0;
    size_t action = 0;
    while (count > 0 && action < G_N_ELEMENTS(names) &&
           g_ascii_strcasecmp(words.operands[0], names[action]) != 0)
        action++;
    if (count < 2 || action == G_N_ELEMENTS(names))
        pw_refuse("give add, sum or top, and then the ledger's file");
    options->action = (enum pw_ledger_action)action;
    options->ledger_path = words.operands[1];
    options->dirs = words.operands + 2;
    if (g_file_test(options->ledger_path, G_FILE_TEST_IS_DIR))
        pw_refuse("%s is a folder; the ledger's file comes first", options->ledger_path);
    if (options->action == PW_LEDGER_ADD && count == 2)
        pw_refuse("give the folders to add, after the ledger's file");
    if (options->action != PW_LEDGER_ADD && count > 2)
        pw_refuse("unexpected argument '%s'", words.operands[2]);
}

enum { ADD = 1 << PW_LEDGER_ADD, SUM = 1 << PW_LEDGER_SUM, TOP = 1 << PW_LEDGER_TOP };

struct flag {
    unsigned actions;
    GOptionEntry entry;
};

static GArray *all_flags(void)
{
    const GOptionArg one = G_OPTION_ARG_FILENAME, many = G_OPTION_ARG_FILENAME_ARRAY;
    const struct flag first[] = {
        {ADD | SUM | TOP,
         {"format", 'f', 0, one, &words.format, "The default is text", "text|csv|json|html"}},
        {ADD | SUM | TOP, {"output", 'o', 0, one, &words.output, "Write to FILE", "FILE"}},
        {ADD | SUM | TOP, {"title", 0, 0, one, &words.title, "The heading of the page", "TEXT"}},
        {ADD,
         {"quiet", 'q', 0, G_OPTION_ARG_NONE, &words.quiet, "add: say only what is skipped", NULL}},
        {SUM | TOP,
         {"by", 0, 0, many, &words.by, "Keys to group by, or top's lists; the manual has more",
          "user|account|program|partition|node|month|day"}},
        {TOP, {"top", 0, 0, one, &words.top, "top: show N rows of each list", "N"}},
        {SUM | TOP, {"from", 0, 0, one, &words.from, "Only from this date or time on", "TIME"}},
        {SUM | TOP, {"to", 0, 0, one, &words.to, "Only before this date or time", "TIME"}},
        {SUM | TOP,
         {"time-zone", 0, 0, one, &words.zone, "Of days, months and times; the default is local",
          "ZONE"}},
    };
    const struct flag last[] = {
        {SUM,
         {"own", 0, 0, G_OPTION_ARG_NONE, &words.own,
          "On shared nodes, count only the jobs' own processes", NULL}},
        {SUM | TOP, {"tag", 0, 0, many, &words.tags, "Only runs with this tag", "KEY=VALUE"}},
        {SUM,
         {"carbon-intensity", 0, 0, one, &words.tariff.intensity,
          "Grams of CO2e per kWh, or a CSV file of them over time", "FILE"}},
        {SUM,
         {"price", 0, 0, one, &words.tariff.price,
          "The price of a kWh, or a CSV file of it over time", "FILE"}},
        {SUM,
         {"carbon-column", 0, 0, one, &words.columns[PW_CARBON_RATE],
          "Which column of that file to take", "NAME"}},
        {SUM,
         {"price-column", 0, 0, one, &words.columns[PW_PRICE_RATE],
          "Which column of that file to take", "NAME"}},
        {SUM,
         {"pue", 0, 0, one, &words.tariff.pue, "The facility's energy over the nodes'", "RATIO"}},
        {SUM,
         {"currency", 0, 0, one, &words.tariff.currency, "What to call the price's unit", "NAME"}},
        {ADD | SUM | TOP,
         {G_OPTION_REMAINING, 0, 0, many, &words.operands, NULL, "add|sum|top DB [DIR...]"}},
    };
    GArray *flags = g_array_append_vals(PW_ARRAY_OF(struct flag), first, G_N_ELEMENTS(first));
    for (size_t i = 0; pw_key_name(i); i++)
        PW_APPEND(flags, struct flag, SUM | TOP,
                  {pw_key_name(i), 0, 0, many, &words.filters[i],
                   pw_intern_printf("Only this %s; several with commas", pw_key_name(i)), "LIST"});
    return g_array_append_vals(flags, last, G_N_ELEMENTS(last));
}

static void refuse_foreign_flags(const GArray *flags, enum pw_ledger_action action)
{
    PW_EACH (const struct flag, flag, flags) {
        const GOptionEntry *entry = &flag->entry;
        bool is_given = entry->arg == G_OPTION_ARG_NONE ? *(gboolean *)entry->arg_data
                                                        : *(void **)entry->arg_data != NULL;
        if (is_given && !(flag->actions & 1U << action))
            pw_refuse("%s takes no --%s", words.operands[0], entry->long_name);
    }
}

const struct pw_ledger_options *pw_parse_ledger_options(int argc, char **argv)
{
    static struct pw_ledger_options options;
    g_autoptr(GArray) flags = all_flags();
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    PW_EACH (const struct flag, flag, flags)
        g_array_append_vals(entries, &flag->entry, 1);
    pw_parse_options(argc, argv, SUMMARY, (const void *)entries->data, NULL);
    options.write = writer_named(words.format ? tidied(words.format) : formats->name);
    choose_action(&options);
    refuse_foreign_flags(flags, options.action);
    choose_output(&options);
    if (options.action == PW_LEDGER_ADD)
        return &options;
    choose_period(&options.query);
    choose_filters(&options.query);
    if (options.action == PW_LEDGER_SUM) {
        choose_keys(&options);
        choose_rates(&options.query);
        return &options;
    }
    choose_lists(&options);
    for (int kind = 0; kind < PW_RATE_KINDS; kind++)
        options.query.rates[kind] = pw_constant_rate(NAN);
    return &options;
}
