/* The instants, the recorder's bounds, and the waiting that is found in simulated jobs. */
#include "analysis/waits/blockers.h"
#include "analysis/waits/estimates.h"
#include "common/clock.h"
#include "recorder/ranks/snapshot_log.h"
#include "tests/support/unit.h"

#include <sys/mman.h>
#include <unistd.h>

#define START_NS (INT64_C(1800000000) * PW_NS_PER_S)

TEST(a_level_keeps_half_of_the_instants_below_it)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200; trial++) {
        struct pw_snapshot rows[100];
        guint count = (guint)g_rand_int_range(random, 1, G_N_ELEMENTS(rows));
        int level = g_rand_int_range(random, PW_LOWEST_LEVEL, 40);
        struct pw_strata old = {level, (START_NS >> level) + g_rand_int_range(random, 0, 99)};
        for (guint i = 0; i < count; i++) {
            rows[i] = (struct pw_snapshot){(int32_t)i};
            assert_int_equal(pw_instant_ns(level, old.first + i) >> level, old.first + i);
        }
        struct pw_strata new = old;
        guint kept = pw_thin_snapshots(rows, count, &new);
        assert_in_range(kept, count / 2, count / 2 + 1);
        for (guint i = 0; i < kept; i++) {
            if (rows[i].activity < 0)
                assert_true(i == 0 || i == kept - 1);
            else
                assert_int_equal(pw_instant_ns(new.level, new.first + i),
                                 pw_instant_ns(level, old.first + rows[i].activity));
        }
    }
}

/* Each call has a new partner, and the recording began a day ago. */
TEST(a_rank_keeps_a_bounded_number_of_snapshots_and_activities)
{
    struct pw_recording recording = {.record = pw_record_create(),
                                     .local_ranks = g_ptr_array_new()};
    static struct pw_phase_index index; /* it is never freed */
    struct pw_rank *rank = pw_record_rank(recording.record, 0);
    pw_phase_index_init(&index, rank, pw_numbering_create());
    g_ptr_array_set_size(recording.local_ranks, 256);
    int fd = memfd_create("page", 0);
    assert_int_equal(ftruncate(fd, (off_t)pw_page_size(false)), 0);
    struct pw_page_reader *reader = pw_page_reader_create(fd, 0, &index);
    struct pw_wait_notes *notes = &((struct pw_page *)reader->page)->waits;
    int64_t step_ns = 86400 * PW_NS_PER_S / PW_MAX_NOTES;
    struct pw_snapshot_log log = {pw_clock_ns(CLOCK_REALTIME) - PW_MAX_NOTES * step_ns};
    for (int i = 0; i < PW_MAX_NOTES; i++) {
        int64_t start_ns = log.start_unix_ns + i * step_ns;
        notes->notes[notes->count++] = (struct pw_wait_note){
            start_ns, start_ns + step_ns, start_ns, .call = {PW_IN_CALL, 0, -1, 1, 0, {i}}};
    }
    pw_snapshot_log_drain(&log, reader, &recording, &(struct pw_moment){.seconds_per_tick = 1e-9});
    assert_in_range(rank->snapshots.rows->len, 254, 512);
    assert_in_range(rank->snapshots.activities->len, 1, 256);
    for (guint i = 1; i < rank->snapshots.rows->len; i++)
        assert_true(PW_ROW(struct pw_snapshot, rank->snapshots.rows, i)->activity >= 0);
    assert_int_equal(notes->read_count, PW_MAX_NOTES);
    assert_int_equal(notes->level, rank->snapshots.strata.level);
    g_free(log.slots);
    pw_page_reader_destroy(reader);
    close(fd);
    g_ptr_array_unref(recording.local_ranks);
    pw_record_destroy(recording.record);
}

/* In each step all ranks compute, one of them for longer, and then exchange with both neighbours
 * or all together. */
struct loop {
    int ranks, nodes;
    double seconds, step_seconds;
    bool is_collective;
    double offset_seconds; /* by which every other node's clock is ahead */
};

/* Shares of a step. */
#define WORK 0.4
#define LATENESS 0.4
#define TRANSFER 0.2

static int64_t offset_ns(const struct loop *loop, int node)
{
    return llround(loop->offset_seconds * 1e9) * (node % 2);
}

static bool is_held_up(const struct loop *loop, int rank, int64_t step)
{
    int distance = (rank - (int)(step % loop->ranks) + loop->ranks) % loop->ranks;
    return distance != 0 && (loop->is_collective || distance == 1 || distance == loop->ranks - 1);
}

/* A rank that is not held up works for as long as the late one. */
static struct pw_snapshot snapshot_of(const struct loop *loop, int rank, double seconds)
{
    int64_t step = (int64_t)(seconds / loop->step_seconds);
    double at = seconds / loop->step_seconds - (double)step;
    double start = is_held_up(loop, rank, step) ? WORK : WORK + LATENESS;
    bool is_in_call = at >= start;
    return (struct pw_snapshot){is_in_call, loop->is_collective ? (int32_t)step : 0,
                                (float)((is_in_call ? at - start : at) * loop->step_seconds),
                                (float)(((is_in_call ? 1 : start) - at) * loop->step_seconds)};
}

/* Returns how long it has really waited. */
static double add_rank(const struct loop *loop, int rank, struct pw_wait_evidence *evidence)
{
    int node = rank * loop->nodes / loop->ranks, level = PW_LOWEST_LEVEL;
    while (loop->seconds * 1e9 / (double)(INT64_C(1) << level) + 2 >
           pw_snapshot_capacity(loop->ranks / loop->nodes, loop->ranks))
        level++;
    int64_t start_ns = START_NS + offset_ns(loop, node), first = pw_next_stratum(level, start_ns);
    int64_t end = pw_next_stratum(level, start_ns + llround(loop->seconds * 1e9));
    PW_APPEND(evidence->ranks, struct pw_watched_rank, rank, node, {level, first},
              (int32_t)evidence->snapshots->len, (int32_t)(end - first),
              (int32_t)evidence->activities->len, rank, 1);
    for (int64_t stratum = first; stratum < end; stratum++) {
        struct pw_snapshot snapshot =
            snapshot_of(loop, rank, pw_seconds(pw_instant_ns(level, stratum) - start_ns));
        g_array_append_val(evidence->snapshots, snapshot);
    }
    struct pw_call_partners call = {
        0, 0, -1, 3, 3, {(rank + 1) % loop->ranks, (rank + loop->ranks - 1) % loop->ranks}};
    call =
        loop->is_collective ? (struct pw_call_partners){PW_COLLECTIVE, PW_WORLD_GROUP, -1} : call;
    for (int flag = 0; flag <= PW_IN_CALL; flag++, call.flags |= PW_IN_CALL)
        PW_APPEND(evidence->activities, struct pw_activity, -1, -1, 0, call);
    double share =
        (loop->is_collective ? loop->ranks - 1.0 : MIN(2, loop->ranks - 1)) / loop->ranks;
    double seconds = loop->seconds * (share * LATENESS + TRANSFER);
    PW_APPEND(evidence->sites, struct pw_watched_site, 0, seconds, 10 * seconds);
    return loop->seconds * share * LATENESS;
}

/* Returns the waiting that is found, as a share of the truth. */
static double found_share(struct loop loop)
{
    g_autoptr(pw_job) job = pw_job_create();
    struct pw_wait_evidence evidence;
    struct pw_job_site site = {loop.is_collective ? "MPI_Allreduce" : "MPI_Waitall"};
    double true_seconds = 0;
    pw_object_init(&evidence, &pw_wait_evidence_schema);
    for (int rank = 0; rank < loop.ranks; rank++)
        true_seconds += add_rank(&loop, rank, &evidence);
    for (int node = 0; node < loop.nodes; node++) {
        for (int64_t number = 0, ns = START_NS + offset_ns(&loop, node); number < 8; number++)
            PW_APPEND(evidence.syncs, struct pw_node_sync, node, {number, ns - 20000, ns});
    }
    PW_EACH (const struct pw_watched_site, own, evidence.sites)
        site.seconds += own->seconds;
    site.joules = 10 * site.seconds;
    g_array_append_val(job->sites, site);
    g_array_set_size(job->nodes, (guint)loop.nodes);
    job->rank_count = loop.ranks;
    int64_t start_ns = pw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pw_estimate_waits(job, &evidence);
    site = *PW_ROW(struct pw_job_site, job->sites, 0);
    print_message("# %d ranks, %g s, steps of %g ms, %s, clocks %g ms apart: %+.1f%% +-%.0f%%; %u "
                  "snapshots in %.2f s\n",
                  loop.ranks, loop.seconds, 1e3 * loop.step_seconds, site.call,
                  1e3 * loop.offset_seconds, 100 * (site.wait_seconds / true_seconds - 1),
                  100 * site.wait_seconds_error / true_seconds, evidence.snapshots->len,
                  pw_seconds(pw_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns));
    assert_near(site.wait_seconds, true_seconds, 1.5 * site.wait_seconds_error);
    assert_near(job->waits.clock_offset_seconds, loop.offset_seconds, 1e-4);
    assert_in_range(job->waits.rows->len, 0, (256 << 10) + loop.ranks);
    pw_object_clear(&evidence, &pw_wait_evidence_schema);
    return site.wait_seconds / true_seconds;
}

TEST(ranks_that_take_turns_are_found_at_every_size_and_length)
{
    assert_near(found_share((struct loop){2, 1, 10, 0.001}), 1, 0.1);
    assert_near(found_share((struct loop){16, 2, 86400, 0.01}), 1, 0.1);
    assert_near(found_share((struct loop){256, 1, 600, 0.01, true}), 1, 0.1);
    assert_near(found_share((struct loop){10000, 80, 3600, 0.05, true}), 1, 0.1);
}

TEST(an_offset_is_corrected_or_else_widens_the_bar)
{
    assert_near(found_share((struct loop){2, 2, 600, 0.05, false, 0.001}), 1, 0.1);
    assert_near(found_share((struct loop){2, 2, 4, 0.05, false, 30}), 1, 0.1);
    assert_true(found_share((struct loop){2, 2, 600, 0.005, false, 0.05}) < 0.5);
}

/* Rank 0 receives from rank 1 for another millisecond. Rank 1 computes, and sends next. */
static enum pw_verdict verdict_if_sender_is_back_in(float seconds)
{
    struct pw_wait_evidence evidence;
    pw_object_init(&evidence, &pw_wait_evidence_schema);
    for (int rank = 0; rank < 2; rank++)
        PW_APPEND(evidence.ranks, struct pw_watched_rank, rank);
    const struct pw_activity receive = {.call = {PW_IN_CALL, 0, -1, .sources = 1, .ranks = {1}}};
    const struct pw_activity work = {.call = {0, 0, -1, .destinations = 1}};
    struct pw_rank_view views[] = {
        {&receive, "MPI_Recv", PW_BLOCKS, 0, .since_seconds = 1e-3F, .until_seconds = 1e-3F},
        {&work, "MPI_Isend", PW_NEVER_WAITS, 1, .since_seconds = 2e-3F, .until_seconds = seconds}};
    struct pw_blockers *blockers = pw_blockers_create(&evidence, views, 2, 0);
    pw_find_blockers(blockers);
    pw_blockers_destroy(blockers);
    pw_object_clear(&evidence, &pw_wait_evidence_schema);
    return views[0].verdict;
}

TEST(a_receive_that_ends_without_its_sender_is_a_transfer)
{
    assert_int_equal(verdict_if_sender_is_back_in(0.9e-3F), PW_WAITS_FOR_SENDER);
    assert_int_equal(verdict_if_sender_is_back_in(1.1e-3F), PW_NOT_WAITING);
}

MAIN(CASE(a_receive_that_ends_without_its_sender_is_a_transfer),
     CASE(a_level_keeps_half_of_the_instants_below_it),
     CASE(a_rank_keeps_a_bounded_number_of_snapshots_and_activities),
     CASE(ranks_that_take_turns_are_found_at_every_size_and_length),
     CASE(an_offset_is_corrected_or_else_widens_the_bar))
