#include "analysis/roofline/phase_work.h"

#include "analysis/figures/figures.h"
#include "common/roofline_names.h"

#include <math.h>

static const struct {
    const char *event, *unit;
} names[PW_QUANTITIES] = {{PW_FLOPS_EVENT, "flop"}, {PW_BYTES_EVENT, "byte"}};

bool pw_event_counts(const char *event, enum pw_quantity_of_work quantity)
{
    size_t length = strlen(names[quantity].event);
    return g_str_has_prefix(event, names[quantity].event) &&
           (!event[length] || event[length] == '-');
}

bool pw_is_counted(const struct pw_job *job, enum pw_quantity_of_work quantity)
{
    bool has_any = false;
    PW_EACH (const struct pw_event, event, job->events) {
        if (pw_event_counts(event->name, quantity) && (!event->counted || *event->reason))
            return false;
        has_any |= pw_event_counts(event->name, quantity);
    }
    return has_any;
}

static double count_of(const struct pw_job *job, const struct pw_job_phase *phase,
                       enum pw_quantity_of_work quantity)
{
    double count = 0;
    PW_EACH (const struct pw_event, event, job->events)
        count += pw_event_counts(event->name, quantity) ? pw_count_of(job, phase, event->name) : 0;
    return count;
}

/* Also in the plural, and in capitals. */
static bool is_unit(const char *unit, enum pw_quantity_of_work quantity)
{
    size_t length = strlen(names[quantity].unit);
    return g_ascii_strncasecmp(unit, names[quantity].unit, length) == 0 &&
           (!unit[length] || g_ascii_strcasecmp(unit + length, "s") == 0);
}

struct declaration {
    bool is_made;
    double amount, seconds;
};

static void share_declared(const struct pw_job *job, enum pw_quantity_of_work quantity,
                           struct pw_phase_work *phases)
{
    g_autofree struct declaration *all = g_new0(struct declaration, job->regions->len + 1);
    struct declaration *by_region = all + 1;
    PW_EACH (const struct pw_job_work, work, job->work) {
        if (!is_unit(work->unit, quantity) || !(work->amount >= 0))
            continue;
        by_region[work->region].is_made = true;
        by_region[work->region].amount += work->amount;
    }
    for (guint i = 0; i < job->phases->len; i++) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, i);
        int at = phase->region;
        while (at >= 0 && !by_region[at].is_made)
            at = PW_ROW(struct pw_job_region, job->regions, at)->parent;
        bool has_part = phases[i].computes && by_region[at].is_made && phase->seconds > 0;
        phases[i].amounts[quantity].declared_in = has_part ? at : PW_UNDECLARED;
        by_region[at].seconds += has_part ? phase->seconds : 0;
    }
    for (guint i = 0; i < job->phases->len; i++) {
        struct pw_phase_amount *amount = &phases[i].amounts[quantity];
        double seconds = PW_ROW(struct pw_job_phase, job->phases, i)->seconds;
        int at = amount->declared_in;
        amount->declared =
            at == PW_UNDECLARED ? NAN : by_region[at].amount * seconds / by_region[at].seconds;
    }
}

/* An older job.h5 has CPU time only for whole ranks. Returns 0 for any other. */
static double cpus_of_old_rank(const struct pw_job *job)
{
    double seconds = 0, cpu_seconds = 0;
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        if (phase->cpu_seconds > 0)
            return 0;
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        seconds += rank->seconds;
        cpu_seconds += rank->cpu_seconds;
    }
    return cpu_seconds > 0 && seconds > 0 ? cpu_seconds / seconds : 1;
}

struct pw_phase_work *pw_phase_work_of(const struct pw_job *job)
{
    struct pw_phase_work *phases = g_new0(struct pw_phase_work, job->phases->len + 1);
    double old_cpus = cpus_of_old_rank(job);
    const bool is_counted[PW_QUANTITIES] = {pw_is_counted(job, PW_FLOPS),
                                            pw_is_counted(job, PW_BYTES)};
    for (guint i = 0; i < job->phases->len; i++) {
        const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, i);
        phases[i].computes = pw_time_class_of(job->regions, phase) == PW_COMPUTING;
        phases[i].cpu_seconds = old_cpus > 0 ? old_cpus * phase->seconds : phase->cpu_seconds;
        for (enum pw_quantity_of_work quantity = 0; quantity < PW_QUANTITIES; quantity++)
            phases[i].amounts[quantity].counted =
                is_counted[quantity] ? count_of(job, phase, quantity) : NAN;
    }
    share_declared(job, PW_FLOPS, phases);
    share_declared(job, PW_BYTES, phases);
    return phases;
}
