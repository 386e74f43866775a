#include "format/ceilings/ceilings.h"

#include "common/text/json.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>

#define FORMAT "pwrwrap ceilings"

enum { FORMAT_VERSION = 1, MOST_FILE_BYTES = 1 << 20 };

/* The least rate is far below any CPU's, and far above a figure that was meant in GB/s. */
static const struct range {
    double least, most;
} RATE = {1e6, 1e18}, COUNT = {1, 1e6}, MEGAHERTZ = {10, 1e5}, WATTS = {0, 1e6}, JOULES = {0, 1e-3};

const char *const pw_memory_level_names[PW_MEMORY_LEVELS] = {"l1", "l2", "l3", "memory"};

struct pw_ceilings *pw_ceilings_create(void)
{
    const struct pw_peaks unknown = {NAN, NAN, {NAN, NAN, NAN, NAN}, NAN};
    struct pw_ceilings *ceilings = g_new(struct pw_ceilings, 1);
    *ceilings = (struct pw_ceilings){.cpu_model = "",
                                     .node = "",
                                     .vector_unit = "",
                                     .numa_cpus = g_ptr_array_new(),
                                     .mhz = NAN,
                                     .all = unknown,
                                     .one_core = unknown,
                                     .working_set_bytes = {NAN, NAN, NAN, NAN},
                                     .idle_watts = NAN,
                                     .joules_per_flop = NAN,
                                     .joules_per_byte = {NAN, NAN, NAN, NAN},
                                     .warnings = g_ptr_array_new()};
    return ceilings;
}

void pw_ceilings_destroy(struct pw_ceilings *ceilings)
{
    if (!ceilings)
        return;
    g_ptr_array_unref(ceilings->numa_cpus);
    g_ptr_array_unref(ceilings->warnings);
    g_free(ceilings);
}

/* null if no level has a value. */
static json_t *levels_json(const double *values)
{
    json_t *object = json_object();
    for (int level = 0; level < PW_MEMORY_LEVELS; level++)
        if (isfinite(values[level]))
            json_object_set_new(object, pw_memory_level_names[level], json_real(values[level]));
    if (json_object_size(object) > 0)
        return object;
    json_decref(object);
    return json_null();
}

static json_t *peaks_json(const struct pw_peaks *peaks)
{
    return json_pack("{so so so so}", "flops_per_second", pw_json_number(peaks->flops_per_second),
                     "single_flops_per_second", pw_json_number(peaks->single_flops_per_second),
                     "bytes_per_second", levels_json(peaks->bytes_per_second),
                     "slowest_bytes_per_second", pw_json_number(peaks->slowest_bytes_per_second));
}

static json_t *count_json(int count)
{
    return count > 0 ? json_integer(count) : json_null();
}

static json_t *texts_json(const GPtrArray *texts)
{
    json_t *list = json_array();
    for (guint i = 0; i < texts->len; i++)
        json_array_append_new(list, pw_json_text(texts->pdata[i]));
    return list;
}

json_t *pw_ceilings_json(const struct pw_ceilings *ceilings)
{
    json_t *root = json_pack(
        "{ss si so so so so so so so so}", "format", FORMAT, "format_version", FORMAT_VERSION,
        "cpu_model", pw_json_text(ceilings->cpu_model), "node", pw_json_text(ceilings->node),
        "vector_unit", pw_json_text(ceilings->vector_unit), "cpu_count",
        count_json(ceilings->cpu_count), "core_count", count_json(ceilings->core_count),
        "numa_count", count_json(ceilings->numa_count), "node_cpu_count",
        count_json(ceilings->node_cpu_count), "mhz", pw_json_number(ceilings->mhz));
    json_object_update_new(root, peaks_json(&ceilings->all));
    json_object_update_new(
        root,
        json_pack("{so so so so so so so}", "one_core", peaks_json(&ceilings->one_core),
                  "idle_watts", pw_json_number(ceilings->idle_watts), "joules_per_flop",
                  pw_json_number(ceilings->joules_per_flop), "joules_per_byte",
                  levels_json(ceilings->joules_per_byte), "working_set_bytes",
                  levels_json(ceilings->working_set_bytes), "numa_cpus",
                  texts_json(ceilings->numa_cpus), "warnings", texts_json(ceilings->warnings)));
    return root;
}

char *pw_ceilings_text(const struct pw_ceilings *ceilings)
{
    json_auto_t *root = pw_ceilings_json(ceilings);
    char *text = json_dumps(root, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(5));
    char *with_newline = g_strconcat(text, "\n", NULL);
    free(text);
    return with_newline;
}

/* These keep the first key that is wrong in `fault`. */

static double number_in(const json_t *value, const char *key, struct range range,
                        const char **fault)
{
    double number = json_is_number(value) ? json_number_value(value) : NAN;
    if (value && !json_is_null(value) && !(number >= range.least && number <= range.most) &&
        !*fault)
        *fault = pw_intern_printf("\"%s\" must be a plain number from %g to %g", key, range.least,
                                  range.most);
    return number;
}

static double number_at(const json_t *object, const char *key, struct range range,
                        const char **fault)
{
    return number_in(json_object_get(object, key), key, range, fault);
}

static int count_at(const json_t *object, const char *key, const char **fault)
{
    double count = number_at(object, key, COUNT, fault);
    return *fault || isnan(count) ? 0 : (int)count;
}

/* A number alone is that of memory. */
static void read_levels(const json_t *object, const char *key, struct range range, double *values,
                        const char **fault)
{
    json_t *levels = json_object_get(object, key), *value;
    const char *name;
    if (!json_is_object(levels))
        values[PW_MEMORY] = number_in(levels, key, range, fault);
    json_object_foreach(
        levels, name,
        value) for (int level = 0; level < PW_MEMORY_LEVELS;
                    level++) if (g_ascii_strcasecmp(name, pw_memory_level_names[level]) == 0)
        values[level] = number_in(value, pw_intern_printf("%s.%s", key, name), range, fault);
}

static void read_peaks(const json_t *object, struct pw_peaks *peaks, const char **fault)
{
    peaks->flops_per_second = number_at(object, "flops_per_second", RATE, fault);
    peaks->single_flops_per_second = number_at(object, "single_flops_per_second", RATE, fault);
    read_levels(object, "bytes_per_second", RATE, peaks->bytes_per_second, fault);
    peaks->slowest_bytes_per_second = number_at(object, "slowest_bytes_per_second", RATE, fault);
}

static const char *text_in(const json_t *value)
{
    g_autofree char *text = g_strdup(json_is_string(value) ? json_string_value(value) : "");
    return g_intern_string(g_strstrip(text));
}

static void read_texts(const json_t *list, GPtrArray *texts)
{
    for (size_t i = 0; i < json_array_size(list); i++)
        g_ptr_array_add(texts, (void *)text_in(json_array_get(list, i)));
}

/* Returns what is wrong, or NULL. */
static const char *read_ceilings(const json_t *root, struct pw_ceilings *ceilings)
{
    const char *fault = NULL;
    if (json_number_value(json_object_get(root, "format_version")) > FORMAT_VERSION)
        return "it needs a newer pwrwrap";
    ceilings->cpu_model = text_in(json_object_get(root, "cpu_model"));
    ceilings->node = text_in(json_object_get(root, "node"));
    ceilings->vector_unit = text_in(json_object_get(root, "vector_unit"));
    ceilings->cpu_count = count_at(root, "cpu_count", &fault);
    ceilings->core_count = count_at(root, "core_count", &fault);
    ceilings->numa_count = count_at(root, "numa_count", &fault);
    ceilings->node_cpu_count = count_at(root, "node_cpu_count", &fault);
    ceilings->mhz = number_at(root, "mhz", MEGAHERTZ, &fault);
    read_peaks(root, &ceilings->all, &fault);
    read_peaks(json_object_get(root, "one_core"), &ceilings->one_core, &fault);
    ceilings->idle_watts = number_at(root, "idle_watts", WATTS, &fault);
    ceilings->joules_per_flop = number_at(root, "joules_per_flop", JOULES, &fault);
    read_levels(root, "joules_per_byte", JOULES, ceilings->joules_per_byte, &fault);
    read_texts(json_object_get(root, "numa_cpus"), ceilings->numa_cpus);
    read_texts(json_object_get(root, "warnings"), ceilings->warnings);
    if (fault)
        return fault;
    if (isnan(ceilings->all.flops_per_second))
        return "it has no \"flops_per_second\"; pwrwrap-doctor --ceilings writes such a file";
    if (isnan(ceilings->all.bytes_per_second[PW_MEMORY]))
        return "it has no \"memory\" in \"bytes_per_second\"";
    return json_object_get(root, "cpu_model") ? NULL : "it has no \"cpu_model\"";
}

static json_t *load(const char *path, struct pw_error *error)
{
    g_autofree char *text = g_malloc0(MOST_FILE_BYTES + 1);
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(text, 1, MOST_FILE_BYTES + 1, file) : 0;
    int errnum = !file || ferror(file) ? errno : size > MOST_FILE_BYTES ? EFBIG : 0;
    if (file)
        fclose(file);
    if (errnum) {
        pw_fail(error, errnum, "cannot read the ceilings in %s", path);
        return NULL;
    }
    size_t mark = g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0; /* as Windows saves UTF-8 */
    json_error_t problem;
    json_t *root = json_loadb(text + mark, size - mark,
                              JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &problem);
    if (!root)
        pw_fail(error, 0, "%s, line %d: the ceilings must be JSON in UTF-8: %s", path, problem.line,
                problem.text);
    return root;
}

struct pw_ceilings *pw_ceilings_read(const char *path, struct pw_error *error)
{
    json_auto_t *root = load(path, error);
    if (!root)
        return NULL;
    g_autoptr(pw_ceilings) ceilings = pw_ceilings_create();
    const char *fault = read_ceilings(root, ceilings);
    if (!fault)
        return g_steal_pointer(&ceilings);
    pw_fail(error, 0, "cannot use the ceilings in %s: %s", path, fault);
    return NULL;
}
