/* run.h - the little of a job that a comparison needs, so that many runs fit in memory. */
#pragma once

#include "analysis/compare/statistics.h"
#include "analysis/figures/code/function_view.h"
#include "analysis/figures/totals.h"
#include "analysis/roofline/prediction.h"

enum pw_item_kind {
    PW_PHASE_ITEM,
    PW_FUNCTION_ITEM,
    PW_KERNEL_ITEM,
    PW_PART_ITEM,
    PW_SITE_ITEM,
    PW_MODULE_ITEM,
    PW_WAIT_ITEM,
    PW_ITEM_KINDS
};

/* Something with energy, as all runs know it. A part is a phase's file I/O, sleep or wait for the
 * GPU, and a wait is a site's waiting for a partner. Idle hardware and other processes count as
 * phases. */
struct pw_item {
    enum pw_item_kind kind;
    const char *name;
    GPtrArray *path;           /* of a phase's region */
    const char *call, *module; /* empty if it has none */
    struct pw_job_site site;   /* as the first run that has it names it */
};

struct pw_items {
    GArray *list;
    GHashTable *numbering, *site_keys;
};

struct pw_amount {
    struct pw_figure joules;
    double seconds, calls; /* NaN for what has none; a kernel's calls are its launches */
    double bytes;          /* of a site */
    struct pw_arithmetic_split arithmetic; /* of a function whose instructions were kept */
};

struct pw_compared_run {
    const char *dir, *id, *run_id, *command, *energy_kind, *model;
    const char *metered; /* the kinds of domain in its total, such as "dram, package" */
    const char *cpu_model, *build_id, *loaded_modules, *omp_num_threads; /* empty if unknown */
    int ranks, nodes, model_version;
    int threads; /* of a rank; 0 if unknown */
    bool complete, has_gaps, is_scaled;
    bool is_shared;      /* others shared one of its nodes */
    bool lacks_meter;    /* for some socket, whose energy is estimated throughout */
    unsigned item_kinds; /* bit 1 << kind is set for those that it has recorded */
    struct pw_figure joules;
    double seconds, others_share;
    struct pw_overhead overhead;
    GArray *tags;
    double mhz[PW_DEVICES], cap_watts[PW_DEVICES]; /* NaN if unknown */
    GArray *work;                                  /* struct pw_work_total */
    double work_amount; /* by which its figures are divided; NaN if they are not */
    GArray *amounts;    /* by item; it ends early if later items are not in this run */
};

/* With ranks_only, the total leaves out idle hardware and other processes. Adds to the items. */
struct pw_compared_run *pw_compared_run_create(const char *dir, const struct pw_job *job,
                                               bool ranks_only, struct pw_items *items);
void pw_compared_run_destroy(struct pw_compared_run *run);

/* Zero if the run lacks the item. */
struct pw_amount pw_amount_in(const struct pw_compared_run *run, guint item);

/* NULL if it has none. "ranks", "nodes" and "threads" give the run's size unless they are tags.
 */
const char *pw_tag_of(const struct pw_compared_run *run, const char *key);
