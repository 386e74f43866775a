/* The text report's table of energy per unit of work. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/report/text/sections.h"

enum { NAME_COLUMNS = 24, UNIT_COLUMNS = 12 };

void pw_text_work(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) totals = pw_work_by_region(job);
    guint shown = MIN(totals->len, top);
    if (shown == 0)
        return;
    PRINT("\n%-*s %-*s %11s %9s %9s %9s\n", NAME_COLUMNS, "Work, per unit", UNIT_COLUMNS, "Unit",
          "Amount", "Time", "Energy", PW_BAR_HEADING);
    for (guint i = 0; i < shown; i++) {
        const struct pw_work_total *total = PW_ROW(struct pw_work_total, totals, i);
        g_autofree char *path = pw_region_path_text(job->regions, total->region);
        PRINT("%s %s %11s %9s %9s %9s\n",
              pw_fitted(total->region < 0 ? "(whole job)" : path, NAME_COLUMNS),
              pw_fitted(total->unit, UNIT_COLUMNS), pw_amount_text(total->amount),
              pw_small_si(total->seconds_each, "s"), pw_small_si(total->joules_each, "J"),
              total->joules_each_error > 0 ? pw_small_si(total->joules_each_error, "J") : "-");
    }
    pw_text_rest(totals->len, shown, out);
}
