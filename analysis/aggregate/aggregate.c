#include "analysis/aggregate/aggregate.h"

#include "analysis/aggregate/allocation.h"
#include "analysis/aggregate/join.h"
#include "analysis/aggregate/power_grid.h"
#include "analysis/aggregate/site_totals.h"
#include "analysis/aggregate/wait_totals.h"
#include "analysis/attribute/ownership.h"
#include "analysis/attribute/warnings.h"
#include "analysis/model/model.h"
#include "analysis/symbols/function_totals.h"
#include "common/clock.h"

#include <math.h>

enum { MOST_LOSSES_NAMED = 100 };

struct pw_aggregate {
    struct pw_job *job;
    struct pw_job_index job_index;
    struct pw_function_index function_index;
    struct pw_kernel_totals *kernels;
    struct pw_site_totals *sites;
    struct pw_wait_totals *waits;
    struct pw_symbols *symbols;
    struct pw_power_grid *power;
    GArray *warnings;
    GHashTable *node_names;
    int64_t start_unix_ns, end_unix_ns;
    int lowest_rank;
    bool interposed, has_measured, has_estimated, has_node_files;
};

struct pw_aggregate *pw_aggregate_create(const char *model)
{
    struct pw_aggregate *aggregate = g_new0(struct pw_aggregate, 1);
    aggregate->job = pw_job_create();
    aggregate->job->requested_model = model;
    aggregate->job->model_version = PW_MODEL_VERSION;
    aggregate->job->complete = true;
    aggregate->kernels = pw_kernel_totals_create(aggregate->job);
    aggregate->sites = pw_site_totals_create(aggregate->job);
    aggregate->waits = pw_wait_totals_create(aggregate->job);
    aggregate->power = pw_power_grid_create();
    aggregate->warnings = PW_ARRAY_OF(struct pw_counted_warning);
    aggregate->node_names = pw_numbering_create();
    aggregate->start_unix_ns = INT64_MAX;
    aggregate->lowest_rank = INT32_MAX;
    pw_job_index_init(&aggregate->job_index, aggregate->job);
    pw_function_index_init(&aggregate->function_index, aggregate->job);
    return aggregate;
}

void pw_aggregate_use_symbols(struct pw_aggregate *aggregate, struct pw_symbols *symbols)
{
    aggregate->symbols = symbols;
}

void pw_aggregate_add_loss(struct pw_aggregate *aggregate, const char *text)
{
    aggregate->job->complete = false;
    pw_warnings_add_up_to(aggregate->warnings, MOST_LOSSES_NAMED, "loss", "file", text);
}

/* The node with the lowest rank speaks for the job. */
static void describe_job(struct pw_aggregate *aggregate, const struct pw_job *node_job)
{
    struct pw_job *job = aggregate->job;
    int lowest_rank = INT32_MAX;
    PW_EACH (const struct pw_job_rank, rank, node_job->ranks)
        lowest_rank = MIN(lowest_rank, rank->rank);
    job->mpi_seen |= node_job->mpi_seen;
    job->complete &= node_job->complete;
    job->rank_count = MAX(job->rank_count, node_job->rank_count);
    bool leads = lowest_rank < aggregate->lowest_rank || job->nodes->len == 0;
    pw_join_ownership(job, node_job, leads);
    if (!leads)
        return;
    aggregate->lowest_rank = lowest_rank;
    job->id = node_job->id;
    job->run_id = node_job->run_id;
    job->launcher = node_job->launcher;
    job->pwrwrap_version = node_job->pwrwrap_version;
    job->command = node_job->command;
    job->mpi_library = node_job->mpi_library;
    job->build_id = node_job->build_id;
    job->loaded_modules = node_job->loaded_modules;
    job->omp_num_threads = node_job->omp_num_threads;
    g_array_append_vals(g_array_set_size(job->tags, 0), node_job->tags->data, node_job->tags->len);
}

static void add_time(struct pw_aggregate *aggregate, const struct pw_job *node_job)
{
    const struct pw_job_node *node = PW_ROW(struct pw_job_node, node_job->nodes, 0);
    pw_number_of(aggregate->node_names, 0, g_intern_string(node->name));
    if (node->started_unix_ns < aggregate->start_unix_ns) {
        aggregate->start_unix_ns = node->started_unix_ns;
        aggregate->job->started = node_job->started;
    }
    aggregate->end_unix_ns =
        MAX(aggregate->end_unix_ns, node->started_unix_ns + llround(node->seconds * 1e9));
    PW_EACH (const struct pw_job_power, stretch, node_job->power)
        pw_power_grid_add(aggregate->power, node->started_unix_ns, stretch);
}

void pw_aggregate_add_result(struct pw_aggregate *aggregate, const struct pw_node_result *result)
{
    describe_job(aggregate, result->job);
    add_time(aggregate, result->job);
    pw_join_node_job(&aggregate->job_index, &aggregate->function_index, aggregate->kernels,
                     aggregate->power, result->job);
    pw_site_totals_add(aggregate->sites, result->job);
    pw_wait_totals_add(aggregate->waits, &aggregate->job_index, aggregate->sites, result);
    g_array_append_vals(aggregate->warnings, result->warnings->data, result->warnings->len);
    aggregate->interposed |= result->interposed;
    aggregate->has_measured |= result->has_measured;
    aggregate->has_estimated |= result->has_estimated;
}

void pw_aggregate_add_node(struct pw_aggregate *aggregate, const struct pw_record *record)
{
    g_autoptr(pw_node_result) result =
        pw_attribute_node(record, aggregate->job->requested_model, aggregate->symbols);
    pw_aggregate_add_result(aggregate, result);
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct pw_job_rank *)left)->rank - ((const struct pw_job_rank *)right)->rank;
}

void pw_aggregate_note_node_files(struct pw_aggregate *aggregate)
{
    aggregate->has_node_files = true;
}

static void add_missing(struct pw_aggregate *aggregate, int first, int last)
{
    if (first > last)
        return;
    const char *ranks = first == last ? pw_intern_printf("rank %d has", first)
                                      : pw_intern_printf("ranks %d to %d have", first, last);
    const char *files = aggregate->has_node_files ? ""
                        : first == last
                            ? pw_intern_printf(" (rank-%d.h5)", first)
                            : pw_intern_printf(" (rank-%d.h5 to rank-%d.h5)", first, last);
    pw_aggregate_add_loss(aggregate, pw_intern_printf("%s no data%s", ranks, files));
}

static void find_missing_ranks(struct pw_aggregate *aggregate)
{
    int next = 0;
    PW_EACH (const struct pw_job_rank, rank, aggregate->job->ranks) {
        add_missing(aggregate, next, rank->rank - 1);
        next = rank->rank + 1;
    }
    add_missing(aggregate, next, aggregate->job->rank_count - 1);
}

/* How the CPUs' energy was split. A rest counts only where nothing else has that. */
static const char *model_of(const struct pw_job *job)
{
    const char *model = NULL, *fallback = PW_ESTIMATE_MODEL;
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        if (!domain->in_total || strcmp(domain->kind, "gpu") == 0)
            continue;
        if (strcmp(domain->kind, "rest") == 0)
            fallback = domain->model;
        else
            model = !model || strcmp(model, domain->model) == 0 ? domain->model : "mixed";
    }
    return model ? model : fallback;
}

struct pw_job *pw_aggregate_finish(struct pw_aggregate *aggregate)
{
    struct pw_job *job = aggregate->job;
    job->node_count = (int32_t)g_hash_table_size(aggregate->node_names);
    job->seconds =
        job->node_count ? pw_seconds(aggregate->end_unix_ns - aggregate->start_unix_ns) : 0;
    job->energy_kind = aggregate->has_estimated ? "mixed" : "measured";
    job->energy_kind = aggregate->has_measured ? job->energy_kind : "estimated";
    job->model = model_of(job);
    g_array_sort(job->ranks, by_rank);
    if (!job->owner.is_allocation)
        find_missing_ranks(aggregate);
    if (job->exit_status == 0 && (int)job->ranks->len < job->rank_count &&
        !job->owner.is_allocation)
        job->has_exit_status = false;
    pw_total_phases(&aggregate->job_index);
    pw_power_grid_close(aggregate->power, aggregate->start_unix_ns, aggregate->end_unix_ns, job);
    if (job->owner.is_allocation &&
        pw_complete_allocation(job, aggregate->start_unix_ns, aggregate->warnings) &&
        aggregate->has_measured)
        job->energy_kind = "mixed";
    pw_warnings_finish(aggregate->warnings, aggregate->interposed, job);
    pw_close_functions(&aggregate->function_index, aggregate->symbols);
    pw_kernel_totals_finish(aggregate->kernels);
    pw_site_totals_finish(aggregate->sites);
    pw_wait_totals_finish(aggregate->waits);
    pw_job_make_text_valid(job);
    pw_function_index_clear(&aggregate->function_index);
    pw_job_index_clear(&aggregate->job_index);
    g_hash_table_unref(aggregate->node_names);
    g_array_unref(aggregate->warnings);
    g_free(aggregate);
    return job;
}
