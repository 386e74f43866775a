#include "recorder/ranks/overhead.h"

#include "common/clock.h"

#include <math.h>
#include <string.h>

/* As `make bench` finds them; calls lie halfway between one with bytes and one without. The first
 * two are in seconds. The others are in reads of the clock, whose cost differs most among CPUs. */
static const double UNTIMED_POLL_SECONDS = 6e-9, UNTIMED_CALL_SECONDS = 20e-9;
static const double TIMED_CALL = 3.5, CALL_WITH_HISTORY = 8, REGION = 5;

static bool is_poll(const char *call)
{
    return g_str_has_prefix(call, "MPI_Test") || strcmp(call, "MPI_Iprobe") == 0 ||
           strcmp(call, "MPI_Improbe") == 0;
}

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
    double calls = 0, polls = 0, entries = 0;
    PW_EACH (const struct pw_phase, phase, rank->phases) {
        *(*phase->call ? &calls : &entries) += (double)phase->calls;
        polls += is_poll(phase->call) ? (double)phase->calls : 0;
    }
    double untimed = fmin((double)untimed_calls, calls), untimed_polls = fmin(untimed, polls);
    double reads =
        entries * REGION + (calls - untimed) * (has_histories ? CALL_WITH_HISTORY : TIMED_CALL);
    return untimed_polls * UNTIMED_POLL_SECONDS + (untimed - untimed_polls) * UNTIMED_CALL_SECONDS +
           reads * clock_seconds;
}
