/* The text report's tables of sampled code: by module, function, line and thread. */
#include "analysis/figures/code/modules.h"
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"
#include "analysis/symbols/function_totals.h"

enum { NAME_COLUMNS = 43, PLACE_COLUMNS = 24 };

void pw_text_functions(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) order = pw_functions_by_energy(job);
    if (order->len == 0)
        return;
    PRINT("\n%-*s %9s %9s %9s %6s\n", NAME_COLUMNS, "Function, over all threads", "Time", "Energy",
          PW_BAR_HEADING, "Share");
    g_autoptr(GArray) functions = pw_copy_rows(job->functions, order, top);
    PW_EACH (const struct pw_job_function, function, functions)
        PRINT("%s %9s %9s %9s %5.1f%%\n", pw_fitted_function(function->name, NAME_COLUMNS),
              pw_duration(function->seconds), pw_si(function->joules, "J"),
              pw_si(function->joules_error, "J"), pw_percent_of_own(job, function->joules));
}

void pw_text_modules(const struct pw_job *job, guint top, GString *out)
{
    enum { MODULE_COLUMNS = NAME_COLUMNS - 13 };
    g_autoptr(GArray) rows = pw_module_rows(job);
    if (rows->len == 0)
        return;
    PRINT("\n%-*s %9s %9s %9s %6s%s\n", MODULE_COLUMNS, "Module, over all threads", "Time",
          "Energy", PW_BAR_HEADING, "Share", job->whole ? "" : " With callees");
    for (guint i = 0; i < MIN(rows->len, top); i++) {
        const struct pw_module_row *row = PW_ROW(struct pw_module_row, rows, i);
        PRINT("%s %9s %9s %9s %5.1f%%%s\n", pw_fitted(row->name, MODULE_COLUMNS),
              pw_duration(row->seconds), pw_si(row->joules, "J"), pw_si(row->joules_error, "J"),
              pw_percent_of_own(job, row->joules),
              job->whole ? "" : pw_intern_printf(" %12s", pw_si(row->total_joules, "J")));
    }
    pw_text_rest(rows->len, top, out);
}

void pw_text_lines(const struct pw_job *job, guint top, GString *out)
{
    enum { FUNCTION_COLUMNS = NAME_COLUMNS + 9 - PLACE_COLUMNS };
    g_autoptr(GArray) lines = pw_top_rows(job->lines, PW_JOULES_OF(pw_job_line), top);
    if (lines->len > 0 && PW_ROW(struct pw_job_line, lines, 0)->joules > 0)
        PRINT("\n%-*s %-*s %9s %9s %6s\n", PLACE_COLUMNS, "Line", FUNCTION_COLUMNS, "Function",
              "Time", "Energy", "Share");
    PW_EACH (const struct pw_job_line, line, lines) {
        if (!(line->joules > 0))
            break;
        g_autofree char *file = g_path_get_basename(line->file);
        PRINT(
            "%s %s %9s %9s %5.1f%%\n",
            pw_fitted(pw_intern_printf("%s:%d", file, line->line), PLACE_COLUMNS),
            pw_fitted_function(PW_ROW(struct pw_job_function, job->functions, line->function)->name,
                               FUNCTION_COLUMNS),
            pw_duration(line->seconds), pw_si(line->joules, "J"),
            pw_percent_of_own(job, line->joules));
    }
}

void pw_text_threads(const struct pw_job *job, guint top, GString *out)
{
    if (job->threads->len == 0)
        return;
    g_autoptr(GArray) shown = pw_extreme_rows(job->threads, PW_JOULES_OF(pw_job_thread), top, 0);
    PRINT("\n%-6s %-8s %-14s %9s %9s %9s %9s %9s\n", "Rank", "Thread", "Name", "Work", "In MPI",
          "Spinning", "Energy", "Spun away");
    PW_EACH (const struct pw_job_thread, thread, shown)
        PRINT("%-6d %-8d %s %9s %9s %9s %9s %9s\n", thread->rank, thread->tid,
              pw_fitted(thread->name, 14), pw_duration(pw_work_seconds(thread)),
              pw_duration(thread->mpi_seconds), pw_duration(thread->spin_seconds),
              pw_si(thread->joules, "J"), pw_si(thread->spin_joules, "J"));
    pw_text_rest(job->threads->len, shown->len, out);
}
