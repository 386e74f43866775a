/* The grid reaches both ways from the first node's start, and its bins double until all fits. */
#include "analysis/aggregate/power_grid.h"

#include "common/clock.h"
#include "common/largest.h"

#include <math.h>

enum { REACH = 512, BINS = 2 * REACH };
enum { MOST_PHASES_ADDED = 256, MOST_PHASES_KEPT = 24 };
static const double FINEST_BIN_SECONDS = 0.064;

struct curve {
    const char *kind; /* of domain, or else */
    int phase;
    double joules[BINS];
};

struct pw_power_grid {
    int64_t origin_unix_ns;
    double bin_seconds;
    GArray *curves, *phase_curves;
    GHashTable *curve_of_phase; /* its index, plus 1 */
};

struct pw_power_grid *pw_power_grid_create(void)
{
    struct pw_power_grid *grid = g_new(struct pw_power_grid, 1);
    *grid = (struct pw_power_grid){0, FINEST_BIN_SECONDS, PW_ARRAY_OF(struct curve),
                                   PW_ARRAY_OF(struct curve), g_hash_table_new(NULL, NULL)};
    return grid;
}

static struct curve *curve_of(struct pw_power_grid *grid, const char *kind)
{
    PW_EACH (struct curve, curve, grid->curves)
        if (strcmp(curve->kind, kind) == 0)
            return curve;
    PW_APPEND(grid->curves, struct curve, .kind = kind);
    return PW_ROW(struct curve, grid->curves, grid->curves->len - 1);
}

/* NULL if there is no room for it. */
static struct curve *curve_of_phase(struct pw_power_grid *grid, int phase)
{
    guint number =
        GPOINTER_TO_UINT(g_hash_table_lookup(grid->curve_of_phase, GINT_TO_POINTER(phase)));
    if (!number && (phase < 0 || grid->phase_curves->len < MOST_PHASES_ADDED)) {
        PW_APPEND(grid->phase_curves, struct curve, .phase = phase);
        number = grid->phase_curves->len;
        g_hash_table_insert(grid->curve_of_phase, GINT_TO_POINTER(phase), GUINT_TO_POINTER(number));
    }
    return number ? PW_ROW(struct curve, grid->phase_curves, number - 1) : NULL;
}

static void widen(GArray *curves)
{
    PW_EACH (struct curve, curve, curves) {
        struct curve wider = {curve->kind, curve->phase};
        for (int bin = 0; bin < BINS; bin++)
            wider.joules[(REACH + bin) / 2] += curve->joules[bin];
        *curve = wider;
    }
}

static void reach(struct pw_power_grid *grid, double seconds)
{
    while (fabs(seconds) >= REACH * grid->bin_seconds) {
        grid->bin_seconds *= 2;
        widen(grid->curves);
        widen(grid->phase_curves);
    }
}

static int bin_at(const struct pw_power_grid *grid, double seconds)
{
    return CLAMP(REACH + (int)floor(seconds / grid->bin_seconds), 0, BINS - 1);
}

static double start_of(const struct pw_power_grid *grid, int bin)
{
    return (bin - REACH) * grid->bin_seconds;
}

static void spread(struct pw_power_grid *grid, struct curve *curve, int64_t started_unix_ns,
                   const struct pw_job_power *stretch)
{
    double start = pw_seconds(started_unix_ns - grid->origin_unix_ns) + stretch->start_seconds;
    reach(grid, start);
    reach(grid, start + stretch->seconds);
    double left_joules = stretch->joules;
    int last = bin_at(grid, start + stretch->seconds);
    for (int bin = bin_at(grid, start); bin < last; bin++) {
        double seconds = start_of(grid, bin + 1) - fmax(start_of(grid, bin), start);
        double joules = CLAMP(stretch->joules * seconds / stretch->seconds, 0, left_joules);
        curve->joules[bin] += joules;
        left_joules -= joules;
    }
    curve->joules[last] += left_joules;
}

void pw_power_grid_add(struct pw_power_grid *grid, int64_t started_unix_ns,
                       const struct pw_job_power *stretch)
{
    if (grid->curves->len == 0)
        grid->origin_unix_ns = started_unix_ns;
    spread(grid, curve_of(grid, stretch->kind), started_unix_ns, stretch);
}

void pw_power_grid_add_phases(struct pw_power_grid *grid, const struct pw_job *node_job,
                              const int *phase_rows)
{
    int64_t started_unix_ns = PW_ROW(struct pw_job_node, node_job->nodes, 0)->started_unix_ns;
    PW_EACH (const struct pw_job_phase_power, row, node_job->phase_power) {
        struct curve *curve =
            curve_of_phase(grid, row->phase < 0 ? row->phase : phase_rows[row->phase]);
        if (curve)
            spread(grid, curve, started_unix_ns,
                   &(struct pw_job_power){NULL, row->start_seconds, row->seconds, row->joules});
    }
}

static double joules_in(const struct curve *curve, int first, int end)
{
    double joules = 0;
    for (int bin = first; bin < end; bin++)
        joules += curve->joules[bin];
    return joules;
}

/* Those of idle hardware and other processes are kept besides. */
static void keep_largest_phases(struct pw_power_grid *grid)
{
    g_autoptr(GArray) all = g_steal_pointer(&grid->phase_curves);
    g_autofree double *joules = g_new0(double, all->len + 1);
    grid->phase_curves = PW_ARRAY_OF(struct curve);
    for (guint i = 0; i < all->len; i++) {
        const struct curve *curve = PW_ROW(struct curve, all, i);
        if (curve->phase < 0)
            g_array_append_vals(grid->phase_curves, curve, 1);
        else
            joules[i] = joules_in(curve, 0, BINS);
    }
    g_autoptr(GArray) largest = pw_largest(joules, all->len, MOST_PHASES_KEPT, 0);
    PW_EACH (const int, index, largest)
        g_array_append_vals(grid->phase_curves, PW_ROW(struct curve, all, *index), 1);
}

static void add_rows(const struct pw_power_grid *grid, int first, int end, double start_seconds,
                     double seconds, struct pw_job *job)
{
    PW_EACH (const struct curve, curve, grid->curves)
        PW_APPEND(job->power, struct pw_job_power, curve->kind, start_seconds, seconds,
                  joules_in(curve, first, end));
    PW_EACH (const struct curve, curve, grid->phase_curves) {
        double joules = joules_in(curve, first, end);
        if (joules > 0)
            PW_APPEND(job->phase_power, struct pw_job_phase_power, curve->phase, start_seconds,
                      seconds, joules);
    }
}

/* A sliver of a bin at either end joins its neighbour, or a meter's step would make it a peak. */
void pw_power_grid_close(struct pw_power_grid *grid, int64_t start_unix_ns, int64_t end_unix_ns,
                         struct pw_job *job)
{
    keep_largest_phases(grid);
    if (grid->curves->len > 0 && end_unix_ns > start_unix_ns) {
        double start = pw_seconds(start_unix_ns - grid->origin_unix_ns);
        double end = pw_seconds(end_unix_ns - grid->origin_unix_ns), reached = start;
        reach(grid, start);
        reach(grid, end);
        int first = 0, last_edge = bin_at(grid, end - grid->bin_seconds / 2);
        for (int edge = bin_at(grid, start + grid->bin_seconds / 2) + 1; edge <= last_edge;
             edge++) {
            add_rows(grid, first, edge, reached - start, start_of(grid, edge) - reached, job);
            first = edge;
            reached = start_of(grid, edge);
        }
        add_rows(grid, first, BINS, reached - start, end - reached, job);
    }
    g_array_unref(grid->curves);
    g_array_unref(grid->phase_curves);
    g_hash_table_unref(grid->curve_of_phase);
    g_free(grid);
}
