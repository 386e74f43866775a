#include "analysis/merge/merge.h"

#include "analysis/aggregate/external_total.h"
#include "analysis/aggregate/slurm_total.h"
#include "analysis/merge/capacity.h"
#include "analysis/model/model.h"

#include <string.h>

enum { MOST_ATTEMPTS = 3 };

static void clear_merged(struct pw_merged *merged)
{
    g_clear_pointer(&merged->job, pw_job_destroy);
    g_clear_pointer(&merged->attributed.fragments, g_array_unref);
    pw_inputs_clear(&merged->inputs);
    g_clear_pointer(&merged->left_out, g_array_unref);
}

typedef struct pw_merged pw_merged;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pw_merged, clear_merged)

static void merge_fragments(const struct pw_worker *worker, const GArray *listed,
                            struct pw_merged *merged)
{
    struct pw_aggregate *aggregate = pw_aggregate_create(worker->model);
    pw_aggregate_use_symbols(aggregate, worker->symbols);
    PW_EACH (const struct pw_fragment, fragment, listed)
        if (pw_is_node_file(fragment))
            pw_aggregate_note_node_files(aggregate);
    g_autoptr(GArray) fragments = pw_label_fragments(worker, listed);
    merged->left_out = PW_ARRAY_OF(struct pw_fragment);
    pw_fragments_sort(worker->dir, fragments, merged->left_out);
    merged->attributed = pw_attribute_nodes(worker, fragments, aggregate);
    PW_EACH (const struct pw_fragment, fragment, merged->attributed.fragments)
        if (*fragment->problem)
            g_array_append_vals(merged->left_out, fragment, 1);
    PW_EACH (const struct pw_fragment, fragment, merged->left_out)
        pw_aggregate_add_loss(aggregate, pw_fragment_loss(fragment));
    merged->job = pw_aggregate_finish(aggregate);
    pw_take_slurm_readings(merged->job, worker->dir);
}

/* A listed file vanishes when a recorder finishes or another merge prunes meanwhile. */
static bool has_lost_a_file(const char *dir, const GArray *left_out)
{
    PW_EACH (const struct pw_fragment, fragment, left_out) {
        g_autofree char *path = g_build_filename(dir, fragment->file, NULL);
        if (!g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
            return true;
    }
    return false;
}

static int explain_nothing(const char *dir, const struct pw_merged *merged, struct pw_error *error)
{
    struct pw_error cause;
    if (merged->left_out->len > 0)
        return pw_fail(error, 0, "%s has no usable file; %s", dir,
                       pw_fragment_loss(PW_ROW(struct pw_fragment, merged->left_out, 0)));
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return pw_fail(error, 0, "%s is not a pwrwrap run: it has no rank file and no spool", dir);
    g_autoptr(pw_job) stored = pw_job_read(path, &cause);
    if (!stored)
        return pw_fail(error, 0, "cannot use %s: %s", path, cause.text);
    return pw_fail(
        error, 0,
        "%s cannot be merged anew: its rank files are gone, and only --prune keeps their "
        "data in " PW_JOB_FILE,
        dir);
}

static int merge(const struct pw_worker *worker, struct pw_merged *merged, struct pw_error *error)
{
    for (int attempt = 1;; attempt++) {
        merged->replaces = pw_job_file_stamp(worker->dir);
        if (pw_inputs_list(worker->dir, &merged->inputs, error) < 0)
            return -1;
        g_autoptr(GArray) listed = pw_fragments_list(worker->dir, &merged->inputs, error);
        if (!listed)
            return -1;
        merge_fragments(worker, listed, merged);
        merged->job->inputs = merged->inputs.fingerprint;
        if (attempt == MOST_ATTEMPTS || !has_lost_a_file(worker->dir, merged->left_out))
            return merged->attributed.node_count > 0 ? 0
                                                     : explain_nothing(worker->dir, merged, error);
        clear_merged(merged);
    }
}

struct pw_job *pw_merge(const char *dir, const char *model, struct pw_error *error)
{
    g_auto(pw_merged) merged = {0};
    struct pw_worker worker = {.dir = dir, .model = model, .most_processes = 1};
    return merge(&worker, &merged, error) < 0 ? NULL : g_steal_pointer(&merged.job);
}

static struct pw_job *read_earlier(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    return pw_job_read(path, NULL);
}

static void find_external_total(struct pw_job *job, const struct pw_job *earlier, const char *dir)
{
    pw_keep_external_total(job, earlier);
    pw_ask_sacct(job, dir);
}

static bool has_model(const struct pw_job *job, const char *model)
{
    return strcmp(job->requested_model, model) == 0;
}

static bool has_same_inputs(const struct pw_job *earlier, const struct pw_inputs *inputs)
{
    return inputs->files->len == 0 || strcmp(earlier->inputs, inputs->fingerprint) == 0;
}

/* A report must not replace a whole result by what is left of its inputs, the work of a later
 * release, or the model that the user chose for job.h5. */
static bool may_replace(const struct pw_job *earlier, const struct pw_job *job)
{
    if (!earlier)
        return has_model(job, PW_FITTED_MODEL);
    return has_model(job, earlier->requested_model) && job->ranks->len >= earlier->ranks->len &&
           job->model_version >= earlier->model_version;
}

static struct pw_job *read_or_merge(const char *dir, const char *model, bool saves,
                                    int most_processes, struct pw_error *error)
{
    g_auto(pw_inputs) inputs = {0};
    if (pw_inputs_list(dir, &inputs, error) < 0)
        return NULL;
    g_autoptr(pw_job) earlier = read_earlier(dir);
    const char *wanted = model ? model : earlier ? earlier->requested_model : PW_FITTED_MODEL;
    bool will_do = earlier && has_same_inputs(earlier, &inputs) && has_model(earlier, wanted);
    if (will_do && earlier->model_version >= PW_MODEL_VERSION)
        return g_steal_pointer(&earlier);

    g_auto(pw_merged) merged = {0};
    g_autoptr(pw_symbols) symbols = pw_symbols_create(NULL, earlier);
    struct pw_worker worker = {dir, wanted, NULL, symbols, most_processes};
    bool has_failed = merge(&worker, &merged, error) < 0;
    if (will_do && (has_failed || merged.job->ranks->len < earlier->ranks->len))
        return g_steal_pointer(&earlier); /* its raw data is gone */
    if (has_failed)
        return NULL;
    find_external_total(merged.job, earlier, dir);
    if (saves && may_replace(earlier, merged.job))
        pw_store(dir, &merged, false, NULL);
    return g_steal_pointer(&merged.job);
}

struct pw_job *pw_merge_if_needed(const char *dir, const char *model, struct pw_error *error)
{
    int most_processes = pw_requested_processes(NULL, error);
    if (most_processes < 0)
        return NULL;
    pw_wait_for_recorders(dir);
    struct pw_job *job = read_or_merge(dir, model, true, most_processes, error);
    if (job && !model && has_model(job, PW_CPU_TIME_MODEL))
        pw_warn(job->warnings, "model",
                "this run was merged with --model " PW_CPU_TIME_MODEL ", so its energy is shared "
                "by CPU time alone; run pwrwrap-merge on it again to fit the power model");
    return job;
}

struct pw_job *pw_merge_read_only(const char *dir, struct pw_error *error)
{
    return read_or_merge(dir, NULL, false, 1, error);
}

/* A job.h5 that was copied without its rank files can still be given an external total. */
static bool only_takes_total(const struct pw_merge_options *options, const struct pw_merged *merged,
                             const struct pw_job *earlier)
{
    return options->sets_external_total && !options->prune && earlier && merged->left_out &&
           merged->left_out->len == 0 &&
           (!options->model || strcmp(options->model, earlier->requested_model) == 0);
}

static struct pw_worker worker_for(const struct pw_merge_options *options,
                                   const struct pw_work_queue *queue, struct pw_symbols *symbols)
{
    const char *model = options->model ? options->model : PW_FITTED_MODEL;
    return (struct pw_worker){options->dir, model, queue, symbols, options->most_processes};
}

static int merge_and_save(const struct pw_merge_options *options, const struct pw_work_queue *queue,
                          struct pw_merged *merged, struct pw_pruned *pruned,
                          struct pw_error *error)
{
    pw_wait_for_recorders(options->dir);
    g_autoptr(pw_job) earlier = read_earlier(options->dir);
    g_autoptr(pw_symbols) symbols = pw_symbols_create(&options->symbols, earlier);
    struct pw_worker worker = worker_for(options, queue, symbols);
    if (merge(&worker, merged, error) < 0) {
        if (!only_takes_total(options, merged, earlier))
            return -1;
        pw_job_destroy(merged->job);
        merged->job = g_steal_pointer(&earlier);
    }
    if (options->sets_external_total)
        pw_set_external_total(merged->job, options->external_joules, PW_USER_TOTAL,
                              "--total-joules");
    else
        find_external_total(merged->job, earlier, options->dir);
    return options->prune ? pw_store_and_prune(&worker, merged, pruned, error)
                          : pw_store(options->dir, merged, false, error);
}

struct pw_job *pw_merge_and_save(const struct pw_merge_options *options,
                                 const struct pw_work_queue *queue, struct pw_pruned *pruned,
                                 struct pw_error *error)
{
    g_auto(pw_merged) merged = {0};
    int result = merge_and_save(options, queue, &merged, pruned, error);
    pw_work_queue_close(queue);
    return result < 0 ? NULL : g_steal_pointer(&merged.job);
}

void pw_merge_assist(const struct pw_merge_options *options, const struct pw_work_queue *queue)
{
    g_autoptr(pw_job) earlier = read_earlier(options->dir);
    g_autoptr(pw_symbols) symbols = pw_symbols_create(&options->symbols, earlier);
    struct pw_worker worker = worker_for(options, queue, symbols);
    pw_serve_merge(&worker);
}
