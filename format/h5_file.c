/* Opens and saves whole HDF5 files. */
#include "format/h5.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct stamp {
    const char *format;
    int32_t format_version;
};

#define PW_STRUCT struct stamp
static const struct pw_schema stamp_schema =
    PW_SCHEMA(PW_FIELD(format, ""), PW_FIELD(format_version, ""));
#undef PW_STRUCT

void pw_h5_close(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

hid_t pw_h5_create_group(hid_t parent, const char *name)
{
    return H5Gcreate2(parent, name, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
}

bool pw_h5_has(hid_t group, const char *name)
{
    return H5Lexists(group, name, H5P_DEFAULT) != 0; /* damage shows when it is opened */
}

static hid_t access_properties(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t properties = H5Pcreate(H5P_FILE_ACCESS);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 12, 0))
    H5Pset_file_locking(properties, false, true); /* Lustre, NFS and DVS often refuse flock */
#endif
    return properties;
}

/* The file's memory is ours, so that it outlasts the close. An image that H5Fget_file_image takes
 * from an open file has a wrong checksum in HDF5 1.10. */

static void *resize_image(void *old, size_t size, H5FD_file_image_op_t operation, void *image)
{
    (void)old;
    (void)operation;
    return g_byte_array_set_size(image, (guint)size)->data;
}

static herr_t keep_image(void *memory, H5FD_file_image_op_t operation, void *image)
{
    (void)memory;
    (void)operation;
    (void)image;
    return 0;
}

static void *share_image(void *image)
{
    return g_byte_array_ref(image);
}

static herr_t release_image(void *image)
{
    g_byte_array_unref(image);
    return 0;
}

/* The 1.8 format has a checksum on all metadata, and every HDF5 since 2008 reads it. */
static hid_t create_in_memory(GByteArray *image)
{
    H5FD_file_image_callbacks_t callbacks = {.image_realloc = resize_image,
                                             .image_free = keep_image,
                                             .udata_copy = share_image,
                                             .udata_free = release_image,
                                             .udata = image};
    g_auto(pw_hid) properties = access_properties();
    H5Pset_fapl_core(properties, 1 << 16, false);
    H5Pset_file_image_callbacks(properties, &callbacks);
    H5Pset_libver_bounds(properties, H5F_LIBVER_V18, H5F_LIBVER_V18);
    /* HDF5 first tries the name on disk, where this one cannot exist. */
    return H5Fcreate("/dev/null/image", H5F_ACC_TRUNC, H5P_DEFAULT, properties);
}

int pw_h5_save(const char *path, const char *format, bool (*fill)(hid_t file, const void *context),
               const void *context, struct pw_error *error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(GByteArray) image = g_byte_array_new();
    hid_t file = create_in_memory(image);
    bool filled =
        pw_h5_write_object(file, &(struct stamp){format, PW_FORMAT_VERSION}, &stamp_schema) &&
        fill(file, context) && H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0;
    ssize_t size = H5Fget_file_image(file, NULL, 0);
    if (H5Fclose(file) < 0 || !filled || size <= 0 || size > image->len)
        return pw_fail(error, 0, "cannot write %s: HDF5 failed", path);
    if (!g_file_set_contents(path, (const char *)image->data, size, &failure))
        return pw_fail(error, 0, "cannot write %s: %s", path, failure->message);
    return 0;
}

static int check_stamp(hid_t file, const char *format, struct pw_error *error)
{
    struct stamp stamp = {"", 0};
    if (file < 0 || !pw_h5_read_object(file, &stamp, &stamp_schema))
        return pw_fail(error, 0, "it is truncated, damaged or not HDF5");
    if (stamp.format_version > PW_FORMAT_VERSION)
        return pw_fail(error, 0, PW_NEWER_FORMAT, stamp.format_version);
    if (strcmp(stamp.format, format) != 0 || stamp.format_version < 1)
        return pw_fail(error, 0, "it is not a %s file", format);
    return 0;
}

hid_t pw_h5_open(const char *path, const char *format, struct pw_error *error)
{
    struct stat status;
    if (stat(path, &status) < 0 || access(path, R_OK) < 0)
        return pw_fail(error, errno, "it cannot be read");
    if (!S_ISREG(status.st_mode))
        return pw_fail(error, 0, "it is not a file");
    g_auto(pw_hid) properties = access_properties();
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, properties);
    if (check_stamp(file, format, error) == 0)
        return file;
    pw_h5_close(file);
    return H5I_INVALID_HID;
}
