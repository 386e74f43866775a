/* job.h - a merged run, as job.h5 stores it and reports show it. docs/reference/files.md explains
 * each field.
 *
 * Tables refer to each other by row, and -1 means none. Each `_error` is half of a 95% interval. */
#pragma once

#include "format/job/job_functions.h"
#include "format/job/job_kernels.h"
#include "format/job/job_sites.h"
#include "format/job/job_waits.h"
#include "format/record/record.h"

#define PW_JOB_FORMAT "pwrwrap job"

struct pw_job_node {
    const char *name, *cpu_model, *governor;
    double seconds, joules, idle_joules, other_joules, recorder_cpu_seconds;
    int32_t socket_count, cpu_count;
    int64_t started_unix_ns;
    double sampler_cpu_seconds; /* a part of the recorder's */
    int32_t core_count;         /* 0 if unknown */
    int32_t held_cpu_count;     /* by the batch job; 0 if unknown */
    const char *cpu_id;
    int32_t is_virtual;
    int64_t memory_bytes;
    double load, mhz; /* means; see estimate.h */
};

struct pw_job_source {
    const char *node, *name;
    int32_t used;
    const char *reason, *remedy;
};

struct pw_job_domain {
    const char *node, *name, *kind, *source;
    double joules;
    int32_t in_total;
    double lost_seconds;
    const char *model; /* empty unless it is in the total */
    int32_t intervals;
    double explained, misfit, static_watts;
    int32_t integrated; /* from readings of power */
    int32_t shared;     /* a GPU that several ranks, or others too, have used */
    int32_t rank_count; /* that were given some of it; 0 for a GPU that the job left alone */
    double idle_joules, limit_watts, share_at_limit;
    double held_out_error; /* of predicting intervals left out of the fit, as a share; 0 for none */

    /* What the run has shown of a GPU's meter; 0 if nothing. */
    double update_seconds, lag_seconds;
    double seen_share; /* of the time, which it looks at */

    double joules_error; /* of what is estimated in it */
    const char *basis;   /* of an estimate; else empty */
};

/* What one kind of domain drew on all nodes in a stretch of time. Only domains in the total count.
 * All kinds have the same stretches, and the rows are in order of time. */
struct pw_job_power {
    const char *kind;
    double start_seconds, seconds, joules;
};

enum { PW_IDLE_PHASE = -1, PW_OTHERS_PHASE = -2 }; /* idle hardware, and other processes */

/* The same for one of the largest phases, in the stretches in which it drew anything. */
struct pw_job_phase_power {
    int32_t phase; /* a row of the job's phases, or one of those two */
    double start_seconds, seconds, joules;
};

/* A level that was watched on one node, such as a frequency or a temperature. */
struct pw_job_gauge {
    const char *node, *name, *kind, *unit;
    double mean, lowest, highest; /* of its readings */
    double limit;                 /* the most that the hardware allows; 0 if unknown */
    double seconds;               /* for which it has readings */
};

/* The mean of a kind of gauge during a phase. */
struct pw_job_level {
    const char *kind, *unit;
    double mean, seconds;
};

/* Its figures include the regions inside it, on all ranks. */
struct pw_job_region {
    const char *name;
    int32_t parent;
    int64_t calls;
    double seconds, joules, joules_error;
};

/* One phase, either of one rank or of all together. */
struct pw_job_phase {
    int32_t rank, region;
    const char *call;
    int64_t calls;
    double seconds, joules, joules_error, unseparated_joules;
    double package_joules, dram_joules;
    int32_t first_count, count_count;
    double gpu_joules, rest_joules; /* the rest is what a node's meter has beyond its parts */
    int32_t first_level, level_count;
    double gpu_idle_seconds, gpu_idle_joules; /* while its GPUs ran nothing; needs --gpu-kernels */
    double cpu_seconds; /* 0 in all phases of a file that is older than this */
};

struct pw_job_count {
    int32_t event;
    double count;
};

struct pw_job_rank {
    int32_t rank;
    const char *node, *binding;
    int32_t complete;
    double seconds, joules, joules_error;
    int32_t first_phase, phase_count;
    int64_t iterations; /* 0 if it has no loop; the rest is then 0 too */
    int32_t iterations_exact;
    double setup_seconds, loop_seconds, teardown_seconds;
    double setup_joules, loop_joules, teardown_joules;
    double joules_per_iteration, drift;
    int32_t first_stretch, stretch_count;
    double cpu_seconds;
    double interposer_seconds; /* what timing its calls and regions has cost; an estimate */
    int32_t thread_count;      /* 0 if unknown */
    const char *loop_call;     /* that marks an iteration */
    double drift_error;        /* a drift within this is stored as 0 */
};

/* A run of iterations, which ends where the next begins. */
struct pw_job_stretch {
    int64_t first_iteration;
    double joules_per_iteration;
};

/* What all ranks have declared in a region, without the regions inside it. */
struct pw_job_work {
    int32_t region;
    const char *unit;
    double amount;
};

struct pw_job {
    const char *id, *run_id, *command, *started, *launcher, *mpi_library, *pwrwrap_version;
    const char *energy_kind, *model;
    const char *requested_model, *inputs; /* these tell whether a merge would give the same */
    int32_t rank_count, node_count, complete, mpi_seen;
    double seconds, joules;
    double rank_joules, rank_joules_error, mpi_joules, mpi_joules_error;
    double idle_joules, idle_joules_error, other_joules, other_joules_error;
    GArray *tags, *warnings, *nodes, *sources, *domains, *events, *regions;
    GArray *phases, *ranks, *rank_phases, *counts, *stretches;
    GArray *power, *gauges, *levels;
    double external_joules; /* a total from elsewhere, such as Slurm's; 0 for none */
    double external_scale;  /* by which estimates were scaled to it; 0 if they were not */

    double sample_hz; /* 0 without --sample-source; the rest is then empty */
    int64_t samples, lost_samples;
    GArray *modules, *places, *functions, *phase_functions, *rank_functions;
    GArray *lines, *frames, *threads;

    int32_t model_version; /* 0 if the file is older than that number */
    GArray *kernels, *region_kernels, *rank_kernels;

    struct pw_owner owner;
    const char *program;
    int32_t has_exit_status, exit_status;
    const char *external_source; /* of external_joules: "slurm", "user", or empty */

    GArray *instructions, *function_counts;
    int64_t stacks;                            /* the samples that were unwound */
    const char *precise_kind, *precise_reason; /* as in struct pw_rank */
    const char *build_id, *loaded_modules, *omp_num_threads;

    GArray *sites, *site_places, *rank_sites, *site_sizes, *rank_matrix, *node_matrix;
    GArray *partners; /* only in a node's result */

    GArray *phase_power;
    GArray *work;

    /* Not stored: what the user has given to a report. */
    const struct pw_ceilings *ceilings; /* NULL without --ceilings */
    const double *slowdown_percent;     /* NULL for the default */

    struct pw_job_waits waits;

    /* Not stored. Under --rank: the job that this is a part of, and its ranks as "0-3,8". */
    const struct pw_job *whole;
    const char *selection;
};

static inline const struct pw_job *pw_whole_job(const struct pw_job *job)
{
    return job->whole ? job->whole : job;
}

extern const struct pw_schema pw_job_schema;

struct pw_job *pw_job_create(void);
void pw_job_destroy(struct pw_job *job);
typedef struct pw_job pw_job;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_job, pw_job_destroy)

/* Replaces bytes that are not UTF-8, in all its text. */
void pw_job_make_text_valid(struct pw_job *job);

int pw_job_write(const struct pw_job *job, const char *path, struct pw_error *error);

/* The error does not name the file. */
struct pw_job *pw_job_read(const char *path, struct pw_error *error);

static inline bool pw_is_separated(const struct pw_job_phase *phase)
{
    return phase->unseparated_joules <= phase->joules / 2;
}
