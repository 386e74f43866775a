/* chunks.h - the elements of a dataset, stored in chunks of whole rows, shuffled and deflated.
 *
 * That is an ordinary dataset to any reader. HDF5's own pipeline takes several times as long for
 * it, so whole chunks are passed to and from HDF5 as they are stored. */
#pragma once

#include "format/hdf5/h5.h"

/* A table, or a matrix of at least one row. */
struct pw_h5_rows {
    hid_t type; /* of an element */
    size_t count;
    size_t width; /* 0 for a table, whose rows are its elements */

    /* Fills zeroed memory with some of the rows. */
    void (*pack)(const struct pw_h5_rows *rows, size_t first, size_t count, char *packed);
    const void *data, *context;
};

/* Returns the new dataset. */
hid_t pw_h5_write_rows(hid_t group, const char *name, const struct pw_h5_rows *rows);

struct pw_h5_extent {
    size_t count, stored_size;         /* of the elements */
    size_t row_count, rows_in_a_chunk; /* the latter is 0 unless it is chunked */
    bool has_our_filters;              /* and chunks of whole rows */
};

/* For a dataset that is about to be read into elements of this size. False if it claims more than
 * the file could hold, or than we would. */
bool pw_h5_admit(hid_t dataset, hid_t stored_type, size_t element_size,
                 struct pw_h5_extent *extent);

/* False if a part of it is missing or damaged. */
bool pw_h5_read_elements(hid_t dataset, const struct pw_h5_extent *extent, hid_t type,
                         bool needs_conversion, void *elements);
