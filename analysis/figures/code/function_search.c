#include "analysis/figures/code/function_search.h"

#include "analysis/figures/wording.h"
#include "common/largest.h"

#include <string.h>

enum { MOST_NAMED = 3, NAME_COLUMNS = 44 };

/* From the worst to the best. */
enum match { NO_MATCH, PART, UNSCOPED, BARE, WHOLE };

/* Without template arguments, parameters and Fortran's underscore. */
static char *bare_name(const char *name)
{
    GString *bare = g_string_new(NULL);
    for (int depth = 0; *name; name++) {
        depth += *name == '<' || *name == '(';
        if (depth == 0)
            g_string_append_c(bare, *name);
        depth -= depth > 0 && (*name == '>' || *name == ')');
    }
    if (g_str_has_suffix(bare->str, " const"))
        g_string_truncate(bare, bare->len - strlen(" const"));
    return g_string_free(g_string_truncate(bare, bare->len - g_str_has_suffix(bare->str, "_")),
                         FALSE);
}

/* Tables cut a long name with dots, and users copy it from there. */
static enum match match_of(const char *name, const char *wanted)
{
    if (strcmp(name, wanted) == 0)
        return WHOLE;
    g_autofree char *lower = g_ascii_strdown(name, -1), *bare = bare_name(lower);
    g_autofree char *own = g_ascii_strdown(wanted + strspn(wanted, "."), -1);
    if (strcmp(lower, own) == 0 || (strcmp(bare, own) == 0 && *own))
        return BARE;
    size_t length = strlen(bare), own_length = strlen(own);
    if (length > own_length && g_str_has_suffix(bare, own) &&
        strchr(": ", bare[length - own_length - 1]))
        return UNSCOPED;
    return strstr(lower, own) || strstr(bare, own) ? PART : NO_MATCH;
}

/* By falling energy. One that only calls others counts too, but never before one with its own. */
static GArray *functions_that_ran(const struct pw_job *job)
{
    g_autofree double *joules = g_new0(double, job->functions->len + 1);
    for (guint i = 0; i < job->functions->len; i++) {
        const struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, i);
        if (strcmp(function->kind, PW_NO_CODE) != 0)
            joules[i] = function->joules + 1e-9 * function->total_joules;
    }
    return pw_largest(joules, job->functions->len, job->functions->len, 0);
}

static const char *name_at(const struct pw_job *job, const GArray *rows, guint index)
{
    return PW_ROW(struct pw_job_function, job->functions, *PW_ROW(int, rows, index))->name;
}

static const char *first_names(const struct pw_job *job, const GArray *rows)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(rows->len, MOST_NAMED); i++) {
        const char *name = name_at(job, rows, i);
        g_string_append_printf(text, "%s'%s'", i ? ", " : "", pw_clipped(name, NAME_COLUMNS));
    }
    return pw_intern_printf("%s%s", text->str, rows->len > MOST_NAMED ? " and more" : "");
}

int pw_find_function(const struct pw_job *job, const char *name, struct pw_error *error)
{
    g_autoptr(GArray) all = functions_that_ran(job), found = PW_ARRAY_OF(int);
    if (all->len == 0)
        return pw_fail(error, 0,
                       "this run has no functions: record it with pwrwrap --sample-source");
    enum match best = PART;
    for (guint i = 0; i < all->len; i++) {
        enum match match = match_of(name_at(job, all, i), name);
        if (match > best)
            g_array_set_size(found, 0);
        best = MAX(best, match);
        if (match == best &&
            (found->len == 0 || strcmp(name_at(job, all, i), name_at(job, found, 0)) != 0))
            g_array_append_vals(found, PW_ROW(int, all, i), 1);
    }
    if (found->len == 1)
        return *PW_ROW(int, found, 0);
    const char *typed = pw_clipped(name, NAME_COLUMNS);
    return found->len ? pw_fail(error, 0, "'%s' fits several functions: %s", typed,
                                first_names(job, found))
                      : pw_fail(error, 0, "no function '%s' was sampled; the largest are %s", typed,
                                first_names(job, all));
}
