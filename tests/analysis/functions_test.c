/* Names, the bounds of a rank's tables, and functions in the power model. */
#include "analysis/aggregate/aggregate.h"
#include "analysis/model/model.h"
#include "analysis/symbols/function_totals.h"
#include "analysis/symbols/names.h"
#include "config.h"
#include "recorder/stacks/mappings.h"
#include "recorder/stacks/phase_history.h"
#include "recorder/stacks/profile.h"
#include "tests/support/unit.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(symbols_become_the_names_that_were_written)
{
    static const char *const pairs[][2] = {
        {"main", "main"},
        {"solve.constprop.0.isra.0", "solve"},
        {"solve.cold", "solve"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"__ocean_mod_MOD_advect_2d", "ocean_mod::advect_2d"},
        {"ocean_mp_advect_", "ocean::advect"},
        {"_QMoceanPadvect", "ocean::advect"},
        {"gmp_mp_add", "gmp_mp_add"},
        {"_Znot_mangled", "_Znot_mangled"},
        {"caf\xe9", "caf\xef\xbf\xbd"},
        {"_ZN1a1bEi.part.0", HAVE_DEMANGLER ? "a::b(int)" : "_ZN1a1bEi"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(pairs); i++)
        assert_string_equal(pw_plain_name(pairs[i][0]), pairs[i][1]);
    assert_string_equal(pw_outlined_from("__m_MOD_f._omp_fn.12"), "m::f");
    assert_string_equal(pw_outlined_from("f.omp_outlined_debug__.3"), "f");
    assert_string_equal(pw_outlined_from(".omp_outlined..1"), "");
    assert_null(pw_outlined_from("omp_fn"));
    assert_true(pw_is_openmp_runtime("libgomp-a34b3233.so.1", ""));
    assert_false(pw_is_openmp_runtime("libomptarget.so", "compute"));
}

TEST(long_names_are_cut_and_stay_distinct)
{
    g_autofree char *stem = g_strnfill(5000, 'x');
    const char *a = pw_plain_name(pw_intern_printf("%sa", stem));
    assert_int_equal(strlen(a), PW_LONGEST_NAME);
    assert_string_not_equal(a, pw_plain_name(pw_intern_printf("%sb", stem)));
}

TEST(an_address_is_in_whatever_was_last_mapped_there)
{
    enum { PAGES = 64, NO_SUCH_PID = 1 << 30 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    static struct pw_mappings *mappings; /* they last as long as a recorder does */
    mappings = pw_mappings_create();
    struct pw_mapping last[PAGES] = {{0}};
    for (int round = 0; round < 300; round++) {
        int first = g_rand_int_range(random, 0, PAGES);
        int end = g_rand_int_range(random, first, MIN(first + 12, PAGES)) + 1;
        struct pw_mapping mapping = {4096UL * first, 4096UL * (end - first), 4096UL * round, 1,
                                     pw_intern_printf("/absent/%d", round)};
        pw_mappings_add(mappings, NO_SUCH_PID, mapping);
        for (int page = first; page < end; page++)
            last[page] = mapping;
        for (uint64_t page = 0, ip = 5; page < PAGES; page++, ip += 4096) {
            struct pw_code_place place = pw_mappings_find(mappings, NO_SUCH_PID, ip);
            const struct pw_segment *found = place.segment;
            assert_ptr_equal(found ? found->path : NULL, last[page].path);
            if (found)
                assert_int_equal(found->offset + place.distance,
                                 last[page].file_offset + ip - last[page].start);
        }
    }
}

static struct pw_rank *add_rank(struct pw_record *record, int phase_count)
{
    struct pw_rank *rank = pw_record_rank(record, record->node.local_rank_count++);
    rank->rank = rank->rank_index;
    rank->sample_hz = 400;
    for (int i = 0; i < phase_count; i++) {
        PW_APPEND(rank->regions, struct pw_region, pw_intern_printf("region %d", i), -1);
        PW_APPEND(rank->phases, struct pw_phase, i, i, "", "", 1);
    }
    return rank;
}

static int64_t samples_in(const GArray *hits, int phase, int32_t address)
{
    int64_t samples = 0;
    PW_EACH (const struct pw_hit, hit, hits)
        if ((phase < 0 || hit->phase == phase) && (address < 0 || hit->address == address))
            samples += hit->samples;
    return samples;
}

TEST(tables_stay_bounded_and_keep_the_common_samples_exact)
{
    enum { SAMPLES = 120000, PHASES = 4 };
    static const struct pw_segment segment = {"/absent", "", 0, 0, 1 << 24};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    g_autoptr(pw_record) record = pw_record_create();
    struct pw_rank *rank = add_rank(record, PHASES);
    struct pw_profile *profile = pw_profile_create(rank);
    int32_t common = pw_profile_address(profile, &segment, 0);
    for (int i = 0; i < SAMPLES; i++) {
        int32_t stack[PW_MAX_STACK_DEPTH];
        int depth = i % 10 ? g_rand_int_range(random, 1, i % 7 ? 4 : PW_MAX_STACK_DEPTH + 1) : 3;
        for (int at = 0; at < depth; at++)
            stack[at] =
                i % 10 ? pw_profile_address(profile, &segment, g_rand_int_range(random, 9, 1 << 24))
                       : common + at;
        int32_t thread = pw_profile_thread(profile, i % 10 ? 2 + i / 100 : 1);
        pw_profile_add(profile, i % PHASES, thread, false, stack, (size_t)depth);
        assert_true(rank->stack_hits->len <= PW_MAX_STACK_HITS &&
                    rank->callers->len <= PW_MAX_CALLERS &&
                    rank->thread_hits->len <= PW_MAX_THREAD_HITS);
    }
    assert_true(pw_rank_samples_are_valid(rank));
    assert_int_equal(rank->threads->len, 1024);
    assert_int_equal(rank->lost_samples, 0);
    for (int phase = 0; phase < PHASES; phase++)
        assert_int_equal(samples_in(rank->stack_hits, phase, -1), SAMPLES / PHASES);
    assert_int_equal(samples_in(rank->stack_hits, -1, common), SAMPLES / 10);
    assert_int_equal(samples_in(rank->thread_hits, -1, common), SAMPLES / 10);
    PW_EACH (const struct pw_hit, hit, rank->stack_hits)
        if (hit->address == common)
            assert_int_equal(PW_ROW(struct pw_caller, rank->callers, hit->caller)->address,
                             common + 1);
    pw_profile_destroy(profile);
}

TEST(samples_that_find_no_room_are_counted_as_lost)
{
    enum { PHASES = 20000 };
    g_autoptr(pw_record) record = pw_record_create();
    struct pw_rank *rank = add_rank(record, PHASES);
    struct pw_profile *profile = pw_profile_create(rank);
    for (int phase = 0; phase < PHASES; phase++)
        pw_profile_add(profile, phase, -1, false, &(int32_t){PW_KERNEL_ADDRESS}, 1);
    assert_true(rank->lost_samples > 0);
    assert_int_equal(samples_in(rank->stack_hits, -1, -1) + rank->lost_samples, PHASES);
    pw_profile_destroy(profile);
}

/* Visit k ends at 10 k, and is in a barrier if k is odd. The clock's low 48 bits wrap on the way.
 */
TEST(a_history_gives_the_open_phase_until_it_runs_over)
{
    enum { VISITS = PW_HISTORY_LENGTH + 1001, TID = 7 };
    const int64_t origin_ns = (INT64_C(1) << 48) - 5 * (int64_t)VISITS;
    static struct pw_phase_index index; /* it lasts as long as a recorder does */
    g_autoptr(pw_record) record = pw_record_create();
    int fd = memfd_create("page", 0);
    assert_int_equal(ftruncate(fd, (off_t)pw_page_size(true)), 0);
    struct pw_page *page = mmap(NULL, pw_page_size(true), PROT_WRITE, MAP_SHARED, fd, 0);
    page->cell_count = 3;
    page->cells[1].owner = page->cells[2].owner = 1;
    page->history_count = 1;
    page->cells[2].call = PW_MPI_Barrier;
    struct pw_phase_history *history = page->histories;
    history->tid = TID;
    history->open_cell = 2;
    history->count = VISITS;
    for (int64_t k = 0; k < VISITS; k++)
        history->visits[k % PW_HISTORY_LENGTH] = pw_visit_entry(origin_ns + 10 * k, 1 + k % 2);
    pw_phase_index_init(&index, add_rank(record, 0), pw_numbering_create());
    struct pw_page_reader *view = pw_page_reader_create(fd, 1, &index);
    for (int64_t k = 2000; k <= VISITS; k++) {
        struct pw_open_phase own = pw_phase_at(view, TID, origin_ns + 10 * k - 3);
        struct pw_open_phase follower = pw_phase_at(view, TID + 1, origin_ns + 10 * k - 3);
        assert_true(own.row == (k % 2 ? 0 : PW_UNMARKED) && own.in_call == k % 2);
        assert_true(follower.row == own.row && !follower.in_call);
    }
    assert_int_equal(pw_phase_at(view, TID, origin_ns + 5000).row, PW_FORGOTTEN);
    pw_page_reader_destroy(view);
    munmap(page, pw_page_size(true));
    close(fd);
}

/* A made-up socket whose ranks each run a hot and a cool function by turns. */
enum { HOT, COOL, MOST_RANKS = 16, STEP_NS = 100000, METER_STEPS = 10, SAMPLE_STEPS = 25 };

struct plan {
    int ranks;
    double spell_seconds;
    double first_hot_share; /* of the first rank's time; the others have half */
    bool in_regions;        /* one function, which is hot in one region and cool in another */
};

struct runner {
    struct pw_rank *rank;
    struct pw_profile *profile;
    int kind;
    int64_t change_ns;
    double seconds[2], joules[2]; /* of the interval, and in all */
};

struct made_up {
    struct plan plan;
    GRand *random;
    struct pw_record *record;
    struct runner runners[MOST_RANKS];
    GArray *samples;
    double joules, shown_joules, read_joules;
};

static void advance(struct made_up *run, struct runner *runner, int64_t step)
{
    static const struct pw_segment segments[] = {{"[hot]", ""}, {"[cool]", ""}};
    static const double watts[] = {40, 15};
    int rank_index = runner->rank->rank_index;
    if (step * STEP_NS >= runner->change_ns) {
        double hot_share = rank_index == 0 ? run->plan.first_hot_share : 0.5;
        runner->kind = !runner->kind;
        runner->change_ns +=
            (int64_t)(2e9 * run->plan.spell_seconds * g_rand_double_range(run->random, 0.4, 1.6) *
                      (runner->kind == HOT ? hot_share : 1 - hot_share));
    }
    int phase = run->plan.in_regions ? runner->kind : 0;
    runner->seconds[phase] += STEP_NS * 1e-9;
    runner->joules[runner->kind] += watts[runner->kind] * STEP_NS * 1e-9;
    run->joules += watts[runner->kind] * STEP_NS * 1e-9;
    if ((step + rank_index) % SAMPLE_STEPS != 0)
        return;
    int32_t address = pw_profile_address(runner->profile, &segments[runner->kind - phase], 0);
    pw_profile_add(runner->profile, phase, -1, false, &address, 1);
    PW_APPEND(run->samples, struct pw_sample, step * STEP_NS + STEP_NS / 2, rank_index, phase,
              address, 0);
}

static void close_interval(struct made_up *run, int64_t start_ns, int64_t end_ns)
{
    double seconds = (double)(end_ns - start_ns) * 1e-9;
    g_autoptr(GArray) times = PW_ARRAY_OF(struct pw_time);
    for (struct runner *runner = run->runners; runner < run->runners + run->plan.ranks; runner++) {
        struct pw_rank *rank = runner->rank;
        for (int phase = 0; phase < 2; phase++) {
            PW_APPEND(times, struct pw_time, rank->rank_index, phase,
                      (float)runner->seconds[phase]);
            PW_ROW(struct pw_phase, rank->phases, phase)->seconds += runner->seconds[phase];
            runner->seconds[phase] = 0;
        }
        struct pw_row own = {start_ns, end_ns, (double[]){seconds, 0},
                             PW_ROW(struct pw_time, times, times->len - 2), 2};
        pw_timeline_add(pw_rank_timeline(rank, 0), &own, &pw_rank_timeline_limits);
        pw_reservoir_add(&rank->intervals, &own, &pw_rank_reservoir_limits);
        PW_APPEND(times, struct pw_time, rank->rank_index, PW_CPU_TIME, (float)seconds);
    }
    double uj =
        (run->shown_joules - run->read_joules) * 1e6 * g_rand_double_range(run->random, 0.99, 1.01);
    struct pw_row row = {start_ns,
                         end_ns,
                         (double[]){seconds * run->plan.ranks, 0, uj},
                         (void *)times->data,
                         times->len,
                         (void *)run->samples->data,
                         run->samples->len};
    struct pw_socket *socket = pw_record_socket(run->record, 0);
    pw_timeline_add(&socket->timeline, &row, &pw_socket_timeline_limits);
    pw_reservoir_add(&socket->intervals, &row, &pw_socket_reservoir_limits);
    run->read_joules = run->shown_joules;
    g_array_set_size(run->samples, 0);
}

/* truth gets the joules of each rank's hot and cool time. */
static struct pw_job *merge_made_up(struct plan plan, double truth[][2])
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(pw_record) record = pw_record_create();
    g_autoptr(GArray) samples = PW_ARRAY_OF(struct pw_sample);
    struct made_up run = {plan, random, record, .samples = samples};
    record->node.socket_count = 1;
    PW_APPEND(record->node.domains, struct pw_domain, "package-0", "package", "made up", 0,
              PW_SOCKET_EVENTS, true, (int64_t)METER_STEPS * STEP_NS);
    pw_record_socket(record, 0)->cpu_count = plan.ranks;
    for (int i = 0; i < plan.ranks; i++) {
        run.runners[i].rank = add_rank(record, 2);
        run.runners[i].profile = pw_profile_create(run.runners[i].rank);
    }
    for (int64_t step = 0, start = 0, end = 100; step < 100000; step++) {
        for (int i = 0; i < plan.ranks; i++)
            advance(&run, &run.runners[i], step);
        run.shown_joules = step % METER_STEPS ? run.shown_joules : run.joules;
        if (step + 1 < end)
            continue;
        close_interval(&run, start * STEP_NS, end * STEP_NS);
        start = end;
        end += g_rand_int_range(random, 50, 150);
    }
    for (int i = 0; i < plan.ranks; i++) {
        memcpy(truth[i], run.runners[i].joules, sizeof *truth);
        pw_profile_destroy(run.runners[i].profile);
    }
    g_autoptr(pw_symbols) symbols = pw_symbols_create(NULL, NULL);
    struct pw_aggregate *aggregate = pw_aggregate_create(PW_FITTED_MODEL);
    pw_aggregate_use_symbols(aggregate, symbols);
    pw_aggregate_add_node(aggregate, record);
    return pw_aggregate_finish(aggregate);
}

static void check_functions(struct plan plan, double tolerance)
{
    double truth[MOST_RANKS][2] = {{0}}, all = 0;
    g_autoptr(pw_job) job = merge_made_up(plan, truth);
    int checked = 0;
    PW_EACH (const struct pw_job_function, function, job->functions) {
        all += function->joules;
        if (*function->name != '[')
            continue;
        double joules = 0;
        for (int i = 0; i < plan.ranks; i++)
            joules += truth[i][strcmp(function->name, "[hot]") == 0 ? HOT : COOL];
        print_message(
            "# %2d ranks, spells of %4.1f ms: %-6s is off by %+5.1f%%, with a bar of %.1f%%\n",
            plan.ranks, plan.spell_seconds * 1e3, function->name,
            100 * (function->joules / joules - 1), 100 * function->joules_error / joules);
        assert_near(function->joules, joules, MIN(tolerance * joules, function->joules_error));
        checked++;
    }
    assert_int_equal(checked, 2);
    assert_near(all, job->rank_joules, 1e-9 * all);
}

TEST(functions_of_40_and_15_watts_are_each_within_5_percent)
{
    for (int ranks = 1; ranks <= MOST_RANKS; ranks *= 4) {
        check_functions((struct plan){ranks, 0.05, 0.5}, 0.05);
        check_functions((struct plan){ranks, 0.01, 0.5}, 0.05);
    }
}

TEST(functions_that_change_between_samples_have_bars_that_say_so)
{
    check_functions((struct plan){4, 0.005, 0.5}, 0.1);
    check_functions((struct plan){4, 0.002, 0.5}, 1);
}

TEST(a_rank_that_runs_more_of_the_hot_function_gets_more)
{
    double truth[MOST_RANKS][2];
    g_autoptr(pw_job) job = merge_made_up((struct plan){2, 0.02, 0.9}, truth);
    PW_EACH (const struct pw_job_rank, rank, job->ranks)
        assert_near(rank->joules, truth[rank->rank][HOT] + truth[rank->rank][COOL],
                    0.03 * rank->joules);
}

TEST(one_function_may_draw_differently_in_two_regions)
{
    double truth[MOST_RANKS][2];
    g_autoptr(pw_job) job = merge_made_up((struct plan){1, 0.05, 0.5, true}, truth);
    assert_int_equal(job->phases->len, 2);
    PW_EACH (const struct pw_job_phase, phase, job->phases)
        assert_near(phase->joules, truth[0][phase->region], 0.05 * phase->joules);
}

MAIN(CASE(symbols_become_the_names_that_were_written), CASE(long_names_are_cut_and_stay_distinct),
     CASE(an_address_is_in_whatever_was_last_mapped_there),
     CASE(tables_stay_bounded_and_keep_the_common_samples_exact),
     CASE(samples_that_find_no_room_are_counted_as_lost),
     CASE(a_history_gives_the_open_phase_until_it_runs_over),
     CASE(functions_of_40_and_15_watts_are_each_within_5_percent),
     CASE(functions_that_change_between_samples_have_bars_that_say_so),
     CASE(a_rank_that_runs_more_of_the_hot_function_gets_more),
     CASE(one_function_may_draw_differently_in_two_regions))
