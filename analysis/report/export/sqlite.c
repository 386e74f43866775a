/* The SQLite export: one file with every table of the CSV export. */
#include "config.h"

#include "analysis/report/export/tables.h"

#if HAVE_SQLITE

#include <errno.h>
#include <math.h>
#include <sqlite3.h>
#include <unistd.h>

#define FILE_SETTINGS                                                                          \
    "PRAGMA application_id = 0x5057524e; PRAGMA user_version = 1; PRAGMA journal_mode = OFF; " \
    "PRAGMA synchronous = OFF; BEGIN"

struct export
{
    struct pw_cell_sink sink; /* first, so that its functions can be given the whole */
    sqlite3 *db;
    const char *table;
    GString *columns;
    GHashTable *column_names; /* in lower case, as SQL compares them */
    sqlite3_stmt *insert;     /* NULL during the first row */
    int column_count;
    int status; /* of the first failure */
};

static void check(struct export *export, int status)
{
    if (export->status == SQLITE_OK && status != SQLITE_DONE)
        export->status = status;
}

/* The names of counters are the user's, and may differ only in case. */
static void declare_column(struct export *export, const struct pw_table_cell *cell)
{
    static const char *const types[] = {[PW_TEXT_CELL] = "TEXT",
                                        [PW_FLAG_CELL] = "BOOLEAN",
                                        [PW_COUNT_CELL] = "INTEGER",
                                        [PW_NUMBER_CELL] = "REAL"};
    g_autoptr(GString) name = g_string_new(cell->name);
    while (!g_hash_table_add(export->column_names, g_ascii_strdown(name->str, -1)))
        g_string_append_c(name, '_');
    char *column = sqlite3_mprintf("\"%w\" %s", name->str, types[cell->type]);
    g_string_append_printf(export->columns, "%s%s", export->columns->len ? ", " : "", column);
    sqlite3_free(column);
}

static void add_cell(struct pw_cell_sink *sink, const struct pw_table_cell *cell)
{
    struct export *export = (struct export *)sink;
    int column = ++export->column_count;
    if (!export->insert)
        declare_column(export, cell);
    else if (cell->type == PW_TEXT_CELL)
        sqlite3_bind_text(export->insert, column, cell->text ? cell->text : "", -1,
                          SQLITE_TRANSIENT);
    else /* which stores NaN as NULL */
        sqlite3_bind_double(export->insert, column, isfinite(cell->number) ? cell->number : NAN);
}

static void create_table(struct export *export)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    g_string_printf(sql, "CREATE TABLE \"%s\" (%s)", export->table, export->columns->str);
    check(export, sqlite3_exec(export->db, sql->str, NULL, NULL, NULL));
    g_string_printf(sql, "INSERT INTO \"%s\" VALUES (?", export->table);
    for (int i = 1; i < export->column_count; i++)
        g_string_append(sql, ", ?");
    g_string_append_c(sql, ')');
    check(export, sqlite3_prepare_v2(export->db, sql->str, -1, &export->insert, NULL));
}

static void end_row(struct pw_cell_sink *sink)
{
    struct export *export = (struct export *)sink;
    if (export->insert) {
        check(export, sqlite3_step(export->insert));
        sqlite3_reset(export->insert);
    } else if (export->status == SQLITE_OK) {
        create_table(export);
    }
    export->column_count = 0;
}

static int write_table(sqlite3 *db, const struct pw_job *job, const struct pw_request *request,
                       size_t index)
{
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct export export = {{add_cell, end_row}, db, pw_table_name(index), columns, names};
    pw_write_table(job, request, index, &export.sink);
    sqlite3_finalize(export.insert);
    return export.status;
}

static int write_database(const char *path, const struct pw_job *job,
                          const struct pw_request *request, struct pw_error *error)
{
    sqlite3 *db = NULL;
    int status = sqlite3_open(path, &db);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, FILE_SETTINGS, NULL, NULL, NULL);
    for (size_t i = 0; status == SQLITE_OK && pw_table_name(i); i++)
        status = write_table(db, job, request, i);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
    sqlite3_close(db);
    return status == SQLITE_OK
               ? 0
               : pw_fail(error, 0, "cannot write %s: %s", path, sqlite3_errstr(status));
}

static int copy_file(int fd, FILE *out, struct pw_error *error)
{
    char block[1 << 16];
    ssize_t size;
    while ((size = read(fd, block, sizeof block)) > 0)
        fwrite(block, 1, (size_t)size, out);
    return size < 0 ? pw_fail(error, errno, "cannot read the tables back") : 0;
}

/* By way of a temporary file, since the output may be a pipe, or lie where locks are refused. */
int pw_report_sqlite(const struct pw_job *job, const struct pw_request *request, FILE *out,
                     struct pw_error *error)
{
    if (isatty(fileno(out)))
        return pw_fail(error, 0, "a database is not for a terminal; add -o FILE");
    g_autofree char *path = NULL;
    g_autoptr(GError) failure = NULL;
    int fd = g_file_open_tmp("pwrwrap-XXXXXX.sqlite", &path, &failure);
    if (fd < 0)
        return pw_fail(error, 0, "%s", failure->message);
    int result = write_database(path, job, request, error);
    unlink(path);
    if (result == 0)
        result = copy_file(fd, out, error);
    close(fd);
    return result;
}

#else

int pw_report_sqlite(G_GNUC_UNUSED const struct pw_job *job,
                     G_GNUC_UNUSED const struct pw_request *request, G_GNUC_UNUSED FILE *out,
                     struct pw_error *error)
{
    return pw_fail(error, 0, "this pwrwrap was built without SQLite (Debian: libsqlite3-dev)");
}

#endif
