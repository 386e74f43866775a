/* h5.h - objects as HDF5: fields become attributes of a group, and tables become datasets in it.
 *
 * Every dataset has a `units` attribute with an entry for each column. Functions that return bool
 * return false on any failure, and print nothing. */
#pragma once

#include "common/error.h"
#include "format/schema/schema.h"

#include <hdf5.h>
#include <stdbool.h>

/* g_auto(pw_hid) closes any kind of identifier. */
typedef hid_t pw_hid;
void pw_h5_close(hid_t id);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(pw_hid, pw_h5_close, H5I_INVALID_HID)

/* Builds the file in memory, writes it under a temporary name and renames it. So a full disk is an
 * ordinary error, and a file that exists is whole. format names the kind of file. */
int pw_h5_save(const char *path, const char *format, bool (*fill)(hid_t file, const void *context),
               const void *context, struct pw_error *error);

/* The two halves of that. Given the image of a file as base, it adds to a copy of it. NULL stands
 * for a failure, which storing it reports. */
GByteArray *pw_h5_build(const GByteArray *base, const char *format,
                        bool (*fill)(hid_t file, const void *context), const void *context);
int pw_h5_store(const GByteArray *image, const char *path, struct pw_error *error);

/* Adds to a file on disk, for what is too large for memory, and waits until it is stored. The disk
 * must have room for most_bytes. After a failure the file is of no use. */
int pw_h5_extend(const char *path, int64_t most_bytes,
                 bool (*fill)(hid_t file, const void *context), const void *context,
                 struct pw_error *error);

/* Read-only. Refuses other kinds of file and newer versions; the error does not name the file.
 * Tables are read from the file that was opened last, and only so much as is plausible for it. */
hid_t pw_h5_open(const char *path, const char *format, struct pw_error *error);

/* The same, but a small file is fetched in one read. That is quicker if most of it is needed. */
hid_t pw_h5_load(const char *path, const char *format, struct pw_error *error);

/* Fails with "it is damaged", and with the limit that the file broke if it did. */
int pw_h5_damaged(struct pw_error *error);

hid_t pw_h5_create_group(hid_t parent, const char *name);
bool pw_h5_has(hid_t group, const char *name);

/* Whether the file could hold a dataset of so many bytes, as stored and as read, and we would. */
bool pw_h5_allow(hid_t dataset, double stored_bytes, double bytes);

bool pw_h5_write_object(hid_t group, const void *object, const struct pw_schema *schema);

/* Fills an initialised object. What the file lacks stays as it is. */
bool pw_h5_read_object(hid_t group, void *object, const struct pw_schema *schema);
bool pw_h5_read_fields(hid_t group, void *object, const struct pw_schema *schema); /* no tables */

/* A matrix of doubles, with a name and a unit for each column. */
bool pw_h5_write_matrix(hid_t group, const char *name, const GArray *values,
                        const GPtrArray *columns, const GPtrArray *units);
bool pw_h5_read_matrix(hid_t group, const char *name, GArray *values, int width);
