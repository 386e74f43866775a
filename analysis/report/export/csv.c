/* The CSV export: one tidy table, by default with a row for each rank and phase. */
#include "analysis/figures/breakdown.h"
#include "analysis/figures/code/function_view.h"
#include "analysis/figures/code/modules.h"
#include "analysis/figures/figures.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/node_stats.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/sites.h"
#include "analysis/figures/waits/causes.h"
#include "analysis/figures/waits/io.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/findings/findings.h"
#include "analysis/report/export/tables.h"
#include "analysis/roofline/prediction.h"
#include "analysis/roofline/roofline.h"
#include "analysis/symbols/function_totals.h"

#include <math.h>

struct table {
    struct pw_csv csv;
    const struct pw_job *job;
    const struct pw_request *request;
    unsigned components;
    GArray *level_kinds;
    double overhead_share;
    const struct pw_folded_job *folded; /* which holds `job` */
};

#define TEXT(name, value) pw_csv_text(&table->csv, name, value)
#define NUMBER(name, value) pw_csv_number(&table->csv, name, value)
#define COUNT(name, value) pw_csv_count(&table->csv, name, value)
#define FLAG(name, value) pw_csv_flag(&table->csv, name, value)

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static double positive(double value)
{
    return value > 0 ? value : NAN;
}

/* Every row names its job, so that the tables of several runs can be put together. */
static void end_row(struct table *table, double joules)
{
    const struct pw_job *job = table->job;
    pw_csv_footprint(&table->csv, joules, &table->request->tariff);
    TEXT("job", job->id);
    TEXT("energy_kind", job->energy_kind);
    NUMBER("job_energy_delay_joule_seconds", job->joules * job->seconds);
    NUMBER("job_overhead_share", table->overhead_share);
    pw_csv_end_row(&table->csv);
}

static void add_energy(struct table *table, double seconds, double joules, double error_joules)
{
    NUMBER("seconds", seconds);
    NUMBER("joules", joules);
    NUMBER("joules_error", error_joules);
}

static void add_region(struct table *table, int region)
{
    const GArray *regions = table->job->regions;
    bool has_region = table->csv.has_names && region >= 0;
    g_autofree char *path = pw_region_path_text(regions, has_region ? region : -1);
    TEXT("region", has_region ? PW_ROW(struct pw_job_region, regions, region)->name : "");
    TEXT("path", path);
}

static void add_levels_and_counts(struct table *table, const struct pw_job_phase *phase)
{
    PW_EACH (const struct pw_job_level, level, table->level_kinds) {
        const char *unit = strcmp(level->unit, "%") == 0 ? "percent" : level->unit;
        g_autofree char *name = g_strconcat("mean_", level->kind, *unit ? "_" : "", unit, NULL);
        NUMBER(name, pw_level_of(table->job->levels, phase, level->kind));
    }
    PW_EACH (const struct pw_event, event, table->job->events) {
        g_autofree char *name = g_strconcat("count_", event->name, NULL);
        if (event->counted)
            COUNT(name, round(pw_count_of(table->job, phase, event->name)));
    }
}

/* Only a run that has these figures has their columns. */
static void add_gpu_use(struct table *table, const struct pw_job_phase *phase)
{
    const GPtrArray *parts = pw_parts_of(table->folded, phase);
    double seconds = 0, joules = 0;
    for (guint i = 0; parts && i < parts->len; i++) {
        seconds += ((const struct pw_job_phase *)parts->pdata[i])->seconds;
        joules += ((const struct pw_job_phase *)parts->pdata[i])->joules;
    }
    if (table->folded->parts) {
        NUMBER("gpu_wait_seconds", seconds);
        NUMBER("gpu_wait_joules", joules);
    }
    if (table->job->kernels->len > 0) {
        NUMBER("gpu_idle_seconds", phase->gpu_idle_seconds);
        NUMBER("gpu_idle_joules", phase->gpu_idle_joules);
    }
}

static void add_io_parts(struct table *table, const struct pw_job_phase *phase)
{
    struct pw_job_io sums[2] = {0};
    guint count = 0;
    const struct pw_job_io *parts =
        phase->call ? pw_io_parts_of(table->folded, phase, &count) : NULL;
    for (guint i = 0; i < count; i++)
        sums[pw_is_sleep(table->job, parts[i].site)] = parts[i];
    if (table->job->waits.io_sites->len == 0)
        return;
    NUMBER("io_seconds", sums[0].seconds);
    NUMBER("io_joules", sums[0].joules);
    COUNT("io_bytes_read", (double)sums[0].bytes_read);
    COUNT("io_bytes_written", (double)sums[0].bytes_written);
    NUMBER("sleep_seconds", sums[1].seconds);
    NUMBER("sleep_joules", sums[1].joules);
}

static void write_phase(struct table *table, const void *row)
{
    const struct pw_job_phase *phase = row;
    add_region(table, phase->region);
    TEXT("call", phase->call);
    COUNT("calls", (double)phase->calls);
    add_energy(table, phase->seconds, phase->joules, phase->joules_error);
    FLAG("separated", pw_is_separated(phase));
    for (int component = 0; component < PW_COMPONENT_COUNT; component++) {
        char name[32];
        g_snprintf(name, sizeof name, "%s_joules", pw_component_names[component]);
        NUMBER(name,
               table->components & 1U << component ? pw_component_joules(phase, component) : NAN);
    }
    add_levels_and_counts(table, phase);
    add_gpu_use(table, phase);
    add_io_parts(table, phase);
    end_row(table, phase->joules);
}

static void write_rank_phase(struct table *table, const struct pw_job_rank *rank,
                             const struct pw_job_phase *phase)
{
    COUNT("rank", rank->rank);
    TEXT("node", rank->node);
    write_phase(table, phase);
}

static void write_rank_phases(struct table *table)
{
    write_rank_phase(table, &(struct pw_job_rank){0}, &(struct pw_job_phase){0});
    PW_EACH (const struct pw_job_rank, rank, table->job->ranks)
        for (int i = 0; i < rank->phase_count; i++)
            write_rank_phase(table, rank, pw_rank_phase(table->job, rank, i));
}

static void write_breakdown_row(struct table *table, const struct pw_breakdown_row *row)
{
    COUNT("calls", (double)row->calls);
    add_energy(table, row->seconds, row->joules, row->joules_error);
    end_row(table, row->joules);
}

static void write_call(struct table *table, const void *row)
{
    int phase = ((const struct pw_breakdown_row *)row)->index;
    TEXT("call",
         table->csv.has_names ? PW_ROW(struct pw_job_phase, table->job->phases, phase)->call : "");
    write_breakdown_row(table, row);
}

static void write_region(struct table *table, const void *row)
{
    add_region(table, ((const struct pw_breakdown_row *)row)->index);
    write_breakdown_row(table, row);
}

static void write_work(struct table *table, const void *row)
{
    const struct pw_work_total *total = row;
    add_region(table, total->region);
    TEXT("unit", total->unit);
    NUMBER("amount", total->amount);
    NUMBER("seconds_each", total->seconds_each);
    NUMBER("joules_each", total->joules_each);
    NUMBER("joules_each_error", total->joules_each_error);
    end_row(table, total->joules_each);
}

static void write_function(struct table *table, const void *row)
{
    const struct pw_job_function *function = row;
    TEXT("function", function->name);
    TEXT("module", function->module);
    TEXT("file", function->file);
    COUNT("line", positive(function->line));
    add_energy(table, function->seconds, function->joules, function->joules_error);
    NUMBER("total_joules", function->total_joules);
    end_row(table, function->joules);
}

static void write_line(struct table *table, const void *row)
{
    const struct pw_job_line *line = row;
    const GArray *functions = table->job->functions;
    TEXT("file", line->file);
    COUNT("line", positive(line->line));
    TEXT("function", table->csv.has_names
                         ? PW_ROW(struct pw_job_function, functions, line->function)->name
                         : "");
    NUMBER("seconds", line->seconds);
    NUMBER("joules", line->joules);
    end_row(table, line->joules);
}

static void write_thread(struct table *table, const void *row)
{
    const struct pw_job_thread *thread = row;
    COUNT("rank", thread->rank);
    COUNT("tid", thread->tid);
    TEXT("name", thread->name);
    NUMBER("seconds", thread->seconds);
    NUMBER("joules", thread->joules);
    NUMBER("work_seconds", pw_work_seconds(thread));
    NUMBER("mpi_seconds", thread->mpi_seconds);
    NUMBER("mpi_joules", thread->mpi_joules);
    NUMBER("spin_seconds", thread->spin_seconds);
    NUMBER("spin_joules", thread->spin_joules);
    end_row(table, thread->joules);
}

static void add_site(struct table *table, const struct pw_job_site *site)
{
    TEXT("call", site->call);
    TEXT("function", site->function);
    TEXT("file", site->file);
    COUNT("line", positive(site->line));
    TEXT("module", site->module);
    COUNT("offset", positive((double)site->offset));
}

static void write_site(struct table *table, const void *row)
{
    const struct pw_job_site *site = row;
    add_site(table, site);
    COUNT("rank_count", site->rank_count);
    COUNT("calls", (double)site->calls);
    add_energy(table, site->seconds, site->joules, site->joules_error);
    COUNT("messages", (double)site->traffic.messages);
    COUNT("bytes", (double)site->traffic.bytes);
    COUNT("sent_bytes", (double)site->traffic.sent_bytes);
    COUNT("received_bytes", (double)site->traffic.received_bytes);
    NUMBER("wait_seconds", site->has_wait ? site->wait_seconds : NAN);
    NUMBER("wait_joules", site->has_wait ? site->wait_joules : NAN);
    NUMBER("wait_seconds_error", site->has_wait ? site->wait_seconds_error : NAN);
    end_row(table, site->joules);
}

static void write_wait(struct table *table, const void *row)
{
    const struct pw_job_wait *wait = row;
    const struct pw_job *job = table->folded->original;
    bool is_row = table->csv.has_names;
    add_site(table, is_row ? PW_ROW(struct pw_job_site, job->sites, wait->site)
                           : &(struct pw_job_site){0});
    TEXT("kind", wait->kind);
    COUNT("cause_rank", wait->cause_rank < 0 ? NAN : (double)wait->cause_rank);
    TEXT("cause_phase", is_row ? pw_cause_phase_name(job, wait) : "");
    TEXT("cause_function", is_row ? or_empty(pw_cause_function(job, wait)) : "");
    NUMBER("seconds", wait->seconds);
    NUMBER("joules", wait->joules);
    end_row(table, wait->joules);
}

static GArray *all_causes(const struct pw_job *job)
{
    return pw_sum_waits(job, job->waits.rows, PW_BY_CAUSE);
}

static void write_io(struct table *table, const void *row)
{
    const struct pw_job_io *io = row;
    const struct pw_job_io_site *site =
        table->csv.has_names ? pw_io_site_of(table->job, io->site) : &(struct pw_job_io_site){0};
    struct pw_job_site place = pw_io_place(site);
    COUNT("rank", io->rank);
    add_region(table, io->region);
    TEXT("kind", site->kind);
    add_site(table, &place);
    COUNT("calls", (double)io->calls);
    COUNT("bytes_read", (double)io->bytes_read);
    COUNT("bytes_written", (double)io->bytes_written);
    add_energy(table, io->seconds, io->joules, io->joules_error);
    end_row(table, io->joules);
}

static void write_size(struct table *table, const void *row)
{
    const struct pw_job_site_size *size = row;
    int64_t most_bytes = pw_most_bytes_of(size->size_class);
    add_site(table, table->csv.has_names ? PW_ROW(struct pw_job_site, table->job->sites, size->site)
                                         : &(struct pw_job_site){0});
    COUNT("least_bytes", (double)pw_least_bytes_of(size->size_class));
    COUNT("most_bytes", most_bytes < 0 ? NAN : (double)most_bytes);
    COUNT("messages", (double)size->messages);
    COUNT("bytes", (double)size->bytes);
    end_row(table, NAN);
}

struct matrix_cell {
    struct pw_job_flow flow;
    bool is_by_node;
};

static GArray *matrix_cells(const struct pw_job *job)
{
    GArray *cells = PW_ARRAY_OF(struct matrix_cell);
    PW_EACH (const struct pw_job_flow, flow, job->rank_matrix)
        PW_APPEND(cells, struct matrix_cell, *flow, false);
    PW_EACH (const struct pw_job_flow, flow, job->node_matrix)
        PW_APPEND(cells, struct matrix_cell, *flow, true);
    return cells;
}

static void write_partner(struct table *table, const void *row)
{
    const struct matrix_cell *cell = row;
    const struct pw_job_flow *flow = &cell->flow;
    const char *sender = pw_flow_end(table->job, cell->is_by_node, flow->from, flow->width);
    const char *receiver = pw_flow_end(table->job, cell->is_by_node, flow->to, flow->width);
    TEXT("matrix", cell->is_by_node ? "node" : "rank");
    TEXT("kind", pw_flow_kind(flow));
    COUNT("sender", sender ? (double)flow->from : NAN);
    COUNT("receiver", receiver ? (double)flow->to : NAN);
    COUNT("width", flow->width);
    TEXT("sender_node", cell->is_by_node && sender ? sender : "");
    TEXT("receiver_node", cell->is_by_node && receiver ? receiver : "");
    COUNT("messages", (double)flow->messages);
    COUNT("bytes", (double)flow->bytes);
    end_row(table, NAN);
}

static GArray *all_sites(const struct pw_job *job)
{
    return pw_top_rows(job->sites, PW_JOULES_OF(pw_job_site), G_MAXUINT);
}

static void write_module(struct table *table, const void *row)
{
    const struct pw_module_row *module = row;
    TEXT("module", module->name);
    TEXT("file", module->path);
    TEXT("detail", module->names);
    add_energy(table, module->seconds, module->joules, module->joules_error);
    NUMBER("total_joules", module->total_joules);
    end_row(table, module->joules);
}

static const struct pw_job_function *function_at(const struct table *table, int row)
{
    static const struct pw_job_function none = {"", ""};
    return table->csv.has_names ? PW_ROW(struct pw_job_function, table->job->functions, row)
                                : &none;
}

static void write_instruction(struct table *table, const void *row)
{
    const struct pw_job_instruction *instruction = row;
    const struct pw_function_view *wanted = table->request->function;
    if (table->csv.has_names && wanted && !pw_belongs_to(instruction, wanted->row))
        return;
    TEXT("module", function_at(table, instruction->function)->module);
    COUNT("offset", (double)instruction->offset);
    TEXT("text", instruction->text);
    TEXT("function", function_at(table, instruction->function)->name);
    TEXT("outer_function", function_at(table, instruction->outer_function)->name);
    TEXT("file", instruction->file);
    COUNT("line", positive(instruction->line));
    TEXT("arithmetic", pw_arithmetic_name(instruction->arithmetic));
    COUNT("vector_bits", positive(instruction->bits));
    COUNT("loop", instruction->depth > 0 ? (double)instruction->loop : NAN);
    COUNT("depth", instruction->depth);
    for (int level = 0; *table->job->precise_kind && level < PW_LOAD_LEVELS; level++)
        COUNT(pw_intern_printf("loads_%s", pw_load_level_names[level]),
              (double)instruction->loads[level]);
    NUMBER("seconds", instruction->seconds);
    NUMBER("joules", instruction->joules);
    end_row(table, instruction->joules);
}

static void write_kernel(struct table *table, const void *row)
{
    const struct pw_job_kernel *kernel = row;
    TEXT("name", kernel->name);
    TEXT("kind", kernel->kind);
    COUNT("launches", (double)kernel->launches);
    add_energy(table, kernel->seconds, kernel->joules, kernel->joules_error);
    FLAG("separated", pw_kernel_is_separated(kernel));
    end_row(table, kernel->joules);
}

static void write_launch(struct table *table, const void *row)
{
    const struct pw_job_kernel_share *share = row;
    const GArray *kernels = table->job->kernels;
    COUNT("rank", share->rank);
    add_region(table, share->region);
    TEXT("name",
         table->csv.has_names ? PW_ROW(struct pw_job_kernel, kernels, share->kernel)->name : "");
    COUNT("launches", (double)share->launches);
    add_energy(table, share->seconds, share->joules, share->joules_error);
    end_row(table, share->joules);
}

static void write_rank(struct table *table, const void *row)
{
    const struct pw_job_rank *rank = row;
    COUNT("rank", rank->rank);
    TEXT("node", rank->node);
    TEXT("binding", rank->binding);
    FLAG("complete", rank->complete);
    add_energy(table, rank->seconds, rank->joules, rank->joules_error);
    NUMBER("mpi_joules",
           table->job->mpi_seen ? pw_time_split_of(table->job, rank).mpi_joules : NAN);
    NUMBER("cpu_seconds", positive(rank->cpu_seconds));
    NUMBER("interposer_seconds", positive(rank->interposer_seconds));
    COUNT("iterations", positive((double)rank->iterations));
    NUMBER("joules_per_iteration", rank->iterations ? rank->joules_per_iteration : NAN);
    const struct pw_job_rank_wait *waits = pw_rank_wait_of(table->job, rank->rank);
    NUMBER("wait_seconds", waits ? waits->seconds : NAN);
    NUMBER("wait_joules", waits ? waits->joules : NAN);
    NUMBER("caused_wait_seconds", waits ? waits->caused_seconds : NAN);
    NUMBER("caused_wait_joules", waits ? waits->caused_joules : NAN);
    end_row(table, rank->joules);
}

static void write_node(struct table *table, const void *row)
{
    const struct pw_node_stats *stats = row;
    const struct pw_job_node *node = stats->node ? stats->node : &(struct pw_job_node){0};
    TEXT("node", node->name);
    TEXT("cpu_model", node->cpu_model);
    COUNT("cpu_count", positive(node->cpu_count));
    COUNT("rank_count", stats->ranks ? stats->ranks->len : 0);
    NUMBER("seconds", node->seconds);
    NUMBER("joules", node->joules);
    NUMBER("idle_joules", node->idle_joules);
    NUMBER("other_joules", node->other_joules);
    NUMBER("own_watts", stats->watts);
    NUMBER("peer_watts", stats->peer_watts);
    TEXT("outlier", pw_outlier_name(stats));
    NUMBER("recorder_cpu_seconds", node->recorder_cpu_seconds);
    end_row(table, node->joules);
}

static void write_domain(struct table *table, const void *row)
{
    const struct pw_job_domain *domain = row;
    TEXT("node", domain->node);
    TEXT("domain", domain->name);
    TEXT("kind", domain->kind);
    TEXT("source", domain->source);
    FLAG("in_total", domain->in_total);
    FLAG("integrated", domain->integrated);
    FLAG("shared", domain->shared);
    COUNT("rank_count", domain->rank_count);
    NUMBER("joules", domain->joules);
    NUMBER("idle_joules", domain->in_total ? domain->idle_joules : NAN);
    NUMBER("limit_watts", positive(domain->limit_watts));
    NUMBER("share_at_limit", domain->limit_watts > 0 ? domain->share_at_limit : NAN);
    end_row(table, domain->joules);
}

/* A level or a count of one phase. */
struct phase_figure {
    int region;
    const char *call, *name, *unit;
    double value, seconds;
};

static void write_level(struct table *table, const void *row)
{
    const struct phase_figure *level = row;
    add_region(table, level->region);
    TEXT("call", level->call);
    TEXT("kind", level->name);
    TEXT("unit", level->unit);
    NUMBER("mean", level->value);
    NUMBER("seconds", level->seconds);
    end_row(table, NAN);
}

static void write_counter(struct table *table, const void *row)
{
    const struct phase_figure *count = row;
    add_region(table, count->region);
    TEXT("call", count->call);
    TEXT("event", count->name);
    COUNT("count", round(count->value));
    NUMBER("seconds", count->seconds);
    end_row(table, NAN);
}

static void write_gauge(struct table *table, const void *row)
{
    const struct pw_job_gauge *gauge = row;
    TEXT("node", gauge->node);
    TEXT("gauge", gauge->name);
    TEXT("kind", gauge->kind);
    TEXT("unit", gauge->unit);
    NUMBER("mean", gauge->mean);
    NUMBER("lowest", gauge->lowest);
    NUMBER("highest", gauge->highest);
    NUMBER("limit", positive(gauge->limit));
    end_row(table, NAN);
}

static void write_finding(struct table *table, const void *row)
{
    const struct pw_finding *finding = row;
    TEXT("kind", finding->kind);
    TEXT("title", finding->title);
    NUMBER("joules", finding->joules);
    NUMBER("share", finding->joules / table->job->joules);
    TEXT("evidence", finding->evidence);
    TEXT("remedy", finding->remedy);
    TEXT("file", or_empty(finding->place.file));
    COUNT("line", positive(finding->place.line));
    TEXT("covered_by", or_empty(finding->covered_by));
    end_row(table, finding->joules);
}

struct roofline_row {
    const char *kind, *name;
    struct pw_roofline_point point;
};

static void write_roofline(struct table *table, const void *row)
{
    const struct roofline_row *own = row;
    const struct pw_roofline_point *point = &own->point;
    TEXT("kind", own->kind);
    TEXT("name", own->name);
    TEXT("bound", pw_bound_name(point->bound));
    NUMBER("share_of_roof", point->share_of_roof);
    NUMBER("share_of_energy_roof", point->share_of_energy_roof);
    NUMBER("flops", point->amounts[PW_FLOPS]);
    NUMBER("bytes", point->amounts[PW_BYTES]);
    NUMBER("flops_per_second", point->rates[PW_FLOPS]);
    NUMBER("bytes_per_second", point->rates[PW_BYTES]);
    NUMBER("cores", point->cores);
    NUMBER("seconds", point->seconds);
    NUMBER("joules", point->joules);
    TEXT("missing", point->missing);
    end_row(table, point->joules);
}

static GArray *roofline_rows(const struct pw_job *job)
{
    GArray *rows = PW_ARRAY_OF(struct roofline_row);
    g_autoptr(pw_roofline) roofline = pw_roofline_create(job);
    g_autoptr(GArray) points = pw_roofline_list(roofline);
    PW_EACH (const struct pw_named_point, named, points)
        if (pw_has_work(named->point))
            PW_APPEND(rows, struct roofline_row, named->kind, named->name, *named->point);
    return rows;
}

struct clock_row {
    const char *device, *slurm_option;
    bool is_best;
    struct pw_setting setting;
};

static void write_clock(struct table *table, const void *row)
{
    const struct clock_row *own = row;
    const struct pw_setting *setting = &own->setting;
    TEXT("device", own->device);
    NUMBER("mhz", setting->mhz);
    NUMBER("speed", setting->speed);
    NUMBER("cap_watts", setting->cap_watts);
    add_energy(table, setting->seconds, setting->joules, setting->joules_error);
    NUMBER("seconds_error", setting->seconds_error);
    FLAG("best", own->is_best);
    /* A cell that began with the option's dashes would be a formula. */
    TEXT("slurm_command",
         own->slurm_option ? pw_intern_printf("srun %s", own->slurm_option) : NULL);
    end_row(table, setting->joules);
}

static GArray *clock_rows(const struct pw_job *job)
{
    GArray *rows = PW_ARRAY_OF(struct clock_row);
    for (enum pw_device device = 0; device < PW_DEVICES; device++) {
        g_autoptr(pw_prediction) prediction = pw_predict(job, device);
        for (int list = 0; prediction && list < 2; list++)
            PW_EACH (const struct pw_setting, setting, list ? prediction->caps : prediction->clocks)
                PW_APPEND(rows, struct clock_row, pw_device_names[device],
                          pw_slurm_option(prediction, setting), pw_is_best(prediction, setting),
                          *setting);
    }
    return rows;
}

static void write_tag(struct table *table, const void *row)
{
    const struct pw_tag *tag = row;
    TEXT("key", tag->key);
    TEXT("value", tag->value);
    end_row(table, NAN);
}

static void write_warning(struct table *table, const void *row)
{
    TEXT("text", ((const struct pw_warning *)row)->text);
    end_row(table, NAN);
}

static void write_stretch(struct table *table, const void *row)
{
    const struct pw_job_power *power = row;
    NUMBER("start_seconds", power->start_seconds);
    NUMBER("seconds", power->seconds);
    TEXT("kind", power->kind);
    NUMBER("joules", power->joules);
    NUMBER("watts", power->joules / power->seconds);
    end_row(table, power->joules);
}

static void write_job(struct table *table, const void *row)
{
    (void)row;
    const struct pw_job *job = pw_whole_job(table->job);
    struct pw_overhead overhead = pw_overhead_of(job);
    struct pw_own_energy own = pw_own_energy_of(job);
    TEXT("command", job->command);
    TEXT("started", job->started);
    COUNT("ranks", job->rank_count);
    COUNT("nodes", job->node_count);
    FLAG("complete", job->complete);
    NUMBER("seconds", job->seconds);
    NUMBER("joules", job->joules);
    NUMBER("rank_joules", job->rank_joules);
    NUMBER("idle_joules", job->idle_joules);
    NUMBER("other_joules", job->other_joules);
    NUMBER("mpi_joules", job->mpi_seen ? job->mpi_joules : NAN);
    NUMBER("mean_watts", job->joules / job->seconds);
    NUMBER("peak_watts", pw_peak_of(job->power).watts);
    NUMBER("outside_joules", positive(job->external_joules));
    NUMBER("outside_scale", positive(job->external_scale));
    NUMBER("overhead_cpu_seconds", pw_overhead_seconds(&overhead));
    NUMBER("own_joules", own.joules);
    NUMBER("own_joules_error", own.joules_error);
    TEXT("covers_text", pw_covers_text(job));
    TEXT("program", job->program);
    TEXT("user", job->owner.user);
    TEXT("account", job->owner.account);
    TEXT("partition", job->owner.partition);
    COUNT("exit_status", job->has_exit_status ? (double)job->exit_status : NAN);
    end_row(table, job->joules);
}

static GArray *one_row(const struct pw_job *job)
{
    (void)job;
    return g_array_set_size(PW_ARRAY_OF(int), 1);
}

static GArray *used_functions(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_functions_by_energy(job);
    return pw_copy_rows(job->functions, order, G_MAXUINT);
}

static GArray *used_kernels(const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_kernels_by_energy(job->kernels);
    return pw_copy_rows(job->kernels, order, G_MAXUINT);
}

static GArray *all_regions(const struct pw_job *job)
{
    return pw_breakdown_by_region(job->regions, SIZE_MAX);
}

static GArray *used_lines(const struct pw_job *job)
{
    GArray *lines = PW_ARRAY_OF(struct pw_job_line);
    PW_EACH (const struct pw_job_line, line, job->lines)
        if (line->seconds > 0 || line->joules > 0)
            g_array_append_vals(lines, line, 1);
    pw_sort_falling(lines, PW_JOULES_OF(pw_job_line));
    return lines;
}

static GArray *all_levels(const struct pw_job *job)
{
    GArray *rows = PW_ARRAY_OF(struct phase_figure);
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        for (int i = 0; i < phase->level_count; i++) {
            const struct pw_job_level *level =
                PW_ROW(struct pw_job_level, job->levels, phase->first_level + i);
            if (level->seconds > 0)
                PW_APPEND(rows, struct phase_figure, phase->region, phase->call, level->kind,
                          level->unit, level->mean, level->seconds);
        }
    return rows;
}

static GArray *all_counts(const struct pw_job *job)
{
    GArray *rows = PW_ARRAY_OF(struct phase_figure);
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        PW_EACH (const struct pw_event, event, job->events)
            if (event->counted)
                PW_APPEND(rows, struct phase_figure, phase->region, phase->call, event->name, "",
                          pw_count_of(job, phase, event->name), phase->seconds);
    return rows;
}

/* Each is also a table of the SQLite export, and so a frame of pwrwrap.load. */
static const struct view {
    const char *name;
    void (*write_row)(struct table *table, const void *row);
    GArray *(*make_rows)(const struct pw_job *job);
    size_t offset;        /* without make_rows: of one of the job's tables */
    const char *table;    /* its name there, unless that is the name with an s */
    bool needs_gpu_waits; /* as phases, which only the original job has */
} views[] = {
    {"job", write_job, one_row, .table = "job"},
    {"phase", write_phase, .offset = offsetof(struct pw_job, phases)},
    {"call", write_call, pw_breakdown_by_call},
    {"site", write_site, all_sites},
    {"wait", write_wait, all_causes},
    {"io", write_io, .offset = offsetof(struct pw_job, waits.io), .table = "io"},
    {"size", write_size, .offset = offsetof(struct pw_job, site_sizes)},
    {"partner", write_partner, matrix_cells},
    {"region", write_region, all_regions},
    {"work", write_work, pw_work_by_region, .table = "work"},
    {"kernel", write_kernel, used_kernels},
    {"launch", write_launch, .offset = offsetof(struct pw_job, rank_kernels), .table = "launches"},
    {"module", write_module, pw_module_rows},
    {"function", write_function, used_functions},
    {"line", write_line, used_lines},
    {"instruction", write_instruction, .offset = offsetof(struct pw_job, instructions)},
    {"thread", write_thread, .offset = offsetof(struct pw_job, threads)},
    {"rank", write_rank, .offset = offsetof(struct pw_job, ranks)},
    {"node", write_node, pw_node_stats_of},
    {"domain", write_domain, .offset = offsetof(struct pw_job, domains)},
    {"time", write_stretch, .offset = offsetof(struct pw_job, power), .table = "power"},
    {"level", write_level, all_levels},
    {"gauge", write_gauge, .offset = offsetof(struct pw_job, gauges)},
    {"counter", write_counter, all_counts},
    {"roofline", write_roofline, roofline_rows, .table = "roofline", .needs_gpu_waits = true},
    {"clock", write_clock, clock_rows, .needs_gpu_waits = true},
    {"finding", write_finding, pw_find_with_twins, .needs_gpu_waits = true},
    {"tag", write_tag, .offset = offsetof(struct pw_job, tags)},
    {"warning", write_warning, .offset = offsetof(struct pw_job, warnings)},
};

const char *pw_csv_view(size_t index)
{
    return index < G_N_ELEMENTS(views) ? views[index].name : NULL;
}

/* A row of zeros comes first, to give the names of the columns. */
static void write_view(struct table *table, const struct view *view)
{
    const struct pw_job *job = view->needs_gpu_waits ? table->folded->original : table->job;
    g_autoptr(GArray) rows = view->make_rows
                                 ? view->make_rows(job)
                                 : g_array_ref(G_STRUCT_MEMBER(GArray *, job, view->offset));
    size_t row_size = g_array_get_element_size(rows);
    g_autofree void *zeros = g_malloc0(row_size);
    view->write_row(table, zeros);
    for (guint i = 0; i < rows->len; i++)
        view->write_row(table, rows->data + i * row_size);
}

/* With view NULL, a row for each rank and phase. */
static void write_table(const struct pw_job *job, const struct pw_request *request,
                        const struct view *view, struct pw_csv csv)
{
    g_autoptr(GArray) level_kinds = pw_level_kinds(job->levels);
    struct pw_overhead overhead = pw_overhead_of(pw_whole_job(job));
    g_auto(pw_folded_job) folded = pw_fold_parts(job);
    struct table table = {csv,         &folded.job,
                          request,     pw_components_of(job),
                          level_kinds, pw_overhead_share(&overhead),
                          &folded};
    if (view)
        write_view(&table, view);
    else
        write_rank_phases(&table);
}

void pw_report_csv(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    write_table(job, request, request->by ? &views[request->view] : NULL, (struct pw_csv){out});
}

const char *pw_table_name(size_t index)
{
    if (index >= G_N_ELEMENTS(views))
        return index == G_N_ELEMENTS(views) ? "rank_phases" : NULL;
    return views[index].table ? views[index].table : pw_intern_printf("%ss", views[index].name);
}

void pw_write_table(const struct pw_job *job, const struct pw_request *request, size_t index,
                    struct pw_cell_sink *sink)
{
    write_table(job, request, index < G_N_ELEMENTS(views) ? &views[index] : NULL,
                (struct pw_csv){.sink = sink});
}
