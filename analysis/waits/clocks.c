#include "analysis/waits/clocks.h"

#include "common/clock.h"

#include <math.h>

/* Where nothing tells: NTP usually keeps the nodes of a cluster within this. */
#define ASSUMED_ERROR_SECONDS 0.01
/* The ends of a collective differ by this much anyway. */
#define LEAST_OFFSET_SECONDS 100e-6
#define MOST_OFFSET_SECONDS 1e9
enum { ENOUGH_SYNCS = 5 };

struct offset {
    double seconds, error_seconds;
    bool is_known;
};

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const GArray *sorted, double share)
{
    return *PW_ROW(double, sorted, lround(share * (sorted->len - 1)));
}

/* A rank that is often preempted ends late too. So a clock is corrected only if it shows an end
 * before a start, or if many ends differ alike. Where they do not, starts and ends still bound it.
 */
static struct offset offset_between(const struct pw_node_sync *reference, guint reference_count,
                                    const struct pw_node_sync *own, guint own_count)
{
    g_autoptr(GArray) differences = PW_ARRAY_OF(double);
    double least = -INFINITY, most = INFINITY;
    for (const struct pw_node_sync *a = reference; a < reference + reference_count; a++) {
        for (const struct pw_node_sync *b = own; b < own + own_count; b++) {
            if (a->sync.number != b->sync.number)
                continue;
            PW_APPEND(differences, double, pw_seconds(b->sync.end_unix_ns - a->sync.end_unix_ns));
            least = fmax(least, pw_seconds(b->sync.start_unix_ns - a->sync.end_unix_ns));
            most = fmin(most, pw_seconds(b->sync.end_unix_ns - a->sync.start_unix_ns));
        }
    }
    if (differences->len == 0)
        return (struct offset){0, ASSUMED_ERROR_SECONDS};
    g_array_sort(differences, by_value);
    double median = quantile(differences, 0.5);
    double spread = quantile(differences, 0.75) - quantile(differences, 0.25);
    bool is_off =
        least > 0 || most < 0 || (differences->len >= ENOUGH_SYNCS && spread < fabs(median) / 4);
    if (least > most) { /* the clock has wandered */
        spread = fmax(spread, least - most);
    } else if (median < least || median > most || spread > (most - least) / 4) {
        median = (least + most) / 2;
        spread = (most - least) / 2;
    }
    return is_off && fabs(median) > LEAST_OFFSET_SECONDS && fabs(median) < MOST_OFFSET_SECONDS
               ? (struct offset){median, spread, true}
               : (struct offset){0, fabs(median) + spread, true};
}

/* The syncs are in order of node. */
static void find_offsets(const struct pw_wait_evidence *evidence, struct offset *offsets)
{
    const struct pw_node_sync *syncs = (const void *)evidence->syncs->data;
    guint reference_count = 0;
    for (guint first = 0, count; first < evidence->syncs->len; first += count) {
        for (count = 1; first + count < evidence->syncs->len; count++)
            if (syncs[first + count].node != syncs[first].node)
                break;
        reference_count = first == 0 ? count : reference_count;
        offsets[syncs[first].node] =
            first == 0 ? (struct offset){.is_known = true}
                       : offset_between(syncs, reference_count, syncs + first, count);
    }
}

static double distance_to_nearest(const struct pw_clocks *clocks, double seconds, int *nearest)
{
    double least = INFINITY;
    for (int i = 0; i < clocks->count; i++) {
        double distance = fabs(seconds - pw_seconds(clocks->offsets_ns[i]));
        *nearest = distance < least ? i : *nearest;
        least = fmin(least, distance);
    }
    return least;
}

/* The node that is furthest from every clock so far gets one of its own. */
static bool add_clock(struct pw_clocks *clocks, const struct offset *offsets, int node_count)
{
    int furthest = -1;
    double most = LEAST_OFFSET_SECONDS;
    for (int node = 0; node < node_count; node++) {
        double distance =
            distance_to_nearest(clocks, offsets[node].seconds, &clocks->of_node[node]);
        furthest = distance > most ? node : furthest;
        most = fmax(most, distance);
    }
    if (furthest < 0 || clocks->count == PW_MOST_CLOCKS)
        return false;
    clocks->offsets_ns[clocks->count++] = llround(offsets[furthest].seconds * 1e9);
    return true;
}

struct pw_clocks pw_compare_clocks(const struct pw_wait_evidence *evidence, int node_count)
{
    struct pw_clocks clocks = {1, .of_node = g_new0(int, node_count + 1), .are_compared = true};
    g_autofree struct offset *offsets = g_new0(struct offset, node_count + 1);
    for (int node = 0; node < node_count; node++)
        offsets[node] = (struct offset){0, ASSUMED_ERROR_SECONDS};
    find_offsets(evidence, offsets);
    while (add_clock(&clocks, offsets, node_count))
        continue;
    for (int node = 0; node_count > 1 && node < node_count; node++) {
        double rest = offsets[node].seconds - pw_seconds(clocks.offsets_ns[clocks.of_node[node]]);
        clocks.error_seconds = fmax(clocks.error_seconds, offsets[node].error_seconds + fabs(rest));
        clocks.are_compared &= offsets[node].is_known;
    }
    return clocks;
}

void pw_clocks_clear(struct pw_clocks *clocks)
{
    g_clear_pointer(&clocks->of_node, g_free);
}
