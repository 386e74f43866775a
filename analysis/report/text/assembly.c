/* --function: one function's source lines and instructions, with their energy. */
#include "analysis/figures/code/function_view.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"
#include "analysis/symbols/instructions.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_LOOPS = 10, MOST_BARS = 4, CODE_COLUMNS = 48, LINES_COLUMNS = 31 };

/* Unlike a name, code keeps its start. */
static const char *clipped_code(const char *text, glong columns)
{
    g_autofree char *spaced = g_strdelimit(g_strdup(text), "\t", ' ');
    const char *plain = pw_printable(spaced);
    if (g_utf8_strlen(plain, -1) <= columns)
        return plain;
    g_autofree char *start = g_utf8_substring(plain, 0, columns - 3);
    return pw_intern_printf("%s...", start);
}

static const char *percent_text(double share)
{
    return isnan(share) ? "-" : pw_intern_printf("%.0f%%", 100 * share);
}

static void add_vector_line(const struct pw_function_view *view, GString *out)
{
    struct pw_arithmetic_split split = view->arithmetic;
    if (isnan(pw_vector_share(split))) {
        pw_add_labelled(out, "Vectors", 2, "no floating-point or vector arithmetic was sampled");
        return;
    }
    pw_add_labelled(out, "Vectors", PW_ANY_LINES,
                    "%s of the arithmetic is vectorised%s; blocks with arithmetic have %s of the "
                    "energy",
                    percent_text(pw_vector_share(split)),
                    view->vector_bits ? pw_intern_printf(", in up to %d bits", view->vector_bits)
                                      : "",
                    percent_text((split.scalar_joules + split.vector_joules) / view->joules));
}

static void add_heading(const struct pw_function_view *view, GString *out)
{
    const struct pw_job_function *function = view->function;
    pw_add_labelled(out, "Function", PW_ANY_LINES, "%s", function->name);
    pw_add_labelled(out, "In", PW_ANY_LINES, "%s%s", function->module,
                    *function->file ? pw_intern_printf(", %s:%d", function->file, function->line)
                                    : "");
    pw_add_labelled(out, "Energy", PW_ANY_LINES,
                    "%s +- %s in %s of its own code (%.1f%% of the job), and %s with its callees",
                    pw_si(function->joules, "J"), pw_si(function->joules_error, "J"),
                    pw_duration(function->seconds), pw_percent_of_own(view->job, function->joules),
                    pw_si(function->total_joules, "J"));
    if (view->instructions->len == 0)
        return;
    if (fabs(view->joules - function->joules) > 0.005 * view->joules)
        pw_add_labelled(out, "Listed", PW_ANY_LINES, "%s, %s", pw_si(view->joules, "J"),
                        view->joules > function->joules ? "with the code that is inlined into it"
                                                        : "in its costliest parts");
    pw_add_labelled(out, "Sampled", PW_ANY_LINES, "%s", pw_sampling_method_text(view->job, view));
    add_vector_line(view, out);
    if (*pw_loads_text(view->loads))
        pw_add_labelled(out, "Loads", PW_ANY_LINES, "%s", pw_loads_text(view->loads));
}

static const char *place_of(const struct pw_code_loop *loop)
{
    if (!loop->first_line)
        return pw_intern_printf("offset %" PRIx64, (uint64_t)loop->offset);
    const char *first = pw_intern_printf("%s:%d", pw_file_name(loop->file), loop->first_line);
    return loop->last_line > loop->first_line ? pw_intern_printf("%s-%d", first, loop->last_line)
                                              : first;
}

static void add_loops(const struct pw_function_view *view, GString *out)
{
    g_autoptr(GArray) order = pw_indices_by(view->loops, PW_JOULES_OF(pw_code_loop));
    guint shown = 0;
    for (; shown < MIN(order->len, MOST_LOOPS); shown++) {
        int row = *PW_ROW(int, order, shown);
        const struct pw_code_loop *loop = PW_ROW(struct pw_code_loop, view->loops, row);
        if (!(loop->joules > 0))
            break;
        if (shown == 0)
            PRINT("\n%-4s %-*s %5s %12s %9s %6s %7s\n", "Loop", LINES_COLUMNS,
                  "Without its inner loops", "Depth", "Instructions", "Energy", "Share", "Vectors");
        PRINT("%-4d %s %5d %12d %9s %5.1f%% %7s\n", row + 1,
              pw_fitted(place_of(loop), LINES_COLUMNS), loop->depth, loop->instruction_count,
              pw_si(loop->joules, "J"), pw_percent(loop->joules, view->joules),
              percent_text(pw_vector_share(loop->arithmetic)));
    }
    if (shown > 0)
        pw_text_rest(view->loops->len, shown, out);
}

static void add_amount(double joules, double whole, GString *out)
{
    if (joules > 0)
        PRINT("%8s %5.1f%% ", pw_si(joules, "J"), pw_percent(joules, whole));
    else
        PRINT("%16s", "");
}

/* Where room is short, the size of a memory operand says little that its register does not. */
static const char *instruction_text(const char *text, glong columns)
{
    static GRegex *size;
    if (!size)
        size = g_regex_new("[a-z]+ ptr ", 0, 0, NULL);
    g_autofree char *brief = strlen(text) > (size_t)columns
                                 ? g_regex_replace_literal(size, text, -1, 0, "", 0, NULL)
                                 : NULL;
    return clipped_code(brief ? brief : text, columns);
}

static void add_instruction(const struct pw_function_view *view,
                            const struct pw_listed_instruction *listed, GString *out)
{
    const struct pw_job_instruction *own = &listed->own;
    char bars[MOST_BARS + 1] = {0};
    memset(bars, '|', (size_t)CLAMP(own->depth, 0, MOST_BARS));
    bool enters_loop = listed->loop && (own->after_gap || listed[-1].loop != listed->loop);
    const char *number = enters_loop ? pw_intern_printf("%d", listed->loop) : "";
    if (listed->starts_line) {
        const char *source = listed->source + strspn(listed->source, " \t");
        add_amount(listed->line_joules, view->joules, out);
        PRINT("%2s %-4s %s\n", number, bars,
              clipped_code(pw_intern_printf("%s:%d%s%s", pw_file_name(own->file), own->line,
                                            *source ? "  " : "", source),
                           CODE_COLUMNS + 8));
    }
    const char *offset = pw_intern_printf("%6" PRIx64, (uint64_t)own->offset);
    add_amount(own->joules, view->joules, out);
    PRINT("%2s %-4s %s %c %s\n", listed->starts_line ? "" : number, bars, offset,
          own->arithmetic == PW_VECTOR   ? 'v'
          : own->arithmetic == PW_SCALAR ? 's'
                                         : ' ',
          instruction_text(own->text, CODE_COLUMNS + 5 - (glong)strlen(offset)));
    if (*pw_loads_text(own->loads))
        PRINT("%19s%-4s %9sloads: %s\n", "", bars, "", pw_loads_text(own->loads));
}

static void add_instructions(const struct pw_function_view *view, GString *out)
{
    PRINT("\n%8s %6s %-7s %s\n", "Energy", "Share", "Loop",
          "Lines, and their instructions (v vector, s scalar)");
    PW_EACH (const struct pw_listed_instruction, listed, view->instructions) {
        if (listed->own.after_gap && listed != (void *)view->instructions->data)
            PRINT("%24s...\n", "");
        add_instruction(view, listed, out);
    }
}

static void add_source_alone(const struct pw_function_view *view, GString *out)
{
    bool has_heading = false;
    PW_EACH (const struct pw_job_line, line, view->job->lines) {
        if (line->function != view->row)
            continue;
        if (!has_heading)
            PRINT("\n%8s %6s %6s\n", "Energy", "Share", "Line");
        has_heading = true;
        add_amount(line->joules, view->function->joules, out);
        PRINT("%6d %s\n", line->line, clipped_code(line->text, CODE_COLUMNS + 9));
    }
    PRINT("\n");
    pw_add_labelled(out, "Empty", PW_ANY_LINES,
                    "the run has no instructions of this function. A merge keeps those of the %d "
                    "with the most energy of their own, for x86-64 and aarch64, if it finds the "
                    "binaries and was built with Capstone",
                    PW_MOST_DISASSEMBLED);
}

void pw_text_function(const struct pw_function_view *view, GString *out)
{
    add_heading(view, out);
    add_loops(view, out);
    if (view->instructions->len > 0)
        add_instructions(view, out);
    else
        add_source_alone(view, out);
}
