/* The CSV tables of the job as a whole, and what to change in it. */
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "analysis/report/export/csv_view.h"
#include "analysis/roofline/prediction.h"
#include "analysis/roofline/roofline.h"

static void write_finding(struct pw_csv_table *table, const void *row)
{
    const struct pw_finding *finding = row;
    TEXT("kind", finding->kind);
    TEXT("title", finding->title);
    NUMBER("joules", finding->joules);
    NUMBER("share", finding->joules / table->job->joules);
    TEXT("evidence", finding->evidence);
    TEXT("remedy", finding->remedy);
    TEXT("file", pw_or_empty(finding->place.file));
    COUNT("line", pw_if_positive(finding->place.line));
    TEXT("covered_by", pw_or_empty(finding->covered_by));
    pw_end_table_row(table, finding->joules);
}

struct roofline_row {
    const char *kind, *name;
    struct pw_roofline_point point;
};

static void write_roofline(struct pw_csv_table *table, const void *row)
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
    pw_end_table_row(table, point->joules);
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

static void write_clock(struct pw_csv_table *table, const void *row)
{
    const struct clock_row *own = row;
    const struct pw_setting *setting = &own->setting;
    TEXT("device", own->device);
    NUMBER("mhz", setting->mhz);
    NUMBER("speed", setting->speed);
    NUMBER("cap_watts", setting->cap_watts);
    pw_add_energy_cells(table, setting->seconds, setting->joules, setting->joules_error);
    NUMBER("seconds_error", setting->seconds_error);
    FLAG("best", own->is_best);
    /* A cell that began with the option's dashes would be a formula. */
    TEXT("slurm_command",
         own->slurm_option ? pw_intern_printf("srun %s", own->slurm_option) : NULL);
    pw_end_table_row(table, setting->joules);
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

static void write_tag(struct pw_csv_table *table, const void *row)
{
    const struct pw_tag *tag = row;
    TEXT("key", tag->key);
    TEXT("value", tag->value);
    pw_end_table_row(table, NAN);
}

static void write_warning(struct pw_csv_table *table, const void *row)
{
    TEXT("text", ((const struct pw_warning *)row)->text);
    pw_end_table_row(table, NAN);
}

static void write_job(struct pw_csv_table *table, const void *row)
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
    NUMBER("outside_joules", pw_if_positive(job->external_joules));
    NUMBER("outside_scale", pw_if_positive(job->external_scale));
    NUMBER("overhead_cpu_seconds", pw_overhead_seconds(&overhead));
    NUMBER("own_joules", own.joules);
    NUMBER("own_joules_error", own.joules_error);
    TEXT("covers_text", pw_covers_text(job));
    TEXT("program", job->program);
    TEXT("user", job->owner.user);
    TEXT("account", job->owner.account);
    TEXT("partition", job->owner.partition);
    COUNT("exit_status", job->has_exit_status ? (double)job->exit_status : NAN);
    pw_end_table_row(table, job->joules);
}

static GArray *one_row(const struct pw_job *job)
{
    (void)job;
    return g_array_set_size(PW_ARRAY_OF(int), 1);
}

const struct pw_csv_view pw_job_csv = {"job", write_job, one_row, .table = "job"};
const struct pw_csv_view pw_roofline_csv = {"roofline", write_roofline, roofline_rows,
                                            .table = "roofline", .needs_gpu_waits = true};
const struct pw_csv_view pw_clock_csv = {"clock", write_clock, clock_rows, .needs_gpu_waits = true};
const struct pw_csv_view pw_finding_csv = {"finding", write_finding, pw_find_with_twins,
                                           .needs_gpu_waits = true};
const struct pw_csv_view pw_tag_csv = {"tag", write_tag, .offset = offsetof(struct pw_job, tags)};
const struct pw_csv_view pw_warning_csv = {"warning", write_warning,
                                           .offset = offsetof(struct pw_job, warnings)};
