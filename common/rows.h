/* rows.h - GLib arrays of structures, and the interned text that their rows hold. */
#pragma once

#include <glib.h>

#define PW_ARRAY_OF(type) g_array_new(FALSE, TRUE, sizeof(type))
#define PW_APPEND(array, type, ...) g_array_append_vals(array, &(type){__VA_ARGS__}, 1)
#define PW_ROW(type, array, index) (&g_array_index(array, type, index))

/* Grows the array to a count that someone else keeps, but not beyond limit. Returns its length. */
static inline guint pw_follow_count(GArray *array, guint count, guint limit)
{
    return MIN(count, limit) > array->len ? g_array_set_size(array, MIN(count, limit))->len
                                          : array->len;
}

/* Loops over the rows of a GArray, which must not grow meanwhile. */
#define PW_EACH(type, row, array)           \
    for (type *row = (void *)(array)->data; \
         row && row < (type *)(void *)(array)->data + (array)->len; row++)

/* Interned, and with bytes that are not UTF-8 replaced. */
static inline const char *pw_valid_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return g_intern_string(valid);
}

static inline G_GNUC_PRINTF(1, 2) const char *pw_intern_printf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}
