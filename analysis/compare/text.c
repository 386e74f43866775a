/* Tables of 80 columns. */
#include "analysis/compare/formats.h"

#include "analysis/figures/sites.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/report/text/settings.h"
#include "analysis/report/text/terminal.h"

#include <math.h>
#include <string.h>

enum { GROUP_COLUMNS = 25, ITEM_COLUMNS = 30, MOST_TIES_NAMED = 8, MOST_FITTED_ROWS = 12 };

static const char *error_text(double error, const char *unit)
{
    if (isnan(error))
        return "";
    return strcmp(unit, "s") == 0 ? pw_small_duration(error) : pw_small_si(error, unit);
}

static const char *percent_text(const struct pw_change *change)
{
    if (isnan(change->percent))
        return change->after.value > 0 ? "new" : "";
    return pw_percent_change(change->percent);
}

static const char *signed_joules(double joules)
{
    return pw_intern_printf("%s%s", joules < 0 ? "-" : "+", pw_small_si(fabs(joules), "J"));
}

static const char *mark_of(const struct pw_change *change)
{
    return change->verdict == PW_BEYOND_BARS ? "*" : "";
}

G_GNUC_PRINTF(2, 3) static void write_line(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    fprintf(out, "%s\n", g_strchomp(line));
}

static void write_heading(const struct pw_comparison *comparison, FILE *out)
{
    const struct pw_compared_run *first = comparison->runs->pdata[0];
    const char *kind = first->energy_kind;
    for (guint i = 0; i < comparison->runs->len; i++)
        if (((const struct pw_compared_run *)comparison->runs->pdata[i])->energy_kind != kind)
            kind = "mixed";
    write_line(out, "%s; energy %sis %s", pw_plural(comparison->runs->len, "run"),
               comparison->ranks_only ? "is that of the ranks alone, and " : "",
               strcmp(kind, "mixed") == 0 ? "partly measured, partly estimated"
                                          : pw_printable(kind));
    if (comparison->work.unit)
        write_line(out, "All energies and times are per %s", pw_printable(comparison->work.unit));
    struct pw_overhead overhead = {0};
    PW_EACH (const struct pw_group, group, comparison->groups)
        pw_overhead_add(&overhead, &group->overhead);
    write_line(out, "%s", pw_overhead_line(overhead));
    fputc('\n', out);
}

static void write_groups(const struct pw_comparison *comparison, FILE *out)
{
    static const char layout[] = "%c %s %4s %8s %8s %8s %8s %8s%s";
    write_line(out, layout, ' ',
               pw_fitted(comparison->keys->len ? "Setting" : "Run", GROUP_COLUMNS), "Runs", "Time",
               PW_BAR_HEADING, "Energy", PW_BAR_HEADING, "Change", "");
    PW_EACH (const struct pw_group, group, comparison->groups) {
        struct pw_change change = pw_change_of(comparison, group, PW_LEAST_ENERGY);
        struct pw_figure time = group->figures[PW_LEAST_TIME];
        write_line(
            out, layout, pw_letter_of(comparison, group), pw_fitted(group->name, GROUP_COLUMNS),
            pw_intern_printf("%u%s", group->runs->len, group->complete ? "" : "!"),
            pw_small_duration(time.value), error_text(time.error, "s"),
            pw_small_si(change.after.value, "J"), error_text(change.after.error, "J"),
            group == comparison->baseline ? "baseline" : percent_text(&change), mark_of(&change));
    }
}

static void write_best(const struct pw_comparison *comparison, FILE *out)
{
    static const char *const titles[] = {"Least energy", "Least time", "Least energy x time"};
    fputc('\n', out);
    for (enum pw_goal goal = 0; goal < PW_GOALS; goal++)
        write_line(out, "%-20s %c %s", titles[goal],
                   pw_letter_of(comparison, comparison->best[goal]),
                   pw_fitted(comparison->best[goal]->name, 57));
    g_autoptr(GString) ties = g_string_new(NULL);
    int count = 0;
    PW_EACH (const struct pw_group, group, comparison->groups)
        if (group->ties_with_best && count++ < MOST_TIES_NAMED)
            g_string_append_printf(ties, " %c", pw_letter_of(comparison, group));
    if (count > 0)
        write_line(out, "As little energy, within the error bars:%s%s", ties->str,
                   count > MOST_TIES_NAMED ? " and more" : "");
}

static void write_totals(const struct pw_comparison *comparison, const struct pw_group *group,
                         FILE *out)
{
    static const char *const verdicts[] = {[PW_NO_BARS] = "totals need repeats for error bars",
                                           [PW_WITHIN_BARS] = "within the error bars",
                                           [PW_BEYOND_BARS] = "beyond the error bars"};
    struct pw_change energy = pw_change_of(comparison, group, PW_LEAST_ENERGY);
    struct pw_change time = pw_change_of(comparison, group, PW_LEAST_TIME);
    write_line(out, "\nFrom %c to %c: time %s, energy %s; %s",
               pw_letter_of(comparison, comparison->baseline), pw_letter_of(comparison, group),
               percent_text(&time), percent_text(&energy), verdicts[energy.verdict]);
}

static const char *fitted_name(const struct pw_item *item, const struct pw_kernel_labels *labels)
{
    if (item->kind == PW_SITE_ITEM || item->kind == PW_WAIT_ITEM)
        return pw_fitted_site(&item->site, ITEM_COLUMNS);
    if (item->kind == PW_FUNCTION_ITEM)
        return pw_fitted_function(item->name, ITEM_COLUMNS);
    return pw_fitted(item->kind == PW_KERNEL_ITEM
                         ? pw_kernel_label(labels, item->name, ITEM_COLUMNS)
                         : item->name,
                     ITEM_COLUMNS);
}

static const double NOTABLE_VECTOR_CHANGE = 0.1;

static void write_items(const struct pw_comparison *comparison, const struct pw_group *group,
                        enum pw_item_kind kind, guint top, FILE *out)
{
    static const char *const titles[] = {"Phase",
                                         "Function",
                                         "Kernel",
                                         "Part of a phase",
                                         "Call site",
                                         [PW_MODULE_ITEM] = "Module",
                                         [PW_WAIT_ITEM] = "Waiting for a partner"};
    static const char layout[] = "%s %9s %9s %9s %9s %8s%s";
    g_autoptr(GArray) changes = pw_item_changes(comparison, group, kind);
    if (changes->len == 0 || top == 0)
        return;
    g_autoptr(pw_kernel_labels) labels = pw_compared_kernel_labels(comparison);
    fputc('\n', out);
    write_line(out, layout, pw_fitted(titles[kind], ITEM_COLUMNS),
               pw_intern_printf("%c", pw_letter_of(comparison, comparison->baseline)),
               pw_intern_printf("%c", pw_letter_of(comparison, group)), "Change", PW_BAR_HEADING,
               "", "");
    int beyond = 0;
    for (guint i = 0; i < changes->len; i++) {
        const struct pw_item_change *row = PW_ROW(struct pw_item_change, changes, i);
        const struct pw_change *change = &row->joules;
        beyond += i >= top && change->verdict == PW_BEYOND_BARS;
        if (i < top)
            write_line(
                out, layout, fitted_name(row->item, labels), pw_small_si(change->before.value, "J"),
                pw_small_si(change->after.value, "J"), signed_joules(change->difference.value),
                error_text(change->difference.error, "J"), percent_text(change), mark_of(change));
        if (i < top && fabs(row->vector_share[1] - row->vector_share[0]) >= NOTABLE_VECTOR_CHANGE)
            write_line(out, "  its arithmetic went from %.0f%% to %.0f%% vectorised",
                       100 * row->vector_share[0], 100 * row->vector_share[1]);
    }
    if (changes->len > top)
        write_line(out, "(%u smaller changes, %d of them beyond the error bars; see --top)",
                   changes->len - top, beyond);
}

static void write_warnings(const GPtrArray *warnings, FILE *out)
{
    g_autoptr(GString) text = g_string_new(warnings->len ? "\n" : "");
    for (guint i = 0; i < warnings->len; i++)
        pw_add_labelled(text, PW_WARNING_LABEL, PW_ANY_LINES, "%s",
                        (const char *)warnings->pdata[i]);
    fputs(text->str, out);
}

static void write_fit(const struct pw_prediction *fit, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    pw_text_settings(fit, MOST_FITTED_ROWS, text);
    fputs(text->str, out);
}

void pw_compare_text(const struct pw_comparison *comparison, guint top, FILE *out)
{
    const struct pw_group *alternative = pw_best_alternative(comparison);
    write_heading(comparison, out);
    write_groups(comparison, out);
    if (comparison->groups->len > 2 || (comparison->keys->len > 0 && alternative)) {
        write_best(comparison, out);
        pw_plot_groups(comparison, out);
    }
    if (comparison->fit)
        write_fit(comparison->fit, out);
    if (alternative) {
        write_totals(comparison, alternative, out);
        for (enum pw_item_kind kind = 0; kind < PW_ITEM_KINDS; kind++)
            write_items(comparison, alternative, kind, top, out);
        bool has_repeats = alternative->runs->len > 1 && comparison->baseline->runs->len > 1;
        fprintf(out, "* exceeds the error bars%s\n",
                has_repeats ? "" : ", which for a single run leave out how runs vary");
    }
    write_warnings(comparison->warnings, out);
}
