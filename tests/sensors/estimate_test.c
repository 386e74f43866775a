/* What a node is taken to draw, from its processor's model or from a profile. */
#include "sensors/estimate/node_profile.h"
#include "tests/support/unit.h"

#include <glib.h>
#include <math.h>

#define MILAN "AMD EPYC 7763 64-Core Processor"
#define PROFILE \
    "cpu_model = x\ncpus = 256\nload = 0.5\npackage_idle_watts = 100\npackage_watts = 300\n"

static struct pw_hardware node_of(const char *model, const char *id, int sockets, int cores,
                                  int cpus)
{
    struct pw_hardware hardware = {.socket_count = sockets, .core_count = cores, .cpu_count = cpus};
    g_strlcpy(hardware.cpu_model, model, sizeof hardware.cpu_model);
    g_strlcpy(hardware.cpu_id, id, sizeof hardware.cpu_id);
    return hardware;
}

static double package_watts(struct pw_hardware hardware, double load, double mhz)
{
    struct pw_node_power power = pw_power_by_model(&hardware);
    return pw_watts_at(&power, PW_ESTIMATED_PACKAGE, load, mhz).watts;
}

#define assert_about(value, expected) assert_true(fabs((value) - (expected)) <= 1e-9 * (expected))

TEST(models_are_known_as_the_kernel_names_them)
{
    static const struct {
        const char *model, *id, *family;
        int cores, watts;
    } cases[] = {
        {MILAN, "", "Milan", 64, 280},
        {"AMD EPYC 7702P 64-Core Processor", "", "Rome", 64, 200},
        {"AMD EPYC 7H12 64-Core Processor", "", "Rome", 64, 280},
        {"AMD EPYC 9R14", "AuthenticAMD-25-17", "Genoa"},
        {"Intel(R) Xeon(R) Platinum 8360Y CPU @ 2.40GHz", "", "Ice Lake", 36, 250},
        {"Intel(R) Xeon(R) Platinum 8480+", "", "Sapphire Rapids", 56, 350},
        {"INTEL(R) XEON(R) PLATINUM 8592+", "", "Emerald Rapids", 64, 350},
        {"Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz", "GenuineIntel-6-85", "Skylake", 20, 150},
        {"Intel(R) Xeon(R) 6980P", "", "Granite Rapids", 128, 500},
        {"Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz", "", "Broadwell", 14, 120},
        {"Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "", "Sandy Bridge"},
        {"Intel(R) Xeon(R) Processor", "GenuineIntel-6-143", "Sapphire Rapids"},
        {"AMD EPYC", "AuthenticAMD-25-1", "Milan"},
        {"", "0x41-0xd0c", "Neoverse N1"},
        {"Intel(R) Core(TM) i7-8700 CPU", "GenuineIntel-6-158", "Intel"},
        {"AMD Ryzen 9 7953X", "AuthenticAMD-25-97", "AMD"},
        {"", "unknown", "server"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct pw_hardware hardware = node_of(cases[i].model, cases[i].id, 1, 1, 1);
        struct pw_cpu_rating rating = pw_rate_cpu(&hardware);
        assert_string_equal(rating.family->name, cases[i].family);
        assert_int_equal(rating.cores, cases[i].cores);
        assert_int_equal(rating.watts, cases[i].watts);
    }
}

TEST(a_listed_model_follows_its_familys_curve)
{
    struct pw_hardware node = node_of(MILAN, "", 2, 128, 256);
    assert_about(package_watts(node, 0, NAN), 560 * 0.12);
    assert_about(package_watts(node, 0.75, NAN), 560 * (0.41 + 0.68) / 2);
}

TEST(two_of_64_cores_draw_their_part_whatever_the_host_is_called)
{
    struct pw_hardware named = node_of(MILAN, "", 1, 2, 2),
                       hidden = node_of("AMD EPYC", "AuthenticAMD-25-1", 1, 2, 2);
    assert_about(package_watts(named, 1, NAN), 280 * 0.68 / 32);
    assert_about(package_watts(hidden, 1, NAN), 228 * 0.68 / 24);
    named.memory_bytes = INT64_C(512) << 30;
    struct pw_node_power power = pw_power_by_model(&named);
    assert_about(pw_watts_at(&power, PW_ESTIMATED_DRAM, 1, NAN).watts, 16 * 0.2);
}

TEST(an_unknown_model_goes_by_vendor_and_cores)
{
    struct pw_hardware node = node_of("Next", "GenuineIntel-19-1", 2, 288, 288);
    assert_about(package_watts(node, 1, NAN), 2 * 226 * 2 * 0.96);
}

TEST(a_second_thread_adds_little)
{
    struct pw_hardware node = node_of(MILAN, "", 1, 64, 128);
    struct pw_node_power power = pw_power_by_model(&node);
    assert_about(pw_load_of(&power, 0.5, NAN), 1 / 1.17);
    assert_about(pw_load_of(&power, 0.5, 0.5), 0.5);
    assert_about(pw_load_of(&power, 1, 0), 1);
}

TEST(a_slow_clock_saves_dynamic_power_and_a_fast_one_adds_none)
{
    struct pw_hardware node = node_of(MILAN, "", 1, 64, 64);
    node.base_mhz = 2400;
    assert_about(package_watts(node, 1, 1200), 280 * (0.12 + 0.56 * pow(0.5, 1.75)));
    assert_about(package_watts(node, 1, 3500), 280 * 0.68);
}

TEST(watts_per_cpu_count_every_busy_thread_and_nothing_else)
{
    struct pw_hardware node = node_of(MILAN, "", 2, 128, 256);
    node.memory_bytes = INT64_C(1) << 38;
    struct pw_node_power power = pw_choose_power(&node, 7, "a.profile", PROFILE);
    double load = pw_load_of(&power, 200.0 / 256, 0.6);
    assert_about(pw_watts_at(&power, PW_ESTIMATED_PACKAGE, load, 900).watts, 1400);
    assert_false(pw_has_curve(&power, PW_ESTIMATED_DRAM));
}

TEST(a_profile_is_a_line_whose_bar_widens_away_from_its_load)
{
    struct pw_hardware node = node_of(MILAN, "", 2, 128, 256);
    struct pw_node_power power = pw_choose_power(&node, 0, "a.profile", PROFILE);
    struct pw_estimated_watts full = pw_watts_at(&power, PW_ESTIMATED_PACKAGE, 1, NAN);
    assert_about(full.watts, 500);
    assert_about(full.error_watts, 200);
    assert_about(pw_watts_at(&power, PW_ESTIMATED_PACKAGE, 0.5, NAN).error_watts, 60);
}

TEST(any_node_draws_more_with_more_load_within_a_bar_of_less_than_all)
{
    static const char letters[] = "0123456789EPv -+";
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    for (int i = 0; i < 5000; i++) {
        char name[16] = "";
        g_strlcpy(name, i % 2 ? "Xeon " : "EPYC ", sizeof name);
        for (int at = 5; at < 14; at++)
            name[at] = letters[g_rand_int_range(random, 0, at < 9 && i % 5 ? 10 : 16)];
        int cores = g_rand_int_range(random, 1, 300);
        struct pw_hardware node = node_of(name, "unknown", 1 + i % 3, cores, cores * (1 + i % 4));
        node.is_virtual = i % 7 == 0;
        struct pw_node_power power = pw_power_by_model(&node);
        double before = 0;
        for (int tenths = 0; tenths <= 10; tenths++) {
            struct pw_estimated_watts drawn = pw_watts_at(
                &power, PW_ESTIMATED_PACKAGE, pw_load_of(&power, tenths / 10.0, NAN), NAN);
            assert_true(drawn.watts > before && drawn.error_watts > 0 &&
                        drawn.error_watts <= drawn.watts * (1 + 1e-9));
            before = drawn.watts;
        }
    }
}

MAIN(CASE(models_are_known_as_the_kernel_names_them),
     CASE(a_listed_model_follows_its_familys_curve),
     CASE(two_of_64_cores_draw_their_part_whatever_the_host_is_called),
     CASE(an_unknown_model_goes_by_vendor_and_cores), CASE(a_second_thread_adds_little),
     CASE(a_slow_clock_saves_dynamic_power_and_a_fast_one_adds_none),
     CASE(watts_per_cpu_count_every_busy_thread_and_nothing_else),
     CASE(a_profile_is_a_line_whose_bar_widens_away_from_its_load),
     CASE(any_node_draws_more_with_more_load_within_a_bar_of_less_than_all))
