/* The Prometheus export: a finished job as gauges, for a text-file collector or a push gateway. */
#include "analysis/figures/figures.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/parts.h"
#include "analysis/figures/work.h"
#include "analysis/findings/findings.h"
#include "analysis/report/export/metrics.h"
#include "analysis/report/report.h"

#include <math.h>

enum { MOST_KERNELS = 100 }; /* each is a series that a server keeps */

static void add_job(struct pw_metrics *metrics, const struct pw_job *job,
                    const struct pw_tariff *tariff)
{
    static const char split_help[] = "The total, by who drew it.";
    struct pw_overhead overhead = pw_overhead_of(job);
    pw_metric(metrics, "job_info", "What ran, and how its energy was found.", 1, "command",
              job->command, "started", job->started, "energy_kind", job->energy_kind, "model",
              job->model, "version", job->pwrwrap_version, NULL);
    PW_EACH (const struct pw_tag, tag, job->tags)
        pw_metric(metrics, "job_tag_info", "A tag of the job.", 1, "key", tag->key, "value",
                  tag->value, NULL);
    pw_metric(metrics, "job_complete", "1 if every rank finished and has data.", job->complete != 0,
              NULL);
    pw_metric(metrics, "job_ranks", "The number of ranks.", job->rank_count, NULL);
    pw_metric(metrics, "job_nodes", "The number of nodes.", job->node_count, NULL);
    pw_metric(metrics, "job_warnings", "The number of warnings.", job->warnings->len, NULL);
    pw_metrics_add_totals(metrics, "job", job->joules, job->seconds, job->energy_kind, &overhead,
                          tariff);
    pw_metric(metrics, "job_peak_power_watts", "The highest stretch of the timeline.",
              pw_peak_of(job->power).watts, NULL);
    pw_metric(metrics, "job_split_joules", split_help, job->rank_joules, "by", "ranks", NULL);
    pw_metric(metrics, "job_split_joules", split_help, job->idle_joules, "by", "idle", NULL);
    pw_metric(metrics, "job_split_joules", split_help, job->other_joules, "by", "other", NULL);
    pw_metric(metrics, "job_mpi_energy_joules", "What the ranks drew in MPI calls.",
              job->mpi_seen ? job->mpi_joules : NAN, NULL);
    g_autoptr(GArray) work = pw_work_totals(job);
    PW_EACH (const struct pw_work_total, total, work) {
        pw_metric(metrics, "job_work", "The work done.", total->amount, "unit", total->unit, NULL);
        pw_metric(metrics, "job_work_energy_joules", "The job's own energy for each unit of work.",
                  total->joules_each, "unit", total->unit, NULL);
    }
    pw_metric(metrics, "job_outside_energy_joules", "A total from elsewhere, such as Slurm's.",
              job->external_joules > 0 ? job->external_joules : NAN, NULL);
}

static void add_phase(struct pw_metrics *metrics, const struct pw_job *job,
                      const struct pw_job_phase *phase)
{
    g_autofree char *path = pw_region_path_text(job->regions, phase->region);
    const struct pw_metric_value figures[] = {
        {"phase_energy_joules", "Of a phase, over all ranks.", phase->joules},
        {"phase_energy_error_joules", "Half of its 95% interval.", phase->joules_error},
        {"phase_duration_seconds", "Of a phase, summed over ranks.", phase->seconds},
        {"phase_calls", "MPI calls, or without one, entries into the region.",
         (double)phase->calls},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        pw_metric(metrics, figures[i].name, figures[i].help, figures[i].value, "region", path,
                  "call", phase->call, NULL);
}

static void add_gpu_use(struct pw_metrics *metrics, const struct pw_job *job)
{
    g_autoptr(GArray) order = pw_kernels_by_energy(job->kernels);
    g_autoptr(GArray) kernels = pw_copy_rows(job->kernels, order, MOST_KERNELS);
    PW_EACH (const struct pw_job_kernel, kernel, kernels) {
        const struct pw_metric_value figures[] = {
            {"kernel_energy_joules", "Of a GPU kernel, over all ranks.", kernel->joules},
            {"kernel_energy_error_joules", "Half of its 95% interval.", kernel->joules_error},
            {"kernel_duration_seconds", "Of a kernel, summed over GPUs.", kernel->seconds},
            {"kernel_launches", "How often a kernel ran.", (double)kernel->launches},
        };
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            pw_metric(metrics, figures[i].name, figures[i].help, figures[i].value, "name",
                      kernel->name, NULL);
    }
    pw_metric(metrics, "job_gpu_wait_seconds", "How long ranks waited for their GPUs.",
              pw_has_gpu_waits(job) ? pw_time_split_of(job, NULL).seconds[PW_WAITING_FOR_GPU] : NAN,
              NULL);
}

static void add_places(struct pw_metrics *metrics, const struct pw_job *job)
{
    PW_EACH (const struct pw_job_node, node, job->nodes)
        pw_metric(metrics, "node_energy_joules", "What a node drew.", node->joules, "node",
                  node->name, NULL);
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        pw_metric(metrics, "domain_energy_joules", "What a meter counted. Sum those in the total.",
                  domain->joules, "node", domain->node, "domain", domain->name, "kind",
                  domain->kind, "source", domain->source, "in_total",
                  domain->in_total ? "true" : "false", NULL);
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        pw_metric(metrics, "rank_energy_joules", "What a rank drew.", rank->joules, "rank",
                  pw_intern_printf("%d", rank->rank), "node", rank->node, NULL);
}

void pw_report_prometheus(const struct pw_job *job, const struct pw_request *request, FILE *out)
{
    struct pw_metrics *metrics = pw_metrics_create();
    g_autoptr(GArray) findings = pw_find_with_twins(job);
    pw_metrics_identify(metrics, "job_id", job->id); /* a scrape sets the label "job" itself */
    add_job(metrics, job, &request->tariff);
    PW_EACH (const struct pw_finding, finding, findings)
        pw_metric(metrics, "finding_joules", "The energy at stake in a finding.", finding->joules,
                  "kind", finding->kind, NULL);
    g_auto(pw_folded_job) folded = pw_fold_parts(job);
    PW_EACH (const struct pw_job_phase, phase, folded.job.phases)
        add_phase(metrics, job, phase);
    add_gpu_use(metrics, job);
    add_places(metrics, job);
    pw_metrics_close(metrics, out);
}
