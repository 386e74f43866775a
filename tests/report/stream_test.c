#include "analysis/report/json/stream.h"

#include "tests/support/unit.h"

/* Takes over the value. */
static void assert_written_as_by_jansson(json_t *value)
{
    json_t *whole = json_pack("{sO}", "value", value);
    char *expected =
        json_dumps(whole, JSON_INDENT(1) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    char *found;
    size_t size;
    struct pw_json_stream stream = {open_memstream(&found, &size)};
    pw_stream_value(&stream, "value", value);
    pw_stream_end(&stream);
    fclose(stream.out);
    assert_string_equal(g_strchomp(found), expected);
    free(found);
    free(expected);
    json_decref(whole);
}

TEST(texts_integers_and_nesting_come_out_as_from_jansson)
{
    assert_written_as_by_jansson(json_loads(
        "[{}, [], [[1]], {\"a\\\"\\u00e9\": {\"\": \"\"}}, \"\\\\ \\n\\u007f/\\ud83d\\ude00\", "
        "null,"
        " true, false, 0, -7, 9223372036854775807, -9223372036854775808, 0.0, -0.0, -1.5]",
        0, NULL));
}

TEST(numbers_of_every_size_come_out_as_from_jansson)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    json_t *list = json_array();
    for (int power = -12; power <= 17; power++) {
        double unit = pow(10, power);
        for (int step = -20; step <= 20; step++)
            json_array_append_new(list, json_real(unit * (1 + step * 1e-16 * abs(step))));
        for (int i = 0; i < 2000; i++) {
            double digits = floor(g_rand_double_range(random, 1e14, 1e15));
            json_array_append_new(list, json_real(unit * g_rand_double(random)));
            json_array_append_new(list, json_real(unit * (digits + 0.5) / 1e14)); /* near a tie */
            json_array_append_new(list, json_real(unit * i));
        }
    }
    for (int i = 1; i < 2000; i++) /* ties, among others */
        json_array_append_new(list, json_real(ldexp(1e6 + i, -i % 20)));
    assert_written_as_by_jansson(list);
}

TEST(a_list_ends_at_the_next_key_and_what_is_not_finite_is_null)
{
    struct pw_json_stream stream = {0};
    pw_stream_list(&stream, "list");
    pw_stream_open(&stream, NULL, '{');
    pw_stream_number(&stream, "number", NAN);
    pw_stream_close(&stream, '}');
    pw_stream_value(&stream, "absent", NULL);
    pw_stream_text(&stream, "text", NULL);
    json_t *found = pw_stream_take(&stream);
    json_t *expected = json_pack("{s[{sn}] sn}", "list", "number", "text");
    assert_true(json_equal(found, expected));
    json_decref(found);
    json_decref(expected);
}

MAIN(CASE(texts_integers_and_nesting_come_out_as_from_jansson),
     CASE(numbers_of_every_size_come_out_as_from_jansson),
     CASE(a_list_ends_at_the_next_key_and_what_is_not_finite_is_null))
