#include "analysis/model/terms.h"

#include <glib.h>
#include <math.h>

const struct pw_meter_priors pw_meter_kinds[] = {
    [PW_PACKAGE_METER] = {PACKAGE_STATIC_SHARE, 1, LEAST_INTERVALS, LEAST_CPU_ERROR},
    [PW_DRAM_METER] = {PW_DRAM_STATIC_SHARE, WIDE_SPREAD, LEAST_INTERVALS, LEAST_CPU_ERROR},
    [PW_GPU_METER] = {GPU_STATIC_SHARE, WIDE_SPREAD, LEAST_GPU_INTERVALS, LEAST_ERROR},
};

static double always(G_GNUC_UNUSED const struct pw_state *state)
{
    return 1;
}

static double fast_warmth(const struct pw_state *state)
{
    return state->warmth[0];
}

static double slow_warmth(const struct pw_state *state)
{
    return state->warmth[1];
}

static double log_frequency(const struct pw_state *state)
{
    return log(state->frequency);
}

static double shared_cores(const struct pw_state *state)
{
    return state->shared_core_share;
}

/* The busy CPUs woke the socket, so they share the step. */
static double step_out_of_idle(const struct pw_state *state)
{
    bool shows = state->is_alone && state->cpu_count >= LEAST_STEP_CPUS;
    return shows ? state->cpu_count / fmax(state->busy_cpus, 1) : 0;
}

#define FACTOR(name, value)                                                                 \
    static double name(G_GNUC_UNUSED const struct pw_traits *user, G_GNUC_UNUSED int event) \
    {                                                                                       \
        return (value);                                                                     \
    }

FACTOR(anyone, 1)
FACTOR(other_processes, user->is_other)
FACTOR(polling, user->is_polling)
FACTOR(uncounted_code, !user->is_polling && !user->is_counted)
FACTOR(counted_code, !user->is_polling && user->is_counted)
FACTOR(signature, user->signature[event])
FACTOR(signature_among_few, user->is_among_few ? user->signature[event] : 0)
FACTOR(small_cores, user->small_core_share)
FACTOR(sibling_share, user->sibling_share)
FACTOR(several_ranks, !user->is_lone_rank)
FACTOR(lone_rank, user->is_lone_rank)

enum {
    PACKAGE = 1 << PW_PACKAGE_METER,
    CPUS = PACKAGE | 1 << PW_DRAM_METER,
    ALL = CPUS | 1 << PW_GPU_METER,
};

const struct pw_term pw_terms[] = {
    {always, NULL, PW_PER_METER, ALL, STATIC_PRIOR, .is_static = true},
    {fast_warmth, NULL, PW_PER_METER, ALL, WARMING_PRIOR, .is_static = true},
    {slow_warmth, NULL, PW_PER_METER, ALL, WARMING_PRIOR, .is_static = true},
    {log_frequency, NULL, PW_PER_METER, PACKAGE, FREQUENCY_PRIOR},
    {step_out_of_idle, NULL, PW_PER_METER, PACKAGE, STEP_PRIOR},
    {shared_cores, NULL, PW_PER_METER, CPUS, SECOND_THREAD_PRIOR},
    {NULL, anyone, PW_PER_METER, ALL, MEAN_PRIOR},
    {NULL, other_processes, PW_PER_METER, ALL, OTHER_PRIOR},
    {NULL, polling, PW_PER_METER, CPUS, MPI_PRIOR},
    {NULL, polling, PW_PER_PHASE, CPUS, CALL_PRIOR},
    {NULL, uncounted_code, PW_PER_PHASE, ALL, PHASE_PRIOR, .is_learnt = true},
    {NULL, counted_code, PW_PER_PHASE, CPUS, COUNTED_PHASE_PRIOR, .is_learnt = true},
    {NULL, signature, PW_PER_EVENT, CPUS, EVENT_PRIOR},
    {NULL, signature_among_few, PW_PER_EVENT, CPUS, MEASURED_EVENT_PRIOR, .is_measured = true},
    {NULL, small_cores, PW_PER_METER, CPUS, SMALL_CORE_PRIOR},
    {NULL, sibling_share, PW_PER_METER, CPUS, SHARED_CORE_PRIOR},
    {NULL, several_ranks, PW_PER_RANK_GROUP, CPUS, RANK_GROUP_PRIOR, .is_learnt = true},
    {NULL, lone_rank, PW_PER_RANK_GROUP, CPUS, LONE_RANK_PRIOR, .is_learnt = true},
    {NULL, anyone, PW_PER_FUNCTION, CPUS, FUNCTION_PRIOR},
};

const int pw_term_count = G_N_ELEMENTS(pw_terms);

double pw_core_factor(const struct pw_traits *user)
{
    return pow(user->speed, PW_FREQUENCY_EXPONENT) *
           pow(SECOND_THREAD_FACTOR, user->sibling_share) *
           pow(SMALL_CORE_FACTOR, user->small_core_share);
}
