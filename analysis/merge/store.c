#include "analysis/merge/store.h"

#include "common/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct pw_file_stamp stamp_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return (struct pw_file_stamp){(int64_t)status.st_ino, status.st_size, pw_ns_of(status.st_mtim)};
}

struct pw_file_stamp pw_job_file_stamp(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    return stamp_of(path);
}

static bool has_stamp(const char *path, struct pw_file_stamp stamp)
{
    struct pw_file_stamp now = stamp_of(path);
    return memcmp(&now, &stamp, sizeof stamp) == 0;
}

static bool has_records(const char *path)
{
    g_autoptr(GArray) fragments = PW_ARRAY_OF(struct pw_fragment);
    return pw_archive_list(path, fragments, NULL) < 0 || fragments->len > 0;
}

static int replace(const char *path, const char *new_path, struct pw_file_stamp expected,
                   struct pw_error *error)
{
    if (!has_stamp(path, expected) && has_records(path))
        return pw_fail(error, 0, "another merge has written %s meanwhile", path);
    return rename(new_path, path) < 0 ? pw_fail(error, errno, "cannot write %s", path) : 0;
}

int pw_store(const char *dir, const struct pw_merged *merged, bool with_records,
             struct pw_error *error)
{
    g_autofree char *path = g_build_filename(dir, PW_JOB_FILE, NULL);
    g_autofree char *new_path = g_strdup_printf("%s.draft-%08x", path, g_random_int());
    PW_EACH (const struct pw_fragment, fragment, merged->left_out)
        if (pw_is_archived(fragment))
            return pw_fail(error, 0, "%s is kept as it is, since %s", path,
                           pw_fragment_loss(fragment));
    PW_EACH (const struct pw_fragment, fragment, merged->attributed.fragments)
        with_records |= pw_is_archived(fragment);
    if (pw_job_write(merged->job, new_path, error) == 0 &&
        (!with_records ||
         pw_archive_write(new_path, dir, merged->attributed.fragments, error) == 0) &&
        replace(path, new_path, merged->replaces, error) == 0)
        return 0;
    unlink(new_path);
    return -1;
}

static bool is_prunable(const struct pw_fragment *fragment)
{
    return fragment->used && !*fragment->problem && !pw_is_archived(fragment) &&
           !pw_is_spool(fragment);
}

static const char *fingerprint_after_pruning(const struct pw_merged *merged)
{
    g_autoptr(GHashTable) going = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) staying = PW_ARRAY_OF(struct pw_input);
    PW_EACH (const struct pw_fragment, fragment, merged->attributed.fragments)
        if (is_prunable(fragment))
            g_hash_table_add(going, (void *)fragment->file);
    PW_EACH (const struct pw_input, input, merged->inputs.files)
        if (!g_hash_table_contains(going, input->name))
            g_array_append_vals(staying, input, 1);
    return pw_fingerprint_of(staying);
}

static bool has_same_tables(const char *path, const struct pw_job *job)
{
    g_autoptr(pw_job) stored = pw_job_read(path, NULL);
    g_autoptr(GByteArray) expected = g_byte_array_new();
    g_autoptr(GByteArray) found = g_byte_array_new();
    if (!stored)
        return false;
    pw_pack_object(expected, job, &pw_job_schema);
    pw_pack_object(found, stored, &pw_job_schema);
    return expected->len == found->len && memcmp(expected->data, found->data, expected->len) == 0;
}

static bool has_same_records(const char *path, const struct pw_worker *worker,
                             const struct pw_merged_nodes *expected)
{
    g_autoptr(GArray) fragments = PW_ARRAY_OF(struct pw_fragment);
    if (pw_archive_list(path, fragments, NULL) < 0)
        return false;
    struct pw_merged_nodes found = pw_attribute_nodes(worker, fragments, NULL);
    bool is_same = found.node_count == expected->node_count && found.checksum == expected->checksum;
    PW_EACH (const struct pw_fragment, fragment, found.fragments)
        is_same &= fragment->used;
    g_array_unref(found.fragments);
    return is_same;
}

/* The new name of job.h5 must reach the disk before the rank files leave it. */
static int remove_files(const char *dir, const GArray *fragments, struct pw_pruned *pruned,
                        struct pw_error *error)
{
    if (pw_sync_folder(dir, NULL, error) < 0)
        return -1;
    int dir_fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC), result = 0;
    PW_EACH (const struct pw_fragment, fragment, fragments) {
        struct stat status;
        if (!is_prunable(fragment))
            continue;
        if (fstatat(dir_fd, fragment->file, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            unlinkat(dir_fd, fragment->file, 0) == 0) {
            pruned->file_count++;
            pruned->node_file_count += pw_is_node_file(fragment);
            pruned->bytes += status.st_size;
        } else if (errno != ENOENT) {
            result = pw_fail(error, errno, "cannot remove %s/%s", dir, fragment->file);
        }
    }
    close(dir_fd);
    return result;
}

int pw_store_and_prune(const struct pw_worker *worker, const struct pw_merged *merged,
                       struct pw_pruned *pruned, struct pw_error *error)
{
    g_autofree char *path = g_build_filename(worker->dir, PW_JOB_FILE, NULL);
    merged->job->inputs = fingerprint_after_pruning(merged);
    if (pw_store(worker->dir, merged, true, error) < 0)
        return -1;
    struct pw_file_stamp checked = stamp_of(path);
    if (!has_same_tables(path, merged->job) ||
        !has_same_records(path, worker, &merged->attributed) || !has_stamp(path, checked))
        return pw_fail(error, 0,
                       "nothing is removed, since %s does not give the same result as the rank "
                       "files; is the run still being recorded or merged?",
                       path);
    return remove_files(worker->dir, merged->attributed.fragments, pruned, error);
}
