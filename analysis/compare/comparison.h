/* comparison.h - runs in groups, each set against the first. docs/reference/comparisons.md gives
 * the rules. */
#pragma once

#include "analysis/compare/run.h"
#include "analysis/figures/kernel_labels.h"

enum pw_goal { PW_LEAST_ENERGY, PW_LEAST_TIME, PW_LEAST_DELAY_PRODUCT, PW_GOALS };

/* The repeats of one setting; or one run, if runs are not grouped. */
struct pw_group {
    const char *name;
    GPtrArray *values; /* of the tags that group; NULL where a run has none */
    GPtrArray *runs;
    struct pw_figure figures[PW_GOALS]; /* J, s and J s */
    struct pw_overhead overhead;        /* of all its runs */
    unsigned item_kinds;                /* those that all its runs have */
    bool complete;
    bool is_efficient;   /* no other takes both less time and less energy */
    bool ties_with_best; /* its energy is within the bars of the least */
};

struct pw_comparison {
    const GPtrArray *keys; /* the tags that group; may be empty */
    bool ranks_only;
    double most_percent;     /* of --fail-above, or NaN */
    struct pw_job_work work; /* of --work; its unit is NULL without that */
    double slowdown_percent;

    struct pw_items items;
    GPtrArray *runs;
    GArray *groups;
    const struct pw_group *baseline, *best[PW_GOALS];
    GPtrArray *warnings;
    struct pw_prediction *fit;            /* NULL unless the runs sweep a clock or a cap */
    const struct pw_comparison *of_nodes; /* for which this one stands in, or NULL */
};

/* The caller has set the members before `items`. It then adds the runs, and concludes. */
void pw_comparison_init(struct pw_comparison *comparison);
int pw_comparison_add(struct pw_comparison *comparison, const char *dir, const struct pw_job *job,
                      struct pw_error *error);
int pw_comparison_conclude(struct pw_comparison *comparison, struct pw_error *error);
void pw_comparison_clear(struct pw_comparison *comparison);

/* Of two concluded comparisons of the same runs, the one to show a reader: the ranks' if others
 * shared any node, since the nodes' totals then say little. That one keeps the other's limit, and
 * gets a warning with its totals. */
const struct pw_comparison *pw_quotable_comparison(const struct pw_comparison *of_nodes,
                                                   struct pw_comparison *of_ranks);

/* All of these set a group against the baseline. */

struct pw_change pw_change_of(const struct pw_comparison *comparison, const struct pw_group *group,
                              enum pw_goal goal);
bool pw_exceeds_limit(const struct pw_comparison *comparison, const struct pw_group *group);

struct pw_item_change {
    const struct pw_item *item;
    struct pw_change joules;
    double seconds[2], calls[2], bytes[2]; /* before and after */
    double vector_share[2];                /* NaN if unknown */
};

/* The largest changes first. It is empty unless all runs of both groups have that kind. The
 * caller frees it. */
GArray *pw_item_changes(const struct pw_comparison *comparison, const struct pw_group *group,
                        enum pw_item_kind kind);

/* For the kernels of all runs. The caller destroys them. */
struct pw_kernel_labels *pw_compared_kernel_labels(const struct pw_comparison *comparison);

/* Of the groups other than the baseline, the one with the least energy. NULL if none. */
const struct pw_group *pw_best_alternative(const struct pw_comparison *comparison);
