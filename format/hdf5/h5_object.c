/* Moves fields, tables and matrices in and out of HDF5 groups. */
#include "format/hdf5/chunks.h"
#include "format/hdf5/row_layout.h"

#include <string.h>

/* Attributes. */

static bool write_attribute(hid_t owner, const char *name, hid_t type, hsize_t count,
                            const void *data)
{
    g_auto(pw_hid) space = count ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    g_auto(pw_hid) attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, data) >= 0;
}

static bool write_text_list(hid_t owner, const char *name, const GPtrArray *texts)
{
    size_t size = 1;
    for (guint i = 0; i < texts->len; i++)
        size = MAX(size, strlen(texts->pdata[i]) + 1);
    g_autofree char *packed = g_malloc0_n(texts->len, size);
    for (guint i = 0; i < texts->len; i++)
        g_strlcpy(packed + i * size, texts->pdata[i], size);
    return write_attribute(owner, name, pw_h5_text_type(size), texts->len, packed);
}

static bool write_field(hid_t group, const void *object, const struct pw_field *field)
{
    bool is_text = field->type == PW_TEXT;
    const void *data = is_text ? pw_field_text(object, field) : pw_field_at(object, field);
    hid_t type = is_text ? pw_h5_text_type(strlen(data) + 1) : pw_h5_number_type(field);
    return write_attribute(group, field->name, type, 0, data);
}

static bool read_text(hid_t attribute, const char **text)
{
    g_auto(pw_hid) stored = H5Aget_type(attribute);
    size_t size = H5Tget_size(stored);
    if (H5Tget_class(stored) != H5T_STRING || H5Tis_variable_str(stored) != 0 || size == 0 ||
        size > PW_H5_MAX_TEXT_BYTES)
        return false;
    g_autofree char *bytes = g_malloc0(size);
    if (H5Aread(attribute, stored, bytes) < 0)
        return false;
    *text = pw_intern_bounded(bytes, size); /* h5py leaves no room for a terminator */
    return true;
}

static bool read_field(hid_t group, void *object, const struct pw_field *field)
{
    g_auto(pw_hid) attribute = H5Aopen(group, field->name, H5P_DEFAULT);
    if (attribute < 0)
        return H5Aexists(group, field->name) == 0;
    g_auto(pw_hid) space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) != 1)
        return false;
    return field->type == PW_TEXT
               ? read_text(attribute, pw_field_at(object, field))
               : H5Aread(attribute, pw_h5_number_type(field), pw_field_at(object, field)) >= 0;
}

/* Datasets. */

static void pack_table(const struct pw_h5_rows *rows, size_t first, size_t count, char *packed)
{
    const struct pw_row_layout *layout = rows->context;
    pw_pack_rows(layout, (const char *)rows->data + first * layout->schema->size, count, packed);
}

static bool write_table(hid_t group, const char *name, const GArray *table,
                        const struct pw_schema *schema)
{
    if (table->len == 0)
        return true;
    const struct pw_row_layout *layout = pw_layout_for_rows(table, schema);
    struct pw_h5_rows rows = {layout->type, table->len, 0, pack_table, table->data, layout};
    g_auto(pw_hid) dataset = pw_h5_write_rows(group, name, &rows);
    g_autoptr(GPtrArray) units = g_ptr_array_new();
    PW_EACH_FIELD (field, schema)
        g_ptr_array_add(units, (void *)field->unit);
    return write_text_list(dataset, "units", units);
}

static bool read_table(hid_t group, const char *name, GArray *table, const struct pw_schema *schema)
{
    struct pw_h5_extent extent;
    bool needs_conversion;
    g_auto(pw_hid) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    g_auto(pw_hid) stored = H5Dget_type(dataset);
    const struct pw_row_layout *layout = pw_layout_in_file(stored, schema, &needs_conversion);
    if (!pw_h5_admit(dataset, stored, MAX(layout->row_size, schema->size), &extent) ||
        layout->row_size == 0)
        return false;
    g_autofree char *packed = g_malloc0_n(extent.count + 1, layout->row_size);
    if (!pw_h5_read_elements(dataset, &extent, layout->type, needs_conversion, packed))
        return false;
    pw_unpack_rows(layout, packed, g_array_set_size(table, (guint)extent.count));
    return true;
}

static herr_t add_name(G_GNUC_UNUSED hid_t group, const char *name,
                       G_GNUC_UNUSED const H5L_info_t *link, void *names)
{
    g_hash_table_add(names, g_strdup(name));
    return 0;
}

/* Most tables are empty and left out, so one listing is quicker than asking for each. */
static bool read_tables(hid_t group, void *object, const struct pw_schema *schema)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, add_name, names) < 0)
        return false;
    PW_EACH_FIELD (field, schema)
        if (field->type == PW_TABLE && g_hash_table_contains(names, field->name) &&
            !read_table(group, field->name, pw_field_table(object, field), field->rows))
            return false;
    return true;
}

bool pw_h5_write_object(hid_t group, const void *object, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema)
        if (field->type == PW_TABLE
                ? !write_table(group, field->name, pw_field_table(object, field), field->rows)
                : !write_field(group, object, field))
            return false;
    return true;
}

bool pw_h5_read_fields(hid_t group, void *object, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema)
        if (field->type != PW_TABLE && !read_field(group, object, field))
            return false;
    return group >= 0;
}

bool pw_h5_read_object(hid_t group, void *object, const struct pw_schema *schema)
{
    return read_tables(group, object, schema) && pw_h5_read_fields(group, object, schema);
}

static void pack_matrix(const struct pw_h5_rows *rows, size_t first, size_t count, char *packed)
{
    memcpy(packed, (const double *)rows->data + first * rows->width,
           count * rows->width * sizeof(double));
}

bool pw_h5_write_matrix(hid_t group, const char *name, const GArray *values,
                        const GPtrArray *columns, const GPtrArray *units)
{
    if (values->len == 0)
        return true;
    struct pw_h5_rows rows = {H5T_NATIVE_DOUBLE, values->len / columns->len, columns->len,
                              pack_matrix, values->data};
    g_auto(pw_hid) dataset = pw_h5_write_rows(group, name, &rows);
    return write_text_list(dataset, "columns", columns) && write_text_list(dataset, "units", units);
}

bool pw_h5_read_matrix(hid_t group, const char *name, GArray *values, int width)
{
    if (!pw_h5_has(group, name))
        return true;
    struct pw_h5_extent extent;
    g_auto(pw_hid) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    g_auto(pw_hid) stored = H5Dget_type(dataset);
    if (!pw_h5_admit(dataset, stored, sizeof(double), &extent) || extent.count == 0 || width < 1 ||
        extent.count % (size_t)width != 0)
        return false;
    g_array_set_size(values, (guint)extent.count);
    return pw_h5_read_elements(dataset, &extent, H5T_NATIVE_DOUBLE,
                               H5Tequal(stored, H5T_NATIVE_DOUBLE) <= 0, values->data);
}
