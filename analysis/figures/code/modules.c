#include "analysis/figures/code/modules.h"

#include "analysis/figures/sorting.h"
#include "analysis/model/model.h"
#include "analysis/symbols/call_tree.h"
#include "analysis/symbols/symbols.h"
#include "format/schema/numbering.h"

#include <math.h>
#include <string.h>

static struct pw_module_row empty_row(const struct pw_job *job, const char *name, bool is_code)
{
    static const char *const details[] = {"offsets", "names", "lines"};
    struct pw_module_row row = {name, "", "", is_code};
    PW_EACH (const struct pw_job_module, module, job->modules) {
        if (is_code && *module->path == '/' && strcmp(pw_file_name(module->path), name) == 0) {
            row.path = module->path;
            row.names = details[CLAMP(module->detail, PW_OFFSETS_ONLY, PW_NAMES_AND_LINES)];
        }
    }
    return row;
}

/* What the model may have got wrong adds up over the functions, and chance does not. */
static void add_function(struct pw_module_row *row, double *variance,
                         const struct pw_job_function *function)
{
    row->function_count += function->samples > 0;
    row->samples += function->samples;
    row->seconds += function->seconds;
    row->joules += function->joules;
    row->joules_error += sqrt(
        fmax(pow(function->joules_error, 2) - PW_Z_95 * PW_Z_95 * function->sampling_variance, 0));
    *variance += function->sampling_variance;
}

GArray *pw_module_rows(const struct pw_job *job)
{
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    g_autoptr(GArray) all = PW_ARRAY_OF(struct pw_module_row);
    g_autofree int *groups = g_new(int, job->functions->len + 1);
    g_autofree double *variances = g_new0(double, job->functions->len + 1);
    for (guint i = 0; i < job->functions->len; i++) {
        const struct pw_job_function *function = PW_ROW(struct pw_job_function, job->functions, i);
        bool is_code = *function->module;
        const char *name = g_intern_string(is_code ? function->module : function->name);
        groups[i] = pw_number_of(numbering, is_code, name);
        if (groups[i] == (int)all->len)
            g_array_append_vals(all, (struct pw_module_row[]){empty_row(job, name, is_code)}, 1);
        add_function(PW_ROW(struct pw_module_row, all, groups[i]), &variances[groups[i]], function);
    }
    g_autofree double *totals = pw_joules_with_callees(job, groups);
    GArray *rows = PW_ARRAY_OF(struct pw_module_row);
    for (guint i = 0; i < all->len; i++) {
        struct pw_module_row *row = PW_ROW(struct pw_module_row, all, i);
        row->joules_error = hypot(row->joules_error, PW_Z_95 * sqrt(fmax(variances[i], 0)));
        row->total_joules = job->whole ? NAN : totals[i];
        if (row->joules > 0 || row->seconds > 0 || (row->is_code && row->total_joules > 0))
            g_array_append_vals(rows, row, 1);
    }
    pw_sort_falling(rows, PW_JOULES_OF(pw_module_row));
    return rows;
}
