/* columns.h - long lists, in a form that takes a fraction of the room of their JSON.
 *
 * A column is a list, or {same} if all its values are equal, or {bytes, base64}: the leading bytes
 * of each value as a big-endian double. unpacked() in web/base.js reads all three. */
#pragma once

#include <jansson.h>

/* Whole numbers stay exact. Others keep 4 digits with 3 bytes, 6 with 4, and 11 with 6. */
json_t *pw_number_column(const double *values, size_t count, int bytes);

/* {length, columns}, from a list of objects that all have the same keys. Takes over the list. */
json_t *pw_packed_rows(json_t *rows);
