/* diagnosis.h - what pwrwrap-doctor finds on one node. Its texts last as long as the process. */
#pragma once

#include "common/rows.h"
#include "format/live/link.h"
#include "sensors/counters/events.h"
#include "sensors/polling/meter_set.h"

/* docs/reference/doctor.md lists the statuses. */
struct pw_check {
    const char *name, *status, *detail;
    const char *remedy, *command;         /* each may be NULL or empty */
    const struct pw_source_state *source; /* NULL for a check */
};

/* A meter under load. */
struct pw_meter_check {
    const struct pw_meter *meter;
    const char *status;
    double joules, watts;
};

struct pw_diagnosis {
    struct pw_launch launch;
    int root_fd;
    struct pw_platform platform;
    struct pw_event_list events;
    const char *energy_kind, *verdict;
    bool trustworthy;         /* all CPUs are metered, and all that is in the total counts */
    GArray *sources, *checks; /* struct pw_check */
    GArray *meter_checks;
};

/* Each adds its checks. The first runs the load. */
void pw_examine_sensors(struct pw_diagnosis *diagnosis);
void pw_examine_software(struct pw_diagnosis *diagnosis);
void pw_examine_machine(struct pw_diagnosis *diagnosis);

#define PW_ADD_CHECK(diagnosis, ...) PW_APPEND((diagnosis)->checks, struct pw_check, __VA_ARGS__)

/* Libraries are loaded in a child, which this hidden option makes print the version of one. */
#define PW_PROBE_OPTION "probe-library"
int pw_probe_library(const char *name);

void pw_diagnosis_text(const struct pw_diagnosis *diagnosis, GString *out);
void pw_diagnosis_json(const struct pw_diagnosis *diagnosis, GString *out);
