#include "analysis/figures/totals.h"

#include "analysis/figures/figures.h"
#include "analysis/model/model.h"

#include <math.h>

/* A node is shared if other processes drew this much of its energy, or of the ranks' there. Daemons
 * and the launcher draw less. The second notices a small neighbour on a large, idle node. */
static const double SHARED_OF_NODE = 0.05, SHARED_OF_RANKS = 0.25;
/* What a launcher takes to start a job, which in a very short one would exceed both. */
static const double LAUNCHER_CPU_SECONDS = 0.2;

static double rank_joules_on(const struct pw_job_node *node)
{
    return fmax(node->joules - node->idle_joules - node->other_joules, 0);
}

bool pw_is_shared_node(const struct pw_job *job, const struct pw_job_node *node)
{
    if (job->owner.is_allocation && node->held_cpu_count >= node->cpu_count)
        return false; /* whatever else ran there is the system, for which the job pays */
    double cpu_seconds = node->seconds * MAX(node->cpu_count, 1);
    double launcher_joules =
        node->joules * LAUNCHER_CPU_SECONDS / fmax(cpu_seconds, 2 * LAUNCHER_CPU_SECONDS);
    return node->other_joules - launcher_joules >
           fmin(SHARED_OF_NODE * node->joules, SHARED_OF_RANKS * rank_joules_on(node));
}

double pw_total_error_joules(const struct pw_job *job)
{
    double error_joules = 0;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        /* In older runs, an estimate has no bar of its own. */
        error_joules += domain->joules_error == 0 && strcmp(domain->source, PW_ESTIMATE_MODEL) == 0
                            ? domain->joules
                            : domain->joules_error;
    return job->external_scale > 0 ? 0 : error_joules;
}

struct pw_own_energy pw_own_energy_of(const struct pw_job *job)
{
    double rank_joules = 0, whole_joules = 0;
    guint shared_count = 0;
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        shared_count += pw_is_shared_node(job, node);
        rank_joules += pw_is_shared_node(job, node) ? rank_joules_on(node) : 0;
        whole_joules += pw_is_shared_node(job, node) ? 0 : node->joules;
    }
    if (shared_count == 0)
        return (struct pw_own_energy){job->joules, pw_total_error_joules(job)};
    if (shared_count == job->nodes->len)
        return (struct pw_own_energy){job->rank_joules, job->rank_joules_error, job->node_count};
    double error_joules =
        (rank_joules > 0 ? job->rank_joules_error * rank_joules / job->rank_joules : 0) +
        pw_total_error_joules(job) * whole_joules / job->joules;
    return (struct pw_own_energy){rank_joules + whole_joules, error_joules,
                                  MIN((int)shared_count, job->node_count)};
}

double pw_percent_of_own(const struct pw_job *job, double joules)
{
    double own_joules = pw_own_energy_of(pw_whole_job(job)).joules;
    return own_joules > 0 ? 100 * joules / own_joules : 0;
}

struct pw_own_rest pw_own_rest_of(const struct pw_job *job)
{
    job = pw_whole_job(job);
    if (pw_own_energy_of(job).shared_node_count == 0)
        return (struct pw_own_rest){job->idle_joules, job->idle_joules_error, job->other_joules,
                                    job->other_joules_error};
    struct pw_own_rest rest = {0};
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        rest.idle_joules += pw_is_shared_node(job, node) ? 0 : node->idle_joules;
        rest.other_joules += pw_is_shared_node(job, node) ? 0 : node->other_joules;
    }
    if (job->idle_joules > 0)
        rest.idle_joules_error = job->idle_joules_error * rest.idle_joules / job->idle_joules;
    if (job->other_joules > 0)
        rest.other_joules_error = job->other_joules_error * rest.other_joules / job->other_joules;
    return rest;
}

unsigned pw_covers_of(const struct pw_job *job)
{
    unsigned covers = 0;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        for (int component = 0; domain->in_total && component < PW_COMPONENT_COUNT; component++)
            covers |= (strcmp(domain->kind, pw_component_names[component]) == 0) << component;
    return covers;
}

int pw_whole_node_count(const struct pw_job *job)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        if (domain->in_total && strcmp(domain->name, "rest") == 0)
            g_hash_table_add(nodes, (void *)domain->node);
    return (int)g_hash_table_size(nodes);
}

int pw_threads_per_rank(const struct pw_job *job)
{
    g_autoptr(GArray) counts = PW_ARRAY_OF(double);
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        if (rank->thread_count > 0)
            g_array_append_vals(counts, &(double){rank->thread_count}, 1);
    pw_sort_rising(counts, 0);
    return counts->len > 0 ? (int)*PW_ROW(double, counts, counts->len / 2) : 0;
}

GPtrArray *pw_loaded_modules(const struct pw_job *job)
{
    GPtrArray *modules = g_ptr_array_new();
    g_auto(GStrv) names = g_strsplit(job->loaded_modules, ":", -1);
    for (char **name = names; *name; name++)
        if (**name)
            g_ptr_array_add(modules, (void *)g_intern_string(*name));
    return modules;
}

struct pw_footprint pw_footprint_of(double joules, double seconds, const struct pw_tariff *tariff)
{
    double kwh = joules / PW_JOULES_PER_KWH;
    double billed_kwh = isnan(tariff->pue) ? kwh : kwh * tariff->pue;
    return (struct pw_footprint){.kwh = kwh,
                                 .energy_delay_joule_seconds = joules * seconds,
                                 .facility_kwh = kwh * tariff->pue,
                                 .co2e_grams = billed_kwh * tariff->grams_per_kwh,
                                 .cost = billed_kwh * tariff->price_per_kwh};
}

struct pw_overhead pw_overhead_of(const struct pw_job *job)
{
    struct pw_overhead overhead = {0};
    PW_EACH (const struct pw_job_node, node, job->nodes)
        overhead.recorder_seconds += node->recorder_cpu_seconds;
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        overhead.interposer_seconds += rank->interposer_seconds;
        overhead.rank_seconds += rank->seconds;
    }
    return overhead;
}

void pw_overhead_add(struct pw_overhead *sum, const struct pw_overhead *overhead)
{
    sum->recorder_seconds += overhead->recorder_seconds;
    sum->interposer_seconds += overhead->interposer_seconds;
    sum->rank_seconds += overhead->rank_seconds;
}

double pw_overhead_seconds(const struct pw_overhead *overhead)
{
    double seconds = overhead->recorder_seconds + overhead->interposer_seconds;
    return seconds > 0 ? seconds : NAN;
}

double pw_overhead_share(const struct pw_overhead *overhead)
{
    return pw_overhead_seconds(overhead) / overhead->rank_seconds;
}

GArray *pw_total_power(const GArray *power)
{
    GArray *total = PW_ARRAY_OF(struct pw_job_power);
    struct pw_job_power *last = NULL;
    PW_EACH (const struct pw_job_power, row, power) {
        if (!last || row->start_seconds != last->start_seconds) {
            PW_APPEND(total, struct pw_job_power, "", row->start_seconds, row->seconds);
            last = PW_ROW(struct pw_job_power, total, total->len - 1);
        }
        last->joules += row->joules;
    }
    return total;
}

struct pw_peak pw_peak_of(const GArray *power)
{
    g_autoptr(GArray) total = pw_total_power(power);
    struct pw_peak peak = {NAN, NAN};
    double longest_seconds = 0;
    PW_EACH (const struct pw_job_power, stretch, total)
        longest_seconds = fmax(longest_seconds, stretch->seconds);
    /* The last stretch can be so short that one update of a meter would look like a peak. */
    PW_EACH (const struct pw_job_power, stretch, total)
        if (stretch->seconds > longest_seconds / 2 &&
            !(stretch->joules / stretch->seconds <= peak.watts))
            peak = (struct pw_peak){stretch->joules / stretch->seconds, stretch->seconds};
    return peak;
}
