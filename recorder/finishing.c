#include "recorder/finishing.h"

#include "common/clock.h"
#include "common/install_paths.h"

#include <errno.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* MPI_Finalize begins with a barrier, which a loading finisher would hold up. Then it mostly
 * sleeps. */
#define EARLY_START_DELAY_NS (3 * PW_NS_PER_MS)

static struct {
    int64_t due_ns; /* 0 until it is planned, and INT64_MAX once that has passed */
    pid_t pid;      /* 0 unless it has started */
    int socket_fd;
} early;

struct command {
    char path[PATH_MAX];
    char *words[6];
    char **environment; /* for the caller to free */
};

static int make_command(const struct pw_recorder *recorder, char *hearing, struct command *command,
                        struct pw_error *error)
{
    *command = (struct command){
        .words = {command->path, recorder->claim.dir, recorder->claim.spool_path, hearing,
                  recorder->recording.options.has_node_files ? "node" : NULL}};
    if (pw_install_path(PW_FINISHER_FILE, PW_THIS_PROGRAM, command->path, error) < 0)
        return -1;
    /* Else it starts a thread for each core. */
    command->environment = g_environ_setenv(g_get_environ(), "OPENBLAS_NUM_THREADS", "1", TRUE);
    return 0;
}

static pid_t spawn(const struct command *command, int stdin_fd)
{
    pid_t pid;
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return 0;
    bool has_started =
        posix_spawn_file_actions_adddup2(&actions, stdin_fd, STDIN_FILENO) == 0 &&
        posix_spawn_file_actions_addclose(&actions, PW_RECORDER_LISTEN_FD) == 0 &&
        posix_spawn(&pid, command->path, &actions, NULL, command->words, command->environment) == 0;
    posix_spawn_file_actions_destroy(&actions);
    return has_started ? pid : 0;
}

static void start_early(const struct pw_recorder *recorder)
{
    struct command command;
    int ends[2];
    if (make_command(recorder, "later", &command, NULL) == 0 &&
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        early.pid = spawn(&command, ends[1]);
        early.socket_fd = ends[0];
        close(ends[1]);
    }
    g_strfreev(command.environment);
}

void pw_finisher_plan_early_start(void)
{
    if (!early.due_ns)
        early.due_ns = pw_now_ns() + EARLY_START_DELAY_NS;
}

int64_t pw_finisher_start_if_due(const struct pw_recorder *recorder)
{
    if (!early.due_ns)
        return INT64_MAX;
    if (pw_now_ns() >= early.due_ns) {
        early.due_ns = INT64_MAX;
        start_early(recorder);
    }
    return early.due_ns;
}

/* The recorder stays until the end: a merge, and a rank whose container it is in, wait for that.
 * Returns if the finisher has gone without reading the message, as one does that cannot load. */
static void leave_to_early_finisher(bool has_listener)
{
    char byte = 0;
    if (pw_link_send(early.socket_fd, &byte, 1, has_listener ? STDOUT_FILENO : -1) < 0 ||
        read(early.socket_fd, &byte, 1) != 1)
        return;
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    waitpid(early.pid, NULL, 0);
    _exit(EXIT_SUCCESS);
}

int pw_finish(const struct pw_recorder *recorder, bool has_listener, struct pw_error *error)
{
    struct command command;
    if (early.pid > 0)
        leave_to_early_finisher(has_listener);
    if (make_command(recorder, has_listener ? "heard" : "unheard", &command, error) < 0)
        return -1;
    execve(command.path, command.words, command.environment);
    pw_fail(error, errno, "cannot run %s", command.path);
    g_strfreev(command.environment);
    return -1;
}
