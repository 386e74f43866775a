/* Writes what a job's nodes drew as a node profile, which node_profile.c reads. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/model/model.h"
#include "analysis/report/report.h"
#include "common/priors.h"
#include "sensors/estimate/node_profile.h"

#include <math.h>

static const double LEAST_SECONDS = 1, MOST_LOST_SHARE = 0.1;

/* Sums over the nodes. */
struct drawn {
    double watts, idle_watts;
};

static const char *cpu_name_of(const struct pw_job_node *node)
{
    return *node->cpu_model ? node->cpu_model : node->cpu_id;
}

static int check_nodes(const struct pw_job *job, struct pw_error *error)
{
    const struct pw_job_node *first = PW_ROW(struct pw_job_node, job->nodes, 0);
    if (job->nodes->len == 0 || !*first->cpu_id)
        return pw_fail(error, 0, "a profile needs a run that was recorded by this release");
    if (job->seconds < LEAST_SECONDS)
        return pw_fail(error, 0, "a profile needs a run of at least %g s", LEAST_SECONDS);
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        if (strcmp(cpu_name_of(node), cpu_name_of(first)) != 0 ||
            node->cpu_count != first->cpu_count)
            return pw_fail(error, 0, "a profile is of one kind of node, but %s and %s differ",
                           first->name, node->name);
        if (node->load < PW_LEAST_PROFILED_LOAD)
            return pw_fail(error, 0,
                           "the load of %s was %.0f%%, but a profile needs %.0f%% or more: "
                           "run a rank on every core",
                           node->name, 100 * node->load, 100 * PW_LEAST_PROFILED_LOAD);
    }
    return 0;
}

/* Where no fit has told, the usual part of the power is static. The rest of a node hardly follows
 * its load, unless the CPUs are in it. */
static double idle_watts_of(const struct pw_job_domain *domain, double watts, double load,
                            bool has_packages)
{
    if (domain->intervals > 0)
        return CLAMP(domain->static_watts, 0, watts);
    if (strcmp(domain->kind, "rest") == 0 && has_packages)
        return watts;
    double share =
        strcmp(domain->kind, "dram") == 0 ? PW_DRAM_STATIC_SHARE : PW_PACKAGE_STATIC_SHARE;
    return watts * share / (share + (1 - share) * load);
}

static int add_domains(const struct pw_job *job, double seconds, double load, struct drawn *drawn,
                       struct pw_error *error)
{
    bool has_packages = pw_covers_of(job) & 1U << PW_PACKAGE_COMPONENT;
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        for (int kind = 0; domain->in_total && kind < PW_ESTIMATED_KINDS; kind++) {
            if (strcmp(domain->kind, pw_estimated_kinds[kind]) != 0)
                continue;
            if (strcmp(domain->source, PW_ESTIMATE_MODEL) == 0 ||
                domain->lost_seconds > MOST_LOST_SHARE * seconds)
                return pw_fail(error, 0,
                               "a profile needs a run with meters, but %s on %s is estimated",
                               domain->name, domain->node);
            drawn[kind].watts += domain->joules / seconds;
            drawn[kind].idle_watts +=
                idle_watts_of(domain, domain->joules / seconds, load, has_packages);
        }
    return 0;
}

int pw_report_profile(const struct pw_job *job, G_GNUC_UNUSED const struct pw_request *request,
                      FILE *out, struct pw_error *error)
{
    if (check_nodes(job, error) < 0)
        return -1;
    double count = job->nodes->len, seconds = 0, load = 0, mhz = 0;
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        seconds += node->seconds / count;
        load += node->load / count;
        mhz += node->mhz / count;
    }
    struct drawn drawn[PW_ESTIMATED_KINDS] = {{0}};
    if (add_domains(job, seconds, load, drawn, error) < 0)
        return -1;
    const struct pw_job_node *first = PW_ROW(struct pw_job_node, job->nodes, 0);
    fprintf(out, "# A node profile for pwrwrap: the mean of %s over %s, in the run of %s.\n",
            pw_plural(job->nodes->len, "node"), pw_duration(seconds), pw_clipped(job->started, 32));
    fprintf(out, "cpu_model = %s\ncpus = %d\nmemory_gib = %.0f\nload = %.3f\nmhz = %.0f\n",
            pw_printable(cpu_name_of(first)), first->cpu_count,
            (double)first->memory_bytes / (1 << 30), load, mhz);
    for (int kind = 0; kind < PW_ESTIMATED_KINDS; kind++)
        if (drawn[kind].watts > 0)
            fprintf(out, "%s_idle_watts = %.2f\n%s_watts = %.2f\n", pw_estimated_kinds[kind],
                    drawn[kind].idle_watts / count, pw_estimated_kinds[kind],
                    drawn[kind].watts / count);
    return 0;
}
