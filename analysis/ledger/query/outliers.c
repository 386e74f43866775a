#include "analysis/ledger/query/outliers.h"

#include "analysis/figures/sorting.h"
#include "analysis/report/json/objects.h"

/* A node is named if it draws this much more, or half as much in most of several runs. */
#define LEAST_EXCESS_SHARE 0.1
#define LEAST_SHARE_OF_RUNS 0.75
enum { SEVERAL_RUNS = 5 };

/* A program is named if it has grown by this much, and by so many standard errors. That is many,
 * since the step is the best of all that were tried. */
#define LEAST_GROWTH 0.1
#define LEAST_STANDARD_ERRORS 5.0
enum { LEAST_RUNS_A_SIDE = 2, MOST_RUNS_A_SERIES = 1000 };

/* A run on several nodes compares them itself. A run on one node is compared with the same user's
 * same command on at least two other nodes of that kind: with the median of the nodes' means. */
#define HUNGRY_NODES_SQL                                                                          \
    "WITH powers AS (SELECT p.*, nodes, user, command, ranks FROM node_powers AS p "              \
    "  JOIN runs ON runs.id = p.run WHERE %s), "                                                  \
    "alone AS (SELECT user, command, ranks, hardware, node, count(*) AS runs, "                   \
    "  total(seconds) AS seconds, total(watts * seconds) / total(seconds) AS watts FROM powers "  \
    "  WHERE nodes = 1 GROUP BY user, command, ranks, hardware, node), "                          \
    "placed AS (SELECT *, count(*) OVER (PARTITION BY user, command, ranks, hardware) AS peers, " \
    "  row_number() OVER (PARTITION BY user, command, ranks, hardware ORDER BY watts) AS place "  \
    "  FROM alone), "                                                                             \
    "compared AS (SELECT node, runs, seconds, watts, "                                            \
    "  max(CASE place WHEN (peers + 1) / 2 THEN watts END) "                                      \
    "    OVER (PARTITION BY user, command, ranks, hardware) AS peer_watts "                       \
    "  FROM placed WHERE peers >= 3 "                                                             \
    "  UNION ALL SELECT node, 1, seconds, watts, peer_watts FROM powers WHERE peer_watts > 0) "   \
    "SELECT node, sum(runs), total(runs * (watts > peer_watts)), total(seconds), "                \
    "  total(watts * seconds), total(peer_watts * seconds) FROM compared GROUP BY node"

struct hungry_node {
    const char *name;
    int64_t run_count;
    double seconds, joules, excess_joules;
};

static json_t *hungry_node_json(const void *row, G_GNUC_UNUSED const void *context)
{
    const struct hungry_node *node = row;
    double peer_joules = node->joules - node->excess_joules;
    json_t *object = json_pack("{ss so sI}", "kind", "node", "node", pw_json_text(node->name),
                               "runs", (json_int_t)node->run_count);
    pw_json_set_number(object, "watts", node->joules / node->seconds);
    pw_json_set_number(object, "peer_watts", peer_joules / node->seconds);
    pw_json_set_number(object, "share", node->excess_joules / peer_joules);
    pw_json_set_number(object, "at_stake_joules", node->excess_joules);
    return object;
}

static GArray *keep_most(GArray *rows, size_t offset, guint most)
{
    pw_sort_falling(rows, offset);
    return g_array_set_size(rows, MIN(rows->len, most));
}

void pw_add_hungry_nodes(struct pw_ledger_report *report, struct pw_ledger *ledger,
                         const struct pw_ledger_query *query, guint most)
{
    static const struct pw_column columns[] = {{"kind", NULL, PW_TEXT_COLUMN},
                                               {"node", "Node", PW_TEXT_COLUMN, true},
                                               {"runs", "Runs", PW_COUNT_COLUMN},
                                               {"watts", "Draws", PW_WATTS_COLUMN},
                                               {"peer_watts", "Peers", PW_WATTS_COLUMN},
                                               {"share", "More", PW_SHARE_COLUMN},
                                               {"at_stake_joules", "At stake", PW_JOULES_COLUMN},
                                               {0}};
    g_autoptr(GString) filter = g_string_new(NULL);
    pw_append_filter_sql(filter, query);
    g_autofree char *sql = g_strdup_printf(HUNGRY_NODES_SQL, filter->str);
    GArray *nodes = PW_ARRAY_OF(struct hungry_node);
    for (sqlite3_stmt *row = pw_sql(ledger, sql, ""); pw_sql_next(ledger, row);) {
        double peer_joules = sqlite3_column_double(row, 5), joules = sqlite3_column_double(row, 4);
        struct hungry_node node = {pw_sql_text(row, 0), sqlite3_column_int64(row, 1),
                                   sqlite3_column_double(row, 3), joules, joules - peer_joules};
        bool is_steady =
            node.run_count >= SEVERAL_RUNS &&
            sqlite3_column_double(row, 2) >= LEAST_SHARE_OF_RUNS * (double)node.run_count;
        if (node.excess_joules >= peer_joules * LEAST_EXCESS_SHARE / (is_steady ? 2 : 1) &&
            pw_filter_admits(pw_filter_on(query, "node"), node.name))
            g_array_append_val(nodes, node);
    }
    pw_ledger_report_add_table(report, "nodes", "Nodes that draw more than their peers", columns,
                               keep_most(nodes, offsetof(struct hungry_node, excess_joules), most),
                               hungry_node_json, NULL)
        ->remark = "Against nodes of the same kind that did the same work, in the same run or in "
                   "runs of the same command.";
}

/* Runs are alike if they count the same unit of work, or else have the same command. */
#define SERIES_SQL                                                                          \
    "SELECT dense_rank() OVER (ORDER BY user, program, ranks, energy_kind, whole_nodes, "   \
    "    work_unit, CASE WHEN work_unit IS NULL THEN command END) AS series, "              \
    "  start_unix, rank_joules, coalesce(work_amount, 1), user, program, ranks, work_unit " \
    "FROM runs WHERE complete AND NOT is_allocation AND rank_joules > 0 AND "               \
    "  coalesce(exit_status, 0) = 0 AND program IS NOT NULL AND %s ORDER BY series, start_unix"

struct sample {
    double start_unix, joules, amount;
    double level; /* the logarithm of its joules per unit */
};

struct growth {
    const char *user, *program, *unit, *since;
    int rank_count, run_count;
    double before_joules, after_joules, excess_joules;
};

/* The first run after the step that best divides the series in two; 0 if no rise stands out. */
static guint find_rise(const struct sample *samples, guint count)
{
    double sum = 0, squares = 0, sum_before = 0, most_explained = 0;
    guint best = 0;
    for (guint i = 0; i < count; i++)
        sum += samples[i].level;
    for (guint i = 0; i < count; i++)
        squares += pow(samples[i].level - sum / count, 2);
    for (guint split = 1; split + LEAST_RUNS_A_SIDE <= count; split++) {
        sum_before += samples[split - 1].level;
        double rise = (sum - sum_before) / (count - split) - sum_before / split;
        double explained = rise * rise * split * (count - split) / count;
        if (split >= LEAST_RUNS_A_SIDE && explained > most_explained) {
            most_explained = explained;
            best = rise > 0 ? split : 0;
        }
    }
    double variance = (squares - most_explained) / (count - 2);
    return best && most_explained >= pow(LEAST_STANDARD_ERRORS, 2) * variance ? best : 0;
}

/* The lower of two middles, so that one costly run makes no rise. */
static double median_joules(const struct sample *samples, guint count)
{
    g_autoptr(GArray) sorted = g_array_append_vals(PW_ARRAY_OF(struct sample), samples, count);
    pw_sort_rising(sorted, offsetof(struct sample, level));
    const struct sample *middle = PW_ROW(struct sample, sorted, (count - 1) / 2);
    return middle->joules / middle->amount;
}

static void judge_series(const GArray *series, struct growth growth,
                         const struct pw_ledger_query *query, GArray *growths)
{
    guint count = MIN(series->len, MOST_RUNS_A_SERIES);
    if (count < 2 * LEAST_RUNS_A_SIDE)
        return;
    const struct sample *samples = PW_ROW(struct sample, series, series->len - count);
    guint split = find_rise(samples, count);
    if (split == 0)
        return;
    growth.before_joules = median_joules(samples, split);
    growth.after_joules = median_joules(samples + split, count - split);
    growth.since = pw_local_time_text(query, samples[split].start_unix, "%F");
    for (guint i = split; i < count; i++) {
        if (samples[i].start_unix < query->from_unix)
            continue;
        growth.run_count++;
        growth.excess_joules += samples[i].joules - growth.before_joules * samples[i].amount;
    }
    if (growth.after_joules >= growth.before_joules * (1 + LEAST_GROWTH) &&
        growth.excess_joules > 0)
        g_array_append_val(growths, growth);
}

/* Runs before the period show what a program used to take. */
static GArray *find_growths(struct pw_ledger *ledger, const struct pw_ledger_query *query)
{
    struct pw_ledger_query up_to_end = *query;
    up_to_end.from_unix = -INFINITY;
    g_autoptr(GString) filter = g_string_new(NULL);
    pw_append_filter_sql(filter, &up_to_end);
    g_autofree char *sql = g_strdup_printf(SERIES_SQL, filter->str);
    g_autoptr(GArray) series = PW_ARRAY_OF(struct sample);
    GArray *growths = PW_ARRAY_OF(struct growth);
    struct growth growth = {0};
    int64_t number = 0;
    for (sqlite3_stmt *row = pw_sql(ledger, sql, ""); pw_sql_next(ledger, row);) {
        if (sqlite3_column_int64(row, 0) != number) {
            judge_series(series, growth, query, growths);
            g_array_set_size(series, 0);
            number = sqlite3_column_int64(row, 0);
            growth = (struct growth){pw_sql_text(row, 4), pw_sql_text(row, 5), pw_sql_text(row, 7),
                                     .rank_count = sqlite3_column_int(row, 6)};
        }
        double joules = sqlite3_column_double(row, 2), amount = sqlite3_column_double(row, 3);
        PW_APPEND(series, struct sample, sqlite3_column_double(row, 1), joules, amount,
                  log(joules / amount));
    }
    judge_series(series, growth, query, growths);
    return growths;
}

static json_t *growth_json(const void *row, G_GNUC_UNUSED const void *context)
{
    const struct growth *growth = row;
    json_t *object = json_pack(
        "{ss so so si ss si so}", "kind", "growth", "program", pw_json_text(growth->program),
        "user", pw_json_text(growth->user), "ranks", growth->rank_count, "since", growth->since,
        "runs", growth->run_count, "unit", pw_json_text(*growth->unit ? growth->unit : "run"));
    pw_json_set_number(object, "before_joules", growth->before_joules);
    pw_json_set_number(object, "after_joules", growth->after_joules);
    pw_json_set_number(object, "share", growth->after_joules / growth->before_joules - 1);
    pw_json_set_number(object, "at_stake_joules", growth->excess_joules);
    return object;
}

void pw_add_grown_programs(struct pw_ledger_report *report, struct pw_ledger *ledger,
                           const struct pw_ledger_query *query, guint most)
{
    static const struct pw_column columns[] = {{"kind", NULL, PW_TEXT_COLUMN},
                                               {"program", "Program", PW_TEXT_COLUMN, true},
                                               {"user", "User", PW_TEXT_COLUMN, true},
                                               {"ranks", "Ranks", PW_COUNT_COLUMN},
                                               {"since", "Since", PW_TEXT_COLUMN},
                                               {"runs", NULL, PW_COUNT_COLUMN},
                                               {"before_joules", "Before", PW_JOULES_COLUMN},
                                               {"after_joules", "Now", PW_JOULES_COLUMN},
                                               {"unit", "Per", PW_TEXT_COLUMN},
                                               {"share", "More", PW_SHARE_COLUMN},
                                               {"at_stake_joules", "At stake", PW_JOULES_COLUMN},
                                               {0}};
    GArray *growths = find_growths(ledger, query);
    pw_ledger_report_add_table(report, "growth", "Programs that have grown costlier", columns,
                               keep_most(growths, offsetof(struct growth, excess_joules), most),
                               growth_json, NULL)
        ->remark = "Against the same user's earlier runs with as many ranks, and the same command "
                   "or unit of work. A larger input under the same name looks the same.";
}
