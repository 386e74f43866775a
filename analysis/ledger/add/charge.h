/* charge.h - divides what one node drew in one hour among the runs that read it, so that nothing is
 * counted twice. docs/reference/ledger.md gives the rules. */
#pragma once

#include "analysis/ledger/add/entry.h"

struct pw_charge {
    double node_seconds, joules, estimated_joules, own_joules;
};

struct pw_charged_reading {
    struct pw_entry_reading read; /* its meter is interned */
    int64_t run, job;
    const char *run_id;
    bool is_allocation;
    double run_start_unix, run_end_unix;
    struct pw_charge stored, charge;
};

/* Sets each one's charge, and reorders them. Their first order makes no difference. */
void pw_charge_readings(GArray *readings);
