#include "analysis/merge.h"

#include "analysis/books.h"
#include "analysis/inputs.h"
#include "analysis/model.h"
#include "format/rank_file.h"

enum { MOST_ATTEMPTS = 3 };

struct file {
    const char *name, *path;
    bool is_spool;
    struct pw_rank_label label;
};

struct merge {
    const char *dir;
    struct pw_books *books;
    GArray *files;
    struct pw_error first_loss;
    bool has_vanished; /* a recorder has finished meanwhile, so the listing is out of date */
    int node_count;
};

static void leave_out(struct merge *merge, const struct file *file, const char *why)
{
    struct pw_error loss;
    pw_fail(&loss, 0, "%s is left out: %s", file->name, why);
    pw_books_add_loss(merge->books, loss.text);
    if (!merge->first_loss.text[0])
        merge->first_loss = loss;
    merge->has_vanished |= file->is_spool && !g_file_test(file->path, G_FILE_TEST_EXISTS);
}

static int read_label(struct file *file, int rank, struct pw_error *error)
{
    if (!file->is_spool) {
        if (pw_rank_file_label(file->path, &file->label, error) < 0)
            return -1;
        return file->label.rank == rank ? 0
                                        : pw_fail(error, 0, "it holds rank %d", file->label.rank);
    }
    g_autoptr(pw_record) record = pw_spool_read(file->path, error);
    if (!record)
        return -1;
    file->label = (struct pw_rank_label){record->run.run_id, record->node.name,
                                         record->node.started_unix_ns, -1};
    return 0;
}

static void read_labels(struct merge *merge, const struct pw_inputs *inputs)
{
    PW_EACH (const struct pw_input, input, inputs->files) {
        struct pw_error error;
        struct file file = {.name = input->name,
                            .is_spool = input->rank < 0,
                            .path = pw_intern_printf("%s/%s", merge->dir, input->name)};
        if (read_label(&file, input->rank, &error) < 0)
            leave_out(merge, &file, error.text);
        else
            g_array_append_val(merge->files, file);
    }
}

/* The run that claimed the folder; if it has no file here, the one with the most. */
static const char *choose_run(const struct merge *merge)
{
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    const char *claimed = pw_folder_run_id(merge->dir), *best = NULL;
    int most = 0;
    PW_EACH (const struct file, file, merge->files) {
        const char *id = file->label.run_id;
        if (id == claimed)
            return id;
        int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, id)) + 1;
        g_hash_table_insert(counts, (void *)id, GINT_TO_POINTER(count));
        best = count > most ? id : best;
        most = MAX(most, count);
    }
    return best;
}

static void drop_other_runs(struct merge *merge)
{
    const char *run_id = choose_run(merge);
    guint kept = 0;
    PW_EACH (const struct file, file, merge->files) {
        if (file->label.run_id == run_id)
            *PW_ROW(struct file, merge->files, kept++) = *file;
        else
            leave_out(merge, file, "it is from another run");
    }
    g_array_set_size(merge->files, kept);
}

static int by_recording(const void *left, const void *right)
{
    const struct pw_rank_label *a = &((const struct file *)left)->label;
    const struct pw_rank_label *b = &((const struct file *)right)->label;
    int order = strcmp(a->node, b->node);
    return order ? order
                 : (a->node_started_unix_ns > b->node_started_unix_ns) -
                       (a->node_started_unix_ns < b->node_started_unix_ns);
}

/* A spool comes first, and holds all that the rank files written from it do. */
static void add_node(struct merge *merge, const struct file *files, size_t count)
{
    g_autoptr(pw_record) record = NULL;
    for (const struct file *file = files; file < files + count; file++) {
        struct pw_error error;
        if (file->is_spool && (record = pw_spool_read(file->path, &error)))
            break;
        if (file->is_spool || pw_rank_file_read(file->path, &record, &error) < 0)
            leave_out(merge, file, error.text);
    }
    if (record) {
        pw_books_add_node(merge->books, record);
        merge->node_count++;
    }
}

static struct pw_job *merge_inputs(struct merge *merge, const struct pw_inputs *inputs,
                                   const char *model)
{
    g_autoptr(GArray) files = merge->files = PW_ARRAY_OF(struct file);
    merge->books = pw_books_open(model);
    read_labels(merge, inputs);
    drop_other_runs(merge);
    g_array_sort(files, by_recording); /* stable, so spools and low ranks stay first */
    for (guint first = 0, next = 0; first < files->len; first = next) {
        while (next < files->len && by_recording(PW_ROW(struct file, files, first),
                                                 PW_ROW(struct file, files, next)) == 0)
            next++;
        add_node(merge, PW_ROW(struct file, files, first), next - first);
    }
    struct pw_job *job = pw_books_close(merge->books);
    job->inputs = inputs->fingerprint;
    return job;
}

struct pw_job *pw_merge(const char *dir, const char *model, struct pw_error *error)
{
    for (int attempt = 1;; attempt++) {
        g_auto(pw_inputs) inputs = {0};
        struct merge merge = {.dir = dir};
        if (pw_inputs_list(dir, &inputs, error) < 0)
            return NULL;
        g_autoptr(pw_job) job = merge_inputs(&merge, &inputs, model);
        if (merge.has_vanished && attempt < MOST_ATTEMPTS)
            continue;
        if (merge.node_count > 0)
            return g_steal_pointer(&job);
        if (inputs.files->len == 0)
            pw_fail(error, 0, "%s is not a pwrwrap run: it has no rank file and no spool", dir);
        else
            pw_fail(error, 0, "%s has no usable file; %s", dir, merge.first_loss.text);
        return NULL;
    }
}

int pw_merge_save(const struct pw_job *job, const char *dir, struct pw_error *error)
{
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    return pw_job_write(job, path, error);
}

struct pw_job *pw_merge_if_needed(const char *dir, const char *model, struct pw_error *error)
{
    g_auto(pw_inputs) inputs = {0};
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    pw_wait_for_recorders(dir);
    if (pw_inputs_list(dir, &inputs, error) < 0)
        return NULL;
    g_autoptr(pw_job) stored = pw_job_read(path, error);
    bool is_alone = inputs.files->len == 0;
    if (!stored && is_alone && g_file_test(path, G_FILE_TEST_EXISTS)) {
        pw_fail(error, 0, "cannot use %s: %s", path, error->text);
        return NULL;
    }
    const char *stored_model = stored ? stored->requested_model : PW_FITTED_MODEL;
    bool has_same_model = !model || strcmp(model, stored_model) == 0;
    if (stored && has_same_model && (is_alone || strcmp(stored->inputs, inputs.fingerprint) == 0))
        return g_steal_pointer(&stored);

    /* A report must not replace a whole result by what is left of its inputs. */
    struct pw_job *job = pw_merge(dir, model ? model : stored_model, error);
    if (job && has_same_model && (!stored || job->ranks->len >= stored->ranks->len))
        pw_merge_save(job, dir, NULL);
    return job;
}
