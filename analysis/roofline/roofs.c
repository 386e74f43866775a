#include "analysis/roofline/roofs.h"

#include "common/text/escape.h"
#include "sensors/topology/machine.h"

/* Helper threads make a rank's CPU time a little more than its cores'. */
static const double MOST_EXTRA_CPUS = 1.25;

/* A loop that writes what it has not read moves a third more than it names. */
static const double USUAL_SLOWEST_SHARE = 0.75;

/* A few nodes stand for all. */
enum { MOST_NODES_LOOKED_AT = 16 };

/* Whatever their case and spacing. */
static bool is_same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, " \t");
        b += strspn(b, " \t");
        if (!*a || g_ascii_tolower(*a) != g_ascii_tolower(*b))
            return !*a && !*b;
    }
}

static const char *name_of(const char *cpu_model)
{
    return *cpu_model ? pw_intern_printf("'%s'", pw_printable(cpu_model)) : "a CPU with no name";
}

int pw_check_ceilings(const struct pw_job *job, const struct pw_ceilings *ceilings,
                      struct pw_error *error)
{
    PW_EACH (const struct pw_job_node, node, job->nodes) {
        const char *cpu = *node->cpu_model ? node->cpu_model : node->cpu_id; /* Arm has no names */
        if (!is_same_name(cpu, ceilings->cpu_model))
            return pw_fail(error, 0,
                           "the ceilings are of %s, but %s has %s; run pwrwrap-doctor --ceilings "
                           "on that kind of node",
                           name_of(ceilings->cpu_model), node->name, name_of(cpu));
    }
    return 0;
}

/* 0 if a rank's binding is unknown. */
static int count_domains(const struct pw_job *job, const char *node, const GPtrArray *numa_cpus)
{
    bool is_used[PW_MAX_CPUS] = {false};
    int count = 0, cpu;
    PW_EACH (const struct pw_job_rank, rank, job->ranks) {
        if (strcmp(rank->node, node) != 0)
            continue;
        if (!g_ascii_isdigit(*rank->binding))
            return 0;
        for (struct pw_range range = {rank->binding}; (cpu = pw_range_next(&range)) >= 0;)
            is_used[cpu] = true;
    }
    for (guint i = 0; i < numa_cpus->len; i++) {
        struct pw_range range = {numa_cpus->pdata[i]};
        while ((cpu = pw_range_next(&range)) >= 0 && !is_used[cpu])
            continue;
        count += cpu >= 0;
    }
    return count;
}

struct pw_roof_basis pw_roof_basis_of(const struct pw_job *job)
{
    const struct pw_ceilings *ceilings = job->ceilings;
    struct pw_roof_basis basis = {ceilings, 1, 1};
    int domains = 0;
    for (guint i = 0; i < MIN(job->nodes->len, MOST_NODES_LOOKED_AT); i++) {
        const struct pw_job_node *node = PW_ROW(struct pw_job_node, job->nodes, i);
        basis.cpu_count = MAX(basis.cpu_count, node->cpu_count);
        basis.core_count =
            MAX(basis.core_count, node->core_count ? node->core_count : node->cpu_count);
        domains = MAX(domains, count_domains(job, node->name, ceilings->numa_cpus));
    }
    basis.numa_share = domains && ceilings->numa_count ? (double)domains / ceilings->numa_count : 1;
    return basis;
}

struct share {
    double cores, measured_cores;
};

static double rate_for(struct share share, double one_core, double all)
{
    if (isnan(all))
        return NAN;
    one_core = isnan(one_core) ? all / share.measured_cores : one_core;
    return fmin(share.cores * one_core, fmax(all, one_core));
}

/* Without an idle power, the measured figure stands. */
static double joules_for(const struct pw_roof_basis *basis, double cores, double joules,
                         double measured_rate, double rate)
{
    double idle_watts = basis->ceilings->idle_watts;
    if (isnan(idle_watts) || isnan(joules))
        return joules;
    return fmax(joules - idle_watts / measured_rate, 0) +
           idle_watts * fmin(cores / basis->core_count, 1) / rate;
}

bool pw_roofs_for(const struct pw_roof_basis *basis, double cores, struct pw_roofs *roofs)
{
    const struct pw_ceilings *ceilings = basis->ceilings;
    const struct pw_peaks *one = &ceilings->one_core, *all = &ceilings->all;
    struct pw_peaks *peaks = &roofs->peaks;
    int measured_cpus = ceilings->cpu_count ? ceilings->cpu_count : basis->cpu_count;
    int measured_cores =
        ceilings->core_count ? ceilings->core_count : MIN(measured_cpus, basis->core_count);
    struct share share = {cores, measured_cores};
    peaks->flops_per_second = rate_for(share, one->flops_per_second, all->flops_per_second);
    peaks->single_flops_per_second =
        rate_for(share, one->single_flops_per_second, all->single_flops_per_second);
    roofs->joules_per_flop = joules_for(basis, cores, ceilings->joules_per_flop,
                                        all->flops_per_second, peaks->flops_per_second);
    for (int level = 0; level < PW_MEMORY_LEVELS; level++) {
        double most = all->bytes_per_second[level] * (level == PW_MEMORY ? basis->numa_share : 1);
        peaks->bytes_per_second[level] = rate_for(share, one->bytes_per_second[level], most);
        roofs->joules_per_byte[level] =
            joules_for(basis, cores, ceilings->joules_per_byte[level], all->bytes_per_second[level],
                       peaks->bytes_per_second[level]);
    }
    double memory = peaks->bytes_per_second[PW_MEMORY];
    double slowest = rate_for(share, one->slowest_bytes_per_second,
                              all->slowest_bytes_per_second * basis->numa_share);
    peaks->slowest_bytes_per_second =
        isnan(slowest) ? USUAL_SLOWEST_SHARE * memory : fmin(slowest, memory);
    roofs->saturates_memory =
        !(cores * one->bytes_per_second[PW_MEMORY] < MOST_EXTRA_CPUS * memory);
    return cores <= MOST_EXTRA_CPUS * measured_cpus || measured_cores >= basis->core_count;
}
