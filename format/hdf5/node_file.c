#include "format/hdf5/node_file.h"

#include "format/record/folder/run_folder.h"

static bool fill(hid_t file, const void *record)
{
    return pw_rank_groups_write(file, record);
}

int pw_node_file_write(const struct pw_record *record, const char *path, struct pw_error *error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return pw_fail(error, 0, "%s exists already", path);
    if (pw_h5_save(path, PW_NODE_FORMAT, fill, record, error) < 0)
        return -1;
    g_autofree char *dir = g_path_get_dirname(path);
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_ptr_array_add(paths, (void *)path);
    return pw_sync_folder(dir, paths, error);
}

int pw_node_file_label(const char *path, struct pw_rank_label *label, GArray *ranks,
                       struct pw_error *error)
{
    g_auto(pw_hid) file = pw_h5_open(path, PW_NODE_FORMAT, error);
    if (file < 0)
        return -1;
    if (!pw_node_label_read(file, label, ranks))
        return pw_h5_damaged(error);
    label->rank = PW_MAX_RANKS;
    PW_EACH (const int32_t, rank, ranks)
        label->rank = MIN(label->rank, *rank);
    return 0;
}

int pw_node_file_read(const char *path, struct pw_record **record, struct pw_error *error)
{
    struct pw_rank_label label;
    g_autoptr(GArray) ranks = PW_ARRAY_OF(int32_t);
    g_auto(pw_hid) file = pw_h5_load(path, PW_NODE_FORMAT, error);
    if (file < 0)
        return -1;
    if (!pw_node_label_read(file, &label, ranks) || !pw_rank_group_read(file, -1, record))
        return pw_h5_damaged(error);
    int damaged_count = 0, lowest_damaged = PW_MAX_RANKS;
    PW_EACH (const int32_t, rank, ranks) {
        if (!pw_rank_group_read(file, *rank, record)) {
            damaged_count++;
            lowest_damaged = MIN(lowest_damaged, *rank);
        }
    }
    if (damaged_count > 1)
        return pw_fail(error, 0, "the groups of rank %d and %d more are damaged", lowest_damaged,
                       damaged_count - 1);
    return damaged_count ? pw_fail(error, 0, "the group of rank %d is damaged", lowest_damaged) : 0;
}
