/* The JSON report. Scripts rely on it: add keys, but never remove or change one.
 *
 * It is written a row at a time, since the document of a large job would not fit into memory. */
#include "analysis/figures/figures.h"
#include "analysis/figures/parts.h"
#include "analysis/report/json/functions.h"
#include "analysis/report/json/kernels.h"
#include "analysis/report/json/objects.h"
#include "analysis/report/json/phases.h"
#include "analysis/report/json/roofline.h"
#include "analysis/report/json/sites.h"
#include "analysis/report/json/stream.h"
#include "analysis/report/json/waits.h"
#include "analysis/report/json/work.h"
#include "analysis/report/report.h"

static json_t *region_json(const GArray *regions, int index, const GArray *work,
                           const struct pw_roofline *roofline)
{
    const struct pw_job_region *region = PW_ROW(struct pw_job_region, regions, index);
    json_t *object = pw_region_json(regions, index);
    pw_json_set(object, "calls", json_integer(region->calls));
    pw_json_set_energy(object, region->seconds, region->joules, region->joules_error);
    pw_json_set(object, "work", pw_work_json(work, index));
    pw_json_set_roofline(object, &roofline->regions[index]);
    return object;
}

static json_t *loop_json(const struct pw_job *job, const struct pw_job_rank *rank)
{
    if (rank->iterations == 0)
        return json_null();
    json_t *stretches = json_array();
    for (int i = 0; i < rank->stretch_count; i++) {
        const struct pw_job_stretch *stretch =
            PW_ROW(struct pw_job_stretch, job->stretches, rank->first_stretch + i);
        json_array_append_new(stretches, json_pack("{sI so}", "first_iteration",
                                                   (json_int_t)stretch->first_iteration,
                                                   "joules_per_iteration",
                                                   pw_json_number(stretch->joules_per_iteration)));
    }
    return json_pack(
        "{sb so so so so so so so so}", "exact", rank->iterations_exact, "call",
        pw_json_text(rank->loop_call), "drift_error",
        pw_json_number(rank->drift_error > 0 ? rank->drift_error : NAN), "joules_per_iteration",
        pw_json_number(rank->joules_per_iteration), "drift", pw_json_number(rank->drift), "setup",
        pw_json_set_amount(json_object(), rank->setup_seconds, rank->setup_joules), "loop",
        pw_json_set_amount(json_object(), rank->loop_seconds, rank->loop_joules), "teardown",
        pw_json_set_amount(json_object(), rank->teardown_seconds, rank->teardown_joules),
        "stretches", stretches);
}

static void write_rank(struct pw_json_stream *stream, const struct pw_folded_job *folded,
                       const struct pw_job_rank *rank, unsigned components,
                       const int *site_positions)
{
    const struct pw_job *job = &folded->job;
    json_t *object = json_object();
    pw_json_set_rank(object, rank);
    pw_json_set_rank_waits(object, job, rank->rank);
    pw_stream_open(stream, NULL, '{');
    pw_stream_members(stream, object);
    pw_stream_value(stream, "main_loop", loop_json(job, rank));
    pw_stream_open(stream, "phases", '[');
    for (int i = 0; i < rank->phase_count; i++)
        pw_stream_phase(stream, folded, pw_rank_phase(job, rank, i), components);
    pw_stream_close(stream, ']');
    pw_stream_value(stream, "kernels", pw_json_rank_kernels(job, rank));
    pw_stream_value(stream, "functions", pw_json_rank_functions(job, rank));
    pw_stream_value(stream, "threads", pw_json_rank_threads(job, rank));
    pw_stream_value(stream, "sites", pw_json_rank_sites(job, site_positions, rank->rank));
    pw_stream_close(stream, '}');
}

static json_t *power_json(const void *row)
{
    const struct pw_job_power *power = row;
    return json_pack("{ss so so so}", "kind", power->kind, "start_seconds",
                     pw_json_number(power->start_seconds), "seconds",
                     pw_json_number(power->seconds), "joules", pw_json_number(power->joules));
}

static void write_energy(struct pw_json_stream *stream, const struct pw_folded_job *folded,
                         const struct pw_roofline *roofline)
{
    const struct pw_job *job = &folded->job;
    unsigned components = pw_components_of(job);
    pw_stream_rows(stream, "power", job->power, power_json);
    pw_stream_list(stream, "phases");
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        pw_stream_phase(stream, folded, phase, components);
    g_autoptr(GArray) work = pw_work_by_region(job);
    pw_stream_list(stream, "regions");
    for (guint i = 0; i < job->regions->len; i++)
        pw_stream_item(stream, region_json(job->regions, (int)i, work, roofline));
    pw_stream_list(stream, "ranks");
    g_autofree int *site_positions = pw_site_positions(job);
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        write_rank(stream, folded, rank, components, site_positions);
}

static json_t *selection_json(const struct pw_job *job)
{
    return job->whole ? json_pack("{ss si so}", "ranks", job->selection, "rank_count",
                                  job->ranks->len, "joules", pw_json_number(job->rank_joules))
                      : NULL;
}

static void write_job(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    struct pw_json_stream stream = {out};
    g_auto(pw_folded_job) folded = pw_fold_parts(job);
    g_autoptr(GArray) node_stats = pw_node_stats_of(job);
    pw_stream_value(&stream, "format_version", json_integer(1));
    pw_stream_value(&stream, "job", pw_job_json(pw_whole_job(job), &request->tariff));
    pw_stream_value(&stream, "selection", selection_json(job));
    pw_stream_value(&stream, "findings", pw_findings_json(job));
    pw_stream_rows(&stream, "nodes", node_stats, pw_node_json);
    pw_stream_rows(&stream, "sources", job->sources, pw_source_json);
    pw_stream_rows(&stream, "domains", job->domains, pw_domain_json);
    pw_stream_rows(&stream, "gauges", job->gauges, pw_gauge_json);
    pw_stream_rows(&stream, "events", job->events, pw_event_json);
    g_autoptr(pw_roofline) roofline = pw_roofline_create(job);
    write_energy(&stream, &folded, roofline);
    pw_stream_value(&stream, "roofline", pw_roofline_json(roofline));
    pw_stream_value(&stream, "clock", pw_clock_json(job));
    pw_stream_sites(&stream, job);
    pw_stream_value(&stream, "waiting", pw_waiting_json(job));
    pw_stream_value(&stream, "io", pw_io_json(job));
    pw_stream_value(&stream, "kernels", pw_json_kernels(job));
    pw_stream_value(&stream, "sampling", pw_json_sampling(job));
    pw_stream_value(&stream, "modules", pw_json_modules(job));
    pw_stream_value(&stream, "functions", pw_json_functions(&folded.job, roofline));
    pw_stream_instructions(&stream, job, NULL);
    pw_stream_value(&stream, "warnings", pw_warnings_json(job->warnings));
    pw_stream_end(&stream);
}

void pw_report_json(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    if (request->function)
        pw_write_function_json(request->function, out);
    else
        write_job(job, request, out);
}
