#include "sensors/counter.h"

#include "common/clock.h"

/* Several times what any package draws, for a second longer than the step took. */
static const double ABSURD_WATTS = 5000, SLACK_SECONDS = 1;

static bool is_plausible(const struct pw_counter *counter, uint64_t step_uj, int64_t now_ns)
{
    double seconds = pw_seconds(now_ns - counter->moved_ns) + SLACK_SECONDS;
    return (double)step_uj * 1e-6 <= ABSURD_WATTS * seconds;
}

enum pw_reading pw_counter_advance(struct pw_counter *counter, uint64_t reading_uj, int64_t now_ns)
{
    if (reading_uj == counter->last_uj)
        return PW_READ_OK;
    bool dropped = reading_uj < counter->last_uj;
    uint64_t step_uj = reading_uj - counter->last_uj + (dropped ? counter->range_uj : 0);
    bool sound = (!dropped || counter->range_uj >= counter->last_uj) &&
                 is_plausible(counter, step_uj, now_ns);
    counter->total_uj += sound ? step_uj : 0;
    counter->last_uj = reading_uj;
    counter->moved_ns = now_ns;
    return sound ? PW_READ_OK : PW_READ_GAP;
}
