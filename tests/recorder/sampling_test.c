/* The parts of a sample: lists of times, and a made-up socket's CPUs. */
#include "recorder/sockets/cpu_use.h"
#include "sensors/topology/idle.h"
#include "tests/support/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CPUS = 8, PHASES = 40 }; /* CPUs 2k and 2k + 1 share a core */

TEST(joining_gives_each_phase_its_sum_and_leaves_earlier_ranks_alone)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(14);
    struct pw_time_list list = {0};
    struct pw_time_slots slots = {0};
    for (int rank = 0; rank < 200; rank++) {
        float sums[PHASES] = {0};
        uint32_t first = list.count;
        for (int left = g_rand_int_range(random, 0, 60); left > 0; left--) {
            int phase = g_rand_int_range(random, 0, PHASES);
            float seconds = (float)g_rand_int_range(random, -2, 9);
            pw_time_list_add(&list, rank, phase, seconds);
            sums[phase] += seconds;
        }
        g_autoptr(GBytes) earlier = g_bytes_new(list.entries, first * sizeof *list.entries);
        pw_time_list_join(&list, first, &slots);
        g_autoptr(GBytes) later = g_bytes_new(list.entries, first * sizeof *list.entries);
        assert_true(g_bytes_equal(earlier, later));
        PW_EACH_TIME (time, &list, first) {
            assert_true(time->rank_index == rank && time->seconds > 0);
            assert_near(time->seconds, sums[time->phase], 0);
            sums[time->phase] = 0;
        }
        for (int phase = 0; phase < PHASES; phase++)
            assert_true(sums[phase] <= 0);
    }
    g_free(list.entries);
    g_free(slots.by_phase);
}

static struct pw_topology topology;
static struct pw_cpu_use *use;
static struct made_up_rank {
    struct pw_rank rank;
    struct pw_local_rank local;
    struct pw_rank_sampler sampler;
} ranks[CPUS];
static struct pw_rank_sampler *samplers[CPUS];
static struct pw_socket_ranks all;

static int set_up(G_GNUC_UNUSED void **state)
{
    setenv("HWLOC_SYNTHETIC", "pack:1 core:4 pu:2", 1);
    all = (struct pw_socket_ranks){samplers};
    return pw_topology_load(&topology, NULL);
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    g_clear_pointer(&use, pw_cpu_use_destroy);
    for (size_t i = 0; i < all.count; i++)
        hwloc_bitmap_free(ranks[i].local.placement.affinity);
    PW_EACH (struct pw_place, place, topology.places)
        hwloc_bitmap_free(place->cpus);
    g_array_unref(topology.places);
    hwloc_topology_destroy(topology.hwloc);
    return 0;
}

static void add_rank(const char *binding, double cpu_seconds)
{
    struct made_up_rank *own = &ranks[all.count];
    own->rank = (struct pw_rank){0};
    own->local =
        (struct pw_local_rank){.rank = &own->rank, .placement.affinity = hwloc_bitmap_alloc()};
    hwloc_bitmap_list_sscanf(own->local.placement.affinity, binding);
    own->sampler = (struct pw_rank_sampler){.local = &own->local,
                                            .cpu_ns = (int64_t)(cpu_seconds * 1e9),
                                            .window_times.count = 1,
                                            .window_seconds = 1,
                                            .window.values[PW_RANK_CPU_S] = cpu_seconds};
    samplers[all.count++] = &own->sampler;
}

static void write_stat(const char *path, const double *busy)
{
    FILE *file = fopen(path, "w");
    fputs("cpu  1 0 0 1 0 0 0 0\n", file);
    for (int cpu = 0; cpu < CPUS; cpu++) {
        long ticks = sysconf(_SC_CLK_TCK), used = busy ? lround(busy[cpu] * (double)ticks) : 0;
        fprintf(file, "cpu%d %ld 0 0 %ld 0 0 0 0\n", cpu, 1 + used, busy ? 1 + ticks - used : 1);
    }
    fclose(file);
}

/* For one second, each CPU is busy for that share of the time. */
static struct pw_cpu_totals run(const double busy[CPUS])
{
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    write_stat(path, NULL);
    pw_cpu_use_destroy(use);
    use = pw_cpu_use_create(&topology, 0, path);
    write_stat(path, busy);
    pw_cpu_use_read(use);
    unlink(path);
    struct pw_cpu_totals totals = pw_cpu_use_add_up(use, 1);
    pw_cpu_use_share_out(use, &all);
    return totals;
}

TEST(a_rank_has_a_sibling_only_while_its_cores_other_thread_is_busy)
{
    add_rank("0", 1);
    add_rank("1", 0.5);
    add_rank("2-3", 1); /* one thread with a core to itself */
    add_rank("4", 1);   /* beside another job */
    struct pw_cpu_totals totals = run((double[CPUS]){1, 0.5, 1, 0, 1, 1});
    assert_near(totals.busy_seconds, 4.5, 1e-9);
    assert_near(totals.sibling_seconds, 3, 1e-9);
    const double siblings[] = {0.5, 1, 0, 1}, held_seconds[] = {0, 0.5, 1, 0};
    for (int i = 0; i < 4; i++) {
        assert_near(ranks[i].rank.sibling_share, siblings[i], 1e-4);
        assert_near(ranks[i].sampler.window.values[PW_RANK_HELD_S], held_seconds[i], 1e-9);
        assert_near(ranks[i].rank.small_core_share, 0, 0);
    }
}

TEST(interrupts_count_as_what_they_have_interrupted)
{
    /* The last CPU's kernel has left them in its idle time too. */
    const double hz = (double)sysconf(_SC_CLK_TCK), idle_ticks[] = {100, 0, 75, 50};
    g_autofree char *path = NULL;
    close(g_file_open_tmp(NULL, &path, NULL));
    write_stat(path, NULL);
    struct pw_idle *idle = pw_idle_create(path, CPUS);
    FILE *file = fopen(path, "w");
    fputs("cpu\ncpu0 1 0 0 71 0 0 30 0\ncpu1 91 0 0 1 0 4 6 0\n"
          "cpu2 21 0 0 61 0 0 20 0\ncpu3 51 0 0 51 0 0 15 0\n",
          file);
    fclose(file);
    pw_idle_read(idle);
    unlink(path);
    for (int cpu = 0; cpu < 4; cpu++) {
        double seconds;
        assert_true(pw_idle_seconds(idle, cpu, 100 / hz, &seconds));
        assert_near(seconds * hz, idle_ticks[cpu], 1e-9);
    }
    pw_idle_destroy(idle);
}

TEST(ranks_that_are_bound_to_one_cpu_share_its_idle_time_and_unbound_ones_hold_none)
{
    add_rank("0", 0.1);
    add_rank("0", 0.1);
    add_rank("0-7", 1);
    run((double[CPUS]){0.2, 0, 1});
    assert_near(ranks[0].sampler.window.values[PW_RANK_HELD_S], 0.4, 1e-9);
    assert_near(ranks[1].sampler.window.values[PW_RANK_HELD_S], 0.4, 1e-9);
    assert_near(ranks[2].sampler.window.values[PW_RANK_HELD_S], 0, 0);
}

static const char *spare_after_adding(const char *binding)
{
    add_rank(binding, 1);
    run((double[CPUS]){0});
    return pw_cpu_list(pw_cpu_use_spare(use));
}

TEST(the_sampler_prefers_a_free_core_and_then_a_free_thread)
{
    assert_string_equal(spare_after_adding("0,2"), "4-7");
    assert_string_equal(spare_after_adding("4-6"), "1,3,7");
    assert_string_equal(spare_after_adding("1,3,7"), "0-7");
}

#if HWLOC_API_VERSION >= 0x00020400
static void add_kind(const char *cpus, char *megahertz)
{
    hwloc_bitmap_t set = hwloc_bitmap_alloc();
    hwloc_bitmap_list_sscanf(set, cpus);
    hwloc_cpukinds_register(topology.hwloc, set, -1, 1,
                            &(struct hwloc_info_s){(char[]){"FrequencyMaxMHz"}, megahertz}, 0);
    hwloc_bitmap_free(set);
}
#endif

TEST(slow_cores_are_small_and_those_beside_favoured_ones_are_not)
{
#if HWLOC_API_VERSION < 0x00020400
    skip();
#else
    add_kind("0-1", (char[]){"5200"});
    add_kind("2-3", (char[]){"5000"});
    add_kind("4-7", (char[]){"3900"});
    add_rank("2", 1);
    add_rank("4", 1);
    add_rank("0,6", 1);
    run((double[CPUS]){0.75, 0, 1, 0, 1, 0, 0.25});
    assert_near(ranks[0].rank.small_core_share, 0, 0);
    assert_near(ranks[1].rank.small_core_share, 1, 1e-9);
    assert_near(ranks[2].rank.small_core_share, 0.25, 1e-4);
#endif
}

#define ON_A_SOCKET(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

MAIN(CASE(joining_gives_each_phase_its_sum_and_leaves_earlier_ranks_alone),
     ON_A_SOCKET(a_rank_has_a_sibling_only_while_its_cores_other_thread_is_busy),
     CASE(interrupts_count_as_what_they_have_interrupted),
     ON_A_SOCKET(ranks_that_are_bound_to_one_cpu_share_its_idle_time_and_unbound_ones_hold_none),
     ON_A_SOCKET(the_sampler_prefers_a_free_core_and_then_a_free_thread),
     ON_A_SOCKET(slow_cores_are_small_and_those_beside_favoured_ones_are_not))
