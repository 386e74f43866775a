#include "recorder/ranks/io/io_reader.h"

#include "common/clock.h"

enum { MOST_NAMED_ROWS = 2 * PW_MAX_IO_ENTRIES }; /* of a rank, over all its processes */

struct known_entry {
    int32_t row;   /* 1 + that of the rank; 0 until it is needed */
    int32_t phase; /* for which that is */
    uint64_t calls, ticks, long_ticks, bytes_read, bytes_written;
};

/* A page may be read only once, just after it has come, so its own life is too short for a rate. */
static uint64_t first_ticks;
static int64_t first_ns;

__attribute__((constructor)) static void note_start(void)
{
    first_ticks = pw_ticks();
    first_ns = pw_now_ns();
}

void pw_io_reader_clear(struct pw_io_reader *reader)
{
    g_clear_pointer(&reader->entries, g_array_unref);
}

static guint count_entries(struct pw_io_reader *reader)
{
    uint32_t count = reader->page->io.count;
    if (!reader->entries)
        reader->entries = PW_ARRAY_OF(struct known_entry);
    return pw_follow_count(reader->entries, count, PW_MAX_IO_ENTRIES);
}

/* The application finds out where a caller is only some time after its first call. */
static void locate(struct pw_io_reader *reader, const struct pw_io_entry *entry, struct pw_io *io)
{
    if (io->module >= 0 || !*io->call)
        return;
    io->module = reader->module_of(reader->context, entry->module);
    io->offset = io->module < 0 ? 0 : (int64_t)(entry->offset % (INT64_MAX / 2));
}

static int find_row(struct pw_io_reader *reader, const struct pw_io_entry *entry, int phase)
{
    GArray *rows = reader->rank->io;
    g_autofree char *name =
        g_strndup(entry->name, rows->len < MOST_NAMED_ROWS ? sizeof entry->name : 0);
    struct pw_io wanted = {phase, entry->is_sleep ? PW_SLEEP_KIND : PW_FILE_IO_KIND,
                           g_intern_string(name), -1};
    wanted.kind = g_intern_static_string(wanted.kind);
    locate(reader, entry, &wanted);
    for (guint row = 0; (wanted.module >= 0 || !*name) && row < rows->len; row++) {
        const struct pw_io *io = PW_ROW(struct pw_io, rows, row);
        if (io->offset == wanted.offset && io->phase == phase && io->module == wanted.module &&
            io->call == wanted.call && io->kind == wanted.kind)
            return (int)row;
    }
    return (int)g_array_append_val(rows, wanted)->len - 1;
}

int pw_io_reader_row(struct pw_io_reader *reader, uint32_t index)
{
    if (index >= count_entries(reader))
        return -1;
    const struct pw_io_entry *entry = &reader->page->io.entries[index];
    struct known_entry *known = PW_ROW(struct known_entry, reader->entries, index);
    int phase = MAX(reader->phase_of(reader->context, entry->cell), -1);
    if (!known->row || known->phase != phase)
        known->row = 1 + find_row(reader, entry, phase);
    known->phase = phase;
    return known->row - 1;
}

static bool has_several_threads(const struct pw_page *page, guint cell_count)
{
    for (guint i = 1; i < cell_count; i++)
        if (page->cells[i].owner > 1)
            return true;
    return false;
}

static void add_up_threads(struct pw_io_reader *reader, uint64_t now_ticks, double seconds_per_tick)
{
    const struct pw_page *page = reader->page;
    uint32_t count = page->cell_count;
    count = MIN(count, PW_MAX_CELLS);
    if (!has_several_threads(page, count))
        return;
    g_autofree double *seconds = g_new0(double, PW_MAX_REGIONS);
    for (guint i = 1; i < count; i++)
        if (page->cells[i].owner && page->cells[i].call == PW_NO_CALL)
            seconds[page->cells[i].region % PW_MAX_REGIONS] +=
                MAX((double)pw_cell_ticks(page->cells[i].clock, now_ticks), 0) * seconds_per_tick;
    for (guint i = 0; i < reader->entries->len; i++) {
        const struct known_entry *known = PW_ROW(struct known_entry, reader->entries, i);
        uint16_t region = page->cells[page->io.entries[i].cell].region % PW_MAX_REGIONS;
        if (known->row && region >= PW_FIRST_USER_REGION)
            PW_ROW(struct pw_io, reader->rank->io, known->row - 1)->thread_seconds =
                seconds[region];
    }
}

void pw_io_reader_collect(struct pw_io_reader *reader, uint64_t now_ticks)
{
    double seconds_per_tick =
        pw_seconds(pw_now_ns() - first_ns) / (double)MAX(pw_ticks() - first_ticks, 1);
    guint count = count_entries(reader);
    for (guint i = 0; i < count; i++) {
        const struct pw_io_entry *entry = &reader->page->io.entries[i];
        struct known_entry *known = PW_ROW(struct known_entry, reader->entries, i);
        int64_t calls = pw_take_gain(&known->calls, entry->calls);
        int row = calls ? pw_io_reader_row(reader, i) : known->row - 1;
        if (row < 0)
            continue;
        struct pw_io *io = PW_ROW(struct pw_io, reader->rank->io, row);
        locate(reader, entry, io);
        pw_add_count(&io->calls, calls);
        pw_add_count(&io->bytes_read, pw_take_gain(&known->bytes_read, entry->bytes_read));
        pw_add_count(&io->bytes_written, pw_take_gain(&known->bytes_written, entry->bytes_written));
        io->seconds += (double)pw_take_gain(&known->ticks, entry->ticks) * seconds_per_tick;
        io->long_seconds +=
            (double)pw_take_gain(&known->long_ticks, entry->long_ticks) * seconds_per_tick;
    }
    if (count > 0)
        add_up_threads(reader, now_ticks, seconds_per_tick);
}
