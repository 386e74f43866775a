#include "analysis/model/cpu_rates.h"

#include "analysis/model/constants.h"

#include <math.h>

static double fitted_cpu_seconds(const struct pw_cpu_per_phase *rates, const struct pw_rank *rank,
                                 int phase)
{
    return pw_rate(rates, phase, PW_RANK_CPU_S) *
           PW_ROW(struct pw_phase, rank->phases, phase)->seconds;
}

static double all_fitted_cpu_seconds(const struct pw_cpu_per_phase *rates,
                                     const struct pw_rank *rank)
{
    double seconds = 0;
    for (int phase = 0; phase < rates->phase_count; phase++)
        seconds += fitted_cpu_seconds(rates, rank, phase);
    return seconds;
}

/* Marks the phases that have far more samples than the fit leaves them, out of `all` for the whole
 * CPU time. Returns the samples that are left for each fitted second of the others. */
static double mark_underrated(const struct pw_cpu_per_phase *rates, const struct pw_rank *rank,
                              const double *samples, double all, bool *underrated)
{
    for (;;) {
        double left = all, seconds = 0;
        for (int phase = 0; phase < rates->phase_count; phase++) {
            left -= underrated[phase] ? samples[phase] : 0;
            seconds += underrated[phase] ? 0 : fitted_cpu_seconds(rates, rank, phase);
        }
        double samples_per_second = seconds > 0 ? left / seconds : 0;
        bool has_more = false;
        for (int phase = 0; phase < rates->phase_count; phase++) {
            double excess =
                samples[phase] - samples_per_second * fitted_cpu_seconds(rates, rank, phase);
            if (!underrated[phase] &&
                excess > CHANCE_SIGMAS * sqrt(samples[phase]) + SAMPLING_TOLERANCE * samples[phase])
                has_more = underrated[phase] = true;
        }
        if (!has_more)
            return samples_per_second;
    }
}

/* Where a rank is often preempted, the fit can give one phase's CPU time to another. Samples of its
 * code show that directly. They may miss the kernel, so they only say what a phase had at least. */
static void apply_code_samples(struct pw_cpu_per_phase *rates, const struct pw_rank *rank,
                               double cpu_seconds)
{
    g_autofree double *samples = g_new0(double, rank->phases->len + 1);
    g_autofree bool *underrated = g_new0(bool, rank->phases->len + 1);
    double taken = 0, fitted_seconds = all_fitted_cpu_seconds(rates, rank);
    PW_EACH (const struct pw_hit, hit, rank->stack_hits) {
        samples[hit->phase] += (double)hit->samples;
        taken += (double)hit->samples;
    }
    if (taken == 0 || fitted_seconds <= 0)
        return;
    double all = MAX(taken, cpu_seconds * rank->sample_hz);
    double samples_per_second = mark_underrated(rates, rank, samples, all, underrated);
    for (int phase = 0; phase < rates->phase_count; phase++) {
        double seconds = PW_ROW(struct pw_phase, rank->phases, phase)->seconds;
        double *cpus = &rates->rates[phase * rates->width + PW_RANK_CPU_S];
        double rate = underrated[phase] && seconds > 0 ? samples[phase] / seconds
                                                       : *cpus * samples_per_second;
        *cpus = rate * fitted_seconds / all;
    }
}

/* A phase that is over sooner than a thread can be put to sleep and woken does not block. Such
 * phases are often too small for the fit to tell. */
static void keep_brief_phases_busy(struct pw_cpu_per_phase *rates, const struct pw_rank *rank)
{
    double busiest = 0;
    for (int phase = 0; phase < rates->phase_count; phase++)
        busiest = MAX(busiest, pw_rate(rates, phase, PW_RANK_CPU_S));
    for (int phase = 0; phase < rates->phase_count; phase++) {
        const struct pw_phase *own = PW_ROW(struct pw_phase, rank->phases, phase);
        double *cpus = &rates->rates[phase * rates->width + PW_RANK_CPU_S];
        if (own->seconds < BRIEF_SECONDS * (double)own->calls)
            *cpus = MAX(*cpus, MIN(busiest, 1));
    }
}

void pw_correct_cpu_rates(struct pw_cpu_per_phase *rates, const struct pw_rank *rank,
                          double cpu_seconds)
{
    keep_brief_phases_busy(rates, rank);
    apply_code_samples(rates, rank, cpu_seconds);
    double expected = all_fitted_cpu_seconds(rates, rank);
    rates->unexplained =
        cpu_seconds > 0 ? fabs(expected - cpu_seconds) / MAX(expected, cpu_seconds) : 0;
}
