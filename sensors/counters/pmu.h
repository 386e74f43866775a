/* pmu.h - events of the kernel's monitoring units that count for a socket and not for a process,
 * as sysfs describes them. */
#pragma once

#include "common/error.h"

#include <stdbool.h>
#include <stdint.h>

#define PW_PMU_FOLDER "sys/bus/event_source/devices"

struct pw_pmu_event {
    uint32_t type;
    uint64_t config[3];
    double scale; /* 1 unless the kernel gives one */
    char unit[16];
    char cpus[4096]; /* a list: one CPU for each instance of the unit */
};

/* terms are as perf takes them, between commas: the name of one of the unit's events, FIELD=VALUE,
 * or a raw code such as r1134. */
int pw_pmu_encode(int root_fd, const char *pmu, const char *terms, struct pw_pmu_event *event,
                  struct pw_error *error);

/* The same for a core's unit, which has no list of CPUs. */
int pw_pmu_encode_core(int root_fd, const char *pmu, const char *terms, struct pw_pmu_event *event,
                       struct pw_error *error);

/* A descriptor, or -1 with the problem set. */
int pw_pmu_open(const struct pw_pmu_event *event, int cpu, uint64_t read_format, const char *name,
                struct pw_problem *problem);
