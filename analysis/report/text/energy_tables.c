/* The text report's tables of energy: by phase, call, region, rank and node. */
#include "analysis/figures/breakdown.h"
#include "analysis/figures/figures.h"
#include "analysis/figures/node_stats.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"

#include <math.h>

enum { NAME_COLUMNS = 30 };

#define LEAST_SHARE_SHOWN 0.0005 /* less would print as 0.0% */

/* In at most 10 columns. */
static const char *count_text(int64_t count)
{
    if (count <= 0)
        return "";
    return count < 1000000000 ? pw_intern_printf("%" G_GINT64_FORMAT, count)
                              : pw_intern_printf("%.3g", (double)count);
}

static void add_breakdown_row(const struct pw_job *job, const struct pw_breakdown_row *row,
                              GString *out)
{
    int indent = MIN(2 * row->depth, NAME_COLUMNS / 2);
    PRINT("%*s%s %10s %9s %9s %9s %5.1f%%%s\n", indent, "",
          pw_fitted(row->name, NAME_COLUMNS - indent), count_text(row->calls),
          isnan(row->seconds) ? "" : pw_duration(row->seconds), pw_si(row->joules, "J"),
          isnan(row->joules_error) ? "" : pw_si(row->joules_error, "J"),
          pw_percent_of_own(job, row->joules), row->is_assumed ? " *" : "");
}

static void add_breakdown(const struct pw_job *job, const char *title, const GArray *breakdown,
                          GString *out)
{
    bool has_mark = false;
    PRINT("\n%-*s %10s %9s %9s %9s %6s\n", NAME_COLUMNS, title, "Calls", "Time", "Energy",
          PW_BAR_HEADING, "Share");
    PW_EACH (const struct pw_breakdown_row, row, breakdown) {
        add_breakdown_row(job, row, out);
        has_mark |= row->is_assumed;
    }
    if (has_mark)
        PRINT(PW_ASSUMED_NOTE " phases: its power is largely assumed\n");
}

/* With the rest pooled, and the energy of no rank after it, the rows add up to the headline. */
static void add_breakdown_of_total(const struct pw_job *job, const char *title, GArray *breakdown,
                                   guint top, GString *out)
{
    pw_breakdown_pool(breakdown, top);
    if (job->ranks->len < pw_whole_job(job)->ranks->len)
        PW_APPEND(breakdown, struct pw_breakdown_row, "(other ranks)", .seconds = NAN,
                  .joules = job->whole->rank_joules - job->rank_joules, .joules_error = NAN);
    struct pw_own_energy own = pw_own_energy_of(pw_whole_job(job));
    struct pw_own_rest rest = pw_own_rest_of(job);
    if (rest.idle_joules > LEAST_SHARE_SHOWN * own.joules)
        PW_APPEND(breakdown, struct pw_breakdown_row, PW_IDLE_ROW, .seconds = NAN,
                  .joules = rest.idle_joules, .joules_error = rest.idle_joules_error);
    if (rest.other_joules > LEAST_SHARE_SHOWN * own.joules)
        PW_APPEND(breakdown, struct pw_breakdown_row, PW_OTHERS_ROW, .seconds = NAN,
                  .joules = rest.other_joules, .joules_error = rest.other_joules_error);
    add_breakdown(job, title, breakdown, out);
}

static void add_what_is_not_own(const struct pw_job *job, GString *out)
{
    struct pw_own_rest rest = pw_own_rest_of(job);
    if (pw_own_energy_of(pw_whole_job(job)).shared_node_count > 0)
        PRINT("Not counted as the job's: idle hardware %s, other processes %s\n",
              pw_si(fmax(job->idle_joules - rest.idle_joules, 0), "J"),
              pw_si(fmax(job->other_joules - rest.other_joules, 0), "J"));
}

void pw_text_phases_briefly(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) breakdown = pw_breakdown_by_part(job);
    add_breakdown_of_total(job, pw_intern_printf("Phase, over %s", pw_text_scope(job)), breakdown,
                           top, out);
}

void pw_text_phases(const struct pw_job *job, guint top, GString *out)
{
    pw_text_phases_briefly(job, top, out);
    add_what_is_not_own(job, out);
}

void pw_text_calls(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) breakdown = pw_breakdown_by_call(job);
    add_breakdown_of_total(job,
                           pw_has_gpu_waits(job)
                               ? "MPI call or wait for the GPU"
                               : pw_intern_printf("MPI call, over %s", pw_text_scope(job)),
                           breakdown, top, out);
    add_what_is_not_own(job, out);
}

void pw_text_regions(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) breakdown = pw_breakdown_by_region(job->regions, top);
    if (breakdown->len > 0)
        add_breakdown(job, "Region, with all inside it", breakdown, out);
    pw_text_rest(job->regions->len, breakdown->len, out);
}

static void add_rank(const struct pw_job *job, const struct pw_job_rank *rank, GString *out)
{
    double mpi_percent = pw_percent(pw_time_split_of(job, rank).mpi_joules, rank->joules);
    const char *iterations =
        pw_intern_printf("%s%s", rank->iterations_exact ? "" : "~", count_text(rank->iterations));
    PRINT("%-7d %s %s %10s %8s %8s %8s %6s%s\n", rank->rank, pw_fitted(rank->node, 15),
          pw_fitted(rank->binding, 8), rank->iterations ? iterations : "-",
          pw_duration(rank->seconds), pw_si(rank->joules, "J"), pw_si(rank->joules_error, "J"),
          job->mpi_seen ? pw_intern_printf("%.1f%%", mpi_percent) : "-",
          rank->complete ? "" : " !");
}

void pw_text_ranks(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) ranks = pw_top_rows(job->ranks, PW_JOULES_OF(pw_job_rank), top);
    if (ranks->len == 0)
        return;
    PRINT("\n%-7s %-15s %-8s %10s %8s %8s %8s %6s\n", "Rank", "Node", "CPUs", "Iterations", "Time",
          "Energy", PW_BAR_HEADING, "In MPI");
    PW_EACH (const struct pw_job_rank, rank, ranks)
        add_rank(job, rank, out);
    if (ranks->len < job->ranks->len)
        PRINT("(%u more; all have %s)\n", job->ranks->len - ranks->len,
              pw_spread_line(job->ranks, job->rank_joules));
}

static void add_node(const struct pw_node_stats *stats, GString *out)
{
    const struct pw_job_node *node = stats->node;
    const char *against_peers =
        isnan(stats->peer_watts)
            ? "-"
            : pw_percent_change(pw_percent(stats->watts, stats->peer_watts) - 100);
    PRINT("%s %5u %8s %8s %8s %8s %8s %8s%s\n", pw_fitted(node->name, 18), stats->ranks->len,
          pw_duration(node->seconds), pw_si(node->joules, "J"), pw_si(node->idle_joules, "J"),
          pw_si(node->other_joules, "J"), pw_si(node->joules / node->seconds, "W"), against_peers,
          stats->outlier ? " !" : "");
}

void pw_text_nodes(const struct pw_job *job, guint top, GString *out)
{
    g_autoptr(GArray) node_stats = pw_node_stats_of(job);
    g_autoptr(GArray) order = pw_indices_by(job->nodes, PW_JOULES_OF(pw_job_node));
    guint shown = MIN(order->len, top);
    if (shown == 0)
        return;
    PRINT("\n%-18s %5s %8s %8s %8s %8s %8s %8s\n", "Node", "Ranks", "Time", "Energy", "Idle",
          "Others", "Power", "vs peers");
    for (guint i = 0; i < shown; i++)
        add_node(PW_ROW(struct pw_node_stats, node_stats, *PW_ROW(int, order, i)), out);
    pw_text_rest(order->len, shown, out);
}
