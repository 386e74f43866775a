/* pwrwrap-compare: sets runs against the first, and can fail if energy has risen. */
#include "analysis/commands/command_line.h"
#include "analysis/compare/formats.h"
#include "analysis/figures/work.h"
#include "analysis/merge/merge.h"
#include "common/text/escape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* As diff has them, so that a script can tell a rise from a failure. */
enum { EXIT_ABOVE_LIMIT = 1, EXIT_TROUBLE = PW_EXIT_USAGE };

static const struct format {
    const char *name;
    void (*write)(const struct pw_comparison *comparison, guint top, FILE *out);
    guint top;
    bool shows_warnings, is_for_people;
} formats[] = {{"text", pw_compare_text, 12, true, true},
               {"json", pw_compare_json, G_MAXUINT, true},
               {"csv", pw_compare_csv, G_MAXUINT, false},
               {"html", pw_compare_html, 200, true, true}};

struct request {
    struct format format;
    const char *output, *model;
    GPtrArray *dirs, *keys;
    gboolean ranks_only;
    double most_percent;
    struct pw_job_work work;
    double slowdown_percent;
};

static struct format find_format(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strcasecmp(name, formats[i].name) == 0)
            return formats[i];
    pw_refuse("the formats are text, json, csv and html, not '%s'", name);
}

static double parse_percent(char *text)
{
    char *rest;
    double percent = g_ascii_strtod(g_strstrip(text), &rest);
    if (rest == text || !isfinite(percent) || (*rest && strcmp(rest + strspn(rest, " "), "%") != 0))
        pw_refuse("--fail-above takes a percentage such as 5 or 2.5, not '%s'", text);
    return percent;
}

static guint parse_top(char *text)
{
    guint64 top = G_MAXUINT;
    if (g_ascii_strcasecmp(g_strstrip(text), "all") != 0 &&
        !g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT, &top, NULL))
        pw_refuse("--top takes a number or all, not '%s'", text);
    return (guint)top;
}

static GPtrArray *parse_keys(char **lists)
{
    GPtrArray *keys = g_ptr_array_new();
    for (char **list = lists; list && *list; list++) {
        g_auto(GStrv) words = g_strsplit(*list, ",", -1);
        for (char **word = words; *word; word++) {
            const char *key = pw_valid_text(g_strstrip(*word));
            if (*key && !g_ptr_array_find(keys, key, NULL))
                g_ptr_array_add(keys, (void *)key);
        }
    }
    if (lists && keys->len == 0)
        pw_refuse("--group-by takes the key of a tag");
    return keys;
}

static struct request parse(int argc, char **argv)
{
    struct request request = {0};
    g_autofree char *format = NULL, *output = NULL, *percent = NULL, *top = NULL, *work = NULL,
                    *slowdown = NULL;
    g_auto(GStrv) keys = NULL;
    const GOptionEntry options[] = {
        {"group-by", 'g', 0, G_OPTION_ARG_FILENAME_ARRAY, &keys,
         "Take runs that agree in these tags, or in ranks, nodes or threads, as repeats",
         "TAG[,TAG]"},
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &percent,
         "Exit with 1 if energy is more than this above the first run's", "PERCENT"},
        {"ranks-only", 0, 0, G_OPTION_ARG_NONE, &request.ranks_only,
         "Leave idle hardware and other processes out of the totals", NULL},
        {"work", 0, 0, G_OPTION_ARG_FILENAME, &work,
         "Compare by the unit of this work, which runs declare or have as a tag", "UNIT[=AMOUNT]"},
        {"slowdown", 0, 0, G_OPTION_ARG_FILENAME, &slowdown,
         "In a sweep, the time that a cheaper clock may add; by default 5", "PERCENT"},
        {"top", 0, 0, G_OPTION_ARG_FILENAME, &top, "List the N largest changes, or all", "N"},
        {"format", 'f', 0, G_OPTION_ARG_FILENAME, &format, "The default is text",
         "text|json|csv|html"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "Write to FILE", "FILE"},
        {0},
    };
    request.dirs = pw_parse_command_of_runs(
        argc, argv, "Set runs against the first, in total and phase by phase. Merges if need be.",
        options, "DIR DIR...", &request.model);
    if (request.dirs->len < 2)
        pw_refuse("give the folders of two runs or more");
    pw_check_output_name(output);
    request.output = g_intern_string(output);
    request.format = find_format(format ? format : "text");
    request.format.top = top ? parse_top(top) : request.format.top;
    request.most_percent = percent ? parse_percent(percent) : NAN;
    request.keys = parse_keys(keys);
    request.slowdown_percent = slowdown ? pw_slowdown_in(slowdown) : PW_DEFAULT_SLOWDOWN_PERCENT;
    struct pw_error error;
    if (work && pw_parse_work(work, &request.work, &error) < 0)
        pw_refuse("--work: %s", error.text);
    return request;
}

/* of_ranks is filled only if it may be the one to show. */
static int compare(const struct request *request, struct pw_comparison *comparison,
                   struct pw_comparison *of_ranks, struct pw_error *error)
{
    bool needs_ranks = request->format.is_for_people && !request->ranks_only;
    for (guint i = 0; i < request->dirs->len; i++) {
        const char *dir = request->dirs->pdata[i];
        g_autoptr(pw_job) job = pw_merge_if_needed(dir, request->model, error);
        if (!job || pw_comparison_add(comparison, dir, job, error) < 0 ||
            (needs_ranks && pw_comparison_add(of_ranks, dir, job, error) < 0))
            return -1;
    }
    if (pw_comparison_conclude(comparison, error) < 0 ||
        (needs_ranks && pw_comparison_conclude(of_ranks, error) < 0))
        return -1;
    if (!isnan(request->most_percent) && comparison->groups->len < 2)
        return pw_fail(error, 0, "--fail-above has nothing to judge: all runs are of one setting");
    FILE *out = pw_open_output(request->output, error);
    if (!out)
        return -1;
    const struct pw_comparison *shown =
        needs_ranks ? pw_quotable_comparison(comparison, of_ranks) : comparison;
    bool are_warnings_seen = request->format.shows_warnings && out == stdout;
    for (guint i = 0; !are_warnings_seen && i < shown->warnings->len; i++)
        pw_say("warning: %s", (const char *)shown->warnings->pdata[i]);
    request->format.write(shown, request->format.top, out);
    return pw_close_output(out, request->output, error);
}

static int check_limit(const struct pw_comparison *comparison)
{
    int status = EXIT_SUCCESS;
    PW_EACH (const struct pw_group, group, comparison->groups) {
        if (group == comparison->baseline || !pw_exceeds_limit(comparison, group))
            continue;
        struct pw_change change = pw_change_of(comparison, group, PW_LEAST_ENERGY);
        pw_say("%s takes %s against %s of %s: %+.2f%%, and the limit is %+g%%", group->name,
               pw_small_si(change.after.value, "J"), pw_small_si(change.before.value, "J"),
               comparison->baseline->name, change.percent, comparison->most_percent);
        status = EXIT_ABOVE_LIMIT;
    }
    return status;
}

int main(int argc, char **argv)
{
    struct pw_error error;
    struct request request = parse(argc, argv);
    struct pw_comparison comparison = {request.keys, request.ranks_only, request.most_percent,
                                       request.work, request.slowdown_percent};
    struct pw_comparison of_ranks = comparison;
    of_ranks.ranks_only = true;
    pw_comparison_init(&comparison);
    pw_comparison_init(&of_ranks);
    int status = compare(&request, &comparison, &of_ranks, &error) < 0 ? EXIT_TROUBLE
                                                                       : check_limit(&comparison);
    if (status == EXIT_TROUBLE)
        pw_say("%s", error.text);
    pw_comparison_clear(&comparison);
    pw_comparison_clear(&of_ranks);
    g_ptr_array_unref(request.dirs);
    g_ptr_array_unref(request.keys);
    return status;
}
