#include "analysis/model/fit/design_matrix.h"

#include "analysis/model/fit/state.h"

#include <math.h>

/* The time of one row of effects, in the interval in hand. */
struct entry {
    int effects;
    double seconds, cpu_seconds;
    bool may_block;
};

struct builder {
    const struct pw_usage *usage;
    const struct pw_unknowns *unknowns;
    const struct pw_function_model *functions;
    struct pw_state_reader states;
    guint first_sample;
    struct entry *entries; /* with room for those of any interval */
    size_t entry_count;
    double *state_factors; /* as a row of the state's sums */
    struct pw_sum sum;
};

/* A phase that keeps no whole number of CPUs busy works and blocks by turns, and only the rank's
 * CPU clock tells how much of each an interval had. The clock is not followed within one of its
 * steps, nor when no CPU was idle: time that went missing then was taken by another process, which
 * drew power in the rank's place. Returns the CPU time that stays unexplained. */
static double follow_cpu_clock(const struct pw_usage *usage, const struct pw_row *row,
                               const struct pw_time *clock, struct entry *entries, size_t count)
{
    int index = clock->rank_index;
    bool is_known = index >= 0 && index < usage->rank_count && usage->cpu_per_phase[index];
    double threads = is_known ? usage->cpu_per_phase[index]->most_cpus : usage->cpu_count;
    double surplus = clock->seconds, expected = 0, step = usage->clock_step_seconds;
    for (size_t i = 0; i < count; i++) {
        surplus -= entries[i].cpu_seconds;
        expected += entries[i].may_block ? entries[i].cpu_seconds : 0;
    }
    if (fabs(surplus) <= step * sqrt(threads))
        return 0;
    double idle_cpus = usage->cpu_count - row->values[PW_SOCKET_BUSY_S] / pw_row_seconds(row);
    if (!(idle_cpus > LEAST_IDLE_CPUS && expected > -surplus - step && expected > 0))
        return surplus;
    for (size_t i = 0; i < count; i++)
        entries[i].cpu_seconds *= entries[i].may_block ? fmax(1 + surplus / expected, 0) : 1;
    return surplus * FOLLOWED_CLOCK_ERROR;
}

/* The times of one local rank are neighbours. Returns the CPU time that stays unexplained. */
static double add_local_rank(struct builder *builder, const struct pw_row *row,
                             const struct pw_time *times, size_t count)
{
    const struct pw_time *clock = NULL;
    size_t first = builder->entry_count;
    for (const struct pw_time *time = times; time < times + count; time++) {
        if (time->phase == PW_CPU_TIME) {
            clock = time;
            continue;
        }
        int index = pw_effects_of_time(builder->unknowns, time);
        const struct pw_effects *effects =
            PW_ROW(struct pw_effects, builder->unknowns->effects, index);
        builder->entries[builder->entry_count++] = (struct entry){
            index, time->seconds, effects->busy_cpus * time->seconds, effects->may_block};
    }
    return clock ? follow_cpu_clock(builder->usage, row, clock, builder->entries + first,
                                    builder->entry_count - first)
                 : 0;
}

/* For each row of effects: by unknown of the state, its factor times seconds; then the seconds. */
static double *state_sums_of(const struct pw_design_matrix *design,
                             const struct pw_unknowns *unknowns, size_t effects)
{
    return design->state_sums + effects * (size_t)(unknowns->state_count + 1);
}

static void add_state(struct pw_design_matrix *design, struct builder *builder,
                      const struct pw_state *state, double seconds)
{
    const struct pw_unknowns *unknowns = builder->unknowns;
    double *factors = builder->state_factors;
    for (int unknown = 0; unknown < unknowns->state_count; unknown++) {
        double cpus = unknown < unknowns->static_count ? state->cpu_count : state->busy_cpus;
        factors[unknown] = pw_term_of(unknowns, unknown)->of_state(state);
        if (factors[unknown] != 0)
            pw_sum_add(&builder->sum, unknown, factors[unknown] * cpus * seconds);
    }
    factors[unknowns->state_count] = 1;
    for (size_t i = 0; i < builder->entry_count; i++)
        pw_add_multiple(state_sums_of(design, unknowns, (size_t)builder->entries[i].effects),
                        builder->entries[i].seconds, factors, (size_t)unknowns->state_count + 1);
}

static void follow_counts(struct builder *builder, const struct pw_row *row, double cpu_seconds)
{
    const struct pw_unknowns *unknowns = builder->unknowns;
    for (int event = 0; event < builder->usage->width - PW_RANK_EVENTS; event++) {
        double signature =
            pw_signature(&unknowns->traits, row->values + PW_SOCKET_EVENTS, cpu_seconds, event);
        if (unknowns->measured[event] && isfinite(signature))
            *pw_sum_factor(&builder->sum, unknowns->measured[event]) = signature * cpu_seconds;
    }
}

static void add_equation(struct pw_design_matrix *design, struct builder *builder,
                         const struct pw_row *row, double joules, double other_cpus)
{
    double seconds = pw_row_seconds(row), other_seconds = other_cpus * seconds;
    if (pw_is_background(builder->usage, other_cpus)) {
        joules -= design->background_watts * other_seconds;
        other_seconds = 0;
    }
    double unexplained = 0, cpu_seconds = 0;
    builder->entry_count = 0;
    for (size_t first = 0, next = 0; first < row->time_count; first = next) {
        while (next < row->time_count &&
               row->times[next].rank_index == row->times[first].rank_index)
            next++;
        unexplained += pow(add_local_rank(builder, row, row->times + first, next - first), 2);
    }
    builder->entries[builder->entry_count++] = (struct entry){PW_IDLE_USER, seconds, 0};
    builder->entries[builder->entry_count++] =
        (struct entry){PW_OTHER_USER, other_seconds, other_seconds};
    for (size_t i = 0; i < builder->entry_count; i++) {
        const struct entry *entry = &builder->entries[i];
        cpu_seconds += entry->cpu_seconds;
        if (entry->cpu_seconds > 0)
            pw_add_effects(builder->unknowns, entry->effects, entry->cpu_seconds, &builder->sum);
    }
    struct pw_state state =
        pw_state_during(&builder->states, row, cpu_seconds - other_seconds, other_seconds);
    add_state(design, builder, &state, seconds);
    follow_counts(builder, row, cpu_seconds - other_seconds);
    pw_add_function_summands(builder->functions, row, &builder->first_sample, &builder->sum);

    bool follows = design->count && design->intervals[design->count - 1].end_ns == row->start_ns;
    pw_equations_add(&design->equations, (struct pw_equation){.value = joules, .follows = follows},
                     &builder->sum);
    design->intervals[design->count++] = (struct pw_interval){
        row->start_ns, row->end_ns, seconds, joules / seconds, other_cpus, sqrt(unexplained)};
    design->mean_seconds += (seconds - design->mean_seconds) / (double)design->count;
    design->mean_joules += (joules - design->mean_joules) / (double)design->count;
}

/* The load of other processes is known to within the steps of /proc/stat. Left in, that noise would
 * convince the fit that a steady neighbour draws nothing. So each stretch in which the load stays
 * within the noise gets its mean. By interval; NaN where it is unknown. */
static double *smooth_other_cpus(const struct pw_usage *usage)
{
    size_t count = usage->intervals->spans->len;
    double *cpus = g_new(double, count + 1), noise = OTHER_NOISE_CPUS * sqrt(usage->cpu_count);
    for (size_t first = 0, next = 0; first < count; first = next) {
        double mean = 0, seconds = 0;
        for (; next < count; next++) {
            struct pw_row row = pw_series_row(usage->intervals, next);
            double own = row.values[PW_SOCKET_OTHER_S] / pw_row_seconds(&row);
            if (next > first && !(fabs(own - mean) <= noise))
                break;
            seconds += pw_row_seconds(&row);
            mean += (own - mean) * pw_row_seconds(&row) / seconds;
        }
        for (size_t i = first; i < next; i++)
            cpus[i] = mean < 0 ? 0 : mean;
    }
    return cpus;
}

void pw_design_matrix_init(struct pw_design_matrix *design, const struct pw_unknowns *unknowns,
                           const struct pw_function_model *functions, int column,
                           double background_watts)
{
    const struct pw_usage *usage = unknowns->usage;
    *design = (struct pw_design_matrix){
        .intervals = g_new(struct pw_interval, usage->intervals->spans->len + 1),
        .background_watts = background_watts,
        .state_sums =
            g_new0(double, (size_t)unknowns->effects->len *(size_t)(unknowns->state_count + 1))};
    pw_equations_init(&design->equations);
    size_t most_times = 0;
    PW_EACH (const struct pw_span, span, usage->intervals->spans)
        most_times = MAX(most_times, (size_t)span->time_count);
    g_autofree struct entry *entries = g_new(struct entry, most_times + PW_FIRST_RANK_USER);
    g_autofree double *factors = g_new(double, (size_t)unknowns->state_count + 1);
    g_autofree double *other_cpus = smooth_other_cpus(usage);
    struct builder builder = {usage, unknowns, functions, .entries = entries,
                              .state_factors = factors};
    pw_state_reader_init(&builder.states, usage);
    pw_sum_init(&builder.sum, (int)unknowns->terms->len);
    for (size_t i = 0; i < usage->intervals->spans->len; i++) {
        struct pw_row row = pw_series_row(usage->intervals, i);
        if (!isnan(row.values[column]) && !isnan(other_cpus[i]))
            add_equation(design, &builder, &row, row.values[column] * 1e-6, other_cpus[i]);
    }
    pw_sum_clear(&builder.sum);
}

void pw_design_matrix_clear(struct pw_design_matrix *design)
{
    pw_equations_clear(&design->equations);
    g_free(design->intervals);
    g_free(design->state_sums);
}

/* One that no interval names goes by its group, or else by all the time, which is idle's. */
double pw_mean_state(const struct pw_design_matrix *design, const struct pw_unknowns *unknowns,
                     size_t user, int unknown)
{
    int group = unknowns->groups.of_user[user], seconds = unknowns->state_count;
    const double *sums = state_sums_of(design, unknowns, user);
    if (sums[seconds] <= 0 && group >= 0)
        sums = state_sums_of(design, unknowns, unknowns->usage->users->len + (size_t)group);
    if (sums[seconds] <= 0)
        sums = state_sums_of(design, unknowns, PW_IDLE_USER);
    return sums[unknown] / sums[seconds];
}
