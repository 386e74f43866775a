/* The same code runs on every node, so what one fit gets wrong the others get wrong alike. Error
 * bars therefore add up in full. */
#include "analysis/aggregate/join.h"

#include "analysis/symbols/function_totals.h"

static void append_all(GArray *to, const GArray *from)
{
    g_array_append_vals(to, from->data, from->len);
}

static void join_totals(struct pw_job *job, const struct pw_job *node_job)
{
    job->joules += node_job->joules;
    job->rank_joules += node_job->rank_joules;
    job->rank_joules_error += node_job->rank_joules_error;
    job->mpi_joules += node_job->mpi_joules;
    job->mpi_joules_error += node_job->mpi_joules_error;
    job->idle_joules += node_job->idle_joules;
    job->idle_joules_error += node_job->idle_joules_error;
    job->other_joules += node_job->other_joules;
    job->other_joules_error += node_job->other_joules_error;
}

/* regions gets the job's row for each of the node's. Its element -1 stands for no region. */
static void join_regions(struct pw_job_index *job_index, const struct pw_job *node_job,
                         int *regions)
{
    regions[-1] = -1;
    for (guint i = 0; i < node_job->regions->len; i++) {
        const struct pw_job_region *own = PW_ROW(struct pw_job_region, node_job->regions, i);
        regions[i] = pw_region_row(job_index, regions[own->parent], own->name);
        struct pw_job_region *sum =
            PW_ROW(struct pw_job_region, job_index->job->regions, regions[i]);
        sum->calls += own->calls;
        sum->seconds += own->seconds;
        sum->joules += own->joules;
        sum->joules_error += own->joules_error;
    }
}

/* phases gets the job's row for each of the node's. */
static void join_phases(struct pw_job_index *job_index, const struct pw_job *node_job,
                        const int *regions, int *phases)
{
    PW_EACH (const struct pw_job_phase, own, node_job->phases) {
        int row = *phases++ = pw_phase_row(job_index, regions[own->region], own->call);
        pw_add_phase_figures(PW_ROW(struct pw_job_phase, job_index->job->phases, row), own);
    }
}

/* Each table is appended after the one that refers to it, whose rows move by its length so far. */
static void join_ranks(struct pw_job *job, const struct pw_job *node_job, const int *regions)
{
    PW_EACH (const struct pw_job_rank, own, node_job->ranks) {
        struct pw_job_rank rank = *own;
        rank.first_phase += (int32_t)job->rank_phases->len;
        rank.first_stretch += (int32_t)job->stretches->len;
        g_array_append_val(job->ranks, rank);
    }
    PW_EACH (const struct pw_job_phase, own, node_job->rank_phases) {
        struct pw_job_phase phase = *own;
        phase.region = regions[own->region];
        phase.first_count += (int32_t)job->counts->len;
        phase.first_level += (int32_t)job->levels->len;
        g_array_append_val(job->rank_phases, phase);
    }
    PW_EACH (const struct pw_job_count, own, node_job->counts)
        PW_APPEND(job->counts, struct pw_job_count,
                  pw_event_row(job, PW_ROW(struct pw_event, node_job->events, own->event)),
                  own->count);
    append_all(job->stretches, node_job->stretches);
    append_all(job->levels, node_job->levels);
}

void pw_join_node_job(struct pw_job_index *job_index, struct pw_function_index *function_index,
                      struct pw_kernel_totals *kernels, struct pw_power_grid *power,
                      const struct pw_job *node_job)
{
    struct pw_job *job = job_index->job;
    g_autofree int *region_rows = g_new0(int, node_job->regions->len + 1);
    g_autofree int *phase_rows = g_new0(int, node_job->phases->len + 1);
    join_totals(job, node_job);
    append_all(job->nodes, node_job->nodes);
    append_all(job->sources, node_job->sources);
    append_all(job->domains, node_job->domains);
    append_all(job->gauges, node_job->gauges);
    pw_add_events(job, node_job->events);
    join_regions(job_index, node_job, region_rows + 1);
    join_phases(job_index, node_job, region_rows + 1, phase_rows);
    pw_power_grid_add_phases(power, node_job, phase_rows);
    PW_EACH (const struct pw_job_work, work, node_job->work)
        pw_add_job_work(job_index, region_rows[1 + work->region], work->unit, work->amount);
    pw_join_functions(function_index, node_job, phase_rows);
    pw_kernel_totals_add(kernels, node_job, region_rows + 1);
    join_ranks(job, node_job, region_rows + 1);
}

static void give_phases_counts(struct pw_job *job, int *position_of_event)
{
    PW_EACH (struct pw_job_phase, phase, job->phases) {
        phase->first_count = (int32_t)job->counts->len;
        for (guint event = 0; event < job->events->len; event++) {
            position_of_event[event] = phase->count_count;
            if (!PW_ROW(struct pw_event, job->events, event)->counted)
                continue;
            PW_APPEND(job->counts, struct pw_job_count, .event = (int32_t)event);
            phase->count_count++;
        }
    }
}

void pw_total_phases(struct pw_job_index *job_index)
{
    struct pw_job *job = job_index->job;
    g_autofree int *position_of_event = g_new0(int, job->events->len + 1);
    g_autoptr(GPtrArray) levels = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    while (levels->len < job->phases->len)
        g_ptr_array_add(levels, PW_ARRAY_OF(struct pw_job_level));
    give_phases_counts(job, position_of_event);
    PW_EACH (const struct pw_job_phase, own, job->rank_phases) {
        int row = pw_phase_row(job_index, own->region, own->call);
        struct pw_job_count *counts = (void *)job->counts->data;
        struct pw_job_phase *sum = PW_ROW(struct pw_job_phase, job->phases, row);
        int first = sum->first_count;
        sum->gpu_idle_seconds += own->gpu_idle_seconds;
        sum->gpu_idle_joules += own->gpu_idle_joules;
        for (int at = own->first_count; at < own->first_count + own->count_count; at++)
            counts[first + position_of_event[counts[at].event]].count += counts[at].count;
        for (int at = own->first_level; at < own->first_level + own->level_count; at++)
            pw_add_level(levels->pdata[row], 0, PW_ROW(struct pw_job_level, job->levels, at));
    }
    for (guint row = 0; row < job->phases->len; row++) {
        struct pw_job_phase *phase = PW_ROW(struct pw_job_phase, job->phases, row);
        phase->first_level = (int32_t)job->levels->len;
        append_all(job->levels, levels->pdata[row]);
        phase->level_count = (int32_t)job->levels->len - phase->first_level;
    }
}
