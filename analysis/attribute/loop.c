#include "analysis/attribute/loop.h"

#include <math.h>

enum {
    LEAST_PASSAGES = 4,
    FIRST_WORKING_CLASS = 1, /* from 2 microseconds on, a gap is computation */
    MOST_PASSAGES_PER_STEP = 64,
    SETUP_VISITS = 2,
    MOST_ERRATIC_RATES = 6, /* LAMMPS and GROMACS have up to 3, and Quantum ESPRESSO over 10 */
};

static const double LEAST_WORK_SHARE = 0.25;   /* of the busiest edge's computation */
static const double RARE = 0.5;                /* as often as the marker, or less */
static const double LEAST_STEP_WORK = 1.0 / 3; /* of a usual step's, in one that goes another way */
static const double NEAR_STEPS_FACTOR = 1.5, MOST_STEPS_FACTOR = 4; /* times the marker's */
static const double SAME_RATE = 1.15;

struct candidate {
    const struct pw_edge *edge;
    double work_seconds;
    int64_t passages_per_step;
};

static double total_gap(const struct pw_edge *edge)
{
    double seconds = 0;
    for (int class = 0; class < PW_GAP_CLASSES; class ++)
        seconds += edge->gap_seconds[class];
    return seconds;
}

/* One site may be called several times a step, as from a halo routine. Then its gaps are of two
 * kinds, far apart, and only the long ones mark steps. Returns 0 if the edge does not compute. */
static int64_t passages_per_step(const struct pw_edge *edge)
{
    double count = 0, seconds = 0, all_seconds = total_gap(edge);
    for (int class = PW_GAP_CLASSES - 1; class >= FIRST_WORKING_CLASS; class --) {
        count += (double)edge->gap_count[class];
        seconds += edge->gap_seconds[class];
        double short_count = (double)edge->count - count;
        if (count >= (double)edge->count * 0.75)
            return 1;
        bool stands_apart = (all_seconds - seconds) / short_count < seconds / count / 32 &&
                            (double)edge->gap_count[class - 1] < count / 16;
        double ratio = (double)edge->count / count;
        if (count >= LEAST_PASSAGES && stands_apart && ratio <= MOST_PASSAGES_PER_STEP &&
            seconds > all_seconds / 2 && seconds / count > 30e-6)
            return llround(((double)edge->count + 1) / (count + 1));
    }
    return count > (double)edge->count / 4;
}

static int64_t steps_of(const struct candidate *candidate)
{
    return candidate->edge ? candidate->edge->count / candidate->passages_per_step : 0;
}

static struct candidate by_computation(const struct pw_rank *rank)
{
    g_autoptr(GArray) candidates = PW_ARRAY_OF(struct candidate);
    double most_seconds = 0;
    PW_EACH (const struct pw_edge, edge, rank->edges) {
        struct candidate candidate = {edge, total_gap(edge), passages_per_step(edge)};
        if (candidate.passages_per_step == 0 || steps_of(&candidate) < LEAST_PASSAGES)
            continue;
        g_array_append_val(candidates, candidate);
        most_seconds = MAX(most_seconds, candidate.work_seconds);
    }
    struct candidate best = {0};
    PW_EACH (const struct candidate, candidate, candidates)
        if (candidate->work_seconds >= LEAST_WORK_SHARE * most_seconds &&
            steps_of(candidate) > steps_of(&best))
            best = *candidate;
    return best;
}

/* For a rank that only communicates: the outermost cycle that is not much rarer than the innermost.
 */
static struct candidate by_structure(const struct pw_rank *rank)
{
    int64_t most = 0;
    PW_EACH (const struct pw_edge, edge, rank->edges)
        most = MAX(most, edge->count);
    struct candidate best = {.passages_per_step = 1};
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if (edge->count >= LEAST_PASSAGES && edge->count > most / 8 &&
            (!best.edge || edge->count < best.edge->count))
            best.edge = edge;
    return best;
}

static double mean_gap(const struct pw_edge *edge)
{
    return total_gap(edge) / (double)MAX(edge->count, 1);
}

/* Whether it is passed during the marker's loop, give or take a few steps. */
static bool is_near(const struct pw_edge *edge, const struct candidate *marker)
{
    const struct pw_edge *own = marker->edge;
    double slack = 4 * (own->last_seconds - own->first_seconds) / (double)steps_of(marker) + 0.1;
    return edge->last_seconds >= own->first_seconds - slack &&
           edge->first_seconds <= own->last_seconds + slack;
}

/* The first step and those that do something extra reach the marker's ends by rare edges. Those
 * that lack a step's computation are other uses of the same routines. */
static int64_t count_passages(const struct pw_rank *rank, const struct candidate *marker)
{
    int64_t arrivals = 0, departures = 0;
    double least_gap = marker->work_seconds > 0 ? LEAST_STEP_WORK * mean_gap(marker->edge) : 0;
    PW_EACH (const struct pw_edge, edge, rank->edges) {
        if (edge == marker->edge || (double)edge->count > RARE * (double)steps_of(marker) + 1 ||
            !is_near(edge, marker) || (edge->count > 1 && mean_gap(edge) < least_gap))
            continue;
        arrivals += edge->to_site == marker->edge->to_site ? edge->count : 0;
        departures += edge->from_site == marker->edge->from_site ? edge->count : 0;
    }
    return marker->edge->count + MAX(arrivals, departures);
}

struct site {
    int32_t id;
    int64_t visits;
    double first_seconds, last_seconds;
};

static struct site *find_site(const GArray *sites, int32_t id)
{
    PW_EACH (struct site, site, sites)
        if (site->id == id)
            return site;
    return NULL;
}

static GArray *sites_of(const struct pw_rank *rank)
{
    GArray *sites = PW_ARRAY_OF(struct site);
    PW_EACH (const struct pw_edge, edge, rank->edges) {
        if (!find_site(sites, edge->to_site))
            PW_APPEND(sites, struct site, edge->to_site, 0, INFINITY, 0);
        struct site *site = find_site(sites, edge->to_site);
        site->visits += edge->count;
        site->first_seconds = fmin(site->first_seconds, edge->first_seconds);
        site->last_seconds = fmax(site->last_seconds, edge->last_seconds);
    }
    return sites;
}

/* The sites that are visited a whole number of times a step, but for a few in set-up. */
static int support_of(const GArray *sites, int64_t steps)
{
    int support = 0;
    PW_EACH (const struct site, site, sites) {
        int64_t each = (site->visits + steps / 2) / steps;
        support += each > 0 && each <= MOST_PASSAGES_PER_STEP &&
                   ABS(site->visits - each * steps) <= MIN(each * SETUP_VISITS, steps / 16);
    }
    return support;
}

/* Steps that go another way may miss both ends of the marker, but they still visit other sites.
 * Returns one whose visits more sites agree with than with `steps`, or NULL. The more steps the
 * marker would have missed, the more must agree: a loop over neighbours has a few sites too. */
static const struct site *better_counter(const GArray *sites, const struct candidate *marker,
                                         int64_t steps)
{
    const struct site *best = NULL;
    int own_support = support_of(sites, steps), best_support = MAX(own_support, 1);
    int64_t least = own_support > 0 ? steps + SETUP_VISITS + 1 : steps_of(marker);
    PW_EACH (const struct site, site, sites) {
        double factor = (double)site->visits / (double)steps_of(marker);
        if (site->visits < least || factor > MOST_STEPS_FACTOR ||
            site->last_seconds < marker->edge->first_seconds ||
            site->first_seconds > marker->edge->last_seconds)
            continue;
        int support = support_of(sites, site->visits);
        if (factor > NEAR_STEPS_FACTOR && support <= 2 * own_support + 2)
            continue;
        if (support > best_support ||
            (best && support == best_support && site->visits < best->visits)) {
            best = site;
            best_support = support;
        }
    }
    return best;
}

/* May move the marker, to the usual way into a site that counts better. */
static int64_t count_steps(const struct pw_rank *rank, const GArray *sites,
                           struct candidate *marker)
{
    int64_t steps =
        llround((double)count_passages(rank, marker) / (double)marker->passages_per_step);
    const struct site *site = better_counter(sites, marker, steps);
    if (!site)
        return steps;
    const struct pw_edge *usual = NULL;
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if (edge->to_site == site->id && (!usual || edge->count > usual->count))
            usual = edge;
    if (usual && usual->count >= LEAST_PASSAGES)
        *marker = (struct candidate){usual, total_gap(usual), 1};
    return site->visits;
}

static bool is_erratic(const struct pw_edge *edge)
{
    return edge->count >= LEAST_PASSAGES && 2 * edge->uneven_count > edge->count - 2;
}

static int by_count(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* What a program does not do at every step it does at fixed intervals, but for one or two things.
 * Many things at rates of their own are nested solvers, in which the marker is no step. */
static bool has_rhythm(const struct pw_rank *rank, const struct pw_edge *marker)
{
    g_autoptr(GArray) counts = PW_ARRAY_OF(int64_t);
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if (is_erratic(edge) && edge->last_seconds > marker->first_seconds &&
            edge->first_seconds < marker->last_seconds)
            g_array_append_vals(counts, &edge->count, 1);
    g_array_sort(counts, by_count);
    int rates = 0;
    double rate = 0;
    PW_EACH (const int64_t, count, counts)
        if ((double)*count > SAME_RATE * rate + 1) {
            rate = (double)*count;
            rates++;
        }
    return rates <= MOST_ERRATIC_RATES;
}

/* Whether it leads to the next round of a loop around the inner one, which ends at inner_end.
 * An extra every so many steps looks much the same. But it has no head that comes before the first
 * step, and it comes at even intervals, where an inner loop may take as long as it needs. */
static bool closes_outer_loop(const struct pw_edge *edge, const GArray *sites,
                              const struct candidate *inner, double inner_end)
{
    const struct site *tail = find_site(sites, edge->from_site),
                      *next = find_site(sites, edge->to_site);
    if (!tail || edge->count < LEAST_PASSAGES || tail->visits != edge->count + 1 ||
        (double)tail->visits > RARE * (double)steps_of(inner) || tail->last_seconds < inner_end ||
        edge->first_seconds < inner->edge->first_seconds || edge->last_seconds > inner_end)
        return false;
    bool has_head = next != tail && next->visits == tail->visits &&
                    next->first_seconds <= inner->edge->first_seconds;
    return has_head || is_erratic(edge);
}

static const struct pw_edge *outer_loop_of(const struct pw_rank *rank, const GArray *sites,
                                           const struct candidate *inner)
{
    double inner_end = 0;
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if ((double)edge->count > RARE * (double)steps_of(inner) && is_near(edge, inner))
            inner_end = fmax(inner_end, edge->last_seconds);
    const struct pw_edge *outer = NULL;
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if (closes_outer_loop(edge, sites, inner, inner_end) &&
            (!outer || edge->count < outer->count))
            outer = edge;
    return outer;
}

/* From the first to the last call of the loop's frequent edges. The same routines may also be
 * called long before or after, so no edge counts beyond one step from the marker. */
static void find_span(const struct pw_rank *rank, const struct candidate *marker,
                      struct pw_loop *loop)
{
    double first = marker->edge->first_seconds, last = marker->edge->last_seconds;
    double step = (last - first) / (double)MAX(steps_of(marker) - 1, 1);
    loop->start_seconds = first - total_gap(marker->edge) / (double)marker->edge->count;
    loop->end_seconds = last;
    PW_EACH (const struct pw_edge, edge, rank->edges) {
        if ((double)edge->count <= RARE * (double)steps_of(marker) || edge->last_seconds < first ||
            edge->first_seconds > last)
            continue;
        loop->start_seconds = MIN(loop->start_seconds, MAX(edge->first_seconds, first - 2 * step));
        loop->end_seconds = MAX(loop->end_seconds, MIN(edge->last_seconds, last + 2 * step));
    }
}

/* Its marker lies between rounds, so there is one round more than it has passages. */
static struct pw_loop describe_outer(const GArray *sites, const struct pw_edge *marker,
                                     double inner_start)
{
    return (struct pw_loop){.iterations = marker->count + 1,
                            .exact = true,
                            .start_seconds =
                                fmin(find_site(sites, marker->to_site)->first_seconds, inner_start),
                            .end_seconds = find_site(sites, marker->from_site)->last_seconds,
                            .marker = marker,
                            .has_progress = true,
                            .iterations_per_passage = 1};
}

/* How many passages were skipped for each that was seen. Older runs know that only for all calls
 * together. */
static double skipped_share(const struct pw_rank *rank, const struct pw_edge *marker)
{
    PW_EACH (const struct pw_edge, edge, rank->edges)
        if (edge->skipped_count > 0)
            return (double)marker->skipped_count / (double)marker->count;
    return (double)rank->calls_skipped / (double)MAX(rank->calls_traced, 1);
}

bool pw_find_loop(const struct pw_rank *rank, struct pw_loop *loop)
{
    struct candidate marker = by_computation(rank);
    if (!marker.edge)
        marker = by_structure(rank);
    if (!marker.edge)
        return false;
    g_autoptr(GArray) sites = sites_of(rank);
    int64_t steps = count_steps(rank, sites, &marker);
    double unseen = skipped_share(rank, marker.edge);
    struct pw_loop found = {.iterations = llround((double)steps * (1 + unseen)),
                            .exact = rank->calls_skipped == 0 && support_of(sites, steps) > 0,
                            .marker = marker.edge,
                            .has_progress = unseen == 0 || marker.edge->skipped_count > 0};
    /* n passages span n - 1 steps, and the step that came by another way precedes them. */
    found.iterations_per_passage =
        (double)MAX(found.iterations - (count_passages(rank, &marker) > marker.edge->count ? 2 : 1),
                    1) /
        (double)(pw_edge_passages(marker.edge) - 1);
    find_span(rank, &marker, &found);
    const struct pw_edge *outer = rank->calls_skipped ? NULL : outer_loop_of(rank, sites, &marker);
    if (!outer && !has_rhythm(rank, marker.edge))
        return false;
    *loop = outer ? describe_outer(sites, outer, found.start_seconds) : found;
    return true;
}
