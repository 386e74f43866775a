/* The data of web/run/modules.js and assembly.js. */
#include "analysis/report/html/views.h"
#include "analysis/report/json/functions.h"
#include "analysis/symbols/symbols.h"
#include "common/largest.h"

enum { MOST_MODULES = 100, MOST_FUNCTIONS = 20, MOST_BYTES = 120000 };
enum { MOST_INSTRUCTIONS = 400, NEIGHBOURS = 2 };

void pw_modules_view(json_t *data, const struct pw_job *job, const struct pw_request *request)
{
    (void)request;
    json_t *rows = pw_json_modules(job);
    size_t total = json_array_size(rows);
    while (json_array_size(rows) > MOST_MODULES)
        json_array_remove(rows, json_array_size(rows) - 1);
    if (rows)
        pw_json_set(data, "modules", pw_listing(rows, (guint)total));
}

/* Of a long function, the costliest instructions and those just before them. */
static bool *choose_instructions(const GArray *listed)
{
    bool *is_shown = g_new0(bool, listed->len + 1);
    g_autofree double *joules = g_new(double, listed->len + 1);
    for (guint i = 0; i < listed->len; i++) {
        joules[i] = PW_ROW(struct pw_listed_instruction, listed, i)->own.joules;
        is_shown[i] = listed->len <= MOST_INSTRUCTIONS;
    }
    g_autoptr(GArray) hottest =
        pw_largest(joules, listed->len, MOST_INSTRUCTIONS / (1 + NEIGHBOURS), 0);
    PW_EACH (const int, row, hottest)
        for (int i = MAX(*row - NEIGHBOURS, 0); i <= *row; i++)
            is_shown[i] = true;
    return is_shown;
}

/* null for a gap, [joules, loop, depth, place, source] for a line, and for an instruction
 * [joules, loop, depth, offset, text, arithmetic, loads]. */
static json_t *rows_json(const struct pw_function_view *view)
{
    g_autofree bool *is_shown = choose_instructions(view->instructions);
    json_t *rows = json_array();
    const struct pw_listed_instruction *line = NULL; /* that is still to be named */
    for (guint i = 0; i < view->instructions->len; i++) {
        const struct pw_listed_instruction *listed =
            PW_ROW(struct pw_listed_instruction, view->instructions, i);
        const struct pw_job_instruction *own = &listed->own;
        line = listed->starts_line ? listed : own->line > 0 ? line : NULL;
        if (!is_shown[i])
            continue;
        if (json_array_size(rows) > 0 && (own->after_gap || !is_shown[i - 1]))
            json_array_append_new(rows, json_null());
        if (line)
            json_array_append_new(
                rows,
                json_pack("[o i i s s]", pw_json_number(line->line_joules), listed->loop,
                          own->depth, pw_intern_printf("%s:%d", pw_file_name(own->file), own->line),
                          line->source));
        line = NULL;
        json_array_append_new(rows, json_pack("[o i i I s s s]", pw_json_number(own->joules),
                                              listed->loop, own->depth, (json_int_t)own->offset,
                                              own->text, pw_arithmetic_name(own->arithmetic),
                                              pw_loads_text(own->loads)));
    }
    return rows;
}

static json_t *function_json(const struct pw_function_view *view)
{
    json_t *object = json_pack("{ss ss so ss ss so}", "function", view->function->name, "module",
                               view->function->module, "joules", pw_json_number(view->joules),
                               "method_text", pw_sampling_method_text(view->job, view),
                               "loads_text", pw_loads_text(view->loads), "rows", rows_json(view));
    pw_json_set_assembly(object, view);
    return pw_page_shortened(object);
}

void pw_assembly_view(json_t *data, const struct pw_job *job, const struct pw_request *request)
{
    (void)request;
    g_autoptr(GArray) order = pw_functions_with_instructions(job);
    if (order->len == 0)
        return;
    json_t *list = json_array();
    size_t bytes = 0;
    for (guint i = 0; i < MIN(order->len, MOST_FUNCTIONS); i++) {
        g_autoptr(pw_function_view) view = pw_function_view_create(job, *PW_ROW(int, order, i));
        json_t *object = function_json(view);
        size_t size = pw_page_size_of(object);
        if (bytes + size <= MOST_BYTES && json_array_append(list, object) == 0)
            bytes += size;
        json_decref(object);
    }
    pw_json_set(data, "assembly", pw_listing(list, order->len));
}
