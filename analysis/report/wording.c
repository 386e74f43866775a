#include "analysis/report/wording.h"

#include "analysis/largest.h"
#include "analysis/report/figures.h"

#include <math.h>

const char *pw_duration(double seconds)
{
    if (seconds >= 36000)
        return pw_intern_printf("%.1f h", seconds / 3600);
    return seconds >= 999.5 ? pw_intern_printf("%.0f s", seconds) : pw_si(seconds, "s");
}

const char *pw_plural(int64_t count, const char *noun)
{
    return pw_intern_printf("%" G_GINT64_FORMAT " %s%s", count, noun, count == 1 ? "" : "s");
}

double pw_percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

const char *pw_phase_name(const struct pw_job *job, const struct pw_job_phase *phase)
{
    g_autoptr(GPtrArray) parts = pw_region_path(job, phase->region);
    if (*phase->call || parts->len == 0)
        g_ptr_array_add(parts, (void *)(*phase->call ? phase->call : "(computation)"));
    g_ptr_array_add(parts, NULL);
    g_autofree char *name = g_strjoinv(" > ", (char **)parts->pdata);
    return g_intern_string(name);
}

GArray *pw_phases_by_energy(const struct pw_job *job)
{
    g_autofree double *joules = g_new(double, job->phases->len + 1);
    for (guint i = 0; i < job->phases->len; i++)
        joules[i] = PW_ROW(struct pw_job_phase, job->phases, i)->joules;
    return pw_largest(joules, job->phases->len, SIZE_MAX, -1);
}

GArray *pw_ranks_by_energy(const struct pw_job *job)
{
    g_autofree double *joules = g_new(double, job->ranks->len + 1);
    for (guint i = 0; i < job->ranks->len; i++)
        joules[i] = PW_ROW(struct pw_job_rank, job->ranks, i)->joules;
    return pw_largest(joules, job->ranks->len, SIZE_MAX, -1);
}

const char *pw_total_line(const struct pw_job *job)
{
    return pw_intern_printf("%s %s, mean %s over %s%s", pw_si(job->joules, "J"),
                            strcmp(job->energy_kind, "mixed") == 0
                                ? "mixed (measured and estimated)"
                                : pw_printable(job->energy_kind),
                            pw_si(job->seconds > 0 ? job->joules / job->seconds : 0, "W"),
                            pw_duration(job->seconds), job->complete ? "" : " (incomplete)");
}

const char *pw_mpi_line(const struct pw_job *job)
{
    if (!job->mpi_seen)
        return "no MPI seen";
    double seconds = 0, mpi_seconds = 0;
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        seconds += phase->seconds;
        mpi_seconds += *phase->call ? phase->seconds : 0;
    }
    /* An estimate's bar is about its watts per CPU, which a share does not depend on. */
    const char *bar =
        strcmp(job->energy_kind, "estimated") == 0
            ? ""
            : pw_intern_printf(" +- %.1f", pw_percent(job->mpi_joules_error, job->rank_joules));
    return pw_intern_printf("%.1f%%%s of the ranks' energy, %.1f%% of their time",
                            pw_percent(job->mpi_joules, job->rank_joules), bar,
                            pw_percent(mpi_seconds, seconds));
}

const char *pw_spread_line(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_ranks_by_energy(job);
    if (order->len == 0)
        return "no rank has data";
    const struct pw_job_rank *most = PW_ROW(struct pw_job_rank, job->ranks, *PW_ROW(int, order, 0));
    const struct pw_job_rank *least =
        PW_ROW(struct pw_job_rank, job->ranks, *PW_ROW(int, order, order->len - 1));
    if (order->len == 1)
        return pw_intern_printf("%s (rank %d)", pw_si(most->joules, "J"), most->rank);
    return pw_intern_printf("%s (rank %d) to %s (rank %d), mean %s", pw_si(least->joules, "J"),
                            least->rank, pw_si(most->joules, "J"), most->rank,
                            pw_si(job->rank_joules / order->len, "J"));
}
