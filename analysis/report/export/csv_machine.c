/* The CSV tables of ranks, nodes and their meters. */
#include "analysis/figures/figures.h"
#include "analysis/figures/node_stats.h"
#include "analysis/figures/waits/causes.h"
#include "analysis/report/export/csv_view.h"

static void write_rank(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_rank *rank = row;
    COUNT("rank", rank->rank);
    TEXT("node", rank->node);
    TEXT("binding", rank->binding);
    FLAG("complete", rank->complete);
    pw_add_energy_cells(table, rank->seconds, rank->joules, rank->joules_error);
    NUMBER("mpi_joules",
           table->job->mpi_seen ? pw_time_split_of(table->job, rank).mpi_joules : NAN);
    NUMBER("cpu_seconds", pw_if_positive(rank->cpu_seconds));
    NUMBER("interposer_seconds", pw_if_positive(rank->interposer_seconds));
    COUNT("iterations", pw_if_positive((double)rank->iterations));
    NUMBER("joules_per_iteration", rank->iterations ? rank->joules_per_iteration : NAN);
    const struct pw_job_rank_wait *waits = pw_rank_wait_of(table->job, rank->rank);
    NUMBER("wait_seconds", waits ? waits->seconds : NAN);
    NUMBER("wait_joules", waits ? waits->joules : NAN);
    NUMBER("caused_wait_seconds", waits ? waits->caused_seconds : NAN);
    NUMBER("caused_wait_joules", waits ? waits->caused_joules : NAN);
    pw_end_table_row(table, rank->joules);
}

static void write_node(struct pw_csv_table *table, const void *row)
{
    const struct pw_node_stats *stats = row;
    const struct pw_job_node *node = stats->node ? stats->node : &(struct pw_job_node){0};
    TEXT("node", node->name);
    TEXT("cpu_model", node->cpu_model);
    COUNT("cpu_count", pw_if_positive(node->cpu_count));
    COUNT("rank_count", stats->ranks ? stats->ranks->len : 0);
    NUMBER("seconds", node->seconds);
    NUMBER("joules", node->joules);
    NUMBER("idle_joules", node->idle_joules);
    NUMBER("other_joules", node->other_joules);
    NUMBER("own_watts", stats->watts);
    NUMBER("peer_watts", stats->peer_watts);
    TEXT("outlier", pw_outlier_name(stats));
    NUMBER("recorder_cpu_seconds", node->recorder_cpu_seconds);
    pw_end_table_row(table, node->joules);
}

static void write_domain(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_domain *domain = row;
    TEXT("node", domain->node);
    TEXT("domain", domain->name);
    TEXT("kind", domain->kind);
    TEXT("source", domain->source);
    FLAG("in_total", domain->in_total);
    FLAG("integrated", domain->integrated);
    FLAG("shared", domain->shared);
    COUNT("rank_count", domain->rank_count);
    NUMBER("joules", domain->joules);
    NUMBER("idle_joules", domain->in_total ? domain->idle_joules : NAN);
    NUMBER("limit_watts", pw_if_positive(domain->limit_watts));
    NUMBER("share_at_limit", domain->limit_watts > 0 ? domain->share_at_limit : NAN);
    pw_end_table_row(table, domain->joules);
}

static void write_gauge(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_gauge *gauge = row;
    TEXT("node", gauge->node);
    TEXT("gauge", gauge->name);
    TEXT("kind", gauge->kind);
    TEXT("unit", gauge->unit);
    NUMBER("mean", gauge->mean);
    NUMBER("lowest", gauge->lowest);
    NUMBER("highest", gauge->highest);
    NUMBER("limit", pw_if_positive(gauge->limit));
    pw_end_table_row(table, NAN);
}

static void write_stretch(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_power *power = row;
    NUMBER("start_seconds", power->start_seconds);
    NUMBER("seconds", power->seconds);
    TEXT("kind", power->kind);
    NUMBER("joules", power->joules);
    NUMBER("watts", power->joules / power->seconds);
    pw_end_table_row(table, power->joules);
}

const struct pw_csv_view pw_rank_csv = {"rank", write_rank,
                                        .offset = offsetof(struct pw_job, ranks)};
const struct pw_csv_view pw_node_csv = {"node", write_node, pw_node_stats_of};
const struct pw_csv_view pw_domain_csv = {"domain", write_domain,
                                          .offset = offsetof(struct pw_job, domains)};
const struct pw_csv_view pw_time_csv = {"time", write_stretch,
                                        .offset = offsetof(struct pw_job, power), .table = "power"};
const struct pw_csv_view pw_gauge_csv = {"gauge", write_gauge,
                                         .offset = offsetof(struct pw_job, gauges)};
