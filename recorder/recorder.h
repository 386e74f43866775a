/* recorder.h - sets up the parts of the recorder, and tells them when ranks come and go. */
#pragma once

#include "format/record/folder/run_folder.h"
#include "recorder/kernels/kernel_log.h"
#include "recorder/node/node_log.h"
#include "recorder/relays/gpu_relays.h"
#include "recorder/slurm_energy.h"
#include "recorder/sockets/sampler.h"

struct pw_recorder {
    struct pw_recording recording;
    struct pw_launch launch;
    struct pw_claim claim;
    struct pw_sensors *sensors;
    struct pw_stack_sampler *stacks; /* NULL without --sample-source */
    struct pw_node_log *node_log;
    struct pw_gpu_relays *relays;
    struct pw_kernel_log *kernels; /* NULL without --gpu-kernels */
    struct pw_samplers *samplers;
    struct pw_slurm_energy slurm_energy;
    int live_count; /* of ranks. Nothing is sampled while it is 0 */
    bool has_told_of_unrecorded;
};

/* Sets up from the first rank's request. warnings gets what that rank should print. */
int pw_recorder_start(struct pw_recorder *recorder, const struct pw_join *request,
                      GString *warnings, struct pw_error *error);

/* These take the lock. The first returns NULL on failure. */
struct pw_local_rank *pw_recorder_add_rank(struct pw_recorder *recorder,
                                           const struct pw_join *request,
                                           struct pw_process_handle process,
                                           struct pw_error *error);
void pw_recorder_end_rank(struct pw_recorder *recorder, struct pw_local_rank *local,
                          bool said_goodbye);

/* Brings the record up to date and appends it to the spool. */
int pw_recorder_save(struct pw_recorder *recorder, struct pw_error *error);
