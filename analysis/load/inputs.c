#include "analysis/load/inputs.h"

#include "common/clock.h"
#include "common/hash.h"
#include "format/job/job.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WAIT_MS = 3000, RETRY_MS = 20, STALE_SPOOL_SECONDS = 45 };

static int by_rank(const void *left, const void *right)
{
    const struct pw_input *a = left, *b = right;
    int order = a->rank - b->rank;
    if (order == 0)
        order = pw_is_spool_name(b->name) - pw_is_spool_name(a->name);
    return order ? order : strcmp(a->name, b->name);
}

const char *pw_fingerprint_of(const GArray *files)
{
    uint64_t fingerprint = pw_job_schema.field_count;
    PW_EACH (const struct pw_input, file, files)
        fingerprint += pw_hash_number(pw_hash_text((uint64_t)file->size, file->name));
    return pw_intern_printf("%016" PRIx64, fingerprint);
}

int pw_inputs_list(const char *dir, struct pw_inputs *inputs, struct pw_error *error)
{
    *inputs = (struct pw_inputs){.files = PW_ARRAY_OF(struct pw_input)};
    DIR *listing = opendir(dir);
    if (!listing)
        return pw_fail(error, errno, "cannot open the run's folder %s", dir);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        struct stat status = {0};
        int rank = pw_rank_of_name(entry->d_name);
        bool is_spool = pw_is_spool_name(entry->d_name);
        if (rank < 0 && !is_spool && !pw_is_node_file_name(entry->d_name))
            continue;
        fstatat(dirfd(listing), entry->d_name, &status, 0);
        inputs->spool_count += is_spool;
        PW_APPEND(inputs->files, struct pw_input, g_intern_string(entry->d_name), rank,
                  status.st_size);
    }
    closedir(listing);
    g_array_sort(inputs->files, by_rank);
    inputs->fingerprint = pw_fingerprint_of(inputs->files);
    return 0;
}

void pw_inputs_clear(struct pw_inputs *inputs)
{
    g_clear_pointer(&inputs->files, g_array_unref);
}

/* A recorder on another host can only be judged by how fresh its spool is. */
static bool seems_alive(const char *path, pid_t *local_pid)
{
    struct stat status;
    if (stat(path, &status) < 0 || time(NULL) - status.st_mtime > STALE_SPOOL_SECONDS)
        return false;
    g_autoptr(pw_record) record = pw_spool_read(path, NULL);
    if (record && strcmp(record->node.host, g_get_host_name()) == 0)
        *local_pid = record->node.recorder_pid;
    return record || status.st_size == 0;
}

static bool has_gone(pid_t pid)
{
    return pid > 0 && kill(pid, 0) < 0 && errno == ESRCH;
}

/* It goes by names alone, since a large run has many files to ask about. */
void pw_wait_for_recorders(const char *dir)
{
    int64_t deadline_ns = pw_now_ns() + WAIT_MS * PW_NS_PER_MS;
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        pid_t pid = 0;
        g_autofree char *path = pw_is_spool_name(name) ? g_build_filename(dir, name, NULL) : NULL;
        if (!path || pw_now_ns() >= deadline_ns || !seems_alive(path, &pid))
            continue;
        while (access(path, F_OK) == 0 && !has_gone(pid) && pw_now_ns() < deadline_ns)
            pw_sleep_ms(RETRY_MS);
    }
}
