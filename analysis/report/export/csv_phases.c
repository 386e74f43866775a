/* The CSV tables of phases, calls, regions and work. */
#include "analysis/figures/breakdown.h"
#include "analysis/figures/figures.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/work.h"
#include "analysis/report/export/csv_view.h"

static void add_levels_and_counts(struct pw_csv_table *table, const struct pw_job_phase *phase)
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
static void add_gpu_use(struct pw_csv_table *table, const struct pw_job_phase *phase)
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

static void add_io_parts(struct pw_csv_table *table, const struct pw_job_phase *phase)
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

static void write_phase(struct pw_csv_table *table, const void *row)
{
    const struct pw_job_phase *phase = row;
    pw_add_region_cells(table, phase->region);
    TEXT("call", phase->call);
    COUNT("calls", (double)phase->calls);
    pw_add_energy_cells(table, phase->seconds, phase->joules, phase->joules_error);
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
    pw_end_table_row(table, phase->joules);
}

static void write_rank_phase(struct pw_csv_table *table, const struct pw_job_rank *rank,
                             const struct pw_job_phase *phase)
{
    COUNT("rank", rank->rank);
    TEXT("node", rank->node);
    write_phase(table, phase);
}

void pw_write_rank_phases(struct pw_csv_table *table)
{
    write_rank_phase(table, &(struct pw_job_rank){0}, &(struct pw_job_phase){0});
    PW_EACH (const struct pw_job_rank, rank, table->job->ranks)
        for (int i = 0; i < rank->phase_count; i++)
            write_rank_phase(table, rank, pw_rank_phase(table->job, rank, i));
}

static void write_breakdown_row(struct pw_csv_table *table, const struct pw_breakdown_row *row)
{
    COUNT("calls", (double)row->calls);
    pw_add_energy_cells(table, row->seconds, row->joules, row->joules_error);
    pw_end_table_row(table, row->joules);
}

static void write_call(struct pw_csv_table *table, const void *row)
{
    int phase = ((const struct pw_breakdown_row *)row)->index;
    TEXT("call",
         table->csv.has_names ? PW_ROW(struct pw_job_phase, table->job->phases, phase)->call : "");
    write_breakdown_row(table, row);
}

static void write_region(struct pw_csv_table *table, const void *row)
{
    pw_add_region_cells(table, ((const struct pw_breakdown_row *)row)->index);
    write_breakdown_row(table, row);
}

static void write_work(struct pw_csv_table *table, const void *row)
{
    const struct pw_work_total *total = row;
    pw_add_region_cells(table, total->region);
    TEXT("unit", total->unit);
    NUMBER("amount", total->amount);
    NUMBER("seconds_each", total->seconds_each);
    NUMBER("joules_each", total->joules_each);
    NUMBER("joules_each_error", total->joules_each_error);
    pw_end_table_row(table, total->joules_each);
}

/* A level or a count of one phase. */
struct phase_figure {
    int region;
    const char *call, *name, *unit;
    double value, seconds;
};

static void write_level(struct pw_csv_table *table, const void *row)
{
    const struct phase_figure *level = row;
    pw_add_region_cells(table, level->region);
    TEXT("call", level->call);
    TEXT("kind", level->name);
    TEXT("unit", level->unit);
    NUMBER("mean", level->value);
    NUMBER("seconds", level->seconds);
    pw_end_table_row(table, NAN);
}

static void write_counter(struct pw_csv_table *table, const void *row)
{
    const struct phase_figure *count = row;
    pw_add_region_cells(table, count->region);
    TEXT("call", count->call);
    TEXT("event", count->name);
    COUNT("count", round(count->value));
    NUMBER("seconds", count->seconds);
    pw_end_table_row(table, NAN);
}

static GArray *all_regions(const struct pw_job *job)
{
    return pw_breakdown_by_region(job->regions, SIZE_MAX);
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

const struct pw_csv_view pw_phase_csv = {"phase", write_phase,
                                         .offset = offsetof(struct pw_job, phases)};
const struct pw_csv_view pw_call_csv = {"call", write_call, pw_breakdown_by_call};
const struct pw_csv_view pw_region_csv = {"region", write_region, all_regions};
const struct pw_csv_view pw_work_csv = {"work", write_work, pw_work_by_region, .table = "work"};
const struct pw_csv_view pw_level_csv = {"level", write_level, all_levels};
const struct pw_csv_view pw_counter_csv = {"counter", write_counter, all_counts};
