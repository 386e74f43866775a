#include "analysis/figures/code/function_view.h"

#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/symbols/function_totals.h"
#include "common/largest.h"

#include <math.h>
#include <string.h>

const char *const pw_load_level_names[PW_LOAD_LEVELS] = {
    "l1", "fill_buffer", "l2", "l3", "other_cache", "memory", "remote_memory", "elsewhere"};

static struct pw_listed_instruction *listed_at(const struct pw_function_view *view, guint index)
{
    return PW_ROW(struct pw_listed_instruction, view->instructions, index);
}

static void gather(struct pw_function_view *view)
{
    bool follows = false;
    PW_EACH (const struct pw_job_instruction, instruction, view->job->instructions) {
        bool belongs = pw_belongs_to(instruction, view->row);
        if (belongs) {
            struct pw_listed_instruction listed = {*instruction, .source = ""};
            listed.own.after_gap |= !follows;
            g_array_append_val(view->instructions, listed);
            view->joules += instruction->joules;
        }
        for (int level = 0; belongs && level < PW_LOAD_LEVELS; level++)
            view->loads[level] += instruction->loads[level];
        follows = belongs;
    }
}

/* The job's lines are in order of function. */
static const char *source_of(const GArray *lines, const struct pw_job_instruction *instruction)
{
    G_STATIC_ASSERT(offsetof(struct pw_job_line, function) == 0);
    for (guint i = pw_first_of_rank(lines, instruction->function); i < lines->len; i++) {
        const struct pw_job_line *line = PW_ROW(struct pw_job_line, lines, i);
        if (line->function != instruction->function)
            break;
        if (line->line == instruction->line && strcmp(line->file, instruction->file) == 0)
            return line->text;
    }
    return "";
}

static void mark_lines(struct pw_function_view *view)
{
    struct pw_listed_instruction *first = NULL;
    PW_EACH (struct pw_listed_instruction, listed, view->instructions) {
        const struct pw_job_instruction *own = &listed->own;
        if (!first || own->after_gap || listed->loop != first->loop ||
            own->line != first->own.line || strcmp(own->file, first->own.file) != 0) {
            first = listed;
            first->starts_line = own->line > 0;
            first->source = source_of(view->job->lines, own);
        }
        first->line_joules += own->joules;
    }
}

static int loop_number(GArray *loops, const struct pw_job_instruction *instruction)
{
    for (guint i = loops->len; i > 0; i--) {
        const struct pw_code_loop *loop = PW_ROW(struct pw_code_loop, loops, i - 1);
        if (loop->offset == instruction->loop && loop->module == instruction->module)
            return (int)i;
    }
    return (int)PW_APPEND(loops, struct pw_code_loop, instruction->module, instruction->loop,
                          instruction->depth, .file = "")
        ->len;
}

/* The lines of one function only, since inlined ones may lie far away in the same file. The viewed
 * function's own come first. */
static void describe_loop(const struct pw_function_view *view, int number)
{
    struct pw_code_loop *loop = PW_ROW(struct pw_code_loop, view->loops, number - 1);
    const struct pw_job_instruction *lead = NULL;
    PW_EACH (const struct pw_listed_instruction, listed, view->instructions) {
        if (listed->loop != number)
            continue;
        loop->instruction_count++;
        loop->joules += listed->own.joules;
        if (!lead || (lead->function != view->row && listed->own.joules > lead->joules) ||
            (lead->function != view->row && listed->own.function == view->row))
            lead = &listed->own;
    }
    PW_EACH (const struct pw_listed_instruction, listed, view->instructions) {
        const struct pw_job_instruction *own = &listed->own;
        if (!lead || listed->loop != number || own->line <= 0 || own->function != lead->function)
            continue;
        loop->file = own->file;
        loop->first_line = loop->first_line ? MIN(loop->first_line, own->line) : own->line;
        loop->last_line = MAX(loop->last_line, own->line);
    }
}

static void find_loops(struct pw_function_view *view)
{
    PW_EACH (struct pw_listed_instruction, listed, view->instructions)
        listed->loop = listed->own.depth > 0 ? loop_number(view->loops, &listed->own) : 0;
    for (int number = 1; number <= (int)view->loops->len; number++)
        describe_loop(view, number);
}

/* Returns the index of the first instruction after the block. */
static guint split_block(struct pw_function_view *view, guint first)
{
    const struct pw_listed_instruction *head = listed_at(view, first);
    double joules = 0, scalars = 0, vectors = 0;
    int bits = 0;
    guint end = first;
    for (; end < view->instructions->len; end++) {
        const struct pw_job_instruction *own = &listed_at(view, end)->own;
        if (own->block != head->own.block || own->module != head->own.module)
            break;
        joules += own->joules;
        scalars += own->arithmetic == PW_SCALAR;
        vectors += own->arithmetic == PW_VECTOR;
        bits = MAX(bits, own->bits);
    }
    double each = joules / fmax(scalars + vectors, 1);
    struct pw_arithmetic_split split = {each * scalars, each * vectors};
    pw_add_arithmetic(&view->arithmetic, split);
    if (head->loop)
        pw_add_arithmetic(&PW_ROW(struct pw_code_loop, view->loops, head->loop - 1)->arithmetic,
                          split);
    view->vector_bits = MAX(view->vector_bits, joules > 0 ? bits : 0);
    return end;
}

/* It goes by the function of the costliest instruction, which may be an inlined one. */
static bool is_precise(const struct pw_function_view *view)
{
    int function = view->row;
    double most_joules = 0;
    PW_EACH (const struct pw_listed_instruction, listed, view->instructions) {
        function = listed->own.joules > most_joules ? listed->own.function : function;
        most_joules = fmax(most_joules, listed->own.joules);
    }
    int64_t samples = 0;
    PW_EACH (const struct pw_job_place, place, view->job->places)
        samples += place->function == function ? place->precise_samples : 0;
    return pw_is_precise(PW_ROW(struct pw_job_function, view->job->functions, function), samples);
}

struct pw_function_view *pw_function_view_create(const struct pw_job *job, int row)
{
    struct pw_function_view *view = g_new(struct pw_function_view, 1);
    *view = (struct pw_function_view){job, row, PW_ROW(struct pw_job_function, job->functions, row),
                                      PW_ARRAY_OF(struct pw_listed_instruction),
                                      PW_ARRAY_OF(struct pw_code_loop)};
    gather(view);
    find_loops(view);
    mark_lines(view);
    for (guint first = 0; first < view->instructions->len;)
        first = split_block(view, first);
    view->is_precise = *job->precise_kind && is_precise(view);
    return view;
}

void pw_function_view_destroy(struct pw_function_view *view)
{
    if (!view)
        return;
    g_array_unref(view->instructions);
    g_array_unref(view->loops);
    g_free(view);
}

GArray *pw_functions_with_instructions(const struct pw_job *job)
{
    g_autofree double *joules = g_new0(double, job->functions->len + 1);
    PW_EACH (const struct pw_job_instruction, instruction, job->instructions) {
        joules[instruction->function] += instruction->joules;
        if (instruction->outer_function != instruction->function)
            joules[instruction->outer_function] += instruction->joules;
    }
    return pw_largest(joules, job->functions->len, job->functions->len, 0);
}

struct pw_arithmetic_split *pw_arithmetic_of_functions(const struct pw_job *job)
{
    struct pw_arithmetic_split *splits =
        g_new0(struct pw_arithmetic_split, job->functions->len + 1);
    g_autoptr(GArray) rows = pw_functions_with_instructions(job);
    PW_EACH (const int, row, rows) {
        g_autoptr(pw_function_view) view = pw_function_view_create(job, *row);
        splits[*row] = view->arithmetic;
    }
    return splits;
}

double pw_vector_share(struct pw_arithmetic_split split)
{
    double joules = split.scalar_joules + split.vector_joules;
    return joules > 0 ? split.vector_joules / joules : NAN;
}

const char *pw_arithmetic_name(int arithmetic)
{
    return arithmetic == PW_VECTOR ? "vector" : arithmetic == PW_SCALAR ? "scalar" : "";
}

const char *pw_loads_text(const int64_t loads[PW_LOAD_LEVELS])
{
    static const char *const names[PW_LOAD_LEVELS] = {
        "L1", "fill buffer", "L2", "L3", "another cache", "memory", "remote memory", "elsewhere"};
    g_autoptr(GString) text = g_string_new(NULL);
    double all = 0;
    for (int level = 0; level < PW_LOAD_LEVELS; level++)
        all += (double)loads[level];
    for (int level = 0; level < PW_LOAD_LEVELS; level++) {
        double percent = pw_percent((double)loads[level], all);
        if (percent >= 0.5)
            g_string_append_printf(text, "%.0f%% %s, ", percent, names[level]);
    }
    return all > 0 ? pw_intern_printf("%sof %.0f sampled", text->str, all) : "";
}

const char *pw_sampling_method_text(const struct pw_job *job, const struct pw_function_view *view)
{
    const char *kind = strcmp(job->precise_kind, "ibs") == 0 ? "IBS" : "PEBS";
    const char *why = job->precise_reason;
    if (*job->precise_kind && (!view || view->is_precise))
        return pw_intern_printf("by %s, which names the exact instruction%s%s", kind,
                                *why ? "; some ranks had only the clock: " : "", why);
    if (*job->precise_kind)
        why = pw_intern_printf("%s took too few samples here", kind);
    return pw_intern_printf("by the clock, which may name an instruction just after the costly "
                            "one%s%s",
                            *why ? "; " : "", why);
}
