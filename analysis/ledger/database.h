/* database.h - a ledger's SQLite file. docs/reference/ledger.md describes its tables.
 *
 * The first failure sticks: later statements do nothing and give no rows. So callers check once, at
 * the end, with pw_ledger_check. */
#pragma once

#include "common/error.h"

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

enum { PW_HOUR_SECONDS = 3600 };

struct pw_ledger;

/* Creates the file, or brings its schema up to date. */
struct pw_ledger *pw_ledger_open_to_add(const char *path, struct pw_error *error);

/* All statements see the ledger as it was at this moment. */
struct pw_ledger *pw_ledger_open_to_read(const char *path, struct pw_error *error);

void pw_ledger_close(struct pw_ledger *ledger);
typedef struct pw_ledger pw_ledger;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pw_ledger, pw_ledger_close)

int pw_ledger_check(const struct pw_ledger *ledger, struct pw_error *error);

/* The ledger keeps the statement, and starts it anew when the same SQL is asked for again. `types`
 * has a letter for each parameter: t for text, i for int64_t and d for double. */
sqlite3_stmt *pw_sql(struct pw_ledger *ledger, const char *sql, const char *types, ...);

/* False after the last row. */
bool pw_sql_next(struct pw_ledger *ledger, sqlite3_stmt *statement);

#define PW_SQL_RUN(ledger, ...) ((void)pw_sql_next(ledger, pw_sql(ledger, __VA_ARGS__)))

/* The first column of the first row; 0 without one. */
int64_t pw_sql_integer(struct pw_ledger *ledger, sqlite3_stmt *statement);

/* Interned, and empty for NULL. */
const char *pw_sql_text(sqlite3_stmt *statement, int column);

/* Appends the text as a literal. */
void pw_sql_append_text(GString *sql, const char *text);
