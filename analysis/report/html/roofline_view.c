/* The page's work, roofline, and other clocks. */
#include "analysis/figures/figures.h"
#include "analysis/report/html/views.h"
#include "analysis/report/json/roofline.h"
#include "analysis/report/json/work.h"

enum { MOST_POINTS = 60, MOST_WORK_ROWS = 200 }; /* the first is of each kind */

static void set_work(json_t *data, const struct pw_job *job)
{
    g_autoptr(GArray) totals = pw_work_by_region(job);
    json_t *rows = json_array();
    for (guint i = 0; i < MIN(totals->len, MOST_WORK_ROWS); i++) {
        const struct pw_work_total *total = PW_ROW(struct pw_work_total, totals, i);
        g_autofree char *path = pw_region_path_text(job->regions, total->region);
        json_t *row = pw_work_total_json(total);
        pw_json_set(row, "name", json_string(total->region < 0 ? "(whole job)" : path));
        json_array_append_new(rows, row);
    }
    pw_json_set(data, "work", pw_listing(rows, totals->len));
}

/* Those of one core, while as many are at work as in that point. */
static json_t *roofs_json(const struct pw_roofline_point *point)
{
    const struct pw_roofs *roofs = &point->roofs;
    json_t *levels = json_array();
    for (int level = PW_MEMORY; level >= 0; level--)
        if (!isnan(roofs->peaks.bytes_per_second[level]))
            json_array_append_new(
                levels,
                json_pack("{ss so so}", "name", pw_memory_level_names[level], "bytes_per_second",
                          pw_json_number(roofs->peaks.bytes_per_second[level] / point->cores),
                          "joules_per_byte", pw_json_number(roofs->joules_per_byte[level])));
    return json_pack("{so so so so so}", "cores", pw_json_number(point->cores), "flops_per_second",
                     pw_json_number(roofs->peaks.flops_per_second / point->cores),
                     "single_flops_per_second",
                     pw_json_number(roofs->peaks.single_flops_per_second / point->cores),
                     "joules_per_flop", pw_json_number(roofs->joules_per_flop), "levels", levels);
}

static void set_roofline(json_t *data, const struct pw_job *job)
{
    g_autoptr(pw_roofline) roofline = pw_roofline_create(job);
    g_autoptr(GArray) points = pw_roofline_list(roofline);
    const struct pw_roofline_point *largest = NULL;
    json_t *rows = json_array();
    guint total = 0, of_kind = 0;
    const char *kind = "";
    PW_EACH (const struct pw_named_point, named, points) {
        const struct pw_roofline_point *point = named->point;
        if (!pw_has_work(point))
            continue;
        total++;
        of_kind = named->kind == kind ? of_kind + 1 : 0;
        kind = named->kind;
        if (of_kind >= MOST_POINTS)
            continue;
        json_t *row =
            json_pack("{ss so}", "kind", kind, "name", pw_page_shortened(json_string(named->name)));
        pw_json_set_roofline(row, point);
        json_array_append_new(rows, row);
        largest = point->bound && (!largest || point->joules > largest->joules) ? point : largest;
    }
    json_auto_t *view = json_pack("{so si so so}", "rows", rows, "total", total, "roofs",
                                  largest ? roofs_json(largest) : json_null(), "missing",
                                  pw_json_text(roofline->whole.missing));
    if (total > 0 || job->ceilings)
        json_object_set(data, "roofline", view);
}

void pw_roofline_view(json_t *data, const struct pw_job *job,
                      G_GNUC_UNUSED const struct pw_request *request)
{
    set_work(data, job);
    set_roofline(data, job);
    pw_json_set(data, "clock", pw_clock_json(job));
}
