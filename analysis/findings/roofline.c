/* Findings from the roofline: code that memory holds back, and clocks that waste energy. */
#include "analysis/roofline/roofline.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "analysis/roofline/prediction.h"

/* A clock costs one option to change, so a smaller saving is worth a finding. */
static const double LEAST_CLOCK_SAVING = 0.02;

enum { NAME_COLUMNS = 40 };

/* The innermost regions that are bound by memory; or else such functions; or else the whole job. */
static void list_memory_bound(const struct pw_roofline *roofline, const GArray *points,
                              GArray *contributions)
{
    const GArray *regions = roofline->job->regions;
    g_autofree bool *has_bound_inside = g_new0(bool, regions->len + 1);
    for (guint i = regions->len; i-- > 0;) {
        int parent = PW_ROW(struct pw_job_region, regions, i)->parent;
        if (parent >= 0)
            has_bound_inside[parent] |=
                has_bound_inside[i] || roofline->regions[i].bound == PW_MEMORY_BOUND;
    }
    static const char *const kinds[] = {"region", "function", "job"};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds) && contributions->len == 0; i++)
        PW_EACH (const struct pw_named_point, named, points)
            if (named->point->bound == PW_MEMORY_BOUND && strcmp(named->kind, kinds[i]) == 0 &&
                (i > 0 || !has_bound_inside[named->row]))
                g_array_append_vals(contributions, named, 1);
}

void pw_find_memory_bound(const struct pw_job *job, GArray *findings)
{
    if (!job->ceilings)
        return;
    g_autoptr(pw_roofline) roofline = pw_roofline_create(job);
    g_autoptr(GArray) points = pw_roofline_list(roofline);
    g_autoptr(GArray) bound = PW_ARRAY_OF(struct pw_named_point);
    struct pw_finding finding = {"memory-bound", "Loops wait for memory"};
    list_memory_bound(roofline, points, bound);
    PW_EACH (const struct pw_named_point, named, bound)
        finding.joules += named->joules;
    if (finding.joules < PW_LEAST_SHARE_AT_STAKE * pw_own_energy_of(job).joules)
        return;
    const struct pw_named_point *worst = PW_ROW(struct pw_named_point, bound, 0);
    const struct pw_roofline_point *point = worst->point;
    finding.evidence = pw_intern_printf(
        "%s%s moves %s a node, %.0f%% of memory's ceiling%s.",
        pw_clipped(worst->name, NAME_COLUMNS), pw_and_more(bound->len, worst->kind),
        pw_si(point->rates[PW_BYTES], "B/s"), 100 * point->shares[PW_BYTES],
        point->sources[PW_FLOPS]
            ? pw_intern_printf(", for %.2g flops a byte", pw_flops_per_byte(point))
            : "");
    finding.remedy = point->roofs.saturates_memory
                         ? "Move fewer bytes: block or fuse loops, or use smaller types. Fewer "
                           "ranks a node, or a lower clock, would cost little time."
                         : "Move fewer bytes: block or fuse loops, or use smaller types. More "
                           "cores would get more from this memory.";
    g_array_append_val(findings, finding);
}

static const char *remedy_for(const struct pw_prediction *prediction)
{
    const char *option = pw_slurm_option(prediction, prediction->best);
    const char *setting =
        option ? pw_intern_printf("srun %s", option)
               : pw_intern_printf("%s (srun --%s-freq)", pw_setting_text(prediction->best),
                                  pw_device_names[prediction->device]);
    const char *cap = prediction->best_cap
                          ? pw_intern_printf(", or %s a %s", pw_setting_text(prediction->best_cap),
                                             prediction->device == PW_GPU ? "GPU" : "socket")
                          : "";
    return pw_intern_printf("Try %s%s, and compare the runs%s", setting, cap,
                            prediction->needs_sweep ? "; " PW_SWEEP_HINT "."
                                                    : ". --by clock has other settings.");
}

static void find_clock(const struct pw_job *job, enum pw_device device, GArray *findings)
{
    g_autoptr(pw_prediction) prediction = pw_predict(job, device);
    const struct pw_setting *best = prediction ? prediction->best : NULL;
    double joules = best ? prediction->present.joules - best->joules : 0;
    if (!best || joules < fmax(LEAST_CLOCK_SAVING * prediction->present.joules, best->joules_error))
        return;
    struct pw_finding finding = {"lower-clock", "A lower CPU clock would save energy", joules};
    if (device == PW_GPU)
        finding =
            (struct pw_finding){"lower-gpu-clock", "A lower GPU clock would save energy", joules};
    else if (prediction->advice == PW_RACE)
        finding =
            (struct pw_finding){"higher-clock", "Racing to the end would save energy", joules};
    finding.evidence = pw_intern_printf(
        "By prediction, %s%s.", pw_saving_text(prediction, best),
        isnan(best->mhz) ? ""
                         : pw_intern_printf(" than %s", pw_setting_text(&prediction->present)));
    finding.remedy = remedy_for(prediction);
    g_array_append_val(findings, finding);
}

void pw_find_cheaper_clocks(const struct pw_job *job, GArray *findings)
{
    for (enum pw_device device = 0; device < PW_DEVICES; device++)
        find_clock(job, device, findings);
}
