#include "format/record/folder/run_folder.h"

#include "common/clock.h"
#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SPOOL_SUFFIX ".spool"

enum { MAX_CANDIDATES = 10000, CLAIM_WAIT_MS = 2000, RETRY_MS = 5 };
enum { KEY_LENGTH = 17, RUN_ID_LENGTH = KEY_LENGTH + 8, SYNC_THREADS = 16 };

enum outcome { CLAIMED, OCCUPIED, FAILED };

char *pw_rank_path(const char *dir, int rank)
{
    return g_strdup_printf("%s/rank-%d.h5", dir, rank);
}

char *pw_node_file_path(const char *dir, const char *node)
{
    return g_strdup_printf("%s/node-%s.h5", dir, node);
}

char *pw_node_file_path_of_spool(const char *spool_path)
{
    size_t suffix_length = g_str_has_suffix(spool_path, SPOOL_SUFFIX) ? strlen(SPOOL_SUFFIX) : 0;
    return g_strdup_printf("%.*s.h5", (int)(strlen(spool_path) - suffix_length), spool_path);
}

int pw_rank_of_name(const char *name)
{
    guint64 rank;
    if (!g_str_has_prefix(name, "rank-") || !g_str_has_suffix(name, ".h5"))
        return -1;
    g_autofree char *digits = g_strndup(name + strlen("rank-"), strlen(name) - strlen("rank-.h5"));
    return g_ascii_string_to_unsigned(digits, 10, 0, PW_MAX_RANKS - 1, &rank, NULL) ? (int)rank
                                                                                    : -1;
}

bool pw_is_spool_name(const char *name)
{
    return g_str_has_prefix(name, "node-") && g_str_has_suffix(name, SPOOL_SUFFIX);
}

bool pw_is_node_file_name(const char *name)
{
    return g_str_has_prefix(name, "node-") && g_str_has_suffix(name, ".h5");
}

bool pw_is_data_name(const char *name)
{
    return pw_rank_of_name(name) >= 0 || pw_is_node_file_name(name) || pw_is_spool_name(name) ||
           strcmp(name, PW_JOB_FILE) == 0;
}

/* Some file systems cannot sync a folder, and say so with EINVAL. */
static void sync_path(void *path, void *first_errnum)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || (fsync(fd) < 0 && errno != EINVAL))
        g_atomic_int_compare_and_exchange((int *)first_errnum, 0, errno);
    if (fd >= 0)
        close(fd);
}

/* The job waits for this, and each file takes a trip to a disk or a server. So they go together. */
int pw_sync_folder(const char *dir, const GPtrArray *paths, struct pw_error *error)
{
    int errnum = 0;
    g_autoptr(GError) no_threads = NULL;
    int thread_count = paths ? (int)MIN(paths->len, SYNC_THREADS) : 0;
    GThreadPool *pool = g_thread_pool_new(sync_path, &errnum, thread_count, TRUE, &no_threads);
    for (guint i = 0; paths && i < paths->len; i++) {
        if (no_threads)
            sync_path(paths->pdata[i], &errnum);
        else
            g_thread_pool_push(pool, paths->pdata[i], NULL);
    }
    if (pool)
        g_thread_pool_free(pool, FALSE, TRUE);
    sync_path((void *)dir, &errnum);
    return errnum ? pw_fail(error, errnum, "cannot write %s to the disk", dir) : 0;
}

bool pw_is_same_launch(const char *run_id, const char *other_id)
{
    return strlen(run_id) == RUN_ID_LENGTH && run_id[KEY_LENGTH - 1] == '-' &&
           strncmp(run_id, other_id, KEY_LENGTH) == 0;
}

const char *pw_folder_run_id(const char *dir)
{
    char text[64];
    g_autofree char *path = g_build_filename(dir, PW_CLAIM_FILE, NULL);
    return pw_read_text(AT_FDCWD, path, text, sizeof text) > 0 ? g_intern_string(text) : NULL;
}

char *pw_read_run_file(const char *dir, const char *name, int64_t most_bytes)
{
    struct stat status;
    g_autofree char *path = g_build_filename(dir, name, NULL), *text = NULL;
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= most_bytes)
        text = g_malloc0((size_t)status.st_size + 1);
    bool is_whole = text && read(fd, text, (size_t)status.st_size) == status.st_size;
    close(fd);
    return is_whole ? g_steal_pointer(&text) : NULL;
}

static bool holds_results(const char *dir)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (pw_is_data_name(name))
            return true;
    return false;
}

/* Creating a file exclusively is atomic on every cluster file system. The random part tells apart
 * two runs whose launcher gave them the same id. Returns 0 or an errno. */
static int create_claim(const char *path, const char *key)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return errno;
    g_autofree char *line = g_strdup_printf("%s%08x\n", key, g_random_int());
    int errnum = pw_write_all(fd, line, strlen(line)) < 0 ? errno : 0;
    if (close(fd) < 0 && !errnum)
        errnum = errno;
    if (errnum)
        unlink(path);
    return errnum;
}

static enum outcome claim_for_launch(const struct pw_launch *launch, struct pw_claim *claim,
                                     struct pw_error *error)
{
    g_autofree char *path = g_build_filename(claim->dir, PW_CLAIM_FILE, NULL);
    g_autofree char *key = g_strdup_printf("%016" PRIx64 "-", launch->key);
    /* Results without a claim were copied here. A rival's claim comes before its results. */
    if (access(path, F_OK) < 0 && holds_results(claim->dir) && access(path, F_OK) < 0)
        return OCCUPIED;
    int errnum = g_mkdir_with_parents(claim->dir, 0777) < 0 ? errno : create_claim(path, key);
    if (errnum && errnum != EEXIST) {
        pw_fail(error, errnum, "cannot write to %s", claim->dir);
        return FAILED;
    }
    claim->first = errnum == 0;
    for (int ms = 0; !(claim->run_id = pw_folder_run_id(claim->dir)) && ms < CLAIM_WAIT_MS;
         ms += RETRY_MS)
        pw_sleep_ms(RETRY_MS);
    return claim->run_id && g_str_has_prefix(claim->run_id, key) ? CLAIMED : OCCUPIED;
}

static bool has_finished_in(const char *dir, const struct pw_launch *launch)
{
    g_autofree char *rank_path = pw_rank_path(dir, launch->rank);
    g_autofree char *node_path = pw_node_file_path(dir, launch->node);
    return access(rank_path, F_OK) == 0 || access(node_path, F_OK) == 0;
}

/* One launch can run pwrwrap twice. Then this rank's file, or this node's file or spool, is there.
 */
static enum outcome claim_for_node(const struct pw_launch *launch, struct pw_claim *claim,
                                   struct pw_error *error)
{
    g_autofree char *path = g_strdup_printf("%s/node-%s" SPOOL_SUFFIX, claim->dir, launch->node);
    if (has_finished_in(claim->dir, launch))
        return OCCUPIED;
    claim->spool = pw_spool_create(path, error);
    if (!claim->spool)
        return errno == EEXIST ? OCCUPIED : FAILED;
    if (has_finished_in(claim->dir, launch)) { /* just now, from an earlier spool */
        g_clear_pointer(&claim->spool, pw_spool_destroy);
        unlink(path);
        return OCCUPIED;
    }
    claim->spool_path = g_steal_pointer(&path);
    return CLAIMED;
}

static char *candidate(const char *wanted, const char *id, int index)
{
    int length = (int)strlen(wanted);
    while (length > 1 && wanted[length - 1] == '/')
        length--;
    if (length == 0)
        return g_strdup_printf(index ? "pwrwrap-%s.%d" : "pwrwrap-%s", id, index + 1);
    if (index == 0)
        return g_strndup(wanted, (size_t)length);
    g_autofree char *last = g_path_get_basename(wanted);
    if (strcmp(last, id) == 0) /* a folder of steps has named it after the launch already */
        return g_strdup_printf("%.*s.%d", length, wanted, index + 1);
    /* "." and ".." cannot take a suffix, so the next run goes inside. */
    const char *joint = last[strspn(last, ".")] ? "." : "/pwrwrap-";
    return g_strdup_printf(index > 1 ? "%.*s%s%s.%d" : "%.*s%s%s", length, wanted, joint, id,
                           index);
}

int pw_claim_folder(const char *wanted, const struct pw_launch *launch, struct pw_claim *claim,
                    struct pw_error *error)
{
    for (int index = 0; index < MAX_CANDIDATES; index++) {
        *claim = (struct pw_claim){.dir = candidate(wanted, launch->id, index), .moved = index > 0};
        enum outcome outcome = claim_for_launch(launch, claim, error);
        if (outcome == CLAIMED)
            outcome = claim_for_node(launch, claim, error);
        if (outcome == CLAIMED)
            return 0;
        g_clear_pointer(&claim->dir, g_free);
        if (outcome == FAILED)
            return -1;
    }
    return pw_fail(error, 0, "%d folders of this launch hold runs already", MAX_CANDIDATES);
}

bool pw_claim_summary(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, ".summary-printed", NULL);
    return create_claim(path, "") == 0;
}
