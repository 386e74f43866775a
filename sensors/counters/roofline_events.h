/* roofline_events.h - the events that count a process's flops, its bytes from memory, and its
 * stalls for them. */
#pragma once

#include "sensors/counters/event_choice.h"

#include <stddef.h>

enum { PW_MOST_ROOFLINE_EVENTS = 9 };

/* Those of this processor, each in a group of its own from first_group on. Returns how many. Where
 * it has none for flops or for bytes, one stands there with the reason. */
size_t pw_roofline_events(struct pw_event_choice events[PW_MOST_ROOFLINE_EVENTS], int first_group);
