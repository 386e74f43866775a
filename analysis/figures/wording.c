#include "analysis/figures/wording.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/kernels.h"
#include "analysis/model/model.h"

#include <math.h>

const char *pw_duration(double seconds)
{
    double hours = seconds / 3600;
    if (hours >= 1)
        return pw_intern_printf(hours < 99.95 ? "%#.3g h"
                                : hours < 1e6 ? "%.0f h"
                                              : "%.0e h",
                                hours);
    return seconds >= 999.5 ? pw_intern_printf("%.0f s", seconds) : pw_si(seconds, "s");
}

const char *pw_plural(int64_t count, const char *noun)
{
    return pw_intern_printf("%" G_GINT64_FORMAT " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *pw_and_more(guint count, const char *noun)
{
    return count > 1
               ? pw_intern_printf(" (and %u more %s%s)", count - 1, noun, count > 2 ? "s" : "")
               : "";
}

const char *pw_clipped(const char *text, int columns)
{
    g_autofree char *padded = g_strdup(pw_fitted(text, columns));
    return g_intern_string(g_strchomp(padded));
}

const char *pw_listed(const GPtrArray *texts)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < texts->len; i++) {
        if (i > 0)
            g_string_append(list, i + 1 < texts->len ? ", " : " and ");
        g_string_append(list, texts->pdata[i]);
    }
    return g_intern_string(list->str);
}

double pw_percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

const char *pw_percent_change(double percent)
{
    double factor = 1 + percent / 100;
    if (fabs(percent) < 999.95)
        return pw_intern_printf("%+.1f%%", percent);
    return pw_intern_printf(fabs(factor) < 999.5 ? "x%.3g" : "x%.0e", factor);
}

const char *pw_phase_name(const GArray *regions, const struct pw_job_phase *phase)
{
    if (phase->region < 0)
        return *phase->call ? phase->call : "(computation)";
    g_autofree char *path = pw_region_path_text(regions, phase->region);
    return pw_intern_printf("%s%s%s", path, *phase->call ? " > " : "", phase->call);
}

static void append_unbracketed(GString *out, const char *text, const char *end)
{
    for (int depth = 0; text < end; text++) {
        depth += *text == '(' || *text == '<';
        if (depth == 0)
            g_string_append_c(out, *text);
        depth -= depth > 0 && (*text == ')' || *text == '>');
    }
}

const char *pw_fitted_function(const char *name, int columns)
{
    bool is_remark = *name == '(' && !strstr(name, "::");
    if (g_utf8_strlen(name, -1) <= columns || is_remark || strstr(name, "operator"))
        return pw_fitted(name, columns);
    const char *note = strstr(name, " (OpenMP region");
    const char *line = note ? strstr(note, " line ") : NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    append_unbracketed(text, name, note ? note : name + strlen(name));
    if (note)
        g_string_append_printf(text, " (OpenMP%s", line ? line : ")");
    const char *start = text->str;
    while (g_utf8_strlen(start, -1) > columns && strstr(start, "::") != g_strrstr(start, "::"))
        start = strstr(start, "::") + strlen("::");
    return pw_fitted(start, columns);
}

const char *pw_quantity(double value, const char *unit)
{
    if (isnan(value))
        return "-";
    if (strcmp(unit, "1/s") == 0)
        return pw_si(value, "/s");
    if (strcmp(unit, "MHz") == 0)
        return pw_si(value * 1e6, "Hz");
    if (strcmp(unit, "Hz") == 0 || strcmp(unit, "W") == 0 || strcmp(unit, "B/s") == 0)
        return pw_si(value, unit);
    const char *gap = *unit && strcmp(unit, "%") != 0 ? " " : "";
    return pw_intern_printf("%.3g%s%s", value, gap, pw_printable(unit));
}

const char *pw_energy_kind_text(const char *energy_kind)
{
    return strcmp(energy_kind, "mixed") == 0 ? "mixed (measured and estimated)"
                                             : pw_printable(energy_kind);
}

const char *pw_hardware_name(const char *kind)
{
    static const char *const names[PW_COMPONENT_COUNT] = {"CPU packages", "DRAM", "GPUs",
                                                          "their modules"};
    for (int component = 0; component < PW_COMPONENT_COUNT; component++)
        if (strcmp(kind, pw_component_names[component]) == 0)
            return names[component];
    return kind;
}

const char *pw_covers_text(const struct pw_job *job)
{
    if (job->external_scale > 0)
        return "what the outside total covers";
    int whole_count = pw_whole_node_count(job);
    if (whole_count > 0 && whole_count >= job->node_count)
        return whole_count == 1 ? "the whole node" : "whole nodes";
    unsigned covers = pw_covers_of(job) & ~(whole_count ? 1U << PW_REST_COMPONENT : 0);
    g_autoptr(GPtrArray) kinds = g_ptr_array_new();
    for (int component = 0; component < PW_COMPONENT_COUNT; component++)
        if (covers & 1U << component)
            g_ptr_array_add(kinds, (void *)pw_hardware_name(pw_component_names[component]));
    const char *parts = kinds->len ? pw_intern_printf("%s only", pw_listed(kinds)) : "nothing";
    return whole_count
               ? pw_intern_printf("%s, else %s", pw_plural(whole_count, "whole node"), parts)
               : parts;
}

const char *pw_total_line(const struct pw_job *job)
{
    double joules = pw_own_energy_of(job).joules;
    return pw_intern_printf("%s %s, mean %s over %s%s", pw_si(joules, "J"),
                            pw_energy_kind_text(job->energy_kind),
                            pw_si(job->seconds > 0 ? joules / job->seconds : 0, "W"),
                            pw_duration(job->seconds), job->complete ? "" : " (incomplete)");
}

const char *pw_scope_line(const struct pw_job *job)
{
    struct pw_own_energy own = pw_own_energy_of(job);
    g_autoptr(GString) text = g_string_new(NULL);
    if (own.joules_error > 0)
        g_string_append_printf(text, "+- %s; ", pw_si(own.joules_error, "J"));
    if (own.shared_node_count > 0)
        g_string_append_printf(text, "the job's part of %s on %s; ", pw_si(job->joules, "J"),
                               job->node_count == 1 ? "a shared node" : "shared nodes");
    return pw_intern_printf("%scovers %s", text->str, pw_covers_text(job));
}

const char *pw_mpi_line(const struct pw_job *job)
{
    if (!job->mpi_seen)
        return "no MPI seen";
    double seconds = 0, mpi_seconds = 0;
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        seconds += phase->seconds;
        mpi_seconds += pw_is_mpi_call(phase->call) ? phase->seconds : 0;
    }
    /* An estimate's bar is mostly about its level, which a share does not depend on. */
    const char *bar = strcmp(job->energy_kind, "estimated") == 0
                          ? ""
                          : pw_intern_printf(" +- %.1f points",
                                             pw_percent(job->mpi_joules_error, job->rank_joules));
    return pw_intern_printf("%.1f%%%s of the ranks' energy, %.1f%% of their time",
                            pw_percent(job->mpi_joules, job->rank_joules), bar,
                            pw_percent(mpi_seconds, seconds));
}

const char *pw_spread_line(const GArray *ranks, double joules)
{
    g_autoptr(GArray) order = pw_top_rows(ranks, PW_JOULES_OF(pw_job_rank), G_MAXUINT);
    if (order->len == 0)
        return "no rank has data";
    const struct pw_job_rank *most = PW_ROW(struct pw_job_rank, order, 0),
                             *least = most + order->len - 1;
    if (order->len == 1)
        return pw_intern_printf("%s (rank %d)", pw_si(most->joules, "J"), most->rank);
    return pw_intern_printf("%s (rank %d) to %s (rank %d), mean %s", pw_si(least->joules, "J"),
                            least->rank, pw_si(most->joules, "J"), most->rank,
                            pw_si(joules / order->len, "J"));
}

const char *pw_gpu_line(const struct pw_job *job)
{
    struct pw_gpu_total total = pw_gpu_total_of(job);
    if (total.used_count == 0)
        return NULL;
    struct pw_time_split split = pw_time_split_of(job, NULL);
    double seconds = 0;
    for (int time_class = 0; time_class < PW_TIME_CLASS_COUNT; time_class++)
        seconds += split.seconds[time_class];
    double waiting = pw_percent(split.seconds[PW_WAITING_FOR_GPU], seconds);
    return pw_intern_printf(
        "%s, %.1f%% of the %s%s", pw_si(total.joules, "J"), pw_percent(total.joules, job->joules),
        pw_own_energy_of(job).shared_node_count > 0 ? "nodes'" : "total",
        waiting > 0 ? pw_intern_printf("; ranks wait for them %.1f%% of their time", waiting) : "");
}

const char *pw_kernels_line(const struct pw_job *job)
{
    struct pw_gpu_total total = pw_gpu_total_of(job);
    return pw_intern_printf("%" G_GINT64_FORMAT " launch%s ran for %s and drew %s, %.0f%% of the "
                            "GPUs' energy",
                            total.kernels.launches, total.kernels.launches == 1 ? "" : "es",
                            pw_duration(total.kernels.seconds), pw_si(total.kernels.joules, "J"),
                            pw_percent(total.kernels.joules, total.joules));
}

/* Of the fitted domains, weighted by their energy. Each is NaN if none has it. */
struct fit_percents {
    double explained, misfit, held_out_error;
};

static struct fit_percents fit_of(const GArray *domains, bool of_gpus)
{
    struct fit_percents sum = {0};
    double joules = 0, checked_joules = 0;
    PW_EACH (const struct pw_job_domain, domain, domains) {
        if (!domain->intervals || (strcmp(domain->kind, "gpu") == 0) != of_gpus)
            continue;
        joules += domain->joules;
        checked_joules += domain->held_out_error > 0 ? domain->joules : 0;
        sum.explained += domain->joules * domain->explained;
        sum.misfit += domain->joules * domain->misfit;
        sum.held_out_error += domain->joules * domain->held_out_error;
    }
    return (struct fit_percents){joules > 0 ? 100 * sum.explained / joules : NAN,
                                 joules > 0 ? 100 * sum.misfit / joules : NAN,
                                 checked_joules > 0 ? 100 * sum.held_out_error / checked_joules
                                                    : NAN};
}

static const char *miss_text(const char *whose, double percent)
{
    return isnan(percent) ? "" : pw_intern_printf("the %s power by %.1f%%", whose, percent);
}

const char *pw_check_line(const struct pw_job *job)
{
    const char *cpus = miss_text("CPUs'", fit_of(job->domains, false).held_out_error);
    const char *gpus = miss_text("GPUs'", fit_of(job->domains, true).held_out_error);
    if (!*cpus && !*gpus)
        return NULL;
    return pw_intern_printf("in stretches that were held out of its fit, the model misses %s%s%s. "
                            "This checks the power, not its split among ranks",
                            cpus, *cpus && *gpus ? " and " : "", gpus);
}

static const char *basis_of(const struct pw_job *job)
{
    PW_EACH (const struct pw_job_domain, domain, job->domains)
        if (*domain->basis)
            return pw_printable(domain->basis);
    return "CPU time x watts per CPU";
}

const char *pw_model_line(const struct pw_job *job, bool is_brief)
{
    struct fit_percents fit = fit_of(job->domains, false);
    bool is_checked = !isnan(fit.held_out_error);
    const char *how = "";
    if (!isnan(fit.explained))
        how = pw_intern_printf(": explains %.0f%% of the variation in power, %s %.1f%%",
                               fit.explained, is_checked ? "held-out error" : "misfit",
                               is_checked ? fit.held_out_error : fit.misfit);
    else if (strcmp(job->model, PW_CPU_TIME_MODEL) == 0)
        how = ": every busy CPU is taken to draw the same";
    else if (strcmp(job->model, PW_CPU_SHARE_MODEL) == 0)
        how = ": the node's meter is shared by the CPUs that each uses";
    else if (job->external_scale > 0)
        how = ": an estimate, scaled to an outside total";
    else if (strcmp(job->model, PW_ESTIMATE_MODEL) == 0)
        how = pw_intern_printf(": %s%s%s",
                               strcmp(job->energy_kind, "estimated") == 0
                                   ? "nothing was measured"
                                   : "the CPUs were not measured",
                               is_brief ? "" : "; ", is_brief ? "" : basis_of(job));
    return pw_intern_printf("%s%s", pw_printable(job->model), how);
}

const char *pw_external_total_line(const struct pw_job *job)
{
    if (!(job->external_joules > 0))
        return NULL;
    const char *total = pw_si(job->external_joules, "J");
    if (job->external_scale > 0)
        return pw_intern_printf("%s; the estimates were scaled to it, by a factor of %.3g", total,
                                job->external_scale);
    return pw_intern_printf("%s, for comparison; the total here is %.1f%% of that", total,
                            pw_percent(job->joules, job->external_joules));
}

const char *pw_overhead_line(struct pw_overhead overhead)
{
    if (isnan(pw_overhead_seconds(&overhead)))
        return "what pwrwrap itself cost was not recorded";
    return pw_intern_printf("pwrwrap used %s of CPU time, %.2f%% of the ranks' time",
                            pw_duration(pw_overhead_seconds(&overhead)),
                            pw_percent(pw_overhead_seconds(&overhead), overhead.rank_seconds));
}

char *pw_domain_remarks(const struct pw_job_domain *domain)
{
    GString *text = g_string_new(NULL);
    if (!domain->in_total)
        g_string_append(text, ", not in the total");
    if (domain->integrated)
        g_string_append(text, ", from power readings");
    if (domain->shared)
        g_string_append(text, ", shared");
    if (domain->in_total && domain->rank_count == 0 && strcmp(domain->kind, "gpu") == 0)
        g_string_append(text, ", used by no rank");
    if (domain->share_at_limit >= 0.005)
        g_string_append_printf(text, ", %.0f%% of the time at its limit of %s",
                               100 * domain->share_at_limit, pw_si(domain->limit_watts, "W"));
    if (domain->lost_seconds > 0)
        g_string_append_printf(text, ", not measured for %s", pw_duration(domain->lost_seconds));
    if (domain->update_seconds > 0)
        g_string_append_printf(text, ", updated every %s", pw_duration(domain->update_seconds));
    if (domain->lag_seconds > 0)
        g_string_append_printf(text, ", lags by %s", pw_duration(domain->lag_seconds));
    if (domain->seen_share > 0 && domain->seen_share < 0.995)
        g_string_append_printf(text, ", its meter sees only %.0f%% of the time",
                               100 * domain->seen_share);
    return g_string_free(g_string_erase(text, 0, text->len ? (gssize)strlen(", ") : 0), FALSE);
}
