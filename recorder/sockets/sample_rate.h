/* sample_rate.h - how long a sampler waits, so that it stays within its share of a core.
 *
 * While the fit lacks samples of the phases that are running, they come as quickly as a generous
 * budget allows. Then every other wait grows long. The short ones stay, since it is they that catch
 * brief phases in different mixes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pw_sample_rate {
    bool is_fixed;
    double short_wait_ns, long_wait_ns;
    double cost_ns; /* of a sample, smoothed */
    double debt_ns; /* CPU time that it has spent beyond its long-run budget */
};

/* What has happened since the last adaptation. */
struct pw_sample_load {
    int64_t ns, cpu_ns, samples;
    int ranks;
    bool has_new_phases;
    double extra_budget; /* of one core. With any, it never slows down */
};

/* With a fixed_ns of 0 it adapts. */
struct pw_sample_rate pw_sample_rate_start(double fixed_ns);
void pw_sample_rate_adapt(struct pw_sample_rate *rate, const struct pw_sample_load *load);

/* When to take the next sample: in half to one and a half times mean_ns, or samples could lock onto
 * the period of a loop. All samplers with about the same mean soon pick the same times. So ranks in
 * lockstep are held up once for all sockets and nodes, and not by each in turn. */
int64_t pw_next_sample_ns(int64_t unix_ns, double mean_ns);

/* A wait counts from when the last sample was due, or a sampler that has to wait for a CPU would
 * take fewer samples, and at other times than the rest. But it does not catch up in a burst. */
static inline int64_t pw_wait_start_ns(int64_t due_unix_ns, int64_t unix_ns, double mean_ns)
{
    return CLAMP(due_unix_ns, unix_ns - (int64_t)(mean_ns / 4), unix_ns);
}

/* How long a window of samples lasts. Closing one takes system calls for each rank. But
 * only a window tells what other processes use, so it is shorter beside them. */
int64_t pw_window_ns(int ranks, bool has_neighbours);

/* Windows too end at times that all samplers share. */
static inline bool pw_is_window_over(int64_t window_ns, int64_t age_ns, int64_t unix_ns)
{
    return age_ns >= window_ns / 2 && age_ns > unix_ns % window_ns;
}

static inline double pw_sample_rate_wait_ns(const struct pw_sample_rate *rate, int64_t sample)
{
    return sample % 2 ? rate->short_wait_ns : rate->long_wait_ns;
}
