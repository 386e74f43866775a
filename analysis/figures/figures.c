#include "analysis/figures/figures.h"

#include <math.h>

GPtrArray *pw_region_path(const GArray *regions, int region)
{
    GPtrArray *path = g_ptr_array_new();
    for (; region >= 0; region = PW_ROW(struct pw_job_region, regions, region)->parent)
        g_ptr_array_insert(path, 0, (void *)PW_ROW(struct pw_job_region, regions, region)->name);
    return path;
}

char *pw_region_path_text(const GArray *regions, int region)
{
    g_autoptr(GPtrArray) names = pw_region_path(regions, region);
    g_ptr_array_add(names, NULL);
    return g_strjoinv(" > ", (char **)names->pdata);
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

double pw_level_of(const GArray *levels, const struct pw_job_phase *phase, const char *kind)
{
    for (int i = 0; i < phase->level_count; i++) {
        const struct pw_job_level *level =
            PW_ROW(struct pw_job_level, levels, phase->first_level + i);
        if (strcmp(level->kind, kind) == 0)
            return level->seconds > 0 ? level->mean : NAN;
    }
    return NAN;
}

GArray *pw_level_kinds(const GArray *levels)
{
    GArray *kinds = PW_ARRAY_OF(struct pw_job_level);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_job_level, level, levels)
        if (g_hash_table_add(seen, (void *)level->kind))
            g_array_append_vals(kinds, level, 1);
    return kinds;
}

const char *const pw_component_names[PW_COMPONENT_COUNT] = {"package", "dram", "gpu", "rest"};

double pw_component_joules(const struct pw_job_phase *phase, enum pw_component component)
{
    const double joules[PW_COMPONENT_COUNT] = {phase->package_joules, phase->dram_joules,
                                               phase->gpu_joules, phase->rest_joules};
    return joules[component];
}

unsigned pw_components_of(const struct pw_job *job)
{
    unsigned components = 1U << PW_PACKAGE_COMPONENT;
    for (int component = 0; component < PW_COMPONENT_COUNT; component++) {
        PW_EACH (const struct pw_job_domain, domain, job->domains)
            components |=
                (domain->in_total && strcmp(domain->kind, pw_component_names[component]) == 0)
                << component;
        PW_EACH (const struct pw_job_phase, phase, job->phases)
            components |= (pw_component_joules(phase, component) > 0) << component;
    }
    return components;
}

enum pw_time_class pw_time_class_of(const GArray *regions, const struct pw_job_phase *phase)
{
    if (phase->region >= 0 &&
        strcmp(PW_ROW(struct pw_job_region, regions, phase->region)->name, PW_PAUSED_NAME) == 0)
        return PW_PAUSING;
    if (!*phase->call)
        return PW_COMPUTING;
    if (pw_is_gpu_wait(phase->call))
        return PW_WAITING_FOR_GPU;
    if (g_str_has_prefix(phase->call, "MPI_File_"))
        return PW_FILE_ACCESS;
    if (g_str_has_prefix(phase->call, "MPI_Init") || strcmp(phase->call, "MPI_Session_init") == 0)
        return PW_STARTING_MPI;
    return g_str_has_suffix(phase->call, "inalize") ? PW_ENDING_MPI : PW_COMMUNICATING;
}

struct pw_time_split pw_time_split_of(const struct pw_job *job, const struct pw_job_rank *rank)
{
    struct pw_time_split split = {0};
    for (int i = 0; i < (rank ? rank->phase_count : (int)job->phases->len); i++) {
        const struct pw_job_phase *phase =
            rank ? pw_rank_phase(job, rank, i) : PW_ROW(struct pw_job_phase, job->phases, i);
        enum pw_time_class time_class = pw_time_class_of(job->regions, phase);
        split.seconds[time_class] += phase->seconds;
        split.joules[time_class] += phase->joules;
        split.mpi_joules += pw_is_mpi_call(phase->call) ? phase->joules : 0;
    }
    return split;
}

/* Counts that are only estimated and that disagree are no evidence of one loop. */
static bool is_loop_in_doubt(const GArray *ranks, const struct pw_loop_total *sum)
{
    PW_EACH (const struct pw_job_rank, rank, ranks)
        if (rank->iterations > 0 && (double)rank->iterations < 0.9 * (double)sum->iterations)
            return !sum->is_exact;
    return false;
}

struct pw_loop_total pw_loop_total_of(const GArray *ranks)
{
    struct pw_loop_total sum = {.call = ""};
    double noise = 0;
    PW_EACH (const struct pw_job_rank, rank, ranks) {
        sum.rank_count += rank->iterations > 0;
        if (rank->iterations > sum.iterations) {
            sum.iterations = rank->iterations;
            sum.call = rank->loop_call;
            sum.is_exact = rank->iterations_exact;
        }
        sum.setup_joules += rank->setup_joules;
        sum.loop_joules += rank->loop_joules;
        sum.teardown_joules += rank->teardown_joules;
        sum.joules_per_iteration += rank->joules_per_iteration;
        sum.drift += rank->drift * rank->joules_per_iteration;
        noise += rank->drift_error * rank->joules_per_iteration;
    }
    sum.drift = fabs(sum.drift) > noise && sum.joules_per_iteration > 0
                    ? sum.drift / sum.joules_per_iteration
                    : 0;
    return is_loop_in_doubt(ranks, &sum) ? (struct pw_loop_total){.call = ""} : sum;
}
