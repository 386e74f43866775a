/* The CSV export: one tidy table, by default with a row for each rank and phase. */
#include "analysis/figures/figures.h"
#include "analysis/figures/parts.h"
#include "analysis/report/export/csv_view.h"
#include "analysis/report/export/tables.h"

static const struct pw_csv_view *const views[] = {
    &pw_job_csv,         &pw_phase_csv,   &pw_call_csv,    &pw_site_csv,     &pw_wait_csv,
    &pw_io_csv,          &pw_size_csv,    &pw_partner_csv, &pw_region_csv,   &pw_work_csv,
    &pw_kernel_csv,      &pw_launch_csv,  &pw_module_csv,  &pw_function_csv, &pw_line_csv,
    &pw_instruction_csv, &pw_thread_csv,  &pw_rank_csv,    &pw_node_csv,     &pw_domain_csv,
    &pw_time_csv,        &pw_level_csv,   &pw_gauge_csv,   &pw_counter_csv,  &pw_roofline_csv,
    &pw_clock_csv,       &pw_finding_csv, &pw_tag_csv,     &pw_warning_csv};

const char *pw_csv_view(size_t index)
{
    return index < G_N_ELEMENTS(views) ? views[index]->name : NULL;
}

/* A row of zeros comes first, to give the names of the columns. */
static void write_view(struct pw_csv_table *table, const struct pw_csv_view *view)
{
    const struct pw_job *job = view->needs_gpu_waits ? table->folded->original : table->job;
    g_autoptr(GArray) rows = view->make_rows
                                 ? view->make_rows(job)
                                 : g_array_ref(G_STRUCT_MEMBER(GArray *, job, view->offset));
    size_t row_size = g_array_get_element_size(rows);
    g_autofree void *zeros = g_malloc0(row_size);
    view->write_row(table, zeros);
    for (guint i = 0; i < rows->len; i++)
        view->write_row(table, rows->data + i * row_size);
}

/* With view NULL, a row for each rank and phase. */
static void write_table(const struct pw_job *job, const struct pw_request *request,
                        const struct pw_csv_view *view, struct pw_csv csv)
{
    g_autoptr(GArray) level_kinds = pw_level_kinds(job->levels);
    struct pw_overhead overhead = pw_overhead_of(pw_whole_job(job));
    g_auto(pw_folded_job) folded = pw_fold_parts(job);
    struct pw_csv_table table = {csv,         &folded.job,
                                 request,     pw_components_of(job),
                                 level_kinds, pw_overhead_share(&overhead),
                                 &folded};
    if (view)
        write_view(&table, view);
    else
        pw_write_rank_phases(&table);
}

void pw_report_csv(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    write_table(job, request, request->by ? views[request->view] : NULL, (struct pw_csv){out});
}

const char *pw_table_name(size_t index)
{
    if (index >= G_N_ELEMENTS(views))
        return index == G_N_ELEMENTS(views) ? "rank_phases" : NULL;
    return views[index]->table ? views[index]->table : pw_intern_printf("%ss", views[index]->name);
}

void pw_write_table(const struct pw_job *job, const struct pw_request *request, size_t index,
                    struct pw_cell_sink *sink)
{
    write_table(job, request, index < G_N_ELEMENTS(views) ? views[index] : NULL,
                (struct pw_csv){.sink = sink});
}
