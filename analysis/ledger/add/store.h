/* store.h - writes entries into the ledger, and keeps the charges right. */
#pragma once

#include "analysis/ledger/add/entry.h"
#include "analysis/ledger/add/folder.h"
#include "analysis/ledger/database.h"

enum pw_add_outcome { PW_ADDED, PW_REPLACED, PW_UNCHANGED, PW_SKIPPED, PW_OUTCOME_COUNT };

struct pw_arrival {
    const struct pw_ledger_folder *folder;
    struct pw_entry *entry;
    enum pw_add_outcome outcome;
    const char *reason; /* why it was skipped */
};

/* Whether the folder was as it is now when it was last stored. */
bool pw_ledger_knows(struct pw_ledger *ledger, const struct pw_ledger_folder *folder);

/* All of them or none, in one transaction. Sets their outcomes. */
int pw_ledger_store(struct pw_ledger *ledger, GArray *arrivals, struct pw_error *error);
