#include "analysis/symbols/function_index.h"

#include "analysis/symbols/symbols.h"
#include "common/hash.h"

#include <string.h>

/* Its texts are interned. */
struct key {
    const GArray *table;
    const char *texts[3];
    int64_t numbers[3];
};

static guint hash_key(const void *pointer)
{
    const struct key *key = pointer;
    uint64_t hash = (uintptr_t)key->table;
    for (int i = 0; i < 3; i++)
        hash = pw_hash_number(hash + (uintptr_t)key->texts[i]) + (uint64_t)key->numbers[i];
    return (guint)pw_hash_number(hash);
}

static gboolean is_same_key(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct key)) == 0;
}

void pw_function_index_init(struct pw_function_index *index, struct pw_job *job)
{
    *index =
        (struct pw_function_index){job, g_hash_table_new_full(hash_key, is_same_key, g_free, NULL)};
}

void pw_function_index_clear(struct pw_function_index *index)
{
    g_hash_table_unref(index->rows);
}

/* Sets *row. Returns whether it was there; if not, the new rows are appended. */
static bool find_or_append(struct pw_function_index *index, struct key key, const void *rows,
                           guint count, int *row)
{
    for (int i = 0; i < 3; i++)
        key.texts[i] = g_intern_string(key.texts[i]);
    *row = GPOINTER_TO_INT(g_hash_table_lookup(index->rows, &key)) - 1;
    if (*row >= 0)
        return true;
    struct key *kept = g_new(struct key, 1);
    *kept = key;
    *row = (int)key.table->len;
    g_hash_table_insert(index->rows, kept, GINT_TO_POINTER(*row + 1));
    g_array_append_vals((GArray *)key.table, rows, count);
    return false;
}

int pw_add_module(struct pw_function_index *index, const struct pw_job_module *module)
{
    int row;
    struct key key = {index->job->modules, {module->path, module->identity}, {module->detail}};
    find_or_append(index, key, module, 1, &row);
    return row;
}

int pw_add_function(struct pw_function_index *index, const struct pw_job_function *function)
{
    int row;
    struct key key = {index->job->functions,
                      {function->name, function->module, function->file},
                      {function->line}};
    if (find_or_append(index, key, function, 1, &row)) {
        struct pw_job_function *sum = PW_ROW(struct pw_job_function, key.table, row);
        sum->fitted |= function->fitted;
        sum->samples += function->samples;
        sum->seconds += function->seconds;
        sum->joules += function->joules;
        sum->joules_error += function->joules_error;
        sum->sampling_variance += function->sampling_variance;
    }
    return row;
}

int pw_add_function_at(struct pw_function_index *index, const struct pw_location *location,
                       const char *module_path)
{
    return pw_add_function(index,
                           &(struct pw_job_function){location->function, pw_file_name(module_path),
                                                     location->function_file,
                                                     location->function_line, location->kind});
}

void pw_add_function_count(struct pw_function_index *index,
                           const struct pw_job_function_count *count)
{
    int row;
    struct key key = {index->job->function_counts, {count->event}, {count->function}};
    if (find_or_append(index, key, count, 1, &row))
        PW_ROW(struct pw_job_function_count, key.table, row)->count += count->count;
}

int pw_add_frame(struct pw_function_index *index, const struct pw_job_frame *frame)
{
    int row;
    struct key key = {index->job->frames, {0}, {frame->parent, frame->phase, frame->function}};
    if (find_or_append(index, key, frame, 1, &row)) {
        PW_ROW(struct pw_job_frame, key.table, row)->seconds += frame->seconds;
        PW_ROW(struct pw_job_frame, key.table, row)->joules += frame->joules;
    }
    return row;
}

void pw_add_line(struct pw_function_index *index, const struct pw_job_line *line)
{
    int row;
    struct key key = {index->job->lines, {line->file}, {line->function, line->line}};
    if (find_or_append(index, key, line, 1, &row)) {
        struct pw_job_line *sum = PW_ROW(struct pw_job_line, key.table, row);
        sum->seconds += line->seconds;
        sum->joules += line->joules;
        if (line->listed) {
            sum->text = line->text;
            sum->listed = true;
            sum->outdated = line->outdated;
        }
    }
}

void pw_add_phase_function(struct pw_function_index *index, const struct pw_job_share *share)
{
    int row;
    struct key key = {index->job->phase_functions, {0}, {share->phase, share->function}};
    if (find_or_append(index, key, share, 1, &row)) {
        PW_ROW(struct pw_job_share, key.table, row)->seconds += share->seconds;
        PW_ROW(struct pw_job_share, key.table, row)->joules += share->joules;
    }
    PW_ROW(struct pw_job_share, key.table, row)->rank = -1;
}

void pw_add_place_figures(struct pw_job_place *sum, const struct pw_job_place *place)
{
    sum->seconds += place->seconds;
    sum->joules += place->joules;
    sum->precise_samples += place->precise_samples;
    for (int level = 0; level < PW_LOAD_LEVELS; level++)
        sum->loads[level] += place->loads[level];
}

static struct pw_job_place *innermost(const GArray *places, guint first)
{
    return PW_ROW(struct pw_job_place, places, first + pw_count_places(places, first) - 1);
}

int pw_add_places(struct pw_function_index *index, const struct pw_job_place *places, guint count)
{
    int row;
    struct key key = {index->job->places, {0}, {places->module, places->offset}};
    if (find_or_append(index, key, places, count, &row))
        pw_add_place_figures(innermost(key.table, (guint)row), &places[count - 1]);
    return row;
}

const struct pw_job_place *pw_find_place(const struct pw_function_index *index, int module,
                                         int64_t offset)
{
    struct key key = {index->job->places, {0}, {module, offset}};
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(index->rows, &key));
    return number ? innermost(key.table, number - 1) : NULL;
}

guint pw_count_places(const GArray *places, guint first)
{
    const struct pw_job_place *rows = PW_ROW(struct pw_job_place, places, first);
    guint count = 1;
    while (first + count < places->len && rows[count].module == rows->module &&
           rows[count].offset == rows->offset)
        count++;
    return count;
}

int pw_no_code_row(struct pw_function_index *index, const char *name)
{
    return pw_add_function(index, &(struct pw_job_function){name, "", "", 0, PW_NO_CODE});
}

void pw_add_no_code(struct pw_function_index *index, const struct pw_job_share *share)
{
    struct pw_job_function *function =
        PW_ROW(struct pw_job_function, index->job->functions, share->function);
    const struct pw_job_phase *phase =
        PW_ROW(struct pw_job_phase, index->job->phases, share->phase);
    function->seconds += share->seconds;
    function->joules += share->joules;
    function->joules_error +=
        phase->joules > 0 ? share->joules * phase->joules_error / phase->joules : 0;
    pw_add_phase_function(index, share);
    pw_add_frame(index, &(struct pw_job_frame){-1, share->phase, share->function, share->seconds,
                                               share->joules});
}
