#include "analysis/compare/comparison.h"

#include "analysis/compare/caveats.h"
#include "analysis/compare/per_work.h"
#include "analysis/compare/sweep.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "format/schema/numbering.h"

#include <math.h>
#include <string.h>

/* A change of exactly the limit must pass, however the division rounds. */
static const double ROUNDING_PERCENT = 1e-9;

static void clear_group(void *object)
{
    struct pw_group *group = object;
    g_ptr_array_unref(group->values);
    g_ptr_array_unref(group->runs);
}

void pw_comparison_init(struct pw_comparison *comparison)
{
    comparison->items = (struct pw_items){PW_ARRAY_OF(struct pw_item), pw_numbering_create(),
                                          g_hash_table_new(NULL, NULL)};
    comparison->runs = g_ptr_array_new_with_free_func((GDestroyNotify)pw_compared_run_destroy);
    comparison->groups = PW_ARRAY_OF(struct pw_group);
    comparison->warnings = g_ptr_array_new();
    g_array_set_clear_func(comparison->groups, clear_group);
}

void pw_comparison_clear(struct pw_comparison *comparison)
{
    PW_EACH (struct pw_item, item, comparison->items.list)
        g_ptr_array_unref(item->path);
    g_array_unref(comparison->items.list);
    g_hash_table_unref(comparison->items.numbering);
    g_hash_table_unref(comparison->items.site_keys);
    g_ptr_array_unref(comparison->runs);
    g_array_unref(comparison->groups);
    g_ptr_array_unref(comparison->warnings);
    pw_prediction_destroy(comparison->fit);
}

/* Numbers go by size, also with a unit after them. What is missing comes last. */
static int order_of_values(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    bool a_is_number = g_ascii_isdigit(a[*a == '-']), b_is_number = g_ascii_isdigit(b[*b == '-']);
    if (a_is_number != b_is_number)
        return b_is_number - a_is_number;
    double x = a_is_number ? g_ascii_strtod(a, NULL) : 0;
    double y = b_is_number ? g_ascii_strtod(b, NULL) : 0;
    return x != y ? (x > y) - (x < y) : strcmp(a, b);
}

static int by_values(const void *left, const void *right)
{
    const GPtrArray *a = ((const struct pw_group *)left)->values;
    const GPtrArray *b = ((const struct pw_group *)right)->values;
    int order = 0;
    for (guint i = 0; order == 0 && i < a->len; i++)
        order = order_of_values(a->pdata[i], b->pdata[i]);
    return order;
}

static struct pw_group group_for(const struct pw_compared_run *run, const GPtrArray *keys)
{
    struct pw_group group = {.values = g_ptr_array_new(), .runs = g_ptr_array_new()};
    g_autoptr(GString) name = g_string_new(keys->len ? "" : run->dir);
    for (guint i = 0; i < keys->len; i++) {
        const char *key = keys->pdata[i], *value = pw_tag_of(run, key);
        g_ptr_array_add(group.values, (void *)value);
        g_string_append_printf(name, "%s%s=%s", i ? " " : "", key, value ? value : "(none)");
    }
    group.name = g_intern_string(name->str);
    g_ptr_array_add(group.runs, (void *)run);
    return group;
}

int pw_comparison_add(struct pw_comparison *comparison, const char *dir, const struct pw_job *job,
                      struct pw_error *error)
{
    struct pw_compared_run *run =
        pw_compared_run_create(dir, job, comparison->ranks_only, &comparison->items);
    g_ptr_array_add(comparison->runs, run);
    if (comparison->work.unit && pw_divide_by_work(run, job, &comparison->work, error) < 0)
        return -1;
    struct pw_group own = group_for(run, comparison->keys);
    PW_EACH (struct pw_group, group, comparison->groups) {
        if (comparison->keys->len > 0 && by_values(group, &own) == 0) {
            g_ptr_array_add(group->runs, run);
            clear_group(&own);
            return 0;
        }
    }
    g_array_append_val(comparison->groups, own);
    return 0;
}

static struct pw_figure figure_of(const struct pw_compared_run *run, enum pw_goal goal)
{
    if (goal == PW_LEAST_TIME)
        return (struct pw_figure){run->seconds, NAN};
    double factor = goal == PW_LEAST_ENERGY ? 1 : run->seconds;
    return (struct pw_figure){factor * run->joules.value, factor * run->joules.error};
}

static void sum_up(struct pw_group *group)
{
    g_autofree struct pw_figure *figures = g_new(struct pw_figure, group->runs->len);
    for (enum pw_goal goal = 0; goal < PW_GOALS; goal++) {
        for (guint i = 0; i < group->runs->len; i++)
            figures[i] = figure_of(group->runs->pdata[i], goal);
        group->figures[goal] = pw_mean_of(figures, group->runs->len);
    }
    group->complete = true;
    group->item_kinds = ~0U;
    for (guint i = 0; i < group->runs->len; i++) {
        const struct pw_compared_run *run = group->runs->pdata[i];
        group->complete &= run->complete;
        group->item_kinds &= run->item_kinds;
        pw_overhead_add(&group->overhead, &run->overhead);
    }
}

/* A run that ended early takes little time and energy for the wrong reason. */
static bool is_better(const struct pw_group *group, const struct pw_group *other, enum pw_goal goal)
{
    if (!other || group->complete != other->complete)
        return !other || group->complete;
    return group->figures[goal].value < other->figures[goal].value;
}

static void find_best(struct pw_comparison *comparison)
{
    PW_EACH (const struct pw_group, group, comparison->groups)
        for (enum pw_goal goal = 0; goal < PW_GOALS; goal++)
            if (is_better(group, comparison->best[goal], goal))
                comparison->best[goal] = group;
    const struct pw_group *best = comparison->best[PW_LEAST_ENERGY];
    PW_EACH (struct pw_group, group, comparison->groups) {
        struct pw_change change =
            pw_change_between(best->figures[PW_LEAST_ENERGY], group->figures[PW_LEAST_ENERGY]);
        group->ties_with_best =
            group != best && group->complete == best->complete && change.verdict == PW_WITHIN_BARS;
        group->is_efficient = true;
        PW_EACH (const struct pw_group, other, comparison->groups)
            group->is_efficient &= !is_better(other, group, PW_LEAST_ENERGY) ||
                                   !is_better(other, group, PW_LEAST_TIME);
    }
}

static int check_key(const struct pw_comparison *comparison, const char *key,
                     struct pw_error *error)
{
    for (guint i = 0; i < comparison->runs->len; i++)
        if (pw_tag_of(comparison->runs->pdata[i], key))
            return 0;
    const struct pw_compared_run *first = comparison->runs->pdata[0];
    g_autoptr(GString) known = g_string_new("threads, ranks, nodes");
    PW_EACH (const struct pw_tag, tag, first->tags)
        g_string_append_printf(known, ", %s", tag->key);
    return pw_fail(error, 0, "no run has the tag '%s'; %s can be grouped by %s", key, first->dir,
                   known->str);
}

int pw_comparison_conclude(struct pw_comparison *comparison, struct pw_error *error)
{
    for (guint i = 0; i < comparison->keys->len; i++)
        if (check_key(comparison, comparison->keys->pdata[i], error) < 0)
            return -1;
    g_array_sort(comparison->groups, by_values); /* stable, so single runs stay in their order */
    PW_EACH (struct pw_group, group, comparison->groups) {
        sum_up(group);
        if (group->runs->pdata[0] == comparison->runs->pdata[0])
            comparison->baseline = group;
    }
    find_best(comparison);
    comparison->fit =
        pw_fit_sweep(comparison->runs, comparison->best[PW_LEAST_ENERGY]->runs->pdata[0],
                     comparison->keys, comparison->slowdown_percent);
    pw_find_caveats(comparison->runs, comparison->keys, comparison->warnings);
    if (!comparison->work.unit)
        pw_warn_of_unlike_work(comparison->runs, comparison->warnings);
    return 0;
}

static const struct pw_group *same_group(const struct pw_comparison *comparison,
                                         const struct pw_group *group)
{
    return PW_ROW(struct pw_group, comparison->of_nodes->groups,
                  group - PW_ROW(struct pw_group, comparison->groups, 0));
}

static const char *totals_of_nodes(const struct pw_comparison *of_ranks)
{
    const struct pw_comparison *of_nodes = of_ranks->of_nodes;
    const struct pw_group *other = pw_best_alternative(of_ranks);
    const char *first = pw_intern_printf(
        "%s in %s", pw_small_si(of_nodes->baseline->figures[PW_LEAST_ENERGY].value, "J"),
        of_nodes->baseline->name);
    if (!other)
        return first;
    struct pw_change change = pw_change_of(of_nodes, same_group(of_ranks, other), PW_LEAST_ENERGY);
    return pw_intern_printf("%s and %s in %s (%s)", first, pw_small_si(change.after.value, "J"),
                            other->name, pw_percent_change(change.percent));
}

const struct pw_comparison *pw_quotable_comparison(const struct pw_comparison *of_nodes,
                                                   struct pw_comparison *of_ranks)
{
    const char *shared_dir = NULL;
    guint shared_count = 0;
    for (guint i = 0; i < of_ranks->runs->len; i++) {
        const struct pw_compared_run *run = of_ranks->runs->pdata[i];
        if (!(run->joules.value > 0))
            return of_nodes;
        if (run->is_shared && shared_count++ == 0)
            shared_dir = run->dir;
    }
    if (shared_count == 0)
        return of_nodes;
    of_ranks->of_nodes = of_nodes;
    const char *warning = pw_intern_printf(
        "others shared a node of %s%s, so only the ranks are compared. The whole nodes drew %s; "
        "JSON, CSV and --fail-above go by that, unless --ranks-only is given",
        shared_dir, pw_and_more(shared_count, "run"), totals_of_nodes(of_ranks));
    g_ptr_array_add(of_ranks->warnings, (void *)warning);
    return of_ranks;
}

struct pw_change pw_change_of(const struct pw_comparison *comparison, const struct pw_group *group,
                              enum pw_goal goal)
{
    return pw_change_between(comparison->baseline->figures[goal], group->figures[goal]);
}

bool pw_exceeds_limit(const struct pw_comparison *comparison, const struct pw_group *group)
{
    struct pw_change change =
        comparison->of_nodes
            ? pw_change_of(comparison->of_nodes, same_group(comparison, group), PW_LEAST_ENERGY)
            : pw_change_of(comparison, group, PW_LEAST_ENERGY);
    return change.after.value >
           change.before.value * (1 + (comparison->most_percent + ROUNDING_PERCENT) / 100);
}

static struct pw_amount mean_amount(const struct pw_group *group, guint item)
{
    struct pw_amount mean = {0};
    g_autofree struct pw_figure *joules = g_new(struct pw_figure, group->runs->len);
    for (guint i = 0; i < group->runs->len; i++) {
        struct pw_amount amount = pw_amount_in(group->runs->pdata[i], item);
        joules[i] = amount.joules;
        mean.seconds += amount.seconds;
        mean.calls += amount.calls;
        mean.bytes += amount.bytes;
        pw_add_arithmetic(&mean.arithmetic, amount.arithmetic);
    }
    return (struct pw_amount){pw_mean_of(joules, group->runs->len), mean.seconds / group->runs->len,
                              mean.calls / group->runs->len, mean.bytes / group->runs->len,
                              .arithmetic = mean.arithmetic};
}

static bool is_nothing(const struct pw_amount *amount)
{
    return amount->joules.value == 0 && amount->seconds == 0 && !(amount->calls > 0);
}

static int by_size(const void *left, const void *right)
{
    double a = fabs(((const struct pw_item_change *)left)->joules.difference.value);
    double b = fabs(((const struct pw_item_change *)right)->joules.difference.value);
    return (a < b) - (a > b);
}

GArray *pw_item_changes(const struct pw_comparison *comparison, const struct pw_group *group,
                        enum pw_item_kind kind)
{
    GArray *changes = PW_ARRAY_OF(struct pw_item_change);
    if (!(group->item_kinds & comparison->baseline->item_kinds & 1U << kind))
        return changes;
    for (guint i = 0; i < comparison->items.list->len; i++) {
        const struct pw_item *item = PW_ROW(struct pw_item, comparison->items.list, i);
        if (item->kind != kind)
            continue;
        struct pw_amount before = mean_amount(comparison->baseline, i);
        struct pw_amount after = mean_amount(group, i);
        if (!is_nothing(&before) || !is_nothing(&after))
            PW_APPEND(changes, struct pw_item_change, item,
                      pw_change_of_part(before.joules, after.joules,
                                        comparison->baseline->figures[PW_LEAST_ENERGY].value),
                      {before.seconds, after.seconds}, {before.calls, after.calls},
                      {before.bytes, after.bytes},
                      .vector_share = {pw_vector_share(before.arithmetic),
                                       pw_vector_share(after.arithmetic)});
    }
    g_array_sort(changes, by_size);
    return changes;
}

struct pw_kernel_labels *pw_compared_kernel_labels(const struct pw_comparison *comparison)
{
    struct pw_kernel_labels *labels = pw_kernel_labels_create();
    PW_EACH (const struct pw_item, item, comparison->items.list)
        if (item->kind == PW_KERNEL_ITEM)
            pw_kernel_labels_add(labels, item->name);
    return labels;
}

const struct pw_group *pw_best_alternative(const struct pw_comparison *comparison)
{
    const struct pw_group *alternative = NULL;
    PW_EACH (const struct pw_group, group, comparison->groups)
        if (group != comparison->baseline && is_better(group, alternative, PW_LEAST_ENERGY))
            alternative = group;
    return alternative;
}
