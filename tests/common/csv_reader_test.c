#include "common/text/csv_reader.h"
#include "common/text/host_list.h"
#include "tests/support/unit.h"

#define NOON 1772366400.0 /* 2026-03-01T12:00:00Z */

static struct pw_error error;

static bool starts_with_time(char *const *names, G_GNUC_UNUSED void *context)
{
    return strcmp(names[0], "time") == 0;
}

static struct pw_csv_reader *at_first_row(const char *text)
{
    struct pw_csv_reader *csv =
        pw_csv_create(g_strdup(text), "f", starts_with_time, NULL, "time", &error);
    assert_non_null(csv);
    assert_int_equal(pw_csv_next(csv, &error), 1);
    return csv;
}

/* NaN if it is refused. */
static double first_number(const char *rows)
{
    double value;
    const char *unit;
    g_autofree char *text = g_strconcat("time;value\n", rows, NULL);
    g_autoptr(pw_csv_reader) csv = at_first_row(text);
    return pw_csv_read_number(csv, 1, &value, &unit, &error) == 0 ? value : NAN;
}

static double time_of(const char *text, const char *zone_name)
{
    double seconds;
    g_autoptr(GTimeZone) zone = zone_name ? pw_time_zone(zone_name, NULL) : NULL;
    return pw_parse_time(text, zone, &seconds, &error) == 0 ? seconds : NAN;
}

TEST(the_header_decides_the_separator_and_lines_keep_their_numbers)
{
    const char *const texts[] = {
        "time,a\n\n# note\n1,x y\n", "sep=;\r\ntime;a;;\r\n;;;\r\n1; x y ;;",
        "Title, 2026\n\n\"time\"\t\"a\"\n1\t\"x y\"", "time|a\r----\rtime|a\r1|x\u00a0y"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(pw_csv_reader) csv = at_first_row(texts[i]);
        assert_string_equal(pw_csv_cell(csv, 1), "x y");
        assert_int_equal(pw_csv_line(csv), 4);
        assert_int_equal(pw_csv_next(csv, &error), 0);
    }
}

TEST(a_row_that_cannot_be_split_is_named)
{
    g_autoptr(pw_csv_reader) csv = at_first_row("time,a\n1,\"x\"\"\n,\"\n2,3,5\n3,\"4\n");
    assert_string_equal(pw_csv_cell(csv, 1), "x\"\n,");
    assert_int_equal(pw_csv_next(csv, &error), -1);
    assert_contains(error.text, "f, line 4: it has 3 cells");
    assert_int_equal(pw_csv_next(csv, &error), -1);
    assert_contains(error.text, "line 5: a quote");
}

TEST(a_number_is_read_as_its_column_has_it)
{
    const char *const same[] = {"1;1234.5",  "1;1234,5",       "1;1.234,5",  "1;1,234.5 W",
                                "1;1'234.5", "1;1\u202f234,5", "1;1.2345e3", "1;$ +1234.50"};
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        assert_near(first_number(same[i]), 1234.5, 0);
    assert_near(first_number("1;\u22120,250"), -0.25, 0);
    assert_near(first_number("1;1,234\n2;7,5"), 1.234, 0);
    assert_near(first_number("1;1,234\n2;7.5"), 1234, 0);
    assert_near(first_number("1;1.234\n2;7,5"), 1234, 0);
    assert_true(isnan(first_number("1;1,234\n2;7")));
    assert_contains(error.text, "line 2: the comma in '1,234'");
    const char *const wrong[] = {"1;high", "1;1.2.3", "1;12 5", "1;1e999", "1;10:30", "1;0x10"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
        assert_true(isnan(first_number(wrong[i])));
}

TEST(one_moment_has_many_spellings)
{
    const char *const same[] = {"1772366400",
                                "1772366400000",
                                "1772366400000000000",
                                "1772366400,0",
                                "2026-03-01T12:00:00Z",
                                "2026-03-01 13:00+01",
                                "20260301T070000-0500",
                                "2026/03/01 12:00:00.000 UTC",
                                "2026-03-01 13:00:00 +0100 CET",
                                "01.03.2026 13:00 CET",
                                "Mar 1, 2026 12:00 PM GMT",
                                "1-Mar-26 17:30 UTC+5:30"};
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        assert_near(time_of(same[i], NULL), NOON, 0);
    assert_near(time_of("2026-03-01T12:00:00.25", "UTC"), NOON + 0.25, 0);
    assert_near(time_of("2026-03-01", "-12:00"), NOON, 0);
    const char *const refused[] = {
        "2026-03-01T12:00",  "01/03/2026 12:00Z", "1.77237E+09",          "46082.5",
        "2026-02-30T00:00Z", "2026-03-01T25:00Z", "2026-03-01 12:00 CST", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_true(isnan(time_of(refused[i], NULL)));
    assert_null(pw_time_zone("Atlantis", &error));
}

TEST(any_moment_is_read_back_from_its_text)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    for (int i = 0; i < 2000; i++) {
        double seconds = floor(g_rand_double_range(random, 0, 9e9));
        assert_near(time_of(pw_time_text(seconds), NULL), seconds, 0);
    }
}

TEST(a_later_row_settles_the_order_of_day_and_month)
{
    double start, end;
    g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
    g_autoptr(pw_csv_reader) csv =
        at_first_row("time,a\n01/03/2026 12:00 - 01/03/2026 13:00,1\n13/03/2026 12:00,1");
    assert_int_equal(pw_csv_time(csv, 0, utc, &start, &end, &error), 0);
    assert_near(start, NOON, 0);
    assert_near(end, NOON + 3600, 0);
}

TEST(the_hour_that_autumn_repeats_goes_by_the_order_of_rows)
{
    double seconds, before = 0;
    g_autoptr(GTimeZone) zone = pw_time_zone("Europe/Berlin", NULL);
    if (!zone)
        skip();
    g_autoptr(pw_csv_reader) csv =
        at_first_row("time,a\n2026-10-25 02:00\n2026-10-25 02:30\n"
                     "2026-10-25 02:00\n2026-10-25 02:30\n2026-10-25 03:00");
    do {
        assert_int_equal(pw_csv_time(csv, 0, zone, &seconds, NULL, &error), 0);
        assert_near(seconds - (before ? before : seconds - 1800), 1800, 0);
        before = seconds;
    } while (pw_csv_next(csv, &error) > 0);
    assert_true(isnan(time_of("2026-03-29 02:30", "Europe/Berlin")));
}

TEST(any_text_is_read_or_refused)
{
    static const char letters[] = "01239,.;:-/ T\"\n#e\xc2\xa0";
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int i = 0; i < 3000; i++) {
        double value = 0;
        g_autoptr(GString) text = g_string_new("time;a\n0\n");
        for (int length = g_rand_int_range(random, 0, 40); length > 0; length--)
            g_string_append_c(text, letters[g_rand_int_range(random, 0, sizeof letters - 1)]);
        g_autoptr(pw_csv_reader) csv = at_first_row(text->str);
        while (pw_csv_next(csv, NULL) > 0) {
            assert_true(pw_csv_read_number(csv, 0, &value, NULL, NULL) < 0 || isfinite(value));
            assert_true(pw_csv_time(csv, 0, NULL, &value, NULL, NULL) < 0 || isfinite(value));
        }
    }
}

TEST(a_list_of_hosts_is_expanded_as_slurm_does)
{
    const char *list = "login,n[08-10,3],r[1-2]c[1-2]x";
    assert_int_equal(pw_place_in_host_list(list, "n09"), 2);
    assert_int_equal(pw_place_in_host_list(list, "n3"), 4);
    assert_int_equal(pw_place_in_host_list(list, "r2c1x"), 7);
    assert_int_equal(pw_place_in_host_list(list, "n9"), -1);
    assert_int_equal(pw_place_in_host_list("a,n[1-", "a"), -1);
    assert_int_equal(pw_place_in_host_list("a,n[2-1]", "a"), -1);
}

MAIN(CASE(the_header_decides_the_separator_and_lines_keep_their_numbers),
     CASE(a_row_that_cannot_be_split_is_named), CASE(a_number_is_read_as_its_column_has_it),
     CASE(one_moment_has_many_spellings), CASE(any_moment_is_read_back_from_its_text),
     CASE(a_later_row_settles_the_order_of_day_and_month),
     CASE(the_hour_that_autumn_repeats_goes_by_the_order_of_rows),
     CASE(any_text_is_read_or_refused), CASE(a_list_of_hosts_is_expanded_as_slurm_does))
