#include "analysis/aggregate/slurm_total.h"

#include "analysis/aggregate/external_total.h"
#include "common/clock.h"
#include "common/text/command.h"
#include "common/text/host_list.h"
#include "format/record/folder/slurm_reading.h"

#include <math.h>

enum { MOST_SACCT_CALLS = 4, SACCT_TIMEOUT_MS = 5000 };

/* Readings must cover this share of the estimate, which stands in for the remainder. */
static const double LEAST_COVERED = 0.5;

/* No meter of Slurm's resolves less than this, so nodes that end within it end together. */
#define RESOLUTION_NS (100 * PW_NS_PER_MS)

/* Slurm takes a node's energy from its BMC when that reading is some 10 s old. */
static const double LEAST_SECONDS_BY_BMC = 100;

/* sacct's step is the run if their lengths differ by no more than this. */
static const double MOST_EXTRA_SECONDS = 2, MOST_EXTRA_SHARE = 0.05;

static void clear_reading(struct pw_slurm_reading *reading)
{
    g_clear_pointer(&reading->steps, g_array_unref);
}

typedef struct pw_slurm_reading pw_slurm_reading;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pw_slurm_reading, clear_reading)

/* The recorder that wrote the file knew only its own node's size. */
static bool load_start(const struct pw_job *job, const char *dir, struct pw_slurm_reading *start)
{
    if (!pw_slurm_reading_load(dir, PW_SLURM_START_FILE, start))
        return false;
    PW_EACH (const struct pw_job_node, node, job->nodes)
        if (!start->is_exclusive && node->held_cpu_count > 0 &&
            node->held_cpu_count < node->cpu_count)
            return false;
    return true;
}

static bool is_too_short(const struct pw_job *job, const struct pw_slurm_reading *start)
{
    bool is_by_bmc = strstr(start->energy_type, "ipmi") || strstr(start->energy_type, "xcc");
    return is_by_bmc && job->seconds < LEAST_SECONDS_BY_BMC;
}

static GHashTable *node_names_of(const struct pw_job *job)
{
    GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);
    PW_EACH (const struct pw_job_node, node, job->nodes)
        g_hash_table_add(names, (void *)node->name);
    return names;
}

/* Takes the step's nodes out of the set, if all of them are in it. */
static bool take_nodes(GHashTable *left, const struct pw_slurm_step *step)
{
    g_autoptr(GPtrArray) names = pw_expand_host_list(step->node_list);
    for (guint i = 0; i < names->len; i++)
        if (!g_hash_table_contains(left, names->pdata[i]))
            return false;
    for (guint i = 0; i < names->len; i++)
        g_hash_table_remove(left, names->pdata[i]);
    return names->len > 0;
}

/* NaN if the step was not read at the start, or on other nodes. */
static double joules_before(const struct pw_slurm_reading *start, const struct pw_slurm_step *step)
{
    PW_EACH (const struct pw_slurm_step, before, start->steps)
        if (before->id == step->id && before->node_list == step->node_list)
            return before->joules;
    return start->unix_ns == 0 ? 0 : NAN;
}

/* Every step counts its whole nodes, so any that have each of the run's nodes once will do. Under
 * mpirun they are its daemons' step, which is the latest, and perhaps the batch script's. */
static double joules_between(const struct pw_job *job, const struct pw_slurm_reading *start,
                             const struct pw_slurm_reading *end)
{
    double joules = 0;
    g_autoptr(GHashTable) left = node_names_of(job);
    for (int with_batch = 0; with_batch < 2; with_batch++) {
        for (guint i = end->steps->len; i-- > 0;) {
            const struct pw_slurm_step *step = PW_ROW(struct pw_slurm_step, end->steps, i);
            double gained = step->joules - joules_before(start, step);
            bool is_numbered = *step->id && g_ascii_isdigit(step->id[strlen(step->id) - 1]);
            if ((is_numbered || with_batch) && gained > 0 && take_nodes(left, step))
                joules += gained;
        }
    }
    return g_hash_table_size(left) == 0 ? joules : 0;
}

/* Of the job's energy. */
static double share_before(const struct pw_job *job, int64_t unix_ns)
{
    int64_t origin_ns = INT64_MAX;
    PW_EACH (const struct pw_job_node, node, job->nodes)
        origin_ns = MIN(origin_ns, node->started_unix_ns);
    double until_seconds = pw_seconds(unix_ns - origin_ns), within = 0, all = 0;
    PW_EACH (const struct pw_job_power, row, job->power) {
        within += row->joules * CLAMP((until_seconds - row->start_seconds) / row->seconds, 0, 1);
        all += row->joules;
    }
    return all > 0 ? fmin(within / all, 1) : 1;
}

static void set_total(struct pw_job *job, double joules, const struct pw_slurm_reading *start,
                      double share)
{
    const char *origin = pw_intern_printf("Slurm's accounting, by %s", start->energy_type);
    if (share < 0.99)
        origin = pw_intern_printf("%s, for the first %.0f%% of it", origin, 100 * share);
    pw_set_external_total(job, joules / share, PW_SLURM_TOTAL, origin);
}

/* Returns why not, or NULL. */
static const char *take_readings(struct pw_job *job, const char *dir,
                                 const struct pw_slurm_reading *start)
{
    g_auto(pw_slurm_reading) end = {0};
    if (is_too_short(job, start))
        return "the run is too short for readings from a BMC";
    /* A rank that was killed while Slurm was being asked may have taken its node's energy along. */
    if (!job->complete || !pw_slurm_reading_load(dir, PW_SLURM_END_FILE, &end))
        return "the run did not finish";
    double joules = joules_between(job, start, &end);
    /* The first rank waits for the reading at the start, so nothing of note comes before it. */
    double share = share_before(job, end.unix_ns + RESOLUTION_NS);
    if (joules == 0)
        return "sstat gave no energy for the run's nodes";
    if (share < LEAST_COVERED)
        return "a rank ended long before the others";
    set_total(job, joules, start, share);
    return NULL;
}

void pw_take_slurm_readings(struct pw_job *job, const char *dir)
{
    g_auto(pw_slurm_reading) start = {0};
    if (!load_start(job, dir, &start))
        return;
    const char *why_not = take_readings(job, dir, &start);
    if (why_not && strcmp(job->energy_kind, "estimated") == 0)
        pw_warn(job->warnings, PW_EXTERNAL_TOPIC,
                pw_intern_printf("Slurm's accounting is not used, since %s%s", why_not,
                                 *start.step && !is_too_short(job, &start)
                                     ? "; a later pwrwrap-merge asks sacct"
                                     : ""));
}

static bool may_call_sacct(void)
{
    static int call_count;
    return g_atomic_int_add(&call_count, 1) < MOST_SACCT_CALLS;
}

void pw_ask_sacct(struct pw_job *job, const char *dir)
{
    g_auto(pw_slurm_reading) start = {0};
    if (*job->external_source || strcmp(job->energy_kind, "estimated") != 0 ||
        !load_start(job, dir, &start) || !*start.step || is_too_short(job, &start) ||
        !may_call_sacct())
        return;
    g_autofree char *cluster = g_strconcat("--clusters=", job->owner.cluster, NULL);
    const char *format = "--format=" PW_SLURM_COLUMNS ",ElapsedRaw";
    const char *words[] = {
        "sacct", "-nP", format, "-j", start.step, *job->owner.cluster ? cluster : NULL, NULL};
    g_autofree char *rows = pw_command_output(words, SACCT_TIMEOUT_MS);
    g_autoptr(GArray) steps = pw_slurm_steps_of(rows);
    PW_EACH (const struct pw_slurm_step, step, steps) {
        g_autoptr(GHashTable) left = node_names_of(job);
        if (step->joules > 0 && g_str_has_suffix(step->id, strchrnul(start.step, '.')) &&
            fabs(step->seconds - job->seconds) <=
                MOST_EXTRA_SECONDS + MOST_EXTRA_SHARE * job->seconds &&
            take_nodes(left, step) && g_hash_table_size(left) == 0)
            set_total(job, step->joules, &start, 1);
    }
}
