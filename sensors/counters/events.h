/* events.h - which performance counters to record, and their encodings from libpfm4. */
#pragma once

#include "common/error.h"
#include "sensors/counters/event_choice.h"

#include <stdint.h>

enum { PW_MAX_EVENTS = 16, PW_MAX_UNCORE_EVENTS = 8, PW_MAX_CORE_KINDS = 3 };

struct pw_event_list {
    struct pw_event_choice events[PW_MAX_EVENTS];
    size_t count;
    char uncore[PW_MAX_UNCORE_EVENTS][128]; /* these belong to no process: see uncore.h */
    size_t uncore_count;
    /* A hybrid processor has a unit for each kind of core, and an event counts in only one. */
    uint32_t core_types[PW_MAX_CORE_KINDS];
    size_t core_type_count; /* 0 unless it is one */
};

/* text holds event names and the presets "default", "cache", "roofline", "bandwidth" and "none",
 * between commas or spaces. An uncore event may also be UNIT/TERMS/, as for perf. Empty means
 * "default". Fails on an unknown name. */
int pw_choose_events(const char *text, struct pw_event_list *list, struct pw_error *error);
