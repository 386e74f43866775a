/* Series, the spool and rank files. */
#include "analysis/aggregate/aggregate.h"
#include "analysis/model/model.h"
#include "format/hdf5/rank_file.h"
#include "format/record/folder/run_folder.h"
#include "tests/fuzz/seal.h"
#include "tests/support/simulation/simulation.h"
#include "tests/support/unit.h"

#include <glib/gstdio.h>

static const struct pw_scenario small = {.seed = 1,
                                         .ranks = 2,
                                         .sockets = 2,
                                         .regions = 2,
                                         .interval_seconds = 0.02,
                                         .region_seconds = 0.01,
                                         .jitter = 0.3,
                                         .has_counter = true};

TEST(a_timeline_stays_bounded_and_loses_nothing)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    const struct pw_timeline_limits limits = {16, 3};
    struct pw_series timeline;
    double total = 0, seconds = 0;
    pw_series_init(&timeline, 1);
    for (int64_t start_ns = 0, i = 0; i < 5000; i++) {
        double value = g_rand_int_range(random, 0, 1000);
        struct pw_time time = {0, g_rand_int_range(random, 0, 10), 0.25F};
        struct pw_row row = {start_ns, start_ns + g_rand_int_range(random, 1, G_MAXINT32), &value,
                             &time, 1};
        pw_timeline_add(&timeline, &row, &limits);
        start_ns = row.end_ns;
        total += value;
        assert_true(timeline.spans->len <= 16 && timeline.times->len <= 16 * 4);
    }
    PW_EACH (const struct pw_time, time, timeline.times)
        seconds += time->seconds;
    assert_near(pw_series_sum(&timeline, 0), total, 0);
    assert_near(seconds, 5000 * 0.25, 0);
    assert_true(pw_series_is_valid(&timeline, false));
    pw_series_clear(&timeline);
}

TEST(a_reservoir_stays_bounded_and_favours_no_part_of_the_run)
{
    struct pw_series reservoir;
    pw_series_init(&reservoir, 1);
    for (int64_t i = 0; i < 200000; i++)
        pw_reservoir_add(&reservoir, &(struct pw_row){i, i + 1, &(double){(double)i}, NULL, 0},
                         &(struct pw_reservoir_limits){32000, 1});
    assert_in_range(reservoir.spans->len, 700, 1000);
    assert_near(pw_series_sum(&reservoir, 0) / reservoir.spans->len, 100000, 6000);
    pw_series_clear(&reservoir);
}

static void assert_same_series(const struct pw_series *a, const struct pw_series *b)
{
    assert_int_equal(a->spans->len, b->spans->len);
    assert_int_equal(a->times->len, b->times->len);
    assert_memory_equal(a->spans->data, b->spans->data, a->spans->len * sizeof(struct pw_span));
    assert_memory_equal(a->times->data, b->times->data, a->times->len * sizeof(struct pw_time));
    assert_memory_equal(a->values->data, b->values->data, a->values->len * sizeof(double));
}

static void assert_same_record(struct pw_record *a, struct pw_record *b)
{
    assert_non_null(b);
    assert_int_equal(a->node.duration_ns, b->node.duration_ns);
    for (int i = 0; i < 2; i++) {
        struct pw_rank *left = pw_record_rank(a, i), *right = pw_record_rank(b, i);
        assert_same_series(&pw_record_socket(a, i)->timeline, &pw_record_socket(b, i)->timeline);
        assert_same_series(&pw_record_socket(a, i)->intervals, &pw_record_socket(b, i)->intervals);
        assert_same_series(&left->intervals, &right->intervals);
        assert_same_series(pw_rank_timeline(left, i), pw_rank_timeline(right, i));
        assert_near(PW_ROW(struct pw_phase, right->phases, 1)->seconds,
                    PW_ROW(struct pw_phase, left->phases, 1)->seconds, 0);
        assert_string_equal(PW_ROW(struct pw_phase, right->phases, 2)->call, "MPI_Barrier");
    }
}

/* Saves after each step, and returns the file. */
static GBytes *spool_of(struct pw_simulation *simulation, int saves, double step_seconds)
{
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(dir, "spool", NULL);
    struct pw_spool *spool = pw_spool_create(path, NULL);
    for (int i = 1; i <= saves; i++) {
        pw_simulation_run(simulation, i * step_seconds);
        assert_int_equal(pw_spool_save(spool, pw_simulation_record(simulation), NULL, NULL), 0);
    }
    pw_spool_destroy(spool);
    char *data;
    gsize size;
    assert_true(g_file_get_contents(path, &data, &size, NULL));
    g_unlink(path);
    g_rmdir(dir);
    return g_bytes_new_take(data, size);
}

TEST(a_spool_replays_to_the_record_through_merged_bins_and_rewrites)
{
    struct pw_simulation *simulation = pw_simulation_create(&small);
    g_autoptr(GBytes) spool = spool_of(simulation, 100, 2);
    g_autoptr(pw_record) read =
        pw_spool_parse(g_bytes_get_data(spool, NULL), g_bytes_get_size(spool), NULL);
    assert_same_record(pw_simulation_record(simulation), read);
    pw_simulation_destroy(simulation);
}

static void assert_energy_adds_up(const struct pw_record *record)
{
    struct pw_aggregate *aggregate = pw_aggregate_create(PW_FITTED_MODEL);
    pw_aggregate_add_node(aggregate, record);
    g_autoptr(pw_job) job = pw_aggregate_finish(aggregate);
    assert_near(job->rank_joules + job->idle_joules + job->other_joules, job->joules,
                1e-9 * job->joules);
}

TEST(a_spool_cut_at_any_byte_gives_what_came_before)
{
    struct pw_simulation *simulation = pw_simulation_create(&small);
    g_autoptr(GBytes) spool = spool_of(simulation, 2, 0.1);
    int64_t reached_ns = 0;
    for (size_t size = 0; size <= g_bytes_get_size(spool); size++) {
        g_autoptr(pw_record) read = pw_spool_parse(g_bytes_get_data(spool, NULL), size, NULL);
        assert_true(read ? read->node.duration_ns >= reached_ns : reached_ns == 0);
        reached_ns = read ? read->node.duration_ns : 0;
        if (read) {
            assert_int_equal(read->node.warnings->len, 0);
            assert_energy_adds_up(read);
        }
    }
    assert_int_equal(reached_ns, pw_simulation_record(simulation)->node.duration_ns);
    pw_simulation_destroy(simulation);
}

TEST(a_damaged_entry_costs_that_entry_and_gives_a_warning)
{
    struct pw_simulation *simulation = pw_simulation_create(&small);
    gsize size;
    g_autofree guint8 *data = g_bytes_unref_to_data(spool_of(simulation, 4, 0.1), &size);
    for (size_t at = 0; at < size * 2 / 3; at += 7) {
        data[at] ^= 0x40;
        g_autoptr(pw_record) read = pw_spool_parse(data, size, NULL);
        data[at] ^= 0x40;
        assert_int_equal(read->node.duration_ns,
                         pw_simulation_record(simulation)->node.duration_ns);
        assert_contains(PW_ROW(struct pw_warning, read->node.warnings, 0)->text, "damaged");
        assert_energy_adds_up(read);
    }
    pw_simulation_destroy(simulation);
}

TEST(a_damaged_first_entry_costs_nothing_else)
{
    struct pw_simulation *simulation = pw_simulation_create(&small);
    gsize size;
    g_autofree guint8 *data = g_bytes_unref_to_data(spool_of(simulation, 1, 0.4), &size);
    data[sizeof(struct pw_entry_header)] ^= 1;
    g_autoptr(pw_record) read = pw_spool_parse(data, size, NULL);
    assert_same_record(pw_simulation_record(simulation), read);
    assert_contains(PW_ROW(struct pw_warning, read->node.warnings, 0)->text, ": 1");
    pw_simulation_destroy(simulation);
}

TEST(nonsense_with_good_checksums_is_refused_or_balances)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(4);
    struct pw_simulation *simulation = pw_simulation_create(&small);
    g_autoptr(GBytes) spool = spool_of(simulation, 1, 0.8);
    int accepted = 0;
    for (int trial = 0; trial < 3000; trial++) {
        gsize size;
        g_autofree guint8 *data = g_bytes_unref_to_data(g_bytes_ref(spool), &size);
        for (int i = 0; i < 3; i++)
            data[g_rand_int_range(random, 0, (gint32)size)] = (guint8)g_rand_int(random);
        pw_seal_entries(data, size);
        g_autoptr(pw_record) read = pw_spool_parse(data, size, NULL);
        accepted += read != NULL;
        if (read)
            assert_energy_adds_up(read);
    }
    assert_in_range(accepted, 1, 2999);
    pw_simulation_destroy(simulation);
}

TEST(rank_files_hold_the_whole_record)
{
    struct pw_simulation *simulation = pw_simulation_create(&small);
    g_autofree char *dir = g_dir_make_tmp(NULL, NULL);
    g_autoptr(pw_record) read = NULL;
    pw_simulation_run(simulation, 3);
    assert_int_equal(pw_rank_files_write(pw_simulation_record(simulation), dir, NULL), 0);
    for (int rank = 0; rank < 2; rank++) {
        g_autofree char *path = pw_rank_path(dir, rank);
        assert_int_equal(pw_rank_file_read(path, NULL, &read, NULL), 0);
        g_unlink(path);
    }
    g_rmdir(dir);
    assert_same_record(pw_simulation_record(simulation), read);
    pw_simulation_destroy(simulation);
}

MAIN(CASE(a_timeline_stays_bounded_and_loses_nothing),
     CASE(a_reservoir_stays_bounded_and_favours_no_part_of_the_run),
     CASE(a_spool_replays_to_the_record_through_merged_bins_and_rewrites),
     CASE(a_spool_cut_at_any_byte_gives_what_came_before),
     CASE(a_damaged_entry_costs_that_entry_and_gives_a_warning),
     CASE(a_damaged_first_entry_costs_nothing_else),
     CASE(nonsense_with_good_checksums_is_refused_or_balances),
     CASE(rank_files_hold_the_whole_record))
