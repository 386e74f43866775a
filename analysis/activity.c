#include "analysis/activity.h"

#include "analysis/largest.h"
#include "analysis/linear.h"

#include <math.h>

enum { MAX_FITTED = 64, POOL = 0, PASSES = 2 };

struct sample {
    guint first_term, term_count;
    double seconds;
    const double *values;
};

struct problem {
    int unknown_count;
    int *unknown_of_phase;
    GArray *samples, *terms;
    double typical_seconds;
};

struct spread {
    double mean, deviation; /* of the rate */
};

static void choose_unknowns(struct problem *problem, const struct pw_rank *rank)
{
    g_autofree double *seconds = g_new0(double, rank->phases->len + 1);
    for (guint i = 0; i < rank->phases->len; i++)
        seconds[i] = PW_ROW(struct pw_phase, rank->phases, i)->seconds;
    g_autoptr(GArray) fitted = pw_largest(seconds, rank->phases->len, MAX_FITTED, 0);
    problem->unknown_of_phase = g_new0(int, rank->phases->len + 1);
    problem->unknown_count = POOL + 1;
    PW_EACH (const int, phase, fitted)
        problem->unknown_of_phase[*phase] = problem->unknown_count++;
}

static void add_samples(struct problem *problem, const struct pw_series *series, int phase_count)
{
    for (size_t i = 0; series && i < series->spans->len; i++) {
        struct pw_row row = pw_series_row(series, i);
        struct sample sample = {problem->terms->len, (guint)row.time_count, 0, row.values};
        for (size_t t = 0; t < row.time_count; t++) {
            const struct pw_time *time = &row.times[t];
            bool is_phase = time->phase >= 0 && time->phase < phase_count;
            PW_APPEND(problem->terms, struct pw_term,
                      is_phase ? problem->unknown_of_phase[time->phase] : POOL, time->seconds);
            sample.seconds += time->seconds;
        }
        if (sample.seconds > 0)
            g_array_append_val(problem->samples, sample);
    }
}

/* The timeline's bins say little beside the raw intervals, but they miss no phase. */
static void set_up(struct problem *problem, const struct pw_rank *rank)
{
    problem->samples = PW_ARRAY_OF(struct sample);
    problem->terms = PW_ARRAY_OF(struct pw_term);
    choose_unknowns(problem, rank);
    add_samples(problem, &rank->intervals, (int)rank->phases->len);
    problem->typical_seconds = problem->samples->len ? 0 : 0.01;
    PW_EACH (const struct sample, sample, problem->samples)
        problem->typical_seconds += sample->seconds / problem->samples->len;
    for (guint socket = 0; socket < rank->timelines->len; socket++)
        add_samples(problem, rank->timelines->pdata[socket], (int)rank->phases->len);
}

static double relative_variance(const struct problem *problem, const struct sample *sample)
{
    return pow(MAX(sample->seconds / problem->typical_seconds, 1), 2);
}

static struct spread spread_of(const struct problem *problem, int column)
{
    double total = 0, seconds = 0, squares = 0, count = 0;
    PW_EACH (const struct sample, sample, problem->samples) {
        if (isnan(sample->values[column]))
            continue;
        total += sample->values[column];
        seconds += sample->seconds;
        squares += pow(sample->values[column] / MAX(sample->seconds, problem->typical_seconds), 2);
        count++;
    }
    return count ? (struct spread){total / seconds, sqrt(squares / count)} : (struct spread){0, 0};
}

static double residual_variance(const struct problem *problem, int column, const double *rates)
{
    double squares = 0, count = 0;
    PW_EACH (const struct sample, sample, problem->samples) {
        if (isnan(sample->values[column]))
            continue;
        double expected = pw_terms_value(PW_ROW(struct pw_term, problem->terms, sample->first_term),
                                         sample->term_count, rates);
        squares += pow(sample->values[column] - expected, 2) / relative_variance(problem, sample);
        count++;
    }
    return squares / MAX(count - problem->unknown_count, 1);
}

static struct pw_system *pose(const struct problem *problem, int column, struct spread spread,
                              double variance)
{
    struct pw_system *system = pw_system_create(problem->unknown_count);
    for (int i = 0; i < system->size; i++)
        pw_system_expect(system, i, spread.mean, spread.deviation);
    PW_EACH (const struct sample, sample, problem->samples)
        if (!isnan(sample->values[column]))
            pw_system_observe(system, PW_ROW(struct pw_term, problem->terms, sample->first_term),
                              sample->term_count, sample->values[column],
                              variance * relative_variance(problem, sample));
    return system;
}

/* NULL if the column never moves. */
static struct pw_system *fit_column(const struct problem *problem, int column, struct spread spread)
{
    double least_variance = pow(1e-3 * spread.deviation * problem->typical_seconds, 2);
    double variance = 1e4 * least_variance;
    for (int pass = 1; least_variance > 0; pass++) {
        g_autoptr(pw_system) system = pose(problem, column, spread, variance);
        if (!pw_system_solve(system))
            break;
        if (pass == PASSES)
            return g_steal_pointer(&system);
        variance = residual_variance(problem, column, system->solution);
        variance = MAX(variance, least_variance);
    }
    return NULL;
}

static double most_cpus(const struct problem *problem)
{
    const double clock_step_seconds = 0.01;
    double most = 1;
    PW_EACH (const struct sample, sample, problem->samples)
        most = fmax(most, sample->values[PW_RANK_CPU_S] / (sample->seconds + clock_step_seconds));
    return ceil(most - 0.05);
}

/* Threads mostly either run or sleep. So a whole number of CPUs that the data allows is nearer the
 * truth than the estimate, whose noise would otherwise pass into the rank's share of the energy. */
static double snap(double cpus, double deviation, double typical, double most)
{
    double tolerance = MAX(2.5 * deviation, 0.04 * MAX(cpus, 1));
    if (fabs(typical - round(typical)) < 0.35 && fabs(cpus - round(typical)) < tolerance)
        cpus = round(typical);
    else if (tolerance < 0.4 && fabs(cpus - round(cpus)) < tolerance)
        cpus = round(cpus);
    return MIN(cpus, most);
}

static void snap_all(struct pw_system *system, double typical, double most)
{
    g_autofree double *covariance = pw_system_covariance(system);
    for (int i = 0; covariance && i < system->size; i++)
        system->solution[i] =
            snap(system->solution[i], sqrt(covariance[i * system->size + i]), typical, most);
}

struct pw_activity *pw_activity_fit(const struct pw_rank *rank)
{
    struct problem problem;
    set_up(&problem, rank);
    struct pw_activity *activity = g_new(struct pw_activity, 1);
    int width = rank->intervals.width, phase_count = (int)rank->phases->len;
    *activity = (struct pw_activity){phase_count, width,
                                     g_new0(double, (size_t)(phase_count + 1) * (size_t)width),
                                     most_cpus(&problem)};
    for (int column = 0; column < width; column++) {
        struct spread spread = spread_of(&problem, column);
        g_autoptr(pw_system) system = fit_column(&problem, column, spread);
        if (system && column == PW_RANK_CPU_S)
            snap_all(system, spread.mean, activity->most_cpus);
        for (int phase = 0; system && phase <= phase_count; phase++)
            activity->rates[phase * width + column] =
                system->solution[problem.unknown_of_phase[phase]];
    }
    g_free(problem.unknown_of_phase);
    g_array_unref(problem.samples);
    g_array_unref(problem.terms);
    return activity;
}

void pw_activity_destroy(struct pw_activity *activity)
{
    if (activity)
        g_free(activity->rates);
    g_free(activity);
}
