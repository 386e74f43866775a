#include "recorder/sockets/sample_rate.h"

#include "common/hash.h"
#include "common/hot.h"

#include <glib.h>
#include <math.h>

static const double SHORTEST_WAIT_NS = 10e6, LONGEST_SHORT_WAIT_NS = 100e6;
/* With many ranks, quicker samples would only fill the reservoir with a shorter part of the run. */
static const double SHORTEST_WAIT_NS_OF_64 = 19e6;
/* The trace of calls and the levels of gauges suffer beyond the first. Only dear samples go there.
 */
static const double LONG_WAIT_NS = 200e6, LONGEST_WAIT_NS = 700e6;
static const double SHORTEST_WINDOW_NS = 100e6, LONGEST_WINDOW_NS = 1e9;
static const double WINDOW_NS_PER_RANK = 16e6, SHARED_WINDOW_NS_PER_RANK = 4e6;

/* Shares of one core. CPU time saved while sampling slowly may be spent on sampling fast. */
static const double FAST_BUDGET = 0.004, LONG_RUN_BUDGET = 0.0018, SLOW_BUDGET = 0.001;
static const double FAST_BUDGET_OF_64 = 0.0045;
static const double DEAR_SAMPLES_BUDGET = 0.006;
static const double MOST_DEBT_NS = 50e6, MOST_DEBT_NS_PER_RANK = 1.5e6;

struct pw_sample_rate pw_sample_rate_start(double fixed_ns)
{
    double wait_ns = fixed_ns > 0 ? fixed_ns : SHORTEST_WAIT_NS;
    return (struct pw_sample_rate){fixed_ns > 0, wait_ns, wait_ns};
}

static double long_wait_ns(const struct pw_sample_rate *rate)
{
    double slow_ns = 2 * rate->cost_ns / SLOW_BUDGET - rate->short_wait_ns;
    double dear_ns = 2 * rate->cost_ns / DEAR_SAMPLES_BUDGET - rate->short_wait_ns;
    return CLAMP(slow_ns, rate->short_wait_ns, CLAMP(dear_ns, LONG_WAIT_NS, LONGEST_WAIT_NS));
}

void pw_sample_rate_adapt(struct pw_sample_rate *rate, const struct pw_sample_load *load)
{
    if (rate->is_fixed)
        return;
    /* Beyond 64 ranks, a sample's cost is met half by a larger budget and half by longer waits.
     */
    double growth = sqrt(load->ranks / 64.0), budget_factor = MAX(growth, 1);
    double thrift = pow(budget_factor, 1 / 16.0); /* with saves, 256 ranks then stay below 1% */
    double most_debt_ns = MAX(MOST_DEBT_NS, MOST_DEBT_NS_PER_RANK * load->ranks);
    double shortest_ns =
        CLAMP(SHORTEST_WAIT_NS_OF_64 * growth * thrift, SHORTEST_WAIT_NS, LONGEST_SHORT_WAIT_NS);
    rate->cost_ns += 0.25 * ((double)load->cpu_ns / (double)load->samples - rate->cost_ns);
    rate->debt_ns += (double)load->cpu_ns - LONG_RUN_BUDGET * budget_factor * (double)load->ns;
    rate->debt_ns = CLAMP(rate->debt_ns, 0, 2 * most_debt_ns);
    double fast_budget = MAX(FAST_BUDGET, FAST_BUDGET_OF_64 * growth / thrift) + load->extra_budget;
    rate->short_wait_ns = CLAMP(rate->cost_ns / fast_budget, shortest_ns, LONGEST_SHORT_WAIT_NS);
    bool is_fast = load->extra_budget > 0 || (load->has_new_phases && rate->debt_ns < most_debt_ns);
    rate->long_wait_ns = is_fast ? rate->short_wait_ns : long_wait_ns(rate);
}

/* Time is cut into steps, and of those in reach the one with the lowest hash wins. Those that an
 * earlier wait has passed over seldom do, which makes waits 2% longer than the middle of that. */
PW_HOT int64_t pw_next_sample_ns(int64_t unix_ns, double mean_ns)
{
    enum { WIDEST_STEP_BITS = 19, LEAST_STEPS = 8 };
    int bits = MIN((int)g_bit_storage((gulong)(mean_ns / LEAST_STEPS)) - 1, WIDEST_STEP_BITS);
    int64_t best = (unix_ns + (int64_t)(0.49 * mean_ns)) >> bits,
            end = (unix_ns + (int64_t)(1.47 * mean_ns)) >> bits;
    uint64_t lowest = UINT64_MAX;
    for (int64_t step = best; step <= end; step++) {
        uint64_t hash = pw_hash_number((uint64_t)step);
        best = hash < lowest ? step : best;
        lowest = MIN(hash, lowest);
    }
    return best << bits | (int64_t)(lowest & ((UINT64_C(1) << bits) - 1));
}

PW_HOT int64_t pw_window_ns(int ranks, bool has_neighbours)
{
    double ns = ranks * (has_neighbours ? SHARED_WINDOW_NS_PER_RANK : WINDOW_NS_PER_RANK);
    return (int64_t)CLAMP(ns, SHORTEST_WINDOW_NS, LONGEST_WINDOW_NS);
}
