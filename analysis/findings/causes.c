/* Findings that name where ranks wait, and what for. */
#include "analysis/figures/waits/causes.h"
#include "analysis/figures/sites.h"
#include "analysis/figures/waits/io.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"

/* Sound programs wait too, so these need more than the usual share of the energy. A wait that does
 * not recur is a serial stage, as a set-up often is. Brief ones are mostly jitter, and so are those
 * for which ranks take turns. */
#define LEAST_SHARE_IF_RARE_OR_BRIEF 0.15
#define LEAST_SHARE_IN_TURNS 0.1
#define LEAST_CALLS_TO_RECUR 3
#define LONGEST_BRIEF_SECONDS 0.001
/* For each rank that waits. Less is what launching any job takes. */
#define LEAST_WAIT_SECONDS 0.1
/* Ranks take turns if none of them causes more of a wait. */
#define MOST_SHARE_IN_TURNS 0.6
/* I/O is serial if, on average, this many ranks wait for each that does it. */
#define LEAST_WAITERS_PER_WRITER 0.5

enum { MOST_OF_KIND = 3, PLACE_COLUMNS = 60, NAME_COLUMNS = 40, TITLE_PLACE_COLUMNS = 24 };

/* Some rows of the job's waits, and what stands out among them. */
struct waiting {
    struct pw_job_wait all;   /* their sum, at the site with the longest */
    struct pw_job_wait cause; /* the commonest activity, of the rank that is late most */
    GArray *late_ranks;       /* sums by that rank; pooled ones are left out */
    int waiter_count, waiter;
};

static GArray *sums_of(const struct pw_job *job, const GArray *rows, unsigned keys,
                       struct pw_job_wait *longest)
{
    GArray *sums = pw_sum_waits(job, rows, keys);
    if (longest)
        *longest = *PW_ROW(struct pw_job_wait, sums, 0);
    return sums;
}

/* rows is not empty. */
static struct waiting look_into(const struct pw_job *job, const GArray *rows)
{
    struct waiting waiting = {.late_ranks = PW_ARRAY_OF(struct pw_job_wait)};
    struct pw_job_wait at_site, of_waiter;
    g_array_unref(sums_of(job, rows, 0, &waiting.all));
    g_array_unref(sums_of(job, rows, PW_BY_SITE, &at_site));
    g_array_unref(sums_of(job, rows, PW_BY_CAUSE_ACTIVITY, &waiting.cause));
    g_autoptr(GArray) waiters = sums_of(job, rows, PW_BY_WAITING_RANK, &of_waiter);
    g_autoptr(GArray) late = sums_of(job, rows, PW_BY_CAUSE_RANK, NULL);
    PW_EACH (const struct pw_job_wait, sum, late)
        if (sum->cause_rank >= 0)
            g_array_append_vals(waiting.late_ranks, sum, 1);
    waiting.all.site = at_site.site;
    waiting.waiter_count = (int)waiters->len;
    waiting.waiter = of_waiter.rank;
    return waiting;
}

/* -1 if ranks take turns. */
static int late_rank_of(const struct waiting *waiting)
{
    const struct pw_job_wait *latest = (const void *)waiting->late_ranks->data;
    return waiting->late_ranks->len > 0 &&
                   latest->seconds > MOST_SHARE_IN_TURNS * waiting->all.seconds
               ? latest->cause_rank
               : -1;
}

/* Those that cause at least a quarter as much as the first. */
static void name_ranks(const struct pw_job *job, const struct waiting *waiting,
                       struct pw_finding *finding)
{
    const struct pw_job_wait *latest = (const void *)waiting->late_ranks->data;
    g_autofree int *ranks = g_new(int, waiting->late_ranks->len + 1);
    int count = 0;
    PW_EACH (const struct pw_job_wait, sum, waiting->late_ranks)
        if (sum->seconds >= latest->seconds / 4)
            ranks[count++] = sum->cause_rank;
    pw_name_ranks(finding, ranks, count);
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        if (count > 0 && rank->rank == ranks[0])
            finding->nodes[finding->node_count++] = rank->node;
}

static const char *label_of(const struct pw_job *job, int site)
{
    return pw_site_label(PW_ROW(struct pw_job_site, job->sites, site), PLACE_COLUMNS);
}

static const char *wait_sentence(const struct pw_job *job, const struct waiting *waiting)
{
    return pw_intern_printf(
        "%s %s in %s",
        waiting->waiter_count == 1
            ? pw_intern_printf("Rank %d waits", waiting->waiter)
            : pw_intern_printf("%d ranks wait a total of", waiting->waiter_count),
        pw_duration(waiting->all.seconds), label_of(job, waiting->all.site));
}

/* ", in solve, before its MPI_Send at halo.c:40" */
static const char *activity_clause(const struct pw_job *job, const struct pw_job_wait *cause)
{
    if (cause->cause_phase < 0)
        return "";
    const struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, cause->cause_phase);
    const char *name = pw_clipped(pw_phase_name(job->regions, phase), NAME_COLUMNS);
    const char *function = pw_cause_function(job, cause);
    if (cause->cause_io_site >= 0)
        return pw_intern_printf(
            ", mostly in %s", pw_io_label(pw_io_site_of(job, cause->cause_io_site), PLACE_COLUMNS));
    if (pw_is_mpi_call(phase->call))
        return pw_intern_printf(", mostly in %s", cause->cause_next_site < 0
                                                      ? name
                                                      : label_of(job, cause->cause_next_site));
    return pw_intern_printf(
        ", mostly %s%s%s",
        *phase->call || phase->region >= 0 ? pw_intern_printf("in %s", name) : "computing",
        function ? pw_intern_printf(" (%s)", pw_clipped(function, NAME_COLUMNS)) : "",
        cause->cause_next_site < 0
            ? ""
            : pw_intern_printf(" before %s", label_of(job, cause->cause_next_site)));
}

static const char *remedy_for(const struct pw_job *job, const struct waiting *waiting)
{
    const struct pw_job_wait *cause = &waiting->cause;
    const char *call = cause->cause_phase < 0
                           ? ""
                           : PW_ROW(struct pw_job_phase, job->phases, cause->cause_phase)->call;
    bool is_sender = strcmp(cause->kind, PW_LATE_SENDER) == 0;
    bool is_receiver = strcmp(cause->kind, PW_LATE_RECEIVER) == 0;
    if (is_receiver)
        return "Post the receive earlier, with MPI_Irecv, or send with MPI_Isend and work until "
               "it completes.";
    const char *step = is_sender ? "send" : "call";
    if (pw_is_sleep(job, cause->cause_io_site))
        return pw_intern_printf("Remove the sleep, or move it behind the %s.", step);
    if (pw_is_file_io(job, cause->cause_io_site))
        return pw_intern_printf("Move that I/O behind the %s, or to a thread of its own.", step);
    if (pw_is_mpi_call(call))
        return "Make both ranks communicate in the same order, or use nonblocking calls so that "
               "the "
               "order does not matter.";
    if (late_rank_of(waiting) < 0)
        return is_sender ? "Send as soon as the data is ready, balance the work of each step, or "
                           "overlap the exchange with work so that delays even out."
                         : "Balance the work of each step, not only the totals, or use a "
                           "nonblocking collective so that delays even out.";
    return pw_intern_printf(is_sender
                                ? "Send earlier, before the work that the message does not "
                                  "need, or move work from rank %d to those that wait."
                                : "Balance the load: move work from rank %d to the others. If "
                                  "it has no more work, check its binding and node.",
                            late_rank_of(waiting));
}

static double least_share(const struct pw_job_site *site, const struct waiting *waiting)
{
    double calls_of_rank = (double)site->calls / MAX(site->rank_count, 1);
    if (calls_of_rank < LEAST_CALLS_TO_RECUR ||
        waiting->all.seconds < LONGEST_BRIEF_SECONDS * calls_of_rank * waiting->waiter_count)
        return LEAST_SHARE_IF_RARE_OR_BRIEF;
    return late_rank_of(waiting) < 0 ? LEAST_SHARE_IN_TURNS : PW_LEAST_SHARE_AT_STAKE;
}

static const char *place_in_title(const struct pw_job_site *site)
{
    if (site->line > 0 || (*site->module && !pw_site_has_name(site)))
        return pw_intern_printf("at %s", pw_clipped(pw_site_address(site), TITLE_PLACE_COLUMNS));
    g_autofree char *function = g_strdup(pw_fitted_function(site->function, TITLE_PLACE_COLUMNS));
    return pw_intern_printf("in %s", g_strchomp(function));
}

static void add_lateness(const struct pw_job *job, const GArray *rows, GArray *findings)
{
    struct waiting waiting = look_into(job, rows);
    g_autoptr(GArray) late_ranks = waiting.late_ranks;
    const struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, waiting.all.site);
    if (!(waiting.all.joules > least_share(site, &waiting) * job->rank_joules) ||
        waiting.all.seconds < LEAST_WAIT_SECONDS * waiting.waiter_count)
        return;
    int late_rank = late_rank_of(&waiting);
    const char *kind = pw_wait_kind_text(waiting.all.kind);
    struct pw_finding finding = {waiting.all.kind, .joules = waiting.all.joules, .place = *site};
    name_ranks(job, &waiting, &finding);
    const char *who = late_rank >= 0 ? pw_intern_printf("rank %d", late_rank) : "ranks in turn";
    finding.title = pw_intern_printf("L%s %s: %s", kind + 1, place_in_title(site), who);
    finding.evidence =
        pw_intern_printf("%s, %.0f%% of the time there, %s%s.", wait_sentence(job, &waiting),
                         pw_percent(waiting.all.seconds, site->seconds),
                         late_rank >= 0 ? pw_intern_printf("while rank %d is late", late_rank)
                                        : "while ranks take turns at being late",
                         activity_clause(job, &waiting.cause));
    finding.remedy = remedy_for(job, &waiting);
    g_array_append_val(findings, finding);
}

/* Its stake is the waiting and the I/O, which could be shared among the ranks. */
static bool add_serial_io(const struct pw_job *job, const GArray *rows, GArray *findings)
{
    struct waiting waiting = look_into(job, rows);
    g_autoptr(GArray) late_ranks = waiting.late_ranks;
    struct pw_finding finding = {"serial-io", .joules = waiting.all.joules};
    name_ranks(job, &waiting, &finding);
    g_autofree bool *is_cause = g_new0(bool, job->waits.io_sites->len);
    PW_EACH (const struct pw_job_wait, wait, rows)
        is_cause[wait->cause_io_site] = true;
    struct pw_job_io io = {0};
    PW_EACH (const struct pw_job_io, own, job->waits.io)
        if (is_cause[own->site])
            pw_add_io(&io, own);
    finding.joules += MIN(io.joules, waiting.all.joules);
    if (!(finding.joules > PW_LEAST_SHARE_AT_STAKE * job->rank_joules) ||
        waiting.all.seconds < LEAST_WAIT_SECONDS * waiting.waiter_count ||
        waiting.all.seconds < LEAST_WAITERS_PER_WRITER * io.seconds)
        return false;
    int rank = late_rank_of(&waiting);
    bool writes = io.bytes_written >= io.bytes_read;
    const struct pw_job_io_site *site = pw_io_site_of(job, waiting.cause.cause_io_site);
    finding.place = pw_io_place(site);
    finding.title = rank >= 0 ? pw_intern_printf("Serial I/O: ranks wait while rank %d %s", rank,
                                                 writes ? "writes" : "reads")
                              : "Serial I/O: ranks wait for each other's turn";
    finding.evidence = pw_intern_printf(
        "%s %s %s in %s, mostly with %s. %s.",
        rank >= 0 ? pw_intern_printf("Rank %d", rank) : "One rank after another",
        writes ? "writes" : "reads", pw_bytes_text((double)MAX(io.bytes_written, io.bytes_read)),
        pw_duration(io.seconds), pw_io_label(site, PLACE_COLUMNS), wait_sentence(job, &waiting));
    finding.remedy = writes
                         ? "Write in parallel, with MPI-IO, parallel HDF5 or a file for each rank, "
                           "or write less, in binary, or in the background."
                         : "Read in parallel, with MPI-IO or parallel HDF5, or from a binary file "
                           "that is prepared once.";
    g_array_append_val(findings, finding);
    return true;
}

static GArray *rows_like(const GArray *rows, const struct pw_job_wait *sum)
{
    GArray *like = PW_ARRAY_OF(struct pw_job_wait);
    PW_EACH (const struct pw_job_wait, wait, rows)
        if (wait->site == sum->site && strcmp(wait->kind, sum->kind) == 0)
            g_array_append_vals(like, wait, 1);
    return like;
}

static int count_of_kind(const GArray *findings, const char *kind)
{
    int count = 0;
    PW_EACH (const struct pw_finding, finding, findings)
        count += strcmp(finding->kind, kind) == 0;
    return count;
}

/* Waiting that serial I/O explains is not told again as lateness. */
void pw_find_late_ranks(const struct pw_job *job, GArray *findings)
{
    g_autoptr(GArray) for_io = PW_ARRAY_OF(struct pw_job_wait);
    g_autoptr(GArray) rest = PW_ARRAY_OF(struct pw_job_wait);
    PW_EACH (const struct pw_job_wait, wait, job->waits.rows)
        g_array_append_vals(pw_is_file_io(job, wait->cause_io_site) ? for_io : rest, wait, 1);
    if (for_io->len > 0 && !add_serial_io(job, for_io, findings))
        g_array_append_vals(rest, for_io->data, for_io->len);
    g_autoptr(GArray) sums = pw_sum_waits(job, rest, PW_BY_SITE | PW_BY_KIND);
    PW_EACH (const struct pw_job_wait, sum, sums) {
        if (!(sum->joules > PW_LEAST_SHARE_AT_STAKE * job->rank_joules) ||
            count_of_kind(findings, sum->kind) == MOST_OF_KIND)
            continue;
        g_autoptr(GArray) rows = rows_like(rest, sum);
        add_lateness(job, rows, findings);
    }
}
