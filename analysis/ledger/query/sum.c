#include "analysis/ledger/query/sum.h"

#include "analysis/figures/wording.h"
#include "analysis/ledger/query/scan.h"
#include "analysis/report/json/objects.h"
#include "common/hash.h"

#include <string.h>

#define MOST_SECONDS_BY_DAY (100 * 86400.0)

/* Pieces come job by job, so a job is new to a group whenever its number changes. */
struct group {
    const char *keys[PW_MOST_KEYS];
    int64_t job_count, last_job;
    struct pw_ledger_amounts amounts;
};

struct grouping {
    const struct pw_ledger_query *query;
    int key_count;
    const char *keys[PW_MOST_KEYS];
};

struct totals {
    GHashTable *groups;
    struct group all;
};

static guint hash_keys(const void *keys)
{
    uint64_t hash = 0;
    for (int i = 0; i < PW_MOST_KEYS && ((const char *const *)keys)[i]; i++)
        hash = pw_hash_number(hash + (uintptr_t)((const char *const *)keys)[i]);
    return (guint)hash;
}

static gboolean are_same_keys(const void *a, const void *b)
{
    return memcmp(a, b, PW_MOST_KEYS * sizeof(char *)) == 0;
}

static void add_to(struct group *group, const struct pw_ledger_piece *piece)
{
    group->job_count += group->last_job != piece->job;
    group->last_job = piece->job;
    pw_ledger_amounts_add(&group->amounts, &piece->amounts);
}

static void add_piece(const struct pw_ledger_piece *piece, void *context)
{
    struct totals *totals = context;
    struct group *group = g_hash_table_lookup(totals->groups, piece->keys);
    if (!group) {
        group = g_new0(struct group, 1);
        memcpy(group->keys, piece->keys, sizeof group->keys);
        g_hash_table_add(totals->groups, group);
    }
    add_to(group, piece);
    add_to(&totals->all, piece);
}

static bool is_time(const char *key)
{
    return strcmp(key, "month") == 0 || strcmp(key, "day") == 0;
}

/* In order of time, if that is a key, and within it by falling energy. */
static int by_time_and_energy(const void *left, const void *right, void *context)
{
    const struct grouping *grouping = context;
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    for (int i = 0; i < grouping->key_count; i++)
        if (a->keys[i] != b->keys[i] && is_time(grouping->keys[i]))
            return strcmp(a->keys[i], b->keys[i]);
    if (a->amounts.joules != b->amounts.joules)
        return a->amounts.joules > b->amounts.joules ? -1 : 1;
    for (int i = 0; i < grouping->key_count; i++)
        if (a->keys[i] != b->keys[i])
            return strcmp(a->keys[i], b->keys[i]);
    return 0;
}

static bool is_rated(const struct pw_ledger_query *query, enum pw_rate_kind kind)
{
    const struct pw_rates *rates = &query->rates[kind];
    return rates->path || !isnan(PW_ROW(struct pw_rate_step, rates->steps, 0)->per_kwh);
}

static double billed(const struct pw_ledger_query *query, const struct pw_ledger_amounts *amounts,
                     enum pw_rate_kind kind)
{
    return is_rated(query, kind) ? amounts->rated[kind] * (isnan(query->pue) ? 1 : query->pue)
                                 : NAN;
}

static json_t *set_figures(json_t *row, const struct group *group,
                           const struct pw_ledger_query *query)
{
    const struct pw_ledger_amounts *amounts = &group->amounts;
    double measured_joules = fmax(amounts->joules - amounts->estimated_joules, 0);
    pw_json_set(row, "jobs", json_integer(group->job_count));
    pw_json_set_number(row, "node_hours", amounts->node_seconds / PW_HOUR_SECONDS);
    pw_json_set_number(row, "joules", amounts->joules);
    pw_json_set_number(row, "measured_joules", measured_joules);
    pw_json_set_number(row, "estimated_joules", amounts->estimated_joules);
    pw_json_set_number(row, "own_joules", amounts->own_joules);
    pw_json_set_number(row, "kwh", amounts->joules / PW_JOULES_PER_KWH);
    pw_json_set_number(row, "measured_kwh", measured_joules / PW_JOULES_PER_KWH);
    pw_json_set_number(row, "estimated_kwh", amounts->estimated_joules / PW_JOULES_PER_KWH);
    pw_json_set_number(row, "facility_kwh", amounts->joules / PW_JOULES_PER_KWH * query->pue);
    pw_json_set_number(row, "co2e_grams", billed(query, amounts, PW_CARBON_RATE));
    pw_json_set_number(row, "cost", billed(query, amounts, PW_PRICE_RATE));
    return row;
}

static json_t *group_json(const void *row, const void *context)
{
    const struct group *group = *(struct group *const *)row;
    const struct grouping *grouping = context;
    json_t *object = json_object();
    for (int i = 0; i < grouping->key_count; i++)
        pw_json_set(object, grouping->keys[i], pw_json_text(group->keys[i]));
    return set_figures(object, group, grouping->query);
}

static GArray *columns_of(const struct grouping *grouping)
{
    const struct pw_column figures[] = {
        {"jobs", "Jobs", PW_COUNT_COLUMN},
        {"node_hours", "Node-hours", PW_AMOUNT_COLUMN},
        {"joules", NULL, PW_JOULES_COLUMN},
        {"measured_joules", NULL, PW_JOULES_COLUMN},
        {"estimated_joules", NULL, PW_JOULES_COLUMN},
        {"own_joules", NULL, PW_JOULES_COLUMN},
        {"kwh", "kWh", PW_AMOUNT_COLUMN},
        {"measured_kwh", "Measured", PW_AMOUNT_COLUMN},
        {"estimated_kwh", "Estimated", PW_AMOUNT_COLUMN},
        {"facility_kwh", NULL, PW_AMOUNT_COLUMN},
        {"co2e_grams", is_rated(grouping->query, PW_CARBON_RATE) ? "CO2e" : NULL, PW_GRAMS_COLUMN},
        {"cost", is_rated(grouping->query, PW_PRICE_RATE) ? "Cost" : NULL, PW_MONEY_COLUMN},
        {0},
    };
    GArray *columns = PW_ARRAY_OF(struct pw_column);
    for (int i = 0; i < grouping->key_count; i++)
        PW_APPEND(columns, struct pw_column, grouping->keys[i], pw_key_title(grouping->keys[i]),
                  PW_TEXT_COLUMN, true);
    return g_array_append_vals(columns, figures, G_N_ELEMENTS(figures));
}

static void free_group(void *row)
{
    g_free(*(struct group **)row);
}

static GArray *take_rows(GHashTable *groups, struct grouping *grouping)
{
    GArray *rows = PW_ARRAY_OF(struct group *);
    GHashTableIter iterator;
    void *group;
    g_array_set_clear_func(rows, free_group);
    for (g_hash_table_iter_init(&iterator, groups);
         g_hash_table_iter_next(&iterator, &group, NULL);)
        g_array_append_val(rows, group);
    g_array_sort_with_data(rows, by_time_and_energy, grouping);
    return rows;
}

struct sum {
    struct pw_ledger_table *table;
    struct group all;
    struct pw_scan_result scanned;
};

static struct sum add_table(struct pw_ledger_report *report, struct pw_ledger *ledger,
                            const struct pw_ledger_query *query, const char *const *keys)
{
    g_autoptr(GHashTable) groups = g_hash_table_new(hash_keys, are_same_keys);
    g_autoptr(GString) title = g_string_new(*keys ? "By " : "All jobs");
    struct grouping *grouping = g_new0(struct grouping, 1);
    struct totals totals = {groups};
    grouping->query = query;
    for (const char *const *key = keys; *key; key++) {
        grouping->keys[grouping->key_count++] = *key;
        g_string_append_printf(title, "%s%s", key == keys ? "" : key[1] ? ", " : " and ", *key);
    }
    struct pw_scan_result scanned = pw_scan(ledger, query, keys, add_piece, &totals);
    g_autoptr(GArray) columns = columns_of(grouping);
    const char *id = !*keys || g_str_has_prefix(*keys, PW_TAG_KEY) || keys[1]
                         ? "sums"
                         : pw_intern_printf("%ss", *keys);
    struct pw_ledger_table *table = pw_ledger_report_add_table(
        report, id, g_intern_string(title->str), (const void *)columns->data,
        take_rows(groups, grouping), group_json, grouping);
    return (struct sum){table, totals.all, scanned};
}

static void describe_energy(const struct group *all, struct pw_ledger_report *report)
{
    const struct pw_ledger_amounts *amounts = &all->amounts;
    double estimated_percent = pw_percent(amounts->estimated_joules, amounts->joules);
    double whole_percent = pw_percent(amounts->whole_node_joules, amounts->joules);
    const char *kind = amounts->estimated_joules == 0 ? "measured"
                       : amounts->estimated_joules >= amounts->joules
                           ? "estimated"
                           : pw_intern_printf("of which %.3g%% is estimated", estimated_percent);
    pw_ledger_report_say(report, "Energy", "%s kWh (%s) in %s, %s",
                         pw_ledger_figure(amounts->joules / PW_JOULES_PER_KWH, PW_AMOUNT_COLUMN),
                         pw_si(amounts->joules, "J"), pw_plural(all->job_count, "job"), kind);
    if (amounts->whole_node_joules >= amounts->joules)
        pw_ledger_report_say(report, "Covers", "whole nodes, while recorded jobs had them");
    else if (amounts->whole_node_joules > 0)
        pw_ledger_report_say(
            report, "Covers",
            "%.3g%% of it whole nodes; the rest no more than CPUs, memory and GPUs", whole_percent);
    else
        pw_ledger_report_say(report, "Covers",
                             "no more than CPUs, memory and GPUs, while recorded jobs had them");
}

static void describe_sharing(const struct pw_ledger_query *query,
                             const struct pw_ledger_amounts *amounts,
                             struct pw_ledger_report *report)
{
    double percent = 100 - pw_percent(amounts->own_joules, amounts->joules);
    if (query->counts_own)
        pw_ledger_report_say(report, "Shared",
                             "of shared nodes, only the jobs' own processes count");
    else if (amounts->joules > 0 && percent >= 0.05)
        pw_ledger_report_say(report, "Shared",
                             "%.3g%% of it is idle hardware and other processes on shared nodes, "
                             "which --own leaves out",
                             percent);
}

static const char *rate_text(const struct pw_rates *rates, const char *unit)
{
    if (!rates->path)
        return pw_intern_printf("at %g%s a kWh",
                                PW_ROW(struct pw_rate_step, rates->steps, 0)->per_kwh, unit);
    g_autofree char *name = g_path_get_basename(rates->path);
    return pw_intern_printf("by %s", name);
}

static void describe_bill(const struct pw_ledger_query *query,
                          const struct pw_ledger_amounts *amounts, struct pw_ledger_report *report)
{
    const char *currency = *query->currency ? pw_intern_printf(" %s", query->currency) : "";
    const char *pue = isnan(query->pue) ? "" : pw_intern_printf(", at a PUE of %g", query->pue);
    double grams = billed(query, amounts, PW_CARBON_RATE),
           cost = billed(query, amounts, PW_PRICE_RATE);
    if (is_rated(query, PW_CARBON_RATE))
        pw_ledger_report_say(report, "CO2e", "%s %s%s",
                             isnan(grams) ? "unknown" : pw_ledger_figure(grams, PW_GRAMS_COLUMN),
                             rate_text(&query->rates[PW_CARBON_RATE], " g"), pue);
    if (is_rated(query, PW_PRICE_RATE))
        pw_ledger_report_say(report, "Cost", "%s%s %s%s",
                             isnan(cost) ? "unknown" : pw_ledger_figure(cost, PW_MONEY_COLUMN),
                             isnan(cost) ? "" : currency,
                             rate_text(&query->rates[PW_PRICE_RATE], currency), pue);
}

static void warn_of_gaps(const struct pw_ledger_query *query, const struct pw_scan_result *scanned,
                         struct pw_ledger_report *report)
{
    for (int kind = 0; kind < PW_RATE_KINDS; kind++) {
        const struct pw_period *gap = &scanned->unrated[kind];
        if (!query->rates[kind].path || gap->first_unix > gap->last_unix)
            continue;
        g_autofree char *name = g_path_get_basename(query->rates[kind].path);
        json_array_append_new(
            report->warnings,
            json_sprintf("%s lacks values for jobs between %s and %s, so the rows with those jobs "
                         "have no %s",
                         name, pw_local_time_text(query, gap->first_unix, "%F %R"),
                         pw_local_time_text(query, gap->last_unix, "%F %R"),
                         kind == PW_PRICE_RATE ? "cost" : "CO2e"));
    }
}

/* It names no user unless asked to, since it may be published. */
static void add_page_tables(struct pw_ledger_report *report, struct pw_ledger *ledger,
                            const struct pw_ledger_query *query, const struct sum *sum,
                            bool has_keys)
{
    static const char *const usual_keys[] = {"account", "program", "partition"};
    const struct pw_period *span = &sum->scanned.found;
    const char *time_key =
        span->last_unix - span->first_unix > MOST_SECONDS_BY_DAY ? "month" : "day";
    if (!has_keys || strcmp(sum->table->id, pw_intern_printf("%ss", time_key)) == 0)
        g_ptr_array_set_size(report->tables, 0);
    add_table(report, ledger, query, (const char *const[]){time_key, NULL}).table->is_timeline =
        true;
    for (size_t i = 0; !has_keys && i < G_N_ELEMENTS(usual_keys); i++)
        add_table(report, ledger, query, (const char *const[]){usual_keys[i], NULL});
}

struct pw_ledger_report *pw_ledger_sum(struct pw_ledger *ledger,
                                       const struct pw_ledger_query *query, const char *const *keys,
                                       bool is_for_page)
{
    struct pw_ledger_report *report = pw_ledger_report_create("sum");
    struct sum sum = add_table(report, ledger, query, keys);
    json_t *by = json_array();
    for (const char *const *key = keys; *key; key++)
        json_array_append_new(by, json_string(*key));
    pw_json_set(report->facts, "by", by);
    pw_describe_query(query, sum.scanned.found.first_unix, sum.scanned.found.last_unix, report);
    pw_json_set(report->facts, "own", json_boolean(query->counts_own));
    pw_json_set_number(report->facts, "pue", query->pue);
    pw_json_set(report->facts, "currency", pw_json_text(query->currency));
    pw_json_set(report->facts, "total", set_figures(json_object(), &sum.all, query));
    if (sum.all.job_count > 0) {
        describe_energy(&sum.all, report);
        describe_sharing(query, &sum.all.amounts, report);
        describe_bill(query, &sum.all.amounts, report);
    }
    warn_of_gaps(query, &sum.scanned, report);
    if (is_for_page)
        add_page_tables(report, ledger, query, &sum, *keys != NULL);
    return report;
}
