#include "analysis/attribute/fault_warnings.h"

#include "analysis/attribute/warnings.h"
#include "analysis/fill/power_log.h"
#include "common/clock.h"

enum { MOST_NAMED = 4 }; /* of one kind */

static const struct {
    const char *kind, *what;
} descriptions[] = {
    {"frozen", "stood still"},
    {"stuck", "was stuck at one reading"},
    {PW_JUMP_FAULT, "was reset, or showed impossible power,"},
    {"unread", "was unreadable"},
    {"unwatched", "went unread, as in a suspended job, and may have wrapped or changed unseen,"},
    {PW_UNLOGGED_FAULT, "has no readings"},
    {PW_UNOPENED_FAULT, "had to wait for its driver"},
    {PW_LONG_MEAN_FAULT, "gives a mean so long that it still held the time before the job"},
};

static const char *describe(const char *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(descriptions); i++)
        if (strcmp(kind, descriptions[i].kind) == 0)
            return descriptions[i].what;
    return "was faulty";
}

static bool are_alike(const struct pw_meter_fault_row *a, const struct pw_meter_fault_row *b)
{
    return a->domain == b->domain && strcmp(a->kind, b->kind) == 0 && b->lost_seconds > 0;
}

/* One warning for all faults like this one, if it is the first of them. */
static void warn_of_kind(GArray *warnings, const struct pw_node *node,
                         const struct pw_meter_fault_row *first)
{
    double seconds = 0, joules = 0, error_joules = 0;
    PW_EACH (const struct pw_meter_fault_row, fault, node->meter_faults) {
        if (!are_alike(first, fault))
            continue;
        if (fault < first)
            return;
        seconds += fault->lost_seconds;
        joules += fault->filled_joules;
        error_joules += fault->error_joules;
    }
    const char *outcome =
        joules > 0
            ? pw_intern_printf("that time's %.*f J are estimated, give or take %.*f J", joules < 10,
                               joules, joules < 10, error_joules)
            : "that time's energy is missing, as too little else was measured to estimate it";
    pw_warnings_add_up_to(
        warnings, MOST_NAMED, pw_intern_printf("meter %s", first->kind), "domain",
        pw_intern_printf("%s on %s %s for %.3g s, starting %.1f s into the run; %s",
                         PW_ROW(struct pw_domain, node->domains, first->domain)->name, node->name,
                         describe(first->kind), seconds, pw_seconds(first->start_ns), outcome));
}

void pw_warn_of_meter_faults(GArray *warnings, const struct pw_node *node)
{
    PW_EACH (const struct pw_meter_fault_row, fault, node->meter_faults)
        if (fault->lost_seconds > 0)
            warn_of_kind(warnings, node, fault);
    for (int i = 0; i < (int)node->domains->len; i++) { /* older runs have no list of faults */
        const struct pw_domain *domain = PW_ROW(struct pw_domain, node->domains, i);
        if (domain->lost_seconds > 0 && !pw_meter_was_faulty(node, i, 0, INT64_MAX))
            pw_warnings_add(warnings, "gap", "domain",
                            "%s on %s was reset or unreadable for %.3g s, whose energy is missing",
                            domain->name, node->name, domain->lost_seconds);
    }
}

double pw_lost_seconds(const struct pw_node *node, const struct pw_domain *domain)
{
    PW_EACH (const struct pw_domain, whole, node->domains)
        if (strcmp(domain->kind, "rest") == 0 && strcmp(whole->name, domain->whole) == 0)
            return whole->lost_seconds;
    return domain->lost_seconds;
}
