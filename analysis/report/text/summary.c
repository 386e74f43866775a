#include "analysis/attribute/warnings.h"
#include "analysis/figures/kernel_labels.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/report/report.h"

enum { TOP_PHASES = 4, TOP_KERNELS = 3, NAME_COLUMNS = 34, MOST_WARNINGS = 8 };

#define LINE(out, format, ...) g_string_append_printf(out, "pwrwrap: " format "\n", __VA_ARGS__)

void pw_summary_next_step(const char *dir, GString *out)
{
    g_autofree char *path = g_strconcat(*dir == '-' ? "./" : "", dir, NULL);
    g_autofree char *quoted = g_shell_quote(path);
    bool is_plain = !path[strspn(path, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+,-./:@_")];
    LINE(out, "Next    pwrwrap-report %s", pw_printable(is_plain ? path : quoted));
}

static void add_row(const struct pw_job *job, const char *label, const char *name, double joules,
                    double error_joules, GString *out)
{
    LINE(out, "%-7s %s %8s +- %-8s %5.1f%%", label, pw_fitted(name, NAME_COLUMNS),
         pw_si(joules, "J"), pw_si(error_joules, "J"), pw_percent_of_own(job, joules));
}

static void add_gpus(const struct pw_job *job, GString *out)
{
    g_autoptr(GArray) order = pw_kernels_by_energy(job->kernels);
    g_autoptr(pw_kernel_labels) labels = pw_kernel_labels_of(job->kernels);
    for (guint i = 0; i < MIN(order->len, TOP_KERNELS); i++) {
        const struct pw_job_kernel *kernel =
            PW_ROW(struct pw_job_kernel, job->kernels, *PW_ROW(int, order, i));
        add_row(job, i ? "" : "Kernels", pw_kernel_label(labels, kernel->name, NAME_COLUMNS),
                kernel->joules, kernel->joules_error, out);
    }
    if (pw_gpu_line(job))
        LINE(out, "GPUs    %s", pw_gpu_line(job));
}

static void add_phases(const struct pw_job *job, GString *out)
{
    g_autoptr(GArray) phases = pw_top_rows(job->phases, PW_JOULES_OF(pw_job_phase), TOP_PHASES);
    for (guint i = 0; i < phases->len; i++) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, phases, i);
        add_row(job, i ? "" : "Phases", pw_phase_name(job->regions, phase), phase->joules,
                phase->joules_error, out);
    }
}

/* Why energy is estimated was said when the job began, and "no MPI seen" has its own line. */
static void add_warnings(const GArray *warnings, GString *out)
{
    int count = 0;
    PW_EACH (const struct pw_warning, warning, warnings)
        if (strcmp(warning->topic, PW_ESTIMATE_TOPIC) != 0 &&
            strcmp(warning->topic, PW_NO_MPI_TOPIC) != 0 && count++ < MOST_WARNINGS)
            LINE(out, "warning: %s", pw_printable(warning->text));
    if (count > MOST_WARNINGS)
        LINE(out, "warning: the report has %d more", count - MOST_WARNINGS);
}

void pw_report_summary(const struct pw_job *job, const char *dir, GString *out)
{
    add_warnings(job->warnings, out);
    LINE(out, "Total   %s, %s on %s", pw_total_line(job), pw_plural(job->rank_count, "rank"),
         pw_plural(job->node_count, "node"));
    LINE(out, "        %s", pw_scope_line(job));
    LINE(out, "Split   ranks %s, idle %s, other processes %s", pw_si(job->rank_joules, "J"),
         pw_si(job->idle_joules, "J"), pw_si(job->other_joules, "J"));
    add_phases(job, out);
    add_gpus(job, out);
    LINE(out, "MPI     %s", pw_mpi_line(job));
    LINE(out, "Ranks   %s", pw_spread_line(job->ranks, job->rank_joules));
    LINE(out, "Cost    %s", pw_overhead_line(pw_overhead_of(job)));
    pw_summary_next_step(dir, out);
}
