#include "analysis/symbols/listing.h"

#include "common/clock.h"
#include "common/largest.h"

#include <string.h>
#include <sys/stat.h>

enum { MOST_FUNCTIONS = 20, MOST_HOT_LINES = 40, CONTEXT_LINES = 3, WHOLE_LINES = 80 };
enum { LONGEST_LINE = 300, LARGEST_FILE = 16 << 20 };

struct source_file {
    char **lines; /* NULL if it cannot be read */
    int line_count;
    bool outdated;
};

static int64_t built_unix_ns(const struct pw_job *job, const struct pw_job_function *function)
{
    int64_t latest = 0;
    PW_EACH (const struct pw_job_module, module, job->modules)
        if (strcmp(pw_file_name(module->path), function->module) == 0)
            latest = MAX(latest, module->built_unix_ns);
    return latest;
}

static struct source_file read_source(const char *path, int64_t built_ns)
{
    struct stat status;
    g_autofree char *text = NULL;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE ||
        !g_file_get_contents(path, &text, NULL, NULL))
        return (struct source_file){0};
    char **lines = g_strsplit(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), "\n", -1);
    int count = (int)g_strv_length(lines);
    return (struct source_file){lines, count - (count > 0 && !*lines[count - 1]),
                                pw_ns_of(status.st_mtim) > built_ns};
}

static bool is_same_function(const struct pw_job_function *a, const struct pw_job_function *b)
{
    return a->line == b->line && strcmp(a->name, b->name) == 0 && strcmp(a->file, b->file) == 0 &&
           strcmp(a->module, b->module) == 0;
}

/* Returns whether the earlier merge had its text. */
static bool recall(struct pw_function_index *index, const struct pw_job *earlier, int row,
                   bool even_outdated)
{
    const struct pw_job_function *function =
        PW_ROW(struct pw_job_function, index->job->functions, row);
    bool found = false;
    for (guint i = 0; earlier && i < earlier->lines->len; i++) {
        const struct pw_job_line *line = PW_ROW(struct pw_job_line, earlier->lines, i);
        if (!line->listed || (line->outdated && !even_outdated) ||
            !is_same_function(function,
                              PW_ROW(struct pw_job_function, earlier->functions, line->function)))
            continue;
        pw_add_line(index, &(struct pw_job_line){row, line->file, line->line, 0, 0, line->text,
                                                 true, line->outdated});
        found = true;
    }
    return found;
}

static void add_text(struct pw_function_index *index, int row, const struct source_file *source,
                     int64_t first, int64_t last)
{
    const char *file = PW_ROW(struct pw_job_function, index->job->functions, row)->file;
    for (int64_t line = MAX(first, 1); line <= MIN(last, source->line_count); line++) {
        g_autofree char *text = g_strchomp(g_strndup(source->lines[line - 1], LONGEST_LINE));
        pw_add_line(index, &(struct pw_job_line){row, file, (int32_t)line, 0, 0,
                                                 pw_valid_text(text), true, source->outdated});
    }
}

static void list_lines_of_instructions(struct pw_function_index *index, int row,
                                       const struct source_file *source)
{
    const char *file = PW_ROW(struct pw_job_function, index->job->functions, row)->file;
    PW_EACH (const struct pw_job_instruction, instruction, index->job->instructions)
        if (instruction->function == row && strcmp(instruction->file, file) == 0)
            add_text(index, row, source, instruction->line, instruction->line);
}

/* A short function whole, and of a long one the head and what is around its largest lines. */
static void list_lines(struct pw_function_index *index, int row, const struct source_file *source)
{
    const struct pw_job *job = index->job;
    const struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, row);
    guint count = job->lines->len;
    g_autofree double *joules = g_new(double, count + 1);
    int64_t head = function->line, last = head;
    for (guint i = 0; i < count; i++) {
        const struct pw_job_line *line = PW_ROW(struct pw_job_line, job->lines, i);
        bool is_own = line->function == row && strcmp(line->file, function->file) == 0;
        joules[i] = is_own ? line->joules : -1;
        last = is_own ? MAX(last, line->line) : last;
    }
    add_text(index, row, source, head, last - head < WHOLE_LINES ? last : head + CONTEXT_LINES);
    g_autoptr(GArray) hottest = pw_largest(joules, count, MOST_HOT_LINES, -1);
    PW_EACH (const int, hot, hottest) {
        int64_t line = PW_ROW(struct pw_job_line, job->lines, *hot)->line;
        add_text(index, row, source, MAX(line - CONTEXT_LINES, MIN(head, line)),
                 line + CONTEXT_LINES);
    }
}

static void list_function(struct pw_function_index *index, const struct pw_symbols *symbols,
                          int row, bool is_large)
{
    const struct pw_job_function *function =
        PW_ROW(struct pw_job_function, index->job->functions, row);
    struct source_file source = read_source(pw_symbols_source_path(symbols, function->file),
                                            built_unix_ns(index->job, function));
    bool is_recalled = (!source.lines || source.outdated) &&
                       recall(index, pw_symbols_earlier(symbols), row, !source.lines);
    if (source.lines && !is_recalled && is_large)
        list_lines(index, row, &source);
    if (source.lines && !is_recalled)
        list_lines_of_instructions(index, row, &source);
    g_strfreev(source.lines);
}

static int by_function_and_line(const void *left, const void *right)
{
    const struct pw_job_line *a = left, *b = right;
    int order = a->function != b->function ? a->function - b->function : strcmp(a->file, b->file);
    return order ? order : a->line - b->line;
}

void pw_list_source(struct pw_function_index *index, const struct pw_symbols *symbols,
                    const GArray *largest)
{
    const GArray *functions = index->job->functions;
    g_autofree bool *is_large = g_new0(bool, functions->len + 1);
    g_autofree bool *has_instructions = g_new0(bool, functions->len + 1);
    int count = 0;
    PW_EACH (const int, row, largest)
        is_large[*row] =
            *PW_ROW(struct pw_job_function, functions, *row)->file && count++ < MOST_FUNCTIONS;
    PW_EACH (const struct pw_job_instruction, instruction, index->job->instructions)
        has_instructions[instruction->function] |= *instruction->file != '\0';
    for (int row = 0; symbols && row < (int)functions->len; row++)
        if (is_large[row] || has_instructions[row])
            list_function(index, symbols, row, is_large[row]);
    g_array_sort(index->job->lines, by_function_and_line);
}
