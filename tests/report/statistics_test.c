#include "analysis/compare/statistics.h"

#include "tests/support/unit.h"

TEST(three_repeats_give_students_interval)
{
    struct pw_figure mean = pw_mean_of((struct pw_figure[]){{9, NAN}, {10, NAN}, {11, NAN}}, 3);
    assert_near(mean.value, 10, 0);
    assert_near(mean.error, 4.3027 / sqrt(3), 1e-4);
}

TEST(one_run_keeps_its_own_bar_or_has_none)
{
    assert_near(pw_mean_of(&(struct pw_figure){7, 2}, 1).error, 2, 0);
    assert_true(isnan(pw_mean_of(&(struct pw_figure){7, NAN}, 1).error));
}

TEST(repeats_do_not_narrow_a_models_bar)
{
    assert_near(pw_mean_of((struct pw_figure[]){{10, 2}, {10, 4}}, 2).error, 3, 0);
}

/* Values of +1 and -1 in turn have a standard error of 1 / sqrt(count - 1). */
TEST(many_repeats_follow_the_tables_of_t)
{
    static const struct {
        size_t count;
        double t;
    } points[] = {{2, 12.706}, {8, 2.365}, {10, 2.262}, {20, 2.093}, {100, 1.984}};
    struct pw_figure figures[100];
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        figures[i] = (struct pw_figure){i % 2 ? 1 : -1, NAN};
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        assert_near(pw_mean_of(figures, points[i].count).error * sqrt((double)points[i].count - 1),
                    points[i].t, 1e-3);
}

TEST(picojoules_are_a_change_unless_they_are_the_residue_of_a_whole)
{
    struct pw_figure before = {4e-12, 0}, after = {3e-12, 0};
    assert_near(pw_change_between(before, after).percent, -25, 1e-9);
    assert_int_equal(pw_change_between(before, after).verdict, PW_BEYOND_BARS);
    assert_true(isnan(pw_change_of_part(before, after, 1000).percent));
    assert_int_equal(pw_change_of_part(before, after, 1000).verdict, PW_WITHIN_BARS);
}

TEST(errors_of_a_change_add_in_quadrature)
{
    struct pw_figure before = {100, 3};
    struct pw_change change = pw_change_between(before, (struct pw_figure){94, 4});
    assert_near(change.difference.error, 5, 1e-12);
    assert_near(change.percent, -6, 1e-12);
    assert_int_equal(change.verdict, PW_BEYOND_BARS);
    assert_int_equal(pw_change_between(before, (struct pw_figure){104, 4}).verdict, PW_WITHIN_BARS);
    assert_int_equal(pw_change_between(before, (struct pw_figure){1, NAN}).verdict, PW_NO_BARS);
    assert_true(isnan(pw_change_between((struct pw_figure){0, 0}, before).percent));
}

static struct pw_figure mean_of_noise(GRand *random, size_t count)
{
    struct pw_figure figures[16];
    for (size_t i = 0; i < count; i++) {
        figures[i] = (struct pw_figure){-6, NAN};
        for (int k = 0; k < 12; k++)
            figures[i].value += g_rand_double(random);
    }
    return pw_mean_of(figures, count);
}

TEST(intervals_cover_95_percent_and_like_settings_seldom_differ)
{
    enum { TRIALS = 4000 };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t count = 2; count <= 16; count += 3) {
        int covered = 0, differing = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            struct pw_figure a = mean_of_noise(random, count), b = mean_of_noise(random, count);
            covered += fabs(a.value) <= a.error;
            differing += pw_change_between(a, b).verdict == PW_BEYOND_BARS;
        }
        assert_near((double)covered / TRIALS, 0.95, 0.012);
        assert_true(differing < 0.055 * TRIALS);
    }
}

MAIN(CASE(three_repeats_give_students_interval), CASE(one_run_keeps_its_own_bar_or_has_none),
     CASE(repeats_do_not_narrow_a_models_bar), CASE(many_repeats_follow_the_tables_of_t),
     CASE(picojoules_are_a_change_unless_they_are_the_residue_of_a_whole),
     CASE(errors_of_a_change_add_in_quadrature),
     CASE(intervals_cover_95_percent_and_like_settings_seldom_differ))
