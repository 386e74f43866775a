/* slurm_reading.h - what Slurm's accounting showed at the start or at the end of a run, as a small
 * file in the run's folder. docs/reference/files.md has the format. */
#pragma once

#include "common/rows.h"

#include <stdbool.h>
#include <stdint.h>

#define PW_SLURM_START_FILE "slurm-start.txt"
#define PW_SLURM_END_FILE "slurm-end.txt"

/* The columns of each row, for sstat and sacct. */
#define PW_SLURM_COLUMNS "JobID,NodeList,ConsumedEnergyRaw"

struct pw_slurm_step {
    const char *id, *node_list;
    double joules, seconds; /* the latter only from sacct */
};

struct pw_slurm_reading {
    int64_t unix_ns;         /* 0 at the start if Slurm was not asked, as the step had just begun */
    const char *step;        /* that the run is, such as "12.0"; empty under another launcher */
    const char *energy_type; /* Slurm's plugin */
    bool is_exclusive;       /* by Slurm's word, and not only by the CPUs that the job holds */
    GArray *steps;
};

/* The file's text, for the caller to free. `rows` is sstat's output, and may be NULL. */
char *pw_slurm_reading_text(const struct pw_slurm_reading *reading, const char *rows);

/* False if the file is not there, or not whole. Otherwise the caller frees the steps. */
bool pw_slurm_reading_load(const char *dir, const char *name, struct pw_slurm_reading *reading);

/* The rows of sstat or sacct that have an energy. */
GArray *pw_slurm_steps_of(const char *rows);
