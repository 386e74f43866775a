#include "analysis/report/json/functions.h"

#include "analysis/figures/code/modules.h"
#include "analysis/figures/figures.h"
#include "analysis/symbols/call_tree.h"
#include "analysis/symbols/function_totals.h"

static json_t *function_name_json(const struct pw_job_function *function)
{
    return json_pack("{ss so so so}", "function", function->name, "module",
                     pw_json_text(function->module), "file", pw_json_text(function->file), "line",
                     pw_json_count(function->line));
}

static json_t *function_json(const struct pw_job_function *function)
{
    json_t *object = function_name_json(function);
    pw_json_set(object, "kind", json_string(function->kind));
    pw_json_set_energy(object, function->seconds, function->joules, function->joules_error);
    pw_json_set_number(object, "total_joules", function->total_joules);
    pw_json_set(object, "samples", json_integer(function->samples));
    pw_json_set(object, "fitted", json_boolean(function->fitted));
    pw_json_set(object, "lines", json_array());
    return object;
}

static json_t *share_json(const struct pw_job *job, json_t *object,
                          const struct pw_job_share *share)
{
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, share->phase);
    json_object_update_new(object, pw_region_json(job->regions, phase->region));
    pw_json_set(object, "call", pw_json_text(phase->call));
    return pw_json_set_amount(object, share->seconds, share->joules);
}

static json_t *line_json(const struct pw_job_line *line)
{
    return pw_json_set_amount(
        json_pack("{so si}", "file", pw_json_text(line->file), "line", line->line), line->seconds,
        line->joules);
}

json_t *pw_list_functions(const struct pw_job *job, guint limit, json_t **objects)
{
    g_autoptr(GArray) order = pw_functions_by_energy(job);
    json_t *list = json_array();
    g_array_set_size(order, MIN(order->len, limit));
    PW_EACH (const int, row, order) {
        objects[*row] = function_json(PW_ROW(struct pw_job_function, job->functions, *row));
        json_array_append_new(list, objects[*row]);
    }
    return list;
}

static void append_to(json_t *object, const char *key, json_t *value)
{
    json_array_append_new(json_object_get(object, key), value);
}

static void add_assembly(const struct pw_job *job, json_t **objects)
{
    g_autoptr(GArray) rows = pw_functions_with_instructions(job);
    for (guint row = 0; row < job->functions->len; row++)
        if (objects[row])
            pw_json_set(objects[row], "vector_share", json_null());
    PW_EACH (const int, row, rows) {
        g_autoptr(pw_function_view) view =
            objects[*row] ? pw_function_view_create(job, *row) : NULL;
        if (view)
            pw_json_set_assembly(objects[*row], view);
    }
}

json_t *pw_json_functions(const struct pw_job *job, const struct pw_roofline *roofline)
{
    if (job->sample_hz <= 0)
        return NULL;
    g_autofree json_t **objects = g_new0(json_t *, job->functions->len + 1);
    json_t *list = pw_list_functions(job, G_MAXUINT, objects);
    for (size_t i = 0; i < json_array_size(list); i++)
        pw_json_set(json_array_get(list, i), "phases", json_array());
    PW_EACH (const struct pw_job_share, share, job->phase_functions)
        if (objects[share->function])
            append_to(objects[share->function], "phases", share_json(job, json_object(), share));
    PW_EACH (const struct pw_job_line, line, job->lines)
        if (objects[line->function] && (line->seconds > 0 || line->joules > 0))
            append_to(objects[line->function], "lines", line_json(line));
    add_assembly(job, objects);
    for (guint i = 0; i < job->functions->len; i++)
        if (objects[i])
            pw_json_set_roofline(objects[i], &roofline->functions[i]);
    return list;
}

void pw_write_function_json(const struct pw_function_view *view, FILE *out)
{
    json_t *object = function_json(view->function);
    pw_json_set_assembly(object, view);
    PW_EACH (const struct pw_job_line, line, view->job->lines)
        if (line->function == view->row) {
            json_t *own = line_json(line);
            pw_json_set(own, "text", line->listed ? json_string(line->text) : json_null());
            append_to(object, "lines", own);
        }
    struct pw_json_stream stream = {out};
    pw_stream_value(&stream, "format_version", json_integer(1));
    pw_stream_value(&stream, "sampling", pw_json_sampling(view->job));
    pw_stream_value(&stream, "function", object);
    pw_stream_instructions(&stream, view->job, view);
    pw_stream_end(&stream);
}

static json_t *module_json(const void *data)
{
    const struct pw_module_row *row = data;
    json_t *object =
        json_pack("{ss so ss so si sI}", "module", row->name, "path", pw_json_text(row->path),
                  "kind", row->is_code ? PW_CODE : PW_NO_CODE, "detail", pw_json_text(row->names),
                  "functions", row->function_count, "samples", (json_int_t)row->samples);
    pw_json_set_energy(object, row->seconds, row->joules, row->joules_error);
    pw_json_set_number(object, "total_joules", row->total_joules);
    return object;
}

json_t *pw_json_modules(const struct pw_job *job)
{
    g_autoptr(GArray) rows = pw_module_rows(job);
    return job->sample_hz > 0 ? pw_rows_json(rows, G_MAXUINT, module_json) : NULL;
}

json_t *pw_json_sampling(const struct pw_job *job)
{
    if (job->sample_hz <= 0)
        return NULL;
    return json_pack("{so sI sI sI so so ss ss}", "hz", pw_json_number(job->sample_hz), "samples",
                     (json_int_t)job->samples, "lost_samples", (json_int_t)job->lost_samples,
                     "stacks", (json_int_t)job->stacks, "cut_joules",
                     pw_json_number(pw_joules_below(job, PW_CUT_STACK)), "callerless_joules",
                     pw_json_number(pw_joules_below(job, PW_NOT_UNWOUND)), "method",
                     *job->precise_kind ? job->precise_kind : "clock", "method_text",
                     pw_sampling_method_text(job, NULL));
}

json_t *pw_json_rank_functions(const struct pw_job *job, const struct pw_job_rank *rank)
{
    const struct pw_job_share *shares = (const void *)job->rank_functions->data;
    json_t *list = job->sample_hz > 0 ? json_array() : NULL;
    for (guint i = pw_first_of_rank(job->rank_functions, rank->rank);
         list && i < job->rank_functions->len && shares[i].rank == rank->rank; i++) {
        json_t *object =
            function_name_json(PW_ROW(struct pw_job_function, job->functions, shares[i].function));
        json_array_append_new(list, share_json(job, object, &shares[i]));
    }
    return list;
}

json_t *pw_thread_json(const void *row)
{
    const struct pw_job_thread *thread = row;
    json_t *object =
        pw_json_set_amount(json_pack("{si si ss sb}", "rank", thread->rank, "tid", thread->tid,
                                     "name", thread->name, "openmp", thread->in_team),
                           thread->seconds, thread->joules);
    pw_json_set_number(object, "work_seconds", pw_work_seconds(thread));
    pw_json_set_number(object, "work_joules",
                       MAX(thread->joules - thread->mpi_joules - thread->spin_joules, 0));
    pw_json_set_number(object, "mpi_seconds", thread->mpi_seconds);
    pw_json_set_number(object, "mpi_joules", thread->mpi_joules);
    pw_json_set_number(object, "spin_seconds", thread->spin_seconds);
    pw_json_set_number(object, "spin_joules", thread->spin_joules);
    return object;
}

json_t *pw_json_rank_threads(const struct pw_job *job, const struct pw_job_rank *rank)
{
    const struct pw_job_thread *threads = (const void *)job->threads->data;
    json_t *list = job->sample_hz > 0 ? json_array() : NULL;
    for (guint i = pw_first_of_rank(job->threads, rank->rank);
         list && i < job->threads->len && threads[i].rank == rank->rank; i++)
        json_array_append_new(list, pw_thread_json(&threads[i]));
    return list;
}
