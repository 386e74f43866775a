/* census.h - follows processes in /proc from one scan to the next: their CPU time, the sockets that
 * their threads ran on, and their counters. */
#ifndef PW_MONITOR_CENSUS_H
#define PW_MONITOR_CENSUS_H

#include "tools/monitor/cpus.h"
#include "tools/monitor/split.h"

#include <sys/types.h>

/* What /proc/PID/stat says of a process or a thread. */
struct pw_times {
    uint64_t start_ticks, user_ticks, system_ticks;
    int cpu;
    bool is_running;
    unsigned scan; /* the last that saw it */
};

struct pw_resident {
    int pid;
    char name[64];
    uid_t uid;
    bool is_new;            /* to the census, even if its pid is not */
    struct pw_payer *payer; /* the caller's to set */
    struct pw_times times;
    double user_seconds, system_seconds; /* since the scan before */
    GHashTable *threads;
    int busy_cpu; /* where one of its threads was last seen at work */
};

struct pw_census;

/* why_uncounted says why counters were asked for in vain, or is set to NULL. */
struct pw_census *pw_census_create(const struct pw_cpus *cpus, bool with_counters,
                                   const char **why_uncounted);

/* A scan visits processes, takes their claims, and ends by forgetting those that it did not visit.
 * A visit gives NULL if the process is gone, or this scan has had it already. */
struct pw_resident *pw_census_visit(struct pw_census *census, int pid);
void pw_census_claim(struct pw_census *census, struct pw_resident *resident, GArray *claims);
void pw_census_end_scan(struct pw_census *census);

/* NULL if it is unknown. */
struct pw_payer *pw_census_payer(const struct pw_census *census, int pid);

/* Interned; the number if it has no name. */
const char *pw_user_name(uid_t uid);

#endif
