/* Findings about what ranks do instead of work: they wait, communicate and start up. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "analysis/waits/estimates.h"
#include "common/largest.h"

#include <math.h>

/* Every parallel program communicates and starts up, so these need more than the usual share. */
#define LEAST_MPI_SHARE 0.15
#define LEAST_START_UP_SHARE 0.15

/* For a mean rank. Less is what launching any job takes. */
#define LEAST_WAIT_SECONDS 0.1
#define LEAST_START_UP_SECONDS 1.0

enum { NAME_COLUMNS = 40 };

/* Of the energy in communication, from which on waiting is what to work on. */
#define MOSTLY_WAITING 0.5

static double waiting_joules(const struct pw_job *job)
{
    double joules = 0;
    PW_EACH (const struct pw_job_site, site, job->sites)
        joules += g_str_has_suffix(site->call, "inalize") ? 0 : site->wait_joules;
    return joules;
}

static const char *remedy_for_call(const char *call, bool may_be_waiting)
{
    if (strcmp(call, "MPI_Barrier") == 0)
        return "Remove barriers that are not needed, balance the work before them, or use fewer "
               "ranks.";
    if (g_regex_match_simple("reduce|alltoall|gather|scatter|bcast|scan", call, G_REGEX_CASELESS,
                             0))
        return "Call collectives less often, overlap nonblocking ones with work, or use fewer "
               "ranks.";
    if (!may_be_waiting)
        return "Send less data, in fewer messages, overlap them with work, or use fewer ranks.";
    return "Post receives early, send fewer and larger messages, overlap them with work, or use "
           "fewer ranks.";
}

/* Ranks that lose their CPUs to others hold up their partners, whatever the program does. */
static const char *remedy_for_mpi(const struct pw_job *job, const char *call,
                                  bool is_mostly_waiting)
{
    double off_cpu_share = pw_off_cpu_share(job);
    if (off_cpu_share > 0 && pw_own_energy_of(job).shared_node_count > 0)
        return pw_intern_printf("First run on cores that nothing else uses: ranks were off their "
                                "CPUs for %.0f%% of that time.",
                                100 * off_cpu_share);
    return is_mostly_waiting ? "Balance the work of each step, or overlap communication with work. "
                               "--by wait shows who waits for whom."
                             : remedy_for_call(call, job->waits.snapshots == 0);
}

void pw_find_mpi_wait(const struct pw_job *job, GArray *findings)
{
    struct pw_time_split split = pw_time_split_of(job, NULL);
    double joules = split.joules[PW_COMMUNICATING], seconds = split.seconds[PW_COMMUNICATING];
    const struct pw_job_phase *worst = NULL;
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        if (pw_time_class_of(job->regions, phase) == PW_COMMUNICATING &&
            (!worst || phase->joules > worst->joules))
            worst = phase;
    if (!worst || !(joules > LEAST_MPI_SHARE * job->rank_joules) ||
        seconds < LEAST_WAIT_SECONDS * job->ranks->len)
        return;
    bool is_known = job->waits.snapshots > 0;
    double wait_joules = fmin(waiting_joules(job), joules);
    const char *evidence = pw_intern_printf(
        "Communication takes %.0f%% of the ranks' energy, at %s per rank%s. The most, %s, is in "
        "%s.",
        pw_percent(joules, job->rank_joules), pw_si(joules / seconds, "W"),
        is_known ? pw_intern_printf(", and %.0f%% of it is waiting for a partner",
                                    pw_percent(wait_joules, joules))
                 : "",
        pw_si(worst->joules, "J"), pw_clipped(pw_phase_name(job->regions, worst), NAME_COLUMNS));
    PW_APPEND(findings, struct pw_finding, "mpi-wait", "Ranks spend energy waiting in MPI", joules,
              evidence, remedy_for_mpi(job, worst->call, wait_joules > MOSTLY_WAITING * joules));
}

/* The phase in which the rank works longest beyond the mean rank, with its waits for a GPU. */
static const struct pw_job_phase *longest_excess(const struct pw_job *job,
                                                 const struct pw_job_rank *rank)
{
    g_autofree double *excess_seconds = g_new0(double, job->regions->len + 1);
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        if (!pw_is_mpi_call(phase->call))
            excess_seconds[phase->region + 1] -= phase->seconds / job->ranks->len;
    for (int i = 0; i < rank->phase_count; i++) {
        const struct pw_job_phase *phase = pw_rank_phase(job, rank, i);
        excess_seconds[phase->region + 1] += pw_is_mpi_call(phase->call) ? 0 : phase->seconds;
    }
    const struct pw_job_phase *worst = NULL;
    double most_seconds = 0;
    for (int i = 0; i < rank->phase_count; i++) {
        const struct pw_job_phase *phase = pw_rank_phase(job, rank, i);
        if (pw_time_class_of(job->regions, phase) == PW_COMPUTING &&
            excess_seconds[phase->region + 1] > most_seconds) {
            worst = phase;
            most_seconds = excess_seconds[phase->region + 1];
        }
    }
    return worst;
}

/* The ranks that are nearer to the slowest than to the mean hold up the rest. */
static void describe_imbalance(const struct pw_job *job, const double *work_seconds,
                               double most_seconds, struct pw_finding *finding)
{
    double mean_seconds = 0;
    for (guint i = 0; i < job->ranks->len; i++)
        mean_seconds += work_seconds[i] / job->ranks->len;
    double least_seconds = fmin((mean_seconds + most_seconds) / 2, nextafter(most_seconds, 0));
    g_autoptr(GArray) slow = pw_largest(work_seconds, job->ranks->len, SIZE_MAX, least_seconds);
    pw_name_rank_rows(finding, job, slow);
    const struct pw_job_rank *slowest =
        PW_ROW(struct pw_job_rank, job->ranks, *PW_ROW(int, slow, 0));
    const struct pw_job_phase *phase = longest_excess(job, slowest);
    finding->nodes[finding->node_count++] = slowest->node;
    finding->title =
        pw_intern_printf("Imbalance: ranks wait for rank %d%s", slowest->rank,
                         slow->len > 1 ? pw_intern_printf(" and %u more", slow->len - 1) : "");
    finding->evidence = pw_intern_printf(
        "Rank %d on %s works for %s, the mean rank for %s.%s", slowest->rank, slowest->node,
        pw_duration(most_seconds), pw_duration(mean_seconds),
        phase && phase->region >= 0
            ? pw_intern_printf(" The gap is widest in %s.",
                               pw_clipped(pw_phase_name(job->regions, phase), NAME_COLUMNS))
            : "");
    finding->remedy = "Move work from the slow ranks to the others. If they have no more work, "
                      "check their binding and node.";
}

/* A rank's wait is due to imbalance for as long as the slowest rank has more work than it. One that
 * finishes early waits in MPI_Finalize. */
void pw_find_imbalance(const struct pw_job *job, GArray *findings)
{
    g_autofree double *work_seconds = g_new(double, job->ranks->len + 1);
    g_autofree struct pw_time_split *split = g_new(struct pw_time_split, job->ranks->len + 1);
    struct pw_finding finding = {"imbalance"};
    double most_seconds = 0, lost_seconds = 0;
    for (guint i = 0; i < job->ranks->len; i++) {
        split[i] = pw_time_split_of(job, PW_ROW(struct pw_job_rank, job->ranks, i));
        work_seconds[i] = pw_seconds_at_work(&split[i]);
        most_seconds = fmax(most_seconds, work_seconds[i]);
    }
    for (guint i = 0; i < job->ranks->len; i++) {
        double seconds = split[i].seconds[PW_COMMUNICATING] + split[i].seconds[PW_ENDING_MPI];
        double joules = split[i].joules[PW_COMMUNICATING] + split[i].joules[PW_ENDING_MPI];
        double waited_seconds = fmin(most_seconds - work_seconds[i], seconds);
        lost_seconds += waited_seconds;
        finding.joules += seconds > 0 ? joules * waited_seconds / seconds : 0;
    }
    if (!(most_seconds > 0 && finding.joules > PW_LEAST_SHARE_AT_STAKE * job->rank_joules) ||
        lost_seconds < LEAST_WAIT_SECONDS * job->ranks->len)
        return;
    describe_imbalance(job, work_seconds, most_seconds, &finding);
    g_array_append_val(findings, finding);
}

void pw_find_start_up(const struct pw_job *job, GArray *findings)
{
    double joules = 0, seconds = 0, init_seconds = 0;
    bool has_loop = false;
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        struct pw_time_split split = pw_time_split_of(job, rank);
        /* Whoever pauses through the set-up has chosen to leave it out. */
        double setup_joules = rank->setup_joules - split.joules[PW_PAUSING];
        double setup_seconds = rank->setup_seconds - split.seconds[PW_PAUSING];
        joules += fmax(setup_joules, split.joules[PW_STARTING_MPI]);
        seconds += fmax(setup_seconds, split.seconds[PW_STARTING_MPI]) / job->ranks->len;
        init_seconds += split.seconds[PW_STARTING_MPI] / job->ranks->len;
        has_loop |= rank->iterations > 0;
    }
    if (!(joules > LEAST_START_UP_SHARE * job->rank_joules) || seconds < LEAST_START_UP_SECONDS)
        return;
    const char *evidence =
        has_loop ? pw_intern_printf("A mean rank takes %s to reach its main loop, %s of it in "
                                    "MPI_Init.",
                                    pw_duration(seconds), pw_duration(init_seconds))
                 : pw_intern_printf("A mean rank is in MPI_Init for %s.", pw_duration(seconds));
    PW_APPEND(findings, struct pw_finding, "start-up", "Start-up takes much of the energy", joules,
              evidence,
              init_seconds > seconds / 2
                  ? "Do more work in each launch. Start MPI through PMIx, and keep the program "
                    "and its libraries on a fast file system."
                  : "Do more steps in each launch, restart from prepared input, or read it in "
                    "parallel.");
}

static bool names_rank(const struct pw_finding *finding, int rank)
{
    for (int i = 0; i < finding->rank_count; i++)
        if (finding->ranks[i] == rank)
            return true;
    return false;
}

/* Returns the largest of the findings with a line if together they account for half of it. */
static struct pw_finding *cover_of(const struct pw_finding *twin, GArray *findings)
{
    struct pw_finding *largest = NULL;
    double joules = 0;
    PW_EACH (struct pw_finding, finding, findings) {
        if (!finding->place.call ||
            (twin->rank_count > 0 && !names_rank(finding, twin->ranks[0])) ||
            !(g_str_has_prefix(finding->kind, "late-") || strcmp(finding->kind, "serial-io") == 0 ||
              (twin->rank_count == 0 && pw_is_mpi_call(finding->place.call))))
            continue;
        largest = largest && largest->joules >= finding->joules ? largest : finding;
        joules += finding->joules;
    }
    return joules >= twin->joules / 2 ? largest : NULL;
}

void pw_cover_twins(GArray *findings)
{
    PW_EACH (struct pw_finding, twin, findings) {
        bool is_imbalance = strcmp(twin->kind, "imbalance") == 0;
        struct pw_finding *cover =
            is_imbalance || strcmp(twin->kind, "mpi-wait") == 0 ? cover_of(twin, findings) : NULL;
        if (!cover)
            continue;
        twin->covered_by = cover->kind;
        twin->remedy = cover->remedy;
        if (is_imbalance && strcmp(cover->kind, "serial-io") != 0)
            cover->evidence =
                pw_intern_printf("%s Imbalance: r%s", cover->evidence, twin->evidence + 1);
    }
}
