#include "analysis/commands/report_options.h"

#include "analysis/commands/tariff_options.h"
#include "analysis/figures/selection/rank_list.h"
#include "analysis/figures/work.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { LEAST_SCREEN_LINES = 24, MOST_SCREEN_LINES = 200 };

/* The first is the default. */
static const struct pw_format formats[] = {
    {"text", pw_report_text, pw_steps_text, pw_text_view},
    {"html", pw_report_html, pw_steps_html},
    {"json", pw_report_json, pw_steps_json},
    {"csv", pw_report_csv, pw_steps_csv, pw_csv_view},
    {"prometheus", pw_report_prometheus, pw_steps_prometheus},
    {"trace", .convert = pw_trace_write},
    {"sqlite", .export = pw_report_sqlite},
    {"folded", pw_report_folded},
    {"methods", pw_report_methods},
    {"profile", .export = pw_report_profile},
    {0},
};
#define FORMATS_IN_HELP "text|html|json|csv|sqlite|trace|prometheus|folded|methods|profile"

/* As typed, and NULL where absent. */
struct words {
    char *format, *output, *by, *top, *function;
    char **work;
    char *ceilings, *slowdown;
    struct pw_tariff_words tariff;
    char **ranks;
    gboolean all;
};

static const char *tidied(char *word)
{
    g_autofree char *owned = word;
    return owned ? g_intern_string(g_strstrip(owned)) : NULL;
}

static const struct pw_format *format_named(const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct pw_format *format = formats; format->name; format++) {
        if (g_ascii_strcasecmp(name, format->name) == 0)
            return format;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", format->name);
    }
    pw_refuse("the formats are %s, not '%s'", names->str, name);
}

/* Also in the plural, and in capitals. */
static void choose_view(const struct pw_format *format, const char *name,
                        struct pw_request *request)
{
    if (!format->view_name)
        pw_refuse("--format %s takes no --by", format->name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (; (request->by = format->view_name(request->view)); request->view++) {
        if (g_ascii_strcasecmp(name, request->by) == 0 ||
            g_ascii_strcasecmp(name, pw_intern_printf("%ss", request->by)) == 0)
            return;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", request->by);
    }
    pw_refuse("with --format %s, --by takes %s, not '%s'", format->name, names->str, name);
}

static int rows_in(const char *text)
{
    gint64 rows;
    if (!g_ascii_string_to_signed(text, 10, 1, G_MAXINT / 2, &rows, NULL))
        pw_refuse("--top takes a number of rows, at least 1, not '%s'", text);
    return (int)rows;
}

static GArray *ranks_in(char **lists, const struct pw_format *format)
{
    struct pw_error error;
    g_autofree char *text = g_strjoinv(",", lists);
    g_strfreev(lists);
    if (format->write == pw_report_prometheus || format->write == pw_report_folded)
        pw_refuse("--format %s takes no --rank: it has only sums over all ranks", format->name);
    GArray *spans = pw_parse_rank_list(text, &error);
    if (!spans)
        pw_refuse("%s", error.text);
    return spans;
}

static bool is_set(const char *variable)
{
    return g_getenv(variable) && *g_getenv(variable);
}

static GArray *work_in(char **words)
{
    g_auto(GStrv) texts = words;
    GArray *list = PW_ARRAY_OF(struct pw_job_work);
    for (char **text = texts; text && *text; text++) {
        struct pw_job_work work;
        struct pw_error error;
        if (pw_parse_work(*text, &work, &error) < 0)
            pw_refuse("--work: %s", error.text);
        if (isnan(work.amount))
            pw_refuse("--work takes UNIT=AMOUNT, as in ns=2.5, not '%s'", *text);
        g_array_append_val(list, work);
    }
    return list;
}

/* A terminal keeps a line for the prompt. */
static void look_at_screen(bool is_terminal, struct pw_request *request)
{
    struct winsize size = {0};
    request->screen_lines = LEAST_SCREEN_LINES;
    if (is_terminal && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        request->screen_lines = CLAMP(size.ws_row, LEAST_SCREEN_LINES, MOST_SCREEN_LINES) - 1;
    request->has_colour =
        is_terminal && !is_set("NO_COLOR") && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static const char *output_named(char *word)
{
    g_autofree char *path = word; /* a file's name keeps its spaces */
    pw_check_output_name(path);
    return path && strcmp(path, "-") != 0 ? g_intern_string(path) : NULL;
}

static void warn_of_suffix(const char *output)
{
    const char *suffix = output ? strrchr(output, '.') : NULL;
    for (const struct pw_format *format = formats + 1; suffix && format->name; format++)
        if (g_ascii_strcasecmp(suffix + 1, format->name) == 0)
            pw_say("warning: %s gets text; add --format %s", output, format->name);
}

static void choose_function(const char *name, struct pw_report_options *options)
{
    pw_report_writer *write = options->format->write;
    if (!*name)
        pw_refuse("--function takes a name; --by function lists them");
    if (options->request.by || options->request.top || options->request.shows_all)
        pw_refuse("--function takes no --by, --top or --all");
    if (write == pw_report_csv)
        choose_view(options->format, "instruction", &options->request);
    else if (write != pw_report_text && write != pw_report_json)
        pw_refuse("--function is for text, JSON and CSV; the page has the largest by itself");
    options->function = name;
}

struct pw_report_options pw_parse_report_options(int argc, char **argv)
{
    struct words words = {0};
    const GOptionArg bytes = G_OPTION_ARG_FILENAME; /* which no locale can refuse */
    const GOptionEntry entries[] = {
        {"format", 'f', 0, bytes, &words.format, "The default is text", FORMATS_IN_HELP},
        {"output", 'o', 0, bytes, &words.output, "Write to FILE", "FILE"},
        {"by", 0, 0, bytes, &words.by, "Show one table; the manual has more",
         "rank|node|phase|region|call|site|wait|io|kernel|module|function|finding"},
        {"function", 0, 0, bytes, &words.function, "Show its lines, loops and instructions",
         "NAME"},
        {"top", 0, 0, bytes, &words.top, "Show N rows of a table", "N"},
        {"rank", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words.ranks,
         "Show only these ranks, such as 0-3,8", "LIST"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &words.all, "Show every table, not one screen", NULL},
        {"work", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words.work,
         "Add the energy of each unit of this work", "UNIT=AMOUNT"},
        {"ceilings", 0, 0, bytes, &words.ceilings,
         "Add a roofline, by that file of pwrwrap-doctor --ceilings", "FILE"},
        {"slowdown", 0, 0, bytes, &words.slowdown,
         "The time that a cheaper clock may add; by default 5", "PERCENT"},
        {"carbon-intensity", 0, 0, bytes, &words.tariff.intensity, "Grams of CO2e per kWh", "G"},
        {"pue", 0, 0, bytes, &words.tariff.pue, "The facility's energy over the nodes'", "RATIO"},
        {"price", 0, 0, bytes, &words.tariff.price, "The price of a kWh", "PRICE"},
        {"currency", 0, 0, bytes, &words.tariff.currency, "What to call the price's unit", "NAME"},
        {0},
    };
    struct pw_report_options options = {0};
    options.dirs = pw_parse_command_of_runs(
        argc, argv,
        "Show which rank and phase of a run spent each joule, and what to change. Merges\n"
        "first if need be. For several runs, or a tree of them, shows their total and a\n"
        "row for each.",
        entries, "DIR...", &options.command.model);
    if (options.dirs->len == 0)
        pw_refuse("give the folder of one run, or of several");
    options.command.dir = options.dirs->pdata[0];
    options.format = words.format ? format_named(tidied(words.format)) : formats;
    options.output = output_named(words.output);
    if (!words.format)
        warn_of_suffix(options.output);
    if (words.by)
        choose_view(options.format, tidied(words.by), &options.request);
    options.request.top = words.top ? rows_in(tidied(words.top)) : 0;
    options.work = work_in(words.work);
    options.ranks = words.ranks ? ranks_in(words.ranks, options.format) : NULL;
    if (options.ranks && words.function)
        pw_refuse(
            "--function takes no --rank: instructions are stored only as sums over all ranks");
    g_autofree char *ceilings = words.ceilings;
    options.ceilings = g_intern_string(ceilings);
    options.slowdown_percent = words.slowdown ? pw_slowdown_in(tidied(words.slowdown)) : NAN;
    options.request.shows_all = words.all;
    options.request.tariff = pw_parse_tariff(&words.tariff);
    if (options.request.by && words.all)
        pw_refuse("give --by or --all, not both");
    if (options.request.top && options.format != formats)
        pw_refuse("--top is for text; --format %s has all rows", options.format->name);
    if (words.function)
        choose_function(tidied(words.function), &options);
    look_at_screen(!options.output && isatty(STDOUT_FILENO), &options.request);
    return options;
}
