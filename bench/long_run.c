/* A made-up run of 500 regions on two sockets, through the recorder's own storage.
 *
 *   long-run DIR RANKS HOURS
 *
 * It is sampled once a second to save time. All stores are full within the first hours anyway. */
#include "analysis/merge/merge.h"
#include "analysis/model/model.h"
#include "bench/peak_memory.h"
#include "common/clock.h"
#include "format/hdf5/rank_file.h"
#include "format/record/folder/run_folder.h"
#include "recorder/heap.h"
#include "recorder/ranks/snapshot_log.h"
#include "tests/support/simulation/score.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SAVES_PER_HOUR = 4, REPORTS = 4 };
enum { SITES = 100, SIZES_PER_SITE = 2, PARTNERS = 26, IO_ROWS = 20, ACTIVITIES = 100 };

static struct pw_scenario scenario = {.seed = 1,
                                      .sockets = 2,
                                      .regions = 500,
                                      .interval_seconds = 1,
                                      .region_seconds = 0.15,
                                      .jitter = 0.3,
                                      .imbalance = 0.05,
                                      .rank_spread = 0.03,
                                      .noise = 0.005,
                                      .has_dram = true};

static double megabytes_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return (double)status.st_size / 1e6;
}

static double peak_megabytes(void)
{
    return peak_memory_kb() * 1024 / 1e6;
}

/* Those of a large code, with all the snapshots that a rank may keep. */
static void fill_tables(struct pw_rank *rank)
{
    PW_APPEND(rank->site_modules, struct pw_site_module, "/simulated", "");
    for (int site = 0; site < SITES; site++) {
        PW_APPEND(rank->sites, struct pw_rank_site, scenario.regions, "MPI_Barrier", 0,
                  (int64_t)16 * site, 1, 1e-3);
        for (int size = 1; size <= SIZES_PER_SITE; size++)
            PW_APPEND(rank->site_sizes, struct pw_site_size, site, size, true, 1, 1 << size);
    }
    for (int i = 1; i <= PARTNERS; i++)
        PW_APPEND(rank->partners, struct pw_partner, PW_SENT_TO, (rank->rank + i) % scenario.ranks,
                  1, 1, 1, 8);
    for (int i = 0; i < IO_ROWS; i++)
        PW_APPEND(rank->io, struct pw_io, i, PW_FILE_IO_KIND, "write", 0, i, 1, 0, 8, 1e-3);
    for (int i = 0; i < ACTIVITIES; i++)
        PW_APPEND(rank->snapshots.activities, struct pw_activity, i, -1, -1);
    rank->snapshots.strata.level = PW_LOWEST_LEVEL;
    for (guint i = 0; i < pw_snapshot_capacity(scenario.ranks, scenario.ranks); i++)
        PW_APPEND(rank->snapshots.rows, struct pw_snapshot, (int32_t)(i % ACTIVITIES));
}

static int record_day(struct pw_simulation *simulation, int hours, double baseline_mb,
                      const char *dir, struct pw_error *error)
{
    g_autofree char *path = g_build_filename(dir, "node-simulated.spool", NULL);
    struct pw_spool *spool = pw_spool_create(path, error);
    double largest_mb = 0;
    int result = spool ? 0 : -1, saves = hours * SAVES_PER_HOUR;
    PW_EACH_RANK (rank, pw_simulation_record(simulation))
        fill_tables(rank);
    for (int save = 1; result == 0 && save <= saves; save++) {
        pw_simulation_run(simulation, 3600.0 * save / SAVES_PER_HOUR);
        result = pw_spool_save(spool, pw_simulation_record(simulation), NULL, error);
        largest_mb = MAX(largest_mb, megabytes_of(path));
        if (save % (saves / REPORTS) == 0)
            printf("memory for the record after %g h: %.1f MB\n", (double)save / SAVES_PER_HOUR,
                   peak_megabytes() - baseline_mb);
    }
    printf("largest spool: %.1f MB\n", largest_mb);
    pw_spool_destroy(spool);
    unlink(path);
    return result;
}

static void print_sizes(const char *dir)
{
    double sizes_mb[2] = {0};
    for (int rank = 0; rank < scenario.ranks; rank++) {
        g_autofree char *path = pw_rank_path(dir, rank);
        sizes_mb[rank > 0] = MAX(sizes_mb[rank > 0], megabytes_of(path));
    }
    printf("largest rank file: %.2f MB (limit 1)\n", sizes_mb[1]);
    printf("raw intervals: %.2f MB a socket (limit 16)\n",
           (sizes_mb[0] - sizes_mb[1]) / scenario.sockets);
}

static int merge_day(const struct pw_simulation *simulation, const char *dir,
                     struct pw_error *error)
{
    int64_t start_ns = pw_now_ns();
    g_autoptr(pw_job) job = pw_merge(dir, PW_FITTED_MODEL, error);
    if (!job)
        return -1;
    printf("merge: %.2f s a socket (limit 5)\n",
           pw_seconds(pw_now_ns() - start_ns) / scenario.sockets);
    struct pw_score score = pw_simulation_score(simulation, job);
    printf("simulated error %.1f%%, bars %.0f%%, covering %.0f%% of cells; total off by %.0e\n",
           100 * score.error, 100 * score.width, 100.0 * score.covered / score.cells,
           score.imbalance);
    return 0;
}

int main(int argc, char **argv)
{
    gint64 ranks, hours;
    if (argc != 4 || !g_ascii_string_to_signed(argv[2], 10, 2, PW_MAX_LOCAL_RANKS, &ranks, NULL) ||
        !g_ascii_string_to_signed(argv[3], 10, 1, 1000, &hours, NULL)) {
        fputs("usage: long-run DIR RANKS HOURS\n", stderr);
        return EXIT_FAILURE;
    }
    scenario.ranks = (int)ranks;
    pw_tune_recorder_heap();
    /* The simulation's own: the watts and the joules of each phase of each rank. */
    double truth_mb = 2e-6 * sizeof(double) * scenario.ranks * scenario.regions;
    double baseline_mb = peak_megabytes() + truth_mb;
    struct pw_error error;
    struct pw_simulation *simulation = pw_simulation_create(&scenario);
    bool done = record_day(simulation, (int)hours, baseline_mb, argv[1], &error) == 0 &&
                pw_rank_files_write(pw_simulation_record(simulation), argv[1], &error) == 0 &&
                merge_day(simulation, argv[1], &error) == 0;
    if (done)
        print_sizes(argv[1]);
    else
        fprintf(stderr, "long-run: %s\n", error.text);
    pw_simulation_destroy(simulation);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
