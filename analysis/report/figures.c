#include "analysis/report/figures.h"

#include <math.h>

GPtrArray *pw_region_path(const struct pw_job *job, int region)
{
    GPtrArray *path = g_ptr_array_new();
    for (; region >= 0; region = PW_ROW(struct pw_job_region, job->regions, region)->parent)
        g_ptr_array_insert(path, 0,
                           (void *)PW_ROW(struct pw_job_region, job->regions, region)->name);
    return path;
}

double pw_count_of(const struct pw_job *job, const struct pw_job_phase *phase, const char *event)
{
    for (int i = 0; i < phase->count_count; i++) {
        const struct pw_job_count *count =
            PW_ROW(struct pw_job_count, job->counts, phase->first_count + i);
        if (strcmp(PW_ROW(struct pw_event, job->events, count->event)->name, event) == 0)
            return count->count;
    }
    return NAN;
}

double pw_instructions_per_cycle(const struct pw_job *job, const struct pw_job_phase *phase)
{
    double cycles = pw_count_of(job, phase, "cycles");
    return cycles >= 1 ? pw_count_of(job, phase, "instructions") / cycles : NAN;
}

static double cache_count(const struct pw_job *job, const struct pw_job_phase *phase, int level,
                          const char *kind)
{
    char name[32];
    g_snprintf(name, sizeof name, "l%d-%s", level, kind);
    return pw_count_of(job, phase, name);
}

double pw_cache_hit_rate(const struct pw_job *job, const struct pw_job_phase *phase, int level)
{
    double misses = cache_count(job, phase, level, "misses");
    double accesses = cache_count(job, phase, level, "accesses");
    if (isnan(accesses))
        accesses = cache_count(job, phase, level, "hits") + misses;
    return accesses >= 1 && !isnan(misses) ? fmax(1 - misses / accesses, 0) : NAN;
}
