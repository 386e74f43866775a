#include "analysis/attribute/attribute.h"

#include "analysis/attribute/devices.h"
#include "analysis/attribute/fault_warnings.h"
#include "analysis/attribute/functions/function_rows.h"
#include "analysis/attribute/gpu_rows.h"
#include "analysis/attribute/iterations.h"
#include "analysis/attribute/rows/phase_power.h"
#include "analysis/attribute/sites/site_rows.h"
#include "analysis/attribute/waits/io_rows.h"
#include "analysis/attribute/waits/wait_rows.h"
#include "analysis/attribute/warnings.h"
#include "analysis/fill/fill.h"
#include "analysis/model/constants.h"
#include "analysis/model/domain_energy.h"
#include "analysis/model/estimate.h"
#include "analysis/model/fit/fit.h"
#include "analysis/model/node_meter_model.h"
#include "analysis/model/socket_usage.h"

#include <math.h>

struct attribution {
    struct pw_node_result *result;
    struct pw_job *job; /* the result's, as are the warnings */
    GArray *warnings;
    const struct pw_record *record;
    struct pw_rank_rows *rows;               /* by rank index */
    struct pw_cpu_per_phase **cpu_per_phase; /* by rank index */
    struct pw_code *code;                    /* NULL without functions */
    struct pw_io_rows *io;
};

/* Adds to the domain's row, which several sockets may share. An estimate has no domain. */
static void add_split(struct attribution *attribution, const struct pw_usage *usage,
                      const struct pw_model *model, const struct pw_domain *domain,
                      const double *bin_joules, struct pw_job_domain *row)
{
    struct pw_job *job = attribution->job;
    struct pw_split *split = pw_split_create(usage, model, bin_joules);
    if (domain)
        pw_split_add_fill_errors(split, attribution->record, domain);
    pw_add_energy(job, attribution->rows, split, row->kind);
    pw_add_functions(attribution->code, split);
    pw_io_rows_add_split(attribution->io, attribution->rows, split);
    pw_add_phase_power(job, attribution->rows, split);
    pw_add_power(job, row->kind, &usage->bins, split->bin_joules);
    job->joules += split->total_joules;
    row->joules += split->total_joules;
    row->idle_joules += split->joules[PW_IDLE_USER];
    row->model = model->name;
    row->joules_error += domain ? 0 : model->least_error * split->total_joules;
    for (guint user = 0; user < usage->users->len; user++)
        row->joules_error += split->extra_error_joules[user];
    for (int rank_index = 0; rank_index < usage->rank_count; rank_index++)
        row->rank_count += usage->first_user[rank_index] >= 0;
    if (model->covariance) {
        row->intervals = model->intervals;
        row->explained = model->explained;
        row->held_out_error = model->held_out_error;
        row->share_at_limit = model->share_at_limit;
        row->misfit = split->misfit;
        row->static_watts = model->static_watts * pw_cpus_of(usage);
    }
    pw_split_destroy(split);
}

static struct pw_model *choose_model(struct attribution *attribution, const struct pw_usage *usage,
                                     const struct pw_domain *domain)
{
    if (strcmp(attribution->job->requested_model, PW_FITTED_MODEL) != 0)
        return pw_model_cpu_time(usage);
    struct pw_fitted_meter meter = pw_meter_of(domain);
    bool has_data;
    struct pw_model *model = pw_model_fit(usage, &meter, &has_data);
    if (model && model->share_at_limit > WARNED_SHARE_AT_LIMIT)
        pw_warnings_add(attribution->warnings, "power limit", "domain",
                        "%s on %s ran at its limit of %g W for %.0f%% of the time, in "
                        "which phases are hard to tell apart",
                        domain->name, attribution->record->node.name, domain->limit_watts,
                        100 * model->share_at_limit);
    if (model)
        return model;
    const char *why = has_data ? "has no solution for its"
                               : pw_intern_printf("has too few samples (%u) to fit a",
                                                  usage->intervals->spans->len);
    pw_warnings_add(attribution->warnings, has_data ? "no fit" : "too short", "domain",
                    "%s on %s %s power model, so it is shared by CPU time", domain->name,
                    attribution->record->node.name, why);
    return pw_model_cpu_time(usage);
}

static void add_socket_domain(struct attribution *attribution, const struct pw_usage *usage,
                              const struct pw_domain *domain, struct pw_job_domain *row)
{
    g_autofree double *bin_joules = g_new(double, usage->bins.spans->len + 1);
    for (size_t bin = 0; bin < usage->bins.spans->len; bin++)
        bin_joules[bin] = fmax(pw_series_row(&usage->bins, bin).values[domain->column], 0) * 1e-6;
    struct pw_model *model = choose_model(attribution, usage, domain);
    add_split(attribution, usage, model, domain, bin_joules, row);
    pw_model_destroy(model);
}

/* Whether a meter of that kind, which has moved, includes the socket's CPUs. */
static bool is_metered(const struct pw_record *record, int socket, const char *kind)
{
    PW_EACH (const struct pw_domain, domain, record->node.domains)
        if (pw_is_kind(domain, kind) && pw_domain_covers(record, domain, socket) &&
            pw_domain_joules(record, domain) > 0)
            return true;
    return false;
}

/* A later release may count kinds in the total that this one does not know. Nothing says that such
 * a domain holds the CPUs' work, so it goes with the rest of the node. */
static const char *kind_in_total(const struct pw_domain *domain)
{
    static const char *const known[] = {"package", "dram", "gpu", NULL};
    return g_strv_contains(known, domain->kind) ? domain->kind : "rest";
}

static bool has_cpus_in_it(const struct pw_record *record, const struct pw_domain *domain)
{
    for (int socket = 0; pw_is_kind(domain, "rest") && socket < record->node.socket_count; socket++)
        if (pw_domain_covers(record, domain, socket) && !is_metered(record, socket, "package"))
            return true;
    return strcmp(kind_in_total(domain), "rest") != 0;
}

static void add_node_domain(struct attribution *attribution, int socket,
                            const struct pw_usage *usage, const struct pw_domain *domain,
                            struct pw_job_domain *row)
{
    const struct pw_record *record = attribution->record;
    g_autofree double *bin_joules = NULL;
    struct pw_model *model = pw_node_meter_model(record, socket, usage, domain,
                                                 has_cpus_in_it(record, domain), &bin_joules);
    if (model)
        add_split(attribution, usage, model, domain, bin_joules, row);
    pw_model_destroy(model);
}

/* The sockets share one row for the rest of the node. */
static struct pw_job_domain *estimated_row(struct attribution *attribution, int socket,
                                           enum pw_estimated_kind kind, const char *basis)
{
    const struct pw_socket *own = attribution->record->sockets->pdata[socket];
    const char *name = pw_estimated_kinds[kind];
    GArray *rows = attribution->job->domains;
    PW_EACH (struct pw_job_domain, row, rows)
        if (kind == PW_ESTIMATED_REST && row->name == name)
            return row;
    PW_APPEND(rows, struct pw_job_domain, .node = attribution->record->node.name, .kind = name,
              .name =
                  kind == PW_ESTIMATED_REST ? name : pw_intern_printf("%s-%d", name, own->package),
              .source = PW_ESTIMATE_MODEL, .in_total = true, .basis = g_intern_string(basis));
    return PW_ROW(struct pw_job_domain, rows, rows->len - 1);
}

static void add_estimate(struct attribution *attribution, int socket, const struct pw_usage *usage,
                         bool has_meter)
{
    const struct pw_node *node = &attribution->record->node;
    struct pw_node_power power = pw_power_of_record(attribution->record);
    for (enum pw_estimated_kind kind = 0; kind < PW_ESTIMATED_KINDS; kind++) {
        if (!pw_has_curve(&power, kind) ||
            is_metered(attribution->record, socket, pw_estimated_kinds[kind]))
            continue;
        g_autofree double *bin_joules = NULL;
        struct pw_model *model = pw_model_estimate(usage, &power, kind, &bin_joules);
        add_split(attribution, usage, model, NULL, bin_joules,
                  estimated_row(attribution, socket, kind, power.basis));
        pw_model_destroy(model);
    }
    g_autofree char *why =
        has_meter ? g_strdup("its counter stands still") : pw_why_unmetered(node);
    pw_warnings_add(attribution->warnings, PW_ESTIMATE_TOPIC, "socket",
                    "energy on %s is estimated from %s: %s", node->name, power.basis, why);
    attribution->result->has_estimated = true;
}

/* rows is by domain. One that is left out has no name. */
static void add_socket(struct attribution *attribution, int socket, struct pw_job_domain *rows)
{
    const struct pw_record *record = attribution->record;
    struct pw_usage *usage =
        pw_socket_usage_create(record, socket, attribution->cpu_per_phase, attribution->code);
    bool has_meter = false;
    struct pw_job_domain *row = rows;
    PW_EACH (const struct pw_domain, domain, record->node.domains) {
        has_meter |= pw_domain_covers(record, domain, socket);
        if (row->in_total && domain->socket == socket)
            add_socket_domain(attribution, usage, domain, row);
        else if (row->in_total && domain->socket == PW_WHOLE_NODE && !pw_is_kind(domain, "gpu"))
            add_node_domain(attribution, socket, usage, domain, row);
        if (row->name && domain->socket == socket)
            g_array_append_vals(attribution->job->domains, row, 1);
        row++;
    }
    if (usage->cpu_count > 0 && !is_metered(record, socket, "package") &&
        !is_metered(record, socket, "rest"))
        add_estimate(attribution, socket, usage, has_meter);
    pw_add_counts(attribution->job, attribution->rows, usage, record->node.events);
    pw_add_code_time(attribution->code, usage);
    pw_io_rows_add_usage(attribution->io, attribution->rows, usage);
    pw_usage_destroy(usage);
}

static void warn_of_omission(struct attribution *attribution, const struct pw_domain *domain,
                             double joules)
{
    const char *node = attribution->record->node.name;
    if (!pw_is_kind(domain, "rest"))
        pw_warnings_add(attribution->warnings, "frozen", "domain",
                        "the counter of %s on %s never moved, and is left out", domain->name, node);
    else if (joules < 0)
        pw_warnings_add(attribution->warnings, "rest", "meter",
                        "%s on %s shows %.3g J less than its parts, so their sum is the "
                        "total; a slow meter lags in a short run",
                        domain->whole, node, -joules);
}

/* A domain in the total starts at 0 J, and gains the joules of each split. */
static struct pw_job_domain row_of(struct attribution *attribution, const struct pw_domain *domain)
{
    double joules = pw_domain_joules(attribution->record, domain);
    if (joules <= 0) {
        warn_of_omission(attribution, domain, joules);
        attribution->result->has_estimated |= domain->in_total && domain->lost_seconds > 0;
        return (struct pw_job_domain){0};
    }
    const char *kind = domain->in_total ? kind_in_total(domain) : domain->kind;
    if (!pw_is_kind(domain, kind))
        pw_warnings_add(
            attribution->warnings, "unknown kind", "domain",
            "%s on %s is of the unknown kind \"%s\", and counts as the rest of the node",
            domain->name, attribution->record->node.name, domain->kind);
    double lost_seconds = pw_lost_seconds(&attribution->record->node, domain);
    attribution->result->has_measured |= domain->in_total;
    attribution->result->has_estimated |= domain->in_total && lost_seconds > 0;
    return (struct pw_job_domain){.node = attribution->record->node.name,
                                  .name = domain->name,
                                  .kind = kind,
                                  .source = domain->source,
                                  .model = "",
                                  .joules = domain->in_total ? 0 : joules,
                                  .in_total = domain->in_total,
                                  .lost_seconds = lost_seconds,
                                  .limit_watts = domain->limit_watts,
                                  .integrated = domain->integrated,
                                  .shared = domain->shared};
}

static void add_domains(struct attribution *attribution)
{
    const struct pw_node *node = &attribution->record->node;
    g_autofree struct pw_job_domain *rows = g_new(struct pw_job_domain, node->domains->len + 1);
    for (guint i = 0; i < node->domains->len; i++)
        rows[i] = row_of(attribution, PW_ROW(struct pw_domain, node->domains, i));
    for (int socket = 0; socket < node->socket_count; socket++)
        add_socket(attribution, socket, rows);
    for (guint i = 0; i < node->domains->len; i++) {
        const struct pw_domain *domain = PW_ROW(struct pw_domain, node->domains, i);
        if (!rows[i].name || domain->socket != PW_WHOLE_NODE)
            continue;
        if (domain->in_total && pw_is_kind(domain, "gpu"))
            pw_attribute_gpu(attribution->result, attribution->rows, attribution->record, (int)i,
                             &rows[i]);
        g_array_append_val(attribution->job->domains, rows[i]);
    }
}

struct pw_node_result *pw_attribute_node(const struct pw_record *record, const char *model,
                                         struct pw_symbols *symbols)
{
    struct pw_node_result *result = pw_node_result_create(record, model);
    g_autofree struct pw_rank_rows *rows = g_new0(struct pw_rank_rows, record->ranks->len + 1);
    g_autoptr(GPtrArray) rates = pw_cpu_per_phase_fit(record);
    struct pw_cpu_per_phase **cpu_per_phase = (void *)rates->pdata;
    struct pw_job_index index;
    pw_job_index_init(&index, result->job);
    PW_EACH_RANK (rank, record)
        pw_add_rank_rows(&index, &record->node, rank, &rows[rank->rank_index]);
    struct pw_record *filled = pw_filled_record_create(record, cpu_per_phase);
    record = filled ? filled : record;
    pw_warn_of_meter_faults(result->warnings, &record->node);
    struct pw_code *code = pw_code_create(record, symbols, result->job);
    struct pw_io_rows *io = pw_io_rows_create(result->job, symbols);
    add_domains(&(struct attribution){result, result->job, result->warnings, record, rows,
                                      cpu_per_phase, code, io});
    pw_add_launches(result->job, rows, record);
    pw_attribute_gauges(result->job, record->node.name, record->node.gauges);
    pw_attribute_functions(code, rows); /* after all energy */
    pw_code_destroy(code);
    pw_attribute_sites(result->job, rows, record, symbols);
    PW_EACH_RANK (rank, record) {
        pw_attribute_levels(result->job, &rows[rank->rank_index], rank, record->node.gauges);
        PW_ROW(struct pw_job_rank, result->job->ranks, rows[rank->rank_index].rank)->thread_count =
            rank->thread_count;
        pw_add_iterations(result->job, rank, &rows[rank->rank_index]);
        g_autofree int *io_sites = pw_attribute_io(io, rank, &rows[rank->rank_index]);
        pw_keep_snapshots(&result->waits, rank, &rows[rank->rank_index], io_sites);
        pw_rank_rows_clear(&rows[rank->rank_index]);
    }
    pw_io_rows_destroy(io);
    pw_job_index_clear(&index);
    pw_node_result_finish(result, record);
    pw_filled_record_destroy(filled);
    return result;
}
