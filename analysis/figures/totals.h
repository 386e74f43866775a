/* totals.h - figures of a whole job: its own energy, its peak, what it cost, and what profiling it
 * cost. */
#pragma once

#include "format/job/job.h"

#define PW_JOULES_PER_KWH 3.6e6

/* Whether other processes drew enough there to matter. */
bool pw_is_shared_node(const struct pw_job *job, const struct pw_job_node *node);

/* The figure to quote: the ranks' energy on the nodes that others shared, and all of the other
 * nodes'. What meters counted has no bar. */
struct pw_own_energy {
    double joules, joules_error;
    int shared_node_count;
};

struct pw_own_energy pw_own_energy_of(const struct pw_job *job);

/* Of the whole job's own energy, which is what reports lead with. */
double pw_percent_of_own(const struct pw_job *job, double joules);

/* What the job's own energy has beside the ranks': the rest of the nodes that nobody shared. */
struct pw_own_rest {
    double idle_joules, idle_joules_error, other_joules, other_joules_error;
};

struct pw_own_rest pw_own_rest_of(const struct pw_job *job);

/* The bar of job->joules, which is that of its estimates. */
double pw_total_error_joules(const struct pw_job *job);

/* Bit 1 << component (see figures.h) is set for each kind of domain in the total. */
unsigned pw_covers_of(const struct pw_job *job);

/* Those whose total is that of the whole node. A module's meter does not give that. */
int pw_whole_node_count(const struct pw_job *job);

/* The median over the ranks; 0 if it is unknown. */
int pw_threads_per_rank(const struct pw_job *job);

/* Their names. The caller frees the array. */
GPtrArray *pw_loaded_modules(const struct pw_job *job);

/* What the user has said of the site. Each number is NaN if it was not given. */
struct pw_tariff {
    double grams_per_kwh, pue, price_per_kwh;
    const char *currency; /* may be empty */
};

struct pw_footprint {
    double kwh, energy_delay_joule_seconds;
    double facility_kwh;     /* NaN without a PUE */
    double co2e_grams, cost; /* of the facility's energy, or without a PUE of the nodes'; or NaN */
};

struct pw_footprint pw_footprint_of(double joules, double seconds, const struct pw_tariff *tariff);

struct pw_overhead {
    double recorder_seconds, interposer_seconds; /* of CPU time */
    double rank_seconds;                         /* the lives of all ranks */
};

struct pw_overhead pw_overhead_of(const struct pw_job *job);
void pw_overhead_add(struct pw_overhead *sum, const struct pw_overhead *overhead);

/* NaN if the run has no record of it. */
double pw_overhead_seconds(const struct pw_overhead *overhead);
double pw_overhead_share(const struct pw_overhead *overhead);

/* The power timeline with all kinds added up (struct pw_job_power). The caller frees it. */
GArray *pw_total_power(const GArray *power);

/* The highest stretch of the timeline. Both are NaN if the job has none. */
struct pw_peak {
    double watts, seconds;
};

struct pw_peak pw_peak_of(const GArray *power);
