/* The finding about GPUs that have nothing to do while their ranks work on the host. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "common/largest.h"

#include <math.h>

#define LEAST_IDLE_SECONDS 0.1 /* for a mean rank of those with a GPU */

/* The driver's utilisation is a mean over up to a second, and says little of shorter visits. */
#define LEAST_SECONDS_A_VISIT 0.5
#define MOST_PERCENT_WHEN_IDLE 20.0

enum { NAME_COLUMNS = 40 };

struct idling {
    double seconds, joules;
};

static struct idling idling_by_utilisation(const struct pw_job *job,
                                           const struct pw_job_phase *phase)
{
    double percent = pw_level_of(job->levels, phase, "gpu-compute");
    if (!(percent < MOST_PERCENT_WHEN_IDLE) ||
        phase->seconds < LEAST_SECONDS_A_VISIT * (double)phase->calls)
        return (struct idling){0};
    double share = 1 - percent / 100;
    return (struct idling){share * phase->seconds, share * phase->gpu_joules};
}

static struct idling idling_in(const struct pw_job *job, const struct pw_job_phase *phase)
{
    enum pw_time_class time_class = pw_time_class_of(job->regions, phase);
    if (time_class != PW_COMPUTING && time_class != PW_COMMUNICATING &&
        time_class != PW_FILE_ACCESS)
        return (struct idling){0};
    return job->kernels->len > 0 ? (struct idling){phase->gpu_idle_seconds, phase->gpu_idle_joules}
                                 : idling_by_utilisation(job, phase);
}

/* Returns how many ranks leave a GPU idle. */
static guint name_ranks(const struct pw_job *job, struct pw_finding *finding)
{
    g_autofree double *joules = g_new0(double, job->ranks->len + 1);
    for (guint i = 0; i < job->ranks->len; i++) {
        const struct pw_job_rank *rank = PW_ROW(struct pw_job_rank, job->ranks, i);
        for (int at = 0; at < rank->phase_count; at++)
            joules[i] += idling_in(job, pw_rank_phase(job, rank, at)).joules;
    }
    g_autoptr(GArray) order = pw_largest(joules, job->ranks->len, SIZE_MAX, 0);
    pw_name_rank_rows(finding, job, order);
    return order->len;
}

static const char *remedy_for(const struct pw_job_phase *phase)
{
    return *phase->call
               ? "Overlap the call with kernels, use a GPU-aware MPI, or use fewer GPUs."
               : "Move that work to the GPU, overlap it with kernels, or share the GPU (MPS).";
}

void pw_find_starved_gpus(const struct pw_job *job, GArray *findings)
{
    struct pw_finding finding = {"gpu-starved", "GPUs idle while their ranks work on the host"};
    const struct pw_job_phase *worst = NULL;
    double seconds = 0, mpi_joules = 0, most_joules = 0;
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        struct idling idling = idling_in(job, phase);
        seconds += idling.seconds;
        finding.joules += idling.joules;
        mpi_joules += *phase->call ? idling.joules : 0;
        worst = idling.joules > most_joules ? phase : worst;
        most_joules = fmax(most_joules, idling.joules);
    }
    if (!worst || finding.joules < PW_LEAST_SHARE_AT_STAKE * pw_own_energy_of(job).joules ||
        seconds < LEAST_IDLE_SECONDS * name_ranks(job, &finding))
        return;
    if (mpi_joules > finding.joules / 2)
        finding.title = "GPUs idle while their ranks communicate";
    finding.evidence =
        pw_intern_printf("GPUs run nothing for %s%s, at %s. The most, %s, is in %s.",
                         job->kernels->len > 0 ? "" : "about ", pw_duration(seconds),
                         pw_si(finding.joules / seconds, "W"), pw_si(most_joules, "J"),
                         pw_clipped(pw_phase_name(job->regions, worst), NAME_COLUMNS));
    finding.remedy = remedy_for(worst);
    g_array_append_val(findings, finding);
}
