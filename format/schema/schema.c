#include "format/schema/schema.h"

#include <float.h>
#include <string.h>

const char *pw_field_text(const void *object, const struct pw_field *field)
{
    const char *text = *(const char **)pw_field_at(object, field);
    return text ? text : "";
}

GArray *pw_field_table(const void *object, const struct pw_field *field)
{
    return *(GArray **)pw_field_at(object, field);
}

size_t pw_field_size(const struct pw_field *field)
{
    return field->count * (field->type == PW_INT32 || field->type == PW_FLOAT ? 4 : 8);
}

void pw_object_init(void *object, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema) {
        void *at = pw_field_at(object, field);
        if (field->type == PW_TEXT)
            *(const char **)at = "";
        else if (field->type == PW_TABLE)
            *(GArray **)at = g_array_new(FALSE, TRUE, (guint)field->rows->size);
        else
            memset(at, 0, pw_field_size(field));
    }
}

void pw_object_clear(void *object, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema)
        if (field->type == PW_TABLE)
            g_clear_pointer((GArray **)pw_field_at(object, field), g_array_unref);
}

void pw_object_swap(void *a, void *b, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema) {
        char *in_a = pw_field_at(a, field), *in_b = pw_field_at(b, field);
        for (size_t i = 0; i < pw_field_size(field); i++) {
            char kept = in_a[i];
            in_a[i] = in_b[i];
            in_b[i] = kept;
        }
    }
}

/* A field at a time, since most tables are long and have few real ones. NaN fails the test too. */
static gboolean has_valid_numbers(const char *rows, size_t count, const struct pw_schema *schema)
{
    gboolean is_valid = TRUE;
    PW_EACH_FIELD (field, schema) {
        for (size_t k = 0; field->type == PW_FLOAT && k < field->count; k++)
            for (size_t i = 0; i < count; i++) {
                float value = ((const float *)pw_field_at(rows + i * schema->size, field))[k];
                is_valid &= value >= 0 && value <= FLT_MAX;
            }
        for (size_t k = 0; field->type == PW_DOUBLE && k < field->count; k++)
            for (size_t i = 0; i < count; i++) {
                double value = ((const double *)pw_field_at(rows + i * schema->size, field))[k];
                is_valid &= value >= 0 && value <= DBL_MAX;
            }
    }
    return is_valid;
}

gboolean pw_object_is_valid(const void *object, const struct pw_schema *schema)
{
    PW_EACH_FIELD (field, schema) {
        const GArray *table = field->type == PW_TABLE ? pw_field_table(object, field) : NULL;
        if (table && !has_valid_numbers(table->data, table->len, field->rows))
            return FALSE;
    }
    return has_valid_numbers(object, 1, schema);
}
