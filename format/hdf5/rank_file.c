#include "format/hdf5/rank_file.h"

#include "format/record/folder/run_folder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Looking up attributes is a good part of the cost of a file, so these name only what is needed. */

#define PW_STRUCT struct pw_rank_label
static const struct pw_schema run_label_schema = PW_SCHEMA(PW_FIELD("run_id", run_id, ""));
static const struct pw_schema node_label_schema =
    PW_SCHEMA(PW_FIELD("name", name, ""), PW_FIELD("started_unix_ns", started_unix_ns, "ns"));
static const struct pw_schema rank_label_schema = PW_SCHEMA(PW_FIELD("rank", rank, ""));
#undef PW_STRUCT

struct listed_rank {
    int32_t rank;
};

struct rank_list {
    GArray *ranks;
};

#define PW_STRUCT struct listed_rank
static const struct pw_schema listed_rank_schema = PW_SCHEMA(PW_FIELD("rank", rank, ""));
#undef PW_STRUCT

#define PW_STRUCT struct rank_list
static const struct pw_schema rank_list_schema =
    PW_SCHEMA(PW_TABLE_OF("ranks", ranks, listed_rank_schema));
#undef PW_STRUCT

#define PW_STRUCT struct pw_rank
static const struct pw_schema index_schema =
    PW_SCHEMA(PW_FIELD("member", rank_index, ""), PW_FIELD("rank", rank, ""));
#undef PW_STRUCT

struct source {
    const struct pw_record *record;
    const struct pw_rank *rank;
    bool with_intervals;
};

struct columns {
    GPtrArray *names, *units;
};

enum { OF_A_RANK = -2 }; /* in place of a socket */

static void set_column(struct columns *columns, int column, const char *name, const char *unit)
{
    if (column >= 0) {
        columns->names->pdata[column] = (void *)name;
        columns->units->pdata[column] = (void *)unit;
    }
}

static void name_columns(struct columns *columns, const struct pw_node *node, int socket)
{
    int column = 0;
    if (socket != PW_WHOLE_NODE) {
        set_column(columns, column++, socket < 0 ? "cpu_time" : "busy_cpu_time", "s");
        set_column(columns, column++, socket < 0 ? "held_cpu_time" : "other_cpu_time", "s");
        PW_EACH (const struct pw_event, event, node->events)
            set_column(columns, column++, event->name, "");
    }
    if (socket >= 0 && node->has_socket_levels) {
        set_column(columns, column + PW_LEVEL_SIBLING_CPUS, "sibling_cpu_time", "s");
        set_column(columns, column + PW_LEVEL_MHZ, "frequency", "MHz s");
    }
    PW_EACH (const struct pw_domain, domain, node->domains)
        set_column(columns, domain->socket == socket ? domain->column : -1, domain->name, "uJ");
    PW_EACH (const struct pw_node_gauge, gauge, node->gauges)
        set_column(columns, socket == PW_WHOLE_NODE ? gauge->column : -1, gauge->name,
                   pw_intern_printf("%s%ss", gauge->unit, *gauge->unit ? " " : ""));
}

static bool write_columns(hid_t parent, const char *name, const struct pw_series *series,
                          const struct columns *columns)
{
    g_auto(pw_hid) group = pw_h5_create_group(parent, name);
    return pw_h5_write_object(group, series, &pw_series_schema) &&
           pw_h5_write_matrix(group, "values", series->values, columns->names, columns->units);
}

static bool write_series(hid_t parent, const char *name, const struct pw_series *series,
                         const struct pw_node *node, int socket)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GPtrArray) units = g_ptr_array_new();
    while ((int)names->len < series->width) {
        g_ptr_array_add(names, "");
        g_ptr_array_add(units, "");
    }
    name_columns(&(struct columns){names, units}, node, socket);
    return write_columns(parent, name, series, &(struct columns){names, units});
}

static const char *gpu_name(int domain)
{
    return pw_intern_printf("domain-%d", domain);
}

static bool write_gpu(hid_t node_group, const struct pw_gpu_evidence *evidence, int domain)
{
    g_auto(pw_hid) group = pw_h5_create_group(node_group, gpu_name(domain));
    bool done = true;
    for (int i = 0; done && i < PW_GPU_SERIES_COUNT; i++) {
        const struct pw_gpu_series_layout *layout = &pw_gpu_series_layouts[i];
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        g_autoptr(GPtrArray) units = g_ptr_array_new();
        for (int column = 0; column < layout->width; column++) {
            g_ptr_array_add(names, (void *)layout->columns[column]);
            g_ptr_array_add(units, (void *)layout->units[column]);
        }
        done = write_columns(group, layout->name, &evidence->series[i],
                             &(struct columns){names, units});
    }
    return done;
}

static const char *socket_name(int index)
{
    return pw_intern_printf("socket-%d", index);
}

static bool write_rank_list(hid_t node_group, const struct pw_record *record)
{
    g_autoptr(GArray) ranks = PW_ARRAY_OF(struct listed_rank);
    PW_EACH_RANK (rank, record)
        PW_APPEND(ranks, struct listed_rank, rank->rank);
    return pw_h5_write_object(node_group, &(struct rank_list){ranks}, &rank_list_schema);
}

static bool write_node(hid_t file, const void *context)
{
    const struct source *source = context;
    const struct pw_node *node = &source->record->node;
    g_auto(pw_hid) run_group = pw_h5_create_group(file, "run");
    g_auto(pw_hid) node_group = pw_h5_create_group(file, "node");
    bool done = pw_h5_write_object(run_group, &source->record->run, &pw_run_schema) &&
                pw_h5_write_object(node_group, node, &pw_node_schema) &&
                write_rank_list(node_group, source->record);
    const struct pw_series *timeline = &source->record->timeline;
    if (source->with_intervals && timeline->spans->len > 0)
        done = done && write_series(node_group, "timeline", timeline, node, PW_WHOLE_NODE);
    const GPtrArray *gpus = source->record->gpus;
    for (guint i = 0; done && source->with_intervals && i < gpus->len; i++)
        done = !gpus->pdata[i] || write_gpu(node_group, gpus->pdata[i], (int)i);
    for (int i = 0; done && i < node->socket_count; i++) {
        const struct pw_socket *socket = source->record->sockets->pdata[i];
        g_auto(pw_hid) group = pw_h5_create_group(node_group, socket_name(i));
        done = pw_h5_write_object(group, socket, &pw_socket_schema) &&
               write_series(group, "timeline", &socket->timeline, node, i) &&
               (!source->with_intervals ||
                write_series(group, "intervals", &socket->intervals, node, i));
    }
    return done;
}

static bool write_rank(hid_t home, const char *name, const struct pw_rank *rank,
                       const struct pw_node *node)
{
    g_auto(pw_hid) group = pw_h5_create_group(home, name);
    bool done = pw_h5_write_object(group, rank, &pw_rank_schema) &&
                write_series(group, "intervals", &rank->intervals, node, OF_A_RANK);
    for (int i = 0; done && i < node->socket_count; i++)
        if (pw_rank_find_timeline(rank, i))
            done = write_series(group, socket_name(i), pw_rank_find_timeline(rank, i), node,
                                OF_A_RANK);
    return done;
}

static bool write_own_group(hid_t file, const void *context)
{
    const struct source *source = context;
    return write_rank(file, "rank", source->rank, &source->record->node);
}

static bool write_whole_file(hid_t file, const void *source)
{
    return write_node(file, source) && write_own_group(file, source);
}

const char *pw_rank_group_name(int rank)
{
    return pw_intern_printf("rank-%d", rank);
}

bool pw_rank_groups_write(hid_t home, const struct pw_record *record)
{
    bool done = write_node(home, &(struct source){record, NULL, true});
    PW_EACH_RANK (rank, record)
        done = done && write_rank(home, pw_rank_group_name(rank->rank), rank, &record->node);
    return done;
}

/* The files of every step-th member from the first. All but the lowest rank's begin alike, so that
 * part is built once. */
static int write_share(const struct pw_record *record, const char *dir, int first, int step,
                       struct pw_error *error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GByteArray) base = NULL;
    int32_t lowest = INT32_MAX;
    PW_EACH_RANK (rank, record)
        lowest = MIN(lowest, rank->rank);
    PW_EACH_RANK (rank, record) {
        if (rank->rank_index % step != first)
            continue;
        struct source source = {record, rank, rank->rank == lowest};
        if (!base && !source.with_intervals)
            base = pw_h5_build(NULL, PW_RANK_FORMAT, write_node, &source);
        g_autoptr(GByteArray) image =
            base && !source.with_intervals
                ? pw_h5_build(base, PW_RANK_FORMAT, write_own_group, &source)
                : pw_h5_build(NULL, PW_RANK_FORMAT, write_whole_file, &source);
        char *path = pw_rank_path(dir, rank->rank);
        g_ptr_array_add(paths, path);
        if (pw_h5_store(image, path, error) < 0)
            return -1;
    }
    return pw_sync_folder(dir, paths, error);
}

/* Two ranks of one number would have one name. */
static int check_names(const struct pw_record *record, const char *dir, struct pw_error *error)
{
    g_autoptr(GHashTable) paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    PW_EACH_RANK (rank, record) {
        char *path = pw_rank_path(dir, rank->rank);
        if (!g_hash_table_add(paths, path) || g_file_test(path, G_FILE_TEST_EXISTS))
            return pw_fail(error, 0, "%s exists already", path);
    }
    return 0;
}

static bool has_succeeded(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

/* What a child fails to do, or what no child can be had for, is done here, which gives the error.
 */
int pw_rank_files_write_in_parallel(const struct pw_record *record, const char *dir,
                                    int process_count, struct pw_error *error)
{
    if (check_names(record, dir, error) < 0)
        return -1;
    g_autofree pid_t *children = g_new0(pid_t, (size_t)process_count);
    for (int i = 1; i < process_count; i++)
        if ((children[i] = fork()) == 0)
            _exit(write_share(record, dir, i, process_count, NULL) < 0 ? EXIT_FAILURE : 0);
    int result = 0;
    for (int i = 0; i < process_count; i++)
        if (!has_succeeded(children[i]) && result == 0)
            result = write_share(record, dir, i, process_count, error);
    return result;
}

int pw_rank_files_write(const struct pw_record *record, const char *dir, struct pw_error *error)
{
    return pw_rank_files_write_in_parallel(record, dir, 1, error);
}

static bool read_series(hid_t parent, const char *name, struct pw_series *series)
{
    g_auto(pw_hid) group = H5Gopen2(parent, name, H5P_DEFAULT);
    return pw_h5_read_object(group, series, &pw_series_schema) &&
           pw_h5_read_matrix(group, "values", series->values, series->width);
}

static bool read_socket(hid_t node_group, struct pw_record *record, int index)
{
    struct pw_socket *socket = pw_record_socket(record, index);
    g_auto(pw_hid) group = H5Gopen2(node_group, socket_name(index), H5P_DEFAULT);
    return pw_h5_read_object(group, socket, &pw_socket_schema) &&
           read_series(group, "timeline", &socket->timeline) &&
           (!pw_h5_has(group, "intervals") ||
            read_series(group, "intervals", &socket->intervals)) &&
           pw_socket_is_valid(record, index);
}

static bool read_node_timeline(hid_t node_group, struct pw_record *record)
{
    struct pw_series *timeline = &record->timeline;
    timeline->width = pw_socket_width(&record->node, PW_WHOLE_NODE);
    return !pw_h5_has(node_group, "timeline") ||
           (timeline->width > 0 && read_series(node_group, "timeline", timeline) &&
            pw_series_is_valid(timeline, true));
}

static bool read_gpu(hid_t node_group, struct pw_record *record, int domain)
{
    if (!PW_ROW(struct pw_domain, record->node.domains, domain)->observed_update_ns ||
        !pw_h5_has(node_group, gpu_name(domain)))
        return true;
    struct pw_gpu_evidence *evidence = pw_gpu_evidence_of(record->gpus, domain);
    g_auto(pw_hid) group = H5Gopen2(node_group, gpu_name(domain), H5P_DEFAULT);
    bool done = true;
    for (int i = 0; done && i < PW_GPU_SERIES_COUNT; i++)
        done = read_series(group, pw_gpu_series_layouts[i].name, &evidence->series[i]);
    return done && pw_gpu_evidence_is_valid(evidence);
}

static bool read_node(hid_t file, struct pw_record *record)
{
    g_auto(pw_hid) run_group = H5Gopen2(file, "run", H5P_DEFAULT);
    g_auto(pw_hid) node_group = H5Gopen2(file, "node", H5P_DEFAULT);
    bool done = pw_h5_read_object(run_group, &record->run, &pw_run_schema) &&
                pw_h5_read_object(node_group, &record->node, &pw_node_schema) &&
                pw_node_is_valid(record) && read_node_timeline(node_group, record);
    for (int i = 0; done && i < record->node.socket_count; i++)
        done = read_socket(node_group, record, i);
    for (guint i = 0; done && i < record->node.domains->len; i++)
        done = read_gpu(node_group, record, (int)i);
    return done;
}

static bool read_rank_tables(hid_t group, const struct pw_record *record, struct pw_rank *rank)
{
    bool done = pw_h5_read_object(group, rank, &pw_rank_schema) &&
                read_series(group, "intervals", &rank->intervals);
    for (int i = 0; done && i < record->node.socket_count; i++)
        if (pw_h5_has(group, socket_name(i)))
            done = read_series(group, socket_name(i), pw_rank_timeline(rank, i));
    return done && pw_rank_is_valid(record, rank);
}

/* The rank's number is -1 if any will do. */
static bool read_rank(hid_t group, int number, struct pw_record *record)
{
    struct pw_rank facts = {.rank_index = -1, .rank = -1};
    if (!pw_h5_read_fields(group, &facts, &index_schema) || facts.rank_index < 0 ||
        facts.rank_index >= record->node.local_rank_count ||
        pw_record_find_rank(record, facts.rank_index) || (number >= 0 && facts.rank != number))
        return false;
    if (read_rank_tables(group, record, pw_record_rank(record, facts.rank_index)))
        return true;
    pw_record_drop_rank(record, facts.rank_index);
    return false;
}

/* rank_group is NULL if only the node is wanted. */
static bool read_groups(hid_t home, const hid_t *rank_group, int number, struct pw_record **record)
{
    if (*record)
        return !rank_group || read_rank(*rank_group, number, *record);
    g_autoptr(pw_record) fresh = pw_record_create();
    if (!read_node(home, fresh) || (rank_group && !read_rank(*rank_group, number, fresh)))
        return false;
    *record = g_steal_pointer(&fresh);
    return true;
}

bool pw_rank_group_read(hid_t home, int rank, struct pw_record **record)
{
    if (rank < 0)
        return read_groups(home, NULL, -1, record);
    g_auto(pw_hid) group = H5Gopen2(home, pw_rank_group_name(rank), H5P_DEFAULT);
    return read_groups(home, &group, rank, record);
}

static bool read_rank_list(hid_t node_group, GArray *ranks)
{
    if (!pw_h5_read_object(node_group, &(struct rank_list){g_array_set_size(ranks, 0)},
                           &rank_list_schema))
        return false;
    PW_EACH (const int32_t, rank, ranks)
        if (*rank < 0 || *rank >= PW_MAX_RANKS)
            return false;
    return ranks->len <= PW_MAX_LOCAL_RANKS;
}

bool pw_node_label_read(hid_t home, struct pw_rank_label *label, GArray *node_ranks)
{
    *label = (struct pw_rank_label){0};
    g_auto(pw_hid) run_group = H5Gopen2(home, "run", H5P_DEFAULT);
    g_auto(pw_hid) node_group = H5Gopen2(home, "node", H5P_DEFAULT);
    return pw_h5_read_fields(run_group, label, &run_label_schema) &&
           pw_h5_read_fields(node_group, label, &node_label_schema) && label->run_id &&
           label->name && (!node_ranks || read_rank_list(node_group, node_ranks));
}

static bool read_label(hid_t file, hid_t rank_group, struct pw_rank_label *label,
                       GArray *node_ranks)
{
    return pw_node_label_read(file, label, node_ranks) &&
           pw_h5_read_fields(rank_group, label, &rank_label_schema);
}

static int check_label(hid_t file, hid_t rank_group, const struct pw_rank_label *expected,
                       struct pw_error *error)
{
    struct pw_rank_label label;
    if (!read_label(file, rank_group, &label, NULL))
        return pw_h5_damaged(error);
    if (label.rank != expected->rank)
        return pw_fail(error, 0, "it holds rank %d", label.rank);
    if (strcmp(label.run_id, expected->run_id) != 0)
        return pw_fail(error, 0, "it is from another run");
    if (strcmp(label.name, expected->name) != 0 ||
        label.started_unix_ns != expected->started_unix_ns)
        return pw_fail(error, 0, "another recording has that rank, on %s", expected->name);
    return 0;
}

int pw_rank_file_read(const char *path, const struct pw_rank_label *expected,
                      struct pw_record **record, struct pw_error *error)
{
    g_auto(pw_hid) file = pw_h5_load(path, PW_RANK_FORMAT, error);
    if (file < 0)
        return -1;
    g_auto(pw_hid) group = H5Gopen2(file, "rank", H5P_DEFAULT);
    if (expected && check_label(file, group, expected, error) < 0)
        return -1;
    return read_groups(file, &group, -1, record) ? 0 : pw_h5_damaged(error);
}

int pw_rank_file_label(const char *path, struct pw_rank_label *label, GArray *node_ranks,
                       struct pw_error *error)
{
    g_auto(pw_hid) file = pw_h5_open(path, PW_RANK_FORMAT, error);
    if (file < 0)
        return -1;
    g_auto(pw_hid) group = H5Gopen2(file, "rank", H5P_DEFAULT);
    return read_label(file, group, label, node_ranks) ? 0 : pw_h5_damaged(error);
}
