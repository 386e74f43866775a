#include "analysis/report/html/rank_runs.h"

#include "analysis/figures/sorting.h"

/* Runs end at each multiple of their length, around each extreme, and between nodes. */
enum { MOST_RUNS = 4096, EXTREMES = 1000, MOST_NODE_CHANGES = 4096 };
enum { MOST_SINGLE_RANKS = MOST_RUNS + 4 * EXTREMES + MOST_NODE_CHANGES };

static bool starts_a_node(const GArray *ranks, guint index)
{
    return index > 0 && strcmp(PW_ROW(struct pw_job_rank, ranks, index)->node,
                               PW_ROW(struct pw_job_rank, ranks, index - 1)->node) != 0;
}

/* For each rank, whether it starts a run. The caller frees the list. */
static bool *find_starts(const GArray *ranks)
{
    bool *starts = g_new0(bool, ranks->len + 1);
    guint length = 1, node_changes = 0;
    while (ranks->len > MOST_SINGLE_RANKS && ranks->len > length * MOST_RUNS)
        length *= 2;
    for (guint i = 0; i < ranks->len; i++)
        node_changes += starts_a_node(ranks, i);
    for (guint i = 0; i < ranks->len; i++)
        starts[i] =
            i % length == 0 || (node_changes <= MOST_NODE_CHANGES && starts_a_node(ranks, i));
    g_autoptr(GArray) extremes =
        pw_extreme_indices(ranks, PW_JOULES_OF(pw_job_rank), EXTREMES, EXTREMES);
    PW_EACH (const int, index, extremes)
        starts[*index] = starts[*index + 1] = true;
    return starts;
}

GArray *pw_rank_runs(const struct pw_job *job)
{
    GArray *runs = PW_ARRAY_OF(struct pw_rank_run);
    g_autofree bool *starts = find_starts(job->ranks);
    for (guint i = 0; i < job->ranks->len; i++) {
        if (starts[i])
            PW_APPEND(runs, struct pw_rank_run, i);
        PW_ROW(struct pw_rank_run, runs, runs->len - 1)->count++;
    }
    return runs;
}
