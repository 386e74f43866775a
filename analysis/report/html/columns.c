#include "analysis/report/html/columns.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { BYTES_IN_ROWS = 6 };

static json_t *leading_bytes(const double *values, size_t count, int bytes)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    for (size_t i = 0; i < count; i++) {
        guint64 bits;
        double value = isfinite(values[i]) ? values[i] : NAN;
        memcpy(&bits, &value, sizeof bits);
        bits = GUINT64_TO_BE(bits + (G_GUINT64_CONSTANT(1) << (63 - 8 * bytes))); /* rounds */
        g_byte_array_append(packed, (const guint8 *)&bits, (guint)bytes);
    }
    g_autofree char *text = g_base64_encode(packed->data, packed->len);
    return json_pack("{si ss}", "bytes", bytes, "base64", text);
}

/* Takes over the list. */
static json_t *list_column(json_t *list)
{
    json_t *first = json_array_get(list, 0);
    for (size_t i = 1; i < json_array_size(list); i++)
        if (!json_equal(first, json_array_get(list, i)))
            return list;
    json_t *column = json_pack("{sO?}", "same", first);
    json_decref(list);
    return column;
}

json_t *pw_number_column(const double *values, size_t count, int bytes)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabs(values[i]) < 0x1p53 && values[i] == floor(values[i])))
            return leading_bytes(values, count, bytes);
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_integer((json_int_t)values[i]));
    return list_column(list);
}

static json_t *column_of(const json_t *rows, const char *key)
{
    size_t count = json_array_size(rows);
    g_autofree double *numbers = g_new(double, count + 1);
    json_t *list = json_array();
    bool has_reals = false;
    for (size_t i = 0; i < count; i++) {
        json_t *value = json_object_get(json_array_get(rows, i), key);
        json_array_append(list, value ? value : json_null());
        numbers[i] = json_is_number(value) ? json_number_value(value) : NAN;
        has_reals |= json_is_real(value);
    }
    json_t *column = list_column(list);
    if (!has_reals || !json_is_array(column))
        return column;
    json_decref(column);
    return pw_number_column(numbers, count, BYTES_IN_ROWS);
}

json_t *pw_packed_rows(json_t *rows)
{
    json_t *first = json_array_get(rows, 0), *columns = json_object();
    for (void *at = json_object_iter(first); at; at = json_object_iter_next(first, at))
        json_object_set_new(columns, json_object_iter_key(at),
                            column_of(rows, json_object_iter_key(at)));
    json_t *packed =
        json_pack("{sI so}", "length", (json_int_t)json_array_size(rows), "columns", columns);
    json_decref(rows);
    return packed;
}
