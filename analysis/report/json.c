/* The JSON report. Scripts rely on it: add keys, but never remove or change one. */
#include "analysis/report/figures.h"
#include "analysis/report/report.h"

#include <jansson.h>
#include <math.h>

static json_t *number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *text_or_null(const char *text)
{
    return text && *text ? json_string(text) : json_null();
}

static void set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static void set_energy(json_t *object, double seconds, double joules, double error_joules)
{
    set(object, "seconds", number(seconds));
    set(object, "joules", number(joules));
    set(object, "joules_error", number(error_joules));
}

static json_t *job_json(const struct pw_job *job)
{
    json_t *tags = json_object();
    PW_EACH (const struct pw_tag, tag, job->tags)
        set(tags, tag->key, json_string(tag->value));
    json_t *object =
        json_pack("{ss si si so sb so ss ss ss so}", "id", job->id, "ranks", job->rank_count,
                  "nodes", job->node_count, "seconds", number(job->seconds), "complete",
                  job->complete, "joules", number(job->joules), "energy_kind", job->energy_kind,
                  "command", job->command, "started", job->started, "tags", tags);
    set(object, "rank_joules", number(job->rank_joules));
    set(object, "rank_joules_error", number(job->rank_joules_error));
    set(object, "idle_joules", number(job->idle_joules));
    set(object, "idle_joules_error", number(job->idle_joules_error));
    set(object, "other_joules", number(job->other_joules));
    set(object, "other_joules_error", number(job->other_joules_error));
    set(object, "mpi_joules", number(job->mpi_seen ? job->mpi_joules : NAN));
    set(object, "mpi_joules_error", number(job->mpi_seen ? job->mpi_joules_error : NAN));
    set(object, "model", json_string(job->model));
    set(object, "launcher", json_string(job->launcher));
    set(object, "mpi_library", text_or_null(job->mpi_library));
    set(object, "pwrwrap_version", json_string(job->pwrwrap_version));
    return object;
}

static json_t *node_json(const struct pw_job_node *node)
{
    return json_pack(
        "{ss so so so so so so so}", "name", node->name, "cpu_model", text_or_null(node->cpu_model),
        "governor", text_or_null(node->governor), "seconds", number(node->seconds), "joules",
        number(node->joules), "idle_joules", number(node->idle_joules), "other_joules",
        number(node->other_joules), "recorder_cpu_seconds", number(node->recorder_cpu_seconds));
}

static json_t *source_json(const struct pw_job_source *source)
{
    return json_pack("{ss ss sb so so}", "node", source->node, "name", source->name, "used",
                     source->used, "reason", text_or_null(source->reason), "remedy",
                     text_or_null(source->remedy));
}

static json_t *domain_json(const struct pw_job_domain *domain)
{
    json_t *fit = domain->intervals == 0
                      ? json_null()
                      : json_pack("{si so so so}", "intervals", domain->intervals, "explained",
                                  number(domain->explained), "misfit", number(domain->misfit),
                                  "static_watts", number(domain->static_watts));
    return json_pack("{ss ss ss ss so sb so so so}", "node", domain->node, "name", domain->name,
                     "kind", domain->kind, "source", domain->source, "joules",
                     number(domain->joules), "in_total", domain->in_total, "lost_seconds",
                     number(domain->lost_seconds), "model", text_or_null(domain->model), "fit",
                     fit);
}

static json_t *event_json(const struct pw_event *event)
{
    return json_pack("{ss sb so}", "name", event->name, "counted", event->counted, "reason",
                     text_or_null(event->reason));
}

static json_t *place_json(const struct pw_job *job, int region)
{
    g_autoptr(GPtrArray) names = pw_region_path(job, region);
    json_t *path = json_array();
    for (guint i = 0; i < names->len; i++)
        json_array_append_new(path, json_string(names->pdata[i]));
    return json_pack("{so so}", "region",
                     names->len ? json_string(names->pdata[names->len - 1]) : json_null(), "path",
                     path);
}

static json_t *region_json(const struct pw_job *job, int index)
{
    const struct pw_job_region *region = PW_ROW(struct pw_job_region, job->regions, index);
    json_t *object = place_json(job, index);
    set(object, "calls", json_integer(region->calls));
    set_energy(object, region->seconds, region->joules, region->joules_error);
    return object;
}

static void set_counters(json_t *object, const struct pw_job *job, const struct pw_job_phase *phase)
{
    json_t *counters = json_object(), *rates = json_object();
    PW_EACH (const struct pw_event, event, job->events) {
        double count = pw_count_of(job, phase, event->name);
        if (count >= 0)
            set(counters, event->name, json_integer(llround(fmin(count, 9e18))));
    }
    for (int level = 1; level <= PW_CACHE_LEVELS; level++)
        if (phase->count_count > 0 && !isnan(pw_cache_hit_rate(job, phase, level)))
            set(rates, pw_intern_printf("l%d", level),
                number(pw_cache_hit_rate(job, phase, level)));
    set(object, "counters", counters);
    set(object, "ipc", number(pw_instructions_per_cycle(job, phase)));
    set(object, "cache_hit_rates", rates);
}

static bool has_dram(const struct pw_job *job)
{
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        if (domain->in_total && strcmp(domain->kind, "dram") == 0)
            return true;
    return false;
}

static json_t *phases_json(const struct pw_job *job, const GArray *table, int first, int count,
                           bool with_dram)
{
    json_t *list = json_array();
    for (int i = first; i < first + count; i++) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, table, i);
        json_t *object = place_json(job, phase->region);
        json_t *kinds = json_pack("{so}", "package", number(phase->package_joules));
        if (with_dram)
            set(kinds, "dram", number(phase->dram_joules));
        set(object, "call", text_or_null(phase->call));
        set(object, "calls", json_integer(phase->calls));
        set_energy(object, phase->seconds, phase->joules, phase->joules_error);
        set(object, "separated", json_boolean(pw_is_separated(phase)));
        set(object, "joules_by_kind", kinds);
        set_counters(object, job, phase);
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *stage_json(double seconds, double joules)
{
    return json_pack("{so so}", "seconds", number(seconds), "joules", number(joules));
}

static json_t *loop_json(const struct pw_job *job, const struct pw_job_rank *rank)
{
    if (rank->iterations == 0)
        return json_null();
    json_t *stretches = json_array();
    for (int i = 0; i < rank->stretch_count; i++) {
        const struct pw_job_stretch *stretch =
            PW_ROW(struct pw_job_stretch, job->stretches, rank->first_stretch + i);
        json_array_append_new(
            stretches, json_pack("{sI so}", "first_iteration", (json_int_t)stretch->first_iteration,
                                 "joules_per_iteration", number(stretch->joules_per_iteration)));
    }
    return json_pack(
        "{sb so so so so so so}", "exact", rank->iterations_exact, "joules_per_iteration",
        number(rank->joules_per_iteration), "drift", number(rank->drift), "setup",
        stage_json(rank->setup_seconds, rank->setup_joules), "loop",
        stage_json(rank->loop_seconds, rank->loop_joules), "teardown",
        stage_json(rank->teardown_seconds, rank->teardown_joules), "stretches", stretches);
}

static json_t *rank_json(const struct pw_job *job, const struct pw_job_rank *rank, bool with_dram)
{
    json_t *object = json_pack("{si ss ss sb}", "rank", rank->rank, "node", rank->node, "binding",
                               rank->binding, "complete", rank->complete);
    set_energy(object, rank->seconds, rank->joules, rank->joules_error);
    set(object, "iterations", rank->iterations ? json_integer(rank->iterations) : json_null());
    set(object, "main_loop", loop_json(job, rank));
    set(object, "phases",
        phases_json(job, job->rank_phases, rank->first_phase, rank->phase_count, with_dram));
    return object;
}

static json_t *add_list(json_t *report, const char *key)
{
    set(report, key, json_array());
    return json_object_get(report, key);
}

static void add_hardware(json_t *report, const struct pw_job *job)
{
    json_t *nodes = add_list(report, "nodes"), *sources = add_list(report, "sources");
    json_t *domains = add_list(report, "domains"), *events = add_list(report, "events");
    PW_EACH (const struct pw_job_node, node, job->nodes)
        json_array_append_new(nodes, node_json(node));
    PW_EACH (const struct pw_job_source, source, job->sources)
        json_array_append_new(sources, source_json(source));
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        json_array_append_new(domains, domain_json(domain));
    PW_EACH (const struct pw_event, event, job->events)
        json_array_append_new(events, event_json(event));
}

static void add_energy(json_t *report, const struct pw_job *job)
{
    bool with_dram = has_dram(job);
    set(report, "phases", phases_json(job, job->phases, 0, (int)job->phases->len, with_dram));
    json_t *regions = add_list(report, "regions"), *ranks = add_list(report, "ranks");
    for (guint i = 0; i < job->regions->len; i++)
        json_array_append_new(regions, region_json(job, (int)i));
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        json_array_append_new(ranks, rank_json(job, rank, with_dram));
}

static int append(const char *text, size_t size, void *out)
{
    g_string_append_len(out, text, (gssize)size);
    return 0;
}

void pw_report_json(const struct pw_job *job, GString *out)
{
    json_t *report = json_pack("{si so}", "format_version", 1, "job", job_json(job));
    add_hardware(report, job);
    add_energy(report, job);
    json_t *warnings = add_list(report, "warnings");
    PW_EACH (const struct pw_warning, warning, job->warnings)
        json_array_append_new(warnings, json_string(warning->text));
    json_dump_callback(report, append, out,
                       JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    g_string_append_c(out, '\n');
    json_decref(report);
}
