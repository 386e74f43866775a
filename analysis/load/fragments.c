#include "analysis/load/fragments.h"

#include "analysis/load/runs.h"
#include "common/text/progress.h"
#include "format/hdf5/node_file.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { FILES_AHEAD = 32, LABEL_BYTES = 128 << 10, RANK_FILE_BYTES = 16 << 20 };

/* Waiting for one small file after another would take half as long as all the work on them, so the
 * kernel is told of those that follow the one at hand. It knows of all before *fetched. */
static void fetch_ahead(const char *dir, const struct pw_fragment *fragments, size_t count,
                        size_t at, size_t *fetched, off_t bytes)
{
    for (size_t i = MAX(*fetched, at + 1); i <= at + FILES_AHEAD && i < count; *fetched = ++i) {
        g_autofree char *path = g_build_filename(dir, fragments[i].file, NULL);
        int fd = pw_is_archived(&fragments[i]) ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0) {
            posix_fadvise(fd, 0, bytes, POSIX_FADV_WILLNEED);
            close(fd);
        }
    }
}

GArray *pw_fragments_list(const char *dir, const struct pw_inputs *inputs, struct pw_error *error)
{
    g_autoptr(GArray) fragments = PW_ARRAY_OF(struct pw_fragment);
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    struct pw_error cause;
    PW_EACH (const struct pw_input, input, inputs->files)
        PW_APPEND(fragments, struct pw_fragment, .file = input->name, .rank = input->rank,
                  .record = -1, .run_id = "", .node = "", .problem = "");
    if (pw_archive_list(path, fragments, &cause) == 0)
        return g_steal_pointer(&fragments);
    pw_fail(error, 0, "cannot use the records in %s: %s", path, cause.text);
    return NULL;
}

static int read_label(const char *path, const struct pw_fragment *fragment,
                      struct pw_rank_label *label, GArray *node_ranks, struct pw_error *error)
{
    if (pw_is_node_file(fragment))
        return pw_node_file_label(path, label, node_ranks, error);
    if (!pw_is_spool(fragment)) {
        if (pw_rank_file_label(path, label, node_ranks, error) < 0)
            return -1;
        return label->rank == fragment->rank ? 0
                                             : pw_fail(error, 0, "it holds rank %d", label->rank);
    }
    g_autoptr(pw_record) record = pw_spool_read(path, error);
    if (!record)
        return -1;
    *label = (struct pw_rank_label){record->run.run_id, record->node.name,
                                    record->node.started_unix_ns, PW_MAX_RANKS};
    PW_EACH_RANK (rank, record)
        label->rank = MIN(label->rank, rank->rank);
    return 0;
}

static void set_label(struct pw_fragment *fragment, const struct pw_rank_label *label)
{
    fragment->run_id = label->run_id;
    fragment->node = label->name;
    fragment->lowest_rank = label->rank;
    fragment->started_unix_ns = label->started_unix_ns;
}

/* Opening a file is a good part of its cost, so one rank file of the run that has claimed the
 * folder speaks for the others of its node. They are checked when they are read. Returns whether it
 * did. */
static bool label_one(const char *dir, struct pw_fragment *fragment, const char *claimed_id,
                      GHashTable *unlabelled)
{
    struct pw_error error;
    struct pw_rank_label label;
    g_autofree char *path = g_build_filename(dir, fragment->file, NULL);
    g_autoptr(GArray) node_ranks = PW_ARRAY_OF(int32_t);
    g_hash_table_remove(unlabelled, &fragment->rank);
    if (read_label(path, fragment, &label, node_ranks, &error) < 0) {
        fragment->problem = g_intern_string(error.text);
        return false;
    }
    set_label(fragment, &label);
    if (pw_is_whole_node(fragment) || g_strcmp0(label.run_id, claimed_id) != 0)
        return false;
    PW_EACH (const int32_t, rank, node_ranks) {
        struct pw_fragment *other = g_hash_table_lookup(unlabelled, rank);
        label.rank = *rank;
        if (other)
            set_label(other, &label);
        g_hash_table_remove(unlabelled, rank);
    }
    return node_ranks->len > 1;
}

void pw_fragments_label(const char *dir, GArray *fragments)
{
    g_autoptr(GHashTable) unlabelled = g_hash_table_new(g_int_hash, g_int_equal);
    const char *claimed_id = pw_folder_run_id(dir);
    size_t fetched = 0;
    PW_EACH (struct pw_fragment, fragment, fragments)
        if (!pw_is_archived(fragment))
            g_hash_table_insert(unlabelled, &fragment->rank, fragment);
    for (guint i = 0; i < fragments->len; i++) {
        struct pw_fragment *fragment = PW_ROW(struct pw_fragment, fragments, i);
        if (!pw_is_archived(fragment) && !*fragment->run_id &&
            !label_one(dir, fragment, claimed_id, unlabelled))
            fetch_ahead(dir, PW_ROW(struct pw_fragment, fragments, 0), fragments->len, i, &fetched,
                        LABEL_BYTES);
    }
}

/* Within a node, a spool comes first, then a node file, and then the lowest rank, which has the
 * raw samples. */
static int by_node(const void *left, const void *right)
{
    const struct pw_fragment *a = left, *b = right;
    int order = strcmp(a->node, b->node);
    if (order == 0)
        order =
            (a->started_unix_ns > b->started_unix_ns) - (a->started_unix_ns < b->started_unix_ns);
    return order ? order : a->rank - b->rank;
}

void pw_fragments_sort(const char *dir, GArray *fragments, GArray *left_out)
{
    g_autoptr(GHashTable) run_ids = pw_choose_run(dir, fragments);
    guint kept = 0;
    PW_EACH (struct pw_fragment, fragment, fragments) {
        if (!*fragment->problem && !g_hash_table_contains(run_ids, fragment->run_id))
            fragment->problem = "it is from another run";
        if (*fragment->problem)
            g_array_append_vals(left_out, fragment, 1);
        else
            *PW_ROW(struct pw_fragment, fragments, kept++) = *fragment;
    }
    g_array_set_size(fragments, kept);
    g_array_sort(fragments, by_node); /* stable, so a file stays ahead of its copy in job.h5 */
}

static int read_fragment(const char *dir, const struct pw_fragment *fragment,
                         struct pw_record **record, struct pw_error *error)
{
    g_autofree char *path = g_build_filename(dir, fragment->file, NULL);
    if (pw_is_archived(fragment))
        return pw_archive_read(path, fragment, record, error);
    if (pw_is_node_file(fragment))
        return pw_node_file_read(path, record, error);
    struct pw_rank_label label = {fragment->run_id, fragment->node, fragment->started_unix_ns,
                                  fragment->rank};
    if (!pw_is_spool(fragment))
        return pw_rank_file_read(path, &label, record, error);
    *record = pw_spool_read(path, error);
    return *record ? 0 : -1;
}

static bool has_rank(const struct pw_record *record, int number)
{
    PW_EACH_RANK (rank, record)
        if (rank->rank == number)
            return true;
    return false;
}

/* A spool holds all that was written from it, and job.h5 may hold a copy of any file. */
static bool is_read_already(const struct pw_fragment *fragment,
                            const struct pw_fragment *first_used, const struct pw_record *record)
{
    if (pw_is_whole_node(first_used))
        return !*first_used->problem || fragment->rank < 0 || has_rank(record, fragment->rank);
    return pw_is_archived(fragment) && has_rank(record, fragment->rank);
}

struct pw_record *pw_fragments_read(const char *dir, struct pw_fragment *fragments, guint count)
{
    struct pw_record *record = NULL;
    const struct pw_fragment *first_used = NULL;
    size_t fetched = 0;
    for (struct pw_fragment *fragment = fragments; fragment < fragments + count; fragment++) {
        struct pw_error error;
        if (first_used && is_read_already(fragment, first_used, record))
            continue;
        fetch_ahead(dir, fragments, count, (size_t)(fragment - fragments), &fetched,
                    RANK_FILE_BYTES);
        bool is_sound = read_fragment(dir, fragment, &record, &error) == 0;
        if (!is_sound)
            fragment->problem = g_intern_string(error.text);
        fragment->used = is_sound || (record && !first_used);
        if (fragment->used && !first_used)
            first_used = fragment;
    }
    return record;
}

const char *pw_fragment_loss(const struct pw_fragment *fragment)
{
    const char *name = pw_is_archived(fragment)
                           ? pw_intern_printf("rank %d in %s", fragment->rank, fragment->file)
                           : fragment->file;
    return pw_intern_printf("%s%s is left out: %s", fragment->used ? "a part of " : "", name,
                            fragment->problem);
}

int pw_each_record(const char *dir, const char *activity,
                   void (*visit)(const struct pw_record *record, void *context), void *context,
                   struct pw_error *error)
{
    g_auto(pw_inputs) inputs = {0};
    g_autoptr(GArray) left_out = PW_ARRAY_OF(struct pw_fragment);
    g_autoptr(GArray) fragments =
        pw_inputs_list(dir, &inputs, error) < 0 ? NULL : pw_fragments_list(dir, &inputs, error);
    if (!fragments)
        return -1;
    pw_fragments_label(dir, fragments);
    pw_fragments_sort(dir, fragments, left_out);
    struct pw_progress progress = pw_progress_start(activity, pw_node_count(fragments));
    for (guint first = 0, count; first < fragments->len; first += count) {
        count = pw_fragments_of_node(fragments, first);
        g_autoptr(pw_record) record =
            pw_fragments_read(dir, PW_ROW(struct pw_fragment, fragments, first), count);
        if (record)
            visit(record, context);
        pw_progress_step(&progress);
    }
    pw_progress_end(&progress);
    return 0;
}
