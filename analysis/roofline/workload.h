/* workload.h - a job as one kind of device has seen it: what its clock would stretch, and what
 * would draw less. docs/design/clock-prediction.md gives the reasons. */
#pragma once

#include "format/job/job.h"

/* How far memory sets the pace, which a slower clock does not change. Both are from 0 to 1. */
struct pw_memory_pace {
    double queueing; /* how far its bandwidth does, and hides the cores' own time */
    double off_core; /* the share of that own time in which they wait for it */
};

/* The two ends are those of a 95% range, and say how much a slower clock stretches the time. */
enum pw_side { PW_EXPECTED, PW_LEAST_STRETCH, PW_MOST_STRETCH, PW_SIDES };

/* So many ranks are followed, each of which is the busiest at some clock. */
enum { PW_CRITICAL_RANKS = 4 };

/* A phase over all ranks, or the busy time of all GPUs. */
struct pw_workload_activity {
    double seconds, busy_share; /* the rest is asleep, and stays as long as it is */
    double critical_seconds[PW_CRITICAL_RANKS];
    double dynamic_joules;
    struct pw_memory_pace paces[PW_SIDES];
    double memory_use; /* from 0 to 1 */
    bool is_wait;      /* it lasts until other ranks have done their work */
    bool is_long;      /* or no part of a loop: a power cap gives it a clock of its own */
};

struct pw_workload {
    GArray *activities;
    double seconds, joules;  /* of the job */
    double transfer_seconds; /* of a mean rank: in MPI, and not waiting; NaN if unknown */
    double fixed_joules;     /* what its work takes in other devices, however long it lasts */
    double static_watts;     /* of one device; NaN if its power is not known */
    double leaking_share;    /* of that, which follows the voltage */
    int device_count;
    int lane_count; /* the ranks or GPUs over which seconds are added up */

    double mhz, most_mhz,
        step_mhz;                /* the first is NaN if unknown; the second is what it could be */
    double exponent;             /* of dynamic power over the clock */
    double lowest_voltage_speed; /* below this share of the clock the exponent is 1 */
    double memory_path_share; /* of dynamic energy at full use of memory, that another clock sets */
    double least_working_share; /* of the cycles, even where memory alone sets the pace */
    const char *missing;        /* what a prediction lacks, or NULL */
    bool knows_time;
};

/* False if the job has no such device. The caller frees the activities either way. */
bool pw_cpu_workload_of(const struct pw_job *job, struct pw_workload *workload);
bool pw_gpu_workload_of(const struct pw_job *job, struct pw_workload *workload);

/* The mean clock of the job's busy CPUs, and of its GPUs. NaN if the run does not tell. */
double pw_cpu_mhz_of(const struct pw_job *job);
double pw_gpu_mhz_of(const struct pw_job *job);

/* For cores that use that share of a bandwidth that they could exhaust, and work for at least
 * core_share of the time. They wait for most_off_core of their own time, if that leaves room. */
struct pw_memory_pace pw_memory_pace_of(double memory_use, double core_share, double most_off_core);

/* By how much the activity is longer at that share of the clock. */
double pw_stretch(const struct pw_workload_activity *activity, double speed, enum pw_side side);
