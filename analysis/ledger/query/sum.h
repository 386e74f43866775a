/* sum.h - a ledger's energy, CO2e and cost, grouped by keys. */
#pragma once

#include "analysis/ledger/database.h"
#include "analysis/ledger/query/query.h"

/* The keys end with NULL; without any there is one row. A page also gets a timeline and, without
 * keys, the tables of a monthly report. */
struct pw_ledger_report *pw_ledger_sum(struct pw_ledger *ledger,
                                       const struct pw_ledger_query *query, const char *const *keys,
                                       bool is_for_page);
