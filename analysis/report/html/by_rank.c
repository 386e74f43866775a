#include "analysis/report/html/by_rank.h"

#include "analysis/figures/sorting.h"
#include "analysis/report/html/columns.h"
#include "analysis/report/html/page.h"
#include "analysis/report/html/rank_runs.h"

enum { MOST_CELLS = 160000 }; /* items times rows of ranks */

struct pw_by_rank {
    const struct pw_job *job;
    const char *const *figures;
    guint figure_count, item_count, run_count;
    guint *run_of_rank; /* by a rank's row in the job */
    double *values;     /* by item, figure and run; the last item is all together */
    bool has_rest;
};

struct pw_by_rank *pw_by_rank_create(const struct pw_job *job, guint item_count,
                                     const char *const *figures)
{
    g_autoptr(GArray) runs = pw_rank_runs(job);
    struct pw_by_rank *table = g_new(struct pw_by_rank, 1);
    *table = (struct pw_by_rank){job, figures, g_strv_length((char **)figures),
                                 MIN(item_count, MOST_CELLS / MAX(runs->len, 1)), runs->len};
    table->run_of_rank = g_new(guint, job->ranks->len + 1);
    table->values =
        g_new0(double, (size_t)(table->item_count + 1) * table->figure_count * runs->len + 1);
    for (guint i = 0; i < runs->len; i++) {
        const struct pw_rank_run *run = PW_ROW(struct pw_rank_run, runs, i);
        for (guint rank = run->first; rank < run->first + run->count; rank++)
            table->run_of_rank[rank] = i;
    }
    return table;
}

static double *column_at(const struct pw_by_rank *table, guint item, guint figure)
{
    return table->values + ((size_t)item * table->figure_count + figure) * table->run_count;
}

void pw_by_rank_add(struct pw_by_rank *table, int rank, int item, const double *values)
{
    const GArray *ranks = table->job->ranks;
    guint row = pw_first_of_rank(ranks, rank);
    if (row >= ranks->len || PW_ROW(struct pw_job_rank, ranks, row)->rank != rank)
        return;
    bool is_listed = item >= 0 && (guint)item < table->item_count;
    table->has_rest |= !is_listed;
    for (guint figure = 0; figure < table->figure_count; figure++) {
        column_at(table, table->item_count, figure)[table->run_of_rank[row]] += values[figure];
        if (is_listed)
            column_at(table, (guint)item, figure)[table->run_of_rank[row]] += values[figure];
    }
}

/* The more ranks, the fewer digits, which leaves room for more items. */
static json_t *item_json(const struct pw_by_rank *table, guint item)
{
    int bytes = table->run_count <= 256 ? 6 : table->run_count <= 2048 ? 4 : 3;
    json_t *object = json_object();
    for (guint figure = 0; figure < table->figure_count; figure++)
        json_object_set_new(
            object, table->figures[figure],
            pw_number_column(column_at(table, item, figure), table->run_count, bytes));
    return object;
}

void pw_by_rank_finish(struct pw_by_rank *table, json_t *data, const char *kind)
{
    json_t *items = json_array();
    for (guint item = 0; item < table->item_count; item++)
        json_array_append_new(items, item_json(table, item));
    json_object_set_new(json_object_get(data, "by_rank"), kind,
                        json_pack("{so so sb}", "all", item_json(table, table->item_count), "items",
                                  items, "has_rest", table->has_rest));
    g_free(table->run_of_rank);
    g_free(table->values);
    g_free(table);
}

/* Phases keep twice as many items as the others, since the heat map needs them. */
static json_t *longest_table(json_t *tables)
{
    json_t *longest = NULL;
    size_t most = 0;
    for (void *at = json_object_iter(tables); at; at = json_object_iter_next(tables, at)) {
        size_t weight = strcmp(json_object_iter_key(at), "phase") == 0 ? 1 : 2;
        size_t count = json_array_size(json_object_get(json_object_iter_value(at), "items"));
        if (weight * count > most) {
            most = weight * count;
            longest = json_object_iter_value(at);
        }
    }
    return longest;
}

void pw_by_rank_fit(json_t *data, size_t bytes)
{
    json_t *table, *tables = json_object_get(data, "by_rank");
    for (size_t size = pw_page_size_of(data); size > bytes && (table = longest_table(tables));) {
        json_t *items = json_object_get(table, "items");
        size -= pw_page_size_of(json_array_get(items, json_array_size(items) - 1));
        json_array_remove(items, json_array_size(items) - 1);
        json_object_set_new(table, "has_rest", json_true());
    }
}
