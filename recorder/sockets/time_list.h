/* time_list.h - a list of times for a sample's inner loop, where a GArray would cost a call and a
 * cache miss for each entry. Starts as zero. */
#pragma once

#include "format/record/series.h"

/* Makes room in an array that is kept as a pointer and a capacity. */
#define PW_RESERVE(array, capacity, needed)                              \
    do {                                                                 \
        if (G_UNLIKELY((needed) > (capacity))) {                         \
            (capacity) = (needed) + (needed) / 2;                        \
            (array) = g_realloc_n((array), (capacity), sizeof *(array)); \
        }                                                                \
    } while (0)

struct pw_time_list {
    struct pw_time *entries;
    uint32_t count, capacity;
};

/* Where each phase was last put. It needs no clearing, so one serves many lists. Starts as zero. */
struct pw_time_slots {
    uint32_t *by_phase;
    size_t count;
};

void pw_time_slots_grow(struct pw_time_slots *slots, size_t phase);

static inline void pw_time_list_add(struct pw_time_list *list, int32_t rank_index, int32_t phase,
                                    float seconds)
{
    PW_RESERVE(list->entries, list->capacity, list->count + 1);
    list->entries[list->count++] = (struct pw_time){rank_index, phase, seconds};
}

/* Adds to the entry of that phase from `first` on, or makes one. Those entries must be of one rank,
 * and name real phases, and the slots must have served no other list since the first was put. */
static inline void pw_time_list_put(struct pw_time_list *list, uint32_t first,
                                    struct pw_time_slots *slots, struct pw_time time)
{
    if (G_UNLIKELY((size_t)time.phase >= slots->count))
        pw_time_slots_grow(slots, (size_t)time.phase);
    uint32_t *slot = &slots->by_phase[time.phase];
    if (*slot - first < list->count - first && list->entries[*slot].phase == time.phase) {
        list->entries[*slot].seconds += time.seconds;
    } else {
        *slot = list->count;
        pw_time_list_add(list, time.rank_index, time.phase, time.seconds);
    }
}

/* Drops the entries from `first` on that are not above 0. */
static inline void pw_time_list_drop_empty(struct pw_time_list *list, uint32_t first)
{
    uint32_t kept = first;
    for (uint32_t i = first; i < list->count; i++) {
        list->entries[kept] = list->entries[i];
        kept += list->entries[i].seconds > 0;
    }
    list->count = kept;
}

/* Puts the entries from `first` on again, and drops the empty ones. Takes linear time. */
void pw_time_list_join(struct pw_time_list *list, uint32_t first, struct pw_time_slots *slots);

#define PW_EACH_TIME(time, list, first)                                                   \
    for (const struct pw_time *time = (list)->entries ? (list)->entries + (first) : NULL; \
         time && time < (list)->entries + (list)->count; time++)
