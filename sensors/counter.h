/* counter.h - turns the readings of a wrapping energy counter into a total that only rises. */
#ifndef PW_COUNTER_H
#define PW_COUNTER_H

#include "sensors/sensor.h"

/* Set the first three members from the first reading. */
struct pw_counter {
    uint64_t range_uj; /* 0 if unknown */
    uint64_t last_uj;
    int64_t moved_ns;
    uint64_t total_uj;
};

/* Call it more often than the counter wraps. A step that no package could draw, as after a reset,
 * is a gap: it adds nothing, and counting goes on from the new reading. */
enum pw_reading pw_counter_advance(struct pw_counter *counter, uint64_t reading_uj, int64_t now_ns);

#endif
