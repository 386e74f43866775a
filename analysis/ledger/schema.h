/* schema.h - the SQL that makes a ledger, one version after the other. */
#pragma once

#define PW_LEDGER_APPLICATION_ID 0x50574c47 /* "PWLG" */

/* Script N turns version N into version N + 1, and version 0 is an empty file. */
extern const char *const pw_ledger_migrations[];
extern const int pw_ledger_version;
