#include "analysis/attribute/gpu_rows.h"

#include "analysis/attribute/devices.h"
#include "analysis/attribute/rows/phase_power.h"
#include "analysis/attribute/warnings.h"
#include "analysis/fill/fill.h"
#include "analysis/gpu/gpu_split.h"
#include "analysis/model/constants.h"
#include "analysis/model/domain_energy.h"
#include "analysis/model/error_bar.h"
#include "common/clock.h"

#include <math.h>

static int region_of(const struct pw_job *job, const struct pw_rank_rows *rows, int phase)
{
    return PW_ROW(struct pw_job_phase, job->phases, rows->job_phases[phase])->region;
}

/* Numbers the rows that were added since `first` by name, and adds one that is new. */
static int kernel_row(struct pw_job *job, GHashTable *numbering, guint first,
                      const struct pw_kernel_name *name)
{
    guint row = first + (guint)pw_number_of(numbering, 0, name->name);
    if (row == job->kernels->len)
        PW_APPEND(job->kernels, struct pw_job_kernel, name->name, name->kind);
    return (int)row;
}

void pw_add_launches(struct pw_job *job, const struct pw_rank_rows *rows,
                     const struct pw_record *record)
{
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    guint first = job->kernels->len;
    PW_EACH_RANK (rank, record) {
        PW_EACH (const struct pw_kernel, kernel, rank->kernels) {
            int row = kernel_row(job, numbering, first, pw_kernel_name_of(rank, kernel));
            PW_ROW(struct pw_job_kernel, job->kernels, row)->launches += kernel->launches;
            PW_ROW(struct pw_job_kernel, job->kernels, row)->seconds += kernel->seconds;
            PW_APPEND(job->rank_kernels, struct pw_job_kernel_share, rank->rank,
                      region_of(job, &rows[rank->rank_index], kernel->phase), row, kernel->launches,
                      kernel->seconds);
        }
    }
}

static void add_kernels(struct pw_job *job, const struct pw_rank_rows *rows,
                        const struct pw_gpu_split *own)
{
    const struct pw_gpu_usage *gpu = own->gpu;
    struct pw_error_bars *bars = pw_error_bars_create(own->split);
    g_autoptr(GHashTable) numbering = pw_numbering_create();
    g_autoptr(GPtrArray) members = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    guint first = job->kernels->len;
    for (int user = PW_FIRST_RANK_USER; user < (int)gpu->users->len; user++) {
        const struct pw_kernel *kernel = pw_gpu_user_kernel(gpu, (size_t)user);
        if (!kernel)
            continue;
        const struct pw_user *launcher = pw_user_at(gpu->usage, (size_t)user);
        const struct pw_rank *rank = gpu->record->ranks->pdata[launcher->rank_index];
        int row = kernel_row(job, numbering, first, pw_kernel_name_of(rank, kernel));
        if (members->len < job->kernels->len - first)
            g_ptr_array_add(members, PW_ARRAY_OF(int));
        g_array_append_val(members->pdata[(guint)row - first], user);
        struct pw_share share = pw_share_of(bars, &user, 1);
        PW_APPEND(job->rank_kernels, struct pw_job_kernel_share, rank->rank,
                  region_of(job, &rows[rank->rank_index], launcher->phase), row,
                  .joules = share.joules, .joules_error = share.error_joules);
    }
    for (guint i = 0; i < members->len; i++) {
        const GArray *users = members->pdata[i];
        struct pw_share share = pw_share_of(bars, (const void *)users->data, users->len);
        struct pw_job_kernel *kernel = PW_ROW(struct pw_job_kernel, job->kernels, first + i);
        kernel->joules = share.joules;
        kernel->joules_error = share.error_joules;
        kernel->unseparated_joules = share.separated ? 0 : share.joules;
    }
    pw_error_bars_destroy(bars);
}

static void add_gaps(struct pw_job *job, const struct pw_rank_rows *rows,
                     const struct pw_gpu_split *own)
{
    const struct pw_usage *usage = own->gpu->usage;
    for (guint i = PW_FIRST_RANK_USER; i < usage->users->len; i++) {
        const struct pw_user *user = pw_user_at(usage, i);
        if (!pw_gpu_user_is_gap(pw_gpu_user_at(own->gpu, i)))
            continue;
        struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->rank_phases,
                                            rows[user->rank_index].rank_phases[user->phase]);
        phase->gpu_idle_seconds +=
            pw_total_use(usage, i)[PW_RANK_CPU_S] + pw_total_use(usage, i)[PW_RANK_HELD_S];
        phase->gpu_idle_joules += own->split->joules[i];
    }
}

static int count_ranks(const struct pw_split *split)
{
    int count = 0, last = -1;
    for (guint i = PW_FIRST_RANK_USER; i < split->usage->users->len; i++) {
        int rank_index = pw_user_at(split->usage, i)->rank_index;
        if (split->joules[i] > 0 && rank_index != last) {
            count++;
            last = rank_index;
        }
    }
    return count;
}

static void describe_fit(const struct pw_gpu_split *own, struct pw_job_domain *row)
{
    const struct pw_model *model = own->model;
    row->intervals = model->intervals;
    row->explained = model->explained;
    row->held_out_error = model->held_out_error;
    row->share_at_limit = model->share_at_limit;
    row->misfit = own->split->misfit;
    row->static_watts = model->static_watts;
    if (own->meter->is_known) {
        const struct pw_response *response = &own->meter->response;
        row->lag_seconds = fmax(response->lag_seconds + response->smoothing_seconds, 0);
        row->seen_share = fmin(response->seen_share, 1);
    }
}

static void warn_of_meter(GArray *warnings, const struct pw_gpu_split *own,
                          const struct pw_job_domain *row)
{
    if (fabs(own->samples_ratio - 1) > PW_GPU_SENSORS_TOLERANCE)
        pw_warnings_add(warnings, "GPU sensors", "domain",
                        "the driver's samples of power for %s on %s add up to %.0f%% of its energy "
                        "counter; the counter is used, and the error bars are wider",
                        row->name, row->node, 100 * own->samples_ratio);
    if (row->seen_share > 0 && row->seen_share < 1)
        pw_warnings_add(warnings, "partial meter", "domain",
                        "the meter of %s on %s seems to look at only %.0f%% of the time, so the "
                        "error bars are wider",
                        row->name, row->node, 100 * row->seen_share);
    if (row->share_at_limit > WARNED_SHARE_AT_LIMIT)
        pw_warnings_add(warnings, "GPU power limit", "domain",
                        "%s on %s ran at its limit of %g W for %.0f%% of the time, in which "
                        "kernels and phases cannot be told apart",
                        row->name, row->node, row->limit_watts, 100 * row->share_at_limit);
}

static void add_evidence(struct pw_node_result *result, const struct pw_rank_rows *rows,
                         const struct pw_record *record, int index, struct pw_job_domain *row)
{
    struct pw_job *job = result->job;
    struct pw_gpu_split *own =
        pw_gpu_split_create(record, index, strcmp(job->requested_model, PW_FITTED_MODEL) == 0);
    pw_split_add_fill_errors(own->split, record,
                             PW_ROW(struct pw_domain, record->node.domains, index));
    pw_add_energy(job, rows, own->split, row->kind);
    pw_add_phase_power(job, rows, own->split);
    add_kernels(job, rows, own);
    add_gaps(job, rows, own);
    row->idle_joules = own->split->joules[PW_IDLE_USER];
    row->model = own->model->name;
    row->rank_count = count_ranks(own->split);
    if (own->model->covariance)
        describe_fit(own, row);
    warn_of_meter(result->warnings, own, row);
    pw_gpu_split_destroy(own);
}

/* A damaged spool may have cost a socket its timeline. */
static const struct pw_series *any_timeline(const struct pw_record *record)
{
    for (guint i = 0; i < record->sockets->len; i++) {
        const struct pw_socket *socket = record->sockets->pdata[i];
        if (socket->timeline.spans->len > 0)
            return &socket->timeline;
    }
    return &record->timeline;
}

void pw_attribute_gpu(struct pw_node_result *result, const struct pw_rank_rows *rows,
                      const struct pw_record *record, int index, struct pw_job_domain *row)
{
    const struct pw_domain *domain = PW_ROW(struct pw_domain, record->node.domains, index);
    const struct pw_series *bins = any_timeline(record);
    g_autofree double *bin_joules = pw_domain_over_time(record, domain, bins);
    row->joules = domain->joules;
    row->update_seconds = pw_seconds(MAX(domain->observed_update_ns, 0));
    if (domain->observed_update_ns)
        add_evidence(result, rows, record, index, row);
    else
        pw_attribute_divided_gpu(result->job, rows, record, index, bins, bin_joules, row);
    row->shared &= row->rank_count > 0;
    result->job->joules += row->joules;
    pw_add_power(result->job, domain->kind, bins, bin_joules);
}
