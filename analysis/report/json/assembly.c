#include "analysis/report/json/assembly.h"

static json_t *loads_json(const int64_t loads[PW_LOAD_LEVELS])
{
    json_t *object = *pw_loads_text(loads) ? json_object() : NULL;
    for (int level = 0; object && level < PW_LOAD_LEVELS; level++)
        pw_json_set(object, pw_load_level_names[level], json_integer(loads[level]));
    return object ? object : json_null();
}

static json_t *loop_json(const void *row)
{
    const struct pw_code_loop *loop = row;
    return json_pack("{sI si si so so so so so}", "offset", (json_int_t)loop->offset, "depth",
                     loop->depth, "instructions", loop->instruction_count, "file",
                     pw_json_text(loop->file), "first_line", pw_json_count(loop->first_line),
                     "last_line", pw_json_count(loop->last_line), "joules",
                     pw_json_number(loop->joules), "vector_share",
                     pw_json_number(pw_vector_share(loop->arithmetic)));
}

void pw_json_set_assembly(json_t *object, const struct pw_function_view *view)
{
    pw_json_set_number(object, "vector_share", pw_vector_share(view->arithmetic));
    pw_json_set(object, "vector_bits", pw_json_count(view->vector_bits));
    pw_json_set(object, "precise", json_boolean(view->is_precise));
    pw_json_set(object, "loads", loads_json(view->loads));
    pw_json_set(object, "loops", pw_rows_json(view->loops, G_MAXUINT, loop_json));
}

static json_t *instruction_json(const struct pw_job *job, const struct pw_job_instruction *row)
{
    const struct pw_job_function *functions = (const void *)job->functions->data;
    json_t *object = json_pack(
        "{ss sI ss ss ss so so so so so si so}", "module", functions[row->function].module,
        "offset", (json_int_t)row->offset, "text", row->text, "function",
        functions[row->function].name, "outer_function", functions[row->outer_function].name,
        "file", pw_json_text(row->file), "line", pw_json_count(row->line), "arithmetic",
        pw_json_text(pw_arithmetic_name(row->arithmetic)), "vector_bits", pw_json_count(row->bits),
        "loop", row->depth > 0 ? json_integer(row->loop) : json_null(), "depth", row->depth,
        "loads", loads_json(row->loads));
    return pw_json_set_amount(object, row->seconds, row->joules);
}

void pw_stream_instructions(struct pw_json_stream *stream, const struct pw_job *job,
                            const struct pw_function_view *view)
{
    if (job->sample_hz <= 0)
        return;
    pw_stream_list(stream, "instructions");
    PW_EACH (const struct pw_job_instruction, row, job->instructions)
        if (!view || pw_belongs_to(row, view->row))
            pw_stream_item(stream, instruction_json(job, row));
}
