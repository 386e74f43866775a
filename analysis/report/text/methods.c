/* The paragraph for the methods section of a paper. It is one line, to be pasted. */
#include "analysis/figures/figures.h"
#include "analysis/figures/kernels.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/model/model.h"
#include "analysis/report/text/sections.h"

#include <math.h>

enum { MOST_KINDS_NAMED = 4 };
static const double SHORT_SECONDS = 10, NOTABLE_OVERHEAD = 0.02, NOTABLE_DISAGREEMENT = 0.1;

/* The texts are interned. */
static void add_once(GPtrArray *texts, const char *text)
{
    if (!g_ptr_array_find(texts, text, NULL))
        g_ptr_array_add(texts, (void *)text);
}

static const char *some_of(GPtrArray *texts)
{
    guint count = texts->len;
    if (count > MOST_KINDS_NAMED) {
        g_ptr_array_set_size(texts, MOST_KINDS_NAMED - 1);
        add_once(texts, pw_intern_printf("%u others", count - texts->len));
    }
    return pw_listed(texts);
}

static const char *node_text(const struct pw_job_node *node)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (node->socket_count > 0)
        PRINT("%d x ", node->socket_count);
    PRINT("%s", *node->cpu_model ? node->cpu_model : *node->cpu_id ? node->cpu_id : "unknown CPU");
    if (node->core_count > 0)
        PRINT(", %s", pw_plural(node->core_count, "core"));
    if (node->cpu_count > node->core_count)
        PRINT(", %s", pw_plural(node->cpu_count, "hardware thread"));
    if (node->memory_bytes > 0)
        PRINT(", %.0f GiB of memory", (double)node->memory_bytes / (1 << 30));
    if (*node->governor)
        PRINT(", %s governor", node->governor);
    return pw_intern_printf("%s%s", out->str, node->is_virtual ? ", virtual" : "");
}

static void add_run(const struct pw_job *job, GString *out)
{
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    PW_EACH (const struct pw_job_node, node, job->nodes)
        add_once(kinds, node_text(node));
    int threads = pw_threads_per_rank(job), gpus = pw_gpu_total_of(job).used_count;
    PRINT("We ran %s", *job->program ? job->program : job->command);
    if (*job->build_id)
        PRINT(" (build id %.12s)", job->build_id);
    PRINT(" with %s", pw_plural(job->rank_count, job->mpi_seen ? "MPI rank" : "rank"));
    if (threads > 0)
        PRINT(" x %s", pw_plural(threads, "thread"));
    PRINT(" on %s (%s)", pw_plural(job->node_count, "node"), some_of(kinds));
    if (gpus > 0)
        PRINT(" and %s", pw_plural(gpus, "GPU"));
    if (*job->mpi_library)
        PRINT(", using %.*s", (int)strcspn(job->mpi_library, ",\n"), job->mpi_library);
    PRINT(". ");
    g_autoptr(GPtrArray) modules = pw_loaded_modules(job);
    if (modules->len > 0)
        PRINT("The environment had the module%s %s. ", modules->len > 1 ? "s" : "",
              pw_listed(modules));
}

static const char *meter_text(const struct pw_job_domain *domain)
{
    static const char *const rapl[] = {"powercap", "perf", "msr", "amd_energy", "zenergy", NULL};
    const char *hardware =
        strcmp(domain->name, "rest") == 0 ? "the whole node" : pw_hardware_name(domain->kind);
    if (strcmp(domain->source, PW_ESTIMATE_MODEL) == 0)
        return hardware;
    return pw_intern_printf(g_strv_contains(rapl, domain->source) ? "%s (RAPL, through %s)"
                                                                  : "%s (%s)",
                            hardware, domain->source);
}

static void add_meters(const struct pw_job *job, GString *out)
{
    g_autoptr(GPtrArray) measured = g_ptr_array_new(), estimated = g_ptr_array_new();
    g_autoptr(GPtrArray) bases = g_ptr_array_new();
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        bool is_estimate = strcmp(domain->source, PW_ESTIMATE_MODEL) == 0;
        if (domain->in_total)
            add_once(is_estimate ? estimated : measured, g_intern_string(meter_text(domain)));
        if (is_estimate)
            add_once(bases, g_intern_string(*domain->basis ? domain->basis : "CPU time"));
    }
    PRINT("Energy was recorded with pwrwrap %s. ", job->pwrwrap_version);
    if (measured->len > 0)
        PRINT("It was measured for %s. ", pw_listed(measured));
    if (estimated->len > 0)
        PRINT("For %s it was not measured, but estimated from %s. ", pw_listed(estimated),
              some_of(bases));
    if (job->external_scale > 0)
        PRINT("The estimate was scaled to a total of %s from %s, and covers what that total does. ",
              pw_si(job->external_joules, "J"),
              strcmp(job->external_source, "slurm") == 0 ? "Slurm's accounting" : "another meter");
}

static void add_omissions(const struct pw_job *job, GString *out)
{
    unsigned covers = pw_covers_of(job);
    bool is_whole = pw_whole_node_count(job) >= job->node_count || job->external_scale > 0;
    PRINT("The figure covers %s, and leaves out ", pw_covers_text(job));
    if (!is_whole)
        PRINT("%s%sfans, disks, network cards and losses in the power supplies, as well as ",
              covers & 1U << PW_DRAM_COMPONENT ? "" : "DRAM, ",
              covers & 1U << PW_GPU_COMPONENT ? "" : "any GPUs, ");
    PRINT("network switches, shared storage and cooling. ");
}

static void add_figure(const struct pw_job *job, GString *out)
{
    struct pw_own_energy own = pw_own_energy_of(job);
    PRINT("The job ran for %s and used %s%s", pw_duration(job->seconds),
          strcmp(job->energy_kind, "estimated") == 0 ? "an estimated " : "",
          pw_si(own.joules, "J"));
    if (own.joules_error > 0)
        PRINT(" +- %s (95%% interval)", pw_si(own.joules_error, "J"));
    PRINT(", a mean of %s. ", pw_si(job->seconds > 0 ? own.joules / job->seconds : 0, "W"));
    if (own.shared_node_count > 0)
        PRINT("That is its part, by a power model, of the %s that its node%s drew in all. ",
              pw_si(job->joules, "J"), job->node_count == 1 ? "" : "s");
    else if (job->idle_joules > 0)
        PRINT("That includes %s of idle hardware. ", pw_si(job->idle_joules, "J"));
    if (pw_work_line(job))
        PRINT("For its work, that makes %s. ", pw_work_line(job));
    if (own.joules_error == 0)
        PRINT("It is what the meters counted in a single run, so it has no error bar of its own; "
              "their accuracy and the variation between runs are not known. ");
}

static GPtrArray *doubts_of(const struct pw_job *job)
{
    GPtrArray *doubts = g_ptr_array_new();
    struct pw_overhead overhead = pw_overhead_of(job);
    int shared_count = pw_own_energy_of(job).shared_node_count;
    double lost_seconds = 0;
    PW_EACH (const struct pw_job_domain, domain, job->domains) {
        lost_seconds = fmax(lost_seconds, domain->in_total ? domain->lost_seconds : 0);
        if (strcmp(domain->source, PW_ESTIMATE_MODEL) == 0 && !(job->external_scale > 0))
            add_once(doubts, "an estimate is blind to the kind of work");
        if (domain->in_total && domain->seen_share > 0 && domain->seen_share < 0.995)
            add_once(doubts, "a GPU's meter sees only a part of the time");
    }
    if (!job->complete)
        add_once(doubts, "the run is incomplete, so its energy and time may be too low");
    if (shared_count > 0)
        add_once(doubts, pw_intern_printf("other processes shared %s, and drew %.0f%% of the total",
                                          job->node_count == 1 ? "the node"
                                                               : pw_plural(shared_count, "node"),
                                          pw_percent(job->other_joules, job->joules)));
    if (lost_seconds > 0)
        add_once(doubts,
                 pw_intern_printf("a meter gave no readings for %s", pw_duration(lost_seconds)));
    if (job->seconds < SHORT_SECONDS)
        add_once(doubts, "the run was so short that its start and end weigh heavily");
    if (pw_overhead_share(&overhead) > NOTABLE_OVERHEAD)
        add_once(doubts, pw_intern_printf("profiling took %.1f%% of the ranks' time",
                                          100 * pw_overhead_share(&overhead)));
    if (job->external_joules > 0 && job->joules > (1 + NOTABLE_DISAGREEMENT) * job->external_joules)
        add_once(doubts, pw_intern_printf("an outside total shows only %s",
                                          pw_si(job->external_joules, "J")));
    return doubts;
}

static void add_doubts(const struct pw_job *job, GString *out)
{
    g_autoptr(GPtrArray) doubts = doubts_of(job);
    for (guint i = 0; i < doubts->len; i++)
        PRINT("%s%s%s", i ? "" : "Reasons for doubt: ", (const char *)doubts->pdata[i],
              i + 1 < doubts->len ? "; " : ".");
}

void pw_report_methods(const struct pw_job *job, G_GNUC_UNUSED const struct pw_request *request,
                       FILE *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    add_run(job, text);
    add_meters(job, text);
    add_omissions(job, text);
    add_figure(job, text);
    add_doubts(job, text);
    fprintf(out, "%s\n", pw_printable(g_strchomp(text->str)));
}
