#include "analysis/aggregate/external_total.h"

#include "common/text/escape.h"

#include <math.h>
#include <string.h>

/* Slurm's marks for "no value" are the largest numbers of 64 bits. */
static const double LEAST_JOULES = 1e-6, MOST_JOULES = 1e18;

static bool is_heading(const char *line)
{
    return g_str_has_prefix(line, "Consumed") || line[strspn(line, "- ")] == '\0';
}

/* sacct's prefixes count in thousands. A small m could be milli, and is not taken. */
static int parse_number(const char *text, double *joules, struct pw_error *error)
{
    static const char prefixes[] = "KMGTP";
    char *rest;
    *joules = g_ascii_strtod(text, &rest);
    bool is_decimal = rest > text && strspn(text, "0123456789.eE+") >= (size_t)(rest - text);
    if (*rest == ',')
        return pw_fail(error, 0, "the comma in '%s' could mean thousands or decimals", text);
    rest += strspn(rest, " ");
    const char *prefix = *rest ? strchr(prefixes, *rest == 'k' ? 'K' : *rest) : NULL;
    *joules *= prefix ? pow(1000, (double)(prefix - prefixes + 1)) : 1;
    rest += prefix != NULL;
    if (!is_decimal || (*rest && g_ascii_strcasecmp(rest, "J") != 0))
        return pw_fail(error, 0, "'%s' is not joules such as 1234567 or 1.23M", text);
    if (*joules < LEAST_JOULES || *joules > MOST_JOULES)
        return pw_fail(error, 0, "%s is no total: Slurm gives that when it gathers no energy",
                       text);
    return 0;
}

int pw_parse_external_total(const char *text, double *joules, struct pw_error *error)
{
    g_auto(GStrv) lines = g_strsplit_set(text, "\n|", -1);
    const char *value = NULL;
    for (char **line = lines; *line; line++) {
        if (is_heading(g_strstrip(*line)))
            continue;
        if (value)
            return pw_fail(error, 0,
                           "there are several values: ask sacct for one field of one "
                           "step, or of the whole job with -X");
        value = *line;
    }
    if (!value)
        return pw_fail(error, 0, "the value is empty, as it is until Slurm has accounted the step");
    *joules = 0;
    return g_ascii_strcasecmp(value, "none") == 0 ? 0 : parse_number(value, joules, error);
}

static void scale_fields(void *object, const struct pw_schema *schema, double factor)
{
    PW_EACH_FIELD (field, schema) {
        for (size_t i = 0; i < field->count && strcmp(field->unit, "J") == 0; i++) {
            if (field->type == PW_DOUBLE)
                ((double *)pw_field_at(object, field))[i] *= factor;
            else if (field->type == PW_FLOAT)
                ((float *)pw_field_at(object, field))[i] *= (float)factor;
        }
    }
}

static void scale(struct pw_job *job, double factor)
{
    scale_fields(job, &pw_job_schema, factor);
    PW_EACH_FIELD (field, &pw_job_schema) {
        const GArray *table = field->type == PW_TABLE ? pw_field_table(job, field) : NULL;
        for (size_t i = 0; table && i < table->len; i++)
            scale_fields(table->data + i * field->rows->size, field->rows, factor);
    }
}

static void undo_scaling(struct pw_job *job)
{
    if (job->external_scale > 0)
        scale(job, 1 / job->external_scale);
    job->external_scale = 0;
    for (guint i = job->warnings->len; i-- > 0;)
        if (strcmp(PW_ROW(struct pw_warning, job->warnings, i)->topic, PW_EXTERNAL_TOPIC) == 0)
            g_array_remove_index(job->warnings, i);
}

void pw_set_external_total(struct pw_job *job, double joules, const char *source,
                           const char *origin)
{
    undo_scaling(job);
    if (joules > 0 && job->joules > 0 && strcmp(job->energy_kind, "estimated") == 0) {
        job->external_scale = joules / job->joules;
        pw_warn(job->warnings, PW_EXTERNAL_TOPIC,
                pw_intern_printf("estimates are scaled by %.4g, from %s to the outside total of %s "
                                 "(%s)",
                                 job->external_scale, pw_si(job->joules, "J"), pw_si(joules, "J"),
                                 origin));
        scale(job, job->external_scale);
    }
    job->external_joules = joules;
    job->external_source = source;
}

/* Older files name no source, and have only users' totals. */
void pw_keep_external_total(struct pw_job *job, const struct pw_job *earlier)
{
    if (!earlier || strcmp(earlier->run_id, job->run_id) != 0)
        return;
    if (strcmp(earlier->external_source, PW_SLURM_TOTAL) == 0) {
        if (!*job->external_source)
            pw_set_external_total(job, earlier->external_joules, PW_SLURM_TOTAL,
                                  "Slurm's accounting");
    } else if (*earlier->external_source || earlier->external_joules > 0) {
        pw_set_external_total(job, earlier->external_joules, PW_USER_TOTAL, "--total-joules");
    }
}
