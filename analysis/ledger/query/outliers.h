/* outliers.h - nodes and programs that take more energy than they do for like work elsewhere. */
#pragma once

#include "analysis/ledger/database.h"
#include "analysis/ledger/query/query.h"

/* Each adds a table of at most so many rows, by falling excess. */
void pw_add_hungry_nodes(struct pw_ledger_report *report, struct pw_ledger *ledger,
                         const struct pw_ledger_query *query, guint most);
void pw_add_grown_programs(struct pw_ledger_report *report, struct pw_ledger *ledger,
                           const struct pw_ledger_query *query, guint most);
