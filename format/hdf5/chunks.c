#include "format/hdf5/chunks.h"

#include <string.h>
#define ZLIB_CONST
#include <zlib.h>

enum { CHUNK_BYTES = 1 << 20, SMALL_CHUNK_BYTES = 1024, DEFLATE_LEVEL = 1 };
enum { SAMPLED_BYTES = 64, MOST_DISTINCT_BYTES = 40 };

/* A shuffled chunk has a plane with the first bytes of all its elements, then one with the second
 * bytes, and so on. */

static void shuffle(const char *restrict elements, size_t size, size_t count, char *restrict chunk)
{
    for (size_t byte = 0; byte < size; byte++, chunk += count) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            chunk[i] = elements[i * size + byte];
    }
}

static void unshuffle(const char *restrict chunk, size_t capacity, size_t size, size_t count,
                      char *restrict elements)
{
    for (size_t byte = 0; byte < size; byte++, chunk += capacity) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            elements[i * size + byte] = chunk[i];
    }
}

/* More than any deflate makes of so many bytes. */
static size_t most_deflated_bytes(size_t bytes)
{
    return bytes + bytes / 4 + 128;
}

/* As the low bytes of times and energies are. */
static bool is_noise(const unsigned char *plane, size_t count)
{
    bool seen[UCHAR_MAX + 1] = {false};
    int distinct = 0;
    for (size_t i = 0; i < SAMPLED_BYTES; i++) {
        unsigned char byte = plane[i * count / SAMPLED_BYTES];
        distinct += !seen[byte];
        seen[byte] = true;
    }
    return distinct > MOST_DISTINCT_BYTES;
}

/* Noise and small chunks would take most of the time, here and in every reader, and gain little.
 * They go into the stream as they are. Returns the size of the stream, or 0. */
static size_t deflate_planes(const char *chunk, size_t plane_count, size_t count, char *deflated)
{
    size_t bytes = plane_count * count;
    bool is_small = bytes <= SMALL_CHUNK_BYTES;
    z_stream stream = {.next_out = (Bytef *)deflated,
                       .avail_out = (uInt)most_deflated_bytes(bytes)};
    int status = deflateInit2(&stream, is_small ? Z_NO_COMPRESSION : DEFLATE_LEVEL, Z_DEFLATED,
                              MAX_WBITS, is_small ? 3 : 8, Z_DEFAULT_STRATEGY);
    size_t step = count < SAMPLED_BYTES || is_small ? bytes : count;
    for (size_t at = 0; status == Z_OK && at < bytes; at += step) {
        const Bytef *plane = (const Bytef *)chunk + at;
        if (step < bytes)
            deflateParams(&stream, is_noise(plane, count) ? Z_NO_COMPRESSION : DEFLATE_LEVEL,
                          Z_DEFAULT_STRATEGY);
        stream.next_in = plane;
        stream.avail_in = (uInt)step;
        status = deflate(&stream, at + step < bytes ? Z_NO_FLUSH : Z_FINISH);
    }
    deflateEnd(&stream);
    return status == Z_STREAM_END && stream.total_in == bytes ? stream.total_out : 0;
}

static bool inflate_exactly(const char *deflated, size_t deflated_bytes, char *chunk, size_t bytes)
{
    z_stream stream = {.next_in = (const Bytef *)deflated,
                       .avail_in = (uInt)deflated_bytes,
                       .next_out = (Bytef *)chunk,
                       .avail_out = (uInt)bytes};
    bool is_whole = inflateInit(&stream) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END &&
                    stream.avail_out == 0;
    inflateEnd(&stream);
    return is_whole;
}

static hid_t create_dataset(hid_t group, const char *name, const struct pw_h5_rows *rows,
                            size_t rows_in_a_chunk)
{
    static hid_t properties;
    if (!properties) {
        properties = H5Pcreate(H5P_DATASET_CREATE);
        H5Pset_obj_track_times(properties, false);
        H5Pset_shuffle(properties);
        H5Pset_deflate(properties, DEFLATE_LEVEL);
    }
    int rank = rows->width ? 2 : 1;
    g_auto(pw_hid) space = H5Screate_simple(rank, (hsize_t[]){rows->count, rows->width}, NULL);
    H5Pset_chunk(properties, rank, (hsize_t[]){rows_in_a_chunk, rows->width});
    return H5Dcreate2(group, name, rows->type, space, H5P_DEFAULT, properties, H5P_DEFAULT);
}

hid_t pw_h5_write_rows(hid_t group, const char *name, const struct pw_h5_rows *rows)
{
    size_t size = H5Tget_size(rows->type), row_size = size * MAX(rows->width, 1);
    if (size == 0)
        return H5I_INVALID_HID;
    size_t capacity = CLAMP(CHUNK_BYTES / row_size, 1, rows->count);
    size_t bytes = capacity * row_size;
    g_autofree char *packed = g_malloc(most_deflated_bytes(bytes)), *shuffled = g_malloc(bytes);
    hid_t dataset = create_dataset(group, name, rows, capacity);
    for (size_t first = 0; first < rows->count; first += capacity) {
        rows->pack(rows, first, MIN(capacity, rows->count - first), memset(packed, 0, bytes));
        shuffle(packed, size, bytes / size, shuffled);
        size_t stored = deflate_planes(shuffled, size, bytes / size, packed);
        if (stored == 0 ||
            H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, (hsize_t[]){first, 0}, stored, packed) < 0) {
            pw_h5_close(dataset);
            return H5I_INVALID_HID;
        }
    }
    return dataset;
}

static bool has_our_filters(hid_t properties, size_t stored_size)
{
    unsigned shuffled_size = 0;
    return H5Pget_nfilters(properties) == 2 &&
           H5Pget_filter2(properties, 0, NULL, &(size_t){1}, &shuffled_size, 0, NULL, NULL) ==
               H5Z_FILTER_SHUFFLE &&
           shuffled_size == stored_size &&
           H5Pget_filter2(properties, 1, NULL, NULL, NULL, 0, NULL, NULL) == H5Z_FILTER_DEFLATE;
}

bool pw_h5_admit(hid_t dataset, hid_t stored_type, size_t element_size, struct pw_h5_extent *extent)
{
    hsize_t shape[H5S_MAX_RANK] = {0}, chunk[H5S_MAX_RANK] = {0};
    g_auto(pw_hid) space = H5Dget_space(dataset);
    g_auto(pw_hid) properties = H5Dget_create_plist(dataset);
    H5D_layout_t layout = H5Pget_layout(properties);
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    bool is_chunked = layout == H5D_CHUNKED;
    if (count < 0 || layout == H5D_VIRTUAL || H5Pget_external_count(properties) != 0 ||
        (is_chunked && (H5Pget_chunk(properties, H5S_MAX_RANK, chunk) != rank || chunk[0] == 0)))
        return false;
    size_t stored_size = H5Tget_size(stored_type);
    *extent = (struct pw_h5_extent){(size_t)count, stored_size, shape[0], chunk[0],
                                    is_chunked && rank <= 2 && chunk[1] == shape[1] &&
                                        has_our_filters(properties, stored_size)};
    double chunk_count = 1; /* a whole chunk is unpacked, however little of it is used */
    for (int i = 0; is_chunked && i < rank; i++)
        chunk_count *= (double)chunk[i];
    return pw_h5_allow(dataset, (double)count * (double)stored_size,
                       MAX((double)count, chunk_count) * (double)MAX(element_size, stored_size));
}

/* 0 if it is missing. */
static hsize_t stored_bytes_at(hid_t dataset, size_t first_row)
{
    hsize_t at[H5S_MAX_RANK] = {first_row}, bytes = 0;
    return H5Dget_chunk_storage_size(dataset, at, &bytes) < 0 ? 0 : bytes;
}

/* False also for a chunk on which its writer has skipped a filter. */
static bool read_chunks(hid_t dataset, const struct pw_h5_extent *extent, char *elements)
{
    size_t width = extent->count / extent->row_count, capacity = extent->rows_in_a_chunk * width;
    size_t bytes = capacity * extent->stored_size;
    g_autofree char *shuffled = g_malloc(bytes);
    for (size_t first = 0; first < extent->row_count; first += extent->rows_in_a_chunk) {
        size_t stored_bytes = stored_bytes_at(dataset, first), done = first * width;
        if (stored_bytes == 0 || stored_bytes > most_deflated_bytes(bytes))
            return false;
        g_autofree char *stored = g_malloc(stored_bytes);
        uint32_t skipped_filters = 0;
        const hsize_t at[] = {first, 0};
#if H5_VERSION_GE(2, 0, 0)
        herr_t status = H5Dread_chunk2(dataset, H5P_DEFAULT, at, &skipped_filters, stored,
                                       &(size_t){stored_bytes});
#else
        herr_t status = H5Dread_chunk(dataset, H5P_DEFAULT, at, &skipped_filters, stored);
#endif
        if (status < 0 || skipped_filters ||
            !inflate_exactly(stored, stored_bytes, shuffled, bytes))
            return false;
        unshuffle(shuffled, capacity, extent->stored_size, MIN(capacity, extent->count - done),
                  elements + done * extent->stored_size);
    }
    return true;
}

/* HDF5 reads a chunk that it cannot find as zeros, and the index of chunks has no checksum. */
static bool has_all_chunks(hid_t dataset, const struct pw_h5_extent *extent)
{
    size_t step = extent->rows_in_a_chunk;
    for (size_t first = 0; step > 0 && first < extent->row_count; first += step)
        if (stored_bytes_at(dataset, first) == 0)
            return false;
    return true;
}

bool pw_h5_read_elements(hid_t dataset, const struct pw_h5_extent *extent, hid_t type,
                         bool needs_conversion, void *elements)
{
    if (extent->count == 0 ||
        (extent->has_our_filters && !needs_conversion && read_chunks(dataset, extent, elements)))
        return true;
    return has_all_chunks(dataset, extent) &&
           H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, elements) >= 0;
}
