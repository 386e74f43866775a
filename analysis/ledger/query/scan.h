/* scan.h - goes through the charges that a query asks for, job by job, in constant memory. */
#pragma once

#include "analysis/ledger/database.h"
#include "analysis/ledger/query/query.h"

/* A key for scans alone: the kind of a run's largest finding. */
#define PW_FINDING_KEY "finding"

struct pw_ledger_amounts {
    double node_seconds, joules, estimated_joules, own_joules;
    double whole_node_joules, at_stake_joules;
    double rated[PW_RATE_KINDS]; /* grams and money, without a PUE; NaN if a rate is missing */
};

void pw_ledger_amounts_add(struct pw_ledger_amounts *sum, const struct pw_ledger_amounts *amounts);

/* A run, or a part of it over which no key and no rate changes. */
struct pw_ledger_piece {
    int64_t job;
    const char *keys[PW_MOST_KEYS]; /* interned, and empty for none */
    struct pw_ledger_amounts amounts;
};

struct pw_period {
    double first_unix, last_unix; /* infinite, the wrong way round, while it is empty */
};

struct pw_scan_result {
    struct pw_period found, unrated[PW_RATE_KINDS];
};

typedef void pw_piece_visitor(const struct pw_ledger_piece *piece, void *context);

/* The keys end with NULL. */
struct pw_scan_result pw_scan(struct pw_ledger *ledger, const struct pw_ledger_query *query,
                              const char *const *keys, pw_piece_visitor *visit, void *context);
