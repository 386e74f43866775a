/* The text report, for a terminal of 80 columns. */
#include "analysis/largest.h"
#include "analysis/model.h"
#include "analysis/report/figures.h"
#include "analysis/report/report.h"
#include "analysis/report/wording.h"

#include <math.h>

enum { NAME_COLUMNS = 30, MOST_PHASES = 20, MOST_REGIONS = 30, MOST_RANKS = 16, MOST_DOMAINS = 12 };
enum { MOST_COUNTED_PHASES = 8 };

#define PRINT(...) g_string_append_printf(out, __VA_ARGS__)

static void add_model(const struct pw_job *job, GString *out)
{
    double joules = 0, explained = 0, misfit = 0;
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        double weight = domain->intervals ? domain->joules : 0;
        joules += weight;
        explained += weight * domain->explained;
        misfit += weight * domain->misfit;
    }
    PRINT("Model    %s", pw_printable(job->model));
    if (joules > 0)
        PRINT(": explains %.0f%% of the variation in power, misfit %.1f%%",
              pw_percent(explained, joules), pw_percent(misfit, joules));
    else if (strcmp(job->model, PW_CPU_TIME_MODEL) == 0)
        PRINT(": every busy CPU is taken to draw the same");
    else if (strcmp(job->model, PW_ESTIMATE_MODEL) == 0)
        PRINT(": CPU time x watts per CPU; nothing was measured");
    PRINT("\n");
}

static void add_heading(const struct pw_job *job, GString *out)
{
    PRINT("Command  %s\n", pw_printable(job->command));
    PRINT("Job      %s, started %s, %s on %s\n", pw_printable(job->id), pw_printable(job->started),
          pw_plural(job->rank_count, "rank"), pw_plural(job->node_count, "node"));
    PW_EACH (const struct pw_tag, tag, job->tags)
        PRINT("Tag      %s=%s\n", pw_printable(tag->key), pw_printable(tag->value));
    PRINT("Energy   %s\n", pw_total_line(job));
    add_model(job, out);
    PRINT("In MPI   %s\n", pw_mpi_line(job));
}

static void add_table_head(GString *out, const char *title)
{
    PRINT("\n%-*s %10s %9s %9s %9s %6s\n", NAME_COLUMNS, title, "Calls", "Time", "Energy", "+-95%",
          "Share");
}

struct line {
    const char *name;
    int64_t calls;
    double seconds; /* NaN if it has none */
    double joules, error_joules;
    bool marked;
};

static void add_line(const struct pw_job *job, GString *out, struct line line)
{
    PRINT("%s %10s %9s %9s %9s %5.1f%%%s\n", pw_fitted(line.name, NAME_COLUMNS),
          line.calls ? pw_intern_printf("%" G_GINT64_FORMAT, line.calls) : "",
          isnan(line.seconds) ? "" : pw_duration(line.seconds), pw_si(line.joules, "J"),
          isnan(line.error_joules) ? "" : pw_si(line.error_joules, "J"),
          pw_percent(line.joules, job->joules), line.marked ? " *" : "");
}

static void add_phases(const struct pw_job *job, GString *out)
{
    g_autoptr(GArray) order = pw_phases_by_energy(job);
    struct line rest = {.error_joules = NAN};
    bool has_mark = false, is_measured = strcmp(job->model, PW_ESTIMATE_MODEL) != 0;
    add_table_head(out, "Phase, over all ranks");
    for (guint i = 0; i < order->len; i++) {
        const struct pw_job_phase *phase =
            PW_ROW(struct pw_job_phase, job->phases, *PW_ROW(int, order, i));
        bool marked = is_measured && !pw_is_separated(phase);
        if (i < MOST_PHASES) {
            add_line(job, out,
                     (struct line){pw_phase_name(job, phase), phase->calls, phase->seconds,
                                   phase->joules, phase->joules_error, marked});
            has_mark |= marked;
        } else {
            rest.calls += phase->calls;
            rest.seconds += phase->seconds;
            rest.joules += phase->joules;
        }
    }
    rest.name = pw_intern_printf("(%u more)", order->len - MOST_PHASES);
    if (order->len > MOST_PHASES)
        add_line(job, out, rest);
    add_line(job, out,
             (struct line){"(idle CPUs)", 0, NAN, job->idle_joules, job->idle_joules_error, false});
    add_line(job, out,
             (struct line){"(other processes)", 0, NAN, job->other_joules, job->other_joules_error,
                           false});
    if (has_mark)
        PRINT("* could not be separated from other phases: its power is largely assumed\n");
}

/* shown is by falling energy, and a region has at least the energy of those inside it. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the regions shown */
static void add_subtree(const struct pw_job *job, GString *out, const GArray *shown, int parent,
                        int depth)
{
    PW_EACH (const int, index, shown) {
        const struct pw_job_region *region = PW_ROW(struct pw_job_region, job->regions, *index);
        if (region->parent != parent)
            continue;
        int indent = MIN(2 * depth, NAME_COLUMNS / 2);
        add_line(job, out,
                 (struct line){pw_intern_printf("%*s%s", indent, "",
                                                pw_fitted(region->name, NAME_COLUMNS - indent)),
                               region->calls, region->seconds, region->joules, region->joules_error,
                               false});
        add_subtree(job, out, shown, *index, depth + 1);
    }
}

static void add_regions(const struct pw_job *job, GString *out)
{
    if (job->regions->len == 0)
        return;
    g_autofree double *joules = g_new(double, job->regions->len);
    for (guint i = 0; i < job->regions->len; i++)
        joules[i] = PW_ROW(struct pw_job_region, job->regions, i)->joules;
    g_autoptr(GArray) shown = pw_largest(joules, job->regions->len, MOST_REGIONS, -1);
    add_table_head(out, "Region, with all inside it");
    add_subtree(job, out, shown, -1, 0);
    if (shown->len < job->regions->len)
        PRINT("(%u more in --format json)\n", job->regions->len - shown->len);
}

static void add_rank(const struct pw_job *job, GString *out, const struct pw_job_rank *rank)
{
    double mpi_joules = 0;
    for (int i = 0; i < rank->phase_count; i++) {
        const struct pw_job_phase *phase =
            PW_ROW(struct pw_job_phase, job->rank_phases, rank->first_phase + i);
        mpi_joules += *phase->call ? phase->joules : 0;
    }
    PRINT("%-6d %s %s %10s %9s %9s %9s %6s%s\n", rank->rank, pw_fitted(rank->node, 14),
          pw_fitted(rank->binding, 8),
          rank->iterations ? pw_intern_printf("%s%" G_GINT64_FORMAT,
                                              rank->iterations_exact ? "" : "~", rank->iterations)
                           : "-",
          pw_duration(rank->seconds), pw_si(rank->joules, "J"), pw_si(rank->joules_error, "J"),
          job->mpi_seen ? pw_intern_printf("%.1f%%", pw_percent(mpi_joules, rank->joules)) : "-",
          rank->complete ? "" : " !");
}

static void add_ranks(const struct pw_job *job, GString *out)
{
    g_autoptr(GArray) order = pw_ranks_by_energy(job);
    PRINT("\n%-6s %-14s %-8s %10s %9s %9s %9s %6s\n", "Rank", "Node", "CPUs", "Iterations", "Time",
          "Energy", "+-95%", "In MPI");
    for (guint i = 0; i < order->len; i++) {
        bool is_extreme = i < MOST_RANKS / 2 || i + MOST_RANKS / 2 >= order->len;
        if (order->len <= MOST_RANKS)
            add_rank(job, out, PW_ROW(struct pw_job_rank, job->ranks, i));
        else if (is_extreme)
            add_rank(job, out, PW_ROW(struct pw_job_rank, job->ranks, *PW_ROW(int, order, i)));
        else if (i == MOST_RANKS / 2)
            PRINT("(%u more in --format json)\n", order->len - MOST_RANKS);
    }
}

static void add_loop(const struct pw_job *job, GString *out)
{
    struct pw_job_rank sum = {0};
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        sum.rank += rank->iterations > 0;
        sum.setup_joules += rank->setup_joules;
        sum.loop_joules += rank->loop_joules;
        sum.teardown_joules += rank->teardown_joules;
        sum.joules_per_iteration += rank->joules_per_iteration;
        sum.drift += rank->drift * rank->joules_per_iteration;
    }
    if (sum.rank == 0)
        return;
    PRINT("\nMain loop  %s an iteration over %s, drifting %+.1f%% over the run\n",
          pw_si(sum.joules_per_iteration, "J"), pw_plural(sum.rank, "rank"),
          pw_percent(sum.drift, sum.joules_per_iteration));
    PRINT("           set-up %s, loop %s, tear-down %s\n", pw_si(sum.setup_joules, "J"),
          pw_si(sum.loop_joules, "J"), pw_si(sum.teardown_joules, "J"));
}

static void add_counted_phase(const struct pw_job *job, GString *out,
                              const struct pw_job_phase *phase)
{
    PRINT("%s\n", pw_printable(pw_phase_name(job, phase)));
    PW_EACH (const struct pw_event, event, job->events)
        if (event->counted)
            PRINT("  %s %16.0f\n", pw_fitted(event->name, NAME_COLUMNS),
                  pw_count_of(job, phase, event->name));
    if (!isnan(pw_instructions_per_cycle(job, phase)))
        PRINT("  %-*s %16.2f\n", NAME_COLUMNS, "IPC", pw_instructions_per_cycle(job, phase));
    for (int level = 1; level <= PW_CACHE_LEVELS; level++)
        if (!isnan(pw_cache_hit_rate(job, phase, level)))
            PRINT("  L%d %-*s %15.1f%%\n", level, NAME_COLUMNS - 3, "hit rate",
                  100 * pw_cache_hit_rate(job, phase, level));
}

static void add_counters(const struct pw_job *job, GString *out)
{
    if (job->events->len == 0)
        return;
    g_autoptr(GArray) order = pw_phases_by_energy(job);
    PRINT("\nCounters\n");
    for (guint i = 0; job->counts->len > 0 && i < MIN(order->len, MOST_COUNTED_PHASES); i++)
        add_counted_phase(job, out,
                          PW_ROW(struct pw_job_phase, job->phases, *PW_ROW(int, order, i)));
    PW_EACH (const struct pw_event, event, job->events)
        if (!event->counted)
            PRINT("%s: absent, %s\n", pw_printable(event->name), pw_printable(event->reason));
}

static void add_domains(const struct pw_job *job, GString *out)
{
    PRINT("\n%-21s %-19s %-9s %9s\n", "Node", "Domain", "Source", "Energy");
    for (guint i = 0; i < MIN(job->domains->len, MOST_DOMAINS); i++) {
        const struct pw_job_domain *domain = PW_ROW(struct pw_job_domain, job->domains, i);
        PRINT("%s %s %s %9s%s\n", pw_fitted(domain->node, 21), pw_fitted(domain->name, 19),
              pw_fitted(domain->source, 9), pw_si(domain->joules, "J"),
              domain->in_total ? "" : "  not in the total");
    }
    if (job->domains->len > MOST_DOMAINS)
        PRINT("(%u more in --format json)\n", job->domains->len - MOST_DOMAINS);
}

void pw_report_text(const struct pw_job *job, GString *out)
{
    add_heading(job, out);
    add_phases(job, out);
    add_regions(job, out);
    add_ranks(job, out);
    add_loop(job, out);
    add_counters(job, out);
    add_domains(job, out);
    PRINT("%s", job->warnings->len ? "\n" : "");
    PW_EACH (const struct pw_warning, warning, job->warnings)
        PRINT("Warning: %s\n", pw_printable(warning->text));
}
