/* A page's notes become a rank's snapshots, which go into the spool a few at a time. */
#include "common/clock.h"
#include "format/record/folder/spool.h"
#include "format/record/folder/spool_entry.h"
#include "recorder/ranks/snapshot_log.h"
#include "tests/support/simulation/simulation.h"
#include "tests/support/unit.h"

#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { SAVES = 20, NOTES_OF_A_SAVE = 40 };
enum { CELLS = 40, IO_ENTRIES = 33, SITES = 2, STEPS = 600 };

static struct {
    struct pw_simulation *simulation;
    struct pw_recording recording;
    struct pw_phase_index index;
    struct pw_page_reader *reader;
    struct pw_snapshot_log log;
    struct pw_spool *spool;
    char *dir, *path;
    int64_t reached_ns;
    GRand *random;
} job;

/* It began 100 s ago. */
static int set_up(G_GNUC_UNUSED void **state)
{
    job.simulation = pw_simulation_create(&(struct pw_scenario){
        .ranks = 1, .sockets = 1, .regions = 1, .interval_seconds = 0.02, .region_seconds = 0.01});
    pw_simulation_run(job.simulation, 0.1);
    job.recording = (struct pw_recording){.record = pw_simulation_record(job.simulation),
                                          .local_ranks = g_ptr_array_new()};
    g_ptr_array_set_size(job.recording.local_ranks, 64);
    pw_phase_index_init(&job.index, pw_record_rank(job.recording.record, 0), pw_numbering_create());
    int fd = memfd_create("page", 0);
    assert_int_equal(ftruncate(fd, (off_t)pw_page_size(false)), 0);
    job.reader = pw_page_reader_create(fd, 0, &job.index);
    close(fd);
    job.reached_ns = pw_clock_ns(CLOCK_REALTIME) - 100 * PW_NS_PER_S;
    job.log = (struct pw_snapshot_log){job.reached_ns};
    job.dir = g_dir_make_tmp(NULL, NULL);
    job.path = g_build_filename(job.dir, "spool", NULL);
    job.spool = pw_spool_create(job.path, NULL);
    job.random = g_rand_new_with_seed(14);
    return 0;
}

/* The recorder keeps its indexes to the end, so it has no call for this. */
static void free_index(struct pw_phase_index *index)
{
    GHashTable *tables[] = {index->node_keys, index->regions, index->phases, index->work};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_array_unref(index->region_keys);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    pw_spool_destroy(job.spool);
    g_unlink(job.path);
    g_rmdir(job.dir);
    g_free(job.path);
    g_free(job.dir);
    g_free(job.log.slots);
    g_rand_free(job.random);
    pw_page_reader_destroy(job.reader);
    free_index(&job.index);
    g_ptr_array_unref(job.recording.local_ranks);
    pw_simulation_destroy(job.simulation);
    return 0;
}

/* Most stretches are outside MPI, so a later call often changes snapshots that are saved already.
 */
static void go_on_and_save(void)
{
    struct pw_wait_notes *notes = &((struct pw_page *)job.reader->page)->waits;
    for (int i = 0; i < NOTES_OF_A_SAVE; i++) {
        int64_t start_ns = job.reached_ns;
        job.reached_ns += g_rand_int_range(job.random, 1, 200) * PW_NS_PER_MS;
        int32_t flags = g_rand_int_range(job.random, 0, 4) ? 0 : PW_IN_CALL;
        notes->notes[notes->count++] = (struct pw_wait_note){start_ns, job.reached_ns, start_ns,
                                                             .call = {flags, 0, -1, 1, 0, {i % 3}}};
    }
    pw_snapshot_log_drain(&job.log, job.reader, &job.recording,
                          &(struct pw_moment){.seconds_per_tick = 1e-9});
    assert_int_equal(pw_spool_save(job.spool, job.recording.record, NULL, NULL), 0);
}

static size_t spool_bytes(void)
{
    GStatBuf status;
    assert_int_equal(g_stat(job.path, &status), 0);
    return (size_t)status.st_size;
}

TEST(each_save_replays_to_the_snapshots_of_its_time_also_after_thinning)
{
    const struct pw_snapshots *own = &job.index.rank->snapshots;
    int first_level = 0;
    for (int save = 0; save < SAVES; save++) {
        g_ptr_array_set_size(job.recording.local_ranks, save < SAVES / 2 ? 64 : 256);
        go_on_and_save();
        first_level = first_level ? first_level : own->strata.level;
        g_autoptr(pw_record) read = pw_spool_read(job.path, NULL);
        const struct pw_snapshots *found = &pw_record_rank(read, 0)->snapshots;
        assert_int_equal(found->strata.level, own->strata.level);
        assert_int_equal(found->strata.first, own->strata.first);
        assert_int_equal(found->rows->len, own->rows->len);
        assert_memory_equal(found->rows->data, own->rows->data,
                            own->rows->len * sizeof(struct pw_snapshot));
    }
    assert_true(own->strata.level > first_level);
}

TEST(a_late_save_is_no_larger_than_an_early_one)
{
    size_t added[SAVES];
    for (int save = 0; save < SAVES; save++) {
        size_t before = spool_bytes();
        go_on_and_save();
        added[save] = spool_bytes() - before;
    }
    assert_true(job.index.rank->snapshots.rows->len > 1000);
    assert_in_range(added[SAVES - 1], added[2] / 2, added[2] * 3 / 2);
}

static size_t find_rank_entry(const char *data, size_t at)
{
    for (struct pw_entry_header header;; at += sizeof header + header.size) {
        memcpy(&header, data + at, sizeof header);
        if (header.kind == PW_ENTRY_RANK)
            return at;
    }
}

TEST(a_damaged_entry_leaves_the_snapshots_of_the_others_in_place)
{
    const GArray *own = job.index.rank->snapshots.rows;
    go_on_and_save();
    size_t second_save = spool_bytes(), size;
    guint first_lost = own->len;
    go_on_and_save();
    guint end_lost = own->len, unknown = 0;
    go_on_and_save();
    g_autofree char *data = NULL;
    assert_true(g_file_get_contents(job.path, &data, &size, NULL));
    data[find_rank_entry(data, second_save) + sizeof(struct pw_entry_header)] ^= 1;

    g_autoptr(pw_record) read = pw_spool_parse(data, size, NULL);
    const GArray *found = pw_record_rank(read, 0)->snapshots.rows;
    assert_int_equal(found->len, own->len);
    for (guint i = 1; i < own->len; i++) {
        const struct pw_snapshot *snapshot = PW_ROW(struct pw_snapshot, found, i);
        unknown += snapshot->activity == PW_UNKNOWN_ACTIVITY;
        if (snapshot->activity == PW_UNKNOWN_ACTIVITY)
            assert_in_range(i, first_lost, end_lost - 1);
        else
            assert_near(snapshot->since_seconds, PW_ROW(struct pw_snapshot, own, i)->since_seconds,
                        0);
    }
    assert_true(unknown > 0);
}

static void fill_tables(struct pw_page *page)
{
    while (page->cell_count < CELLS) {
        uint16_t cell = (uint16_t)page->cell_count++;
        page->cells[cell] = (struct pw_cell){.call = cell, .owner = 1};
    }
    while (page->io.count < IO_ENTRIES) {
        uint16_t entry = (uint16_t)page->io.count++;
        page->io.entries[entry].cell = entry;
    }
    for (page->sites.site_count = 1; page->sites.site_count <= SITES; page->sites.site_count++)
        page->sites.sites[page->sites.site_count].call = (uint16_t)page->sites.site_count;
}

static uint16_t draw(int count)
{
    return (uint16_t)g_rand_int_range(job.random, 0, count);
}

/* Each step is 100 ms outside MPI, and then a call that takes no time. */
TEST(a_snapshot_has_its_own_phase_and_io_and_the_call_that_came_next)
{
    struct pw_page *page = (struct pw_page *)job.reader->page;
    struct pw_wait_note *notes = page->waits.notes;
    const int64_t step_ns = 100 * PW_NS_PER_MS;
    const uint16_t ios[] = {0, 1, 2, IO_ENTRIES};
    fill_tables(page);
    for (int64_t step = 0, ns = job.reached_ns; step < STEPS; step++, ns += step_ns) {
        notes[page->waits.count++] = (struct pw_wait_note){
            ns, ns + step_ns, ns, .cell = draw(CELLS), .io = ios[draw(G_N_ELEMENTS(ios))]};
        notes[page->waits.count++] =
            (struct pw_wait_note){ns + step_ns, ns + step_ns, ns + step_ns, .site = 1 + draw(SITES),
                                  .call = {PW_IN_CALL, 0, -1, 1, 0, {draw(2)}}};
    }
    pw_snapshot_log_drain(&job.log, job.reader, &job.recording,
                          &(struct pw_moment){.seconds_per_tick = 1e-9});

    const struct pw_snapshots *own = &job.index.rank->snapshots;
    assert_true(own->rows->len > STEPS);
    for (guint row = 1; row < own->rows->len; row++) {
        int64_t instant_ns = pw_instant_ns(own->strata.level, own->strata.first + row);
        const struct pw_wait_note *outside = &notes[2 * ((instant_ns - job.reached_ns) / step_ns)];
        struct pw_activity expected = {
            pw_page_reader_attributed_phase(job.reader, outside->cell),
            outside->io ? pw_io_reader_row(&job.reader->io, outside->io - 1U) : -1,
            pw_site_reader_row(job.reader->sites, outside[1].site), outside[1].call};
        expected.call.flags = 0;
        int activity = PW_ROW(struct pw_snapshot, own->rows, row)->activity;
        assert_memory_equal(PW_ROW(struct pw_activity, own->activities, activity), &expected,
                            sizeof expected);
    }
}

#define WITH_JOB(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

MAIN(WITH_JOB(a_snapshot_has_its_own_phase_and_io_and_the_call_that_came_next),
     WITH_JOB(each_save_replays_to_the_snapshots_of_its_time_also_after_thinning),
     WITH_JOB(a_late_save_is_no_larger_than_an_early_one),
     WITH_JOB(a_damaged_entry_leaves_the_snapshots_of_the_others_in_place))
