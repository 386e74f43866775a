#include "recorder/state/recording.h"

#include "common/clock.h"
#include "common/hot.h"

PW_HOT struct pw_moment pw_recording_now(const struct pw_recording *recording)
{
    struct pw_moment now = {.ns = pw_now_ns() - recording->origin_ns, .ticks = pw_ticks()};
    now.seconds_per_tick = pw_seconds(now.ns) / (double)MAX(now.ticks - recording->origin_ticks, 1);
    return now;
}
