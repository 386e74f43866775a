#include "analysis/booking.h"

#include "analysis/notes.h"
#include "analysis/source/posting.h"
#include "common/clock.h"

static void post(struct pw_booking *booking, const struct pw_usage *usage,
                 const struct pw_model *model, const struct pw_domain *meter,
                 struct pw_job_domain domain)
{
    struct pw_job *job = booking->part->job;
    struct pw_split *split = pw_split_create(usage, model, meter);
    pw_post_energy(job, booking->rows, split, domain.kind);
    pw_post_functions(booking->code, split);
    domain.joules = split->total_joules;
    domain.idle_joules = split->joules[PW_IDLE_USER];
    domain.model = model->name;
    for (guint member = 0; member < booking->record->ranks->len; member++)
        domain.rank_count += usage->first_user[member] >= 0;
    for (size_t bin = 0; bin < usage->bins.spans->len; bin++) {
        struct pw_row row = pw_series_row(&usage->bins, bin);
        PW_APPEND(job->power, struct pw_job_power, domain.kind, pw_seconds(row.start_ns),
                  pw_row_seconds(&row), split->bin_joules[bin]);
    }
    if (model->covariance) {
        domain.intervals = model->intervals;
        domain.explained = model->explained;
        domain.share_at_limit = model->share_at_limit;
        domain.misfit = split->misfit;
        domain.static_watts = model->static_watts * MAX(usage->socket->cpu_count, 1);
    }
    g_array_append_val(job->domains, domain);
    job->joules += split->total_joules;
    pw_split_destroy(split);
}

static struct pw_model *choose_model(struct pw_booking *booking, const struct pw_usage *usage,
                                     const struct pw_domain *domain)
{
    struct pw_part *part = booking->part;
    if (strcmp(part->job->requested_model, PW_FITTED_MODEL) != 0)
        return pw_model_cpu_time(usage);
    struct pw_model *model = pw_model_fit(usage, domain);
    if (model && model->share_at_limit > 0.2)
        pw_note(part->notes, "power limit", "domain",
                pw_intern_printf("%s on %s ran at its limit of %g W for %.0f%% of the time, in "
                                 "which phases cannot be told apart",
                                 domain->name, booking->record->node.name, domain->limit_watts,
                                 100 * model->share_at_limit));
    if (model)
        return model;
    pw_note(part->notes, "too short", "domain",
            pw_intern_printf("%s on %s has too few samples (%u) to fit a power model, so it is "
                             "shared by CPU time",
                             domain->name, booking->record->node.name,
                             usage->socket->intervals.spans->len));
    return pw_model_cpu_time(usage);
}

/* Returns whether the domain has given its socket a figure. */
static bool book_domain(struct pw_booking *booking, const struct pw_usage *usage,
                        const struct pw_domain *domain)
{
    struct pw_part *part = booking->part;
    struct pw_job_domain row = {.node = booking->record->node.name,
                                .name = domain->name,
                                .kind = domain->kind,
                                .source = domain->source,
                                .model = "",
                                .joules = pw_series_sum(&usage->bins, domain->column) * 1e-6,
                                .in_total = domain->in_total,
                                .lost_seconds = domain->lost_seconds,
                                .limit_watts = domain->limit_watts};
    if (row.joules <= 0) {
        pw_note(part->notes, "frozen", "domain",
                pw_intern_printf("the counter of %s on %s never moved, and is left out", row.name,
                                 row.node));
        return false;
    }
    if (!domain->in_total) {
        g_array_append_val(part->job->domains, row);
        return false;
    }
    struct pw_model *model = choose_model(booking, usage, domain);
    post(booking, usage, model, domain, row);
    pw_model_destroy(model);
    part->has_measured = true;
    return true;
}

static void book_estimate(struct pw_booking *booking, const struct pw_usage *usage, bool has_meter)
{
    const struct pw_node *node = &booking->record->node;
    struct pw_model *model = pw_model_estimate(usage, booking->record->run.watts_per_cpu);
    post(booking, usage, model, NULL,
         (struct pw_job_domain){.node = node->name,
                                .kind = "package",
                                .source = PW_ESTIMATE_MODEL,
                                .name = pw_intern_printf("package-%d", usage->socket->package),
                                .in_total = true});
    g_autofree char *why =
        has_meter ? g_strdup("its counter stands still") : pw_why_unmetered(node);
    pw_note(booking->part->notes, PW_ESTIMATE_TOPIC, "socket",
            pw_intern_printf("energy on %s is estimated as CPU time x %g W (--watts-per-cpu): %s",
                             node->name, model->cpu_watts[PW_OTHER_USER], why));
    pw_model_destroy(model);
    booking->part->has_estimated = true;
}

void pw_book_socket(struct pw_booking *booking, int socket)
{
    struct pw_usage *usage = pw_usage_create(booking->record, socket, booking->activities);
    usage->code = booking->code;
    bool has_meter = false, is_measured = false;
    PW_EACH (const struct pw_domain, domain, booking->record->node.domains) {
        if (domain->socket != socket)
            continue;
        bool is_package = strcmp(domain->kind, "package") == 0;
        is_measured |= book_domain(booking, usage, domain) && is_package;
        has_meter |= is_package;
    }
    if (!is_measured && usage->socket->cpu_count > 0)
        book_estimate(booking, usage, has_meter);
    pw_post_counts(booking->part->job, booking->rows, usage);
    pw_post_code_time(booking->code, usage);
    pw_usage_destroy(usage);
}
