#include "analysis/ledger/add/entry.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/node_stats.h"
#include "analysis/figures/totals.h"
#include "analysis/figures/work.h"
#include "analysis/findings/findings.h"
#include "analysis/ledger/database.h"
#include "analysis/model/model.h"
#include "analysis/report/steps/overlap.h"

#include <math.h>

enum { MOST_READINGS = 5000000 };

#define LATEST_UNIX 4102444800.0 /* the year 2100 */
#define MOST_JOULES 1e16         /* 100 MW for three years */
#define LEAST_SECONDS 1e-6       /* Unix times in doubles tell no shorter span from none */

/* As for the finding of a hungry node. */
#define LEAST_SECONDS_TO_COMPARE 1.0
#define MOST_EXTRA_WORK 0.05

#define PW_STRUCT struct pw_entry_reading
static const struct pw_schema reading_schema = PW_SCHEMA(
    PW_FIELD("node", node, ""), PW_FIELD("meter", meter, ""), PW_FIELD("hour_unix", hour_unix, "s"),
    PW_FIELD("start_unix", shape.start_unix, "s"), PW_FIELD("end_unix", shape.end_unix, "s"),
    PW_ARRAY("shape", shape.shares, ""), PW_FIELD("read_joules", joules, "J"),
    PW_FIELD("rank_joules", rank_joules, "J"), PW_FIELD("estimated_share", estimated_share, ""),
    PW_FIELD("cpu_seconds", cpu_seconds, "s"), PW_FIELD("cpus", cpus, ""),
    PW_FIELD("held_cpus", held_cpus, ""), PW_FIELD("whole_node", whole_node, ""),
    PW_FIELD("shared", shared, ""));
#undef PW_STRUCT

#define PW_STRUCT struct pw_entry_finding
static const struct pw_schema finding_schema = PW_SCHEMA(
    PW_FIELD("kind", kind, ""), PW_FIELD("title", title, ""), PW_FIELD("joules", joules, "J"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_entry_node_power
static const struct pw_schema node_power_schema =
    PW_SCHEMA(PW_FIELD("node", node, ""), PW_FIELD("hardware", hardware, ""),
              PW_FIELD("seconds", seconds, "s"), PW_FIELD("watts", watts, "W"),
              PW_FIELD("peer_watts", peer_watts, "W"));
#undef PW_STRUCT

#define PW_STRUCT struct pw_entry
#define SAME_NAME(member) PW_FIELD(#member, member, "")
const struct pw_schema pw_entry_schema = PW_SCHEMA(
    SAME_NAME(run_id), SAME_NAME(launch_id), SAME_NAME(batch_id), SAME_NAME(cluster),
    SAME_NAME(recorded_user), SAME_NAME(account), SAME_NAME(partition), SAME_NAME(qos),
    SAME_NAME(name), SAME_NAME(program), SAME_NAME(command), SAME_NAME(energy_kind),
    SAME_NAME(finding), SAME_NAME(work_unit), SAME_NAME(is_allocation), SAME_NAME(complete),
    SAME_NAME(whole_nodes), SAME_NAME(restart_count), SAME_NAME(ranks), SAME_NAME(recorded_ranks),
    SAME_NAME(nodes), SAME_NAME(start_unix), SAME_NAME(end_unix), SAME_NAME(reported_joules),
    SAME_NAME(rank_joules), SAME_NAME(exit_status), SAME_NAME(at_stake_joules),
    SAME_NAME(work_amount), PW_TABLE_OF("charges", readings, reading_schema),
    PW_TABLE_OF("tags", tags, pw_tag_schema), PW_TABLE_OF("findings", findings, finding_schema),
    PW_TABLE_OF("node_powers", node_powers, node_power_schema));
#undef PW_STRUCT

struct pw_entry *pw_entry_create(void)
{
    struct pw_entry *entry = g_new0(struct pw_entry, 1);
    pw_object_init(entry, &pw_entry_schema);
    return entry;
}

void pw_entry_destroy(struct pw_entry *entry)
{
    if (entry)
        pw_object_clear(entry, &pw_entry_schema);
    g_free(entry);
}

/* A job has one timeline for all its nodes, so each of them is taken to follow it. */
struct timeline {
    double start_unix;
    GArray *stretches; /* struct pw_job_power, with the joules up to the end of each */
};

static struct timeline timeline_of(const struct pw_job *job, double start_unix)
{
    struct timeline timeline = {start_unix, pw_total_power(job->power)};
    double joules = 0;
    PW_EACH (struct pw_job_power, stretch, timeline.stretches)
        stretch->joules = joules += fmax(stretch->joules, 0);
    return timeline;
}

static double joules_before(const struct timeline *timeline, double time_unix)
{
    const struct pw_job_power *stretches = (const void *)timeline->stretches->data;
    double seconds = time_unix - timeline->start_unix;
    guint begun = 0;
    for (guint end = timeline->stretches->len; begun < end;) {
        guint middle = (begun + end) / 2;
        if (stretches[middle].start_seconds < seconds)
            begun = middle + 1;
        else
            end = middle;
    }
    if (begun == 0)
        return 0;
    const struct pw_job_power *last = &stretches[begun - 1];
    double earlier_joules = begun > 1 ? last[-1].joules : 0;
    double share = fmin((seconds - last->start_seconds) / last->seconds, 1);
    return earlier_joules + share * (last->joules - earlier_joules);
}

/* Of the energy between the shape's start and end; by time, where the timeline has none. */
static double share_before(const struct timeline *timeline, const struct pw_energy_shape *span,
                           double time_unix)
{
    double first_joules = joules_before(timeline, span->start_unix);
    double whole_joules = joules_before(timeline, span->end_unix) - first_joules;
    return whole_joules > 0 ? (joules_before(timeline, time_unix) - first_joules) / whole_joules
                            : (time_unix - span->start_unix) / (span->end_unix - span->start_unix);
}

static void add_by_hour(GArray *readings, const struct pw_entry_reading *whole,
                        const struct timeline *timeline)
{
    const struct pw_energy_shape *span = &whole->shape;
    for (int64_t hour = (int64_t)(span->start_unix / PW_HOUR_SECONDS) * PW_HOUR_SECONDS;
         (double)hour < span->end_unix; hour += PW_HOUR_SECONDS) {
        struct pw_entry_reading part = *whole;
        double start = fmax(span->start_unix, (double)hour);
        double end = fmin(span->end_unix, (double)(hour + PW_HOUR_SECONDS));
        double share = share_before(timeline, span, end) - share_before(timeline, span, start);
        part.hour_unix = hour;
        part.shape = (struct pw_energy_shape){start, end};
        for (int i = 0; i < PW_SHAPE_POINTS; i++)
            part.shape.shares[i] = (float)share_before(
                timeline, &part.shape, start + (end - start) * (i + 1) / PW_SHAPE_STEPS);
        part.joules *= fmax(share, 0);
        part.rank_joules *= fmax(share, 0);
        part.cpu_seconds *= fmax(share, 0);
        g_array_append_val(readings, part);
    }
}

static double ranks_gpu_joules(const struct pw_job *job, const GPtrArray *ranks)
{
    double joules = 0;
    for (guint i = 0; i < ranks->len; i++) {
        const struct pw_job_rank *rank = ranks->pdata[i];
        for (int k = 0; k < rank->phase_count; k++)
            joules += pw_rank_phase(job, rank, k)->gpu_joules;
    }
    return joules;
}

static double used_joules(const struct pw_job_domain *gpu)
{
    return gpu->rank_count > 0 ? fmax(gpu->joules - gpu->idle_joules, 0) : 0;
}

/* GPUs are meters of their own, since jobs that share a node may each see only theirs. The host's
 * reading comes first. */
static GArray *meters_of(const struct pw_job *job, const struct pw_node_stats *stats,
                         const GPtrArray *domains, struct pw_entry_reading host)
{
    GArray *meters = PW_ARRAY_OF(struct pw_entry_reading);
    double all_used_joules = 0, estimated_joules = 0;
    for (guint i = 0; domains && i < domains->len; i++) {
        const struct pw_job_domain *domain = domains->pdata[i];
        bool is_estimated = strcmp(domain->source, PW_ESTIMATE_MODEL) == 0;
        host.whole_node |= strcmp(domain->kind, "rest") == 0;
        if (strcmp(domain->kind, "gpu") != 0) {
            estimated_joules += is_estimated ? domain->joules : 0;
            continue;
        }
        PW_APPEND(meters, struct pw_entry_reading, host.node, domain->name, 0, host.shape,
                  domain->joules, used_joules(domain), is_estimated, .cpus = host.cpus,
                  .held_cpus = host.held_cpus, .shared = host.shared);
        all_used_joules += used_joules(domain);
    }
    double own_joules = fmin(ranks_gpu_joules(job, stats->ranks), all_used_joules);
    PW_EACH (struct pw_entry_reading, gpu, meters) {
        gpu->rank_joules *= all_used_joules > 0 ? own_joules / all_used_joules : 0;
        host.joules = fmax(host.joules - gpu->joules, 0);
    }
    host.rank_joules = CLAMP(host.rank_joules - own_joules, 0, host.joules);
    bool is_all_estimated = strcmp(job->energy_kind, "estimated") == 0 ||
                            (estimated_joules > 0 && estimated_joules >= host.joules * (1 - 1e-9));
    host.estimated_share = is_all_estimated ? 1 : estimated_joules / fmax(host.joules, G_MINDOUBLE);
    return g_array_prepend_val(meters, host);
}

static struct pw_entry_reading host_of(const struct pw_job *job, const struct pw_node_stats *stats)
{
    const struct pw_job_node *node = stats->node;
    double start_unix = pw_start_of_node(job, node), seconds = fmax(node->seconds, LEAST_SECONDS);
    return (struct pw_entry_reading){
        node->name,
        PW_HOST_METER,
        .shape = {start_unix, start_unix + seconds},
        .joules = node->joules,
        .rank_joules = node->joules - node->idle_joules - node->other_joules,
        .cpu_seconds = stats->cpu_seconds,
        .cpus = fmax(MAX(stats->ranks->len, 1), stats->cpu_seconds / seconds),
        .held_cpus = MAX(node->held_cpu_count, 0),
        .shared = pw_is_shared_node(job, node)};
}

static GHashTable *domains_by_node(const GArray *domains)
{
    GHashTable *lists =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    PW_EACH (struct pw_job_domain, domain, domains) {
        if (!g_hash_table_contains(lists, domain->node))
            g_hash_table_insert(lists, (void *)domain->node, g_ptr_array_new());
        if (domain->in_total)
            g_ptr_array_add(g_hash_table_lookup(lists, domain->node), domain);
    }
    return lists;
}

/* A node has several rows if a second recorder took over there. Its name then has the domains of
 * all of them, so only the node's own total can be used. */
static void drop_domains_of_repeats(const GArray *nodes, GHashTable *domains)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_job_node, node, nodes)
        if (!g_hash_table_add(names, (void *)node->name))
            g_hash_table_remove(domains, node->name);
}

static void add_readings(struct pw_entry *entry, const struct pw_job *job, const GArray *node_stats)
{
    g_autoptr(GHashTable) domains = domains_by_node(job->domains);
    drop_domains_of_repeats(job->nodes, domains);
    struct timeline timeline = timeline_of(job, entry->start_unix);
    entry->whole_nodes = true;
    PW_EACH (const struct pw_node_stats, stats, node_stats) {
        g_autoptr(GArray) meters = meters_of(
            job, stats, g_hash_table_lookup(domains, stats->node->name), host_of(job, stats));
        entry->whole_nodes &= PW_ROW(struct pw_entry_reading, meters, 0)->whole_node;
        PW_EACH (const struct pw_entry_reading, meter, meters)
            add_by_hour(entry->readings, meter, &timeline);
    }
    g_array_unref(timeline.stretches);
}

static void add_node_powers(struct pw_entry *entry, const GArray *node_stats)
{
    PW_EACH (const struct pw_node_stats, stats, node_stats)
        if (!stats->is_estimated && stats->watts > 0 &&
            stats->node->seconds >= LEAST_SECONDS_TO_COMPARE &&
            !(stats->work_share > stats->peer_work_share + MOST_EXTRA_WORK))
            PW_APPEND(entry->node_powers, struct pw_entry_node_power, stats->node->name,
                      pw_intern_printf("%s, %d meters", stats->node->cpu_model, stats->meter_count),
                      stats->node->seconds, stats->watts, stats->peer_watts);
}

/* Findings may concern the same joules, so only the largest is sure not to count any twice. */
static void add_findings(struct pw_entry *entry, const struct pw_job *job)
{
    g_autoptr(GArray) findings = pw_find_all(job);
    PW_EACH (const struct pw_finding, finding, findings)
        PW_APPEND(entry->findings, struct pw_entry_finding, finding->kind,
                  pw_valid_text(finding->title), finding->joules);
    entry->finding = findings->len ? PW_ROW(struct pw_finding, findings, 0)->kind : "";
    entry->at_stake_joules = findings->len ? PW_ROW(struct pw_finding, findings, 0)->joules : NAN;
}

static void add_work(struct pw_entry *entry, const struct pw_job *job)
{
    g_autoptr(GArray) totals = pw_work_totals(job);
    const struct pw_work_total *first = totals->len ? (const void *)totals->data : NULL;
    bool has_work = first && first->amount > 0;
    entry->work_unit = has_work ? first->unit : "";
    entry->work_amount = has_work ? first->amount : NAN;
}

/* Runs from before batch ids were recorded have Slurm's "JOB.STEP" for an id. */
static const char *batch_id_of(const struct pw_job *job)
{
    if (*job->owner.batch_id || strcmp(job->launcher, "slurm") != 0)
        return job->owner.batch_id;
    return pw_intern_printf("%.*s", (int)strcspn(job->id, "."), job->id);
}

static void describe(struct pw_entry *entry, const struct pw_job *job)
{
    const struct pw_owner *owner = &job->owner;
    entry->run_id = *job->run_id ? job->run_id : pw_intern_printf("%s %s", job->id, job->started);
    entry->launch_id = job->id;
    entry->batch_id = batch_id_of(job);
    entry->cluster = owner->cluster;
    entry->recorded_user = owner->user;
    entry->account = owner->account;
    entry->partition = owner->partition;
    entry->qos = owner->qos;
    entry->name = owner->name;
    entry->program = job->program;
    entry->command = job->command;
    entry->energy_kind = job->energy_kind;
    entry->is_allocation = owner->is_allocation != 0;
    entry->complete = job->complete != 0;
    entry->restart_count = owner->restart_count;
    entry->ranks = job->rank_count;
    entry->recorded_ranks = (int32_t)job->ranks->len;
    entry->nodes = job->node_count;
    entry->reported_joules = job->joules;
    entry->rank_joules = job->rank_joules;
    entry->exit_status = job->has_exit_status ? (double)job->exit_status : NAN;
    g_array_append_vals(entry->tags, job->tags->data, job->tags->len);
}

static int find_span(struct pw_entry *entry, const struct pw_job *job, struct pw_error *error)
{
    double joules = 0, longest_seconds = 0;
    entry->start_unix = INFINITY;
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        double start_unix = pw_start_of_node(job, node);
        if (!(start_unix > 0 && node->seconds >= 0 && start_unix + node->seconds < LATEST_UNIX))
            return pw_fail(error, 0, "its times are not between 1970 and 2100");
        entry->start_unix = fmin(entry->start_unix, start_unix);
        entry->end_unix = fmax(entry->end_unix, start_unix + fmax(node->seconds, LEAST_SECONDS));
        longest_seconds = fmax(longest_seconds, node->seconds);
        joules += node->joules;
    }
    if (job->nodes->len == 0 || !(fabs(joules - job->joules) <= 1e-6 * job->joules))
        return pw_fail(error, 0, "its nodes do not add up to its total");
    double meter_count = job->nodes->len;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        meter_count += strcmp(domain->kind, "gpu") == 0;
    if (meter_count * (longest_seconds / PW_HOUR_SECONDS + 2) > MOST_READINGS)
        return pw_fail(error, 0, "it has more than %d hours of nodes and GPUs", MOST_READINGS);
    return 0;
}

static bool is_amount(double value, double most)
{
    return value >= 0 && value <= most;
}

bool pw_entry_is_sound(const struct pw_entry *entry)
{
    PW_EACH (const struct pw_entry_reading, reading, entry->readings)
        if (!is_amount(reading->joules, MOST_JOULES) ||
            !is_amount(reading->rank_joules, MOST_JOULES) ||
            !is_amount(reading->estimated_share, 1) || !is_amount(reading->cpu_seconds, 1e12) ||
            !(reading->cpus >= 1 && reading->cpus <= 1e12) ||
            !(reading->shape.start_unix >= entry->start_unix &&
              reading->shape.start_unix < reading->shape.end_unix &&
              reading->shape.end_unix <= entry->end_unix))
            return false;
    return *entry->run_id && is_amount(entry->start_unix, entry->end_unix) &&
           entry->end_unix <= LATEST_UNIX;
}

struct pw_entry *pw_entry_of(const struct pw_job *job, struct pw_error *error)
{
    g_autoptr(pw_entry) entry = pw_entry_create();
    if (find_span(entry, job, error) < 0)
        return NULL;
    g_autoptr(GArray) node_stats = pw_node_stats_of(job);
    describe(entry, job);
    add_readings(entry, job, node_stats);
    add_findings(entry, job);
    add_work(entry, job);
    if (!entry->is_allocation) /* whose nodes may have done quite different work */
        add_node_powers(entry, node_stats);
    return g_steal_pointer(&entry);
}
