#include "analysis/waits/estimates.h"

#include "analysis/model/model.h"
#include "analysis/waits/verdicts.h"
#include "common/clock.h"

#include <math.h>

/* A rank's smaller causes lose their rank, so that the table stays bounded. */
enum { NAMED_ROWS_OF_JOB = 256 << 10, LEAST_NAMED_ROWS = 8 };

/* Less is within what the split of a rank's CPU time among its phases may miss. */
static const double LEAST_OFF_CPU_SHARE = 0.15;

struct site_sum {
    double seconds, joules;
    double seen_seconds, seen_joules; /* of the ranks that a snapshot has caught there */
    double unjudged_seconds;
    int most_snapshots; /* of one rank. Ranks wait at the same times, so more of them add little */
};

struct estimating {
    struct pw_job *job;
    const struct pw_wait_evidence *evidence;
    const struct pw_judged *judged;
    struct site_sum *sums;
    int *counts; /* by row of the evidence's sites: the snapshots there */
};

/* The rank's own row of the site at which that snapshot shows it; -1 if it is in no call. */
static int site_at(const struct estimating *estimating, const struct pw_watched_rank *rank, int row)
{
    const struct pw_wait_evidence *evidence = estimating->evidence;
    const struct pw_activity *activity =
        pw_activity_in(evidence, rank, pw_snapshots_of(evidence, rank)[row].activity);
    return activity && activity->call.flags & PW_IN_CALL ? activity->site : -1;
}

static void count_snapshots(struct estimating *estimating, const struct pw_watched_rank *rank)
{
    for (int i = 0; i < rank->snapshot_count; i++)
        if (site_at(estimating, rank, i) >= 0)
            estimating->counts[rank->first_site + site_at(estimating, rank, i)]++;
    for (int i = rank->first_site; i < rank->first_site + rank->site_count; i++) {
        const struct pw_watched_site *own =
            PW_ROW(struct pw_watched_site, estimating->evidence->sites, i);
        struct site_sum *sum = &estimating->sums[own->site];
        sum->seconds += own->seconds;
        sum->joules += own->joules;
        sum->seen_seconds += estimating->counts[i] ? own->seconds : 0;
        sum->seen_joules += estimating->counts[i] ? own->joules : 0;
        sum->most_snapshots = MAX(sum->most_snapshots, estimating->counts[i]);
    }
}

/* What one snapshot stands for. The ranks that were caught at a site stand for the others too. */
static struct pw_job_wait weight_of(const struct estimating *estimating,
                                    const struct pw_watched_rank *rank, int own_site)
{
    int row = rank->first_site + own_site, count = estimating->counts[row];
    const struct pw_watched_site *own =
        PW_ROW(struct pw_watched_site, estimating->evidence->sites, row);
    const struct site_sum *sum = &estimating->sums[own->site];
    return (struct pw_job_wait){
        rank->rank, own->site,
        .seconds = own->seconds > 0 ? own->seconds / sum->seen_seconds * sum->seconds / count : 0,
        .joules = own->joules > 0 ? own->joules / sum->seen_joules * sum->joules / count : 0};
}

static void name_cause(const struct pw_wait_evidence *evidence, struct pw_judged judged,
                       struct pw_job_wait *wait)
{
    static const char *const kinds[] = {[PW_WAITS_FOR_SENDER] = PW_LATE_SENDER,
                                        [PW_WAITS_FOR_RECEIVER] = PW_LATE_RECEIVER,
                                        [PW_WAITS_FOR_ARRIVAL] = PW_LATE_ARRIVAL};
    const struct pw_watched_rank *cause =
        PW_ROW(struct pw_watched_rank, evidence->ranks, judged.cause);
    const struct pw_activity *activity = pw_activity_in(evidence, cause, judged.cause_activity);
    wait->kind = kinds[judged.verdict];
    wait->cause_rank = cause->rank;
    wait->cause_phase = activity->phase;
    wait->cause_io_site = activity->io;
    wait->cause_next_site = pw_site_in(evidence, cause, activity);
}

static void add_to_totals(struct pw_job *job, const struct pw_job_wait *wait, int waiter_row,
                          int cause_row)
{
    struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, wait->site);
    struct pw_job_rank_wait *waiter = PW_ROW(struct pw_job_rank_wait, job->waits.ranks, waiter_row);
    struct pw_job_rank_wait *cause = PW_ROW(struct pw_job_rank_wait, job->waits.ranks, cause_row);
    site->wait_seconds += wait->seconds;
    site->wait_joules += wait->joules;
    waiter->seconds += wait->seconds;
    waiter->joules += wait->joules;
    cause->caused_seconds += wait->seconds;
    cause->caused_joules += wait->joules;
}

static void add_rows(const struct estimating *estimating, GArray *waits)
{
    guint most_named = MAX(NAMED_ROWS_OF_JOB / estimating->evidence->ranks->len, LEAST_NAMED_ROWS);
    pw_join_equal_waits(waits);
    for (guint i = most_named; i < waits->len; i++) {
        struct pw_job_wait *wait = PW_ROW(struct pw_job_wait, waits, i);
        wait->cause_rank = wait->cause_next_site = -1;
    }
    if (waits->len > most_named)
        pw_join_equal_waits(waits);
    g_array_append_vals(estimating->job->waits.rows, waits->data, waits->len);
}

static void add_rank(struct estimating *estimating, int row)
{
    const struct pw_watched_rank *rank =
        PW_ROW(struct pw_watched_rank, estimating->evidence->ranks, row);
    g_autoptr(GArray) waits = PW_ARRAY_OF(struct pw_job_wait);
    for (int i = 0; i < rank->snapshot_count; i++) {
        struct pw_judged judged = estimating->judged[rank->first_snapshot + i];
        if (judged.verdict == PW_NOT_WAITING)
            continue;
        struct pw_job_wait wait = weight_of(estimating, rank, site_at(estimating, rank, i));
        if (judged.verdict == PW_UNJUDGED) {
            estimating->sums[wait.site].unjudged_seconds += wait.seconds;
            continue;
        }
        name_cause(estimating->evidence, judged, &wait);
        add_to_totals(estimating->job, &wait, row, judged.cause);
        g_array_append_val(waits, wait);
    }
    add_rows(estimating, waits);
}

/* MPI sleeps as it starts and ends, and for files. */
static bool is_communication(const char *call)
{
    return pw_is_mpi_call(call) && !g_str_has_prefix(call, "MPI_File_") &&
           !g_str_has_prefix(call, "MPI_Init") && !g_str_has_prefix(call, "MPI_Session_") &&
           strcmp(call, "MPI_Finalize") != 0;
}

double pw_off_cpu_share(const struct pw_job *job)
{
    double seconds = 0, cpu_seconds = 0, all_cpu_seconds = 0;
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        all_cpu_seconds += phase->cpu_seconds;
        if (!is_communication(phase->call))
            continue;
        seconds += phase->seconds;
        cpu_seconds += fmin(phase->cpu_seconds, phase->seconds);
    }
    double share = seconds > 0 && all_cpu_seconds > 0 ? 1 - cpu_seconds / seconds : 0;
    return share < LEAST_OFF_CPU_SHARE ? 0 : share;
}

/* Agresti and Coull's interval for a share, and all that could not be judged. A rank that waits for
 * a CPU looks busy with a transfer, so that time may be waiting too. */
static double error_seconds(const struct pw_job_site *site, const struct site_sum *sum,
                            double off_cpu_share)
{
    if (pw_role_of_call(site->call) == PW_NEVER_WAITS)
        return 0;
    if (sum->most_snapshots == 0 || !(sum->seconds > 0))
        return site->seconds;
    double count = sum->most_snapshots + 4;
    double share = (fmin(site->wait_seconds / sum->seconds, 1) * sum->most_snapshots + 2) / count;
    double unwatched_seconds = fmax(site->seconds - sum->seconds, 0);
    double off_cpu_seconds = is_communication(site->call) ? fmin(off_cpu_share * site->seconds,
                                                                 site->seconds - site->wait_seconds)
                                                          : 0;
    return fmin(sum->seconds * PW_Z_95 * sqrt(share * (1 - share) / count) + sum->unjudged_seconds +
                    unwatched_seconds + off_cpu_seconds,
                site->seconds);
}

static void describe(struct pw_job_waits *waits, const struct pw_wait_evidence *evidence, int level,
                     const struct pw_clocks *clocks)
{
    PW_EACH (const struct pw_watched_rank, rank, evidence->ranks) {
        waits->snapshots = MAX(waits->snapshots, MAX(rank->snapshot_count, 1));
        PW_APPEND(waits->ranks, struct pw_job_rank_wait, rank->rank);
    }
    waits->period_seconds = pw_seconds(INT64_C(1) << level);
    waits->clock_error_seconds = clocks->error_seconds;
    waits->clocks_compared = clocks->are_compared;
    for (int i = 0; i < clocks->count; i++)
        waits->clock_offset_seconds =
            fmax(waits->clock_offset_seconds, fabs(pw_seconds(clocks->offsets_ns[i])));
}

static int by_rank(const void *left, const void *right)
{
    return ((const struct pw_watched_rank *)left)->rank -
           ((const struct pw_watched_rank *)right)->rank;
}

void pw_estimate_waits(struct pw_job *job, struct pw_wait_evidence *evidence)
{
    if (evidence->ranks->len == 0)
        return;
    g_array_sort(evidence->ranks, by_rank);
    int level = pw_wait_evidence_align(evidence);
    struct pw_clocks clocks = pw_compare_clocks(evidence, (int)job->nodes->len);
    g_autofree struct pw_judged *judged = pw_judge_snapshots(evidence, &clocks, job);
    g_autofree struct site_sum *sums = g_new0(struct site_sum, job->sites->len + 1);
    g_autofree int *counts = g_new0(int, evidence->sites->len + 1);
    struct estimating estimating = {job, evidence, judged, sums, counts};
    describe(&job->waits, evidence, level, &clocks);
    pw_clocks_clear(&clocks);
    PW_EACH (const struct pw_watched_rank, rank, evidence->ranks)
        count_snapshots(&estimating, rank);
    for (guint i = 0; i < evidence->ranks->len; i++)
        add_rank(&estimating, (int)i);
    double off_cpu_share = pw_off_cpu_share(job);
    for (guint i = 0; i < job->sites->len; i++) {
        struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, i);
        site->has_wait = true;
        site->wait_seconds = fmin(site->wait_seconds, site->seconds);
        site->wait_joules = fmin(site->wait_joules, site->joules);
        site->wait_seconds_error = error_seconds(site, &sums[i], off_cpu_share);
    }
}
