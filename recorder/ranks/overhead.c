#include "recorder/ranks/overhead.h"

#include "common/clock.h"

#include <math.h>

/* In reads of the clock, as `make bench` finds them. Untimed calls are mostly polls, which have no
 * bytes. The others lie halfway between a call with bytes and one without. */
static const double UNTIMED_CALL = 0.8, TIMED_CALL = 2.7, CALL_WITH_HISTORY = 8, REGION = 3.7;

double pw_measure_clock_seconds(void)
{
    enum { BATCHES = 5, READS = 256 };
    double least_seconds = INFINITY;
    for (int batch = 0; batch < BATCHES; batch++) {
        int64_t start_ns = pw_now_ns();
        for (int i = 0; i < READS; i++)
            (void)pw_ticks();
        least_seconds = fmin(least_seconds, pw_seconds(pw_now_ns() - start_ns) / READS);
    }
    return least_seconds;
}

double pw_interposer_seconds(const struct pw_rank *rank, uint64_t untimed_calls, bool has_histories,
                             double clock_seconds)
{
    double calls = 0, entries = 0;
    PW_EACH (const struct pw_phase, phase, rank->phases)
        *(*phase->call ? &calls : &entries) += (double)phase->calls;
    double untimed = fmin((double)untimed_calls, calls);
    return clock_seconds * (untimed * UNTIMED_CALL + entries * REGION +
                            (calls - untimed) * (has_histories ? CALL_WITH_HISTORY : TIMED_CALL));
}
