/* add.h - brings a ledger up to date with the runs below some folders. */
#pragma once

#include "analysis/ledger/table.h"
#include "common/error.h"

/* Names each run that it skips on stderr. Returns a row for each run that was added, replaced or
 * skipped. A failure keeps what was stored up to then. */
struct pw_ledger_report *pw_ledger_add(const char *ledger_path, char *const *dirs,
                                       struct pw_error *error);
