#include "format/hdf5/row_layout.h"

#include <string.h>

/* Text has a fixed length, which unlike HDF5's variable length is compressed and checksummed. */
static hid_t create_text_type(size_t size)
{
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, size);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static hid_t create_type(enum pw_type type, hsize_t count)
{
    if (type == PW_TEXT)
        return create_text_type(count);
    const hid_t numbers[] = {[PW_INT32] = H5T_NATIVE_INT32,
                             [PW_INT64] = H5T_NATIVE_INT64,
                             [PW_FLOAT] = H5T_NATIVE_FLOAT,
                             [PW_DOUBLE] = H5T_NATIVE_DOUBLE};
    return count > 1 ? H5Tarray_create2(numbers[type], 1, &count) : numbers[type];
}

static hid_t kept_type(enum pw_type type, size_t count)
{
    static GHashTable *types;
    if (!types)
        types = g_hash_table_new(NULL, NULL);
    void *key = GSIZE_TO_POINTER(count * PW_TABLE + type);
    hid_t *kept = g_hash_table_lookup(types, key);
    if (!kept) {
        kept = g_new(hid_t, 1);
        *kept = create_type(type, count);
        g_hash_table_insert(types, key, kept);
    }
    return *kept;
}

hid_t pw_h5_text_type(size_t size)
{
    return kept_type(PW_TEXT, size);
}

hid_t pw_h5_number_type(const struct pw_field *field)
{
    return kept_type(field->type, field->count);
}

const char *pw_intern_bounded(const char *text, size_t size)
{
    if (memchr(text, '\0', size))
        return g_intern_string(text);
    g_autofree char *terminated = g_strndup(text, size);
    return g_intern_string(terminated);
}

static struct pw_row_layout *latest_layout(const struct pw_schema *schema)
{
    static GHashTable *layouts;
    if (!layouts)
        layouts = g_hash_table_new(NULL, NULL);
    struct pw_row_layout *layout = g_hash_table_lookup(layouts, schema);
    if (!layout) {
        layout = g_new(struct pw_row_layout, 1);
        *layout =
            (struct pw_row_layout){schema, g_new0(size_t, schema->field_count), 0, H5I_INVALID_HID};
        g_hash_table_insert(layouts, (void *)schema, layout);
    }
    return layout;
}

static void set_sizes(struct pw_row_layout *layout, const size_t *sizes)
{
    const struct pw_schema *schema = layout->schema;
    if (memcmp(layout->sizes, sizes, schema->field_count * sizeof *sizes) == 0)
        return;
    layout->row_size = 0;
    for (size_t f = 0; f < schema->field_count; f++)
        layout->row_size += layout->sizes[f] = sizes[f];
    pw_h5_close(layout->type);
    layout->type = H5Tcreate(H5T_COMPOUND, layout->row_size);
    for (size_t f = 0, offset = 0; f < schema->field_count; offset += sizes[f++]) {
        const struct pw_field *field = &schema->fields[f];
        if (sizes[f] > 0)
            H5Tinsert(layout->type, field->name, offset,
                      field->type == PW_TEXT ? pw_h5_text_type(sizes[f])
                                             : pw_h5_number_type(field));
    }
}

const struct pw_row_layout *pw_layout_for_rows(const GArray *table, const struct pw_schema *schema)
{
    g_autofree size_t *sizes = g_new0(size_t, schema->field_count);
    for (size_t f = 0; f < schema->field_count; f++) {
        const struct pw_field *field = &schema->fields[f];
        sizes[f] = field->type == PW_TEXT ? 1 : pw_field_size(field);
        for (size_t i = 0; field->type == PW_TEXT && i < table->len; i++) {
            size_t size = strlen(pw_field_text(table->data + i * schema->size, field)) + 1;
            sizes[f] = MIN(MAX(sizes[f], size), PW_H5_MAX_TEXT_BYTES);
        }
    }
    struct pw_row_layout *layout = latest_layout(schema);
    set_sizes(layout, sizes);
    return layout;
}

static size_t size_in_file(hid_t stored_type, const struct pw_field *field)
{
    int index = H5Tget_member_index(stored_type, field->name);
    if (index < 0)
        return 0;
    if (field->type != PW_TEXT)
        return pw_field_size(field);
    g_auto(pw_hid) member = H5Tget_member_type(stored_type, (unsigned)index);
    return MIN(H5Tget_size(member), PW_H5_MAX_TEXT_BYTES);
}

const struct pw_row_layout *pw_layout_in_file(hid_t stored_type, const struct pw_schema *schema,
                                              bool *needs_conversion)
{
    struct pw_row_layout *layout = latest_layout(schema);
    *needs_conversion = false;
    if (layout->row_size > 0 && H5Tequal(stored_type, layout->type) > 0)
        return layout;
    g_autofree size_t *sizes = g_new0(size_t, schema->field_count);
    for (size_t f = 0; f < schema->field_count; f++)
        sizes[f] = size_in_file(stored_type, &schema->fields[f]);
    set_sizes(layout, sizes);
    *needs_conversion = H5Tequal(stored_type, layout->type) <= 0;
    return layout;
}

/* The usual sizes are spelt out, so that they are copied without a call. */
static void copy_column(char *to, size_t to_stride, const char *from, size_t from_stride,
                        size_t size, size_t count)
{
    const char *end = from + count * from_stride;
    for (; size == 4 && from != end; to += to_stride, from += from_stride)
        memcpy(to, from, 4);
    for (; size == 8 && from != end; to += to_stride, from += from_stride)
        memcpy(to, from, 8);
    for (; from != end; to += to_stride, from += from_stride)
        memcpy(to, from, size);
}

void pw_pack_rows(const struct pw_row_layout *layout, const char *rows, size_t count, char *packed)
{
    const struct pw_schema *schema = layout->schema;
    for (size_t f = 0; f < schema->field_count; packed += layout->sizes[f++]) {
        const struct pw_field *field = &schema->fields[f];
        if (field->type != PW_TEXT)
            copy_column(packed, layout->row_size, pw_field_at(rows, field), schema->size,
                        layout->sizes[f], count);
        for (size_t i = 0; field->type == PW_TEXT && i < count; i++)
            g_strlcpy(packed + i * layout->row_size, pw_field_text(rows + i * schema->size, field),
                      layout->sizes[f]);
    }
}

void pw_unpack_rows(const struct pw_row_layout *layout, const char *packed, GArray *table)
{
    const struct pw_schema *schema = layout->schema;
    for (size_t f = 0; table->len > 0 && f < schema->field_count; packed += layout->sizes[f++]) {
        const struct pw_field *field = &schema->fields[f];
        char *column = pw_field_at(table->data, field);
        if (field->type != PW_TEXT)
            copy_column(column, schema->size, packed, layout->row_size, layout->sizes[f],
                        table->len);
        for (size_t i = 0; field->type == PW_TEXT && i < table->len; i++)
            *(const char **)(column + i * schema->size) =
                pw_intern_bounded(packed + i * layout->row_size, layout->sizes[f]);
    }
}
