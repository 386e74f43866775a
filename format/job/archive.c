#include "format/job/archive.h"

#include "common/text/progress.h"
#include "format/hdf5/node_file.h"
#include "format/job/job.h"

#include <string.h>
#include <sys/stat.h>

#define RECORDS "records"

enum { SPARE_BYTES = 1 << 20, SPOOL_GROWTH = 4 };

#define PW_STRUCT struct pw_fragment
#define STORED_FIELDS                                                                           \
    PW_FIELD("rank", rank, ""), PW_FIELD("record", record, ""), PW_FIELD("run_id", run_id, ""), \
        PW_FIELD("node", node, ""), PW_FIELD("started_unix_ns", started_unix_ns, "ns")
static const struct pw_schema stored_schema = PW_SCHEMA(STORED_FIELDS);
/* The others only pass between processes, by position, and need no names. */
const struct pw_schema pw_fragment_schema =
    PW_SCHEMA(STORED_FIELDS, PW_FIELD("", file, ""), PW_FIELD("", problem, ""),
              PW_FIELD("", lowest_rank, ""), PW_FIELD("", used, ""));
#undef PW_STRUCT

struct contents {
    GArray *index;
};

#define PW_STRUCT struct contents
static const struct pw_schema contents_schema =
    PW_SCHEMA(PW_TABLE_OF("index", index, stored_schema));
#undef PW_STRUCT

struct copying {
    const char *dir;
    const GArray *fragments;
    struct pw_progress *progress;
};

guint pw_fragments_of_node(const GArray *fragments, guint first)
{
    const struct pw_fragment *list = PW_ROW(struct pw_fragment, fragments, first);
    guint count = 1;
    while (first + count < fragments->len && strcmp(list[count].node, list->node) == 0 &&
           list[count].started_unix_ns == list->started_unix_ns)
        count++;
    return count;
}

guint pw_node_count(const GArray *fragments)
{
    guint count = 0;
    for (guint first = 0; first < fragments->len; first += pw_fragments_of_node(fragments, first))
        count++;
    return count;
}

static const char *node_group_name(int record)
{
    return pw_intern_printf(RECORDS "/node-%d", record);
}

int pw_archive_list(const char *path, GArray *fragments, struct pw_error *error)
{
    g_auto(pw_hid) file = pw_h5_open(path, PW_JOB_FORMAT, NULL);
    if (file < 0 || H5Lexists(file, RECORDS, H5P_DEFAULT) <= 0)
        return 0;
    g_autoptr(GArray) index = PW_ARRAY_OF(struct pw_fragment);
    g_auto(pw_hid) group = H5Gopen2(file, RECORDS, H5P_DEFAULT);
    if (!pw_h5_read_object(group, &(struct contents){index}, &contents_schema) || index->len == 0)
        return pw_h5_damaged(error);
    PW_EACH (struct pw_fragment, fragment, index) {
        if (fragment->record < 0 || fragment->rank < -1 || fragment->rank >= PW_MAX_RANKS)
            return pw_h5_damaged(error);
        fragment->file = g_intern_static_string(PW_JOB_FILE);
        fragment->problem = "";
    }
    g_array_append_vals(fragments, index->data, index->len);
    return 0;
}

int pw_archive_read(const char *path, const struct pw_fragment *fragment, struct pw_record **record,
                    struct pw_error *error)
{
    g_auto(pw_hid) file = pw_h5_open(path, PW_JOB_FORMAT, error);
    if (file < 0)
        return -1;
    g_auto(pw_hid) node_group = H5Gopen2(file, node_group_name(fragment->record), H5P_DEFAULT);
    return pw_rank_group_read(node_group, fragment->rank, record) ? 0 : pw_h5_damaged(error);
}

static bool copy(hid_t from, const char *name, hid_t to, const char *new_name)
{
    return H5Ocopy(from, name, to, new_name, H5P_DEFAULT, H5P_DEFAULT) >= 0;
}

/* Groups are copied as they are, so even what this version does not know of is kept. */
static bool copy_rank(const char *path, const struct pw_fragment *fragment, hid_t node_group)
{
    bool is_archived = pw_is_archived(fragment);
    g_auto(pw_hid) file = is_archived ? pw_h5_open(path, PW_JOB_FORMAT, NULL)
                                      : pw_h5_load(path, PW_RANK_FORMAT, NULL);
    g_auto(pw_hid) from =
        H5Gopen2(file, is_archived ? node_group_name(fragment->record) : "/", H5P_DEFAULT);
    const char *name = pw_rank_group_name(fragment->rank);
    return (pw_h5_has(node_group, "node") ||
            (copy(from, "run", node_group, "run") && copy(from, "node", node_group, "node"))) &&
           (fragment->rank < 0 || copy(from, is_archived ? name : "rank", node_group, name));
}

static void list_ranks(const struct pw_record *record, struct pw_fragment entry, GArray *index)
{
    guint listed = index->len;
    PW_EACH_RANK (rank, record) {
        entry.rank = rank->rank;
        g_array_append_val(index, entry);
    }
    if (index->len == listed)
        g_array_append_val(index, entry);
}

static bool copy_spool(const char *path, struct pw_fragment entry, hid_t node_group, GArray *index)
{
    g_autoptr(pw_record) record = pw_spool_read(path, NULL);
    if (!record)
        return false;
    list_ranks(record, entry, index);
    return pw_rank_groups_write(node_group, record);
}

/* It is read first, to tell which of its ranks are sound. */
static bool copy_node_file(const char *path, struct pw_fragment entry, hid_t node_group,
                           GArray *index)
{
    g_autoptr(pw_record) record = NULL;
    pw_node_file_read(path, &record, NULL);
    if (!record)
        return false;
    list_ranks(record, entry, index);
    g_auto(pw_hid) file = pw_h5_load(path, PW_NODE_FORMAT, NULL);
    bool done = copy(file, "run", node_group, "run") && copy(file, "node", node_group, "node");
    PW_EACH_RANK (rank, record) {
        const char *name = pw_rank_group_name(rank->rank);
        done = done && copy(file, name, node_group, name);
    }
    return done;
}

static bool copy_node(hid_t file, const char *dir, const struct pw_fragment *fragments, guint count,
                      int record, GArray *index)
{
    g_auto(pw_hid) node_group = pw_h5_create_group(file, node_group_name(record));
    bool done = true;
    for (const struct pw_fragment *fragment = fragments; done && fragment < fragments + count;
         fragment++) {
        if (!fragment->used)
            continue;
        g_autofree char *path = g_build_filename(dir, fragment->file, NULL);
        struct pw_fragment entry = *fragment;
        entry.record = record;
        if (pw_is_spool(fragment)) {
            done = copy_spool(path, entry, node_group, index);
        } else if (pw_is_node_file(fragment)) {
            done = copy_node_file(path, entry, node_group, index);
        } else {
            done = copy_rank(path, fragment, node_group);
            g_array_append_val(index, entry);
        }
    }
    return done;
}

static bool fill(hid_t file, const void *context)
{
    const struct copying *copying = context;
    g_autoptr(GArray) index = PW_ARRAY_OF(struct pw_fragment);
    g_auto(pw_hid) group = pw_h5_create_group(file, RECORDS);
    int record = 0;
    for (guint first = 0, count; first < copying->fragments->len; first += count) {
        count = pw_fragments_of_node(copying->fragments, first);
        if (!copy_node(file, copying->dir, PW_ROW(struct pw_fragment, copying->fragments, first),
                       count, record++, index))
            return false;
        pw_progress_step(copying->progress);
    }
    return pw_h5_write_object(group, &(struct contents){index}, &contents_schema);
}

/* A copy is smaller than its files. What comes from a spool is compressed, but gains headers. */
static int64_t most_bytes(const char *dir, const GArray *fragments)
{
    int64_t bytes = SPARE_BYTES;
    bool has_job_file = false;
    PW_EACH (const struct pw_fragment, fragment, fragments) {
        if (!fragment->used || (pw_is_archived(fragment) && has_job_file))
            continue;
        struct stat status = {0};
        g_autofree char *path = g_build_filename(dir, fragment->file, NULL);
        stat(path, &status);
        bytes += status.st_size * (pw_is_spool(fragment) ? SPOOL_GROWTH : 1);
        has_job_file |= pw_is_archived(fragment);
    }
    return bytes;
}

int pw_archive_write(const char *path, const char *dir, const GArray *fragments,
                     struct pw_error *error)
{
    struct pw_progress progress = pw_progress_start("Storing", pw_node_count(fragments));
    int result = pw_h5_extend(path, most_bytes(dir, fragments), fill,
                              &(struct copying){dir, fragments, &progress}, error);
    pw_progress_end(&progress);
    return result;
}
