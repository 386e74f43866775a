#include "analysis/findings/findings.h"

#include "analysis/figures/figures.h"

static pw_rule *const rules[] = {PW_RULES};

GArray *pw_find_all(const struct pw_job *job)
{
    GArray *findings = PW_ARRAY_OF(struct pw_finding);
    bool has_phases = job->joules > 0 && !job->owner.is_allocation;
    for (size_t i = 0; has_phases && i < G_N_ELEMENTS(rules); i++)
        rules[i](job, findings);
    pw_sort_falling(findings, PW_JOULES_OF(pw_finding));
    return findings;
}
