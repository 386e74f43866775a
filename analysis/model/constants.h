/* constants.h - the numbers that the model assumes, each with its reason.
 *
 * Those that the monitor and the library need too are in common/priors.h. */
#pragma once

#include "common/priors.h"

/* The priors of the terms (terms.c), as {expected, deviation}. The unit is the dynamic power of a
 * typical busy CPU; but a static term is expected in units of the usual static power.
 * docs/design/attribution.md has the published figures behind them. */

/* clang-format off */
/* Processors differ widely in what they draw at rest. */
#define STATIC_PRIOR {1, 0.6}
/* A warm chip leaks a few per cent more. */
#define WARMING_PRIOR {0, 0.05}
/* Power grows faster than frequency. But a cap also slows just the code that draws most. */
#define FREQUENCY_PRIOR {0, 1}
/* For each CPU of the socket: 15 to 17 W are about a tenth of a socket's static power. */
#define STEP_PRIOR {0, 0.1}
/* An estimate takes all busy CPUs to draw the same. One that waits in MPI draws a fifth less than
 * one that computes, and other kinds of work differ by more. */
#define KIND_OF_WORK_ERROR 0.3
/* A second thread adds from nothing to 0.7 of the first, so each draws about 0.65 of one alone.
 * The first prior is for moments, the second for what a rank differs by beyond that factor. */
#define SECOND_THREAD_FACTOR 0.65
#define SECOND_THREAD_PRIOR {SECOND_THREAD_FACTOR - 1, 0.2}
#define SHARED_CORE_PRIOR {0, 0.2}
/* The typical power is itself a guess. */
#define MEAN_PRIOR {1, 1}
/* Nothing is known of the code of other processes, or of a function. */
#define OTHER_PRIOR {0, 0.6}
#define FUNCTION_PRIOR {0, 0.6}
/* A rank that polls draws about 0.65 of one that computes, and all calls poll in one loop. */
#define MPI_PRIOR {-0.35, 0.3}
#define CALL_PRIOR {0, 0.1}
/* Code ranges from a spin to vector arithmetic. Counters explain most of that. */
#define PHASE_DEVIATION 0.5
#define PHASE_PRIOR {0, PHASE_DEVIATION}
#define COUNTED_PHASE_PRIOR {0, 0.15}
#define EVENT_PRIOR {0, 0.4}
/* How power follows counts over time is a first guess at that, and the only one for phases that
 * always run side by side. Among many ranks, errors of timing outweigh what it tells. */
#define MEASURED_EVENT_PRIOR {0, 0.4}
/* A small core draws much less, even at the same frequency. */
#define SMALL_CORE_FACTOR 0.6
#define SMALL_CORE_PRIOR {0, 0.3}
/* Ranks that take unlike times may run unlike code. A lone rank has given no such sign. */
#define RANK_GROUP_PRIOR {0, 0.15}
#define LONE_RANK_PRIOR {0, 0.08}
/* clang-format on */

/* Static power is 45 to 55% of a full server socket's, and far less of a GPU's. */
#define PACKAGE_STATIC_SHARE 0.5
#define GPU_STATIC_SHARE 0.15
/* For DRAM and GPUs, where a phase may draw anything from nothing to the limit. */
#define WIDE_SPREAD 2
/* The lags with which the die and the heat sink warm up. */
static const double WARMING_SECONDS[] = {3, 30};
/* On fewer CPUs, or beside more foreign CPU time, the step cannot be told from work. */
static const double LEAST_STEP_CPUS = 5, MOST_OTHER_SHARE = 0.05;
/* Caps and turbo stay within these factors of the mean frequency. Beyond lie errors of counting. */
static const double LEAST_FREQUENCY = 0.6, MOST_FREQUENCY = 1.5;
/* With less than this share of the usual CPU time or cycles, a ratio of counts is noise. */
static const double LEAST_ACTIVITY = 0.25;
/* An event that varies by less than this share of its mean tells little. And a signature beyond
 * so many deviations is of a burst, such as page faults, that power does not follow. */
static const double LEAST_EVENT_SPREAD = 0.3, MOST_SIGNATURE = 4;

/* The CPUs that each phase keeps busy (cpu_per_phase.c). */

/* So many samples tell what the phases usually do. Each rank's own fit is kept small. */
enum { SHARED_SAMPLES = 16384, MAX_SHARED_PHASES = 256, MAX_RANK_PHASES = 32 };
/* Holding rates at their bounds, and learning the noise, settle within a few passes.
 */
enum { MAX_BOUND_PASSES = 8, MAX_NOISE_PASSES = 4 };
/* How far a rate varies between samples, and between ranks, relative to its size. The CPU clock is
 * steadier than a counter. Pooled time is of unknown phases. */
static const struct pw_rate_noise {
    double of_sample, of_pool, of_rank;
} CLOCK_NOISE = {0.01, 0.1, 0.1}, COUNT_NOISE = {0.05, 1, 0.3};
/* A stand-in where a record has no step of the CPU clock. */
static const double LEAST_CLOCK_STEP_SECONDS = 1e-3;
/* A trace over a whole number of CPUs is no further CPU. */
static const double CPU_SLACK = 0.05;
/* A phase that loses no more than this share of its CPU time is preempted, and never blocks. */
static const double MOST_PREEMPTED = 0.15;
/* An estimate becomes a whole number of CPUs if it is within this many deviations, or CPUs. A
 * wider tolerance than the last would take in any estimate. */
static const double SNAP_SIGMAS = 2.5, LEAST_SNAP_CPUS = 0.04, MOST_SNAP_CPUS = 0.45;
/* Whole numbers that keep less than this share of the CPU time mean a crowded CPU, not sleep. */
static const double LEAST_KEPT_SHARE = 0.8;
/* What the clock's lag carries into a phase, another carries out, so its effect is bounded. */
static const double MOST_LAG_CPUS = 0.2;
/* A rate or a power beyond its bounds by more than rounding is held there, by a very narrow prior.
 */
static const double BOUND_SLACK = 1e-3, AT_BOUND_DEVIATION = 1e-4;
/* Samples of code overrule the fit only beyond chance, and beyond their timer's own error. */
static const double CHANCE_SIGMAS = 3, SAMPLING_TOLERANCE = 0.05;
/* No thread is put to sleep and woken sooner than this. */
static const double BRIEF_SECONDS = 10e-6;

/* Each user's use (socket_usage.c). */

/* Floors under the weights by which a measured total is shared, so that someone always takes it. */
static const double LEAST_POOLED_SECONDS = 1e-15, LEAST_POOL_RATE = 1e-9;
static const double LEAST_RATE = 1e-3, LEAST_HELD_CPUS = 0.01;
/* Wake-ups take no more than this share of a busy phase's CPU time. */
static const double MOST_INTERRUPTED = 0.05;
/* Two steps of /proc/stat for each CPU: a larger deficit is no rounding, and is not carried on. */
static const double MOST_CARRIED_SECONDS = 0.02;

/* Unknowns and equations (fit/). */

/* The fit's time grows with the cube of its unknowns. */
enum { MAX_PHASES = 256, MAX_FUNCTIONS = 48, MAX_GROUP_CUTS = 3, MAX_ROLES = 8 };
/* With fewer intervals, or samples of a function, the noise cannot be judged. A GPU's intervals
 * are long and few, and its noise is small. */
enum { LEAST_INTERVALS = 30, LEAST_GPU_INTERVALS = 12, LEAST_FUNCTION_SAMPLES = 50 };
/* So few ranks of a phase each show in the meter. More are put into groups. */
enum { MOST_LONE_RANKS = 4 };
/* Of the socket's CPU time and of its samples: anything smaller is lost in the meter's noise. */
static const double LEAST_GROUPED_SHARE = 0.02, LEAST_FUNCTION_SHARE = 0.005;
/* Ranks are cut into groups where their times differ by so many standard errors, and by this
 * share at least. Times that were sorted always differ so, and the cut must then explain this share
 * of their variance: more than the 0.75 of an even spread. */
static const double GROUP_SIGMAS = 4, LEAST_GROUP_DIFFERENCE = 0.01, LEAST_SORTED_SHARE = 0.9;
/* A rank's role differs from another's if so many of its calls, and this share, are of functions
 * that the other calls less than RARE_CALL_SHARE as often. In GROMACS, that is 28% for a rank of
 * the mesh, and 3% among the others. */
static const double LEAST_OWN_CALLS = 50, LEAST_OWN_CALL_SHARE = 0.1, RARE_CALL_SHARE = 0.05;
/* A region calls a few dozen functions at most, and comparing them takes the square of that. */
enum { MOST_COMPARED_CALLS = 128 };
/* A function with more than this share of its phase cannot be told from that phase. */
static const double MOST_FUNCTION_SHARE = 0.98;
/* Samples further apart than this many periods have a gap between them. */
static const double MOST_SAMPLE_GAP = 1.5;
/* A phase this near to a whole number of CPUs does not block. */
static const double STEADY_CPUS = 0.02;
/* Fewer idle CPUs than this are within the steps of /proc/stat: the socket was full. */
static const double LEAST_IDLE_CPUS = 0.15;
/* Of CPU time that an equation takes from the clock, this share may be in the wrong phase. */
static const double FOLLOWED_CLOCK_ERROR = 0.1;
/* The noise of one CPU's load, from the steps of /proc/stat. */
static const double OTHER_NOISE_CPUS = 0.14;
/* Other processes that use less than this are the system's background, and no job. They wake for
 * moments and mostly wait for memory, so they draw about what a rank does that polls. */
static const double MOST_BACKGROUND_CPUS = 0.25, BACKGROUND_FACTOR = 0.65;

/* The noise (fit/noise.c, fit/beat.c). */

/* Noise as a share of an interval's energy: a first guess, and a floor, as no meter is exact. */
static const double FIRST_NOISE = 0.03, LEAST_NOISE = 0.001;
/* Candidates for the share of the noise that is in the readings, and for the weight of the load of
 * other processes. The likeliest are taken, and the second of each comes first. */
static const double READING_SHARES[] = {0, 0.5, 0.8, 0.95, 0.99};
static const double FOREIGN_WEIGHTS[] = {0, 100, 10, 1000, 10000};
/* The load of others is known for windows of about this many intervals. */
enum { OTHER_WINDOW = 5 };
/* What a residual has beyond so many deviations is taken for that interval's own noise. */
static const double OUTLIER_SIGMAS = 3;
/* A normal deviation over its median size. */
static const double SIGMA_PER_MEDIAN = 1.4826;
/* The priors hold most unknowns of a short run, so at least this share of intervals is free. */
static const double LEAST_FREE_SHARE = 0.2;
/* The meter's clock and ours differ by up to 500 parts in a million, and steadily for this long. */
static const double BEAT_TOLERANCE = 5e-4, BEAT_SECONDS = 32;
/* A meter that is faster than this is never stale enough to matter. */
static const double LEAST_UPDATE_SECONDS = 2e-4;
/* Rates are tried in steps that move the beat by this part of an update over that time. */
static const double BEAT_STEP = 0.125;
/* Noise alone gives a beat a strength of 2 to 3 on average, and hardly ever this. */
static const double LEAST_BEAT_STRENGTH = 50;

/* The fit (fit/fit.c, fit/fit_quality.c). */

/* The noise and the deviations settle within a few passes. */
enum { FIT_PASSES = 4 };
/* Priors widen as the fit finds more dynamic power than expected, but not without bound. */
static const double MOST_PRIOR_WIDENING = 10;
/* A deviation that is learnt starts from its prior, which counts as so many known unknowns. */
static const double PRIOR_WEIGHT = 3;
/* Blocks of time are long enough to be independent, and enough to give a variance. Each fold of the
 * check leaves out every fourth. It adds up runs of intervals, in which timing errors cancel. */
enum { BLOCKS = 16, FOLDS = 4, CHECKED_INTERVALS = 5 };
/* A fit that misses more than this share of the energy that it has not seen has learnt nothing. */
static const double MOST_HELD_OUT_ERROR = 0.5;
/* The prior of a quadratic term, as turbo gives; its bound; and a floor under the power that scales
 * it. */
static const double CURVATURE_DEVIATION = 0.15, MOST_CURVATURE = 0.5, LEAST_DYNAMIC_SHARE = 0.1;
/* A power limit is kept on average, so readings scatter around it by this share. */
static const double NEAR_LIMIT = 0.05;
/* More time than this at the limit blurs the phases enough for a warning. */
static const double WARNED_SHARE_AT_LIMIT = 0.2;

/* The split. */

/* A socket's static power is the steadier part, so it takes only this weight of what a bin is off
 * by. */
static const double STATIC_RESIDUAL_WEIGHT = 0.1;
/* A trace of static power takes the energy of bins in which nothing ran. */
static const double STATIC_TRACE = 1e-3;
/* A line through a slow meter's readings needs a spread of load, and enough readings. */
static const double LEAST_LOAD_SPREAD = 0.1, LEAST_UPDATES = 10;
/* However steep that line, an idle node draws something. */
static const double LEAST_STATIC_SHARE = 0.02;

/* Error bars. */

/* No bar is narrower than this share: readings and phases meet only so closely in time. On a
 * socket, CPU time is no better known either. */
#define LEAST_ERROR 0.01
#define LEAST_CPU_ERROR 0.02
/* What no meter of a whole socket shows, as deviations relative to a busy CPU's dynamic power.
 * Cores differ by a few per cent. What the fit learns of a phase shorter than RAPL's step hangs on
 * timing finer than that. And at the power limit a rank's frequency depends on the others, of which
 * cycles show only a part. */
static const double CORE_DEVIATION = 0.03, BRIEF_DEVIATION = 0.3, METER_STEP_SECONDS = 1e-3;
static const double LIMIT_DEVIATION = 0.25, COUNTED_LIMIT_DEVIATION = 0.1;
/* Other processes are timed only by windows, and beside them the step out of idle is not fitted. */
static const double OTHER_DEVIATION = 0.08;
/* A share is separated if the data has cut its deviation to this much of the prior's, or if that
 * is too small a part of its energy to matter. A GPU's has no prior, and goes by its bar. */
static const double SEPARATED_OF_PRIOR = 0.4, SEPARATED_OF_ENERGY = 0.05, MOST_GPU_ERROR = 0.5;
/* Where the fit cannot tell, a function may differ from its phase by this share of its power,
 * static power included. */
static const double FUNCTION_DEVIATION = 0.45;
/* A function keeps the prior's deviation only as its brevity nears 1. */
static const double BREVITY_EXPONENT = 4;
