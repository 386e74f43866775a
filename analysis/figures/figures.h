/* figures.h - what every kind of report derives from a job's phases and ranks. */
#pragma once

#include "analysis/figures/sorting.h"
#include "format/job/job.h"

enum { PW_CACHE_LEVELS = 3 };

/* The names of a region and those around it, outermost first. The caller frees the array. */
GPtrArray *pw_region_path(const GArray *regions, int region);

/* The same as "outer > inner". The caller frees it. */
char *pw_region_path_text(const GArray *regions, int region);

/* The phase's count of an event; NaN if there is none. */
double pw_count_of(const struct pw_job *job, const struct pw_job_phase *phase, const char *event);

/* NaN without the counters that they need. level starts at 1. */
double pw_instructions_per_cycle(const struct pw_job *job, const struct pw_job_phase *phase);
double pw_cache_hit_rate(const struct pw_job *job, const struct pw_job_phase *phase, int level);

/* The phase's mean of a kind of gauge; NaN if there is none. */
double pw_level_of(const GArray *levels, const struct pw_job_phase *phase, const char *kind);

/* A level of each kind that any phase has (struct pw_job_level). The caller frees the array. */
GArray *pw_level_kinds(const GArray *levels);

/* Components: the kinds of domain among which a phase's energy is divided. */
enum pw_component {
    PW_PACKAGE_COMPONENT,
    PW_DRAM_COMPONENT,
    PW_GPU_COMPONENT,
    PW_REST_COMPONENT,
    PW_COMPONENT_COUNT
};
extern const char *const pw_component_names[PW_COMPONENT_COUNT];
double pw_component_joules(const struct pw_job_phase *phase, enum pw_component component);

/* Bit 1 << component is set for those that the job has a figure for. */
unsigned pw_components_of(const struct pw_job *job);

/* What a rank is doing in a phase. */
enum pw_time_class {
    PW_COMPUTING,
    PW_WAITING_FOR_GPU,
    PW_COMMUNICATING,
    PW_FILE_ACCESS, /* through MPI */
    PW_STARTING_MPI,
    PW_ENDING_MPI,
    PW_PAUSING,
    PW_TIME_CLASS_COUNT
};

enum pw_time_class pw_time_class_of(const GArray *regions, const struct pw_job_phase *phase);

struct pw_time_split {
    double seconds[PW_TIME_CLASS_COUNT], joules[PW_TIME_CLASS_COUNT];
    double mpi_joules; /* in any MPI call, also during a pause */
};

/* Of one rank, or with NULL of all. */
struct pw_time_split pw_time_split_of(const struct pw_job *job, const struct pw_job_rank *rank);

/* A rank that waits for its GPU is at work there. */
static inline double pw_seconds_at_work(const struct pw_time_split *split)
{
    return split->seconds[PW_COMPUTING] + split->seconds[PW_WAITING_FOR_GPU] +
           split->seconds[PW_FILE_ACCESS];
}

static inline double pw_work_seconds(const struct pw_job_thread *thread)
{
    return MAX(thread->seconds - thread->mpi_seconds - thread->spin_seconds, 0);
}

static inline const struct pw_job_phase *pw_rank_phase(const struct pw_job *job,
                                                       const struct pw_job_rank *rank, int index)
{
    return PW_ROW(struct pw_job_phase, job->rank_phases, rank->first_phase + index);
}

/* The main loops of the ranks that have one, added up. iterations is that of the longest. */
struct pw_loop_total {
    int rank_count;
    int64_t iterations;
    double setup_joules, loop_joules, teardown_joules, joules_per_iteration;
    double drift;     /* 0 unless it exceeds its noise */
    const char *call; /* that marks the longest; may be empty */
    bool is_exact;
};

struct pw_loop_total pw_loop_total_of(const GArray *ranks);
