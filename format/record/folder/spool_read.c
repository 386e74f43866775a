#include "common/clock.h"
#include "format/record/folder/spool.h"
#include "format/record/folder/spool_entry.h"
#include "format/record/folder/spool_failure.h"
#include "format/schema/pack.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_SPOOL_BYTES (INT64_C(2) << 30)

struct replay {
    struct pw_record *record;
    bool has_node;
    int damaged;
    int newer_version;
};

static bool has_same_shape(const struct pw_node *a, const struct pw_node *b)
{
    bool same = a->socket_count == b->socket_count && a->events->len == b->events->len;
    for (int socket = 0; same && socket < a->socket_count; socket++)
        same = pw_socket_width(a, socket) == pw_socket_width(b, socket);
    return same;
}

static bool apply_node(struct replay *replay, struct pw_bytes bytes)
{
    struct pw_record *record = replay->record;
    g_autoptr(pw_record) parsed = pw_record_create();
    if (!pw_unpack_object(&bytes, &parsed->run, &pw_run_schema) ||
        !pw_unpack_object(&bytes, &parsed->node, &pw_node_schema) || !pw_node_is_valid(parsed) ||
        (replay->has_node && !has_same_shape(&record->node, &parsed->node)))
        return false;
    pw_object_swap(&record->run, &parsed->run, &pw_run_schema);
    pw_object_swap(&record->node, &parsed->node, &pw_node_schema);
    pw_record_socket(record, record->node.socket_count - 1);
    int width = pw_socket_width(&record->node, PW_WHOLE_NODE);
    if (width != record->timeline.width) {
        pw_series_truncate(&record->timeline, 0);
        record->timeline.width = width;
    }
    return replay->has_node = true;
}

static bool apply_object(struct pw_bytes bytes, void *object, const struct pw_schema *schema)
{
    g_autofree void *parsed = g_malloc0(schema->size);
    pw_object_init(parsed, schema);
    bool valid = pw_unpack_object(&bytes, parsed, schema);
    if (valid)
        pw_object_swap(object, parsed, schema);
    pw_object_clear(parsed, schema);
    return valid;
}

static bool apply_rank(struct pw_bytes bytes, struct pw_rank *rank)
{
    g_autoptr(GArray) earlier_rows = g_array_ref(rank->snapshots.rows);
    struct pw_strata earlier = rank->snapshots.strata;
    if (!apply_object(bytes, rank, &pw_rank_schema))
        return false;
    pw_snapshots_continue(&rank->snapshots, earlier_rows, earlier);
    return true;
}

static void splice_rows(struct pw_series *series, const struct pw_series *parsed, bool whole)
{
    size_t kept = whole ? 0 : series->spans->len;
    while (kept > 0 && pw_series_row(series, kept - 1).end_ns > pw_series_row(parsed, 0).start_ns)
        kept--;
    pw_series_truncate(series, kept);
    for (size_t i = 0; i < parsed->spans->len; i++) {
        struct pw_row row = pw_series_row(parsed, i);
        pw_series_append(series, &row);
    }
}

static bool apply_series(struct pw_bytes bytes, struct pw_series *series, bool whole)
{
    struct pw_series parsed;
    pw_series_init(&parsed, series->width);
    bool valid = pw_unpack_object(&bytes, &parsed, &pw_series_schema) && parsed.spans->len > 0;
    g_array_append_vals(parsed.values, bytes.data, (guint)(bytes.size / sizeof(double)));
    valid = valid && pw_series_is_valid(&parsed, true);
    if (valid)
        splice_rows(series, &parsed, whole);
    pw_series_clear(&parsed);
    return valid;
}

static bool apply_gpu_series(struct pw_record *record, const struct pw_entry_header *header,
                             struct pw_bytes bytes)
{
    if (header->rank_index >= PW_GPU_SERIES_COUNT)
        return false;
    struct pw_gpu_evidence *evidence = pw_gpu_evidence_of(record->gpus, header->socket);
    return apply_series(bytes, &evidence->series[header->rank_index], header->whole);
}

static bool apply(struct replay *replay, const struct pw_entry_header *header,
                  struct pw_bytes bytes)
{
    if (header->kind == PW_ENTRY_NODE)
        return apply_node(replay, bytes);
    struct pw_record *record = replay->record;
    if (header->kind == PW_ENTRY_GPU_SERIES)
        return apply_gpu_series(record, header, bytes);
    if (!replay->has_node || header->socket >= record->node.socket_count ||
        header->rank_index >= PW_MAX_LOCAL_RANKS)
        return false;
    struct pw_socket *socket = pw_record_socket(record, header->socket);
    switch (header->kind) {
    case PW_ENTRY_NODE_TIMELINE:
        return apply_series(bytes, &record->timeline, header->whole);
    case PW_ENTRY_SOCKET:
        return apply_object(bytes, socket, &pw_socket_schema);
    case PW_ENTRY_SOCKET_TIMELINE:
        return apply_series(bytes, &socket->timeline, header->whole);
    case PW_ENTRY_SOCKET_INTERVALS:
        return apply_series(bytes, &socket->intervals, header->whole);
    case PW_ENTRY_RANK:
        return apply_rank(bytes, pw_record_rank(record, header->rank_index));
    case PW_ENTRY_RANK_INTERVALS:
        return apply_series(bytes, &pw_record_rank(record, header->rank_index)->intervals,
                            header->whole);
    case PW_ENTRY_RANK_TIMELINE:
        return apply_series(
            bytes, pw_rank_timeline(pw_record_rank(record, header->rank_index), header->socket),
            header->whole);
    default:
        return false;
    }
}

/* Returns how far to go on: past the entry, or to where the next one might start. */
static size_t replay_entry(struct replay *replay, const guint8 *data, size_t size)
{
    struct pw_entry_header header;
    memcpy(&header, data, sizeof header);
    bool is_entry = memcmp(header.magic, PW_ENTRY_MAGIC, sizeof header.magic) == 0;
    bool is_cut = header.size > size - sizeof header;
    if (is_entry && !is_cut && pw_entry_checksum(data, header.size) == header.checksum) {
        if (header.version > PW_FORMAT_VERSION)
            replay->newer_version = header.version;
        else if (!apply(replay, &header, (struct pw_bytes){data + sizeof header, header.size}))
            replay->damaged++;
        return sizeof header + header.size;
    }
    const guint8 *next = memmem(data + 1, size - 1, PW_ENTRY_MAGIC, sizeof header.magic);
    replay->damaged += next || !is_entry || !is_cut;
    return next ? (size_t)(next - data) : size;
}

/* A rank whose own entry never arrived has no command, and nothing to hang its series on. */
static void drop_invalid_ranks(struct replay *replay)
{
    struct pw_record *record = replay->record;
    for (guint rank_index = 0; rank_index < record->ranks->len; rank_index++) {
        const struct pw_rank *rank = record->ranks->pdata[rank_index];
        if (!rank || (*rank->command && rank->rank_index == (int)rank_index &&
                      pw_rank_is_valid(record, rank)))
            continue;
        pw_record_drop_rank(record, (int)rank_index);
        replay->damaged++;
    }
    record->node.local_rank_count = MAX(record->node.local_rank_count, (int32_t)record->ranks->len);
}

static int check(struct replay *replay, struct pw_error *error)
{
    struct pw_record *record = replay->record;
    if (replay->newer_version)
        return pw_fail(error, 0, PW_NEWER_FORMAT, replay->newer_version);
    if (!replay->has_node)
        return pw_fail(error, 0, "it holds no data");
    for (int socket = 0; socket < record->node.socket_count; socket++)
        if (!pw_socket_is_valid(record, socket))
            return pw_fail(error, 0, "it is damaged");
    for (guint i = 0; i < record->gpus->len; i++)
        if (record->gpus->pdata[i] && !pw_gpu_evidence_is_valid(record->gpus->pdata[i]))
            return pw_fail(error, 0, "it is damaged");
    drop_invalid_ranks(replay);
    if (replay->damaged)
        pw_warn(record->node.warnings, PW_DAMAGED_SPOOL,
                pw_intern_printf("damaged entries were left out of the spool of node %s: %d",
                                 record->node.name, replay->damaged));
    return 0;
}

struct pw_record *pw_spool_parse(const void *data, size_t size, struct pw_error *error)
{
    struct replay replay = {.record = pw_record_create()};
    /* All else needs the node, so where its first entry is damaged a later one stands in. */
    for (size_t at = 0; !replay.has_node && size - at >= sizeof(struct pw_entry_header);)
        at += replay_entry(&replay, (const guint8 *)data + at, size - at);
    replay.damaged = 0;
    for (size_t at = 0; size - at >= sizeof(struct pw_entry_header);)
        at += replay_entry(&replay, (const guint8 *)data + at, size - at);
    if (check(&replay, error) < 0)
        g_clear_pointer(&replay.record, pw_record_destroy);
    return replay.record;
}

static struct pw_record *read_file(const char *path, struct pw_error *error)
{
    g_autofree char *data = NULL;
    g_autoptr(GError) failure = NULL;
    struct stat status;
    size_t size;
    if (stat(path, &status) < 0)
        pw_fail(error, errno, "it cannot be read");
    else if (!S_ISREG(status.st_mode) || status.st_size > MAX_SPOOL_BYTES)
        pw_fail(error, 0, "it is not a file of at most 2 GiB");
    else if (!g_file_get_contents(path, &data, &size, &failure))
        pw_fail(error, 0, "%s", failure->message);
    else
        return pw_spool_parse(data, size, error);
    return NULL;
}

struct pw_record *pw_spool_read(const char *path, struct pw_error *error)
{
    struct pw_error cause;
    struct pw_record *record = read_file(path, &cause);
    const char *failure = pw_spool_failure(path);
    if (!record)
        pw_fail(error, 0, "%s%s%s", cause.text, failure ? ", because " : "",
                failure ? failure : "");
    else if (failure)
        pw_warn(record->node.warnings, PW_FAILED_SAVE,
                pw_intern_printf("node %s could not save its data after %.1f s, because %s",
                                 record->node.name, pw_seconds(record->node.duration_ns), failure));
    return record;
}
