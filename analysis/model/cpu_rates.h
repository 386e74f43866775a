/* cpu_rates.h - one rank's rates by phase, and what its calls and samples of code add to their fit.
 */
#pragma once

#include "format/record/record.h"

struct pw_cpu_per_phase {
    int phase_count, width;
    double *rates;      /* for each phase and then the pool, a rate for each column of its series */
    double unexplained; /* the share by which its CPU time differs from what the rates give */
    double most_cpus;   /* that it was seen to use at once */
};

/* Per second. Any phase that the rank does not have means the pool. */
static inline double pw_rate(const struct pw_cpu_per_phase *rates, int phase, int column)
{
    phase = phase >= 0 && phase < rates->phase_count ? phase : rates->phase_count;
    return rates->rates[phase * rates->width + column];
}

/* cpu_seconds is what the rank has used in all. Also sets rates->unexplained. */
void pw_correct_cpu_rates(struct pw_cpu_per_phase *rates, const struct pw_rank *rank,
                          double cpu_seconds);
