/* The finding about messages so small that their number, and not their size, takes the time. */
#include "analysis/figures/sites.h"
#include "analysis/figures/sorting.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"

#include <math.h>

enum {
    LARGEST_SMALL_CLASS = 8,     /* under 256 bytes, which any network sends in its latency */
    LEAST_MESSAGES = 10000,      /* of one site, for each rank that calls it */
    MOST_REQUESTS_A_CALL = 1024, /* a site that completes the flood has at least so large a share */
    PLACE_COLUMNS = 70,
};

/* A small message takes no longer at either end. The rest of a site's time is waiting. */
static const double MOST_MESSAGE_SECONDS = 5e-6;

/* Solvers need a small reduction in each iteration, so collectives need a larger share. */
static const double LEAST_SHARE = 0.03, LEAST_COLLECTIVE_SHARE = 0.15;

enum role { OTHER, SENDER, RECEIVER, COLLECTIVE };

struct flood {
    double joules; /* of the site itself */
    int site;
    double messages, bytes;
};

static enum role role_of(const struct pw_job_site *site)
{
    static const char *const patterns[] = {
        [SENDER] = "send|_r?put|_r?get|accumulate|fetch_and|compare_and|_start(all)?$",
        [RECEIVER] = "recv|probe|_wait|_test|_win_(flush|fence|unlock|complete)",
        [COLLECTIVE] = "reduce|alltoall|gather|scatter|bcast|scan"};
    for (enum role role = SENDER; role <= COLLECTIVE; role++)
        if (g_regex_match_simple(patterns[role], site->call, G_REGEX_CASELESS, 0))
            return role;
    return OTHER;
}

static double busy_seconds(const struct pw_job_site *site)
{
    return fmax(site->seconds - site->wait_seconds, 0);
}

static double joules_in(const struct pw_job_site *site, double seconds)
{
    return site->seconds > 0 ? site->joules * seconds / site->seconds : 0;
}

/* With no messages unless they are many. */
static struct flood flood_at(const struct pw_job *job, int row)
{
    const struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, row);
    struct flood flood = {.site = row};
    guint count;
    const struct pw_job_site_size *sizes = pw_sizes_of(job, row, &count);
    for (guint i = 0; i < count && sizes[i].size_class <= LARGEST_SMALL_CLASS; i++) {
        flood.messages += (double)sizes[i].messages;
        flood.bytes += (double)sizes[i].bytes;
    }
    if (flood.messages < (double)LEAST_MESSAGES * MAX(site->rank_count, 1))
        return (struct flood){0};
    double share = flood.messages / fmax((double)site->traffic.messages, flood.messages);
    flood.joules =
        joules_in(site, fmin(share * busy_seconds(site), flood.messages * MOST_MESSAGE_SECONDS));
    return flood;
}

/* A receive may have room for far more than it gets, and a wait has no size. So these go by how
 * often they are called. */
static double receiving_joules(const struct pw_job *job, double messages)
{
    double seconds = 0, joules = 0;
    PW_EACH (const struct pw_job_site, site, job->sites) {
        double own_messages = site->traffic.messages > 0
                                  ? (double)site->calls
                                  : (double)site->calls * MOST_REQUESTS_A_CALL;
        if (own_messages < (double)LEAST_MESSAGES * MAX(site->rank_count, 1) ||
            role_of(site) != RECEIVER)
            continue;
        double own_seconds =
            fmin(busy_seconds(site), fmin(own_messages, messages) * MOST_MESSAGE_SECONDS);
        seconds += own_seconds;
        joules += joules_in(site, own_seconds);
    }
    return seconds > 0 ? joules * fmin(messages * MOST_MESSAGE_SECONDS / seconds, 1) : 0;
}

static int by_falling_messages(const void *left, const void *right)
{
    int64_t a = ((const struct pw_job_rank_site *)left)->traffic.messages;
    int64_t b = ((const struct pw_job_rank_site *)right)->traffic.messages;
    return (a < b) - (a > b);
}

static void name_ranks(const struct pw_job *job, int site, struct pw_finding *finding)
{
    g_autoptr(GArray) parts = PW_ARRAY_OF(struct pw_job_rank_site);
    PW_EACH (const struct pw_job_rank_site, part, job->rank_sites)
        if (part->site == site && part->traffic.messages > 0)
            g_array_append_vals(parts, part, 1);
    g_array_sort(parts, by_falling_messages);
    g_autoptr(GArray) ranks = PW_ARRAY_OF(int);
    PW_EACH (const struct pw_job_rank_site, part, parts)
        PW_APPEND(ranks, int, part->rank);
    pw_name_ranks(finding, (const void *)ranks->data, ranks->len);
}

static void add_finding(const struct pw_job *job, GArray *floods, bool is_collective,
                        GArray *findings)
{
    struct pw_finding finding = {"small-messages"};
    double messages = 0;
    PW_EACH (const struct flood, flood, floods) {
        finding.joules += flood->joules;
        messages += flood->messages;
    }
    finding.joules += is_collective || floods->len == 0 ? 0 : receiving_joules(job, messages);
    if (floods->len == 0 ||
        !(finding.joules >
          (is_collective ? LEAST_COLLECTIVE_SHARE : LEAST_SHARE) * job->rank_joules))
        return;
    pw_sort_falling(floods, offsetof(struct flood, joules));
    const struct flood *worst = PW_ROW(struct flood, floods, 0);
    const struct pw_job_site *site = PW_ROW(struct pw_job_site, job->sites, worst->site);
    finding.title = pw_intern_printf(
        "Many small %s at %s", is_collective ? "collectives" : "messages", pw_site_place(site, 30));
    finding.evidence = pw_intern_printf(
        "%s %s %.0f messages of %s on average%s, so each costs more than its bytes do.",
        pw_site_label(site, PLACE_COLUMNS), is_collective ? "has" : "sends", worst->messages,
        pw_bytes_text(worst->bytes / worst->messages), pw_and_more(floods->len, "such site"));
    finding.remedy = is_collective ? "Combine the values of several calls into one array, or make "
                                     "the call only every few steps."
                                   : "Pack what goes to one rank into a buffer or a derived "
                                     "datatype, and send it as one larger message.";
    finding.place = *site;
    name_ranks(job, worst->site, &finding);
    g_array_append_val(findings, finding);
}

void pw_find_small_messages(const struct pw_job *job, GArray *findings)
{
    g_autoptr(GArray) sends = PW_ARRAY_OF(struct flood);
    g_autoptr(GArray) collectives = PW_ARRAY_OF(struct flood);
    for (int row = 0; row < (int)job->sites->len; row++) {
        struct flood flood = flood_at(job, row);
        enum role role =
            flood.messages > 0 ? role_of(PW_ROW(struct pw_job_site, job->sites, row)) : OTHER;
        if (role == SENDER || role == COLLECTIVE)
            g_array_append_val(role == SENDER ? sends : collectives, flood);
    }
    add_finding(job, sends, false, findings);
    add_finding(job, collectives, true, findings);
}
