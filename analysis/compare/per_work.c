#include "analysis/compare/per_work.h"

#include "analysis/figures/work.h"

#include <math.h>

static const double MOST_LIKE_SHARE = 0.01;

static int find_amount(const struct pw_compared_run *run, const struct pw_job *job,
                       struct pw_job_work *work, struct pw_error *error)
{
    const char *tag = pw_tag_of(run, work->unit);
    double declared = pw_work_amount(job, work->unit);
    struct pw_error cause;
    if (declared > 0)
        work->amount = declared;
    else if (tag && pw_parse_work(pw_intern_printf("%s=%s", work->unit, tag), work, &cause) < 0)
        return pw_fail(error, 0, "%s: its tag is no amount of work: %s", run->dir, cause.text);
    if (!isnan(work->amount))
        return 0;
    g_autoptr(GString) units = g_string_new(NULL);
    PW_EACH (const struct pw_work_total, total, run->work)
        g_string_append_printf(units, "%s%s", units->len ? ", " : ", only in ", total->unit);
    return pw_fail(error, 0,
                   "%s has no work in '%s'%s; declare it with pwrwrap_work, record with --tag "
                   "%s=AMOUNT, or give --work %s=AMOUNT",
                   run->dir, work->unit, units->str, work->unit, work->unit);
}

static void divide(struct pw_figure *figure, double amount)
{
    figure->value /= amount;
    figure->error /= amount;
}

int pw_divide_by_work(struct pw_compared_run *run, const struct pw_job *job,
                      const struct pw_job_work *work, struct pw_error *error)
{
    struct pw_job_work own = *work;
    if (find_amount(run, job, &own, error) < 0)
        return -1;
    run->work_amount = own.amount;
    run->seconds /= own.amount;
    divide(&run->joules, own.amount);
    PW_EACH (struct pw_amount, item, run->amounts) {
        divide(&item->joules, own.amount);
        item->seconds /= own.amount;
        item->calls /= own.amount;
    }
    return 0;
}

static const char *unlike_work(const struct pw_compared_run *run,
                               const struct pw_compared_run *first)
{
    PW_EACH (const struct pw_work_total, own, run->work)
        PW_EACH (const struct pw_work_total, other, first->work)
            if (own->unit == other->unit && fabs(own->amount / other->amount - 1) > MOST_LIKE_SHARE)
                return pw_intern_printf(
                    "%s has done %s %s, but %s %s; --work compares them by the unit", run->dir,
                    pw_amount_text(own->amount), own->unit, first->dir,
                    pw_amount_text(other->amount));
    return NULL;
}

void pw_warn_of_unlike_work(const GPtrArray *runs, GPtrArray *warnings)
{
    const char *warning = NULL;
    for (guint i = 1; !warning && i < runs->len; i++)
        warning = unlike_work(runs->pdata[i], runs->pdata[0]);
    if (warning)
        g_ptr_array_add(warnings, (void *)warning);
}
