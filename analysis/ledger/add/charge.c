/* Time is cut wherever a reading starts or ends. In each such interval, one of the readings of a
 * meter is the reference, which says what the meter counted. Every reading is charged its ranks'
 * own energy out of that, and what remains is divided by CPUs. */
#include "analysis/ledger/add/charge.h"

#include "analysis/figures/sorting.h"

#include <math.h>
#include <string.h>

/* The weight of a job on a GPU that it does not use. It counts only if no job uses that GPU. */
#define BYSTANDER_WEIGHT 1e-12

/* The readings of one job on one meter. */
struct job_meter {
    GPtrArray *allocations;
    double step_cpus, held_cpus; /* of those in the current interval */
    int allocation_count;
};

struct party {
    struct pw_charged_reading *row;
    struct job_meter *job;
    struct party **meter_reference; /* one place for all readings of its meter */
    bool is_host;
    double seconds;
    double own_joules; /* of an allocation, less those of its steps */

    /* In the current interval. */
    struct party *reference;
    double weight;

    /* As a reference: in the current interval, and then over all in which it is one. */
    double all_weight;
    bool has_other_job;
    double counted_seconds, counted_joules, claimed_joules;
};

struct moment {
    double time_unix;
    struct party *starter; /* NULL at an end */
};

static double seconds_together(const struct pw_energy_shape *a, const struct pw_energy_shape *b)
{
    return fmax(fmin(a->end_unix, b->end_unix) - fmax(a->start_unix, b->start_unix), 0);
}

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

/* The better reference first. A run that holds another begins earlier, or lasts longer. */
static int by_precedence(const void *left, const void *right)
{
    const struct pw_charged_reading *a = left, *b = right;
    const int orders[] = {(a->read.estimated_share == 1) - (b->read.estimated_share == 1),
                          b->is_allocation - a->is_allocation,
                          compare(a->run_start_unix, b->run_start_unix),
                          compare(b->run_end_unix, a->run_end_unix),
                          strcmp(a->run_id, b->run_id),
                          compare(a->read.shape.start_unix, b->read.shape.start_unix)};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
        if (orders[i])
            return orders[i];
    return strcmp(a->read.meter, b->read.meter);
}

/* An allocation's own energy includes that of its steps. Where it was measured and they were not,
 * their CPU time tells their part of it better than their estimates do. */
static void take_step_from_allocations(struct party *step)
{
    const struct pw_entry_reading *inner = &step->row->read;
    for (guint i = 0; i < step->job->allocations->len; i++) {
        struct party *allocation = step->job->allocations->pdata[i];
        const struct pw_entry_reading *outer = &allocation->row->read;
        double share = seconds_together(&inner->shape, &outer->shape) / step->seconds;
        if (share > 0 && inner->estimated_share > outer->estimated_share && outer->cpu_seconds > 0)
            step->own_joules =
                outer->rank_joules * fmin(inner->cpu_seconds / outer->cpu_seconds, 1);
        allocation->own_joules = fmax(allocation->own_joules - share * step->own_joules, 0);
    }
}

/* Whatever a whole node's meter did not name as a GPU is in its host's reading. */
static struct party *reference_of(const struct party *party, const struct party *host)
{
    struct party *best = *party->meter_reference;
    return host && host->row->read.whole_node && best->row->run != host->row->run
               ? (struct party *)host
               : best;
}

static void choose_references(struct party **active, guint count)
{
    const struct party *host = NULL;
    for (guint i = count; i-- > 0;) {
        *active[i]->meter_reference = active[i];
        host = active[i]->is_host ? active[i] : host;
    }
    for (guint i = 0; host && host->row->read.whole_node && i < count; i++)
        if (active[i]->row->run == host->row->run && !active[i]->is_host)
            *active[i]->meter_reference = active[i];
    for (guint i = 0; i < count; i++)
        active[i]->reference = reference_of(active[i], host);
}

/* A job weighs as many CPUs as it holds. While it has steps, they bear that between them. */
static double weight_of(const struct party *party)
{
    const struct job_meter *job = party->job;
    const struct pw_entry_reading *read = &party->row->read;
    if (!party->is_host && party->reference->is_host)
        return 0;
    double weight = read->cpus / job->step_cpus * fmax(job->held_cpus, job->step_cpus);
    if (party->row->is_allocation)
        weight = job->step_cpus > 0 ? 0 : fmax(job->held_cpus, 1) / job->allocation_count;
    return party->is_host || read->rank_joules > 0 ? weight : weight * BYSTANDER_WEIGHT;
}

static void weigh(struct party **active, guint count)
{
    for (guint i = 0; i < count; i++) {
        *active[i]->job = (struct job_meter){active[i]->job->allocations};
        active[i]->all_weight = 0;
        active[i]->has_other_job = false;
    }
    for (guint i = 0; i < count; i++) {
        const struct pw_charged_reading *row = active[i]->row;
        struct job_meter *job = active[i]->job;
        job->held_cpus = fmax(job->held_cpus, row->read.held_cpus);
        job->step_cpus += row->is_allocation ? 0 : row->read.cpus;
        job->allocation_count += row->is_allocation;
    }
    for (guint i = 0; i < count; i++) {
        struct party *reference = active[i]->reference;
        active[i]->weight = weight_of(active[i]);
        reference->all_weight += active[i]->weight;
        reference->has_other_job |= reference->row->job != active[i]->row->job;
    }
}

typedef void interval_visitor(struct party *party, double start_unix, double end_unix);

static void count_interval(struct party *party, double start_unix, double end_unix)
{
    const struct pw_entry_reading *read = &party->row->read;
    party->reference->claimed_joules +=
        party->own_joules * (end_unix - start_unix) / party->seconds;
    if (party->reference != party)
        return;
    party->counted_seconds += end_unix - start_unix;
    party->counted_joules += read->joules * (pw_shape_share_before(&read->shape, end_unix) -
                                             pw_shape_share_before(&read->shape, start_unix));
}

static void charge_interval(struct party *party, double start_unix, double end_unix)
{
    const struct party *reference = party->reference;
    const struct pw_entry_reading *meter = &reference->row->read;
    double seconds = end_unix - start_unix, share = party->weight / reference->all_weight;
    double left_joules = reference->counted_joules - reference->claimed_joules;
    double own_joules = party->own_joules * seconds / party->seconds;
    if (left_joules < 0) /* each run has its own model, and together they may claim too much */
        own_joules *= reference->counted_joules / reference->claimed_joules;
    double joules =
        own_joules + share * fmax(left_joules, 0) * seconds / reference->counted_seconds;

    struct pw_charge *charge = &party->row->charge;
    charge->node_seconds += party->is_host ? share * seconds : 0;
    charge->joules += joules;
    charge->estimated_joules += joules * meter->estimated_share;
    charge->own_joules += meter->shared || reference->has_other_job ? own_joules : joules;
}

/* Keeps them in the order of their array, which is that of precedence. */
static void activate(GPtrArray *active, struct party *party)
{
    guint place = active->len;
    while (place > 0 && (struct party *)active->pdata[place - 1] > party)
        place--;
    g_ptr_array_insert(active, (int)place, party);
}

static void drop_ended(GPtrArray *active, double time_unix)
{
    guint kept = 0;
    for (guint i = 0; i < active->len; i++)
        if (((struct party *)active->pdata[i])->row->read.shape.end_unix > time_unix)
            active->pdata[kept++] = active->pdata[i];
    g_ptr_array_set_size(active, (int)kept);
}

static void sweep(const GArray *moments, interval_visitor *visit)
{
    g_autoptr(GPtrArray) active = g_ptr_array_new();
    for (guint m = 0; m + 1 < moments->len; m++) {
        const struct moment *moment = PW_ROW(struct moment, moments, m);
        if (moment->starter)
            activate(active, moment->starter);
        if (moment[1].time_unix == moment->time_unix)
            continue;
        drop_ended(active, moment->time_unix);
        choose_references((struct party **)active->pdata, active->len);
        weigh((struct party **)active->pdata, active->len);
        for (guint i = 0; i < active->len; i++)
            visit(active->pdata[i], moment->time_unix, moment[1].time_unix);
    }
}

/* Takes the key. */
static void *zeroed_for(GHashTable *table, char *key, size_t size)
{
    void *value = g_hash_table_lookup(table, key);
    if (value)
        g_free(key);
    else
        g_hash_table_insert(table, key, value = g_malloc0(size));
    return value;
}

static void free_job_meter(void *job)
{
    g_ptr_array_unref(((struct job_meter *)job)->allocations);
    g_free(job);
}

static void enter(struct party *party, struct pw_charged_reading *row, GHashTable *jobs,
                  GHashTable *meters)
{
    const struct pw_entry_reading *read = &row->read;
    char *job_key = g_strdup_printf("%" G_GINT64_FORMAT " %s", row->job, read->meter);
    *party = (struct party){row,
                            zeroed_for(jobs, job_key, sizeof(struct job_meter)),
                            zeroed_for(meters, g_strdup(read->meter), sizeof(struct party *)),
                            strcmp(read->meter, PW_HOST_METER) == 0,
                            read->shape.end_unix - read->shape.start_unix,
                            read->rank_joules};
    if (!party->job->allocations)
        party->job->allocations = g_ptr_array_new();
    if (row->is_allocation)
        g_ptr_array_add(party->job->allocations, party);
    row->charge = (struct pw_charge){0};
}

void pw_charge_readings(GArray *readings)
{
    g_autoptr(GHashTable) jobs =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_job_meter);
    g_autoptr(GHashTable) meters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GArray) parties = g_array_set_size(PW_ARRAY_OF(struct party), readings->len);
    g_autoptr(GArray) moments = PW_ARRAY_OF(struct moment);
    g_array_sort(readings, by_precedence);
    for (guint i = 0; i < readings->len; i++)
        enter(PW_ROW(struct party, parties, i), PW_ROW(struct pw_charged_reading, readings, i),
              jobs, meters);
    PW_EACH (struct party, party, parties) {
        if (!party->row->is_allocation)
            take_step_from_allocations(party);
        PW_APPEND(moments, struct moment, party->row->read.shape.start_unix, party);
        PW_APPEND(moments, struct moment, party->row->read.shape.end_unix);
    }
    pw_sort_rising(moments, offsetof(struct moment, time_unix));
    sweep(moments, count_interval);
    sweep(moments, charge_interval);
}
