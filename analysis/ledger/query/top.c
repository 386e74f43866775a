#include "analysis/ledger/query/top.h"

#include "analysis/figures/sorting.h"
#include "analysis/ledger/query/outliers.h"
#include "analysis/ledger/query/scan.h"
#include "analysis/report/json/objects.h"

enum { MOST_FINDINGS = 16, SPARE_JOBS = 1024 };

static const char *const list_names[] = {"job", "user", "program", "node", "growth", NULL};

const char *pw_top_list_name(size_t list)
{
    return list_names[list];
}

/* A job, a user or a program. */
struct spender {
    const char *name, *user, *program; /* the last two only of a job */
    int64_t job_count, last_job;
    double joules, at_stake_joules;
    double largest_joules; /* at stake in one piece */
    struct {
        const char *kind;
        double joules;
    } findings[MOST_FINDINGS];
};

struct ranking {
    guint most;
    GArray *jobs; /* the last is the current one */
    GHashTable *users, *programs;
};

enum { USER_KEY, PROGRAM_KEY, FINDING_KEY };

static void add_to(struct spender *spender, const struct pw_ledger_piece *piece)
{
    spender->job_count += spender->last_job != piece->job;
    spender->last_job = piece->job;
    spender->joules += piece->amounts.joules;
    spender->at_stake_joules += piece->amounts.at_stake_joules;
    for (int i = 0; piece->amounts.at_stake_joules > 0 && i < MOST_FINDINGS; i++) {
        if (spender->findings[i].kind && spender->findings[i].kind != piece->keys[FINDING_KEY])
            continue;
        spender->findings[i].kind = piece->keys[FINDING_KEY];
        spender->findings[i].joules += piece->amounts.at_stake_joules;
        return;
    }
}

static struct spender *spender_named(GHashTable *spenders, const char *name)
{
    struct spender *spender = g_hash_table_lookup(spenders, name);
    if (!spender) {
        spender = g_new0(struct spender, 1);
        spender->name = name;
        g_hash_table_insert(spenders, (void *)name, spender);
    }
    return spender;
}

static GArray *keep_largest(GArray *spenders, guint most)
{
    pw_sort_falling(spenders, offsetof(struct spender, at_stake_joules));
    guint count = MIN(spenders->len, most);
    while (count > 0 && !(PW_ROW(struct spender, spenders, count - 1)->at_stake_joules > 0))
        count--;
    return g_array_set_size(spenders, count);
}

static struct spender *current_job(struct ranking *ranking, int64_t job)
{
    GArray *jobs = ranking->jobs;
    if (jobs->len == 0 || PW_ROW(struct spender, jobs, jobs->len - 1)->last_job != job) {
        if (jobs->len > 2 * ranking->most + SPARE_JOBS)
            keep_largest(jobs, ranking->most);
        g_array_set_size(jobs, jobs->len + 1);
    }
    return PW_ROW(struct spender, jobs, jobs->len - 1);
}

static void add_piece(const struct pw_ledger_piece *piece, void *context)
{
    struct ranking *ranking = context;
    struct spender *job = current_job(ranking, piece->job);
    add_to(job, piece);
    if (piece->amounts.at_stake_joules > job->largest_joules) {
        job->largest_joules = piece->amounts.at_stake_joules;
        job->user = piece->keys[USER_KEY];
        job->program = piece->keys[PROGRAM_KEY];
    }
    add_to(spender_named(ranking->users, piece->keys[USER_KEY]), piece);
    add_to(spender_named(ranking->programs, piece->keys[PROGRAM_KEY]), piece);
}

static const char *main_finding_of(const struct spender *spender)
{
    int largest = 0;
    for (int i = 1; i < MOST_FINDINGS; i++)
        largest = spender->findings[i].joules > spender->findings[largest].joules ? i : largest;
    return spender->findings[largest].kind;
}

static json_t *spender_json(const void *row, const void *kind)
{
    const struct spender *spender = row;
    json_t *object = json_pack("{ss so}", "kind", kind, kind, pw_json_text(spender->name));
    if (spender->user) {
        pw_json_set(object, "user", pw_json_text(spender->user));
        pw_json_set(object, "program", pw_json_text(spender->program));
    }
    pw_json_set(object, "jobs", json_integer(spender->job_count));
    pw_json_set_number(object, "joules", spender->joules);
    pw_json_set_number(object, "at_stake_joules", spender->at_stake_joules);
    pw_json_set_number(object, "share", spender->at_stake_joules / spender->joules);
    pw_json_set(object, "finding", pw_json_text(main_finding_of(spender)));
    return object;
}

static void add_spenders(struct pw_ledger_report *report, enum pw_top_list list, GArray *rows)
{
    const char *kind = list_names[list], *title = pw_key_title(kind);
    const struct pw_column job_columns[] = {{"user", "User", PW_TEXT_COLUMN, true},
                                            {"program", "Program", PW_TEXT_COLUMN, true}};
    const struct pw_column figures[] = {
        {"jobs", list == PW_TOP_JOBS ? NULL : "Jobs", PW_COUNT_COLUMN},
        {"joules", "Energy", PW_JOULES_COLUMN},
        {"at_stake_joules", "At stake", PW_JOULES_COLUMN},
        {"share", "Share", PW_SHARE_COLUMN},
        {"finding", "Mostly", PW_TEXT_COLUMN},
        {0}};
    g_autoptr(GArray) columns = PW_ARRAY_OF(struct pw_column);
    PW_APPEND(columns, struct pw_column, "kind", NULL, PW_TEXT_COLUMN);
    PW_APPEND(columns, struct pw_column, kind, title, PW_TEXT_COLUMN, true);
    g_array_append_vals(columns, job_columns, list == PW_TOP_JOBS ? G_N_ELEMENTS(job_columns) : 0);
    g_array_append_vals(columns, figures, G_N_ELEMENTS(figures));
    pw_ledger_report_add_table(report, pw_intern_printf("%ss", kind),
                               pw_intern_printf("%ss by the energy at stake", title),
                               (const void *)columns->data, rows, spender_json, g_strdup(kind))
        ->remark = "The energy that each run's largest finding puts at stake: the most that its "
                   "remedy could touch.";
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct spender *)left)->name, ((const struct spender *)right)->name);
}

static GArray *largest_in(GHashTable *spenders, guint most)
{
    GArray *rows = PW_ARRAY_OF(struct spender);
    g_autoptr(GList) all = g_list_sort(g_hash_table_get_values(spenders), by_name);
    for (const GList *item = all; item; item = item->next)
        g_array_append_vals(rows, item->data, 1);
    return keep_largest(rows, most);
}

static GArray *named_jobs(struct pw_ledger *ledger, GArray *jobs)
{
    PW_EACH (struct spender, job, jobs) {
        sqlite3_stmt *row =
            pw_sql(ledger, "SELECT coalesce(batch_id, launch_id) FROM runs WHERE job = ?", "i",
                   job->last_job);
        job->name = pw_sql_next(ledger, row) ? pw_sql_text(row, 0) : "";
    }
    return jobs;
}

struct pw_ledger_report *pw_ledger_top(struct pw_ledger *ledger,
                                       const struct pw_ledger_query *query, unsigned lists,
                                       guint most)
{
    static const char *const keys[] = {"user", "program", PW_FINDING_KEY, NULL};
    struct pw_ledger_report *report = pw_ledger_report_create("top");
    g_autoptr(GArray) jobs = PW_ARRAY_OF(struct spender);
    g_autoptr(GHashTable) users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) programs = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    struct ranking ranking = {most, jobs, users, programs};
    struct pw_period found = pw_scan(ledger, query, keys, add_piece, &ranking).found;
    pw_describe_query(query, found.first_unix, found.last_unix, report);
    if (lists & 1U << PW_TOP_JOBS)
        add_spenders(report, PW_TOP_JOBS,
                     named_jobs(ledger, keep_largest(g_array_ref(jobs), most)));
    if (lists & 1U << PW_TOP_USERS)
        add_spenders(report, PW_TOP_USERS, largest_in(users, most));
    if (lists & 1U << PW_TOP_PROGRAMS)
        add_spenders(report, PW_TOP_PROGRAMS, largest_in(programs, most));
    if (lists & 1U << PW_TOP_NODES)
        pw_add_hungry_nodes(report, ledger, query, most);
    if (lists & 1U << PW_TOP_GROWTH)
        pw_add_grown_programs(report, ledger, query, most);
    return report;
}
