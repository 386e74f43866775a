#include "common/file.h"
#include "format/record/folder/spool.h"
#include "format/record/folder/spool_entry.h"
#include "format/record/folder/spool_failure.h"
#include "format/schema/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { GROWTH_ALLOWANCE = 1 << 20, BATCH_BYTES = 64 << 10 };

struct pw_spool {
    char *path;
    int fd;
    size_t size;
    size_t needed_size; /* about what a rewrite would leave */
    int errnum;         /* of the last save */
};

struct save {
    int fd;
    GMutex *lock;
    bool whole, starts_file;
    GByteArray *packed;
    size_t size;
    size_t added_size; /* of that, a socket's samples that replace none */
};

struct pw_spool *pw_spool_create(const char *path, struct pw_error *error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) {
        pw_fail(error, errno, "cannot create %s", path);
        return NULL;
    }
    struct pw_spool *spool = g_new(struct pw_spool, 1);
    *spool = (struct pw_spool){.path = g_strdup(path), .fd = fd};
    return spool;
}

void pw_spool_destroy(struct pw_spool *spool)
{
    if (!spool)
        return;
    close(spool->fd);
    g_free(spool->path);
    g_free(spool);
}

static size_t begin_entry(struct save *save, struct pw_entry_header header)
{
    size_t start = save->packed->len;
    memcpy(header.magic, PW_ENTRY_MAGIC, sizeof header.magic);
    header.version = PW_FORMAT_VERSION;
    g_byte_array_append(save->packed, (const guint8 *)&header, sizeof header);
    return start;
}

static void end_entry(struct save *save, size_t start)
{
    guint8 *entry = save->packed->data + start;
    uint32_t size = (uint32_t)(save->packed->len - start - sizeof(struct pw_entry_header));
    memcpy(entry + offsetof(struct pw_entry_header, size), &size, sizeof size);
    uint32_t checksum = pw_entry_checksum(entry, size);
    memcpy(entry + offsetof(struct pw_entry_header, checksum), &checksum, sizeof checksum);
}

static void add_object(struct save *save, struct pw_entry_header header, const void *object,
                       const struct pw_schema *schema)
{
    size_t start = begin_entry(save, header);
    pw_pack_object(save->packed, object, schema);
    end_entry(save, start);
}

/* As a series of their own. Only their spans are copied for that, since they count from its start.
 */
static void pack_rows(GByteArray *packed, const struct pw_series *series, guint first, guint end)
{
    struct pw_row rows = pw_series_rows(series, first, end);
    const struct pw_span *start = PW_ROW(struct pw_span, series->spans, first);
    g_autoptr(GArray) spans = g_array_append_vals(PW_ARRAY_OF(struct pw_span), start, end - first);
    PW_EACH (struct pw_span, span, spans)
        span->first_time -= start->first_time;
    GArray times = {(gchar *)rows.times, (guint)rows.time_count};
    GArray samples = {(gchar *)rows.samples, (guint)rows.sample_count};
    pw_pack_object(packed, &(struct pw_series){spans, &times, .samples = &samples},
                   &pw_series_schema);
    g_byte_array_append(packed, (const guint8 *)rows.values,
                        spans->len * (guint)series->width * (guint)sizeof *rows.values);
}

/* Adds rows that are not saved yet, until they fill most_bytes. Returns whether any are left. */
static bool add_rows(struct save *save, struct pw_entry_header header, struct pw_series *series,
                     size_t most_bytes)
{
    guint first = series->saved_rows;
    if (first == series->spans->len)
        return false;
    header.whole = first == 0;
    for (size_t bytes = 0; series->saved_rows < series->spans->len && bytes < most_bytes;) {
        struct pw_row row = pw_series_row(series, series->saved_rows++);
        bytes += sizeof(struct pw_span) + (size_t)series->width * sizeof *row.values +
                 row.time_count * sizeof *row.times + row.sample_count * sizeof *row.samples;
    }
    size_t start = begin_entry(save, header);
    pack_rows(save->packed, series, first, series->saved_rows);
    end_entry(save, start);
    return series->saved_rows < series->spans->len;
}

static void add_series(struct save *save, struct pw_entry_header header, struct pw_series *series)
{
    series->saved_rows = save->whole ? 0 : series->saved_rows;
    add_rows(save, header, series, SIZE_MAX);
}

#define ENTRY(id, at, index) \
    ((struct pw_entry_header){.kind = (id), .socket = (at), .rank_index = (index)})

static void add_node(struct save *save, struct pw_record *record)
{
    size_t start = begin_entry(save, ENTRY(PW_ENTRY_NODE, 0, 0));
    pw_pack_object(save->packed, &record->run, &pw_run_schema);
    pw_pack_object(save->packed, &record->node, &pw_node_schema);
    end_entry(save, start);
    add_series(save, ENTRY(PW_ENTRY_NODE_TIMELINE, 0, 0), &record->timeline);
}

/* Called with the lock held. Writes once enough has gathered, which bounds both the memory and the
 * time for which samplers wait. */
static int drain(struct save *save, size_t threshold)
{
    if (save->packed->len < threshold)
        return 0;
    if (save->lock)
        g_mutex_unlock(save->lock);
    int errnum = pw_write_all(save->fd, save->packed->data, save->packed->len) < 0 ? errno : 0;
    save->size += save->packed->len;
    g_byte_array_set_size(save->packed, 0);
    if (save->lock)
        g_mutex_lock(save->lock);
    return errnum;
}

/* Its samples are half of the record, so they go in batches. If they are thinned meanwhile, the
 * next batch starts them anew. Returns 0 or an errno. */
static int write_socket(struct save *save, struct pw_socket *socket, uint16_t index)
{
    int errnum = 0;
    add_object(save, ENTRY(PW_ENTRY_SOCKET, index, 0), socket, &pw_socket_schema);
    add_series(save, ENTRY(PW_ENTRY_SOCKET_TIMELINE, index, 0), &socket->timeline);
    socket->intervals.saved_rows = save->whole ? 0 : socket->intervals.saved_rows;
    bool only_adds = socket->intervals.saved_rows > 0;
    for (bool has_more = true; has_more && !errnum;) {
        size_t before = save->packed->len;
        has_more = add_rows(save, ENTRY(PW_ENTRY_SOCKET_INTERVALS, index, 0), &socket->intervals,
                            BATCH_BYTES);
        save->added_size += only_adds ? save->packed->len - before : 0;
        errnum = drain(save, BATCH_BYTES);
    }
    return errnum;
}

static void add_gpu(struct save *save, struct pw_gpu_evidence *evidence, uint16_t domain)
{
    for (int i = 0; evidence && i < PW_GPU_SERIES_COUNT; i++)
        add_series(save, ENTRY(PW_ENTRY_GPU_SERIES, domain, (uint16_t)i), &evidence->series[i]);
}

/* Snapshots soon outweigh the rest of it, so those that are saved already are left out. */
static void add_rank_object(struct save *save, struct pw_rank *rank)
{
    GArray *rows = rank->snapshots.rows;
    guint saved = save->whole ? 0 : rank->snapshots.saved_rows;
    GArray later_rows = {saved ? (gchar *)PW_ROW(struct pw_snapshot, rows, saved) : rows->data,
                         rows->len - saved};
    struct pw_rank entry = *rank;
    entry.snapshots.rows = &later_rows;
    entry.snapshots.strata.first += saved;
    add_object(save, ENTRY(PW_ENTRY_RANK, 0, (uint16_t)rank->rank_index), &entry, &pw_rank_schema);
    rank->snapshots.saved_rows = rows->len;
}

static void add_rank(struct save *save, struct pw_rank *rank)
{
    uint16_t rank_index = (uint16_t)rank->rank_index;
    add_rank_object(save, rank);
    add_series(save, ENTRY(PW_ENTRY_RANK_INTERVALS, 0, rank_index), &rank->intervals);
    for (guint socket = 0; socket < rank->timelines->len; socket++)
        if (rank->timelines->pdata[socket])
            add_series(save, ENTRY(PW_ENTRY_RANK_TIMELINE, (uint16_t)socket, rank_index),
                       rank->timelines->pdata[socket]);
}

/* Returns 0 or an errno. */
static int write_record(struct save *save, struct pw_record *record)
{
    int errnum = 0;
    if (save->lock)
        g_mutex_lock(save->lock);
    add_node(save, record);
    if (save->starts_file) /* a spare, since without it nothing else can be read */
        add_node(save, record);
    for (guint i = 0; !errnum && i < record->sockets->len; i++)
        errnum = write_socket(save, record->sockets->pdata[i], (uint16_t)i);
    for (guint i = 0; !errnum && i < record->gpus->len; i++) {
        add_gpu(save, record->gpus->pdata[i], (uint16_t)i);
        errnum = drain(save, BATCH_BYTES);
    }
    for (guint i = 0; !errnum && i < record->ranks->len; i++) {
        if (record->ranks->pdata[i])
            add_rank(save, record->ranks->pdata[i]);
        errnum = drain(save, BATCH_BYTES);
    }
    errnum = errnum ? errnum : drain(save, 1);
    if (save->lock)
        g_mutex_unlock(save->lock);
    return errnum;
}

/* Half a save would give the ranks less time than the meters, so it is taken back. Only of the
 * first is a part better than nothing. */
static int append(struct pw_spool *spool, struct save save, struct pw_record *record)
{
    save.fd = spool->fd;
    save.starts_file = spool->size == 0;
    int errnum = write_record(&save, record);
    if (errnum)
        return spool->size > 0 && ftruncate(spool->fd, (off_t)spool->size) < 0 ? errno : errnum;
    spool->size += save.size;
    spool->needed_size += save.added_size;
    return 0;
}

/* Takes over fd, which is that of the temporary file. That must be on the disk before it replaces
 * the only copy. */
static int rewrite(struct pw_spool *spool, struct save save, struct pw_record *record,
                   const char *temporary, int fd)
{
    save.fd = fd;
    save.whole = save.starts_file = true;
    int errnum = write_record(&save, record);
    if (!errnum && ((fsync(fd) < 0 && errno != EINVAL) || rename(temporary, spool->path) < 0))
        errnum = errno;
    if (errnum) {
        close(fd);
        unlink(temporary);
        return errnum;
    }
    close(spool->fd);
    spool->fd = fd;
    spool->size = spool->needed_size = save.size;
    return 0;
}

static bool can_append(const struct pw_spool *spool)
{
    struct stat status;
    return !spool->errnum && !(fstat(spool->fd, &status) == 0 && status.st_nlink == 0);
}

/* Either way of saving stands in for the other: a quota on the number of files prevents only a new
 * one, and a limit on their size may still have room for the content. */
static int save_somehow(struct pw_spool *spool, struct save save, struct pw_record *record)
{
    bool is_sound = can_append(spool);
    bool is_bloated = spool->size > spool->needed_size + spool->needed_size / 2 + GROWTH_ALLOWANCE;
    int errnum = is_sound && !is_bloated ? append(spool, save, record) : spool->errnum;
    if (is_sound && !is_bloated && !errnum)
        return 0;
    g_autofree char *temporary = g_strconcat(spool->path, ".new", NULL);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (fd >= 0)
        return rewrite(spool, save, record, temporary, fd);
    if (is_sound && is_bloated)
        return append(spool, save, record);
    return errnum ? errnum : errno;
}

int pw_spool_save(struct pw_spool *spool, struct pw_record *record, GMutex *lock,
                  struct pw_error *error)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    int errnum = save_somehow(spool, (struct save){.lock = lock, .packed = packed}, record);
    if (errnum || spool->errnum)
        pw_spool_note_failure(spool->path, spool->errnum, errnum);
    spool->errnum = errnum;
    return errnum ? pw_fail(error, errnum, "cannot write %s", spool->path) : 0;
}
