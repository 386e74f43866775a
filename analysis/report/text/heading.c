/* The first lines of the text report: the job as a whole. */
#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/figures/work.h"
#include "analysis/report/text/sections.h"
#include "analysis/report/text/terminal.h"

#include <math.h>

static void add_owner(const struct pw_job *job, int most_lines, GString *out)
{
    const struct pw_owner *owner = &job->owner;
    const char *const facts[][2] = {
        {"user", owner->user},
        {"account", owner->account},
        {"name", owner->name},
        {"partition", owner->partition},
        {"QOS", owner->qos},
        {"exit status", job->has_exit_status ? pw_intern_printf("%d", job->exit_status) : ""}};
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        if (*facts[i][1])
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "", facts[i][0],
                                   facts[i][1]);
    pw_add_labelled(out, "Batch", MAX(most_lines, 2), "%s", text->str);
}

static void add_job(const struct pw_job *job, int most_lines, GString *out)
{
    pw_add_labelled(out, "Command", most_lines, "%s", job->command);
    int threads = pw_threads_per_rank(job);
    pw_add_labelled(out, "Job", most_lines, "%s, %s%s on %s, started %s", job->id,
                    pw_plural(job->rank_count, "rank"),
                    threads > 1 ? pw_intern_printf(" x %d threads", threads) : "",
                    pw_plural(job->node_count, "node"), job->started);
    if (*job->owner.batch_id && (most_lines > 1 || job->owner.is_allocation))
        add_owner(job, most_lines, out);
    g_autoptr(GString) tags = g_string_new(NULL);
    PW_EACH (const struct pw_tag, tag, job->tags)
        g_string_append_printf(tags, "%s%s=%s", tags->len ? ", " : "", tag->key, tag->value);
    if (tags->len)
        pw_add_labelled(out, "Tags", most_lines, "%s", tags->str);
    g_autoptr(GPtrArray) modules = pw_loaded_modules(job);
    if (most_lines > 1 && *job->build_id)
        pw_add_labelled(out, "Build id", most_lines, "%s", job->build_id);
    if (most_lines > 1 && modules->len > 0)
        pw_add_labelled(out, "Modules", most_lines, "%s", pw_listed(modules));
}

static void add_bill(double joules, const char *remark, const struct pw_tariff *tariff,
                     GString *out)
{
    struct pw_footprint footprint = pw_footprint_of(joules, 0, tariff);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!isnan(footprint.facility_kwh))
        g_string_append_printf(text, ", %s at PUE %g", pw_si(footprint.facility_kwh * 1e3, "Wh"),
                               tariff->pue);
    if (footprint.co2e_grams >= 999.5e3)
        g_string_append_printf(text, ", %s CO2e", pw_si(footprint.co2e_grams / 1e6, "t"));
    else if (!isnan(footprint.co2e_grams))
        g_string_append_printf(text, ", %s CO2e", pw_si(footprint.co2e_grams, "g"));
    if (!isnan(footprint.cost))
        g_string_append_printf(text,
                               fabs(footprint.cost) >= 1 ? ", cost %.2f%s%s" : ", cost %.3g%s%s",
                               footprint.cost, *tariff->currency ? " " : "", tariff->currency);
    if (text->len)
        pw_add_labelled(out, "Bill", 2, "%s%s", text->str + strlen(", "), remark);
}

void pw_text_footprint(double joules, const struct pw_tariff *tariff, GString *out)
{
    add_bill(joules, "", tariff, out);
}

static void add_own_bill(const struct pw_job *job, const struct pw_tariff *tariff, GString *out)
{
    add_bill(pw_own_energy_of(job).joules, pw_intern_printf(", for %s", pw_covers_text(job)),
             tariff, out);
}

static void add_total(const struct pw_job *job, GString *out)
{
    const char *total = pw_total_line(job);
    if (strlen(total) > PW_COLUMNS - PW_LABEL_COLUMNS) { /* its second line has room for more */
        pw_add_labelled(out, "Energy", 3, "%s; %s", total, pw_scope_line(job));
        return;
    }
    pw_add_labelled(out, "Energy", 1, "%s", total);
    pw_add_labelled(out, "", 2, "%s", pw_scope_line(job));
}

static void add_work(const struct pw_job *job, int most_lines, GString *out)
{
    if (pw_work_line(job))
        pw_add_labelled(out, "Work", MAX(most_lines, 2), "%s", pw_work_line(job));
}

void pw_text_brief_heading(const struct pw_job *job, const struct pw_tariff *tariff, GString *out)
{
    add_total(job, out);
    add_own_bill(job, tariff, out);
    add_work(job, 1, out);
    pw_add_labelled(out, "Overhead", 1, "%s", pw_overhead_line(pw_overhead_of(job)));
}

static void add_energy(const struct pw_job *job, const struct pw_tariff *tariff, int most_lines,
                       GString *out)
{
    struct pw_own_energy own = pw_own_energy_of(job);
    struct pw_footprint footprint = pw_footprint_of(own.joules, job->seconds, tariff);
    double peak_watts = pw_peak_of(job->power).watts;
    const char *peak = pw_intern_printf(", peak %s%s", pw_si(peak_watts, "W"),
                                        own.shared_node_count ? " with others" : "");
    add_total(job, out);
    pw_add_labelled(out, "", most_lines, "%.3g kWh%s, energy-delay product %s", footprint.kwh,
                    isnan(peak_watts) ? "" : peak,
                    pw_si(footprint.energy_delay_joule_seconds, "J s"));
    add_own_bill(job, tariff, out);
    if (pw_external_total_line(job))
        pw_add_labelled(out, "Outside", most_lines, "%s", pw_external_total_line(job));
}

static void add_loop(const struct pw_job *job, int most_lines, GString *out)
{
    struct pw_loop_total sum = pw_loop_total_of(job->ranks);
    if (sum.rank_count == 0)
        return;
    pw_add_labelled(out, "Loop", MAX(most_lines, 2), "Main loop of %s%s, %s each%s%s%s",
                    sum.is_exact ? "" : "~", pw_plural(sum.iterations, "iteration"),
                    pw_si(sum.joules_per_iteration, "J"), *sum.call ? ", at " : "", sum.call,
                    sum.drift != 0 ? pw_intern_printf(", drifting %+.0f%%", 100 * sum.drift) : "");
    if (most_lines > 1)
        pw_add_labelled(out, "", most_lines, "on %s: set-up %s, loop %s, tear-down %s",
                        pw_plural(sum.rank_count, "rank"), pw_si(sum.setup_joules, "J"),
                        pw_si(sum.loop_joules, "J"), pw_si(sum.teardown_joules, "J"));
}

static void add_counts(const struct pw_job *job, int most_lines, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    PW_EACH (const struct pw_event, event, job->events) {
        double count = 0;
        PW_EACH (const struct pw_job_phase, phase, job->phases)
            count += fmax(pw_count_of(job, phase, event->name), 0);
        if (event->counted)
            g_string_append_printf(text, "%s%s %.3g", text->len ? ", " : "", event->name, count);
    }
    if (text->len)
        pw_add_labelled(out, "Counts", most_lines, "%s", text->str);
}

void pw_text_heading(const struct pw_job *job, const struct pw_tariff *tariff, int most_lines,
                     GString *out)
{
    add_job(job, most_lines, out);
    add_energy(job, tariff, most_lines, out);
    add_work(job, most_lines, out);
    pw_add_labelled(out, "Model", most_lines, "%s", pw_model_line(job, most_lines == 1));
    if (most_lines > 1 && pw_check_line(job))
        pw_add_labelled(out, "Check", most_lines, "%s", pw_check_line(job));
    pw_add_labelled(out, "In MPI", most_lines, "%s", pw_mpi_line(job));
    if (pw_gpu_line(job))
        pw_add_labelled(out, "GPUs", most_lines, "%s", pw_gpu_line(job));
    if (most_lines > 1 && job->kernels->len > 0)
        pw_add_labelled(out, "Kernels", most_lines, "%s", pw_kernels_line(job));
    add_loop(job, most_lines, out);
    add_counts(job, most_lines, out);
    pw_add_labelled(out, "Overhead", most_lines, "%s", pw_overhead_line(pw_overhead_of(job)));
}
