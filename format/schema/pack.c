/* An object is a count of fields and then their values. A table is a count of rows and then the
 * rows as objects. The counts let a later version read what lacks its newer fields. */
#include "format/schema/pack.h"

#include <string.h>

static void pack_count(GByteArray *packed, size_t count)
{
    guint32 word = (guint32)count;
    g_byte_array_append(packed, (const guint8 *)&word, sizeof word);
}

/* Whether a row is numbers alone, which lie in memory just as they are packed. */
static bool is_plain(const struct pw_schema *schema)
{
    size_t size = 0;
    PW_EACH_FIELD (field, schema) {
        if (field->type == PW_TEXT || field->type == PW_TABLE || field->offset != size)
            return false;
        size += pw_field_size(field);
    }
    return size == schema->size && size % sizeof(guint32) == 0;
}

/* A full socket's samples are tens of thousands of such rows a second. They are so short that a
 * call of memcpy would cost more than the copying. */
static void pack_plain_rows(GByteArray *packed, const GArray *table, const struct pw_schema *rows)
{
    guint32 count = (guint32)rows->field_count;
    size_t at = packed->len, size = rows->size;
    g_byte_array_set_size(packed, (guint)(at + table->len * (sizeof count + size)));
    guint8 *to = packed->data + at;
    for (const char *from = table->data, *end = from + table->len * size; from < end;) {
        memcpy(to, &count, sizeof count);
        to += sizeof count;
        for (const char *row_end = from + size; from < row_end;
             from += sizeof count, to += sizeof count)
            memcpy(to, from, sizeof count);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void pack_table(GByteArray *packed, const GArray *table, const struct pw_schema *rows)
{
    pack_count(packed, table->len);
    if (table->len > 0 && is_plain(rows))
        pack_plain_rows(packed, table, rows);
    else
        for (size_t i = 0; i < table->len; i++)
            pw_pack_object(packed, table->data + i * rows->size, rows);
}

/* NOLINTNEXTLINE(misc-no-recursion): tables hold no tables */
void pw_pack_object(GByteArray *packed, const void *object, const struct pw_schema *schema)
{
    pack_count(packed, schema->field_count);
    PW_EACH_FIELD (field, schema) {
        if (field->type == PW_TEXT) {
            const char *text = pw_field_text(object, field);
            g_byte_array_append(packed, (const guint8 *)text, (guint)strlen(text) + 1);
        } else if (field->type == PW_TABLE) {
            pack_table(packed, pw_field_table(object, field), field->rows);
        } else {
            g_byte_array_append(packed, pw_field_at(object, field), (guint)pw_field_size(field));
        }
    }
}

static bool unpack_raw(struct pw_bytes *bytes, void *data, size_t size)
{
    if (size > bytes->size)
        return false;
    if (data)
        memcpy(data, bytes->data, size);
    bytes->data += size;
    bytes->size -= size;
    return true;
}

static bool unpack_text(struct pw_bytes *bytes, const char **text)
{
    const guint8 *end = memchr(bytes->data, '\0', bytes->size);
    if (end)
        *text = g_intern_string((const char *)bytes->data);
    return end && unpack_raw(bytes, NULL, (size_t)(end - bytes->data) + 1);
}

/* Stops at a row that is cut short or of another version. Returns how many it has taken. */
static guint32 unpack_plain_rows(struct pw_bytes *bytes, GArray *table,
                                 const struct pw_schema *rows, guint32 most)
{
    guint32 field_count = (guint32)rows->field_count, count = 0;
    size_t stride = sizeof field_count + rows->size, first = table->len;
    most = (guint32)MIN(most, bytes->size / stride);
    while (count < most &&
           memcmp(bytes->data + count * stride, &field_count, sizeof field_count) == 0)
        count++;
    g_array_set_size(table, table->len + count);
    for (size_t i = 0; i < count; i++)
        memcpy(table->data + (first + i) * rows->size,
               bytes->data + i * stride + sizeof field_count, rows->size);
    unpack_raw(bytes, NULL, count * stride);
    return count;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool unpack_table(struct pw_bytes *bytes, GArray *table, const struct pw_schema *rows)
{
    guint32 count;
    if (!unpack_raw(bytes, &count, sizeof count))
        return false;
    if (count > 0 && is_plain(rows))
        count -= unpack_plain_rows(bytes, table, rows, count);
    for (guint32 i = 0; i < count; i++) {
        g_array_set_size(table, table->len + 1);
        void *row = table->data + (table->len - 1) * rows->size;
        pw_object_init(row, rows);
        if (!pw_unpack_object(bytes, row, rows))
            return false;
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
bool pw_unpack_object(struct pw_bytes *bytes, void *object, const struct pw_schema *schema)
{
    guint32 count;
    bool valid = unpack_raw(bytes, &count, sizeof count) && count <= schema->field_count;
    for (guint32 i = 0; valid && i < count; i++) {
        const struct pw_field *field = &schema->fields[i];
        if (field->type == PW_TEXT)
            valid = unpack_text(bytes, pw_field_at(object, field));
        else if (field->type == PW_TABLE)
            valid = unpack_table(bytes, pw_field_table(object, field), field->rows);
        else
            valid = unpack_raw(bytes, pw_field_at(object, field), pw_field_size(field));
    }
    return valid;
}
