/* Findings about where ranks run: cores and GPUs that they leave idle, and CPUs that they share. */
#include "analysis/figures/node_stats.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"

#include <math.h>

#define LEAST_IDLE_CORE_SHARE 0.25
#define MOST_PERCENT_OF_AN_IDLE_GPU 20.0
#define LEAST_THREADS_PER_SHARED_CPU 1.2
#define LEAST_USE_OF_SHARED_CPUS 0.6

/* In a shorter run, cores are idle because ranks sleep while MPI starts and ends. */
#define LEAST_SECONDS_FOR_IDLENESS 2.0

enum { MOST_CPUS = 1 << 14 };

static int cores_of(const struct pw_job_node *node)
{
    return node->core_count > 0 ? node->core_count : node->cpu_count;
}

static double busy_cores(const struct pw_node_stats *stats)
{
    return stats->cpu_seconds / stats->node->seconds;
}

/* A rank is given the static power of the cores that it is bound to, even while they idle. */
static double idle_core_joules(const struct pw_node_stats *stats)
{
    const struct pw_job_node *node = stats->node;
    double idle_share = 1 - busy_cores(stats) / cores_of(node);
    if (cores_of(node) <= 0 || !(idle_share >= LEAST_IDLE_CORE_SHARE) ||
        node->seconds < LEAST_SECONDS_FOR_IDLENESS)
        return 0;
    return fmax(node->idle_joules - stats->gpu_idle_joules,
                stats->static_watts * node->seconds * idle_share - node->other_joules);
}

void pw_find_idle_cores(const struct pw_job *job, GArray *findings)
{
    g_autoptr(GArray) node_stats = pw_node_stats_of(job);
    g_autoptr(GArray) contributions = PW_ARRAY_OF(struct pw_contribution);
    PW_EACH (const struct pw_node_stats, stats, node_stats)
        if (idle_core_joules(stats) > 0)
            PW_APPEND(contributions, struct pw_contribution, idle_core_joules(stats),
                      stats->node->name, stats);
    struct pw_finding finding = {"idle-cores", "Cores are left idle"};
    const struct pw_node_stats *worst = pw_add_contributions(&finding, contributions);
    if (!worst || finding.joules < PW_LEAST_SHARE_AT_STAKE * job->joules)
        return;
    finding.evidence = pw_intern_printf(
        "On %s%s, the job keeps %.1f of %d cores busy with %s. Idle cores still draw power.",
        worst->node->name, pw_and_more(contributions->len, "node"), busy_cores(worst),
        cores_of(worst->node), pw_plural(worst->ranks->len, "rank"));
    finding.remedy = "Run more ranks or threads on each node, and fewer nodes; or share the node.";
    g_array_append_val(findings, finding);
}

/* The busiest gauge of utilisation, by "NODE/GPU". A gauge's name is "GPU-ENGINE", and either part
 * may hold dashes too. */
static GHashTable *busiest_engines(const GArray *gauges)
{
    GHashTable *engines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PW_EACH (const struct pw_job_gauge, gauge, gauges) {
        if (strcmp(gauge->unit, "%") != 0)
            continue;
        g_autofree char *gpu = g_strdup_printf("%s/%.64s", gauge->node, gauge->name);
        for (char *dash; (dash = strrchr(gpu + strlen(gauge->node), '-'));) {
            *dash = '\0';
            const struct pw_job_gauge *known = g_hash_table_lookup(engines, gpu);
            if (!known || gauge->mean > known->mean)
                g_hash_table_insert(engines, g_strdup(gpu), (void *)gauge);
        }
    }
    return engines;
}

static double percent_busy(GHashTable *engines, const struct pw_job_domain *gpu)
{
    g_autofree char *key = g_strdup_printf("%s/%s", gpu->node, gpu->name);
    const struct pw_job_gauge *engine = g_hash_table_lookup(engines, key);
    return engine ? engine->mean : NAN;
}

void pw_find_idle_gpus(const struct pw_job *job, GArray *findings)
{
    g_autoptr(GHashTable) engines = busiest_engines(job->gauges);
    g_autoptr(GArray) contributions = PW_ARRAY_OF(struct pw_contribution);
    PW_EACH (const struct pw_job_domain, gpu, job->domains) {
        if (!gpu->in_total || strcmp(gpu->kind, "gpu") != 0)
            continue;
        /* Kernels tell better when a GPU in use is idle, and have a finding of their own. */
        double percent = job->kernels->len > 0 ? NAN : percent_busy(engines, gpu);
        if (gpu->rank_count == 0 && gpu->idle_joules > 0)
            PW_APPEND(contributions, struct pw_contribution, gpu->idle_joules, gpu->node, gpu);
        else if (gpu->rank_count > 0 && percent < MOST_PERCENT_OF_AN_IDLE_GPU)
            PW_APPEND(contributions, struct pw_contribution, gpu->joules * (1 - percent / 100),
                      gpu->node, gpu);
    }
    struct pw_finding finding = {"idle-gpus", "GPUs are left idle"};
    const struct pw_job_domain *worst = pw_add_contributions(&finding, contributions);
    if (!worst || finding.joules < PW_LEAST_SHARE_AT_STAKE * job->joules)
        return;
    finding.evidence =
        pw_intern_printf("%s on %s%s draws %s, and %s.", worst->name, worst->node,
                         pw_and_more(contributions->len, "GPU"), pw_si(worst->joules, "J"),
                         worst->rank_count == 0 ? "no rank uses it"
                                                : pw_intern_printf("is busy for %.0f%% of the time",
                                                                   percent_busy(engines, worst)));
    finding.remedy = worst->rank_count == 0
                         ? "Give each GPU a rank (CUDA_VISIBLE_DEVICES, srun --gpus-per-task), or "
                           "use nodes with fewer GPUs."
                         : "Give each GPU more work: larger problems, several ranks, or copies "
                           "that overlap with kernels.";
    g_array_append_val(findings, finding);
}

/* In a list such as "0-3,8". It ends at whatever makes no sense. */
static guint count_cpus(const char *list)
{
    gint64 count = 0;
    for (char *end; g_ascii_isdigit(*list); list = end + (*end == ',')) {
        gint64 first = g_ascii_strtoll(list, &end, 10);
        gint64 last = *end == '-' ? g_ascii_strtoll(end + 1, &end, 10) : first;
        count += last < first ? 0 : MIN(last - first, MOST_CPUS) + 1;
    }
    return (guint)MIN(count, MOST_CPUS);
}

/* Ranks that are bound to the same CPUs. */
struct rank_group {
    const struct pw_node_stats *stats;
    const struct pw_job_rank *const *ranks;
    guint rank_count, thread_count, cpu_count; /* a rank that was not sampled has one thread */
};

static int by_binding(const void *left, const void *right)
{
    return strcmp((*(const struct pw_job_rank *const *)left)->binding,
                  (*(const struct pw_job_rank *const *)right)->binding);
}

static void list_oversubscribed(const struct pw_node_stats *stats, GHashTable *busy_threads,
                                GArray *groups)
{
    g_ptr_array_sort(stats->ranks, by_binding);
    const struct pw_job_rank *const *ranks = (const void *)stats->ranks->pdata;
    for (guint first = 0, next = 0; first < stats->ranks->len; first = next) {
        guint thread_count = 0, cpu_count = count_cpus(ranks[first]->binding);
        for (; next < stats->ranks->len && by_binding(&ranks[first], &ranks[next]) == 0; next++) {
            void *threads = g_hash_table_lookup(busy_threads, GINT_TO_POINTER(ranks[next]->rank));
            thread_count += MAX(GPOINTER_TO_UINT(threads), 1);
        }
        if (cpu_count > 0 && thread_count >= LEAST_THREADS_PER_SHARED_CPU * cpu_count)
            PW_APPEND(groups, struct rank_group, stats, &ranks[first], next - first, thread_count,
                      cpu_count);
    }
}

/* With a CPU each they would finish in cpus / threads of the time, so the rest of their energy is
 * at stake. Ranks that mostly sleep do not hinder each other, so the CPUs must be well used,
 * allowing for what other processes took of them. */
static double joules_at_stake(const struct rank_group *group)
{
    double joules = 0, cpu_seconds = 0, seconds = 0;
    for (guint i = 0; i < group->rank_count; i++) {
        joules += group->ranks[i]->joules;
        cpu_seconds += group->ranks[i]->cpu_seconds;
        seconds = fmax(seconds, group->ranks[i]->seconds);
    }
    const struct pw_node_stats *stats = group->stats;
    double own_share = stats->rank_joules / (stats->rank_joules + stats->node->other_joules);
    if (cpu_seconds < LEAST_USE_OF_SHARED_CPUS * own_share * group->cpu_count * seconds)
        return 0;
    return joules * (1 - (double)group->cpu_count / group->thread_count);
}

static const char *remedy_for(const struct rank_group *group)
{
    if (group->thread_count > group->rank_count)
        return "Give each thread a core: mpirun --map-by slot:PE=N, or srun --cpus-per-task=N. Or "
               "lower OMP_NUM_THREADS.";
    if ((int)group->stats->ranks->len > group->stats->node->cpu_count)
        return "Start no more ranks on a node than it has CPUs.";
    return "Give each rank a core of its own: mpirun --bind-to core, or srun --cpu-bind=cores.";
}

static void name_ranks_of_groups(struct pw_finding *finding, const GArray *contributions)
{
    g_autoptr(GArray) ranks = PW_ARRAY_OF(int);
    PW_EACH (const struct pw_contribution, contribution, contributions) {
        const struct rank_group *group = contribution->row;
        for (guint i = 0; i < group->rank_count; i++)
            g_array_append_vals(ranks, &group->ranks[i]->rank, 1);
    }
    pw_name_ranks(finding, (const void *)ranks->data, ranks->len);
}

void pw_find_shared_cpus(const struct pw_job *job, GArray *findings)
{
    g_autoptr(GArray) node_stats = pw_node_stats_of(job);
    g_autoptr(GHashTable) busy_threads = pw_busy_threads(job->threads);
    g_autoptr(GArray) groups = PW_ARRAY_OF(struct rank_group);
    g_autoptr(GArray) contributions = PW_ARRAY_OF(struct pw_contribution);
    PW_EACH (const struct pw_node_stats, stats, node_stats)
        list_oversubscribed(stats, busy_threads, groups);
    PW_EACH (const struct rank_group, group, groups)
        if (joules_at_stake(group) > 0)
            PW_APPEND(contributions, struct pw_contribution, joules_at_stake(group),
                      group->stats->node->name, group);
    struct pw_finding finding = {"binding"};
    const struct rank_group *worst = pw_add_contributions(&finding, contributions);
    if (!worst)
        return;
    const char *noun = worst->thread_count > worst->rank_count ? "thread" : "rank";
    finding.title = pw_intern_printf("Bad binding: %ss share CPUs", noun);
    name_ranks_of_groups(&finding, contributions);
    finding.evidence =
        pw_intern_printf("On %s, %s take turns on %s (%.40s)%s.", worst->stats->node->name,
                         pw_plural(worst->thread_count, noun), pw_plural(worst->cpu_count, "CPU"),
                         worst->ranks[0]->binding, pw_and_more(contributions->len, "such group"));
    finding.remedy = remedy_for(worst);
    g_array_append_val(findings, finding);
}
