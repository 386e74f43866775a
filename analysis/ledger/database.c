#include "analysis/ledger/database.h"

#include "analysis/ledger/schema.h"
#include "common/clock.h"
#include "common/rows.h"

#include <errno.h>
#include <unistd.h>

enum { BUSY_MS = 600000, WAL_ATTEMPTS = 200, RETRY_MS = 25 };

struct pw_ledger {
    sqlite3 *db;
    const char *path;
    GHashTable *statements;
    bool has_failed;
    struct pw_error failure;
};

static void fail(struct pw_ledger *ledger, const char *reason)
{
    if (!ledger->has_failed)
        pw_fail(&ledger->failure, 0, "cannot use the ledger %s: %s", ledger->path, reason);
    ledger->has_failed = true;
}

static void check(struct pw_ledger *ledger, int status)
{
    if (status != SQLITE_OK && status != SQLITE_ROW && status != SQLITE_DONE)
        fail(ledger, sqlite3_errmsg(ledger->db));
}

int pw_ledger_check(const struct pw_ledger *ledger, struct pw_error *error)
{
    return ledger->has_failed ? pw_fail(error, 0, "%s", ledger->failure.text) : 0;
}

sqlite3_stmt *pw_sql(struct pw_ledger *ledger, const char *sql, const char *types, ...)
{
    sqlite3_stmt *statement = g_hash_table_lookup(ledger->statements, sql);
    if (!statement && !ledger->has_failed) {
        check(ledger, sqlite3_prepare_v2(ledger->db, sql, -1, &statement, NULL));
        g_hash_table_insert(ledger->statements, g_strdup(sql), statement);
    }
    sqlite3_reset(statement);
    va_list values;
    va_start(values, types);
    for (int i = 1; types[i - 1]; i++) {
        if (types[i - 1] == 't')
            sqlite3_bind_text(statement, i, va_arg(values, const char *), -1, SQLITE_TRANSIENT);
        else if (types[i - 1] == 'i')
            sqlite3_bind_int64(statement, i, va_arg(values, int64_t));
        else
            sqlite3_bind_double(statement, i, va_arg(values, double));
    }
    va_end(values);
    return statement;
}

bool pw_sql_next(struct pw_ledger *ledger, sqlite3_stmt *statement)
{
    int status = ledger->has_failed ? SQLITE_DONE : sqlite3_step(statement);
    check(ledger, status);
    return status == SQLITE_ROW;
}

int64_t pw_sql_integer(struct pw_ledger *ledger, sqlite3_stmt *statement)
{
    int64_t value = pw_sql_next(ledger, statement) ? sqlite3_column_int64(statement, 0) : 0;
    sqlite3_reset(statement);
    return value;
}

const char *pw_sql_text(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return g_intern_string(text ? text : "");
}

void pw_sql_append_text(GString *sql, const char *text)
{
    char *literal = sqlite3_mprintf("%Q", text);
    g_string_append(sql, literal);
    sqlite3_free(literal);
}

static void execute(struct pw_ledger *ledger, const char *script)
{
    if (!ledger->has_failed)
        check(ledger, sqlite3_exec(ledger->db, script, NULL, NULL, NULL));
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

/* With path NULL, it is in memory. */
static struct pw_ledger *open_file(const char *path, int flags)
{
    struct pw_ledger *ledger = g_new0(struct pw_ledger, 1);
    ledger->path = g_intern_string(path);
    ledger->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, finalize);
    /* To SQLite, names such as "file:x" and ":memory:" are no files. */
    const char *name = !path ? ":memory:" : *path == '/' ? path : pw_intern_printf("./%s", path);
    int status = sqlite3_open_v2(name, &ledger->db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    int errnum = sqlite3_system_errno(ledger->db);
    if (status != SQLITE_OK)
        fail(ledger, errnum ? g_strerror(errnum) : sqlite3_errstr(status));
    sqlite3_busy_timeout(ledger->db, BUSY_MS);
    /* Those who may only read need the log's two files to exist. */
    sqlite3_file_control(ledger->db, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){1});
    return ledger;
}

/* 0 for an empty file. */
static int version_of(struct pw_ledger *ledger)
{
    int64_t id = pw_sql_integer(ledger, pw_sql(ledger, "PRAGMA application_id", ""));
    int64_t version = pw_sql_integer(ledger, pw_sql(ledger, "PRAGMA user_version", ""));
    bool is_empty = !pw_sql_integer(ledger, pw_sql(ledger, "SELECT 1 FROM sqlite_master", ""));
    if (is_empty && id == 0)
        return 0;
    if (id != PW_LEDGER_APPLICATION_ID || version < 1)
        fail(ledger, "it is a database of something else");
    else if (version > pw_ledger_version)
        fail(ledger,
             pw_intern_printf("it has version %d, and needs a newer pwrwrap", (int)version));
    return ledger->has_failed ? pw_ledger_version : (int)version;
}

static void migrate(struct pw_ledger *ledger)
{
    execute(ledger, "BEGIN IMMEDIATE");
    for (int version = version_of(ledger); version < pw_ledger_version; version++) {
        execute(ledger, pw_ledger_migrations[version]);
        execute(ledger, pw_intern_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                                         PW_LEDGER_APPLICATION_ID, version + 1));
    }
    execute(ledger, "COMMIT");
}

/* With a write-ahead log, readers and the writer never wait for each other. SQLite does not wait
 * for this one lock by itself. */
static void use_log(struct pw_ledger *ledger)
{
    int status = SQLITE_BUSY;
    for (int i = 0; !ledger->has_failed && status == SQLITE_BUSY && i < WAL_ATTEMPTS; i++) {
        pw_sleep_ms(i > 0 ? RETRY_MS : 0);
        status = sqlite3_exec(ledger->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    }
    check(ledger, status);
    execute(ledger, "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 0; "
                    "PRAGMA cache_size = -65536");
}

static struct pw_ledger *unless_failed(struct pw_ledger *ledger, struct pw_error *error)
{
    if (pw_ledger_check(ledger, error) == 0)
        return ledger;
    pw_ledger_close(ledger);
    return NULL;
}

struct pw_ledger *pw_ledger_open_to_add(const char *path, struct pw_error *error)
{
    struct pw_ledger *ledger = open_file(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    execute(ledger, "BEGIN");
    version_of(ledger); /* another program's file is left as it is */
    execute(ledger, "COMMIT");
    use_log(ledger);
    migrate(ledger);
    return unless_failed(ledger, error);
}

static void explain_missing_log(struct pw_ledger *ledger)
{
    int status = sqlite3_errcode(ledger->db);
    if ((status == SQLITE_READONLY || status == SQLITE_CANTOPEN) &&
        g_file_test(ledger->path, G_FILE_TEST_IS_REGULAR) && access(ledger->path, R_OK) == 0)
        pw_fail(&ledger->failure, 0,
                "cannot read the ledger %s without its files -wal and -shm; its owner's next "
                "pwrwrap-ledger add makes them, or you can read a copy in a folder of your own",
                ledger->path);
}

struct pw_ledger *pw_ledger_open_to_read(const char *path, struct pw_error *error)
{
    struct pw_ledger *ledger = open_file(path, SQLITE_OPEN_READONLY);
    execute(ledger, "BEGIN");
    int version = version_of(ledger);
    explain_missing_log(ledger);
    if (version == 0 && !ledger->has_failed) { /* the first add has only just begun */
        pw_ledger_close(ledger);
        ledger = open_file(NULL, SQLITE_OPEN_READWRITE);
        migrate(ledger);
    } else if (version < pw_ledger_version) {
        fail(ledger, "it has an older schema, which the next pwrwrap-ledger add will migrate");
    }
    return unless_failed(ledger, error);
}

void pw_ledger_close(struct pw_ledger *ledger)
{
    if (!ledger)
        return;
    g_hash_table_unref(ledger->statements);
    sqlite3_close(ledger->db);
    g_free(ledger);
}
