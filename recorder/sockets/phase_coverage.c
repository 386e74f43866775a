#include "recorder/sockets/phase_coverage.h"

static const double TOLERATED_SHARE = 0.1;

struct sample_count {
    int64_t count, last_sample;
};

void pw_phase_coverage_init(struct pw_phase_coverage *coverage)
{
    *coverage =
        (struct pw_phase_coverage){PW_ARRAY_OF(struct sample_count), .enough = PW_ENOUGH_SAMPLES};
}

void pw_phase_coverage_add(struct pw_phase_coverage *coverage, const struct pw_row *sample)
{
    int64_t number = ++coverage->samples, enough = coverage->enough;
    double seconds = 0, new_seconds = 0;
    GArray *phases = coverage->phases;
    for (size_t i = 0; i < sample->time_count; i++) {
        struct pw_time time = sample->times[i];
        if (time.phase < 0)
            continue;
        if (G_UNLIKELY((guint)time.phase >= phases->len))
            g_array_set_size(phases, (guint)time.phase + 1);
        struct sample_count *seen = PW_ROW(struct sample_count, phases, time.phase);
        if (seen->last_sample != number)
            *seen = (struct sample_count){seen->count + 1, number};
        seconds += time.seconds;
        new_seconds += seen->count < enough ? time.seconds : 0;
    }
    coverage->seconds += seconds;
    coverage->new_seconds += new_seconds;
}

bool pw_phase_coverage_is_lacking(struct pw_phase_coverage *coverage)
{
    bool is_lacking = coverage->new_seconds >= TOLERATED_SHARE * coverage->seconds;
    coverage->seconds = coverage->new_seconds = 0;
    return is_lacking;
}
