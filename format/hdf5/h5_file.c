/* Opens and saves whole HDF5 files. */
#include "format/hdf5/h5.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LOADED_BYTES = 64 << 20,
    MAX_DATASET_BYTES = 1 << 30,
    MAX_DEFLATE_RATIO = 1100,
    /* All datasets of a file together may unpack to the first plus the second times its size. */
    BASE_ALLOWANCE_BYTES = 16 << 20,
    ALLOWANCE_RATIO = 200,
    MOST_COMPACT_ENTRIES = 128,
    METADATA_CACHE_BYTES = 64 << 10,
    FREE_LIST_BYTES = 4 << 20,
    KEPT_HEAP_BYTES = 32 << 20,
};

/* Of the file that was opened last. */
static struct {
    double allowance_bytes;
    const char *excess;
} reading;

struct stamp {
    const char *format;
    int32_t format_version;
};

#define PW_STRUCT struct stamp
static const struct pw_schema stamp_schema =
    PW_SCHEMA(PW_FIELD("format", format, ""), PW_FIELD("format_version", format_version, ""));
#undef PW_STRUCT

void pw_h5_close(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

/* Past 8 attributes or links, HDF5 would move them from the group's header to a heap and a tree,
 * which are slower for a few dozen. */
hid_t pw_h5_create_group(hid_t parent, const char *name)
{
    static hid_t properties;
    if (!properties) {
        properties = H5Pcreate(H5P_GROUP_CREATE);
        H5Pset_obj_track_times(properties, false);
        H5Pset_attr_phase_change(properties, MOST_COMPACT_ENTRIES, 0);
        H5Pset_link_phase_change(properties, MOST_COMPACT_ENTRIES / 2, 0);
    }
    return H5Gcreate2(parent, name, H5P_DEFAULT, properties, H5P_DEFAULT);
}

bool pw_h5_has(hid_t group, const char *name)
{
    return H5Lexists(group, name, H5P_DEFAULT) != 0; /* damage shows when it is opened */
}

static void set_up_library(void)
{
    static bool is_set_up;
    if (is_set_up)
        return;
    is_set_up = true;
    H5dont_atexit(); /* HDF5 1.10 crashes there after a write has failed */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    /* A file must not lead us to other files, or to load code. */
    H5Lunregister(H5L_TYPE_EXTERNAL);
    H5PLset_loading_state(0);
    /* By default it gives back, and soon takes again, what one small file needs. */
    H5set_free_list_limits(FREE_LIST_BYTES, FREE_LIST_BYTES, FREE_LIST_BYTES, FREE_LIST_BYTES,
                           FREE_LIST_BYTES, FREE_LIST_BYTES);
#ifdef M_TRIM_THRESHOLD /* and so does glibc, for zlib's buffers */
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
    mallopt(M_MMAP_THRESHOLD, FREE_LIST_BYTES);
#endif
}

static hid_t access_properties(void)
{
    set_up_library();
    hid_t properties = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_cache(properties, 0, 0, 0, 0); /* no chunk is needed twice */
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 12, 0))
    H5Pset_file_locking(properties, false, true); /* Lustre, NFS and DVS often refuse flock */
#endif
    return properties;
}

/* Each group is visited once, so HDF5 would keep the headers of a node's ranks for nothing, at many
 * times their size in the file. */
static void keep_in_memory(hid_t properties)
{
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(properties, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    H5Pset_mdc_config(properties, &cache);
    H5Pset_fapl_core(properties, 1 << 16, false);
}

/* The file's memory is ours, so that it outlasts the close. An image that H5Fget_file_image takes
 * from an open file has a wrong checksum in HDF5 1.10. */

static void *resize_image(G_GNUC_UNUSED void *old, size_t size,
                          G_GNUC_UNUSED H5FD_file_image_op_t operation, void *image)
{
    return size > G_MAXINT ? NULL : g_byte_array_set_size(image, (guint)size)->data;
}

/* HDF5 would copy an image that it starts from, several times. It gets the same memory instead. */

static void *lend_image(G_GNUC_UNUSED size_t size, G_GNUC_UNUSED H5FD_file_image_op_t operation,
                        void *image)
{
    return ((GByteArray *)image)->data;
}

static void *skip_copy(void *to, G_GNUC_UNUSED const void *from, G_GNUC_UNUSED size_t size,
                       G_GNUC_UNUSED H5FD_file_image_op_t operation, G_GNUC_UNUSED void *image)
{
    return to;
}

static herr_t keep_image(G_GNUC_UNUSED void *memory, G_GNUC_UNUSED H5FD_file_image_op_t operation,
                         G_GNUC_UNUSED void *image)
{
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
static hid_t open_in_memory(GByteArray *image)
{
    static const char name[] = "/dev/null/image"; /* HDF5 tries it on disk, where it cannot exist */
    H5FD_file_image_callbacks_t callbacks = {.image_malloc = lend_image,
                                             .image_memcpy = skip_copy,
                                             .image_realloc = resize_image,
                                             .image_free = keep_image,
                                             .udata_copy = share_image,
                                             .udata_free = release_image,
                                             .udata = image};
    g_auto(pw_hid) properties = access_properties();
    keep_in_memory(properties);
    H5Pset_file_image_callbacks(properties, &callbacks);
    H5Pset_libver_bounds(properties, H5F_LIBVER_V18, H5F_LIBVER_V18);
    if (image->len > 0) {
        H5Pset_file_image(properties, image->data, image->len);
        return H5Fopen(name, H5F_ACC_RDWR, properties);
    }
    g_auto(pw_hid) creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_obj_track_times(creation, false); /* so that the same job gives the same bytes */
    return H5Fcreate(name, H5F_ACC_TRUNC, creation, properties);
}

GByteArray *pw_h5_build(const GByteArray *base, const char *format,
                        bool (*fill)(hid_t file, const void *context), const void *context)
{
    g_autoptr(GByteArray) image = g_byte_array_new();
    if (base)
        g_byte_array_append(image, base->data, base->len);
    hid_t file = open_in_memory(image);
    struct stamp stamp = {format, PW_FORMAT_VERSION};
    bool filled = file >= 0 && (base || pw_h5_write_object(file, &stamp, &stamp_schema)) &&
                  fill(file, context) && H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0;
    ssize_t size = H5Fget_file_image(file, NULL, 0);
    if (H5Fclose(file) < 0 || !filled || size <= 0 || size > image->len)
        return NULL;
    return g_byte_array_set_size(g_steal_pointer(&image), (guint)size);
}

int pw_h5_store(const GByteArray *image, const char *path, struct pw_error *error)
{
    g_autoptr(GError) failure = NULL;
    if (!image)
        return pw_fail(error, 0, "cannot write %s: HDF5 failed", path);
    if (!g_file_set_contents(path, (const char *)image->data, image->len, &failure))
        return pw_fail(error, 0, "cannot write %s: %s", path, failure->message);
    return 0;
}

int pw_h5_save(const char *path, const char *format, bool (*fill)(hid_t file, const void *context),
               const void *context, struct pw_error *error)
{
    g_autoptr(GByteArray) image = pw_h5_build(NULL, format, fill, context);
    return pw_h5_store(image, path, error);
}

static int wait_until_stored(const char *path)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    int errnum = fd < 0 || fsync(fd) < 0 ? errno : 0;
    return fd >= 0 && close(fd) < 0 ? errno : errnum;
}

/* HDF5 1.10 crashes if the disk fills up during a copy. It gives back the rest when it closes. */
static int reserve(const char *path, int64_t more_bytes)
{
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    int errnum =
        fd < 0 || fstat(fd, &status) < 0 ? errno : posix_fallocate(fd, status.st_size, more_bytes);
    return fd >= 0 && close(fd) < 0 ? errno : errnum;
}

int pw_h5_extend(const char *path, int64_t most_bytes,
                 bool (*fill)(hid_t file, const void *context), const void *context,
                 struct pw_error *error)
{
    int errnum = reserve(path, most_bytes);
    if (errnum)
        return pw_fail(error, errnum, "cannot add %.0f MB to %s", (double)most_bytes / 1e6, path);
    g_auto(pw_hid) properties = access_properties();
    H5Pset_libver_bounds(properties, H5F_LIBVER_V18, H5F_LIBVER_V18);
    hid_t file = H5Fopen(path, H5F_ACC_RDWR, properties);
    bool filled = file >= 0 && fill(file, context);
    if (H5Fclose(file) < 0 || !filled)
        return pw_fail(error, 0, "cannot write %s: HDF5 failed, or a file has gone", path);
    errnum = wait_until_stored(path);
    return errnum ? pw_fail(error, errnum, "cannot write %s", path) : 0;
}

static int check_stamp(hid_t file, const char *format, struct pw_error *error)
{
    struct stamp stamp = {"", 0};
    if (file < 0 || !pw_h5_read_fields(file, &stamp, &stamp_schema))
        return pw_fail(error, 0, "it is truncated, damaged or not HDF5");
    if (stamp.format_version > PW_FORMAT_VERSION)
        return pw_fail(error, 0, PW_NEWER_FORMAT, stamp.format_version);
    if (strcmp(stamp.format, format) != 0 || stamp.format_version < 1)
        return pw_fail(error, 0, "it is not a %s file", format);
    return 0;
}

static hid_t reading_properties(bool loads)
{
    static hid_t properties[2];
    if (!properties[loads]) {
        properties[loads] = access_properties();
        if (loads)
            keep_in_memory(properties[loads]);
    }
    return properties[loads];
}

static hid_t open_file(const char *path, const char *format, bool load, struct pw_error *error)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return pw_fail(error, errno, "it cannot be read");
    if (!S_ISREG(status.st_mode))
        return pw_fail(error, 0, "it is not a file");
    reading.allowance_bytes = BASE_ALLOWANCE_BYTES + ALLOWANCE_RATIO * (double)status.st_size;
    reading.excess = NULL;
    hid_t properties = reading_properties(load && status.st_size <= MAX_LOADED_BYTES);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, properties);
    if (file < 0 && access(path, R_OK) < 0)
        return pw_fail(error, errno, "it cannot be read");
    if (check_stamp(file, format, error) == 0)
        return file;
    pw_h5_close(file);
    return H5I_INVALID_HID;
}

hid_t pw_h5_open(const char *path, const char *format, struct pw_error *error)
{
    return open_file(path, format, false, error);
}

hid_t pw_h5_load(const char *path, const char *format, struct pw_error *error)
{
    return open_file(path, format, true, error);
}

int pw_h5_damaged(struct pw_error *error)
{
    return reading.excess ? pw_fail(error, 0, "it is damaged or too large: %s", reading.excess)
                          : pw_fail(error, 0, "it is damaged");
}

/* GLib ends the program when memory runs out. Reading takes the rows as stored and as used, and
 * the array of the latter grows to a power of two. */
static bool has_memory_for(double bytes)
{
    if (bytes < BASE_ALLOWANCE_BYTES)
        return true;
    g_autofree void *room = g_try_malloc((size_t)(3 * bytes));
    return room != NULL;
}

static const char *limit_broken(hid_t dataset, double stored_bytes, double bytes)
{
    if (bytes > MAX_DATASET_BYTES)
        return "the limit is 1 GiB";
    if (bytes > reading.allowance_bytes ||
        stored_bytes > (double)H5Dget_storage_size(dataset) * MAX_DEFLATE_RATIO)
        return "a file of this size cannot hold that";
    return has_memory_for(bytes) ? NULL : "there is not the memory for that";
}

bool pw_h5_allow(hid_t dataset, double stored_bytes, double bytes)
{
    const char *limit = limit_broken(dataset, stored_bytes, bytes);
    if (!limit) {
        reading.allowance_bytes -= bytes;
        return true;
    }
    char name[128] = "";
    H5Iget_name(dataset, name, sizeof name);
    reading.excess = pw_intern_printf("%s claims %.3g GB, and %s", name, bytes / 1e9, limit);
    return false;
}
