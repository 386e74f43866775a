#include "analysis/ledger/add/readers.h"

#include "analysis/merge/merge.h"
#include "common/file.h"
#include "format/schema/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_READERS = 4, FOLDERS_PER_READER = 128, PIPE_BYTES = 1 << 20, NO_GROUP = 65534 };
enum { MOST_MINUTES = 30, MOST_ANSWER_BYTES = 1 << 30 };

/* It answers for each of its folders in turn. */
struct reader {
    pid_t pid; /* 0 if it is not running */
    int fd;
    guint next, end;
};

/* It is followed by a packed entry, or by the text of a failure. */
struct answer {
    guint32 size, is_entry;
};

struct pw_readers {
    const GArray *folders;
    GArray *running; /* struct reader, in the order of their folders */
    guint assigned_count, most_running;
};

static const struct pw_ledger_folder *folder_at(const struct pw_readers *readers, guint index)
{
    return PW_ROW(struct pw_ledger_folder, readers->folders, index);
}

/* In the reader's process. */

static void close_all_but(int kept_fd)
{
    PW_EACH_NAME (name, AT_FDCWD, "/proc/self/fd", "[0-9]*") {
        int fd = (int)strtol(name, NULL, 10);
        if (fd != kept_fd)
            close(fd);
    }
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        open("/dev/null", O_RDWR);
}

/* The path may lead elsewhere by now. Returns a descriptor, or a negative errno. */
static int open_same_folder(const struct pw_ledger_folder *folder)
{
    struct stat status;
    int fd = open(folder->path, O_PATH | O_DIRECTORY);
    if (fd < 0 || fstat(fd, &status) < 0)
        return -errno;
    return status.st_dev == folder->device && status.st_ino == folder->inode ? fd : -ESTALE;
}

/* Returns 0 or an errno. */
static int become(uid_t uid)
{
    if (geteuid() != 0 || uid == 0)
        return 0;
    const struct passwd *user = getpwuid(uid);
    gid_t gid = user ? user->pw_gid : NO_GROUP;
    bool has_failed = (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) < 0 ||
                      setgid(gid) < 0 || setuid(uid) < 0;
    return has_failed ? errno : 0;
}

/* The merge has called the folder ".". */
static const char *without_folder(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, " ./", -1);
    g_autofree char *joined = g_strjoinv(" ", parts);
    return g_str_has_prefix(joined, ". ") ? pw_intern_printf("it%s", joined + 1)
                                          : g_intern_string(joined);
}

/* From inside the folder, since its owner may not be allowed the way there. */
static struct pw_entry *read_folder(int fd, struct pw_error *error)
{
    if (fd < 0 || fchdir(fd) < 0) {
        pw_fail(error, fd < 0 ? -fd : errno, "it cannot be opened");
        return NULL;
    }
    g_autoptr(pw_job) job = pw_merge_read_only(".", error);
    return job ? pw_entry_of(job, error) : NULL;
}

static void send_answer(int fd, const struct pw_entry *entry, const char *failure)
{
    g_autoptr(GByteArray) bytes = g_byte_array_set_size(g_byte_array_new(), sizeof(struct answer));
    if (entry)
        pw_pack_object(bytes, entry, &pw_entry_schema);
    else
        g_byte_array_append(bytes, (const guint8 *)failure, (guint)strlen(failure));
    struct answer answer = {bytes->len - sizeof answer, entry != NULL};
    memcpy(bytes->data, &answer, sizeof answer);
    if (pw_write_all(fd, bytes->data, bytes->len) < 0)
        _exit(EXIT_FAILURE);
}

static _Noreturn void serve(const struct pw_ledger_folder *folders, guint count, int answer_fd)
{
    int fds[FOLDERS_PER_READER];
    close_all_but(answer_fd);
    for (guint i = 0; i < count; i++)
        fds[i] = open_same_folder(&folders[i]);
    int errnum = become(folders->reader);
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* which a change of identity would clear */
    for (guint i = 0; i < count; i++) {
        struct pw_error error = {""};
        g_autoptr(pw_entry) entry = errnum ? NULL : read_folder(fds[i], &error);
        if (errnum)
            pw_fail(&error, errnum, "it cannot be read as its owner");
        send_answer(answer_fd, entry, without_folder(error.text));
    }
    _exit(EXIT_SUCCESS);
}

/* In the ledger's process. */

static int start(const struct pw_readers *readers, struct reader *reader, struct pw_error *error)
{
    int fds[2];
    if (pipe(fds) < 0)
        return pw_fail(error, errno, "no reader can be started");
    fcntl(fds[0], F_SETPIPE_SZ, PIPE_BYTES);
    pid_t pid = fork();
    if (pid == 0)
        serve(folder_at(readers, reader->next), reader->end - reader->next, fds[1]);
    int errnum = errno;
    close(fds[1]);
    if (pid < 0) {
        close(fds[0]);
        return pw_fail(error, errnum, "no reader can be started");
    }
    reader->pid = pid;
    reader->fd = fds[0];
    return 0;
}

static void stop(struct reader *reader)
{
    if (reader->pid == 0)
        return;
    kill(reader->pid, SIGKILL);
    waitpid(reader->pid, NULL, 0);
    close(reader->fd);
    reader->pid = 0;
}

/* Few folders are shared out too, since each may be a long merge. */
static void start_more(struct pw_readers *readers)
{
    guint count = readers->folders->len;
    guint most = CLAMP(count / readers->most_running, 1, FOLDERS_PER_READER);
    while (readers->running->len < readers->most_running && readers->assigned_count < count) {
        struct reader reader = {.next = readers->assigned_count, .end = readers->assigned_count};
        while (reader.end < MIN(count, reader.next + most) &&
               folder_at(readers, reader.end)->reader == folder_at(readers, reader.next)->reader)
            reader.end++;
        readers->assigned_count = reader.end;
        start(readers, &reader, NULL); /* it is tried again when its turn comes */
        g_array_append_val(readers->running, reader);
    }
}

static int receive(int fd, void *data, size_t size, struct pw_error *error)
{
    for (size_t done = 0; done < size;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, MOST_MINUTES * 60000) == 0)
            return pw_fail(error, 0,
                           "it takes over %d minutes to read; merge it with pwrwrap-merge",
                           MOST_MINUTES);
        ssize_t got = read(fd, (char *)data + done, size - done);
        if (got == 0 || (got < 0 && errno != EINTR))
            return pw_fail(error, 0, "it is damaged, or too large: its reader has died");
        done += (size_t)MAX(got, 0);
    }
    return 0;
}

static struct pw_entry *unpack(const char *bytes, size_t size, struct pw_error *error)
{
    g_autoptr(pw_entry) entry = pw_entry_create();
    if (pw_unpack_object(&(struct pw_bytes){(const guint8 *)bytes, size}, entry,
                         &pw_entry_schema) &&
        pw_entry_is_sound(entry))
        return g_steal_pointer(&entry);
    pw_fail(error, 0, "it is damaged: its figures are out of range");
    return NULL;
}

/* Stops the reader if it cannot go on. */
static struct pw_entry *receive_entry(struct reader *reader, struct pw_error *error)
{
    struct answer answer = {0};
    g_autofree char *bytes = NULL;
    if (receive(reader->fd, &answer, sizeof answer, error) == 0) {
        bytes = answer.size <= MOST_ANSWER_BYTES ? g_try_malloc0(answer.size + 1) : NULL;
        if (!bytes)
            pw_fail(error, 0, "it is too large");
    }
    if (!bytes || receive(reader->fd, bytes, answer.size, error) < 0) {
        stop(reader);
        return NULL;
    }
    if (answer.is_entry)
        return unpack(bytes, answer.size, error);
    pw_fail(error, 0, "%s", bytes);
    return NULL;
}

struct pw_entry *pw_readers_next(struct pw_readers *readers, struct pw_error *error)
{
    start_more(readers);
    struct reader *reader = PW_ROW(struct reader, readers->running, 0);
    bool is_running = reader->pid > 0 || start(readers, reader, error) == 0;
    struct pw_entry *entry = is_running ? receive_entry(reader, error) : NULL;
    if (++reader->next == reader->end) {
        stop(reader);
        g_array_remove_index(readers->running, 0);
    }
    return entry;
}

struct pw_readers *pw_readers_create(const GArray *folders)
{
    struct pw_readers *readers = g_new(struct pw_readers, 1);
    *readers = (struct pw_readers){folders, PW_ARRAY_OF(struct reader),
                                   .most_running = MIN(g_get_num_processors(), MOST_READERS)};
    return readers;
}

void pw_readers_destroy(struct pw_readers *readers)
{
    if (!readers)
        return;
    PW_EACH (struct reader, reader, readers->running)
        stop(reader);
    g_array_unref(readers->running);
    g_free(readers);
}
