#include "analysis/figures/node_stats.h"

#include "analysis/figures/figures.h"
#include "analysis/model/model.h"

#include <math.h>

/* An outlier is this far from the median, both as a share of it and in robust deviations. */
#define LEAST_OUTLYING_SHARE 0.1
#define LEAST_OUTLYING_DEVIATIONS 3.5
#define DEVIATIONS_PER_MEDIAN_DISTANCE 1.4826

static void clear_stats(void *stats)
{
    g_ptr_array_unref(((struct pw_node_stats *)stats)->ranks);
}

static void add_ranks(const struct pw_job *job, GHashTable *by_name)
{
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        struct pw_node_stats *stats = g_hash_table_lookup(by_name, rank->node);
        if (!stats)
            continue;
        struct pw_time_split split = pw_time_split_of(job, rank);
        double share = rank->seconds > 0 ? pw_seconds_at_work(&split) / rank->seconds : 0;
        g_ptr_array_add(stats->ranks, (void *)rank);
        stats->rank_joules += rank->joules;
        stats->cpu_seconds += rank->cpu_seconds;
        stats->work_share += (share - stats->work_share) / stats->ranks->len;
    }
}

static void add_domains(const GArray *domains, GHashTable *by_name)
{
    PW_EACH (const struct pw_job_domain, domain, domains) {
        struct pw_node_stats *stats = g_hash_table_lookup(by_name, domain->node);
        if (!stats || !domain->in_total)
            continue;
        stats->meter_count++;
        stats->is_estimated |= strcmp(domain->source, PW_ESTIMATE_MODEL) == 0;
        stats->gpu_idle_joules += strcmp(domain->kind, "gpu") == 0 ? domain->idle_joules : 0;
        stats->static_watts += strcmp(domain->kind, "package") == 0 ? domain->static_watts : 0;
    }
}

/* The lower of two middles, so that of two nodes the one that draws more is the outlier. */
static double median_of(GArray *values)
{
    pw_sort_rising(values, 0);
    return *PW_ROW(double, values, (values->len - 1) / 2);
}

static void compare_peers(void *key, void *group, void *unused)
{
    (void)key;
    (void)unused;
    struct pw_node_stats **peers = (struct pw_node_stats **)((GPtrArray *)group)->pdata;
    guint count = ((GPtrArray *)group)->len;
    if (count < 2)
        return;
    g_autoptr(GArray) list = g_array_set_size(PW_ARRAY_OF(double), count);
    double *values = PW_ROW(double, list, 0);
    for (guint i = 0; i < count; i++)
        values[i] = peers[i]->work_share;
    double work_share = median_of(list);
    for (guint i = 0; i < count; i++)
        values[i] = peers[i]->watts;
    double watts = median_of(list);
    for (guint i = 0; i < count; i++)
        values[i] = fabs(peers[i]->watts - watts);
    double deviation = DEVIATIONS_PER_MEDIAN_DISTANCE * median_of(list);
    double margin = fmax(LEAST_OUTLYING_SHARE * watts, LEAST_OUTLYING_DEVIATIONS * deviation);
    for (guint i = 0; i < count; i++) {
        peers[i]->peer_watts = watts;
        peers[i]->peer_work_share = work_share;
        peers[i]->outlier = (peers[i]->watts > watts + margin) - (peers[i]->watts < watts - margin);
    }
}

static void find_outliers(GArray *node_stats)
{
    g_autoptr(GHashTable) groups =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    PW_EACH (struct pw_node_stats, stats, node_stats) {
        if (stats->is_estimated || !(stats->watts > 0 && isfinite(stats->watts)))
            continue;
        const char *key = pw_intern_printf("%u %d %s", stats->ranks->len, stats->meter_count,
                                           stats->node->cpu_model);
        if (!g_hash_table_contains(groups, key))
            g_hash_table_insert(groups, (void *)key, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(groups, key), stats);
    }
    g_hash_table_foreach(groups, compare_peers, NULL);
}

GArray *pw_node_stats_of(const struct pw_job *job)
{
    job = pw_whole_job(job);
    GArray *node_stats = PW_ARRAY_OF(struct pw_node_stats);
    g_array_set_clear_func(node_stats, clear_stats);
    PW_EACH (const struct pw_job_node, node, job->nodes)
        PW_APPEND(node_stats, struct pw_node_stats, node, g_ptr_array_new(),
                  .watts = (node->joules - node->other_joules) / node->seconds, .peer_watts = NAN,
                  .peer_work_share = NAN);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (struct pw_node_stats, stats, node_stats)
        g_hash_table_insert(by_name, (void *)stats->node->name, stats);
    add_ranks(job, by_name);
    add_domains(job->domains, by_name);
    find_outliers(node_stats);
    return node_stats;
}
