/* Each rank has each of its phases here, which is most of a large report. So no json_t is made. */
#include "analysis/report/json/phases.h"

#include "analysis/figures/figures.h"
#include "analysis/report/json/waits.h"

/* NOLINTNEXTLINE(misc-no-recursion): regions nest only so deep */
static void write_names(struct pw_json_stream *stream, const GArray *regions, int row)
{
    if (row < 0)
        return;
    const struct pw_job_region *region = PW_ROW(struct pw_job_region, regions, row);
    write_names(stream, regions, region->parent);
    pw_stream_text(stream, NULL, region->name);
}

static void write_region(struct pw_json_stream *stream, const GArray *regions, int row)
{
    pw_stream_text(stream, "region",
                   row < 0 ? NULL : PW_ROW(struct pw_job_region, regions, row)->name);
    pw_stream_open(stream, "path", '[');
    write_names(stream, regions, row);
    pw_stream_close(stream, ']');
}

static void write_amounts(struct pw_json_stream *stream, const struct pw_job_phase *phase)
{
    pw_stream_integer(stream, "calls", phase->calls);
    pw_stream_number(stream, "seconds", phase->seconds);
    pw_stream_number(stream, "joules", phase->joules);
    pw_stream_number(stream, "joules_error", phase->joules_error);
}

static void write_counters(struct pw_json_stream *stream, const struct pw_job *job,
                           const struct pw_job_phase *phase)
{
    pw_stream_open(stream, "counters", '{');
    PW_EACH (const struct pw_event, event, job->events) {
        double count = pw_count_of(job, phase, event->name);
        if (count >= 0)
            pw_stream_integer(stream, event->name, llround(fmin(count, 9e18)));
    }
    pw_stream_close(stream, '}');
    pw_stream_number(stream, "ipc", pw_instructions_per_cycle(job, phase));
    pw_stream_open(stream, "cache_hit_rates", '{');
    for (int level = 1; phase->count_count > 0 && level <= PW_CACHE_LEVELS; level++) {
        double rate = pw_cache_hit_rate(job, phase, level);
        if (!isnan(rate))
            pw_stream_number(stream, (const char[]){'l', (char)('0' + level), 0}, rate);
    }
    pw_stream_close(stream, '}');
}

static void write_levels(struct pw_json_stream *stream, const GArray *levels,
                         const struct pw_job_phase *phase)
{
    pw_stream_open(stream, "levels", '{');
    for (int i = 0; i < phase->level_count; i++) {
        const struct pw_job_level *level =
            PW_ROW(struct pw_job_level, levels, phase->first_level + i);
        if (!(level->seconds > 0))
            continue;
        pw_stream_open(stream, level->kind, '{');
        pw_stream_number(stream, "mean", level->mean);
        pw_stream_text(stream, "unit", level->unit);
        pw_stream_close(stream, '}');
    }
    pw_stream_close(stream, '}');
}

static void write_figures(struct pw_json_stream *stream, const struct pw_job *job,
                          const struct pw_job_phase *phase, unsigned components)
{
    pw_stream_text(stream, "call", *phase->call ? phase->call : NULL);
    write_amounts(stream, phase);
    pw_stream_value(stream, "separated", json_boolean(pw_is_separated(phase)));
    pw_stream_open(stream, "joules_by_kind", '{');
    for (int component = 0; component < PW_COMPONENT_COUNT; component++)
        if (components & 1U << component)
            pw_stream_number(stream, pw_component_names[component],
                             pw_component_joules(phase, component));
    pw_stream_close(stream, '}');
    if (job->kernels->len > 0) {
        pw_stream_open(stream, "gpu_idle", '{');
        pw_stream_number(stream, "seconds", phase->gpu_idle_seconds);
        pw_stream_number(stream, "joules", phase->gpu_idle_joules);
        pw_stream_close(stream, '}');
    }
    write_counters(stream, job, phase);
    write_levels(stream, job->levels, phase);
}

static void write_parts(struct pw_json_stream *stream, const struct pw_folded_job *folded,
                        const struct pw_job_phase *phase)
{
    const GPtrArray *gpu_waits = pw_parts_of(folded, phase);
    pw_stream_open(stream, "parts", '[');
    for (guint i = 0; gpu_waits && i < gpu_waits->len; i++) {
        const struct pw_job_phase *part = gpu_waits->pdata[i];
        pw_stream_open(stream, NULL, '{');
        pw_stream_text(stream, "kind", PW_GPU_WAIT_KIND);
        pw_stream_text(stream, "name", part->call);
        write_amounts(stream, part);
        pw_stream_close(stream, '}');
    }
    guint count;
    const struct pw_job_io *io = pw_io_parts_of(folded, phase, &count);
    for (guint i = 0; i < count; i++)
        pw_stream_item(stream, pw_io_part_json(&folded->job, &io[i]));
    pw_stream_close(stream, ']');
}

void pw_stream_phase(struct pw_json_stream *stream, const struct pw_folded_job *folded,
                     const struct pw_job_phase *phase, unsigned components)
{
    pw_stream_open(stream, NULL, '{');
    write_region(stream, folded->job.regions, phase->region);
    write_figures(stream, &folded->job, phase, components);
    write_parts(stream, folded, phase);
    pw_stream_close(stream, '}');
}

void pw_json_set_phase(json_t *object, const struct pw_job *job, const struct pw_job_phase *phase,
                       unsigned components)
{
    struct pw_json_stream stream = {0};
    write_figures(&stream, job, phase, components);
    json_object_update_new(object, pw_stream_take(&stream));
}
