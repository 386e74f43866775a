/* slurm_energy.h - asks Slurm's accounting for the energy of a run that has no meter.
 *
 * sstat polls every node of a step, so one node of the run calls it: once at the end, and once at
 * the start unless the step has only just begun. */
#pragma once

#include "format/record/folder/run_folder.h"
#include "format/record/folder/slurm_reading.h"

struct pw_slurm_energy {
    const char *dir; /* NULL if Slurm is not to be asked */
    struct pw_slurm_reading reading;
};

/* Before the first rank starts. It may add a warning to the record. */
void pw_slurm_energy_start(struct pw_slurm_energy *energy, struct pw_record *record,
                           const struct pw_launch *launch, const struct pw_claim *claim,
                           int root_fd);

/* For each rank that ends. If it has said goodbye, it is waiting for this to return. */
void pw_slurm_energy_end_rank(struct pw_slurm_energy *energy, bool is_waiting, bool is_last);
