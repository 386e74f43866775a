/* A row for each group's total, and for each of its phases and functions against the baseline. */
#include "analysis/compare/formats.h"

#include "common/escape.h"

#include <math.h>

#define HEADING                                                                               \
    "group,runs,kind,name,module,seconds,seconds_error,joules,joules_error,baseline_seconds," \
    "baseline_joules,baseline_joules_error,change_joules,change_joules_error,change_percent," \
    "significant\n"

static void write_row(const struct pw_group *group, const char *kind, const struct pw_item *item,
                      const struct pw_change *seconds, const struct pw_change *joules, FILE *out)
{
    static const char *const verdicts[] = {
        [PW_NO_BARS] = "", [PW_WITHIN_BARS] = "false", [PW_BEYOND_BARS] = "true"};
    const double numbers[] = {seconds->after.value,     seconds->after.error,
                              joules->after.value,      joules->after.error,
                              seconds->before.value,    joules->before.value,
                              joules->before.error,     joules->difference.value,
                              joules->difference.error, joules->percent};
    g_autoptr(GString) row = g_string_new(NULL);
    pw_append_csv(row, group->name);
    g_string_append_printf(row, ",%u,%s,", group->runs->len, kind);
    pw_append_csv(row, item ? item->name : "");
    g_string_append_c(row, ',');
    pw_append_csv(row, item ? item->module : "");
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        g_string_append_c(row, ',');
        pw_append_number(row, numbers[i]);
    }
    fprintf(out, "%s,%s\n", row->str, verdicts[joules->verdict]);
}

static void write_items(const struct pw_comparison *comparison, const struct pw_group *group,
                        enum pw_item_kind kind, guint top, FILE *out)
{
    g_autoptr(GArray) changes = pw_item_changes(comparison, group, kind);
    for (guint i = 0; i < MIN(changes->len, top); i++) {
        const struct pw_item_change *change = PW_ROW(struct pw_item_change, changes, i);
        struct pw_change seconds = {{change->seconds[0], NAN}, {change->seconds[1], NAN}};
        write_row(group, kind == PW_PHASE_ITEM ? "phase" : "function", change->item, &seconds,
                  &change->joules, out);
    }
}

void pw_compare_csv(const struct pw_comparison *comparison, guint top, FILE *out)
{
    fputs(HEADING, out);
    PW_EACH (const struct pw_group, group, comparison->groups) {
        struct pw_change seconds = pw_change_of(comparison, group, PW_LEAST_TIME);
        struct pw_change joules = pw_change_of(comparison, group, PW_LEAST_ENERGY);
        if (group == comparison->baseline)
            joules = (struct pw_change){joules.before, joules.after, {NAN, NAN}, NAN, PW_NO_BARS};
        write_row(group, "total", NULL, &seconds, &joules, out);
    }
    PW_EACH (const struct pw_group, group, comparison->groups)
        for (enum pw_item_kind kind = 0; group != comparison->baseline && kind < PW_ITEM_KINDS;
             kind++)
            write_items(comparison, group, kind, top, out);
}
