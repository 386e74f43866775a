#include "analysis/figures/work.h"

#include "analysis/figures/wording.h"
#include "format/schema/numbering.h"

#include <math.h>

static void add_to(GArray *totals, GHashTable *rows, int region, const struct pw_job_work *work)
{
    const char *unit = g_intern_string(work->unit);
    int row = pw_number_of(rows, region, unit);
    if (row == (int)totals->len)
        PW_APPEND(totals, struct pw_work_total, region, unit);
    PW_ROW(struct pw_work_total, totals, row)->amount += work->amount;
}

static void divide_energy(const struct pw_job *job, GArray *totals)
{
    struct pw_own_energy own = pw_own_energy_of(job);
    const struct pw_job_region whole = {
        .seconds = job->seconds, .joules = own.joules, .joules_error = own.joules_error};
    PW_EACH (struct pw_work_total, total, totals) {
        const struct pw_job_region *of =
            total->region < 0 ? &whole : PW_ROW(struct pw_job_region, job->regions, total->region);
        total->joules_each = of->joules / total->amount;
        total->joules_each_error = of->joules_error / total->amount;
        total->seconds_each = of->seconds / total->amount;
    }
}

static int by_region(const void *left, const void *right)
{
    const struct pw_work_total *a = left, *b = right;
    return a->region != b->region ? a->region - b->region : strcmp(a->unit, b->unit);
}

static GArray *add_up(const struct pw_job *job, bool with_regions)
{
    GArray *totals = PW_ARRAY_OF(struct pw_work_total);
    g_autoptr(GHashTable) rows = pw_numbering_create();
    PW_EACH (const struct pw_job_work, work, job->work) {
        if (!(work->amount > 0))
            continue;
        add_to(totals, rows, -1, work);
        for (int at = work->region; with_regions && at >= 0;
             at = PW_ROW(struct pw_job_region, job->regions, at)->parent)
            add_to(totals, rows, at, work);
    }
    g_array_sort(totals, by_region);
    divide_energy(job, totals);
    return totals;
}

GArray *pw_work_totals(const struct pw_job *job)
{
    return add_up(job, false);
}

GArray *pw_work_by_region(const struct pw_job *job)
{
    return add_up(job, true);
}

double pw_work_amount(const struct pw_job *job, const char *unit)
{
    double amount = 0;
    PW_EACH (const struct pw_job_work, work, job->work)
        amount += g_ascii_strcasecmp(work->unit, unit) == 0 ? work->amount : 0;
    return amount;
}

void pw_set_work(struct pw_job *job, const char *unit, double amount)
{
    for (guint i = job->work->len; i-- > 0;)
        if (g_ascii_strcasecmp(PW_ROW(struct pw_job_work, job->work, i)->unit, unit) == 0)
            g_array_remove_index(job->work, i);
    PW_APPEND(job->work, struct pw_job_work, -1, unit, amount);
}

int pw_parse_work(const char *text, struct pw_job_work *work, struct pw_error *error)
{
    g_autofree char *unit = g_strdup(text);
    char *number = strrchr(unit, '='), *end;
    if (number)
        *number++ = '\0';
    *work = (struct pw_job_work){-1, pw_valid_text(g_strstrip(unit)), NAN};
    if (!*work->unit)
        return pw_fail(error, 0, "'%s' has no unit; write it as in ns=2.5", text);
    if (!number)
        return 0;
    work->amount = g_ascii_strtod(g_strstrip(number), &end);
    if (*end == ',')
        return pw_fail(error, 0, "'%s' has a comma; write 2.5 or 25000, and one unit at a time",
                       text);
    bool repeats_unit = g_ascii_strcasecmp(g_strchug(end), work->unit) == 0;
    if ((*end && !repeats_unit) || !(work->amount >= 1e-100 && work->amount <= 1e100))
        return pw_fail(error, 0, "the amount in '%s' is not a number above 0, such as 2.5 or 1e9",
                       text);
    return 0;
}

const char *pw_amount_text(double amount)
{
    return pw_intern_printf(amount < 1e9 ? "%.9g" : "%.4g", amount);
}

const char *pw_small_si(double value, const char *unit)
{
    if (value >= 1e-9 || value <= 0)
        return pw_si(value, unit);
    return value >= 1e-14 ? pw_intern_printf("%.3g p%s", value * 1e12, unit)
                          : pw_intern_printf("%.1e %s", value, unit);
}

const char *pw_small_duration(double seconds)
{
    return seconds < 1 ? pw_small_si(seconds, "s") : pw_duration(seconds);
}

const char *pw_work_line(const struct pw_job *job)
{
    g_autoptr(GArray) totals = pw_work_totals(job);
    g_autoptr(GString) text = g_string_new(NULL);
    PW_EACH (const struct pw_work_total, total, totals) {
        g_string_append_printf(text, "%s%s", text->len ? "; " : "",
                               pw_small_si(total->joules_each, "J"));
        if (total->joules_each_error > 0)
            g_string_append_printf(text, " +- %s", pw_small_si(total->joules_each_error, "J"));
        g_string_append_printf(text, " per %s (%s in all)", total->unit,
                               pw_amount_text(total->amount));
    }
    return text->len ? g_intern_string(text->str) : NULL;
}
