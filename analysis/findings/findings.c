#include "analysis/findings/findings.h"

#include "analysis/figures/figures.h"

static pw_rule *const rules[] = {PW_RULES};

GArray *pw_find_with_twins(const struct pw_job *job)
{
    job = pw_whole_job(job);
    GArray *findings = PW_ARRAY_OF(struct pw_finding);
    bool has_phases = job->joules > 0 && !job->owner.is_allocation;
    for (size_t i = 0; has_phases && i < G_N_ELEMENTS(rules); i++)
        rules[i](job, findings);
    pw_cover_twins(findings);
    pw_sort_falling(findings, PW_JOULES_OF(pw_finding));
    return findings;
}

GArray *pw_find_all(const struct pw_job *job)
{
    GArray *findings = pw_find_with_twins(job);
    for (guint i = findings->len; i-- > 0;)
        if (PW_ROW(struct pw_finding, findings, i)->covered_by)
            g_array_remove_index(findings, i);
    return findings;
}
