/* A folder of steps in each format: the total, and a row for each step. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/report/export/csv_row.h"
#include "analysis/report/export/metrics.h"
#include "analysis/report/html/page.h"
#include "analysis/report/json/objects.h"
#include "analysis/report/json/stream.h"
#include "analysis/report/steps/steps.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

enum { MOST_STEPS_ON_A_PAGE = 2000, MOST_WARNINGS_ON_A_SCREEN = 3, LINES_AROUND_THE_ROWS = 4 };

static void add_heading(const struct pw_steps *steps, const struct pw_tariff *tariff, GString *out)
{
    struct pw_footprint footprint = pw_footprint_of(steps->joules, steps->seconds, tariff);
    const char *allocations =
        steps->allocation_count
            ? pw_intern_printf("%s and ", pw_plural(steps->allocation_count, "allocation"))
            : "";
    pw_add_labelled(out, "Job", 1, "%s%s on %s, started %s", allocations,
                    pw_plural((int)steps->list->len - steps->allocation_count, "step"),
                    pw_plural(steps->node_count, "node"),
                    PW_ROW(struct pw_step, steps->list, 0)->started);
    pw_add_labelled(out, "Energy", 2, "%s %s within %s%s; %s", pw_si(steps->joules, "J"),
                    pw_energy_kind_text(steps->energy_kind), pw_duration(steps->seconds),
                    steps->complete ? "" : " (incomplete)",
                    steps->allocation_count ? "an allocation includes its steps"
                                            : "nothing between steps is metered");
    pw_add_labelled(out, "", 1, "%.3g kWh, energy-delay product %s, ranks' own %s", footprint.kwh,
                    pw_si(footprint.energy_delay_joule_seconds, "J s"),
                    pw_si(steps->rank_joules, "J"));
    pw_text_footprint(steps->joules, tariff, out);
    if (steps->overlap_joules > 0)
        pw_add_labelled(out, "Overlap", 1, "%s that several steps metered is counted once",
                        pw_si(steps->overlap_joules, "J"));
    pw_add_labelled(out, "Overhead", 1, "%s", pw_overhead_line(steps->overhead));
}

static void add_rows(const struct pw_steps *steps, guint most, GString *out)
{
    g_autoptr(GArray) rows = pw_extreme_rows(steps->list, PW_JOULES_OF(pw_step), most, 0);
    PRINT("\n%-20s %-13s %6s %8s %8s %8s %8s\n", "Step", "Program", "Ranks", "Start", "Time",
          "Energy", "Counted");
    PW_EACH (const struct pw_step, step, rows)
        PRINT("%s %s %6d %8s %8s %8s %8s%s\n", pw_fitted(step->folder, 20),
              pw_fitted(step->program, 13), step->rank_count, pw_duration(step->start_seconds),
              pw_duration(step->seconds), pw_si(step->joules, "J"),
              pw_si(step->counted_joules, "J"), step->complete ? "" : " !");
    if (rows->len < steps->list->len)
        PRINT("(%u smaller; --all shows them)\n", steps->list->len - rows->len);
}

void pw_steps_text(const struct pw_steps *steps, const struct pw_request *request, FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL), warnings = g_string_new(NULL);
    guint shown = request->shows_all ? G_MAXUINT : MOST_WARNINGS_ON_A_SCREEN;
    for (guint i = 0; i < MIN(steps->warnings->len, shown); i++)
        pw_add_labelled(warnings, PW_WARNING_LABEL, request->shows_all ? PW_ANY_LINES : 2, "%s",
                        PW_ROW(struct pw_warning, steps->warnings, i)->text);
    if (steps->warnings->len > shown)
        g_string_append_printf(warnings, "--all shows %s\n",
                               pw_plural(steps->warnings->len - shown, "more warning"));
    add_heading(steps, &request->tariff, text);
    int room = request->screen_lines - pw_count_lines(text) - pw_count_lines(warnings) -
               LINES_AROUND_THE_ROWS;
    add_rows(steps,
             request->top         ? (guint)request->top
             : request->shows_all ? G_MAXUINT
                                  : (guint)room,
             text);
    g_string_append_printf(text, "%s%s", warnings->len ? "\n" : "", warnings->str);
    pw_show_text(text, request->has_colour, out);
}

static json_t *total_json(const struct pw_steps *steps, const struct pw_tariff *tariff)
{
    json_t *object =
        json_pack("{ss si si sb ss ss}", "folder", steps->dir, "steps", steps->list->len, "nodes",
                  steps->node_count, "complete", steps->complete, "energy_kind", steps->energy_kind,
                  "started", PW_ROW(struct pw_step, steps->list, 0)->started);
    pw_json_set(object, "allocations", json_integer(steps->allocation_count));
    pw_json_set_amount(object, steps->seconds, steps->joules);
    pw_json_set_number(object, "overlap_joules", steps->overlap_joules);
    pw_json_set_number(object, "rank_joules", steps->rank_joules);
    pw_json_set_footprint(object, steps->joules, steps->seconds, tariff);
    pw_json_set_overhead(object, steps->overhead);
    return object;
}

static json_t *step_json(const void *row)
{
    const struct pw_step *step = row;
    json_t *object = json_pack("{ss ss ss ss ss si si sb so si}", "folder", step->folder, "id",
                               step->id, "command", step->command, "started", step->started,
                               "energy_kind", step->energy_kind, "ranks", step->rank_count, "nodes",
                               step->node_count, "complete", step->complete, "finding",
                               pw_json_text(step->finding), "warnings", step->warning_count);
    pw_json_set(object, "is_allocation", json_boolean(step->is_allocation));
    pw_json_set_number(object, "start_seconds", step->start_seconds);
    pw_json_set_amount(object, step->seconds, step->joules);
    pw_json_set_number(object, "counted_joules", step->counted_joules);
    pw_json_set_number(object, "rank_joules", step->rank_joules);
    pw_json_set_number(object, "mpi_joules", step->mpi_joules);
    pw_json_set_number(object, "overhead_share", step->overhead_share);
    return object;
}

void pw_steps_json(const struct pw_steps *steps, const struct pw_request *request, FILE *out)
{
    struct pw_json_stream stream = {out};
    pw_stream_value(&stream, "format_version", json_integer(1));
    pw_stream_value(&stream, "job", total_json(steps, &request->tariff));
    pw_stream_rows(&stream, "steps", steps->list, step_json);
    pw_stream_value(&stream, "warnings", pw_warnings_json(steps->warnings));
    pw_stream_end(&stream);
}

void pw_steps_html(const struct pw_steps *steps, const struct pw_request *request, FILE *out)
{
    static const char *const assets[] = {PW_WEB "totals.js", PW_WEB "steps.js", NULL};
    g_autoptr(GArray) rows =
        pw_extreme_rows(steps->list, PW_JOULES_OF(pw_step), MOST_STEPS_ON_A_PAGE, 0);
    json_t *list = pw_rows_json(rows, rows->len, step_json);
    pw_page_shorten(list);
    json_t *data = json_pack("{so so so}", "job", total_json(steps, &request->tariff), "steps",
                             list, "warnings", pw_warnings_json(steps->warnings));
    pw_page_write(assets, data, out);
    json_decref(data);
}

static void write_row(struct pw_csv *csv, const struct pw_step *step,
                      const struct pw_tariff *tariff)
{
    pw_csv_text(csv, "folder", step->folder);
    pw_csv_text(csv, "job", step->id);
    pw_csv_text(csv, "command", step->command);
    pw_csv_text(csv, "started", step->started);
    pw_csv_number(csv, "ranks", step->rank_count);
    pw_csv_number(csv, "nodes", step->node_count);
    pw_csv_flag(csv, "complete", step->complete);
    pw_csv_text(csv, "energy_kind", step->energy_kind);
    pw_csv_number(csv, "start_seconds", step->start_seconds);
    pw_csv_number(csv, "seconds", step->seconds);
    pw_csv_number(csv, "joules", step->joules);
    pw_csv_number(csv, "rank_joules", step->rank_joules);
    pw_csv_number(csv, "mpi_joules", step->mpi_joules);
    pw_csv_number(csv, "counted_joules", step->counted_joules);
    pw_csv_footprint(csv, step->counted_joules, tariff);
    pw_csv_number(csv, "job_overhead_share", step->overhead_share);
    pw_csv_end_row(csv);
}

void pw_steps_csv(const struct pw_steps *steps, const struct pw_request *request, FILE *out)
{
    struct pw_csv csv = {out};
    write_row(&csv, &(struct pw_step){0}, &request->tariff);
    PW_EACH (const struct pw_step, step, steps->list)
        write_row(&csv, step, &request->tariff);
}

void pw_steps_prometheus(const struct pw_steps *steps, const struct pw_request *request, FILE *out)
{
    struct pw_metrics *metrics = pw_metrics_create();
    pw_metrics_identify(metrics, "folder", steps->dir);
    pw_metrics_add_totals(metrics, "steps", steps->joules, steps->seconds, steps->energy_kind,
                          &steps->overhead, &request->tariff);
    PW_EACH (const struct pw_step, step, steps->list) {
        const struct pw_metric_value figures[] = {
            {"step_energy_joules", "What a step's nodes drew.", step->joules},
            {"step_counted_joules", "That, less what an earlier step metered.",
             step->counted_joules},
            {"step_ranks_energy_joules", "What its ranks drew.", step->rank_joules},
            {"step_duration_seconds", "From its start to its end.", step->seconds},
        };
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            pw_metric(metrics, figures[i].name, figures[i].help, figures[i].value, "step",
                      step->folder, "job_id", step->id, "energy_kind", step->energy_kind, NULL);
    }
    pw_metrics_close(metrics, out);
}
