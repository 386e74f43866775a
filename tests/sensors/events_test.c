/* Hardware events, by their encodings for processors that need not be here, and by made-up counts.
 */
#include "config.h"

#include "analysis/figures/figures.h"
#include "sensors/counters/perf.h"
#include "tests/support/unit.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* libpfm4 chooses its processor once, so each choice is made in a process of its own. */
static struct pw_event_list choose_on(const char *processor, const char *text)
{
    if (!HAVE_LIBPFM)
        skip();
    struct pw_event_list *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t pid = fork();
    if (pid == 0) {
        g_setenv("LIBPFM_FORCE_PMU", processor, TRUE);
        _exit(pw_choose_events(text, shared, NULL));
    }
    int status;
    waitpid(pid, &status, 0);
    assert_int_equal(status, 0);
    struct pw_event_list list = *shared;
    munmap(shared, sizeof *shared);
    return list;
}

TEST(the_cache_preset_has_intels_load_events_in_pairs)
{
    const char *processors[] = {"skx", "icx", "spr"};
    const uint64_t codes[] = {0x01d1, 0x08d1, 0x02d1, 0x10d1, 0x04d1, 0x20d1};
    for (size_t p = 0; p < G_N_ELEMENTS(processors); p++) {
        struct pw_event_list list = choose_on(processors[p], "cache");
        assert_int_equal(list.count, 6);
        for (int i = 0; i < 6; i++) {
            assert_int_equal(list.events[i].attr.config & 0xffff, codes[i]);
            assert_int_equal(list.events[i].group, i / 2 * 2);
            assert_true(list.events[i].attr.exclude_kernel);
        }
        assert_string_equal(list.events[5].name, "l3-misses");
    }
}

TEST(the_cache_preset_has_amds_l2_events)
{
    struct pw_event_list list = choose_on("amd64_fam19h_zen4", "cache");
    assert_string_equal(list.events[2].name, "l2-hits");
    assert_int_equal(list.events[2].attr.config & 0xffff, 0xf064);
    assert_int_equal(list.events[3].attr.config & 0xffff, 0x0864);
}

/* Each is "NAME CODE FILTER WEIGHT", with the codes of the makers' manuals. */
static void assert_roofline_events(const char *processor, const char *expected)
{
    struct pw_event_list list = choose_on(processor, "roofline");
    g_autoptr(GString) text = g_string_new(NULL);
    assert_string_equal(list.events[0].name, "cycles");
    for (size_t i = 3; i < list.count; i++) {
        const struct pw_event_choice *event = &list.events[i];
        if (event->reason[0]) {
            g_string_append_printf(text, "no %s, ", event->name);
            continue;
        }
        g_string_append_printf(text, "%s %llx %llx %u, ", event->name,
                               (unsigned long long)event->attr.config & 0xff00ffff,
                               (unsigned long long)event->attr.config1, event->weight);
        assert_int_equal(event->group, i);
        assert_int_equal(event->attr.sample_period > 0, strcmp(event->name, "memory-stalls") != 0);
    }
    assert_string_equal(text->str, expected);
}

#ifdef __aarch64__
TEST(the_roofline_preset_has_each_processors_events)
{
#define ARM_FLOPS "flops-fixed 80c1 0 1, flops-scalable 80c0 0 %d, "
    int lengths = MAX(prctl(PR_SVE_GET_VL, 0, 0, 0, 0), 16) % 65536 / 16;
    const char *neoverse =
        pw_intern_printf(ARM_FLOPS "bytes-read 37 0 64, memory-stalls 4005 0 1, ", lengths);
    assert_roofline_events("arm_v1", neoverse);
    assert_roofline_events("arm_v2", neoverse);
    assert_roofline_events("arm_n2", neoverse);
    assert_roofline_events("arm_n1", "no flops, bytes-read 37 0 64, ");
    assert_roofline_events(
        "arm_a64fx",
        pw_intern_printf(ARM_FLOPS "bytes-read 17 0 256, memory-stalls 180 0 1, ", lengths));
}
#else
TEST(the_roofline_preset_has_each_processors_events)
{
#define UP_TO_4 "flops-1 3c7 0 1, flops-2 4c7 0 2, flops-4 18c7 0 4, "
#define UP_TO_16 UP_TO_4 "flops-8 60c7 0 8, flops-16 80c7 0 16, "
    const char *skylake = UP_TO_16 "bytes-read 1b7 3f940085b7 64, memory-stalls 60006a3 0 1, ";
    assert_roofline_events("bdw_ep", UP_TO_4 "flops-8 20c7 0 8, bytes-read 1b7 3fbc008fff 64, ");
    assert_roofline_events("skx", skylake);
    assert_roofline_events("clx", skylake);
    assert_roofline_events("icx", UP_TO_16 "bytes-read 1b7 73c000477 64, bytes-prefetched 1b7 "
                                           "94002380 64, memory-stalls 60006a3 0 1, ");
    assert_roofline_events("spr", UP_TO_16 "bytes-read 12a 73c004477 64, bytes-prefetched 12a "
                                           "94002380 64, memory-stalls 9000947 0 1, ");
    assert_roofline_events("amd64_fam17h_zen1", "flops ff03 0 1, no bytes, ");
    assert_roofline_events("amd64_fam17h_zen2",
                           "flops f03 0 1, bytes-read 4843 0 64, bytes-prefetched-l1 485a 0 64, "
                           "bytes-prefetched 1f72 0 64, ");
    assert_roofline_events("amd64_fam19h_zen3",
                           "flops f03 0 1, bytes-read 4844 0 64, bytes-prefetched 1f72 0 64, ");
    assert_roofline_events("amd64_fam19h_zen4",
                           "flops 1f03 0 1, bytes-read 4844 0 64, bytes-prefetched 1f72 0 64, ");
    assert_roofline_events("nhm", "no flops, bytes-read 412e 0 64, ");
}
#endif

TEST(a_count_is_multiplied_by_its_weight)
{
    struct perf_event_attr clock = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1};
    struct pw_event_list list = {{{"plain", clock}, {"weighed", clock, .weight = 64}}, 2};
    struct pw_perf perf;
    pw_perf_open_thread(&perf, &list, 0);
    if (perf.events[1].fd < 0)
        skip();
    do
        pw_perf_read(&perf);
    while (perf.events[0].count.total < 2e7);
    assert_near(perf.events[1].count.total / perf.events[0].count.total, 64, 16);
    pw_perf_close(&perf);
}

TEST(names_mix_with_presets_and_repeat_harmlessly)
{
    struct pw_event_list list = choose_on("skx", " default, Cycles  MEM_LOAD_RETIRED:L3_MISS,");
    assert_int_equal(list.count, 4);
    assert_int_equal(list.events[1].attr.config, PERF_COUNT_HW_INSTRUCTIONS);
    assert_int_equal(list.events[3].attr.config & 0xffff, 0x20d1);
}

TEST(a_multiplexed_count_is_scaled_interval_by_interval)
{
    struct pw_scaled_count count = {0};
    pw_scale_count(&count, 100, 1000, 500);
    pw_scale_count(&count, 400, 2000, 1500);
    assert_near(count.total, 200 + 300, 0);
    assert_false(count.behind);
}

TEST(an_interval_without_the_counter_is_missing_and_made_up_later)
{
    struct pw_scaled_count count = {0};
    pw_scale_count(&count, 0, 1000, 0);
    assert_true(count.behind);
    pw_scale_count(&count, 50, 2000, 1000);
    assert_near(count.total, 100, 0);
    pw_scale_count(&count, 50, 2000, 1000); /* the process slept */
    assert_false(count.behind);
}

TEST(ipc_and_hit_rates_follow_from_the_counts)
{
    const char *names[] = {"cycles",    "instructions", "l1-accesses",
                           "l1-misses", "l2-hits",      "l2-misses"};
    const double counts[] = {400, 1000, 200, 50, 45, 5};
    g_autoptr(pw_job) job = pw_job_create();
    for (int i = 0; i < 6; i++) {
        PW_APPEND(job->events, struct pw_event, .name = names[i]);
        PW_APPEND(job->counts, struct pw_job_count, i, counts[i]);
    }
    struct pw_job_phase phase = {.count_count = 6};
    assert_near(pw_instructions_per_cycle(job, &phase), 2.5, 0);
    assert_near(pw_cache_hit_rate(job, &phase, 1), 0.75, 1e-12);
    assert_near(pw_cache_hit_rate(job, &phase, 2), 0.9, 1e-12);
    assert_true(isnan(pw_cache_hit_rate(job, &phase, 3)));
}

MAIN(CASE(the_cache_preset_has_intels_load_events_in_pairs),
     CASE(the_cache_preset_has_amds_l2_events),
     CASE(the_roofline_preset_has_each_processors_events),
     CASE(a_count_is_multiplied_by_its_weight), CASE(names_mix_with_presets_and_repeat_harmlessly),
     CASE(a_multiplexed_count_is_scaled_interval_by_interval),
     CASE(an_interval_without_the_counter_is_missing_and_made_up_later),
     CASE(ipc_and_hit_rates_follow_from_the_counts))
