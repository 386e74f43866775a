#include "recorder/node/gauge_log.h"

#include "common/clock.h"
#include "recorder/ranks/phase_cursor.h"
#include "sensors/polling/periodic_task.h"

#include <math.h>

enum { MOST_LEVELS_OF_A_RANK = 8192 }; /* keeps its file small */

struct logged {
    int row;         /* among the node's gauges */
    int socket, gpu; /* whose ranks it concerns; -1 for none */
};

struct pw_gauge_log {
    struct pw_recording *recording;
    struct pw_gauge_set set;
    GArray *gauges, *cursors;
    GPtrArray *level_rows;          /* by rank index: by phase and gauge, 1 + a row of its levels */
    int64_t logged_ns, expected_ns; /* of the last reading, and the next */
};

static void describe(struct pw_gauge_log *log, struct pw_node_gauge gauge, int package, int gpu)
{
    struct pw_record *record = log->recording->record;
    gauge.column = pw_record_add_column(record);
    PW_APPEND(log->gauges, struct logged, (int)record->node.gauges->len,
              pw_record_socket_of(record, package), gpu);
    g_array_append_val(record->node.gauges, gauge);
}

static void describe_gauges(struct pw_gauge_log *log, const struct pw_gauges *gauges)
{
    for (size_t i = 0; i < pw_gauge_count(gauges); i++) {
        const struct pw_gauge *gauge = pw_gauge(gauges, i);
        const char *kind = pw_intern_printf("%s%s", gauge->gpu < 0 ? "" : "gpu-", gauge->quantity);
        describe(log, (struct pw_node_gauge){gauge->name, kind, gauge->unit, .limit = gauge->limit},
                 gauge->package, gauge->gpu);
    }
}

static void describe_uncore(struct pw_gauge_log *log, const struct pw_uncore *uncore)
{
    for (const struct pw_uncore_count *count = uncore->counts;
         count < uncore->counts + uncore->count; count++) {
        const char *unit = pw_intern_printf("%s/s", *count->unit ? count->unit : "1");
        const char *kind = *count->box ? "uncore-box" : count->event;
        describe(log, (struct pw_node_gauge){count->name, kind, unit},
                 *count->box ? -1 : count->package, -1);
    }
}

struct pw_gauge_log *pw_gauge_log_create(struct pw_recording *recording, struct pw_gauge_set set)
{
    if (!set.poller && !(set.gauges && pw_gauge_count(set.gauges)) &&
        !(set.uncore && set.uncore->count))
        return NULL;
    struct pw_gauge_log *log =
        PW_NEW(struct pw_gauge_log, recording, set, PW_ARRAY_OF(struct logged),
               PW_ARRAY_OF(struct pw_phase_cursor), g_ptr_array_new());
    if (set.gauges)
        describe_gauges(log, set.gauges);
    else if (set.uncore)
        describe_uncore(log, set.uncore);
    return log;
}

static void add_reading(struct pw_node_gauge *gauge, double level, double seconds)
{
    gauge->lowest = gauge->seconds > 0 ? fmin(gauge->lowest, level) : level;
    gauge->highest = fmax(gauge->highest, level);
    gauge->seconds += seconds;
    gauge->mean = fmax(gauge->mean + (level - gauge->mean) * seconds / gauge->seconds, 0);
}

static struct pw_level *level_for(const struct pw_gauge_log *log, struct pw_rank *rank, guint index,
                                  int phase)
{
    GArray *rows = log->level_rows->pdata[rank->rank_index];
    guint at = (guint)phase * log->gauges->len + index;
    bool is_full = rank->levels->len >= MOST_LEVELS_OF_A_RANK;
    if (is_full && at >= rows->len)
        return NULL;
    guint *row = PW_ROW(guint, g_array_set_size(rows, MAX(rows->len, at + 1)), at);
    if (*row == 0 && !is_full)
        *row = PW_APPEND(rank->levels, struct pw_level,
                         .gauge = PW_ROW(struct logged, log->gauges, index)->row, .phase = phase)
                   ->len;
    return *row ? PW_ROW(struct pw_level, rank->levels, *row - 1) : NULL;
}

static void add_to_phases(struct pw_gauge_log *log, const struct pw_local_rank *local,
                          const double *levels)
{
    struct pw_phase_cursor *cursor = pw_phase_cursor_of(log->cursors, local->rank->rank_index);
    if (!pw_phase_cursor_advance(cursor, local->rank))
        return;
    pw_gpu_set gpus = log->set.users ? pw_gpus_of(log->set.users, local) : 0;
    for (guint i = 0; i < log->gauges->len; i++) {
        const struct logged *gauge = PW_ROW(struct logged, log->gauges, i);
        double share = gauge->gpu >= 0      ? (gpus & PW_GPU_BIT(gauge->gpu)) != 0
                       : gauge->socket >= 0 ? local->placement.shares[gauge->socket]
                                            : 0;
        if (isnan(levels[i]) || share == 0)
            continue;
        PW_EACH (const struct pw_time, step, cursor->steps) {
            struct pw_level *level = level_for(log, local->rank, i, step->phase);
            if (!level)
                continue;
            level->integral += fmax(levels[i], 0) * share * step->seconds;
            level->seconds += share * step->seconds;
        }
    }
}

/* The levels have held since the last call. One that is NaN is missing. */
static void add_levels(struct pw_gauge_log *log, const double *levels, int64_t now_ns)
{
    struct pw_record *record = log->recording->record;
    GPtrArray *local_ranks = log->recording->local_ranks;
    if (now_ns <= log->logged_ns)
        return;
    double seconds = pw_seconds(now_ns - log->logged_ns);
    for (guint i = 0; i < log->gauges->len; i++) {
        struct pw_node_gauge *gauge = PW_ROW(struct pw_node_gauge, record->node.gauges,
                                             PW_ROW(struct logged, log->gauges, i)->row);
        double level = isnan(levels[i]) ? NAN : fmax(levels[i], 0);
        if (!isnan(level))
            add_reading(gauge, level, seconds);
        if (gauge->column >= 0)
            pw_timeline_spread(&record->timeline, gauge->column, log->logged_ns, now_ns,
                               level * seconds, &pw_node_timeline_limits);
    }
    while (log->level_rows->len < local_ranks->len)
        g_ptr_array_add(log->level_rows, PW_ARRAY_OF(guint));
    for (guint i = 0; i < local_ranks->len; i++)
        add_to_phases(log, local_ranks->pdata[i], levels);
    int64_t met_ns = MAX(now_ns, log->expected_ns);
    log->expected_ns = pw_task_next_call_ns() - log->recording->origin_ns;
    pw_recording_want_totals(log->recording, met_ns, log->expected_ns);
    log->logged_ns = now_ns;
}

void pw_gauge_log_read(void *gauge_log)
{
    struct pw_gauge_log *log = gauge_log;
    const struct pw_gauge_set *set = &log->set;
    g_autofree double *levels = g_new(double, log->gauges->len + 1);
    int64_t now_ns = pw_now_ns(), age_ns = now_ns - log->recording->origin_ns;
    if (set->poller)
        pw_gpu_poller_update(set->poller, now_ns);
    if (set->uncore)
        pw_uncore_read(set->uncore);
    for (guint i = 0; i < log->gauges->len; i++)
        levels[i] =
            set->uncore ? set->uncore->counts[i].per_second : pw_gauge_read(set->gauges, i, now_ns);

    g_mutex_lock(&log->recording->lock);
    if (set->poller)
        pw_gpu_users_update(set->users, set->poller, pw_seconds(MAX(age_ns - log->logged_ns, 1)));
    add_levels(log, levels, age_ns);
    g_mutex_unlock(&log->recording->lock);
}
