/* The text report's table of GPU kernels. */
#include "analysis/figures/kernel_labels.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

#include <math.h>

enum { NAME_COLUMNS = 35, INDENT = 2 };

struct table {
    const struct pw_job *job;
    struct pw_kernel_labels *labels;
    struct pw_launch_site *sites; /* NULL unless a row may take two lines */
};

/* In at most 8 columns. */
static const char *launches_text(int64_t count)
{
    return count < 100000000 ? pw_intern_printf("%" G_GINT64_FORMAT, MAX(count, 0))
                             : pw_intern_printf("%.3g", (double)count);
}

static void add_row(const struct pw_job *job, const char *title, const struct pw_job_kernel *kernel,
                    GString *out)
{
    PRINT("%s %8s %8s %8s %8s %5.1f%%%s\n", title, launches_text(kernel->launches),
          pw_duration(kernel->seconds), pw_si(kernel->joules, "J"),
          isnan(kernel->joules_error) ? "" : pw_si(kernel->joules_error, "J"),
          pw_percent_of_own(job, kernel->joules), pw_kernel_is_separated(kernel) ? "" : " *");
}

static void add_kernel(const struct table *table, int row, GString *out)
{
    const struct pw_job *job = table->job;
    const struct pw_job_kernel *kernel = PW_ROW(struct pw_job_kernel, job->kernels, row);
    const char *site = table->sites ? pw_launch_site_text(job->regions, table->sites[row]) : "";
    const char *label =
        pw_kernel_label(table->labels, kernel->name, table->sites ? PW_COLUMNS : NAME_COLUMNS);
    const char *title = pw_fitted(label, NAME_COLUMNS);
    if (*site || !g_str_has_prefix(title, label)) {
        PRINT("%s\n", label);
        title = pw_intern_printf("%*s%s %s", INDENT, "", *site ? "from" : "    ",
                                 pw_fitted(site, NAME_COLUMNS - INDENT - (int)strlen("from ")));
    }
    add_row(job, title, kernel, out);
}

static void add_rest(const struct pw_job *job, const GArray *order, guint first, GString *out)
{
    struct pw_job_kernel rest = {.joules_error = NAN};
    for (guint i = first; i < order->len; i++) {
        const struct pw_job_kernel *kernel =
            PW_ROW(struct pw_job_kernel, job->kernels, *PW_ROW(int, order, i));
        rest.launches = (int64_t)((uint64_t)rest.launches + (uint64_t)kernel->launches);
        rest.seconds += kernel->seconds;
        rest.joules += kernel->joules;
    }
    add_row(job, pw_fitted(pw_intern_printf("(%u more)", order->len - first), NAME_COLUMNS), &rest,
            out);
}

static void add_table(const struct pw_job *job, guint top, bool has_room, GString *out)
{
    g_autoptr(GArray) order = pw_kernels_by_energy(job->kernels);
    if (order->len == 0)
        return;
    g_autoptr(pw_kernel_labels) labels = pw_kernel_labels_of(job->kernels);
    g_autofree struct pw_launch_site *sites = has_room ? pw_launch_sites(job) : NULL;
    bool has_mark = false;
    top += has_room && order->len - 1 == top; /* a rest of one is shown by name */
    PRINT("\n%-*s %8s %8s %8s %8s %6s\n", NAME_COLUMNS, "Kernel, over all GPUs", "Launches", "Time",
          "Energy", PW_BAR_HEADING, "Share");
    for (guint i = 0; i < MIN(order->len, top); i++) {
        int row = *PW_ROW(int, order, i);
        add_kernel(&(struct table){job, labels, sites}, row, out);
        has_mark |= !pw_kernel_is_separated(PW_ROW(struct pw_job_kernel, job->kernels, row));
    }
    if (has_room && order->len > top)
        add_rest(job, order, top, out);
    if (has_mark && (has_room || !strstr(out->str, PW_ASSUMED_NOTE)))
        PRINT(PW_ASSUMED_NOTE " kernels: its power is largely assumed\n");
}

void pw_text_kernels(const struct pw_job *job, guint top, GString *out)
{
    add_table(job, top, true, out);
}

void pw_text_kernels_briefly(const struct pw_job *job, guint top, GString *out)
{
    add_table(job, top, false, out);
}
