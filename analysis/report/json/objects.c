#include "analysis/report/json/objects.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/report/json/owner.h"
#include "analysis/report/json/work.h"

static json_t *positive_or_null(double value)
{
    return pw_json_number(value > 0 ? value : NAN);
}

void pw_json_set_footprint(json_t *object, double joules, double seconds,
                           const struct pw_tariff *tariff)
{
    struct pw_footprint footprint = pw_footprint_of(joules, seconds, tariff);
    pw_json_set_number(object, "mean_watts", joules / seconds);
    pw_json_set_number(object, "kwh", footprint.kwh);
    pw_json_set_number(object, "energy_delay_joule_seconds", footprint.energy_delay_joule_seconds);
    pw_json_set_number(object, "pue", tariff->pue);
    pw_json_set_number(object, "facility_kwh", footprint.facility_kwh);
    pw_json_set_number(object, "co2e_grams_per_kwh", tariff->grams_per_kwh);
    pw_json_set_number(object, "co2e_grams", footprint.co2e_grams);
    pw_json_set_number(object, "price_per_kwh", tariff->price_per_kwh);
    pw_json_set_number(object, "cost", footprint.cost);
    pw_json_set(object, "currency", pw_json_text(tariff->currency));
}

void pw_json_set_overhead(json_t *object, struct pw_overhead overhead)
{
    json_t *cost = json_object();
    pw_json_set_number(cost, "cpu_seconds", pw_overhead_seconds(&overhead));
    pw_json_set(cost, "recorder_cpu_seconds", positive_or_null(overhead.recorder_seconds));
    pw_json_set(cost, "interposer_seconds", positive_or_null(overhead.interposer_seconds));
    pw_json_set_number(cost, "share", pw_overhead_share(&overhead));
    pw_json_set(object, "overhead", cost);
}

static void set_own_energy(json_t *object, const struct pw_job *job, const struct pw_tariff *tariff)
{
    struct pw_own_energy own = pw_own_energy_of(job);
    json_t *footprint = json_object(), *covers = json_array();
    pw_json_set_footprint(footprint, own.joules, job->seconds, tariff);
    unsigned components = pw_covers_of(job);
    for (int component = 0; component < PW_COMPONENT_COUNT; component++)
        if (components & 1U << component)
            json_array_append_new(covers, json_string(pw_component_names[component]));
    pw_json_set_number(object, "joules_error", pw_total_error_joules(job));
    pw_json_set_number(object, "own_joules", own.joules);
    pw_json_set_number(object, "own_joules_error", own.joules_error);
    pw_json_set(object, "own", footprint);
    pw_json_set(object, "shared_nodes", json_integer(own.shared_node_count));
    pw_json_set(object, "covers", covers);
    pw_json_set(object, "covers_text", json_string(pw_covers_text(job)));
}

static void set_totals(json_t *object, const struct pw_job *job, const struct pw_tariff *tariff)
{
    struct pw_peak peak = pw_peak_of(job->power);
    pw_json_set_footprint(object, job->joules, job->seconds, tariff);
    set_own_energy(object, job, tariff);
    g_autoptr(GArray) work = pw_work_totals(job);
    pw_json_set(object, "work", pw_work_json(work, -1));
    pw_json_set_number(object, "peak_watts", peak.watts);
    pw_json_set_number(object, "peak_seconds", peak.seconds);
    pw_json_set(object, "outside_joules", positive_or_null(job->external_joules));
    pw_json_set(object, "outside_scale", positive_or_null(job->external_scale));
    pw_json_set(object, "outside_source",
                pw_json_text(job->external_joules > 0 ? job->external_source : ""));
    pw_json_set_overhead(object, pw_overhead_of(job));
}

json_t *pw_rows_json(const GArray *table, guint most, pw_row_to_json *to_json)
{
    json_t *list = json_array();
    size_t row_size = g_array_get_element_size((GArray *)table);
    for (guint i = 0; i < MIN(table->len, most); i++)
        json_array_append_new(list, to_json(table->data + i * row_size));
    return list;
}

json_t *pw_tags_json(const GArray *tags)
{
    json_t *object = json_object();
    PW_EACH (const struct pw_tag, tag, tags)
        pw_json_set(object, tag->key, json_string(tag->value));
    return object;
}

json_t *pw_texts_json(const GPtrArray *texts)
{
    json_t *list = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(list, json_string(texts->pdata[i]));
    return list;
}

json_t *pw_path_json(const GPtrArray *names)
{
    const char *innermost = names->len ? names->pdata[names->len - 1] : NULL;
    return json_pack("{ss? so}", "region", innermost, "path", pw_texts_json(names));
}

json_t *pw_region_json(const GArray *regions, int region)
{
    g_autoptr(GPtrArray) names = pw_region_path(regions, region);
    return pw_path_json(names);
}

static void set_software(json_t *object, const struct pw_job *job)
{
    g_autoptr(GPtrArray) modules = pw_loaded_modules(job);
    pw_json_set(object, "threads_per_rank", pw_json_count(pw_threads_per_rank(job)));
    pw_json_set(object, "omp_num_threads", pw_json_text(job->omp_num_threads));
    pw_json_set(object, "build_id", pw_json_text(job->build_id));
    pw_json_set(object, "loaded_modules", pw_texts_json(modules));
}

json_t *pw_job_json(const struct pw_job *job, const struct pw_tariff *tariff)
{
    json_t *object = json_pack(
        "{ss si si so sb so ss ss ss so}", "id", job->id, "ranks", job->rank_count, "nodes",
        job->node_count, "seconds", pw_json_number(job->seconds), "complete", job->complete,
        "joules", pw_json_number(job->joules), "energy_kind", job->energy_kind, "command",
        job->command, "started", job->started, "tags", pw_tags_json(job->tags));
    pw_json_set_number(object, "rank_joules", job->rank_joules);
    pw_json_set_number(object, "rank_joules_error", job->rank_joules_error);
    pw_json_set_number(object, "idle_joules", job->idle_joules);
    pw_json_set_number(object, "idle_joules_error", job->idle_joules_error);
    pw_json_set_number(object, "other_joules", job->other_joules);
    pw_json_set_number(object, "other_joules_error", job->other_joules_error);
    pw_json_set_number(object, "mpi_joules", job->mpi_seen ? job->mpi_joules : NAN);
    pw_json_set_number(object, "mpi_joules_error", job->mpi_seen ? job->mpi_joules_error : NAN);
    pw_json_set(object, "model", json_string(job->model));
    pw_json_set(object, "model_version", json_integer(MAX(job->model_version, 1)));
    pw_json_set(object, "launcher", json_string(job->launcher));
    pw_json_set(object, "mpi_library", pw_json_text(job->mpi_library));
    pw_json_set(object, "pwrwrap_version", json_string(job->pwrwrap_version));
    pw_json_set_owner(object, job);
    set_software(object, job);
    set_totals(object, job, tariff);
    return object;
}

json_t *pw_place_json(const struct pw_job_site *site)
{
    site = site->call ? site : &(struct pw_job_site){"", "", "", ""};
    return json_pack("{so so so so so}", "call", pw_json_text(site->call), "function",
                     pw_json_text(site->function), "file", pw_json_text(site->file), "line",
                     pw_json_count(site->line), "module", pw_json_text(site->module));
}

static json_t *finding_json(const struct pw_job *job, const struct pw_finding *finding)
{
    json_t *ranks = json_array(), *nodes = json_array();
    for (int i = 0; i < finding->rank_count; i++)
        json_array_append_new(ranks, json_integer(finding->ranks[i]));
    for (int i = 0; i < finding->node_count; i++)
        json_array_append_new(nodes, json_string(finding->nodes[i]));
    return json_pack("{ss ss so so ss ss so so ss?}", "kind", finding->kind, "title",
                     pw_valid_text(finding->title), "joules", pw_json_number(finding->joules),
                     "share", pw_json_number(finding->joules / job->joules), "evidence",
                     pw_valid_text(finding->evidence), "remedy", pw_valid_text(finding->remedy),
                     "ranks", ranks, "nodes", nodes, "rank_list", finding->rank_list);
}

json_t *pw_findings_json(const struct pw_job *job)
{
    g_autoptr(GArray) findings = pw_find_with_twins(job);
    json_t *list = json_array();
    PW_EACH (const struct pw_finding, finding, findings) {
        json_t *object = finding_json(job, finding);
        json_object_update_new(object, pw_place_json(&finding->place));
        pw_json_set(object, "covered_by", json_pack("s?", finding->covered_by));
        json_array_append_new(list, object);
    }
    return list;
}

json_t *pw_warnings_json(const GArray *warnings)
{
    json_t *list = json_array();
    PW_EACH (const struct pw_warning, warning, warnings)
        json_array_append_new(list, json_string(warning->text));
    return list;
}

json_t *pw_node_json(const void *row)
{
    const struct pw_node_stats *stats = row;
    const struct pw_job_node *node = stats->node;
    json_t *object =
        json_pack("{ss so so}", "name", node->name, "cpu_model", pw_json_text(node->cpu_model),
                  "governor", pw_json_text(node->governor));
    pw_json_set_amount(object, node->seconds, node->joules);
    pw_json_set_number(object, "idle_joules", node->idle_joules);
    pw_json_set_number(object, "other_joules", node->other_joules);
    pw_json_set_number(object, "recorder_cpu_seconds", node->recorder_cpu_seconds);
    pw_json_set(object, "socket_count", pw_json_count(node->socket_count));
    pw_json_set(object, "cpu_count", pw_json_count(node->cpu_count));
    pw_json_set(object, "cpu_id", pw_json_text(node->cpu_id));
    pw_json_set(object, "virtual", *node->cpu_id ? json_boolean(node->is_virtual) : json_null());
    pw_json_set(object, "memory_bytes", pw_json_count(node->memory_bytes));
    pw_json_set(object, "core_count", pw_json_count(node->core_count));
    pw_json_set(object, "held_cpu_count", pw_json_count(node->held_cpu_count));
    pw_json_set(object, "rank_count", json_integer(stats->ranks->len));
    pw_json_set_number(object, "own_watts", stats->watts);
    pw_json_set_number(object, "peer_watts", stats->peer_watts);
    pw_json_set(object, "outlier", pw_json_text(pw_outlier_name(stats)));
    return object;
}

json_t *pw_source_json(const void *row)
{
    const struct pw_job_source *source = row;
    return json_pack("{ss ss sb so so}", "node", source->node, "name", source->name, "used",
                     source->used, "reason", pw_json_text(source->reason), "remedy",
                     pw_json_text(source->remedy));
}

json_t *pw_domain_json(const void *row)
{
    const struct pw_job_domain *domain = row;
    json_t *fit =
        domain->intervals == 0
            ? json_null()
            : json_pack("{si so so so}", "intervals", domain->intervals, "explained",
                        pw_json_number(domain->explained), "misfit", pw_json_number(domain->misfit),
                        "static_watts", pw_json_number(domain->static_watts));
    if (domain->intervals)
        pw_json_set(fit, "held_out_error", positive_or_null(domain->held_out_error));
    json_t *object = json_pack(
        "{ss ss ss ss so sb so so so}", "node", domain->node, "name", domain->name, "kind",
        domain->kind, "source", domain->source, "joules", pw_json_number(domain->joules),
        "in_total", domain->in_total, "lost_seconds", pw_json_number(domain->lost_seconds), "model",
        pw_json_text(domain->model), "fit", fit);
    pw_json_set(object, "joules_error", positive_or_null(domain->joules_error));
    pw_json_set(object, "basis", pw_json_text(domain->basis));
    pw_json_set(object, "integrated", json_boolean(domain->integrated));
    pw_json_set(object, "shared", json_boolean(domain->shared));
    pw_json_set(object, "rank_count", json_integer(domain->rank_count));
    pw_json_set_number(object, "idle_joules", domain->in_total ? domain->idle_joules : NAN);
    pw_json_set(object, "limit_watts", positive_or_null(domain->limit_watts));
    pw_json_set_number(object, "share_at_limit",
                       domain->limit_watts > 0 ? domain->share_at_limit : NAN);
    pw_json_set(object, "update_seconds", positive_or_null(domain->update_seconds));
    pw_json_set_number(object, "lag_seconds", domain->seen_share > 0 ? domain->lag_seconds : NAN);
    pw_json_set(object, "seen_share", positive_or_null(domain->seen_share));
    return object;
}

json_t *pw_gauge_json(const void *row)
{
    const struct pw_job_gauge *gauge = row;
    return json_pack("{ss ss ss ss so so so so}", "node", gauge->node, "name", gauge->name, "kind",
                     gauge->kind, "unit", gauge->unit, "mean", pw_json_number(gauge->mean),
                     "lowest", pw_json_number(gauge->lowest), "highest",
                     pw_json_number(gauge->highest), "limit", positive_or_null(gauge->limit));
}

json_t *pw_event_json(const void *row)
{
    const struct pw_event *event = row;
    return json_pack("{ss sb so}", "name", event->name, "counted", event->counted, "reason",
                     pw_json_text(event->reason));
}

void pw_json_set_rank(json_t *object, const struct pw_job_rank *rank)
{
    pw_json_set(object, "rank", json_integer(rank->rank));
    pw_json_set(object, "node", json_string(rank->node));
    pw_json_set(object, "thread_count", pw_json_count(rank->thread_count));
    pw_json_set(object, "binding", json_string(rank->binding));
    pw_json_set(object, "complete", json_boolean(rank->complete));
    pw_json_set_energy(object, rank->seconds, rank->joules, rank->joules_error);
    pw_json_set(object, "cpu_seconds", positive_or_null(rank->cpu_seconds));
    pw_json_set(object, "interposer_seconds", positive_or_null(rank->interposer_seconds));
    pw_json_set(object, "iterations",
                rank->iterations ? json_integer(rank->iterations) : json_null());
}
