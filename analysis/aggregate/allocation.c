#include "analysis/aggregate/allocation.h"

#include "analysis/attribute/warnings.h"
#include "analysis/model/model.h"
#include "common/clock.h"
#include "common/text/host_list.h"

#include <math.h>

/* The prologs of one job's nodes start no further apart than this. */
static const double MOST_SKEW_SECONDS = 2;

static double delay_of(const struct pw_job_node *node, int64_t start_unix_ns)
{
    return pw_seconds(node->started_unix_ns - start_unix_ns);
}

/* The rows of power that have the same start as this one, one for each kind. */
static guint stretch_length(const GArray *power, guint first)
{
    guint end = first;
    while (end < power->len && PW_ROW(struct pw_job_power, power, end)->start_seconds ==
                                   PW_ROW(struct pw_job_power, power, first)->start_seconds)
        end++;
    return end - first;
}

/* Over a second or more, in which no meter's step can pass for a dip. */
static double least_watts(const struct pw_job *job, int64_t start_unix_ns)
{
    double least = INFINITY, joules = 0, node_seconds = 0, seconds = 0;
    for (guint first = 0, count; first < job->power->len; first += count) {
        const struct pw_job_power *rows = PW_ROW(struct pw_job_power, job->power, first);
        count = stretch_length(job->power, first);
        for (guint i = 0; i < count; i++)
            joules += rows[i].joules;
        PW_EACH (const struct pw_job_node, node, job->nodes) {
            double from = delay_of(node, start_unix_ns);
            node_seconds += fmax(fmin(from + node->seconds, rows->start_seconds + rows->seconds) -
                                     fmax(from, rows->start_seconds),
                                 0);
        }
        if ((seconds += rows->seconds) < fmin(1, job->seconds / 2) || node_seconds == 0)
            continue;
        least = fmin(least, joules / node_seconds);
        joules = node_seconds = seconds = 0;
    }
    return isfinite(least) ? least : 0;
}

static void add_idle_start(struct pw_job *job, struct pw_job_node *node, double seconds,
                           double watts)
{
    const char *kind =
        job->power->len ? PW_ROW(struct pw_job_power, job->power, 0)->kind : "package";
    double joules = watts * seconds;
    PW_EACH (struct pw_job_power, row, job->power)
        if (strcmp(row->kind, kind) == 0)
            row->joules += watts * CLAMP(seconds - row->start_seconds, 0, row->seconds);
    PW_APPEND(job->domains, struct pw_job_domain, node->name, "unrecorded", kind, PW_ESTIMATE_MODEL,
              joules, .in_total = true, .model = PW_ESTIMATE_MODEL, .idle_joules = joules);
    node->seconds += seconds;
    node->joules += joules;
    node->idle_joules += joules;
    job->joules += joules;
    job->idle_joules += joules;
    job->idle_joules_error += joules;
}

static void add_missing_nodes(struct pw_job *job, int64_t end_unix_ns)
{
    g_autoptr(GPtrArray) names = pw_expand_host_list(job->owner.node_list);
    g_autoptr(GHashTable) recorded = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_job_node, node, job->nodes)
        g_hash_table_add(recorded, (void *)node->name);
    for (guint i = 0; i < names->len && (int)names->len == job->rank_count; i++)
        if (g_hash_table_add(recorded, names->pdata[i]))
            PW_APPEND(job->nodes, struct pw_job_node, .name = g_intern_string(names->pdata[i]),
                      .cpu_model = "", .governor = "", .started_unix_ns = end_unix_ns);
    job->node_count = (int32_t)g_hash_table_size(recorded);
}

bool pw_complete_allocation(struct pw_job *job, int64_t start_unix_ns, GArray *warnings)
{
    double watts = least_watts(job, start_unix_ns);
    bool has_estimated = false;
    add_missing_nodes(job, start_unix_ns + llround(job->seconds * 1e9));
    PW_EACH (struct pw_job_node, node, job->nodes) {
        double seconds = delay_of(node, start_unix_ns);
        if (seconds <= MOST_SKEW_SECONDS && node->seconds > 0)
            continue;
        pw_warnings_add(warnings, "unrecorded node", "node",
                        "%s was not recorded for the first %.3g s of the job, which are estimated "
                        "at %.3g W, the least that its nodes drew; without PrologFlags=Alloc in "
                        "slurm.conf, a node is recorded only from its first step",
                        node->name, seconds, watts);
        add_idle_start(job, node, seconds, watts);
        node->started_unix_ns = start_unix_ns;
        has_estimated = true;
    }
    return has_estimated;
}
