/* The data of ranks.js, nodes.js and machine.js. Long lists keep their extremes. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/report/html/columns.h"
#include "analysis/report/html/rank_runs.h"
#include "analysis/report/html/views.h"

enum { MOST_NODES = 1500, MOST_DOMAINS = 500, MOST_GAUGES = 500 };
enum { MOST_SOURCES = 50, MOST_EVENTS = 100 };

static json_t *packed_listing(json_t *rows, guint total)
{
    return json_pack("{so si}", "rows", pw_packed_rows(pw_page_shortened(rows)), "total", total);
}

/* Its figures are sums. It has a node only if all its ranks have the same. */
static json_t *run_json(const struct pw_job *job, const struct pw_rank_run *run)
{
    const struct pw_job_rank *ranks = PW_ROW(struct pw_job_rank, job->ranks, run->first);
    struct pw_job_rank sum = {.rank = ranks->rank, .node = ranks->node, .complete = true};
    double mpi_joules = 0, work_seconds = 0;
    for (const struct pw_job_rank *rank = ranks; rank < ranks + run->count; rank++) {
        struct pw_time_split split = pw_time_split_of(job, rank);
        mpi_joules += split.mpi_joules;
        work_seconds += pw_seconds_at_work(&split);
        sum.node = strcmp(rank->node, ranks->node) == 0 ? sum.node : "";
        sum.complete &= rank->complete;
        sum.seconds += rank->seconds;
        sum.cpu_seconds += rank->cpu_seconds;
        sum.joules += rank->joules;
        sum.joules_error += rank->joules_error;
    }
    bool is_single = run->count == 1;
    json_t *object =
        json_pack("{si si si so so sb so}", "rank", sum.rank, "count", run->count, "span",
                  ranks[run->count - 1].rank - sum.rank, "node", pw_json_text(sum.node), "binding",
                  pw_json_text(is_single ? ranks->binding : ""), "complete", sum.complete,
                  "iterations", pw_json_count(is_single ? ranks->iterations : 0));
    pw_json_set_energy(object, sum.seconds, sum.joules, sum.joules_error);
    pw_json_set_number(object, "cpu_seconds", sum.cpu_seconds > 0 ? sum.cpu_seconds : NAN);
    pw_json_set_number(object, "mpi_joules", job->mpi_seen ? mpi_joules : NAN);
    pw_json_set_number(object, "work_seconds", work_seconds);
    return object;
}

void pw_ranks_view(json_t *data, const struct pw_job *job,
                   const struct pw_request *request G_GNUC_UNUSED)
{
    g_autoptr(GArray) runs = pw_rank_runs(job);
    json_t *list = json_array();
    PW_EACH (const struct pw_rank_run, run, runs)
        json_array_append_new(list, run_json(job, run));
    pw_json_set(data, "ranks", packed_listing(list, job->ranks->len));
}

static json_t *nodes_json(const struct pw_job *job)
{
    g_autoptr(GArray) node_stats = pw_node_stats_of(job);
    g_autoptr(GArray) rows = pw_extreme_indices(node_stats, offsetof(struct pw_node_stats, watts),
                                                MOST_NODES / 2, MOST_NODES / 2);
    json_t *list = json_array();
    PW_EACH (const int, row, rows) {
        json_t *object = pw_node_json(PW_ROW(struct pw_node_stats, node_stats, *row));
        pw_json_set(object, "index", json_integer(*row));
        json_array_append_new(list, object);
    }
    return packed_listing(list, node_stats->len);
}

static json_t *domains_json(const GArray *domains)
{
    g_autoptr(GArray) rows =
        pw_extreme_rows(domains, PW_JOULES_OF(pw_job_domain), MOST_DOMAINS / 2, MOST_DOMAINS / 2);
    json_t *list = json_array();
    PW_EACH (const struct pw_job_domain, domain, rows) {
        g_autofree char *remarks = pw_domain_remarks(domain);
        json_t *object = pw_domain_json(domain);
        pw_json_set(object, "remarks", json_string(remarks));
        json_array_append_new(list, object);
    }
    return pw_listing(list, domains->len);
}

/* One row for all the nodes on which a source fared alike. */
static json_t *sources_json(const GArray *sources)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    json_t *list = json_array();
    PW_EACH (const struct pw_job_source, source, sources) {
        const char *key = pw_intern_printf("%s %d %s", source->name, source->used, source->reason);
        json_t *object = g_hash_table_lookup(seen, key);
        if (!object && json_array_size(list) < MOST_SOURCES) {
            object = pw_source_json(source);
            g_hash_table_insert(seen, (void *)key, object);
            json_array_append_new(list, object);
        }
        if (object)
            pw_json_set(object, "nodes",
                        json_integer(json_integer_value(json_object_get(object, "nodes")) + 1));
    }
    return list;
}

void pw_machine_view(json_t *data, const struct pw_job *job,
                     const struct pw_request *request G_GNUC_UNUSED)
{
    pw_json_set(data, "nodes", nodes_json(job));
    pw_json_set(data, "domains", domains_json(job->domains));
    pw_json_set(
        data, "gauges",
        pw_listing(pw_rows_json(job->gauges, MOST_GAUGES, pw_gauge_json), job->gauges->len));
    pw_json_set(data, "events",
                pw_page_shortened(pw_rows_json(job->events, MOST_EVENTS, pw_event_json)));
    pw_json_set(data, "sources", sources_json(job->sources));
}
