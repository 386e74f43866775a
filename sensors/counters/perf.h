/* perf.h - counts chosen events for one process and all that it starts. One thread at a time. */
#pragma once

#include "sensors/counters/events.h"

#include <stdint.h>
#include <sys/types.h>

/* One event's count, scaled up for the time that it had to share the hardware. */
struct pw_scaled_count {
    double total;
    bool behind; /* it did not run since the last reading: that stretch is missing, not zero */
    uint64_t value, enabled_ns, running_ns; /* as of the last reading in which it ran */
};

void pw_scale_count(struct pw_scaled_count *count, uint64_t value, uint64_t enabled_ns,
                    uint64_t running_ns);

struct pw_perf_event {
    int fd;     /* -1 if it could not be opened */
    int errnum; /* and why */
    int leader; /* the index of its group's first open event */
    struct pw_scaled_count count;
    unsigned weight;                      /* by which its count is multiplied */
    int other_fds[PW_MAX_CORE_KINDS - 1]; /* for a hybrid processor's other kinds of core, or -1 */
};

struct pw_perf {
    struct pw_perf_event events[PW_MAX_EVENTS];
    size_t count;
};

/* Events that fail are marked, and the rest go on. */
void pw_perf_open(struct pw_perf *perf, const struct pw_event_list *list, pid_t pid);
/* The same for one thread alone. */
void pw_perf_open_thread(struct pw_perf *perf, const struct pw_event_list *list, pid_t tid);
void pw_perf_read(struct pw_perf *perf);
void pw_perf_close(struct pw_perf *perf);

/* Why perf_event_open failed, in a user's terms. */
const char *pw_perf_explain(int errnum);
