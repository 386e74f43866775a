/* job_processes.h - finds all processes of a job on this node, and gives them to one rank.
 *
 * They are the tasks that Slurm has started, and their descendants. That needs no cgroups. */
#pragma once

#include "recorder/ranks/local_rank.h"
#include "slurm/allocation_link.h"

struct pw_job_processes {
    struct pw_local_rank *local;
    GArray *tasks;      /* of pid_t: those that run */
    GHashTable *steps;  /* the CPU time that each has reaped so far, by its slurmstepd */
    int64_t reaped_ns;  /* their sum */
    int64_t busiest_ns; /* the CPU time of the process that names the rank's program */
};

void pw_job_processes_init(struct pw_job_processes *job, struct pw_local_rank *local);
void pw_job_processes_note(struct pw_job_processes *job,
                           const struct pw_allocation_message *message);

/* Brings the rank's processes, CPU time and program up to date. Takes the recorder's lock. */
void pw_job_processes_scan(struct pw_job_processes *job);
