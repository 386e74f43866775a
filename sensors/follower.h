/* follower.h - a meter that a task keeps reading, so that whoever asks for its total never waits.
 * It lasts as long as the process. */
#ifndef PW_FOLLOWER_H
#define PW_FOLLOWER_H

#include "sensors/background.h"
#include "sensors/sensors.h"

struct pw_follower;

struct pw_answer {
    uint64_t total_uj;
    int64_t good_ns;  /* when that total was read; 0 before the first */
    int64_t heard_ns; /* when the last reading ended, good or not */
    bool failed;      /* the last reading */
    /* Since the last take. Unwatched readings were so far apart that energy could go unseen. */
    bool had_gap, was_unwatched;
};

/* Reads every period_ns, but no faster than the meter updates. NULL if it cannot be started. */
struct pw_follower *pw_follower_create(const struct pw_meter *meter, int64_t period_ns);
struct pw_task *pw_follower_task(struct pw_follower *follower);

struct pw_answer pw_follower_take(struct pw_follower *follower);

/* A take in the terms of pw_meter_read. A reading that is long overdue has failed. */
enum pw_reading pw_follower_read(struct pw_follower *follower, int64_t now_ns, uint64_t *total_uj);

#endif
