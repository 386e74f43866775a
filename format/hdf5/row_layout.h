/* row_layout.h - the HDF5 types of fields and rows, and rows as they are stored.
 *
 * Building a type costs more than reading a small table, so types are kept. Nobody closes them. */
#pragma once

#include "format/hdf5/h5.h"

enum { PW_H5_MAX_TEXT_BYTES = 1 << 16 };

hid_t pw_h5_text_type(size_t size);
hid_t pw_h5_number_type(const struct pw_field *field);

/* Of text that may fill its room with no terminator. */
const char *pw_intern_bounded(const char *text, size_t size);

/* A row as it is stored: the fields without padding, with text in place. */
struct pw_row_layout {
    const struct pw_schema *schema;
    size_t *sizes; /* 0 for a field that the file lacks */
    size_t row_size;
    hid_t type;
};

/* These last until the next call for that schema. */
const struct pw_row_layout *pw_layout_for_rows(const GArray *table, const struct pw_schema *schema);
const struct pw_row_layout *pw_layout_in_file(hid_t stored_type, const struct pw_schema *schema,
                                              bool *needs_conversion);

void pw_pack_rows(const struct pw_row_layout *layout, const char *rows, size_t count, char *packed);

/* Fills as many rows as the table has. */
void pw_unpack_rows(const struct pw_row_layout *layout, const char *packed, GArray *table);
