#include "common/text/csv_reader.h"

#include "common/rows.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define DIGITS "0123456789"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MOST_BYTES = 1 << 30, MOST_ROWS_ABOVE_HEADER = 100 };

/* A place in the text, and the row that ends there. */
struct cursor {
    const char *at;
    char separator;
    int line, next_line;
    GString *cells; /* each ends with a NUL */
    GArray *starts; /* of gsize */
};

/* What the rows of a column have shown. Each is looked for when it is first needed. */
struct column {
    bool knows_order, knows_decimal_mark;
    enum pw_date_order order;
    int decimal_mark; /* 0 if no row tells */
    double previous_seconds;
};

struct pw_csv_reader {
    char *text, *path;
    struct cursor cursor;
    const char *first_row;
    GString *header, *unit;
    guint width;
    struct column *columns;
};

static int read_stream(FILE *file, const char *path, GString *text, struct pw_error *error)
{
    char block[1 << 16];
    struct stat status;
    bool is_too_large = fstat(fileno(file), &status) == 0 && status.st_size > MOST_BYTES;
    for (size_t size; !is_too_large && (size = fread(block, 1, sizeof block, file)) > 0;) {
        if (memchr(block, '\0', size))
            return pw_fail(error, 0, "%s is not text in UTF-8; unpack it, or save it as CSV UTF-8",
                           path);
        is_too_large = g_string_append_len(text, block, (gssize)size)->len > MOST_BYTES;
    }
    if (is_too_large)
        return pw_fail(error, 0, "%s is larger than 1 GiB; export a shorter time", path);
    return ferror(file) ? pw_fail(error, errno, "cannot read %s", path) : 0;
}

char *pw_read_table_file(const char *path, struct pw_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        pw_fail(error, errno, "cannot read %s", path);
        return NULL;
    }
    GString *text = g_string_new(NULL);
    int result = read_stream(file, path, text, error);
    fclose(file);
    if (g_str_has_prefix(text->str, BYTE_ORDER_MARK))
        g_string_erase(text, 0, strlen(BYTE_ORDER_MARK));
    return g_string_free(text, result < 0);
}

static struct cursor cursor_at(const char *at, char separator)
{
    return (struct cursor){at, separator, 0, 1, g_string_new(NULL), PW_ARRAY_OF(gsize)};
}

static void clear_cursor(struct cursor *cursor)
{
    g_string_free(cursor->cells, TRUE);
    g_array_unref(cursor->starts);
}

static char *cell_at(const struct cursor *cursor, guint column)
{
    return column < cursor->starts->len
               ? cursor->cells->str + *PW_ROW(gsize, cursor->starts, column)
               : cursor->cells->str + cursor->cells->len;
}

/* The length of the white space, of any kind, at the start of a text. */
static size_t space_length(const char *text)
{
    if (*text == ' ' || *text == '\t')
        return 1;
    if ((guchar)*text < 0x80)
        return 0;
    gunichar letter = g_utf8_get_char_validated(text, -1);
    bool is_space = g_unichar_validate(letter) &&
                    (g_unichar_isspace(letter) || g_unichar_type(letter) == G_UNICODE_FORMAT);
    return is_space ? (size_t)(g_utf8_next_char(text) - text) : 0;
}

/* Any space becomes a plain one, and none is kept at the cell's start. */
static void take_letter(struct cursor *cursor, gsize start)
{
    size_t space = space_length(cursor->at);
    if (!space || cursor->cells->len > start)
        g_string_append_c(cursor->cells, space ? ' ' : *cursor->at);
    cursor->at += MAX(space, 1);
}

/* False if the quote is never closed. */
static bool take_quoted(struct cursor *cursor, gsize start)
{
    for (cursor->at++; *cursor->at; take_letter(cursor, start)) {
        cursor->next_line += *cursor->at == '\n';
        if (*cursor->at == '"' && *++cursor->at != '"')
            return true;
    }
    return false;
}

static bool ends_line(char letter)
{
    return letter == '\n' || letter == '\r' || letter == '\0';
}

static bool take_cell(struct cursor *cursor)
{
    GString *cells = cursor->cells;
    gsize start = cells->len;
    g_array_append_val(cursor->starts, start);
    cursor->at += strspn(cursor->at, " ");
    if (*cursor->at == '"' && !take_quoted(cursor, start))
        return false;
    while (!ends_line(*cursor->at) && *cursor->at != cursor->separator)
        take_letter(cursor, start);
    while (cells->len > start && cells->str[cells->len - 1] == ' ')
        g_string_truncate(cells, cells->len - 1);
    g_string_append_c(cells, '\0');
    return true;
}

/* Without the empty cells at its end. 0 at the end of the text, and -1 for an open quote. */
static int take_row(struct cursor *cursor)
{
    if (!*cursor->at)
        return 0;
    cursor->line = cursor->next_line++;
    g_string_truncate(cursor->cells, 0);
    g_array_set_size(cursor->starts, 0);
    if (*cursor->at == '#' && cursor->line > 1)
        cursor->at += strcspn(cursor->at, "\r\n");
    for (bool has_more = true; has_more; cursor->at += has_more) {
        if (!take_cell(cursor))
            return -1;
        has_more = *cursor->at == cursor->separator;
    }
    cursor->at += *cursor->at == '\r';
    cursor->at += *cursor->at == '\n';
    for (guint count; (count = cursor->starts->len) > 0 && !*cell_at(cursor, count - 1);) {
        g_string_truncate(cursor->cells, cursor->cells->len - 1);
        g_array_set_size(cursor->starts, count - 1);
    }
    return 1;
}

static bool find_header(struct cursor *cursor, pw_csv_header_test *is_header, void *context)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (int row = 0; row <= MOST_ROWS_ABOVE_HEADER && take_row(cursor) > 0; row++) {
        g_ptr_array_set_size(names, 0);
        for (guint i = 0; i < cursor->starts->len; i++)
            g_ptr_array_add(names, cell_at(cursor, i) + (i ? 0 : strspn(cell_at(cursor, 0), "# ")));
        g_ptr_array_add(names, NULL);
        if (names->len > 2 && is_header((char *const *)names->pdata, context))
            return true;
    }
    return false;
}

struct pw_csv_reader *pw_csv_create(char *text, const char *path, pw_csv_header_test *is_header,
                                    void *context, const char *expected, struct pw_error *error)
{
    for (const char *separator = "\t;,| "; *separator; separator++) {
        struct cursor cursor = cursor_at(text, *separator);
        if (find_header(&cursor, is_header, context)) {
            struct pw_csv_reader *csv = g_new(struct pw_csv_reader, 1);
            *csv = (struct pw_csv_reader){
                text,
                g_strdup(path),
                cursor,
                cursor.at,
                g_string_new_len(cursor.cells->str, (gssize)cursor.cells->len),
                g_string_new(NULL),
                cursor.starts->len,
                g_new0(struct column, cursor.starts->len)};
            return csv;
        }
        clear_cursor(&cursor);
    }
    if (text[strspn(text, " \r\n")])
        pw_fail(error, 0, "%s: no line names %s; line 1 is '%.*s'", path, expected,
                (int)MIN(strcspn(text, "\r\n"), 80), text);
    else
        pw_fail(error, 0, "%s is empty", path);
    g_free(text);
    return NULL;
}

struct pw_csv_reader *pw_csv_open(const char *path, pw_csv_header_test *is_header, void *context,
                                  const char *expected, struct pw_error *error)
{
    char *text = pw_read_table_file(path, error);
    return text ? pw_csv_create(text, path, is_header, context, expected, error) : NULL;
}

void pw_csv_destroy(struct pw_csv_reader *csv)
{
    if (!csv)
        return;
    clear_cursor(&csv->cursor);
    g_string_free(csv->header, TRUE);
    g_string_free(csv->unit, TRUE);
    g_free(csv->columns);
    g_free(csv->text);
    g_free(csv->path);
    g_free(csv);
}

int pw_csv_fail(const struct pw_csv_reader *csv, struct pw_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return pw_fail(error, 0, "%s, line %d: %s", csv->path, csv->cursor.line, text);
}

/* Database shells draw a rule below the header. */
static bool holds_data(const struct pw_csv_reader *csv, const struct cursor *cursor)
{
    const char *first = cell_at(cursor, 0);
    bool is_rule = strlen(first) > 2 && !first[strspn(first, "-+=")];
    return cursor->starts->len > 0 && !is_rule && !g_string_equal(cursor->cells, csv->header);
}

int pw_csv_next(struct pw_csv_reader *csv, struct pw_error *error)
{
    int result;
    while ((result = take_row(&csv->cursor)) > 0 && !holds_data(csv, &csv->cursor))
        continue;
    if (result < 0)
        return pw_csv_fail(csv, error, "a quote is never closed");
    if (result > 0 && csv->cursor.starts->len > csv->width)
        return pw_csv_fail(
            csv, error, "it has %u cells and the header %u; a value with '%c' in it needs quotes",
            csv->cursor.starts->len, csv->width, csv->cursor.separator);
    return result;
}

const char *pw_csv_cell(const struct pw_csv_reader *csv, int column)
{
    return cell_at(&csv->cursor, (guint)column);
}

int pw_csv_line(const struct pw_csv_reader *csv)
{
    return csv->cursor.line;
}

bool pw_csv_is_missing(const struct pw_csv_reader *csv, int column)
{
    static const char *const words[] = {"",    "-",    "--",   "nan", "na",  "n/a",      "#n/a",
                                        "n/e", "null", "none", "\\n", "nil", "undefined"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(pw_csv_cell(csv, column), words[i]) == 0)
            return true;
    return false;
}

/* The first answer other than 0 that a cell of the column gives. */
static int ask_column(const struct pw_csv_reader *csv, int column, int (*ask)(const char *cell))
{
    int answer = 0;
    struct cursor cursor = cursor_at(csv->first_row, csv->cursor.separator);
    while (!answer && take_row(&cursor) > 0)
        answer = holds_data(csv, &cursor) ? ask(cell_at(&cursor, (guint)column)) : 0;
    clear_cursor(&cursor);
    return answer;
}

/* From the first digit, or a mark before it, to the last. A space or an apostrophe is a part of the
 * number if three digits follow. */
static const char *find_digits(const char *text, size_t *length)
{
    const char *start = text + strcspn(text, DIGITS), *end = start;
    while (g_ascii_isdigit(*end) || (*end && strchr(".,", *end) && g_ascii_isdigit(end[1])) ||
           (*end && strchr(" '", *end) && strspn(end + 1, DIGITS) == 3))
        end++;
    start -= start > text && end > start && strchr(".,", start[-1]);
    *length = (size_t)(end - start);
    return start;
}

/* The decimal mark that a number proves; 0 for one such as 12, 1,234 or 1.234. */
static int decimal_mark_of(const char *text)
{
    size_t length;
    const char *start = find_digits(text, &length), *first = NULL, *last = NULL;
    for (const char *at = start; at < start + length; at++) {
        last = *at == '.' || *at == ',' ? at : last;
        first = first ? first : last;
    }
    if (!last)
        return 0;
    if (first != last)
        return *first != *last ? *last : '.' + ',' - *last;
    bool may_group =
        start + length - last == 4 && *start != '0' && last > start && last - start <= 3;
    return may_group ? 0 : *last;
}

/* A lone point is a decimal one, unless the column or the separator suggests otherwise. */
static int choose_decimal_mark(struct pw_csv_reader *csv, int column, const char *digits,
                               size_t length)
{
    struct column *known = &csv->columns[column];
    int own = decimal_mark_of(digits);
    bool has_comma = memchr(digits, ',', length);
    if (own || !(has_comma || memchr(digits, '.', length)))
        return own ? own : '.';
    if (!known->knows_decimal_mark)
        known->decimal_mark = ask_column(csv, column, decimal_mark_of);
    known->knows_decimal_mark = true;
    return known->decimal_mark || has_comma ? known->decimal_mark : '.';
}

/* False if a mark of thousands has not three digits after it, or follows the decimal one. */
static bool append_plain(GString *plain, const char *digits, size_t length, int decimal_mark)
{
    bool has_point = false;
    for (const char *at = digits; at < digits + length; at++) {
        if (g_ascii_isdigit(*at))
            g_string_append_c(plain, *at);
        else if (has_point || (*at != decimal_mark && strspn(at + 1, DIGITS) != 3))
            return false;
        else if ((has_point = *at == decimal_mark))
            g_string_append_c(plain, '.');
    }
    return length > 0;
}

int pw_csv_read_number(struct pw_csv_reader *csv, int column, double *value, const char **unit,
                       struct pw_error *error)
{
    size_t length;
    const char *cell = pw_csv_cell(csv, column), *digits = find_digits(cell, &length);
    int mark = choose_decimal_mark(csv, column, digits, length);
    char *rest;
    if (!mark)
        return pw_csv_fail(csv, error,
                           "the comma in '%.40s' could mean thousands or decimals; write a decimal "
                           "point, and no mark for thousands",
                           cell);
    g_autoptr(GString) plain = g_string_new(NULL);
    bool is_sound =
        append_plain(plain, digits, length, mark) && g_ascii_tolower(digits[length]) != 'x';
    *value = g_ascii_strtod(g_string_append(plain, digits + length)->str, &rest);
    GString *around = g_string_truncate(csv->unit, 0);
    for (const char *at = cell; at < digits; at++) {
        bool is_minus = *at == '-' || g_str_has_prefix(at, "\u2212") || *at == '(';
        *value *= is_minus ? -1 : 1;
        at += is_minus && (guchar)*at > 0x7f ? 2 : 0;
        if (!is_minus && !strchr("+' ", *at))
            g_string_append_c(around, *at);
    }
    g_string_append(around, rest + strspn(rest, " )"));
    if (!is_sound || !isfinite(*value) || strpbrk(around->str, DIGITS ":") ||
        (!unit && around->len))
        return pw_csv_fail(csv, error, "'%.40s' is not a number", cell);
    if (unit)
        *unit = around->str;
    return 0;
}

static int date_order_of(const char *cell)
{
    return (int)pw_date_order_of(cell);
}

int pw_csv_time_of(struct pw_csv_reader *csv, int column, const char *text, GTimeZone *zone,
                   double *unix_seconds, struct pw_error *error)
{
    struct pw_error cause;
    struct column *known = &csv->columns[column];
    struct pw_time_hints hints = {zone, known->order, known->previous_seconds};
    int result = pw_parse_time_with(text, &hints, unix_seconds, &cause);
    if (result < 0 && !known->knows_order) {
        known->knows_order = true;
        hints.order = known->order = (enum pw_date_order)ask_column(csv, column, date_order_of);
        result = pw_parse_time_with(text, &hints, unix_seconds, &cause);
    }
    if (result < 0)
        return pw_csv_fail(csv, error, "%s", cause.text);
    known->previous_seconds = *unix_seconds;
    return 0;
}

int pw_csv_time(struct pw_csv_reader *csv, int column, GTimeZone *zone, double *unix_seconds,
                double *end_seconds, struct pw_error *error)
{
    const char *cell = pw_csv_cell(csv, column), *dash = end_seconds ? strstr(cell, " - ") : NULL;
    if (end_seconds)
        *end_seconds = NAN;
    if (!dash)
        return pw_csv_time_of(csv, column, cell, zone, unix_seconds, error);
    g_autofree char *start = g_strndup(cell, (gsize)(dash - cell));
    if (pw_csv_time_of(csv, column, start, zone, unix_seconds, error) < 0)
        return -1;
    return pw_csv_time_of(csv, column, dash + strlen(" - "), zone, end_seconds, error);
}
