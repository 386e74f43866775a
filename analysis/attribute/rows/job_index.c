#include "analysis/attribute/rows/job_index.h"

void pw_job_index_init(struct pw_job_index *index, struct pw_job *job)
{
    *index = (struct pw_job_index){job, pw_numbering_create(), pw_numbering_create(),
                                   pw_numbering_create()};
}

void pw_job_index_clear(struct pw_job_index *index)
{
    g_hash_table_unref(index->regions);
    g_hash_table_unref(index->phases);
    g_hash_table_unref(index->work);
}

int pw_region_row(struct pw_job_index *index, int parent, const char *name)
{
    name = g_intern_string(name);
    int row = pw_number_of(index->regions, parent, name);
    if (row == (int)index->job->regions->len)
        PW_APPEND(index->job->regions, struct pw_job_region, .name = name, .parent = parent);
    return row;
}

int pw_phase_row(struct pw_job_index *index, int region, const char *call)
{
    call = g_intern_string(call);
    int row = pw_number_of(index->phases, region, call);
    if (row == (int)index->job->phases->len)
        PW_APPEND(index->job->phases, struct pw_job_phase, .rank = -1, .region = region,
                  .call = call);
    return row;
}

void pw_add_job_work(struct pw_job_index *index, int region, const char *unit, double amount)
{
    unit = g_intern_string(unit);
    int row = pw_number_of(index->work, region, unit);
    if (row == (int)index->job->work->len)
        PW_APPEND(index->job->work, struct pw_job_work, region, unit);
    PW_ROW(struct pw_job_work, index->job->work, row)->amount += amount;
}

void pw_add_phase_figures(struct pw_job_phase *sum, const struct pw_job_phase *phase)
{
    sum->calls = (int64_t)((uint64_t)sum->calls + (uint64_t)phase->calls);
    sum->seconds += phase->seconds;
    sum->cpu_seconds += phase->cpu_seconds;
    sum->joules += phase->joules;
    sum->joules_error += phase->joules_error;
    sum->unseparated_joules += phase->unseparated_joules;
    sum->package_joules += phase->package_joules;
    sum->dram_joules += phase->dram_joules;
    sum->gpu_joules += phase->gpu_joules;
    sum->rest_joules += phase->rest_joules;
}

int pw_event_row(struct pw_job *job, const struct pw_event *event)
{
    for (guint i = 0; i < job->events->len; i++)
        if (strcmp(PW_ROW(struct pw_event, job->events, i)->name, event->name) == 0)
            return (int)i;
    g_array_append_vals(job->events, event, 1);
    return (int)job->events->len - 1;
}

void pw_add_events(struct pw_job *job, const GArray *events)
{
    PW_EACH (const struct pw_event, event, events) {
        int row = pw_event_row(job, event);
        struct pw_event *known = PW_ROW(struct pw_event, job->events, row);
        known->counted |= event->counted;
        if (!event->counted)
            known->reason = *event->reason
                                ? event->reason
                                : "it was never scheduled: the hardware was in other use";
    }
}

void pw_add_level(GArray *levels, guint first, const struct pw_job_level *level)
{
    for (guint i = first; i < levels->len; i++) {
        struct pw_job_level *known = PW_ROW(struct pw_job_level, levels, i);
        if (strcmp(known->kind, level->kind) != 0)
            continue;
        known->seconds += level->seconds;
        known->mean += (level->mean - known->mean) * level->seconds / known->seconds;
        return;
    }
    g_array_append_vals(levels, level, 1);
}
