/* A task is a list of fragments. Its result is that list with what was learnt, and a node's result.
 * A merge by one process packs and unpacks them too, so that there is only one way to a result. */
#include "analysis/merge/merge_tasks.h"

#include "analysis/fill/power_log.h"
#include "analysis/merge/capacity.h"
#include "analysis/merge/local_queue.h"

#include <sys/stat.h>
#include <zlib.h>

enum { LABELS_PER_TASK = 64 };

/* A process needs the first, and the second times the size of its node's files. */
enum { PROCESS_BYTES = 32 << 20, BYTES_PER_STORED_BYTE = 16 };

enum task_kind { LABEL, ATTRIBUTE };

struct task {
    int32_t kind;
    GArray *fragments;
};

#define PW_STRUCT struct task
static const struct pw_schema task_schema =
    PW_SCHEMA(PW_FIELD("kind", kind, ""), PW_TABLE_OF("origins", fragments, pw_fragment_schema));
#undef PW_STRUCT

struct performer {
    const struct pw_worker *worker;
    bool has_looked_for_log; /* which the first process may be writing until the tasks begin */
    GHashTable *power_log;
};

struct collector {
    struct performer performer; /* first, so that perform can be given either */
    struct pw_aggregate *aggregate;
    struct pw_merged_nodes attributed;
};

static GByteArray *pack_task(const struct task *task)
{
    GByteArray *packed = g_byte_array_new();
    pw_pack_object(packed, task, &task_schema);
    return packed;
}

static void apply_power_log(struct performer *performer, struct pw_record *record)
{
    if (!performer->has_looked_for_log)
        performer->power_log = pw_power_log_load(performer->worker->dir);
    performer->has_looked_for_log = true;
    if (performer->power_log)
        pw_power_log_apply(performer->power_log, record);
    else
        pw_warn(record->node.warnings, "power log",
                PW_POWER_LOG_FILE " is damaged and left out; give pwrwrap-merge --power-log again");
}

static GByteArray *perform(const GByteArray *packed, void *context)
{
    struct performer *performer = context;
    const struct pw_worker *worker = performer->worker;
    g_autoptr(GArray) fragments = PW_ARRAY_OF(struct pw_fragment);
    struct task task = {.fragments = fragments};
    pw_unpack_object(&(struct pw_bytes){packed->data, packed->len}, &task, &task_schema);
    if (task.kind == LABEL) {
        pw_fragments_label(worker->dir, fragments);
        return pack_task(&task);
    }
    g_autoptr(pw_record) record =
        pw_fragments_read(worker->dir, PW_ROW(struct pw_fragment, fragments, 0), fragments->len);
    GByteArray *result = pack_task(&task);
    if (record) {
        apply_power_log(performer, record);
        g_autoptr(pw_node_result) node = pw_attribute_node(record, worker->model, worker->symbols);
        pw_node_result_pack(result, node);
    }
    return result;
}

static void collect(const GByteArray *result, void *context)
{
    struct collector *collector = context;
    struct pw_merged_nodes *attributed = &collector->attributed;
    struct pw_bytes bytes = {result->data, result->len};
    pw_unpack_object(&bytes, &(struct task){.fragments = attributed->fragments}, &task_schema);
    if (bytes.size == 0)
        return;
    attributed->node_count++;
    attributed->checksum = crc32_z(attributed->checksum, bytes.data, bytes.size);
    if (collector->aggregate) {
        g_autoptr(pw_node_result) node = pw_node_result_unpack(&bytes);
        pw_aggregate_add_result(collector->aggregate, node);
    }
}

/* Judged by the middle node, since a file system may take a millisecond for each size. */
static int64_t bytes_per_process(const char *dir, const GArray *fragments)
{
    guint first = 0, nodes = pw_node_count(fragments);
    for (guint node = 0; node < nodes / 2; node++)
        first += pw_fragments_of_node(fragments, first);
    const struct pw_fragment *own = PW_ROW(struct pw_fragment, fragments, first);
    int64_t bytes = 0;
    for (guint i = 0, count = pw_fragments_of_node(fragments, first); i < count; i++) {
        struct stat status;
        g_autofree char *path = g_build_filename(dir, own[i].file, NULL);
        if ((i == 0 || strcmp(own[i].file, own[i - 1].file) != 0) && stat(path, &status) == 0)
            bytes += status.st_size / (pw_is_archived(&own[i]) ? nodes : 1);
    }
    return PROCESS_BYTES + BYTES_PER_STORED_BYTE * bytes;
}

static int count_processes(const struct pw_worker *worker, enum task_kind kind,
                           const GArray *fragments, guint task_count)
{
    if (task_count < 2)
        return 1;
    int most = worker->most_processes;
    if (most == 0)
        most = pw_affordable_processes(kind == LABEL ? PROCESS_BYTES
                                                     : bytes_per_process(worker->dir, fragments));
    return (int)MIN((guint)most, task_count);
}

static struct pw_merged_nodes run_tasks(const struct pw_worker *worker, enum task_kind kind,
                                        const GArray *fragments, struct pw_aggregate *aggregate)
{
    g_autoptr(GPtrArray) tasks = pw_messages_create();
    for (guint first = 0, count; first < fragments->len; first += count) {
        count = kind == ATTRIBUTE ? pw_fragments_of_node(fragments, first)
                                  : MIN(fragments->len - first, LABELS_PER_TASK);
        g_autoptr(GArray) some = PW_ARRAY_OF(struct pw_fragment);
        g_array_append_vals(some, PW_ROW(struct pw_fragment, fragments, first), count);
        g_ptr_array_add(tasks, pack_task(&(struct task){kind, some}));
    }
    struct collector collector = {{worker}, aggregate, {PW_ARRAY_OF(struct pw_fragment)}};
    const char *activity = kind == LABEL ? "Listing" : aggregate ? "Merging" : "Checking";
    struct pw_work work = {activity, perform, collect, &collector};
    if (worker->queue)
        pw_work_queue_lead(worker->queue, tasks, &work);
    else
        pw_work_locally(count_processes(worker, kind, fragments, tasks->len), tasks, &work);
    g_clear_pointer(&collector.performer.power_log, g_hash_table_unref);
    return collector.attributed;
}

GArray *pw_label_fragments(const struct pw_worker *worker, const GArray *fragments)
{
    return run_tasks(worker, LABEL, fragments, NULL).fragments;
}

struct pw_merged_nodes pw_attribute_nodes(const struct pw_worker *worker, const GArray *fragments,
                                          struct pw_aggregate *aggregate)
{
    return run_tasks(worker, ATTRIBUTE, fragments, aggregate);
}

void pw_serve_merge(const struct pw_worker *worker)
{
    struct performer performer = {worker};
    pw_work_queue_serve(worker->queue,
                        &(struct pw_work){.perform = perform, .context = &performer});
    g_clear_pointer(&performer.power_log, g_hash_table_unref);
}
