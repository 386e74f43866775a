/* objects.h - a job's rows as the objects of the JSON report, which the page uses too.
 *
 * Scripts rely on them: add keys, but never remove or change one. */
#pragma once

#include "analysis/figures/node_stats.h"
#include "analysis/figures/totals.h"
#include "analysis/findings/findings.h"
#include "common/text/json.h"

/* Takes over the value. With NULL, the key is left out. */
static inline void pw_json_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static inline void pw_json_set_number(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, pw_json_number(value));
}

/* Returns the object. */
static inline json_t *pw_json_set_amount(json_t *object, double seconds, double joules)
{
    pw_json_set_number(object, "seconds", seconds);
    pw_json_set_number(object, "joules", joules);
    return object;
}

static inline void pw_json_set_energy(json_t *object, double seconds, double joules,
                                      double error_joules)
{
    pw_json_set_number(pw_json_set_amount(object, seconds, joules), "joules_error", error_joules);
}

/* null for 0, which stands for unknown. */
static inline json_t *pw_json_count(int64_t count)
{
    return count > 0 ? json_integer(count) : json_null();
}

typedef json_t *pw_row_to_json(const void *row);

/* A list of the table's first rows. */
json_t *pw_rows_json(const GArray *table, guint most, pw_row_to_json *to_json);

json_t *pw_texts_json(const GPtrArray *texts);
json_t *pw_tags_json(const GArray *tags);

/* {region, path}: of the names of nested regions, or of a row among the job's. */
json_t *pw_path_json(const GPtrArray *names);
json_t *pw_region_json(const GArray *regions, int region);

/* {call, function, file, line, module}. All are null if the site has no call. */
json_t *pw_place_json(const struct pw_job_site *site);

json_t *pw_job_json(const struct pw_job *job, const struct pw_tariff *tariff);
json_t *pw_findings_json(const struct pw_job *job);
json_t *pw_warnings_json(const GArray *warnings);

/* Of struct pw_node_stats, pw_job_source, pw_job_domain, pw_job_gauge and pw_event. */
pw_row_to_json pw_node_json, pw_source_json, pw_domain_json, pw_gauge_json, pw_event_json;

/* These add keys to an object. */
void pw_json_set_footprint(json_t *object, double joules, double seconds,
                           const struct pw_tariff *tariff);
void pw_json_set_overhead(json_t *object, struct pw_overhead overhead);
void pw_json_set_rank(json_t *object, const struct pw_job_rank *rank);
