/* batch_job.h - what accounting needs to know of a launch: its batch job, program and status. */
#pragma once

#include "format/live/link.h"
#include "format/record/record.h"

#define PW_ALLOCATION_LAUNCHER "slurm"

/* Fills in the run's owner, and the CPUs that the job holds on this node. */
void pw_describe_batch_job(struct pw_record *record, const struct pw_launch *launch);

/* The program that a process runs, as in owner.h. */
const char *pw_program_of_process(pid_t pid);

/* Stores how a rank has ended, from a status as wait gives it. */
void pw_note_wait_status(struct pw_rank *rank, int status);
