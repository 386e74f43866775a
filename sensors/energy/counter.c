#include "sensors/energy/counter.h"

#include "common/clock.h"
#include "common/hot.h"

/* A source may hand over what it gathered in this much more time than passed between readings. */
#define SLACK_NS PW_NS_PER_S
#define LARGEST_DIP_UJ 1000000

static bool is_plausible(const struct pw_counter *counter, uint64_t step_uj, int64_t span_ns)
{
    double watts = counter->absurd_watts > 0 ? counter->absurd_watts : PW_ABSURD_WATTS;
    return (double)step_uj * 1e-6 <= watts * pw_seconds(span_ns);
}

static int64_t slack_ns(const struct pw_counter *counter)
{
    return counter->slack_ns ? counter->slack_ns : SLACK_NS;
}

/* One wrong reading looks like a reset, and the way back from it must not pass for energy. */
static bool is_back_from_glitch(const struct pw_counter *counter, uint64_t reading_uj,
                                int64_t now_ns)
{
    return counter->after_gap && reading_uj >= counter->before_gap_uj &&
           is_plausible(counter, reading_uj - counter->before_gap_uj,
                        now_ns - counter->before_gap_ns + slack_ns(counter)) &&
           !is_plausible(counter, reading_uj - counter->last_uj, now_ns - counter->moved_ns);
}

PW_HOT enum pw_reading pw_counter_advance(struct pw_counter *counter, uint64_t reading_uj,
                                          int64_t now_ns)
{
    counter->was_restored = false;
    if (reading_uj <= counter->last_uj &&
        counter->last_uj - reading_uj <= (counter->dips ? LARGEST_DIP_UJ : 0))
        return PW_READ_OK;
    if (is_back_from_glitch(counter, reading_uj, now_ns)) {
        counter->was_restored = true;
        counter->last_uj = counter->before_gap_uj;
        counter->moved_ns = counter->before_gap_ns;
    }
    bool dropped = reading_uj < counter->last_uj;
    uint64_t step_uj = reading_uj - counter->last_uj + (dropped ? counter->range_uj : 0);
    bool sound = (!dropped || counter->range_uj >= counter->last_uj) &&
                 is_plausible(counter, step_uj, now_ns - counter->moved_ns + slack_ns(counter));
    if (!sound && !counter->after_gap) {
        counter->before_gap_uj = counter->last_uj;
        counter->before_gap_ns = counter->moved_ns;
    }
    counter->after_gap = !sound;
    counter->total_uj += sound ? step_uj : 0;
    counter->last_uj = reading_uj;
    counter->moved_ns = now_ns;
    return sound ? PW_READ_OK : PW_READ_GAP;
}

void pw_integral_advance(struct pw_integral *integral, uint64_t reading_uw, int64_t now_ns,
                         bool is_gap)
{
    if (now_ns < integral->last_ns)
        return;
    if (!is_gap)
        integral->total_uj += ((double)integral->last_uw + (double)reading_uw) / 2 *
                              pw_seconds(now_ns - integral->last_ns);
    integral->last_uw = reading_uw;
    integral->last_ns = now_ns;
}
