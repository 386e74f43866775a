#include "analysis/largest.h"
#include "analysis/report/wording.h"
#include "analysis/source/function_totals.h"
#include "analysis/source/report.h"
#include "analysis/source/symbols.h"

#include <string.h>

enum { NAME_COLUMNS = 43, PLACE_COLUMNS = 24 };

#define PRINT(...) g_string_append_printf(out, __VA_ARGS__)

/* A C++ name that is too long loses its parameters and what is in its angle brackets first. */
static const char *shortened(const struct pw_job_function *function, int columns)
{
    const char *name = function->name, *note = strstr(name, " (OpenMP region");
    if (g_utf8_strlen(name, -1) <= columns || strstr(name, "operator"))
        return pw_fitted(name, columns);
    g_autoptr(GString) text = g_string_new(NULL);
    int depth = 0;
    for (const char *at = name; *at && at != note; at++) {
        depth -= depth > 0 && strchr(")>", *at);
        if (depth == 0)
            g_string_append_c(text, *at);
        depth += strchr("(<", *at) != NULL;
    }
    return pw_fitted(g_string_append(text, note ? note : "")->str, columns);
}

static void add_rest(GString *out, guint shown, guint count)
{
    if (shown < count)
        PRINT("(%u more in --format json)\n", count - shown);
}

void pw_text_functions(const struct pw_job *job, int top, GString *out)
{
    g_autoptr(GArray) order = pw_functions_by_energy(job);
    if (order->len == 0)
        return;
    PRINT("\n%-*s %9s %9s %9s %6s\n", NAME_COLUMNS, "Function, over all threads", "Time", "Energy",
          "+-95%", "Share");
    for (guint i = 0; i < MIN(order->len, (guint)top); i++) {
        const struct pw_job_function *function =
            PW_ROW(struct pw_job_function, job->functions, *PW_ROW(int, order, i));
        PRINT("%s %9s %9s %9s %5.1f%%\n", shortened(function, NAME_COLUMNS),
              pw_duration(function->seconds), pw_si(function->joules, "J"),
              pw_si(function->joules_error, "J"), pw_percent(function->joules, job->joules));
    }
}

void pw_text_lines(const struct pw_job *job, int top, GString *out)
{
    enum { FUNCTION_COLUMNS = NAME_COLUMNS + 9 - PLACE_COLUMNS };
    g_autofree double *joules = g_new(double, job->lines->len + 1);
    for (guint i = 0; i < job->lines->len; i++)
        joules[i] = PW_ROW(struct pw_job_line, job->lines, i)->joules;
    g_autoptr(GArray) order = pw_largest(joules, job->lines->len, (size_t)top, 0);
    if (order->len > 0)
        PRINT("\n%-*s %-*s %9s %9s %6s\n", PLACE_COLUMNS, "Line", FUNCTION_COLUMNS, "Function",
              "Time", "Energy", "Share");
    PW_EACH (const int, index, order) {
        const struct pw_job_line *line = PW_ROW(struct pw_job_line, job->lines, *index);
        PRINT("%s %s %9s %9s %5.1f%%\n",
              pw_fitted(pw_intern_printf("%s:%d", pw_file_name(line->file), line->line),
                        PLACE_COLUMNS),
              shortened(PW_ROW(struct pw_job_function, job->functions, line->function),
                        FUNCTION_COLUMNS),
              pw_duration(line->seconds), pw_si(line->joules, "J"),
              pw_percent(line->joules, job->joules));
    }
}

static int ascending(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

void pw_text_threads(const struct pw_job *job, int top, GString *out)
{
    if (job->threads->len == 0)
        return;
    g_autoptr(GArray) shown = pw_largest_threads(job, (size_t)top);
    g_array_sort(shown, ascending);
    PRINT("\n%-6s %-8s %-14s %9s %9s %9s %9s %9s\n", "Rank", "Thread", "Name", "Work", "In MPI",
          "Spinning", "Energy", "Spun away");
    PW_EACH (const int, index, shown) {
        const struct pw_job_thread *thread = PW_ROW(struct pw_job_thread, job->threads, *index);
        PRINT("%-6d %-8d %s %9s %9s %9s %9s %9s\n", thread->rank, thread->tid,
              pw_fitted(thread->name, 14), pw_duration(pw_work_seconds(thread)),
              pw_duration(thread->mpi_seconds), pw_duration(thread->spin_seconds),
              pw_si(thread->joules, "J"), pw_si(thread->spin_joules, "J"));
    }
    add_rest(out, shown->len, job->threads->len);
}
