#include "analysis/ledger/add/store.h"

#include "analysis/ledger/add/charge.h"
#include "common/text/user_name.h"
#include "format/schema/pack.h"

#include <string.h>

/* Slurm gives out an id again after a reset, or when its numbers wrap. */
#define MOST_GAP_WITHIN_JOB_SECONDS (30 * 86400.0)
#define SAME_SECONDS 1e-3

/* The runs and hours that a transaction has touched. */
#define SCRATCH_TABLE(name, columns)                                               \
    "CREATE TEMP TABLE IF NOT EXISTS " name " (" columns ", PRIMARY KEY (" columns \
    ")) WITHOUT ROWID"

bool pw_ledger_knows(struct pw_ledger *ledger, const struct pw_ledger_folder *folder)
{
    return pw_sql_integer(ledger, pw_sql(ledger, "SELECT stamp = ? FROM folders WHERE path = ?",
                                         "it", folder->stamp, folder->path));
}

/* An INSERT whose parameters are the columns that are named, and then the schema's fields. */
static char *insertion(const char *table, const char *first_columns, const struct pw_schema *schema)
{
    g_autoptr(GString) names = g_string_new(first_columns), marks = g_string_new("?");
    for (const char *at = first_columns; (at = strchr(at, ',')); at++)
        g_string_append(marks, ", ?");
    PW_EACH_FIELD (field, schema) {
        if (field->type == PW_TABLE)
            continue;
        g_string_append_printf(names, ", %s", field->name);
        g_string_append(marks, ", ?");
    }
    return g_strdup_printf("INSERT OR REPLACE INTO %s (%s) VALUES (%s)", table, names->str,
                           marks->str);
}

/* Empty text and NaN become NULL, but for the text of a table's rows, which may be a key. */
static void bind_fields(sqlite3_stmt *statement, int first, const void *object,
                        const struct pw_schema *schema)
{
    int parameter = first;
    PW_EACH_FIELD (field, schema) {
        const void *value = pw_field_at(object, field);
        const char *text = field->type == PW_TEXT ? pw_field_text(object, field) : NULL;
        if (text)
            sqlite3_bind_text(statement, parameter++,
                              *text || schema != &pw_entry_schema ? text : NULL, -1, SQLITE_STATIC);
        else if (field->type == PW_INT32)
            sqlite3_bind_int(statement, parameter++, *(const int32_t *)value);
        else if (field->type == PW_INT64)
            sqlite3_bind_int64(statement, parameter++, *(const int64_t *)value);
        else if (field->type == PW_DOUBLE)
            sqlite3_bind_double(statement, parameter++, *(const double *)value);
        else if (field->type == PW_FLOAT)
            pw_shape_bind(statement, parameter++, value);
    }
}

static void touch_hours_of(struct pw_ledger *ledger, int64_t run)
{
    PW_SQL_RUN(ledger,
               "INSERT OR IGNORE INTO touched_hours SELECT hour_unix, node FROM charges "
               "WHERE run = ?",
               "i", run);
}

static void write_tables(struct pw_ledger *ledger, int64_t run, const struct pw_entry *entry)
{
    touch_hours_of(ledger, run);
    PW_EACH_FIELD (field, &pw_entry_schema) {
        if (field->type != PW_TABLE)
            continue;
        const GArray *rows = pw_field_table(entry, field);
        g_autofree char *deletion = g_strdup_printf("DELETE FROM %s WHERE run = ?", field->name);
        g_autofree char *sql = rows->len ? insertion(field->name, "run", field->rows) : NULL;
        PW_SQL_RUN(ledger, deletion, "i", run);
        for (size_t i = 0; i < rows->len; i++) {
            sqlite3_stmt *insert = pw_sql(ledger, sql, "i", run);
            bind_fields(insert, 2, rows->data + i * field->rows->size, field->rows);
            pw_sql_next(ledger, insert);
        }
    }
    touch_hours_of(ledger, run);
}

/* What the ledger has of the same run. */
struct earlier {
    int64_t id, job; /* 0 if it has nothing */
    const char *user, *recorded_user, *digest, *folder;
    int recorded_ranks;
    double seconds;
};

static struct earlier find_earlier(struct pw_ledger *ledger, const char *run_id)
{
    sqlite3_stmt *row = pw_sql(ledger,
                               "SELECT id, job, user, recorded_user, digest, folder, "
                               "recorded_ranks, end_unix - start_unix FROM runs WHERE run_id = ?",
                               "t", run_id);
    struct earlier earlier = {0};
    if (pw_sql_next(ledger, row))
        earlier = (struct earlier){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1),
                                   pw_sql_text(row, 2),          pw_sql_text(row, 3),
                                   pw_sql_text(row, 4),          pw_sql_text(row, 5),
                                   sqlite3_column_int(row, 6),   sqlite3_column_double(row, 7)};
    sqlite3_reset(row);
    return earlier;
}

/* A copy never takes a run from its user, unless that run itself says that it is the copier's. */
static enum pw_add_outcome judge(const struct earlier *earlier, struct pw_arrival *arrival,
                                 const char *user, const char *digest)
{
    const struct pw_entry *entry = arrival->entry;
    if (earlier->id == 0)
        return PW_ADDED;
    bool is_same_folder = strcmp(earlier->folder, pw_valid_text(arrival->folder->path)) == 0;
    bool is_same_user = strcmp(earlier->user, user) == 0;
    if (!is_same_user && !is_same_folder && strcmp(earlier->recorded_user, user) != 0) {
        arrival->reason =
            pw_intern_printf("it is a copy of %s's run in %s", earlier->user, earlier->folder);
        return PW_SKIPPED;
    }
    if (is_same_user && strcmp(earlier->digest, digest) == 0)
        return PW_UNCHANGED;
    double more_seconds = entry->end_unix - entry->start_unix - earlier->seconds;
    if (entry->recorded_ranks < earlier->recorded_ranks || more_seconds < -SAME_SECONDS) {
        arrival->reason = "the ledger has more of this run than the folder has, and keeps that";
        return PW_SKIPPED;
    }
    bool has_grown = entry->recorded_ranks > earlier->recorded_ranks || more_seconds > SAME_SECONDS;
    return has_grown || is_same_folder || !is_same_user ||
                   !g_file_test(earlier->folder, G_FILE_TEST_EXISTS)
               ? PW_REPLACED
               : PW_UNCHANGED;
}

static int64_t job_for(struct pw_ledger *ledger, const struct pw_entry *entry, const char *user,
                       const struct earlier *earlier)
{
    if (earlier->id && strcmp(earlier->user, user) == 0)
        return earlier->job;
    int64_t job = pw_sql_integer(
        ledger, pw_sql(ledger,
                       "SELECT job FROM runs WHERE batch_id = ? AND user = ? AND "
                       "coalesce(cluster, '') = ? AND end_unix > ? AND start_unix < ?",
                       "tttdd", entry->batch_id, user, entry->cluster,
                       entry->start_unix - MOST_GAP_WITHIN_JOB_SECONDS,
                       entry->end_unix + MOST_GAP_WITHIN_JOB_SECONDS));
    return job ? job : 1 + pw_sql_integer(ledger, pw_sql(ledger, "SELECT max(job) FROM runs", ""));
}

static char *digest_of(const struct pw_entry *entry)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    pw_pack_object(packed, entry, &pw_entry_schema);
    return g_compute_checksum_for_data(G_CHECKSUM_MD5, packed->data, packed->len);
}

static void store_arrival(struct pw_ledger *ledger, struct pw_arrival *arrival, const char *sql)
{
    const struct pw_entry *entry = arrival->entry;
    const struct pw_ledger_folder *folder = arrival->folder;
    const char *user = pw_user_name(folder->owner);
    g_autofree char *digest = digest_of(entry), *path = g_utf8_make_valid(folder->path, -1);
    struct earlier earlier = find_earlier(ledger, entry->run_id);
    arrival->outcome = judge(&earlier, arrival, user, digest);
    PW_SQL_RUN(ledger, "INSERT OR REPLACE INTO folders VALUES (?, ?)", "ti", folder->path,
               folder->stamp);
    if (arrival->outcome != PW_ADDED && arrival->outcome != PW_REPLACED)
        return;
    int64_t id = earlier.id
                     ? earlier.id
                     : 1 + pw_sql_integer(ledger, pw_sql(ledger, "SELECT max(id) FROM runs", ""));
    sqlite3_stmt *insert = pw_sql(ledger, sql, "iittt", id, job_for(ledger, entry, user, &earlier),
                                  user, digest, path);
    bind_fields(insert, 6, entry, &pw_entry_schema);
    pw_sql_next(ledger, insert);
    write_tables(ledger, id, entry);
}

static struct pw_charged_reading reading_in(sqlite3_stmt *row)
{
    return (struct pw_charged_reading){
        .read = {.meter = pw_sql_text(row, 0),
                 .shape = pw_shape_in(row, 1, 3),
                 .joules = sqlite3_column_double(row, 4),
                 .rank_joules = sqlite3_column_double(row, 5),
                 .estimated_share = sqlite3_column_double(row, 6),
                 .cpu_seconds = sqlite3_column_double(row, 7),
                 .cpus = sqlite3_column_double(row, 8),
                 .held_cpus = sqlite3_column_int(row, 9),
                 .whole_node = sqlite3_column_int(row, 10),
                 .shared = sqlite3_column_int(row, 11)},
        .stored = {sqlite3_column_double(row, 12), sqlite3_column_double(row, 13),
                   sqlite3_column_double(row, 14), sqlite3_column_double(row, 15)},
        .run = sqlite3_column_int64(row, 16),
        .job = sqlite3_column_int64(row, 17),
        .run_id = pw_sql_text(row, 18),
        .is_allocation = sqlite3_column_int(row, 19),
        .run_start_unix = sqlite3_column_double(row, 20),
        .run_end_unix = sqlite3_column_double(row, 21)};
}

static bool is_same_charge(const struct pw_charge *a, const struct pw_charge *b)
{
    return a->node_seconds == b->node_seconds && a->joules == b->joules &&
           a->estimated_joules == b->estimated_joules && a->own_joules == b->own_joules;
}

static void charge_hour(struct pw_ledger *ledger, int64_t hour_unix, const char *node)
{
    g_autoptr(GArray) readings = PW_ARRAY_OF(struct pw_charged_reading);
    sqlite3_stmt *row =
        pw_sql(ledger,
               "SELECT meter, c.start_unix, c.end_unix, shape, read_joules, c.rank_joules, "
               "estimated_share, cpu_seconds, cpus, held_cpus, whole_node, shared, c.node_seconds, "
               "c.joules, c.estimated_joules, c.own_joules, run, job, run_id, is_allocation, "
               "runs.start_unix, runs.end_unix FROM charges AS c JOIN runs ON runs.id = run "
               "WHERE hour_unix = ? AND node = ?",
               "it", hour_unix, node);
    while (pw_sql_next(ledger, row))
        g_array_append_vals(readings, (struct pw_charged_reading[]){reading_in(row)}, 1);
    pw_charge_readings(readings);
    PW_EACH (const struct pw_charged_reading, reading, readings) {
        const struct pw_charge *charge = &reading->charge;
        if (is_same_charge(charge, &reading->stored))
            continue;
        PW_SQL_RUN(ledger,
                   "UPDATE charges SET node_seconds = ?, joules = ?, estimated_joules = ?, "
                   "own_joules = ? WHERE run = ? AND node = ? AND meter = ? AND start_unix = ?",
                   "ddddittd", charge->node_seconds, charge->joules, charge->estimated_joules,
                   charge->own_joules, reading->run, node, reading->read.meter,
                   reading->read.shape.start_unix);
        PW_SQL_RUN(ledger, "INSERT OR IGNORE INTO touched_runs VALUES (?)", "i", reading->run);
    }
}

static void charge_touched_hours(struct pw_ledger *ledger)
{
    sqlite3_stmt *hour = pw_sql(ledger, "SELECT hour_unix, node FROM touched_hours", "");
    while (pw_sql_next(ledger, hour))
        charge_hour(ledger, sqlite3_column_int64(hour, 0), pw_sql_text(hour, 1));
    PW_SQL_RUN(ledger,
               "UPDATE runs SET (node_seconds, joules, estimated_joules, own_joules) = "
               "(SELECT total(node_seconds), total(joules), total(estimated_joules), "
               "total(own_joules) FROM charges WHERE run = runs.id) WHERE id IN touched_runs",
               "");
    PW_SQL_RUN(ledger, "DELETE FROM touched_hours", "");
    PW_SQL_RUN(ledger, "DELETE FROM touched_runs", "");
}

int pw_ledger_store(struct pw_ledger *ledger, GArray *arrivals, struct pw_error *error)
{
    g_autofree char *sql = insertion("runs", "id, job, user, digest, folder", &pw_entry_schema);
    PW_SQL_RUN(ledger, SCRATCH_TABLE("touched_hours", "hour_unix, node"), "");
    PW_SQL_RUN(ledger, SCRATCH_TABLE("touched_runs", "run"), "");
    PW_SQL_RUN(ledger, "BEGIN IMMEDIATE", "");
    PW_EACH (struct pw_arrival, arrival, arrivals)
        store_arrival(ledger, arrival, sql);
    charge_touched_hours(ledger);
    PW_SQL_RUN(ledger, "COMMIT", "");
    return pw_ledger_check(ledger, error);
}
