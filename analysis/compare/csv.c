/* A row for each group's total, and for each of its items against the baseline. */
#include "analysis/compare/formats.h"

#include "analysis/report/export/csv_row.h"

#include <math.h>

static void add_figure(struct pw_csv *csv, const char *name, struct pw_figure figure)
{
    pw_csv_number(csv, name, figure.value);
    pw_csv_number(csv, pw_intern_printf("%s_error", name), figure.error);
}

static void write_row(struct pw_csv *csv, const struct pw_group *group, const struct pw_item *item,
                      const struct pw_change *seconds, const struct pw_change *joules)
{
    static const char *const kinds[] = {
        [PW_PHASE_ITEM] = "phase", [PW_FUNCTION_ITEM] = "function", [PW_KERNEL_ITEM] = "kernel",
        [PW_PART_ITEM] = "part",   [PW_SITE_ITEM] = "site",         [PW_MODULE_ITEM] = "module",
        [PW_WAIT_ITEM] = "wait"};
    static const char *const verdicts[] = {
        [PW_NO_BARS] = "", [PW_WITHIN_BARS] = "false", [PW_BEYOND_BARS] = "true"};
    pw_csv_text(csv, "group", group->name);
    pw_csv_number(csv, "runs", group->runs->len);
    pw_csv_text(csv, "kind", item ? kinds[item->kind] : "total");
    pw_csv_text(csv, "name", item ? item->name : "");
    pw_csv_text(csv, "module", item ? item->module : "");
    add_figure(csv, "seconds", seconds->after);
    add_figure(csv, "joules", joules->after);
    pw_csv_number(csv, "baseline_seconds", seconds->before.value);
    add_figure(csv, "baseline_joules", joules->before);
    add_figure(csv, "change_joules", joules->difference);
    pw_csv_number(csv, "change_percent", joules->percent);
    pw_csv_text(csv, "significant", verdicts[joules->verdict]);
    pw_csv_number(csv, "overhead_share", pw_overhead_share(&group->overhead));
    pw_csv_number(csv, "work_amount",
                  ((const struct pw_compared_run *)group->runs->pdata[0])->work_amount);
    pw_csv_end_row(csv);
}

static void write_items(const struct pw_comparison *comparison, const struct pw_group *group,
                        enum pw_item_kind kind, guint top, struct pw_csv *csv)
{
    g_autoptr(GArray) changes = pw_item_changes(comparison, group, kind);
    for (guint i = 0; i < MIN(changes->len, top); i++) {
        const struct pw_item_change *change = PW_ROW(struct pw_item_change, changes, i);
        struct pw_change seconds = {{change->seconds[0], NAN}, {change->seconds[1], NAN}};
        write_row(csv, group, change->item, &seconds, &change->joules);
    }
}

void pw_compare_csv(const struct pw_comparison *comparison, guint top, FILE *out)
{
    struct pw_csv csv = {out};
    write_row(&csv, comparison->baseline, NULL, &(struct pw_change){0}, &(struct pw_change){0});
    PW_EACH (const struct pw_group, group, comparison->groups) {
        struct pw_change seconds = pw_change_of(comparison, group, PW_LEAST_TIME);
        struct pw_change joules = pw_change_of(comparison, group, PW_LEAST_ENERGY);
        if (group == comparison->baseline)
            joules = (struct pw_change){joules.before, joules.after, {NAN, NAN}, NAN, PW_NO_BARS};
        write_row(&csv, group, NULL, &seconds, &joules);
    }
    PW_EACH (const struct pw_group, group, comparison->groups)
        for (enum pw_item_kind kind = 0; group != comparison->baseline && kind < PW_ITEM_KINDS;
             kind++)
            write_items(comparison, group, kind, top, &csv);
}
