/* The JSON, and the page, which is drawn from it. */
#include "analysis/compare/formats.h"

#include "analysis/report/html/page.h"
#include "analysis/report/json/objects.h"
#include "analysis/report/json/roofline.h"
#include "analysis/report/json/sites.h"

enum { LABEL_COLUMNS = 40 };

static const char *const goal_keys[] = {[PW_LEAST_ENERGY] = "joules",
                                        [PW_LEAST_TIME] = "seconds",
                                        [PW_LEAST_DELAY_PRODUCT] = "energy_delay_product"};

static void set_figure(json_t *object, const char *key, struct pw_figure figure)
{
    pw_json_set_number(object, key, figure.value);
    pw_json_set_number(object, pw_intern_printf("%s_error", key), figure.error);
}

static json_t *index_of(const struct pw_comparison *comparison, const struct pw_group *group)
{
    return json_integer(group - PW_ROW(struct pw_group, comparison->groups, 0));
}

static json_t *run_json(const struct pw_compared_run *run, json_t *group)
{
    json_t *object =
        json_pack("{ss so ss ss so si si sb ss ss}", "dir", run->dir, "group", group, "id", run->id,
                  "command", run->command, "tags", pw_tags_json(run->tags), "ranks", run->ranks,
                  "nodes", run->nodes, "complete", run->complete, "energy_kind", run->energy_kind,
                  "domains", run->metered);
    pw_json_set_energy(object, run->seconds, run->joules.value, run->joules.error);
    pw_json_set_overhead(object, run->overhead);
    pw_json_set_number(object, "work_amount", run->work_amount);
    return object;
}

static json_t *group_json(const struct pw_comparison *comparison, const struct pw_group *group)
{
    json_t *tags = json_object();
    for (guint i = 0; i < group->values->len; i++) {
        const char *value = group->values->pdata[i];
        pw_json_set(tags, comparison->keys->pdata[i], value ? json_string(value) : json_null());
    }
    json_t *object = json_pack("{ss so si sb sb sb}", "name", group->name, "tags", tags, "runs",
                               (int)group->runs->len, "complete", group->complete, "efficient",
                               group->is_efficient, "ties_with_best", group->ties_with_best);
    for (enum pw_goal goal = 0; goal < PW_GOALS; goal++)
        set_figure(object, goal_keys[goal], group->figures[goal]);
    return object;
}

static json_t *change_json(const struct pw_change *change)
{
    json_t *object = json_object();
    set_figure(object, "before", change->before);
    set_figure(object, "after", change->after);
    set_figure(object, "change", change->difference);
    pw_json_set_number(object, "percent", change->percent);
    pw_json_set(object, "significant",
                change->verdict == PW_NO_BARS ? json_null()
                                              : json_boolean(change->verdict == PW_BEYOND_BARS));
    return object;
}

static json_t *pair_json(const double *pair)
{
    return json_pack("{so so}", "before", pw_json_number(pair[0]), "after",
                     pw_json_number(pair[1]));
}

static json_t *item_json(const struct pw_item_change *change, const struct pw_kernel_labels *labels)
{
    const struct pw_item *item = change->item;
    json_t *object = json_pack("{ss}", "name", item->name);
    if (item->kind == PW_FUNCTION_ITEM) {
        pw_json_set(object, "module", pw_json_text(item->module));
        pw_json_set(object, "vector_share", pair_json(change->vector_share));
    } else if (item->kind == PW_MODULE_ITEM) {
        pw_json_set(object, "module", json_string(item->module));
    } else if (item->kind == PW_KERNEL_ITEM) {
        pw_json_set(object, "label",
                    json_string(pw_kernel_label(labels, item->name, LABEL_COLUMNS)));
        pw_json_set(object, "launches", pair_json(change->calls));
    } else if (item->kind == PW_WAIT_ITEM) {
        json_object_update_new(object, pw_site_name_json(&item->site));
    } else if (item->kind == PW_SITE_ITEM) {
        json_object_update_new(object, pw_site_name_json(&item->site));
        pw_json_set(object, "calls", pair_json(change->calls));
        pw_json_set(object, "bytes", pair_json(change->bytes));
    } else {
        json_object_update_new(object, pw_path_json(item->path));
        pw_json_set(object, item->kind == PW_PART_ITEM ? "part" : "call", pw_json_text(item->call));
        if (item->kind == PW_PART_ITEM)
            pw_json_set(object, "bytes", pair_json(change->bytes));
        pw_json_set(object, "calls", pair_json(change->calls));
    }
    pw_json_set(object, "seconds", pair_json(change->seconds));
    pw_json_set(object, "joules", change_json(&change->joules));
    return object;
}

static json_t *pairing_json(const struct pw_comparison *comparison, const struct pw_group *group,
                            guint top)
{
    static const char *const kind_keys[] = {"phases",
                                            "functions",
                                            "kernels",
                                            "parts",
                                            "sites",
                                            [PW_MODULE_ITEM] = "modules",
                                            [PW_WAIT_ITEM] = "waits"};
    g_autoptr(pw_kernel_labels) labels = pw_compared_kernel_labels(comparison);
    json_t *object = json_pack("{so sb}", "group", index_of(comparison, group), "exceeds_limit",
                               pw_exceeds_limit(comparison, group));
    for (enum pw_goal goal = 0; goal < PW_GOALS; goal++) {
        struct pw_change change = pw_change_of(comparison, group, goal);
        pw_json_set(object, goal_keys[goal], change_json(&change));
    }
    json_t *left_out = json_object();
    for (enum pw_item_kind kind = 0; kind < PW_ITEM_KINDS; kind++) {
        g_autoptr(GArray) changes = pw_item_changes(comparison, group, kind);
        json_t *array = json_array();
        for (guint i = 0; i < MIN(changes->len, top); i++)
            json_array_append_new(array,
                                  item_json(PW_ROW(struct pw_item_change, changes, i), labels));
        pw_json_set(object, kind_keys[kind], array);
        pw_json_set(left_out, kind_keys[kind], json_integer(changes->len - MIN(changes->len, top)));
    }
    pw_json_set(object, "left_out", left_out);
    return object;
}

static json_t *comparison_json(const struct pw_comparison *comparison, guint top)
{
    json_t *runs = json_array(), *groups = json_array(), *pairings = json_array();
    json_t *best = json_object();
    PW_EACH (const struct pw_group, group, comparison->groups) {
        json_array_append_new(groups, group_json(comparison, group));
        for (guint i = 0; i < group->runs->len; i++)
            json_array_append_new(runs,
                                  run_json(group->runs->pdata[i], index_of(comparison, group)));
        if (group != comparison->baseline)
            json_array_append_new(pairings, pairing_json(comparison, group, top));
    }
    for (enum pw_goal goal = 0; goal < PW_GOALS; goal++)
        pw_json_set(best, goal_keys[goal], index_of(comparison, comparison->best[goal]));
    return json_pack("{si so sb so so so so so so so so so}", "format_version", 1, "work_unit",
                     pw_json_text(comparison->work.unit), "ranks_only", comparison->ranks_only,
                     "group_by", pw_texts_json(comparison->keys), "fail_above",
                     pw_json_number(comparison->most_percent), "runs", runs, "groups", groups,
                     "baseline", index_of(comparison, comparison->baseline), "best", best,
                     "comparisons", pairings, "fit", pw_prediction_json(comparison->fit),
                     "warnings", pw_texts_json(comparison->warnings));
}

void pw_compare_json(const struct pw_comparison *comparison, guint top, FILE *out)
{
    json_t *root = comparison_json(comparison, top);
    json_dumpf(root, out, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(root);
}

void pw_compare_html(const struct pw_comparison *comparison, guint top, FILE *out)
{
    json_t *root = comparison_json(comparison, top);
    pw_page_write((const char *const[]){PW_WEB "settings.js", "analysis/compare/web/", NULL}, root,
                  out);
    json_decref(root);
}
