#include "analysis/model/cpu_per_phase.h"

#include "analysis/model/constants.h"
#include "analysis/model/least_squares.h"
#include "common/clock.h"
#include "common/largest.h"
#include "format/schema/numbering.h"

#include <math.h>

enum { POOL = 0 }; /* the unknown of pooled time, and of the phases that have none of their own */

struct estimate {
    double rate, deviation;
};

/* The fit of one column of the ranks' series. */
struct problem {
    int column;
    double step_seconds; /* of the CPU clock; 0 for a counter */
    const struct pw_rate_noise *noise;
    double mean; /* of the rate, over all ranks */
};

/* One rank's part in that. */
struct rank_fit {
    const struct pw_rank *rank;
    struct pw_cpu_per_phase *rates;
    int *shared_unknowns, *own_unknowns; /* by phase and then the pool; the latter may be -1 */
    int own_count;
    size_t sample_count;
};

struct builder {
    const struct problem *problem;
    const struct rank_fit *fit;
    const int *unknowns;
    struct pw_sum sum;
    struct pw_equation row;
};

/* Its intervals, then its timelines, whose bins say little beside those but miss no phase. */
#define EACH_SERIES(series, rank)                                                   \
    for (guint at = 0; at <= (rank)->timelines->len; at++)                          \
        for (const struct pw_series *series = at ? (rank)->timelines->pdata[at - 1] \
                                                 : &(rank)->intervals;              \
             series; series = NULL)

static int phase_of(const struct rank_fit *fit, const struct pw_time *time)
{
    int count = fit->rates->phase_count;
    return time->phase >= 0 && time->phase < count ? time->phase : count;
}

static double *rate_at(const struct rank_fit *fit, int phase, int column)
{
    return &fit->rates->rates[phase * fit->rates->width + column];
}

static double seconds_of(const struct pw_row *row)
{
    double seconds = 0;
    for (size_t i = 0; i < row->time_count; i++)
        seconds += row->times[i].seconds;
    return seconds;
}

/* The size of a rate, to which its noise is relative. */
static double scale_of(const struct problem *problem, const struct rank_fit *fit)
{
    return problem->column == PW_RANK_CPU_S ? fit->rates->most_cpus : problem->mean;
}

static void add_time(struct builder *builder, int phase, double seconds)
{
    if (builder->unknowns[phase] >= 0)
        pw_sum_add(&builder->sum, builder->unknowns[phase], seconds);
    else
        builder->row.value -= seconds * *rate_at(builder->fit, phase, builder->problem->column);
}

static bool is_followed(const struct pw_series *series, size_t index)
{
    const struct pw_span *span = PW_ROW(struct pw_span, series->spans, index);
    return index + 1 < series->spans->len && span[1].start_ns == span->end_ns;
}

static void add_series(struct builder *builder, const struct pw_series *series,
                       struct pw_equations *equations)
{
    const struct problem *problem = builder->problem;
    double scale = scale_of(problem, builder->fit);
    bool follows = false;
    for (size_t i = 0; i < series->spans->len; i++) {
        struct pw_row row = pw_series_row(series, i);
        double seconds = seconds_of(&row), pooled = 0;
        builder->row =
            (struct pw_equation){.value = row.values[problem->column], .follows = follows};
        follows = false;
        if (isnan(builder->row.value) || seconds <= 0)
            continue;
        follows = problem->step_seconds > 0 && is_followed(series, i);
        for (const struct pw_time *time = row.times; time < row.times + row.time_count; time++) {
            add_time(builder, phase_of(builder->fit, time), time->seconds);
            pooled += time->phase < 0 ? time->seconds : 0;
        }
        builder->row.reading_variance = pow(scale * problem->step_seconds, 2) / 12;
        builder->row.own_variance = pow(scale * problem->noise->of_sample * seconds, 2) +
                                    pow(scale * problem->noise->of_pool * pooled, 2);
        pw_equations_add(equations, builder->row, &builder->sum);
    }
}

/* A phase without an unknown keeps the rate that it has. */
static void add_samples(const struct problem *problem, const struct rank_fit *fit,
                        const int *unknowns, int size, struct pw_equations *equations)
{
    struct builder builder = {problem, fit, unknowns};
    pw_sum_init(&builder.sum, size);
    EACH_SERIES(series, fit->rank)
    add_series(&builder, series, equations);
    pw_sum_clear(&builder.sum);
}

/* A rate that falls outside 0 to `most` is held at the bound, which puts right the others that made
 * up for it. Its deviation stays as it was before. */
static void solve_within(struct pw_system *system, double scale, double most,
                         struct estimate *estimates)
{
    g_autofree double *covariance = pw_system_covariance(system);
    for (int pass = 0, held = 1; pass < MAX_BOUND_PASSES && held; pass++) {
        held = 0;
        for (int i = 0; i < system->size; i++) {
            estimates[i].rate = CLAMP(system->solution[i], 0, most);
            estimates[i].deviation = covariance ? sqrt(covariance[i * system->size + i]) : scale;
            if (fabs(system->solution[i] - estimates[i].rate) > BOUND_SLACK * scale) {
                pw_system_expect(system, i, estimates[i].rate, AT_BOUND_DEVIATION * scale);
                held++;
            }
        }
        if (held && !pw_system_solve(system))
            break;
    }
}

/* A sample in which the rank was preempted says that some phase used no CPU, so one that is short
 * by more than a step of the clock is weighted down. And all may be noisier than expected. Returns
 * whether that has changed much. */
static bool learn_noise(const struct pw_equations *equations, double step_seconds)
{
    double excess = 0, preempted = 0, count = equations->rows->len;
    PW_EACH (struct pw_equation, row, equations->rows) {
        double square = row->residual * row->residual;
        if (step_seconds > 0 && row->residual < -step_seconds && square > 2 * row->own_variance) {
            row->own_variance = square;
            preempted++;
        }
        excess += (square / pw_variance_of(row) - 1) / count;
    }
    PW_EACH (struct pw_equation, row, equations->rows)
        row->own_variance += fmax(excess, 0) * pw_variance_of(row);
    return preempted > 0 || excess > 1;
}

/* Replaces the priors in `estimates` by what the equations make of them, and clears those. */
static void refine(const struct problem *problem, struct pw_equations *equations, double scale,
                   struct estimate *estimates, int size)
{
    g_autoptr(pw_system) priors = pw_system_create(size);
    for (int i = 0; i < size; i++)
        pw_system_expect(priors, i, estimates[i].rate, estimates[i].deviation);
    for (int pass = 0; pass < MAX_NOISE_PASSES; pass++) {
        g_autoptr(pw_system) system = pw_system_create(size);
        pw_system_observe_rows(system, equations, 0, equations->rows->len);
        pw_system_add(system, priors);
        solve_within(system, scale, problem->column == PW_RANK_CPU_S ? scale : INFINITY, estimates);
        pw_equations_compare(equations, 0, equations->rows->len, system->solution);
        if (!learn_noise(equations, problem->step_seconds * scale))
            break;
    }
    pw_equations_clear(equations);
}

/* What each phase usually does, from ranks spread evenly over the node. */
static void fit_shared(const struct problem *problem, const GArray *fits, struct estimate *shared,
                       int size)
{
    struct pw_equations equations;
    size_t samples = 0;
    double scale = 0;
    PW_EACH (const struct rank_fit, fit, fits) {
        samples += fit->sample_count;
        scale = fmax(scale, scale_of(problem, fit));
    }
    pw_equations_init(&equations);
    for (size_t i = 0; i < fits->len; i += samples / SHARED_SAMPLES + 1) {
        const struct rank_fit *fit = PW_ROW(struct rank_fit, fits, i);
        add_samples(problem, fit, fit->shared_unknowns, size, &equations);
    }
    for (int i = 0; i < size; i++)
        shared[i] = (struct estimate){problem->mean, scale};
    refine(problem, &equations, scale, shared, size);
}

/* The rank's largest phases may differ from what is usual. Sets the deviation of each phase. */
static void fit_own(const struct problem *problem, const struct rank_fit *fit,
                    const struct estimate *shared, double *deviations)
{
    double scale = scale_of(problem, fit);
    struct estimate own[MAX_RANK_PHASES + 1] = {{0}};
    for (int phase = 0; phase <= fit->rates->phase_count; phase++) {
        double rate = shared[fit->shared_unknowns[phase]].rate;
        rate = problem->column == PW_RANK_CPU_S ? fmin(rate, scale) : rate;
        *rate_at(fit, phase, problem->column) = rate;
        deviations[phase] = shared[fit->shared_unknowns[phase]].deviation;
        if (fit->own_unknowns[phase] >= 0)
            own[fit->own_unknowns[phase]] =
                (struct estimate){rate, problem->noise->of_rank * scale};
    }
    struct pw_equations equations;
    pw_equations_init(&equations);
    add_samples(problem, fit, fit->own_unknowns, fit->own_count, &equations);
    refine(problem, &equations, scale, own, fit->own_count);
    for (int phase = 0; phase <= fit->rates->phase_count; phase++) {
        if (fit->own_unknowns[phase] >= 0) {
            *rate_at(fit, phase, problem->column) = own[fit->own_unknowns[phase]].rate;
            deviations[phase] = own[fit->own_unknowns[phase]].deviation;
        }
    }
}

/* Threads mostly either run or sleep. So a whole number of CPUs that the data allows is nearer the
 * truth than the estimate, whose noise would otherwise pass into the rank's share of the energy. */
static double snap(double cpus, double tolerance, double most)
{
    if (cpus >= (1 - MOST_PREEMPTED) * most)
        return most;
    return tolerance < MOST_SNAP_CPUS && fabs(cpus - round(cpus)) < tolerance ? round(cpus) : cpus;
}

static void snap_phases(const struct rank_fit *fit, const double *deviations, double step_seconds)
{
    int count = fit->rates->phase_count;
    g_autofree double *snapped = g_new0(double, (size_t)count + 1);
    double seconds = 0, kept_seconds = 0;
    for (int i = 0; i < count; i++) {
        const struct pw_phase *phase = PW_ROW(struct pw_phase, fit->rank->phases, i);
        double cpus = *rate_at(fit, i, PW_RANK_CPU_S);
        /* The clock's lag carries CPU time over into the next phase. */
        double lag = fmin(step_seconds / 2 * (double)phase->calls / phase->seconds, MOST_LAG_CPUS);
        snapped[i] = snap(cpus, fmax(SNAP_SIGMAS * deviations[i] + lag, LEAST_SNAP_CPUS),
                          fit->rates->most_cpus);
        seconds += cpus * phase->seconds;
        kept_seconds += snapped[i] * phase->seconds;
    }
    /* On a crowded CPU every phase would round to 0 CPUs, which would lose their time. */
    for (int i = 0; kept_seconds >= LEAST_KEPT_SHARE * seconds && i < count; i++)
        *rate_at(fit, i, PW_RANK_CPU_S) = snapped[i];
}

static double total_of(const struct pw_rank *rank, int column)
{
    double total = 0;
    for (guint socket = 0; socket < rank->timelines->len; socket++)
        if (rank->timelines->pdata[socket])
            total += pw_series_sum(rank->timelines->pdata[socket], column);
    return total;
}

static void fit_column(const GArray *fits, int shared_count, int column, double step_seconds)
{
    bool is_clock = column == PW_RANK_CPU_S;
    g_autofree struct estimate *shared = g_new0(struct estimate, (size_t)shared_count);
    struct problem problem = {column, is_clock ? step_seconds : 0,
                              is_clock ? &CLOCK_NOISE : &COUNT_NOISE};
    double seconds = 0, total = 0;
    PW_EACH (const struct rank_fit, fit, fits) {
        total += total_of(fit->rank, column);
        PW_EACH (const struct pw_phase, phase, fit->rank->phases)
            seconds += phase->seconds;
    }
    if (total <= 0 || seconds <= 0)
        return;
    problem.mean = total / seconds;
    fit_shared(&problem, fits, shared, shared_count);
    PW_EACH (const struct rank_fit, fit, fits) {
        g_autofree double *deviations = g_new0(double, fit->rank->phases->len + 1);
        fit_own(&problem, fit, shared, deviations);
        if (is_clock)
            snap_phases(fit, deviations, step_seconds);
    }
}

/* Numbers the largest `limit` of the sizes from POOL + 1, and the rest `others`. One more at the
 * end is the pool. Returns how many numbers there are. */
static int number_largest(const double *sizes, size_t count, size_t limit, int others, int *numbers)
{
    g_autoptr(GArray) largest = pw_largest(sizes, count, limit, 0);
    int next = POOL + 1;
    for (size_t i = 0; i < count; i++)
        numbers[i] = others;
    numbers[count] = POOL;
    PW_EACH (const int, index, largest)
        numbers[*index] = next++;
    return next;
}

/* A phase has the same key in all ranks. Returns how many unknowns there are. */
static int choose_shared_unknowns(const GArray *fits)
{
    g_autoptr(GHashTable) keys = pw_numbering_create();
    g_autoptr(GArray) seconds = PW_ARRAY_OF(double);
    PW_EACH (const struct rank_fit, fit, fits) {
        int *number = fit->shared_unknowns;
        PW_EACH (const struct pw_phase, phase, fit->rank->phases) {
            *number = pw_number_of(keys, phase->key, NULL);
            g_array_set_size(seconds, g_hash_table_size(keys));
            *PW_ROW(double, seconds, *number++) += phase->seconds;
        }
    }
    g_autofree int *unknowns = g_new0(int, seconds->len + 1);
    int count =
        number_largest((void *)seconds->data, seconds->len, MAX_SHARED_PHASES, POOL, unknowns);
    PW_EACH (const struct rank_fit, fit, fits)
        for (guint phase = 0; phase < fit->rank->phases->len; phase++)
            fit->shared_unknowns[phase] = unknowns[fit->shared_unknowns[phase]];
    return count;
}

static struct rank_fit rank_fit_of(const struct pw_rank *rank, double step_seconds)
{
    guint count = rank->phases->len;
    struct rank_fit fit = {rank, g_new(struct pw_cpu_per_phase, 1), g_new0(int, count + 1),
                           g_new0(int, count + 1)};
    g_autofree double *seconds = g_new0(double, count + 1);
    for (guint i = 0; i < count; i++)
        seconds[i] = PW_ROW(struct pw_phase, rank->phases, i)->seconds;
    fit.own_count = number_largest(seconds, count, MAX_RANK_PHASES, -1, fit.own_unknowns);
    double most = 1;
    EACH_SERIES(series, rank)
    {
        for (size_t i = 0; i < series->spans->len; i++, fit.sample_count++) {
            struct pw_row row = pw_series_row(series, i);
            if (seconds_of(&row) > 0)
                most = fmax(most, row.values[PW_RANK_CPU_S] / (seconds_of(&row) + step_seconds));
        }
    }
    *fit.rates = (struct pw_cpu_per_phase){
        (int)count, rank->intervals.width,
        g_new0(double, (size_t)(count + 1) * (size_t)rank->intervals.width),
        .most_cpus = ceil(most - CPU_SLACK)};
    return fit;
}

static void destroy_rates(void *pointer)
{
    struct pw_cpu_per_phase *rates = pointer;
    if (rates)
        g_free(rates->rates);
    g_free(rates);
}

GPtrArray *pw_cpu_per_phase_fit(const struct pw_record *record)
{
    double step_seconds = fmax(pw_seconds(record->node.cpu_tick_ns), LEAST_CLOCK_STEP_SECONDS);
    g_autoptr(GArray) fits = PW_ARRAY_OF(struct rank_fit);
    PW_EACH_RANK (rank, record) {
        struct rank_fit fit = rank_fit_of(rank, step_seconds);
        g_array_append_val(fits, fit);
    }
    int shared_count = choose_shared_unknowns(fits);
    for (int column = 0; column < PW_RANK_EVENTS + (int)record->node.events->len; column++)
        if (column != PW_RANK_HELD_S)
            fit_column(fits, shared_count, column, step_seconds);
    GPtrArray *all = g_ptr_array_new_with_free_func(destroy_rates);
    g_ptr_array_set_size(all, (int)record->ranks->len + 1);
    PW_EACH (const struct rank_fit, fit, fits) {
        pw_correct_cpu_rates(fit->rates, fit->rank, total_of(fit->rank, PW_RANK_CPU_S));
        all->pdata[fit->rank->rank_index] = fit->rates;
        g_free(fit->shared_unknowns);
        g_free(fit->own_unknowns);
    }
    return all;
}
