#include "tests/support/simulation/score.h"

#include "analysis/aggregate/aggregate.h"

#include <math.h>
#include <stdlib.h>

struct pw_job *pw_simulation_merge(const struct pw_simulation *simulation, const char *model)
{
    struct pw_aggregate *aggregate = pw_aggregate_create(model);
    pw_aggregate_add_node(aggregate, pw_simulation_record(simulation));
    return pw_aggregate_finish(aggregate);
}

static double truth_of(const struct pw_simulation *simulation, const struct pw_job *job,
                       const struct pw_job_phase *phase)
{
    const char *name =
        phase->region < 0 ? "-1" : PW_ROW(struct pw_job_region, job->regions, phase->region)->name;
    return pw_simulation_true_joules(simulation, phase->rank, (int)strtol(name, NULL, 10));
}

static double metered_joules(struct pw_record *record)
{
    double joules = 0;
    PW_EACH (const struct pw_domain, domain, record->node.domains)
        joules += 1e-6 * pw_series_sum(&pw_record_socket(record, domain->socket)->timeline,
                                       domain->column);
    return joules;
}

struct pw_score pw_simulation_score(const struct pw_simulation *simulation,
                                    const struct pw_job *job)
{
    struct pw_score score = {.error =
                                 fabs(job->other_joules - pw_simulation_other_joules(simulation)),
                             .least_joules = MIN(job->idle_joules, job->other_joules),
                             .other_joules = pw_simulation_other_joules(simulation)};
    double truth = pw_simulation_other_joules(simulation),
           attributed = job->idle_joules + job->other_joules,
           metered = metered_joules(pw_simulation_record(simulation));
    PW_EACH (const struct pw_job_phase, phase, job->rank_phases) {
        double joules = truth_of(simulation, job, phase);
        truth += joules;
        attributed += phase->joules;
        score.error += fabs(phase->joules - joules);
        score.width += phase->joules_error;
        score.least_joules = MIN(score.least_joules, MIN(phase->joules, phase->joules_error));
        score.cells += joules > 0;
        score.covered += joules > 0 && fabs(phase->joules - joules) <= phase->joules_error;
    }
    PW_EACH (const struct pw_job_phase, phase, job->phases) {
        double joules = truth_of(simulation, job, phase);
        score.sums += joules > 0;
        score.sums_covered += joules > 0 && fabs(phase->joules - joules) <= phase->joules_error;
    }
    score.imbalance = MAX(fabs(attributed - metered), fabs(job->joules - metered)) / metered;
    score.error /= truth;
    score.width /= truth;
    return score;
}
