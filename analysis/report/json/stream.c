#include "analysis/report/json/stream.h"

enum { DIGITS = 15, BUFFER_BYTES = 1 << 16, MOST_NUMBER_BYTES = 32 };

/* Lengthens the text, and returns the new part. */
static char *extend(struct pw_json_stream *stream, size_t size)
{
    GString *text = stream->text;
    size_t length = text->len;
    if (length + size < text->allocated_len)
        text->len += size;
    else
        g_string_set_size(text, length + size);
    return text->str + length;
}

static void put(struct pw_json_stream *stream, const char *text, size_t size)
{
    memcpy(extend(stream, size), text, size);
}

/* jansson is slow, but knows every case. */
static void put_unusual(struct pw_json_stream *stream, json_t *value)
{
    char *text =
        json_dumps(value, JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(DIGITS));
    put(stream, text ? text : "null", strlen(text ? text : "null"));
    free(text);
    json_decref(value);
}

static void put_text(struct pw_json_stream *stream, const char *text)
{
    size_t size = 0;
    while (text[size] >= ' ' && text[size] <= '~' && text[size] != '"' && text[size] != '\\')
        size++;
    if (text[size]) {
        put_unusual(stream, pw_json_text(text));
        return;
    }
    char *at = extend(stream, size + 2);
    at[0] = at[size + 1] = '"';
    memcpy(at + 1, text, size);
}

/* Returns where they begin. */
static char *write_digits_before(char *end, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

static void put_integer(struct pw_json_stream *stream, int64_t value)
{
    char text[MOST_NUMBER_BYTES], *end = text + sizeof text;
    char *start = write_digits_before(end, value < 0 ? -(uint64_t)value : (uint64_t)value);
    if (value < 0)
        *--start = '-';
    put(stream, start, (size_t)(end - start));
}

/* Rounds a value to DIGITS digits, of which the first stands for 10^exponent. Returns 0 for what
 * only printf can be trusted with. */
static uint64_t round_to_digits(double value, int *exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22}; /* all are exact */
    size_t shift = 1;
    while (shift < G_N_ELEMENTS(powers) && value * powers[shift] < powers[DIGITS - 1])
        shift++;
    if (shift == G_N_ELEMENTS(powers))
        return 0;
    double scaled = value * powers[shift];
    if (scaled < powers[DIGITS - 1] + 1 || scaled > powers[DIGITS] - 1)
        return 0;
    uint64_t digits = (uint64_t)scaled;
    double rest = scaled - (double)digits + fma(value, powers[shift], -scaled);
    *exponent = DIGITS - 1 - (int)shift;
    return rest == 0.5 ? 0 : digits + (rest > 0.5);
}

/* As printf's %g, in a tenth of its time. */
static void put_real(struct pw_json_stream *stream, double value)
{
    int exponent = 0;
    uint64_t number = value > 0 ? round_to_digits(value, &exponent) : 0;
    if (number == 0) {
        if (value == 0 && !signbit(value))
            put(stream, "0.0", 3);
        else
            put_unusual(stream, json_real(value));
        return;
    }
    char text[MOST_NUMBER_BYTES], *end = text + sizeof text;
    char *start = write_digits_before(end, number);
    bool is_plain = exponent >= -4;
    for (int zeros = is_plain ? -exponent : 0; zeros > 0; zeros--)
        *--start = '0';
    char *point = start + 1 + MAX(exponent, 0);
    while (end > point + is_plain && end[-1] == '0')
        end--;
    put(stream, start, (size_t)(point - start));
    put(stream, ".", end > point);
    put(stream, point, (size_t)(end - point));
    if (!is_plain) {
        put(stream, "e", 1);
        put_integer(stream, exponent);
    }
}

static void flush(struct pw_json_stream *stream)
{
    fwrite(stream->text->str, 1, stream->text->len, stream->out);
    g_string_truncate(stream->text, 0);
}

static void start_line(struct pw_json_stream *stream)
{
    char *at = extend(stream, 1 + (size_t)stream->depth);
    *at = '\n';
    memset(at + 1, ' ', (size_t)stream->depth);
}

void pw_stream_close(struct pw_json_stream *stream, char bracket)
{
    stream->depth--;
    if (stream->has_member)
        start_line(stream);
    put(stream, &bracket, 1);
    stream->has_member = true;
}

static void end_list(struct pw_json_stream *stream)
{
    if (stream->is_in_list)
        pw_stream_close(stream, ']');
    stream->is_in_list = false;
}

static void start_member(struct pw_json_stream *stream, const char *key)
{
    if (!stream->text) {
        stream->text = g_string_new("{");
        stream->depth = 1;
    }
    if (stream->out && stream->text->len >= BUFFER_BYTES)
        flush(stream);
    if (key && stream->depth == 2)
        end_list(stream);
    if (stream->has_member)
        put(stream, ",", 1);
    stream->has_member = true;
    start_line(stream);
    if (key) {
        put_text(stream, key);
        put(stream, ": ", 2);
    }
}

void pw_stream_open(struct pw_json_stream *stream, const char *key, char bracket)
{
    start_member(stream, key);
    put(stream, &bracket, 1);
    stream->depth++;
    stream->has_member = false;
}

void pw_stream_text(struct pw_json_stream *stream, const char *key, const char *text)
{
    start_member(stream, key);
    if (text)
        put_text(stream, text);
    else
        put(stream, "null", 4);
}

void pw_stream_number(struct pw_json_stream *stream, const char *key, double value)
{
    start_member(stream, key);
    if (isfinite(value))
        put_real(stream, value);
    else
        put(stream, "null", 4);
}

void pw_stream_integer(struct pw_json_stream *stream, const char *key, int64_t value)
{
    start_member(stream, key);
    put_integer(stream, value);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void pw_stream_members(struct pw_json_stream *stream, json_t *object)
{
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        pw_stream_value(stream, json_object_iter_key(at), json_incref(json_object_iter_value(at)));
    json_decref(object);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void pw_stream_value(struct pw_json_stream *stream, const char *key, json_t *value)
{
    if (json_is_object(value)) {
        pw_stream_open(stream, key, '{');
        pw_stream_members(stream, json_incref(value));
        pw_stream_close(stream, '}');
    } else if (json_is_array(value)) {
        pw_stream_open(stream, key, '[');
        for (size_t i = 0; i < json_array_size(value); i++)
            pw_stream_value(stream, NULL, json_incref(json_array_get(value, i)));
        pw_stream_close(stream, ']');
    } else if (json_is_real(value)) {
        pw_stream_number(stream, key, json_real_value(value));
    } else if (json_is_integer(value)) {
        pw_stream_integer(stream, key, json_integer_value(value));
    } else if (json_is_boolean(value)) {
        const char *word = json_is_true(value) ? "true" : "false";
        start_member(stream, key);
        put(stream, word, strlen(word));
    } else if (value) {
        pw_stream_text(stream, key, json_string_value(value));
    }
    json_decref(value);
}

void pw_stream_list(struct pw_json_stream *stream, const char *key)
{
    pw_stream_open(stream, key, '[');
    stream->is_in_list = true;
}

void pw_stream_item(struct pw_json_stream *stream, json_t *value)
{
    pw_stream_value(stream, NULL, value);
}

void pw_stream_rows(struct pw_json_stream *stream, const char *key, const GArray *table,
                    pw_row_to_json *to_json)
{
    size_t row_size = g_array_get_element_size((GArray *)table);
    pw_stream_list(stream, key);
    for (guint i = 0; i < table->len; i++)
        pw_stream_item(stream, to_json(table->data + i * row_size));
}

void pw_stream_end(struct pw_json_stream *stream)
{
    end_list(stream);
    put(stream, "\n}\n", 3);
    flush(stream);
    g_string_free(stream->text, TRUE);
}

json_t *pw_stream_take(struct pw_json_stream *stream)
{
    end_list(stream);
    put(stream, "}", 1);
    json_t *object = json_loadb(stream->text->str, stream->text->len, 0, NULL);
    g_string_free(stream->text, TRUE);
    return object;
}
