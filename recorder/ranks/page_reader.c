#include "recorder/ranks/page_reader.h"

#include "common/clock.h"

#include <sys/mman.h>
#include <sys/stat.h>

enum { UNSEEN = -2 };

struct known_cell {
    int phase; /* a row, PW_UNMARKED, or UNSEEN until it is needed */
    uint64_t calls;
};

static int phase_of_cell(void *reader, guint cell)
{
    return pw_page_reader_phase_of_cell(reader, cell);
}

static int attributed_phase(void *reader, guint cell)
{
    return pw_page_reader_attributed_phase(reader, cell);
}

static int module_row(void *reader, guint module)
{
    return pw_site_reader_module(((struct pw_page_reader *)reader)->sites, module);
}

struct pw_page_reader *pw_page_reader_create(int page_fd, pid_t pid, struct pw_phase_index *index)
{
    struct stat status;
    if (fstat(page_fd, &status) < 0)
        return NULL;
    size_t size = (size_t)status.st_size;
    bool has_histories = size == pw_page_size(true);
    if (size != pw_page_size(has_histories))
        return NULL;
    struct pw_page *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, page_fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    struct pw_page_reader *reader =
        PW_NEW(struct pw_page_reader, page, &page->samples, has_histories, .pid = pid,
               .index = index, .region_rows = PW_ARRAY_OF(int),
               .cells = PW_ARRAY_OF(struct known_cell), .work = PW_ARRAY_OF(double));
    reader->sites = pw_site_reader_create(page, index->rank, phase_of_cell, reader);
    reader->io = (struct pw_io_reader){page, index->rank, attributed_phase, module_row, reader};
    return reader;
}

void pw_page_reader_destroy(struct pw_page_reader *reader)
{
    munmap((void *)reader->page, pw_page_size(reader->has_histories));
    g_array_unref(reader->region_rows);
    g_array_unref(reader->cells);
    pw_site_reader_destroy(reader->sites);
    g_array_unref(reader->work);
    pw_io_reader_clear(&reader->io);
    g_free(reader);
}

enum pw_stage pw_page_reader_stage(const struct pw_page_reader *reader)
{
    return pw_page_stage(reader->page);
}

static int user_region_row(const struct pw_page_reader *reader, size_t region)
{
    size_t learnt = region - PW_FIRST_USER_REGION;
    return region >= PW_FIRST_USER_REGION && learnt < reader->region_rows->len
               ? *PW_ROW(int, reader->region_rows, learnt)
               : -1;
}

static void learn_regions(struct pw_page_reader *reader)
{
    const struct pw_page *page = reader->page;
    uint32_t count = page->region_count;
    for (size_t i = PW_FIRST_USER_REGION + reader->region_rows->len; i < MIN(count, PW_MAX_REGIONS);
         i++) {
        struct pw_page_region region = page->regions[i];
        size_t name_at = MIN(region.name_at, sizeof page->names - PW_MAX_NAME);
        g_autofree char *name = g_strndup(page->names + name_at, MIN(region.length, PW_MAX_NAME));
        PW_APPEND(reader->region_rows, int,
                  pw_index_region(reader->index, user_region_row(reader, region.parent), name));
    }
}

static void learn_cell(struct pw_page_reader *reader, const struct pw_cell *cell,
                       struct known_cell *known)
{
    uint16_t region = cell->region, call = cell->call;
    learn_regions(reader);
    int row = user_region_row(reader, region);
    if (reader->is_outside_period && (region != PW_REGION_NONE || call != PW_NO_CALL))
        region = PW_REGION_PAUSED;
    if (region == PW_REGION_PAUSED || region == PW_REGION_OVERFLOW)
        row = pw_index_region(reader->index, -1,
                              region == PW_REGION_PAUSED ? PW_PAUSED_NAME : PW_OVERFLOW_NAME);
    call = call < PW_CALL_COUNT ? call : PW_NO_CALL;
    known->phase =
        row < 0 && call == PW_NO_CALL ? PW_UNMARKED : pw_index_phase(reader->index, row, call);
}

static guint count_cells(struct pw_page_reader *reader)
{
    uint32_t count = reader->page->cell_count;
    while (reader->cells->len < MIN(count, PW_MAX_CELLS))
        PW_APPEND(reader->cells, struct known_cell, .phase = UNSEEN);
    return reader->cells->len;
}

/* A phase gets its row only once it has time or calls, which those outside the period never do. */
static bool is_learnt(struct pw_page_reader *reader, guint cell)
{
    struct known_cell *known = PW_ROW(struct known_cell, reader->cells, cell);
    if (known->phase == UNSEEN && reader->page->cells[cell].owner)
        learn_cell(reader, &reader->page->cells[cell], known);
    return known->phase != UNSEEN;
}

int pw_page_reader_phase_of_cell(struct pw_page_reader *reader, guint cell)
{
    return cell < count_cells(reader) && is_learnt(reader, cell)
               ? PW_ROW(struct known_cell, reader->cells, cell)->phase
               : PW_UNMARKED;
}

int pw_page_reader_attributed_phase(struct pw_page_reader *reader, guint cell)
{
    int phase = pw_page_reader_phase_of_cell(reader, cell);
    bool is_paused = reader->is_outside_period || (!cell && reader->page->paused);
    return phase < 0 && is_paused ? pw_index_unmarked(reader->index, PW_IN_MPI, true) : phase;
}

/* The cell of the untimed call that the thread of an open cell is in; else 0. */
static guint untimed_cell_of(const struct pw_page_reader *reader, const struct pw_cell *cell)
{
    guint untimed = cell->untimed_cell;
    return untimed < reader->cells->len ? untimed : 0;
}

static void collect_faults(const struct pw_page *page, GArray *warnings)
{
    static const char *const descriptions[PW_FAULT_COUNT] = {
        [PW_FAULT_NO_NAME] = "regions with a NULL or empty name were ignored",
        [PW_FAULT_TOO_LONG] = "region names over 255 bytes count as (overflow)",
        [PW_FAULT_TOO_DEEP] = "regions nested more than 64 deep count as (overflow)",
        [PW_FAULT_TOO_MANY] = "regions after a rank's first 4096 count as (overflow)",
        [PW_FAULT_TOO_MANY_RANGES] = "GPU ranges after the first 2048, or more than 48 deep, "
                                     "count as the region around them",
        [PW_FAULT_OUT_OF_ORDER] = "regions were ended before those inside them, which ended too",
        [PW_FAULT_NOT_OPEN] = "regions were ended that were not open",
        [PW_FAULT_UNCLOSED] = "regions were never ended, and count until their thread's end",
        [PW_FAULT_PAGE_FULL] = "a rank had too many threads or phases; see (overflow)",
        [PW_FAULT_STATIC_MPI] = "MPI is linked statically, so its calls cannot be intercepted; "
                                "link the program with a shared MPI library",
        [PW_FAULT_MPI_IN_NAMESPACE] = "an MPI was loaded with dlmopen, so the calls that are made "
                                      "inside its namespace cannot be intercepted",
        [PW_FAULT_NO_BYTES] = "the bytes of some MPI calls are missing: they went to an MPI of an "
                              "unknown ABI, to a second MPI, or past the C functions of MPI",
        [PW_FAULT_BAD_WORK] = "work with no unit, or with an amount that is negative or not "
                              "finite, was ignored",
        [PW_FAULT_WORK_UNIT] = "work in units after the first 64, or of over 63 bytes, was ignored",
        [PW_FAULT_TOO_MUCH_WORK] = "work beyond 16,320 combinations of thread, region and unit "
                                   "counts for the job, but for no region",
    };
    for (int fault = 0; fault < PW_FAULT_COUNT; fault++) {
        const struct pw_page_fault *record = &page->faults[fault];
        if (!record->seen)
            continue;
        g_autoptr(GString) text = g_string_new(descriptions[fault]);
        uint32_t count = record->name_count;
        for (uint32_t i = 0; i < MIN(count, PW_NAMES_PER_FAULT); i++)
            g_string_append_printf(text, "%s \"%.*s\"", i ? "," : ":",
                                   (int)sizeof record->names[i] - 1, record->names[i]);
        pw_warn(warnings, descriptions[fault], text->str);
    }
}

static void collect_work(struct pw_page_reader *reader)
{
    const struct pw_page_work *work = &reader->page->work;
    uint32_t count = work->sum_count;
    while (reader->work->len < MIN(count, PW_MAX_WORK_SUMS))
        PW_APPEND(reader->work, double, -1); /* so that work of 0 is noted too */
    const struct pw_work_sum *sum = work->sums;
    PW_EACH (double, known, reader->work) {
        double amount = sum->amount;
        if (amount >= 0 && amount > *known && amount < PW_MOST_WORK * PW_MOST_WORK) {
            g_autofree char *unit =
                g_strndup(work->units[sum->unit % PW_MAX_UNITS], PW_MAX_UNIT_NAME);
            pw_index_work(reader->index, pw_page_reader_phase_of_cell(reader, sum->cell),
                          g_strstrip(unit), amount - MAX(*known, 0));
            *known = amount;
        }
        sum++;
    }
}

void pw_page_reader_collect(struct pw_page_reader *reader)
{
    struct pw_rank *rank = reader->index->rank;
    int untimed_phase = PW_UNMARKED;
    rank->last_phase = -1;
    for (guint i = count_cells(reader); i-- > 0;) {
        struct known_cell *known = PW_ROW(struct known_cell, reader->cells, i);
        uint64_t calls = reader->page->cells[i].calls;
        bool is_open = reader->page->cells[i].clock & 1;
        guint untimed = is_open ? untimed_cell_of(reader, &reader->page->cells[i]) : 0;
        if (untimed && is_learnt(reader, untimed))
            untimed_phase = PW_ROW(struct known_cell, reader->cells, untimed)->phase;
        if ((calls == known->calls && !is_open) || !is_learnt(reader, i) || known->phase < 0)
            continue;
        struct pw_phase *phase = PW_ROW(struct pw_phase, rank->phases, known->phase);
        if (*phase->call || !reader->is_outside_period) /* these are no entries into (paused) */
            phase->calls += (int64_t)(calls - known->calls);
        known->calls = calls;
        if (is_open)
            rank->last_phase = known->phase;
    }
    rank->last_phase = untimed_phase < 0 ? rank->last_phase : untimed_phase;
    pw_site_reader_collect(reader->sites, reader->frozen_ticks ? reader->frozen_ticks : pw_ticks(),
                           reader->is_outside_period);
    collect_work(reader);
    pw_io_reader_collect(&reader->io, reader->frozen_ticks ? reader->frozen_ticks : pw_ticks());
    collect_faults(reader->page, rank->warnings);
}

void pw_page_reader_set_outside(struct pw_page_reader *reader, bool is_outside)
{
    pw_page_reader_collect(reader);
    reader->is_outside_period = is_outside;
    PW_EACH (struct known_cell, known, reader->cells)
        known->phase = UNSEEN;
}
