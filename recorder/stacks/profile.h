/* profile.h - counts a rank's samples in its tables, which stay bounded.
 *
 * When a table is full, its rarest rows lose detail: first their callers, then their place within a
 * module. A sample never changes its phase, thread or module. */
#pragma once

#include "format/record/record.h"

enum { PW_MAX_STACK_HITS = 16384, PW_MAX_THREAD_HITS = 8192, PW_MAX_CALLERS = 16384 };
enum { PW_MAX_EVENT_HITS = 16384 };

struct pw_profile;

struct pw_profile *pw_profile_create(struct pw_rank *rank);
void pw_profile_destroy(struct pw_profile *profile);

/* The rank's address for a place in a segment, which is told from others by where it is stored. */
int32_t pw_profile_address(struct pw_profile *profile, const struct pw_segment *segment,
                           int32_t distance);

/* The thread's row, which is added if need be. Its name is then NULL, for the caller to set. */
int32_t pw_profile_thread(struct pw_profile *profile, int32_t tid);

/* stack holds the sampled address and then its callers, at most PW_MAX_STACK_DEPTH in all. */
void pw_profile_add(struct pw_profile *profile, int32_t phase, int32_t thread, bool in_call,
                    const int32_t *stack, size_t depth);

/* event is as in struct pw_hit. */
void pw_profile_add_event(struct pw_profile *profile, int32_t event, int32_t address);
