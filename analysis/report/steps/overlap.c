#include "analysis/report/steps/overlap.h"

#include "common/clock.h"

#include <math.h>

enum { PROFILE_STEPS = 256 };

/* How one kind of domain's energy built up over a run. A job has no timeline for each node, so all
 * of its nodes are taken to follow this one. */
struct profile {
    double start, seconds;
    float shares[PROFILE_STEPS + 1];
};

/* What one run has counted on one meter. Times are Unix seconds. */
struct reading {
    const char *meter;
    double start, end, joules;
    const struct profile *profile; /* NULL for steady power */
    guint run;
    const char *node; /* NULL in an allocation */
};

/* A time in which the whole of a node was metered for a batch job. */
struct allocation {
    double start, end;
};

struct pw_overlap {
    GArray *readings;
    GPtrArray *profiles;
    GHashTable *allocations; /* by node: GArray of struct allocation */
    guint run_count;
};

struct pw_overlap *pw_overlap_create(void)
{
    struct pw_overlap *overlap = g_new(struct pw_overlap, 1);
    *overlap = (struct pw_overlap){
        PW_ARRAY_OF(struct reading), g_ptr_array_new_with_free_func(g_free),
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref)};
    return overlap;
}

static double fraction_before(double time, double start, double seconds)
{
    return seconds > 0 ? fmin(fmax((time - start) / seconds, 0), 1) : time > start;
}

static struct profile *profile_of(const struct pw_job *job, const char *kind, double start)
{
    double joules[PROFILE_STEPS + 1] = {0};
    PW_EACH (const struct pw_job_power, row, job->power)
        for (int i = strcmp(row->kind, kind) == 0 ? PROFILE_STEPS : 0; i > 0; i--)
            joules[i] += row->joules * fraction_before(job->seconds * i / PROFILE_STEPS,
                                                       row->start_seconds, row->seconds);
    if (!(joules[PROFILE_STEPS] > 0))
        return NULL;
    struct profile *profile = g_new(struct profile, 1);
    *profile = (struct profile){start, job->seconds};
    for (int i = 0; i <= PROFILE_STEPS; i++)
        profile->shares[i] = (float)(joules[i] / joules[PROFILE_STEPS]);
    return profile;
}

static double share_before(const struct profile *profile, double time)
{
    double place = fraction_before(time, profile->start, profile->seconds) * PROFILE_STEPS;
    int step = MIN((int)place, PROFILE_STEPS - 1);
    return profile->shares[step] +
           (place - step) * (profile->shares[step + 1] - profile->shares[step]);
}

static double joules_before(const struct reading *reading, double time)
{
    double share = fraction_before(time, reading->start, reading->end - reading->start);
    if (reading->profile && share > 0 && share < 1) {
        double first = share_before(reading->profile, reading->start);
        double whole = share_before(reading->profile, reading->end) - first;
        share = whole > 0 ? (share_before(reading->profile, time) - first) / whole : share;
    }
    return reading->joules * share;
}

/* An older job.h5 has the start only as text, to the second. */
double pw_start_of_node(const struct pw_job *job, const struct pw_job_node *node)
{
    if (node && node->started_unix_ns > 0) {
        struct timespec time = pw_timespec(node->started_unix_ns);
        return (double)time.tv_sec + pw_seconds(time.tv_nsec);
    }
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(job->started, NULL);
    return time ? (double)g_date_time_to_unix(time) : NAN;
}

static double start_of(const struct pw_job *job)
{
    double start = job->nodes->len ? NAN : pw_start_of_node(job, NULL);
    PW_EACH (const struct pw_job_node, node, job->nodes)
        start = fmin(start, pw_start_of_node(job, node));
    return start;
}

static void add_allocation(struct pw_overlap *overlap, const struct pw_job *job)
{
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        if (!g_hash_table_contains(overlap->allocations, node->name))
            g_hash_table_insert(overlap->allocations, (void *)node->name,
                                PW_ARRAY_OF(struct allocation));
        double start = pw_start_of_node(job, node);
        PW_APPEND(g_hash_table_lookup(overlap->allocations, node->name), struct allocation, start,
                  start + node->seconds);
    }
}

/* By node and time, since an allocation may have read other meters than its steps could. */
static bool is_within_allocation(const struct pw_overlap *overlap, const struct reading *reading)
{
    const GArray *allocations =
        reading->node ? g_hash_table_lookup(overlap->allocations, reading->node) : NULL;
    double middle = (reading->start + reading->end) / 2;
    for (guint i = 0; allocations && i < allocations->len; i++)
        if (PW_ROW(struct allocation, allocations, i)->start <= middle &&
            PW_ROW(struct allocation, allocations, i)->end >= middle)
            return true;
    return false;
}

double pw_overlap_add(struct pw_overlap *overlap, const struct pw_job *job)
{
    double job_start = start_of(job);
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) profiles = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (struct pw_job_node, node, job->nodes)
        g_hash_table_insert(nodes, (void *)node->name, node);
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        const struct pw_job_node *node = g_hash_table_lookup(nodes, domain->node);
        if (!node || !domain->in_total || isnan(job_start))
            continue;
        if (!g_hash_table_contains(profiles, domain->kind)) {
            struct profile *profile = profile_of(job, domain->kind, job_start);
            g_ptr_array_add(overlap->profiles, profile);
            g_hash_table_insert(profiles, (void *)domain->kind, profile);
        }
        double start = pw_start_of_node(job, node);
        PW_APPEND(overlap->readings, struct reading,
                  pw_intern_printf("%s/%s", domain->node, domain->name), start,
                  start + node->seconds, domain->joules,
                  g_hash_table_lookup(profiles, domain->kind), overlap->run_count,
                  job->owner.is_allocation ? NULL : node->name);
    }
    if (job->owner.is_allocation)
        add_allocation(overlap, job);
    overlap->run_count++;
    return job_start;
}

/* Of two that start together, the longer is first: it is then counted as it was measured. */
static int by_meter_and_start(const void *left, const void *right)
{
    const struct reading *a = left, *b = right;
    if (a->meter != b->meter)
        return strcmp(a->meter, b->meter);
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->end < b->end) - (a->end > b->end);
}

GArray *pw_overlap_close(struct pw_overlap *overlap)
{
    GArray *joules = g_array_set_size(PW_ARRAY_OF(double), overlap->run_count);
    const struct reading *latest = NULL; /* of this meter so far */
    g_array_sort(overlap->readings, by_meter_and_start);
    PW_EACH (const struct reading, reading, overlap->readings) {
        if (is_within_allocation(overlap, reading)) {
            *PW_ROW(double, joules, reading->run) += reading->joules;
            continue;
        }
        bool is_same_meter = latest && latest->meter == reading->meter;
        if (is_same_meter && latest->run != reading->run)
            *PW_ROW(double, joules, reading->run) += joules_before(reading, latest->end);
        if (!is_same_meter || reading->end > latest->end)
            latest = reading;
    }
    g_array_unref(overlap->readings);
    g_ptr_array_unref(overlap->profiles);
    g_hash_table_unref(overlap->allocations);
    g_free(overlap);
    return joules;
}
