/* top.h - where a site could save energy. docs/reference/ledger.md gives the thresholds. */
#pragma once

#include "analysis/ledger/database.h"
#include "analysis/ledger/query/query.h"

enum pw_top_list {
    PW_TOP_JOBS,
    PW_TOP_USERS,
    PW_TOP_PROGRAMS,
    PW_TOP_NODES,
    PW_TOP_GROWTH,
    PW_TOP_LISTS
};

/* As --by takes them, and as the rows' `kind`; NULL after the last. */
const char *pw_top_list_name(size_t list);

/* `lists` has bit 1 << list for each that is wanted. Each has at most `most` rows. */
struct pw_ledger_report *pw_ledger_top(struct pw_ledger *ledger,
                                       const struct pw_ledger_query *query, unsigned lists,
                                       guint most);
