#include "analysis/report/steps/steps.h"

#include "analysis/figures/figures.h"
#include "analysis/figures/wording.h"
#include "analysis/findings/findings.h"
#include "analysis/load/run_tree.h"
#include "analysis/merge/merge.h"
#include "analysis/report/steps/overlap.h"

#include <math.h>

/* The runs that a walk has found, up to `most`. */
struct search {
    GPtrArray *paths;
    guint most;
    struct pw_steps *steps; /* which is warned of folders that cannot be read; may be NULL */
};

static void leave_out(struct pw_steps *steps, const char *name, const char *reason)
{
    PW_APPEND(steps->warnings, struct pw_warning, "",
              pw_valid_text(pw_intern_printf("%s is left out: %s", name, reason)));
}

static bool note_run(const struct pw_found_run *run, void *context)
{
    struct search *search = context;
    g_ptr_array_add(search->paths, g_strdup(run->path));
    return search->paths->len < search->most;
}

static void note_loss(const char *path, const char *reason, void *context)
{
    struct pw_steps *steps = ((struct search *)context)->steps;
    if (steps) {
        steps->complete = false;
        leave_out(steps, path, reason);
    }
}

static int find_runs(const char *dir, struct search *search, struct pw_error *error)
{
    return pw_walk_runs(dir, &(struct pw_tree_walk){note_run, note_loss, search, true}, error);
}

bool pw_is_folder_of_steps(const char *dir)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    find_runs(dir, &(struct search){paths, 1}, NULL);
    return paths->len > 0 && strcmp(paths->pdata[0], dir) != 0;
}

struct reader {
    struct pw_steps *steps;
    struct pw_overlap *overlap;
    GHashTable *nodes, *folders_by_run;
};

static void add_step(struct reader *reader, const char *folder, const struct pw_job *job)
{
    struct pw_steps *steps = reader->steps;
    g_autoptr(GArray) findings = pw_find_all(job);
    struct pw_overhead overhead = pw_overhead_of(job);
    PW_APPEND(steps->list, struct pw_step, folder, job->id, job->command, job->started,
              job->energy_kind, findings->len ? PW_ROW(struct pw_finding, findings, 0)->title : "",
              job->rank_count, job->node_count, (int)job->warnings->len, job->complete,
              .start_seconds = pw_overlap_add(reader->overlap, job), .seconds = job->seconds,
              .joules = job->joules, .rank_joules = job->rank_joules,
              .mpi_joules = job->mpi_seen ? job->mpi_joules : NAN,
              .overhead_share = pw_overhead_share(&overhead), .program = job->program,
              .batch_job = pw_intern_printf("%s %s", job->owner.cluster, job->owner.batch_id),
              .is_allocation = job->owner.is_allocation);
    PW_EACH (const struct pw_job_node, node, job->nodes)
        g_hash_table_add(reader->nodes, (void *)node->name);
    pw_overhead_add(&steps->overhead, &overhead);
    steps->complete &= job->complete != 0;
    steps->allocation_count += job->owner.is_allocation != 0;
}

static void read_step(struct reader *reader, const char *path, const char *name, const char *model)
{
    struct pw_error error;
    g_autoptr(pw_job) job = pw_merge_if_needed(path, model, &error);
    const char *duplicate = job ? g_hash_table_lookup(reader->folders_by_run, job->run_id) : NULL;
    if (!job) {
        reader->steps->complete = false;
        leave_out(reader->steps, name, error.text);
    } else if (duplicate && *job->run_id) {
        leave_out(reader->steps, name, pw_intern_printf("it is the run in %s", duplicate));
    } else {
        g_hash_table_insert(reader->folders_by_run, (void *)job->run_id, (void *)name);
        add_step(reader, pw_valid_text(name), job);
    }
}

/* An allocation's own energy includes its steps', and it is what their job's total is made of. */
static void add_up_batch_jobs(struct pw_steps *steps)
{
    g_autoptr(GHashTable) allocated = g_hash_table_new(NULL, NULL);
    PW_EACH (const struct pw_step, step, steps->list)
        if (step->is_allocation)
            g_hash_table_add(allocated, (void *)step->batch_job);
    PW_EACH (const struct pw_step, step, steps->list) {
        if (!step->is_allocation && g_hash_table_contains(allocated, step->batch_job) &&
            step->counted_joules <= 1e-9 * step->joules)
            continue;
        steps->rank_joules += step->rank_joules;
        bool is_alike = !steps->energy_kind || strcmp(steps->energy_kind, step->energy_kind) == 0;
        steps->energy_kind = is_alike ? step->energy_kind : "mixed";
    }
}

static void add_up(struct pw_steps *steps, const GArray *overlap_joules)
{
    double first_start = NAN;
    PW_EACH (const struct pw_step, step, steps->list)
        first_start = fmin(first_start, step->start_seconds);
    for (guint i = 0; i < steps->list->len; i++) {
        struct pw_step *step = PW_ROW(struct pw_step, steps->list, i);
        double twice_joules = fmin(*PW_ROW(double, overlap_joules, i), step->joules);
        step->start_seconds = fmax(step->start_seconds - first_start, 0);
        step->counted_joules = step->joules - twice_joules;
        steps->overlap_joules += twice_joules;
        steps->joules += step->counted_joules;
        steps->seconds = fmax(steps->seconds, step->start_seconds + step->seconds);
    }
    add_up_batch_jobs(steps);
    pw_sort_rising(steps->list, offsetof(struct pw_step, start_seconds));
}

static int find_all_runs(const GPtrArray *dirs, struct search *search, struct pw_error *error)
{
    for (guint i = 0; i < dirs->len; i++) {
        guint earlier_count = search->paths->len;
        if (find_runs(dirs->pdata[i], search, error) < 0)
            return -1;
        if (search->paths->len > PW_MOST_STEPS)
            return pw_fail(error, 0, "%s holds more than %d runs; pwrwrap-ledger takes any number",
                           search->steps->dir, PW_MOST_STEPS);
        if (search->paths->len == earlier_count)
            note_loss(dirs->pdata[i], "it holds no run", search);
    }
    return 0;
}

/* Below a single folder, that folder goes without saying. */
static const char *name_of_step(const GPtrArray *dirs, const char *path)
{
    if (dirs->len > 1)
        return path;
    size_t length = strlen(dirs->pdata[0]);
    while (length > 0 && ((const char *)dirs->pdata[0])[length - 1] == '/')
        length--;
    return path + length + strspn(path + length, "/");
}

struct pw_steps *pw_steps_read(const GPtrArray *dirs, const char *model, struct pw_error *error)
{
    const char *dir =
        pw_intern_printf("%s%s", (const char *)dirs->pdata[0], pw_and_more(dirs->len, "folder"));
    g_autoptr(pw_steps) steps = g_new(struct pw_steps, 1);
    *steps = (struct pw_steps){pw_valid_text(dir), NULL, PW_ARRAY_OF(struct pw_step),
                               PW_ARRAY_OF(struct pw_warning), .complete = true};
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    if (find_all_runs(dirs, &(struct search){paths, PW_MOST_STEPS + 1, steps}, error) < 0)
        return NULL;
    g_autoptr(GHashTable) nodes = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) folders_by_run = g_hash_table_new(g_str_hash, g_str_equal);
    struct reader reader = {steps, pw_overlap_create(), nodes, folders_by_run};
    for (guint i = 0; i < paths->len; i++)
        read_step(&reader, paths->pdata[i], name_of_step(dirs, paths->pdata[i]), model);
    g_autoptr(GArray) overlap_joules = pw_overlap_close(reader.overlap);
    add_up(steps, overlap_joules);
    steps->node_count = (int)g_hash_table_size(nodes);
    if (steps->list->len > 0)
        return g_steal_pointer(&steps);
    pw_fail(error, 0, "%s has no usable run; %s", dir,
            steps->warnings->len ? PW_ROW(struct pw_warning, steps->warnings, 0)->text
                                 : "it is empty");
    return NULL;
}

void pw_steps_destroy(struct pw_steps *steps)
{
    if (!steps)
        return;
    g_array_unref(steps->list);
    g_array_unref(steps->warnings);
    g_free(steps);
}
