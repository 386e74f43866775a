#include "recorder/sockets/time_list.h"

#include <string.h>

void pw_time_slots_grow(struct pw_time_slots *slots, size_t phase)
{
    g_autofree uint32_t *old = slots->by_phase;
    slots->by_phase = g_new0(uint32_t, 2 * (phase + 1));
    if (old)
        memcpy(slots->by_phase, old, slots->count * sizeof *old);
    slots->count = 2 * (phase + 1);
}

void pw_time_list_join(struct pw_time_list *list, uint32_t first, struct pw_time_slots *slots)
{
    uint32_t count = list->count;
    list->count = first;
    for (uint32_t i = first; i < count; i++)
        pw_time_list_put(list, first, slots, list->entries[i]);
    pw_time_list_drop_empty(list, first);
}
