/* sample_events.h - the perf events that --sample-source opens for each rank. */
#pragma once

#include "format/record/code_samples.h"
#include "sensors/counters/events.h"

enum pw_sample_role {
    PW_CLOCK_ROLE, /* its samples stand for time, and the rank cannot be sampled without it */
    PW_PRECISE_ROLE,
    PW_LOAD_ROLE,
    PW_COUNTER_ROLE,
    PW_LEADER_ROLE, /* it takes no samples, but the next event must be in its group */
};

struct pw_sample_event {
    enum pw_sample_role role;
    struct perf_event_attr attr;
    int counter; /* with PW_COUNTER_ROLE: its index among the run's events */
};

/* A switched-off event that threads inherit, and whose samples have PW_SAMPLE_HEAD alone. */
struct perf_event_attr pw_sampling_attr(uint32_t type, uint64_t config, uint64_t period);

int pw_open_event(const struct perf_event_attr *attr, int pid, int cpu, int leader_fd);

/* The recorder handles every sample on a CPU that a rank wants too, so a full node gets fewer. */
double pw_default_sample_hz(long running_ranks);

/* Appends one or two clocks, which together tick hz times a second. Samples with a copy of the
 * stack are large, so only as many carry one as a ring of that size has room for. */
void pw_add_clock_events(GArray *events, double hz, size_t ring_bytes);

/* Those of the counters that have a sampling period. */
void pw_add_counter_events(GArray *events, const struct pw_event_list *counters);
