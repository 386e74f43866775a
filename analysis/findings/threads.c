/* The finding that OpenMP threads wait for each other. Other threads may have roles of their own,
 * so nothing is made of their differences. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "common/largest.h"

#include <math.h>

static const double LEAST_IMBALANCE = 0.1, LEAST_SPIN_SHARE = 0.15;

struct team {
    int rank, size;
    double work_seconds, most_seconds, joules, spin_joules;
};

static GArray *list_teams(const GArray *threads)
{
    GArray *teams = PW_ARRAY_OF(struct team);
    PW_EACH (const struct pw_job_thread, thread, threads) {
        if (!thread->in_team || thread->tid == 0)
            continue;
        if (teams->len == 0 || PW_ROW(struct team, teams, teams->len - 1)->rank != thread->rank)
            PW_APPEND(teams, struct team, thread->rank);
        struct team *team = PW_ROW(struct team, teams, teams->len - 1);
        team->size++;
        team->work_seconds += pw_work_seconds(thread);
        team->most_seconds = MAX(team->most_seconds, pw_work_seconds(thread));
        team->joules += thread->joules - thread->mpi_joules;
        team->spin_joules += thread->spin_joules;
    }
    return teams;
}

GHashTable *pw_busy_threads(const GArray *threads)
{
    GHashTable *counts = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) teams = list_teams(threads);
    PW_EACH (const struct team, team, teams) {
        int count =
            team->most_seconds > 0 ? (int)lround(team->work_seconds / team->most_seconds) : 1;
        g_hash_table_insert(counts, GINT_TO_POINTER(team->rank), GINT_TO_POINTER(count));
    }
    return counts;
}

/* The share of its time that the team would save with even work; 0 if chance could explain it. */
static double imbalance_of(const struct team *team, double hz)
{
    double excess = team->most_seconds - team->work_seconds / team->size;
    return excess > 3 * sqrt(team->most_seconds / hz) &&
                   excess > LEAST_IMBALANCE * team->most_seconds
               ? excess / team->most_seconds
               : 0;
}

/* Threads whose totals are even may still wait for each other in every region. */
static double stake_of(const struct team *team, double hz)
{
    double imbalance = imbalance_of(team, hz);
    if (team->size < 2 || (imbalance == 0 && team->spin_joules < LEAST_SPIN_SHARE * team->joules))
        return 0;
    return MAX(team->spin_joules, imbalance * team->joules);
}

void pw_find_thread_imbalance(const struct pw_job *job, GArray *findings)
{
    g_autoptr(GArray) teams = list_teams(job->threads);
    g_autofree double *stakes = g_new(double, teams->len + 1);
    struct pw_finding finding = {.kind = "thread-imbalance"};
    for (guint i = 0; i < teams->len; i++)
        finding.joules += stakes[i] = stake_of(PW_ROW(struct team, teams, i), job->sample_hz);
    g_autoptr(GArray) order = pw_largest(stakes, teams->len, SIZE_MAX, 0);
    if (order->len == 0 || finding.joules < PW_LEAST_SHARE_AT_STAKE * job->rank_joules)
        return;
    g_autofree int *ranks = g_new0(int, order->len);
    for (guint i = 0; i < order->len; i++)
        ranks[i] = PW_ROW(struct team, teams, *PW_ROW(int, order, i))->rank;
    pw_name_ranks(&finding, ranks, order->len);
    const struct team *worst = PW_ROW(struct team, teams, *PW_ROW(int, order, 0));
    bool is_uneven = imbalance_of(worst, job->sample_hz) > 0;
    finding.title =
        is_uneven ? "OpenMP threads have uneven work" : "OpenMP threads wait for each other";
    finding.evidence = pw_intern_printf(
        "On rank %d the busiest of %d threads works for %s, against a mean of %s, and spinning in "
        "the runtime takes %s.",
        worst->rank, worst->size, pw_duration(worst->most_seconds),
        pw_duration(worst->work_seconds / worst->size), pw_si(worst->spin_joules, "J"));
    finding.remedy = is_uneven
                         ? "Even the work out, as with schedule(dynamic), or shorten the serial "
                           "parts. OMP_WAIT_POLICY=passive lets idle threads sleep."
                         : "Use fewer and larger parallel regions, or fewer threads. "
                           "OMP_WAIT_POLICY=passive lets idle threads sleep.";
    g_array_append_val(findings, finding);
}
