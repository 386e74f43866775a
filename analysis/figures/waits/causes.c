#include "analysis/figures/waits/causes.h"

#include "analysis/figures/parts.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/waits/blockers.h"
#include "analysis/waits/estimates.h"

struct grouping {
    const struct pw_job *job;
    unsigned keys;
};

static int io_class(const struct pw_job *job, int site)
{
    return site < 0 ? 0 : 1 + pw_is_sleep(job, site);
}

static int by_keys(const void *left, const void *right, void *context)
{
    const struct grouping *grouping = context;
    const struct pw_job_wait *a = left, *b = right;
    const int fields[][3] = {
        {PW_BY_SITE, a->site, b->site},
        {PW_BY_WAITING_RANK, a->rank, b->rank},
        {PW_BY_CAUSE_RANK, a->cause_rank, b->cause_rank},
        {PW_BY_CAUSE_ACTIVITY, a->cause_phase, b->cause_phase},
        {PW_BY_CAUSE_ACTIVITY, io_class(grouping->job, a->cause_io_site),
         io_class(grouping->job, b->cause_io_site)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (grouping->keys & (unsigned)fields[i][0] && fields[i][1] != fields[i][2])
            return fields[i][1] < fields[i][2] ? -1 : 1;
    return grouping->keys & PW_BY_KIND ? strcmp(a->kind, b->kind) : 0;
}

GArray *pw_sum_waits(const struct pw_job *job, const GArray *waits, unsigned keys)
{
    GArray *sums = g_array_append_vals(PW_ARRAY_OF(struct pw_job_wait), waits->data, waits->len);
    struct grouping grouping = {job, keys};
    PW_EACH (struct pw_job_wait, wait, sums)
        wait->rank = keys & PW_BY_WAITING_RANK ? wait->rank : -1;
    pw_join_equal_waits(sums);
    pw_join_waits(sums, by_keys, &grouping);
    return sums;
}

static void free_causes(void *causes)
{
    if (causes)
        g_array_unref(causes);
}

GPtrArray *pw_causes_by_site(const struct pw_job *job)
{
    g_autoptr(GArray) sums = pw_sum_waits(job, job->waits.rows, PW_BY_CAUSE);
    GPtrArray *by_site = g_ptr_array_new_with_free_func(free_causes);
    g_ptr_array_set_size(by_site, (int)job->sites->len);
    PW_EACH (const struct pw_job_wait, sum, sums) {
        if (!by_site->pdata[sum->site])
            by_site->pdata[sum->site] = PW_ARRAY_OF(struct pw_job_wait);
        g_array_append_vals(by_site->pdata[sum->site], sum, 1);
    }
    return by_site;
}

void pw_pool_waits(GArray *waits, guint most)
{
    if (waits->len <= most + 1)
        return;
    struct pw_job_wait *rest = PW_ROW(struct pw_job_wait, waits, most);
    rest->cause_rank = rest->cause_phase = rest->cause_io_site = rest->cause_next_site = -1;
    for (guint i = most + 1; i < waits->len; i++) {
        rest->seconds += PW_ROW(struct pw_job_wait, waits, i)->seconds;
        rest->joules += PW_ROW(struct pw_job_wait, waits, i)->joules;
    }
    g_array_set_size(waits, most + 1);
}

static double mean_seconds_of_others(const struct pw_job *job, const struct pw_job_share *own)
{
    PW_EACH (const struct pw_job_share, all, job->phase_functions)
        if (all->phase == own->phase && all->function == own->function)
            return (all->seconds - own->seconds) / MAX(job->ranks->len - 1, 1);
    return 0;
}

/* Its excess must come to a quarter of what one rank has waited. */
static const char *longest_excess(const struct pw_job *job, const struct pw_job_wait *wait,
                                  int waiting_ranks)
{
    const struct pw_job_share *shares = (const void *)job->rank_functions->data;
    double most_seconds = wait->seconds / CLAMP(waiting_ranks, 1, MAX(job->rank_count - 1, 1)) / 4;
    const char *name = NULL;
    for (guint i = pw_first_of_rank(job->rank_functions, wait->cause_rank);
         i < job->rank_functions->len && shares[i].rank == wait->cause_rank; i++) {
        const struct pw_job_function *function =
            PW_ROW(struct pw_job_function, job->functions, shares[i].function);
        if (shares[i].phase != wait->cause_phase || shares[i].seconds <= most_seconds ||
            strcmp(function->kind, PW_NO_CODE) == 0)
            continue;
        double excess_seconds = shares[i].seconds - mean_seconds_of_others(job, &shares[i]);
        name = excess_seconds > most_seconds ? function->name : name;
        most_seconds = MAX(most_seconds, excess_seconds);
    }
    return name;
}

const char *pw_cause_function(const struct pw_job *job, const struct pw_job_wait *wait)
{
    int waiting_ranks = PW_ROW(struct pw_job_site, job->sites, wait->site)->rank_count;
    if (wait->cause_io_site < 0)
        return wait->cause_rank < 0 ? NULL : longest_excess(pw_whole_job(job), wait, waiting_ranks);
    const char *function = pw_io_site_of(job, wait->cause_io_site)->function;
    return *function ? function : NULL;
}

const char *pw_wait_kind_text(const char *kind)
{
    g_autofree char *text = g_strdelimit(g_strdup(kind), "-", ' ');
    return g_intern_string(text);
}

const char *pw_cause_phase_name(const struct pw_job *job, const struct pw_job_wait *wait)
{
    if (wait->cause_phase < 0)
        return "";
    job = pw_whole_job(job);
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, wait->cause_phase);
    if (wait->cause_io_site < 0)
        return pw_phase_name(job->regions, phase);
    return pw_io_part_name(job, &(struct pw_job_io){-1, phase->region, wait->cause_io_site});
}

static const char *sampling_text(const struct pw_job *job)
{
    const struct pw_job_waits *waits = &job->waits;
    const char *line = pw_intern_printf("%s, one every %s", pw_plural(waits->snapshots, "snapshot"),
                                        pw_duration(waits->period_seconds));
    if (job->nodes->len < 2)
        return line;
    if (!waits->clocks_compared)
        return pw_intern_printf("%s; the nodes' clocks are assumed to agree, as no collective of "
                                "all ranks compares them",
                                line);
    if (waits->clock_offset_seconds > 0)
        return pw_intern_printf("%s; the nodes' clocks differ by up to %s, corrected to within %s",
                                line, pw_duration(waits->clock_offset_seconds),
                                pw_duration(waits->clock_error_seconds));
    return pw_intern_printf("%s; the nodes' clocks agree to within %s", line,
                            pw_duration(waits->clock_error_seconds));
}

static bool waits_by_polling(const struct pw_job *job)
{
    double seconds = 0;
    PW_EACH (const struct pw_job_site, site, job->sites)
        seconds += site->wait_seconds;
    PW_EACH (const struct pw_job_site, site, job->sites)
        if (site->wait_seconds > seconds / 20 && pw_role_of_call(site->call) == PW_POLLS)
            return true;
    return false;
}

const char *pw_snapshots_line(const struct pw_job *job)
{
    g_autoptr(GString) text = g_string_new(sampling_text(job));
    double off_cpu_share = pw_off_cpu_share(pw_whole_job(job));
    if (off_cpu_share > 0)
        g_string_append_printf(
            text,
            ". Ranks were off their CPUs for %.0f%% of their time in communication, which "
            "can hide waiting and widens the bars",
            100 * off_cpu_share);
    if (waits_by_polling(job))
        g_string_append(text, ". A loop that polls also waits between its calls, and that counts "
                              "as computation");
    return g_intern_string(text->str);
}

const struct pw_job_rank_wait *pw_rank_wait_of(const struct pw_job *job, int rank)
{
    const GArray *ranks = job->waits.ranks;
    guint row = pw_first_of_rank(ranks, rank);
    return row < ranks->len && PW_ROW(struct pw_job_rank_wait, ranks, row)->rank == rank
               ? PW_ROW(struct pw_job_rank_wait, ranks, row)
               : NULL;
}
