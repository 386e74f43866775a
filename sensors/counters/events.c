#include "sensors/counters/events.h"

#include "common/file.h"
#include "sensors/counters/pfm.h"
#include "sensors/counters/pmu.h"
#include "sensors/counters/roofline_events.h"
#include "sensors/counters/uncore_plan.h"
#include "sensors/topology/machine.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

/* The kernel's own names need no table of the processor, so the default costs no start-up time. */
static const struct {
    const char *name;
    unsigned config;
} default_events[] = {
    {"cycles", PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-misses", PERF_COUNT_HW_CACHE_MISSES},
};

/* A level's hit rate comes from its misses and either its hits or its accesses. The first pair
 * that this processor has is used: Intel's, AMD's, then the kernel's generic one. */
static const struct cache_pair {
    const char *level, *first_kind, *first, *misses;
} cache_pairs[] = {
    {"l1", "hits", "MEM_LOAD_RETIRED:L1_HIT", "MEM_LOAD_RETIRED:L1_MISS"},
    {"l1", "hits", "MEM_LOAD_UOPS_RETIRED:L1_HIT", "MEM_LOAD_UOPS_RETIRED:L1_MISS"},
    {"l1", "accesses", "perf::L1-DCACHE-LOADS", "perf::L1-DCACHE-LOAD-MISSES"},
    {"l2", "hits", "MEM_LOAD_RETIRED:L2_HIT", "MEM_LOAD_RETIRED:L2_MISS"},
    {"l2", "hits", "MEM_LOAD_UOPS_RETIRED:L2_HIT", "MEM_LOAD_UOPS_RETIRED:L2_MISS"},
    {"l2", "hits",
     "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:"
     "LS_RD_BLK_L_HIT_S:LS_RD_BLK_X",
     "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C"},
    {"l2", "accesses", "L2D_CACHE", "L2D_CACHE_REFILL"},
    {"l3", "hits", "MEM_LOAD_RETIRED:L3_HIT", "MEM_LOAD_RETIRED:L3_MISS"},
    {"l3", "hits", "MEM_LOAD_UOPS_RETIRED:L3_HIT", "MEM_LOAD_UOPS_RETIRED:L3_MISS"},
    {"l3", "accesses", "perf::LLC-LOADS", "perf::LLC-LOAD-MISSES"},
};

static bool is_listed(const struct pw_event_list *list, const char *name)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcasecmp(list->events[i].name, name) == 0)
            return true;
    return false;
}

static int append(struct pw_event_list *list, const struct pw_event_choice *event,
                  struct pw_error *error)
{
    if (is_listed(list, event->name))
        return 0;
    if (list->count == PW_MAX_EVENTS)
        return pw_fail(error, 0, "--events: more than %d events", PW_MAX_EVENTS);
    list->events[list->count++] = *event;
    return 0;
}

static int add_default(struct pw_event_list *list, size_t index, int group, bool asked_for,
                       struct pw_error *error)
{
    struct pw_event_choice event = {.group = group, .asked_for = asked_for};
    snprintf(event.name, sizeof event.name, "%s", default_events[index].name);
    event.attr.type = PERF_TYPE_HARDWARE;
    event.attr.config = default_events[index].config;
    event.attr.exclude_kernel = event.attr.exclude_hv = 1;
    return append(list, &event, error);
}

static int add_defaults(struct pw_event_list *list, bool asked_for, struct pw_error *error)
{
    int group = (int)list->count;
    for (size_t i = 0; i < sizeof default_events / sizeof *default_events; i++)
        if (add_default(list, i, group, asked_for, error) < 0)
            return -1;
    return 0;
}

static int add_cache_level(struct pw_event_list *list, const char *level, struct pw_error *error)
{
    struct pw_event_choice first = {.group = (int)list->count, .asked_for = true}, misses = first;
    const char *first_kind = NULL;
    for (size_t i = 0; !first_kind && i < sizeof cache_pairs / sizeof *cache_pairs; i++) {
        const struct cache_pair *pair = &cache_pairs[i];
        if (strcmp(pair->level, level) == 0 && !pw_pfm_encode(pair->first, &first.attr) &&
            !pw_pfm_encode(pair->misses, &misses.attr))
            first_kind = pair->first_kind;
    }
    if (!first_kind) {
        snprintf(first.reason, sizeof first.reason, "%s", pw_pfm_why_none());
        memcpy(misses.reason, first.reason, sizeof misses.reason);
    }
    snprintf(first.name, sizeof first.name, "%s-%s", level, first_kind ? first_kind : "hits");
    snprintf(misses.name, sizeof misses.name, "%s-misses", level);
    return append(list, &first, error) < 0 ? -1 : append(list, &misses, error);
}

/* With the default events, since the clock and the share of stalls follow from cycles. */
static int add_roofline(struct pw_event_list *list, struct pw_error *error)
{
    struct pw_event_choice events[PW_MOST_ROOFLINE_EVENTS];
    if (add_defaults(list, false, error) < 0)
        return -1;
    size_t count = pw_roofline_events(events, (int)list->count);
    for (size_t i = 0; i < count; i++)
        if (append(list, &events[i], error) < 0)
            return -1;
    return 0;
}

static int add_uncore(struct pw_event_list *list, const char *word, struct pw_error *error)
{
    const char *open = strchr(word, '/'), *close = open ? strchr(open + 1, '/') : NULL;
    if (open && (open == word || !close || close == open + 1 || close[1]))
        return pw_fail(error, 0, "--events: '%s' is not of the form UNIT/TERMS/", word);
    for (size_t i = 0; i < list->uncore_count; i++)
        if (strcasecmp(list->uncore[i], word) == 0)
            return 0;
    if (list->uncore_count == PW_MAX_UNCORE_EVENTS)
        return pw_fail(error, 0, "--events: more than %d uncore events", PW_MAX_UNCORE_EVENTS);
    snprintf(list->uncore[list->uncore_count++], sizeof *list->uncore, "%s", word);
    return 0;
}

static int add_named(struct pw_event_list *list, const char *name, struct pw_error *error)
{
    struct pw_event_choice event = {.group = (int)list->count, .asked_for = true};
    for (size_t i = 0; i < sizeof default_events / sizeof *default_events; i++)
        if (strcasecmp(name, default_events[i].name) == 0)
            return add_default(list, i, event.group, true, error);
    if (strlen(name) >= sizeof event.name)
        return pw_fail(error, 0, "--events: a name is longer than %zu bytes",
                       sizeof event.name - 1);
    if (pw_is_uncore_word(name))
        return add_uncore(list, name, error);
    const char *why_not = pw_pfm_encode(name, &event.attr);
    if (why_not)
        return pw_fail(error, 0, "--events: unknown event '%s': %s", name, why_not);
    snprintf(event.name, sizeof event.name, "%s", name);
    return append(list, &event, error);
}

static int add_word(struct pw_event_list *list, const char *word, struct pw_error *error)
{
    if (!*word || strcasecmp(word, "none") == 0)
        return 0;
    if (strcasecmp(word, "default") == 0)
        return add_defaults(list, true, error);
    if (strcasecmp(word, "roofline") == 0)
        return add_roofline(list, error);
    if (strcasecmp(word, "bandwidth") == 0)
        return add_uncore(list, PW_DRAM_READ, error) < 0 ? -1
                                                         : add_uncore(list, PW_DRAM_WRITE, error);
    if (strcasecmp(word, "cache") != 0)
        return add_named(list, word, error);
    if (add_cache_level(list, "l1", error) < 0 || add_cache_level(list, "l2", error) < 0)
        return -1;
    return add_cache_level(list, "l3", error);
}

/* Between slashes, commas and spaces are part of the word. */
static char *next_word(char **rest)
{
    char *word = *rest, *at = word;
    if (!word)
        return NULL;
    for (bool is_inside = false; *at && (is_inside || !strchr(", \t\r\n", *at)); at++)
        is_inside ^= *at == '/';
    *rest = *at ? at + 1 : NULL;
    *at = '\0';
    return word;
}

static void find_core_types(struct pw_event_list *list)
{
    static const char *const units[PW_MAX_CORE_KINDS] = {"cpu_core", "cpu_atom", "cpu_lowpower"};
    int root_fd = pw_open_sysroot(NULL);
    uint64_t type;
    list->core_type_count = 0;
    for (size_t i = 0; root_fd >= 0 && i < PW_MAX_CORE_KINDS; i++)
        if (pw_read_u64f(root_fd, &type, PW_PMU_FOLDER "/%s/type", units[i]) == 0)
            list->core_types[list->core_type_count++] = (uint32_t)type;
    if (root_fd >= 0)
        close(root_fd);
}

int pw_choose_events(const char *text, struct pw_event_list *list, struct pw_error *error)
{
    char copy[1024], *rest = copy;
    list->count = list->uncore_count = 0;
    find_core_types(list);
    if (!*text)
        return add_defaults(list, false, error);
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return pw_fail(error, 0, "--events: the list is longer than %zu bytes", sizeof copy - 1);
    for (char *word; (word = next_word(&rest));)
        if (add_word(list, word, error) < 0)
            return -1;
    return 0;
}
