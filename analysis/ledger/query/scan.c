/* Most runs lie within one day and one rate, and their own row has all that is needed. Only the
 * others are looked up by node and hour. */
#include "analysis/ledger/query/scan.h"

#include "analysis/figures/totals.h"
#include "analysis/ledger/shape.h"

#include <string.h>

/* Every zone's days begin on a quarter of an hour. */
enum { QUARTER_SECONDS = 900, NO_PLACE = -1 };

enum run_column { ID, JOB, START, END, FIGURES, WHOLE_NODES = FIGURES + 4, AT_STAKE, FIRST_KEY };

struct day {
    const char *name, *month;
    double end_unix, month_end_unix;
};

struct scan {
    struct pw_ledger *ledger;
    const struct pw_ledger_query *query;
    pw_piece_visitor *visit;
    void *context;
    int key_count, node_place, day_place, month_place;
    const struct pw_filter *node_filter, *day_filter, *month_filter;
    bool needs_nodes, needs_days, needs_months;
    GHashTable *days_by_quarter;
    struct pw_ledger_piece piece;
    struct pw_scan_result result;
};

void pw_ledger_amounts_add(struct pw_ledger_amounts *sum, const struct pw_ledger_amounts *amounts)
{
    sum->node_seconds += amounts->node_seconds;
    sum->joules += amounts->joules;
    sum->estimated_joules += amounts->estimated_joules;
    sum->own_joules += amounts->own_joules;
    sum->whole_node_joules += amounts->whole_node_joules;
    sum->at_stake_joules += amounts->at_stake_joules;
    for (int kind = 0; kind < PW_RATE_KINDS; kind++)
        sum->rated[kind] += amounts->rated[kind];
}

static double midnight_of(const GDate *date, GTimeZone *zone)
{
    g_autoptr(GDateTime) time = g_date_time_new(zone, g_date_get_year(date), g_date_get_month(date),
                                                g_date_get_day(date), 0, 0, 0);
    return time ? (double)g_date_time_to_unix(time) : INFINITY;
}

static struct day *find_day(const struct pw_ledger_query *query, double time_unix)
{
    struct day *day = g_new(struct day, 1);
    GDate date;
    *day = (struct day){pw_local_time_text(query, time_unix, "%F"),
                        pw_local_time_text(query, time_unix, "%Y-%m"), INFINITY, INFINITY};
    char *rest;
    long year = strtol(day->name, &rest, 10), month = *rest ? strtol(rest + 1, &rest, 10) : 0;
    if (month == 0)
        return day;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, (GDateDay)strtol(rest + 1, NULL, 10), (GDateMonth)month, (GDateYear)year);
    g_date_add_days(&date, 1);
    /* Where clocks go back at midnight, the next day's first 00:00 may have passed already. */
    day->end_unix = fmax(midnight_of(&date, query->zone), time_unix + QUARTER_SECONDS);
    g_date_set_dmy(&date, 1, (GDateMonth)month, (GDateYear)year);
    g_date_add_months(&date, 1);
    day->month_end_unix = fmax(midnight_of(&date, query->zone), day->end_unix);
    return day;
}

static const struct day *day_at(struct scan *scan, double time_unix)
{
    int quarter = (int)((int64_t)time_unix / QUARTER_SECONDS);
    struct day *day = g_hash_table_lookup(scan->days_by_quarter, GINT_TO_POINTER(quarter));
    if (!day) {
        day = find_day(scan->query, (double)quarter * QUARTER_SECONDS);
        g_hash_table_insert(scan->days_by_quarter, GINT_TO_POINTER(quarter), day);
    }
    return day;
}

/* A time in which no key and no rate changes. */
struct stretch {
    double start_unix, end_unix, rates[PW_RATE_KINDS];
    const struct day *day;
};

static struct stretch stretch_from(struct scan *scan, double start_unix, double end_unix)
{
    struct stretch stretch = {start_unix, MIN(end_unix, scan->query->to_unix)};
    for (int kind = 0; kind < PW_RATE_KINDS; kind++)
        stretch.rates[kind] = pw_rate_at(&scan->query->rates[kind], start_unix, &stretch.end_unix);
    if (scan->needs_days || scan->needs_months) {
        stretch.day = day_at(scan, start_unix);
        stretch.end_unix = MIN(stretch.end_unix, scan->needs_days ? stretch.day->end_unix
                                                                  : stretch.day->month_end_unix);
    }
    return stretch;
}

static void extend(struct pw_period *span, const struct stretch *stretch)
{
    span->first_unix = MIN(span->first_unix, stretch->start_unix);
    span->last_unix = MAX(span->last_unix, stretch->end_unix);
}

/* What holds for the whole of a run, as shares of its joules. */
struct run_shares {
    double whole_node, at_stake;
};

static void give(struct scan *scan, const struct stretch *stretch, struct pw_ledger_amounts amounts,
                 const struct run_shares *shares)
{
    if (stretch->day && (!pw_filter_admits(scan->day_filter, stretch->day->name) ||
                         !pw_filter_admits(scan->month_filter, stretch->day->month)))
        return;
    if (stretch->day && scan->day_place != NO_PLACE)
        scan->piece.keys[scan->day_place] = stretch->day->name;
    if (stretch->day && scan->month_place != NO_PLACE)
        scan->piece.keys[scan->month_place] = stretch->day->month;
    amounts.at_stake_joules = shares->at_stake * amounts.joules;
    if (scan->query->counts_own && amounts.own_joules < amounts.joules) {
        amounts.estimated_joules = amounts.estimated_joules / amounts.joules * amounts.own_joules;
        amounts.joules = amounts.own_joules;
    }
    amounts.whole_node_joules = shares->whole_node * amounts.joules;
    for (int kind = 0; kind < PW_RATE_KINDS; kind++) {
        amounts.rated[kind] = amounts.joules / PW_JOULES_PER_KWH * stretch->rates[kind];
        if (isnan(stretch->rates[kind]))
            extend(&scan->result.unrated[kind], stretch);
    }
    extend(&scan->result.found, stretch);
    scan->piece.amounts = amounts;
    scan->visit(&scan->piece, scan->context);
}

static struct pw_ledger_amounts amounts_in(sqlite3_stmt *row, int column)
{
    return (struct pw_ledger_amounts){
        sqlite3_column_double(row, column), sqlite3_column_double(row, column + 1),
        sqlite3_column_double(row, column + 2), sqlite3_column_double(row, column + 3)};
}

static struct pw_ledger_amounts part_of(struct pw_ledger_amounts whole,
                                        const struct pw_energy_shape *shape,
                                        const struct stretch *stretch)
{
    double share = pw_shape_share_before(shape, stretch->end_unix) -
                   pw_shape_share_before(shape, stretch->start_unix);
    double time_share =
        (stretch->end_unix - stretch->start_unix) / (shape->end_unix - shape->start_unix);
    return (struct pw_ledger_amounts){whole.node_seconds * time_share, whole.joules * share,
                                      whole.estimated_joules * share, whole.own_joules * share};
}

static void give_charge(struct scan *scan, sqlite3_stmt *row, const struct run_shares *shares)
{
    double start_unix = sqlite3_column_double(row, 1), end_unix = sqlite3_column_double(row, 2);
    struct pw_ledger_amounts whole = amounts_in(row, 3);
    for (double time_unix = MAX(start_unix, scan->query->from_unix);
         time_unix < MIN(end_unix, scan->query->to_unix);) {
        struct stretch stretch = stretch_from(scan, time_unix, end_unix);
        if (stretch.start_unix == start_unix && stretch.end_unix == end_unix) {
            give(scan, &stretch, whole, shares);
        } else {
            struct pw_energy_shape shape = pw_shape_in(row, 1, 7);
            give(scan, &stretch, part_of(whole, &shape, &stretch), shares);
        }
        time_unix = stretch.end_unix;
    }
}

static void give_charges(struct scan *scan, sqlite3_stmt *row, int64_t run,
                         const struct run_shares *shares)
{
    sqlite3_reset(row);
    sqlite3_bind_int64(row, 1, run);
    while (pw_sql_next(scan->ledger, row)) {
        const char *node = scan->needs_nodes ? pw_sql_text(row, 0) : NULL;
        if (scan->node_place != NO_PLACE)
            scan->piece.keys[scan->node_place] = node;
        if (pw_filter_admits(scan->node_filter, node))
            give_charge(scan, row, shares);
    }
}

static void give_run(struct scan *scan, sqlite3_stmt *row, sqlite3_stmt *charges)
{
    double start_unix = sqlite3_column_double(row, START);
    double end_unix = sqlite3_column_double(row, END);
    struct pw_ledger_amounts amounts = amounts_in(row, FIGURES);
    double at_stake_joules = sqlite3_column_double(row, AT_STAKE);
    struct run_shares shares = {sqlite3_column_int(row, WHOLE_NODES),
                                amounts.joules > 0 ? MIN(at_stake_joules / amounts.joules, 1) : 0};
    scan->piece.job = sqlite3_column_int64(row, JOB);
    for (int i = 0; i < scan->key_count; i++)
        if (i != scan->node_place && i != scan->day_place && i != scan->month_place)
            scan->piece.keys[i] = pw_sql_text(row, FIRST_KEY + i);
    struct stretch stretch = stretch_from(scan, start_unix, end_unix);
    if (!scan->needs_nodes && start_unix >= scan->query->from_unix && stretch.end_unix == end_unix)
        give(scan, &stretch, amounts, &shares);
    else
        give_charges(scan, charges, sqlite3_column_int64(row, ID), &shares);
}

static int place_of(const char *const *keys, const char *key)
{
    for (int i = 0; keys[i]; i++)
        if (strcmp(keys[i], key) == 0)
            return i;
    return NO_PLACE;
}

static void plan(struct scan *scan, const char *const *keys)
{
    const struct pw_period empty = {INFINITY, -INFINITY};
    scan->result = (struct pw_scan_result){empty, {empty, empty}};
    scan->key_count = (int)g_strv_length((char **)keys);
    scan->node_place = place_of(keys, "node");
    scan->day_place = place_of(keys, "day");
    scan->month_place = place_of(keys, "month");
    scan->node_filter = pw_filter_on(scan->query, "node");
    scan->day_filter = pw_filter_on(scan->query, "day");
    scan->month_filter = pw_filter_on(scan->query, "month");
    scan->needs_nodes = scan->node_filter || scan->node_place != NO_PLACE;
    scan->needs_days = scan->day_filter || scan->day_place != NO_PLACE;
    scan->needs_months = scan->month_filter || scan->month_place != NO_PLACE;
}

static char *runs_sql(const struct pw_ledger_query *query, const char *const *keys)
{
    bool has_findings = place_of(keys, PW_FINDING_KEY) != NO_PLACE;
    GString *sql = g_string_new("SELECT id, job, start_unix, end_unix, node_seconds, joules, "
                                "estimated_joules, own_joules, whole_nodes, ");
    g_string_append(sql, has_findings ? "at_stake_joules" : "0");
    for (; *keys; keys++) {
        if (strcmp(*keys, PW_FINDING_KEY) == 0)
            g_string_append(sql, ", finding");
        else
            pw_append_key_sql(g_string_append(sql, ", "), *keys);
    }
    pw_append_filter_sql(g_string_append(sql, " FROM runs INDEXED BY runs_by_job WHERE "), query);
    return g_string_free(g_string_append(sql, " ORDER BY job"), FALSE);
}

struct pw_scan_result pw_scan(struct pw_ledger *ledger, const struct pw_ledger_query *query,
                              const char *const *keys, pw_piece_visitor *visit, void *context)
{
    g_autoptr(GHashTable) days = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *sql = runs_sql(query, keys);
    struct scan scan = {ledger, query, visit, context, .days_by_quarter = days};
    plan(&scan, keys);
    sqlite3_stmt *runs = pw_sql(ledger, sql, "");
    sqlite3_stmt *charges = pw_sql(ledger,
                                   "SELECT node, start_unix, end_unix, node_seconds, joules, "
                                   "estimated_joules, own_joules, shape FROM charges WHERE run = ?",
                                   "");
    while (pw_sql_next(ledger, runs))
        give_run(&scan, runs, charges);
    return scan.result;
}
