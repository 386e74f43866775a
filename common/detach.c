#include "common/detach.h"

#include "common/namespaces.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 65536 };

struct call {
    void (*function)(void *);
    void *argument;
};

/* A fork that runs no handlers. wait passes over a child whose exit signal is not SIGCHLD. */
static pid_t copy_process(int exit_signal)
{
    pid_t pid = (pid_t)syscall(SYS_clone, exit_signal, 0, 0, 0, 0);
    if (pid < 0 && errno == EINVAL) /* qemu-user emulates no other */
        pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    return pid;
}

static _Noreturn void leave(void)
{
    for (;;)
        syscall(SYS_exit_group, 0);
}

static void close_all_descriptors(void)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, 0, ~0U, 0) == 0)
        return;
#endif
    for (int fd = 0; fd < MOST_DESCRIPTORS; fd++)
        close(fd);
}

/* Stays between a container's first process and our orphans, until the container ends. It must
 * neither exec nor exit: exec would make it an ordinary child, and an exit raises SIGCHLD in a
 * parent that has called exec since. */
static _Noreturn void keep_orphans(void)
{
    setsid();
    close_all_descriptors();
    for (;;)
        if (wait(NULL) < 0)
            pause();
}

static pid_t start_child(struct call call, bool keeps_orphans)
{
    sigset_t all, saved;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &saved);
    pid_t pid = copy_process(0);
    if (pid != 0) {
        sigprocmask(SIG_SETMASK, &saved, NULL);
        return pid;
    }
    prctl(PR_SET_CHILD_SUBREAPER, keeps_orphans, 0, 0, 0);
    call.function(call.argument);
    if (keeps_orphans)
        keep_orphans();
    leave();
}

static int run_below_first_process(struct call call)
{
    int done[2];
    char nothing;
    if (pipe2(done, O_CLOEXEC) < 0)
        return -1;
    pid_t pid = start_child(call, true);
    close(done[1]);
    TEMP_FAILURE_RETRY(read(done[0], &nothing, 1));
    close(done[0]);
    return pid < 0 ? -1 : 0;
}

/* Orphans pass a subreaper by if it is none for the moment. */
static int run_and_wait(struct call call)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper, 0, 0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0);
    pid_t pid = start_child(call, false);
    if (pid > 0)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, __WALL));
    prctl(PR_SET_CHILD_SUBREAPER, is_subreaper, 0, 0, 0);
    return pid < 0 ? -1 : 0;
}

int pw_run_unseen(void (*function)(void *), void *argument)
{
    if (pw_children_get_other_pid_namespace()) { /* it would end with our child */
        errno = ECHILD;
        return -1;
    }
    struct call call = {function, argument};
    return getpid() == 1 ? run_below_first_process(call) : run_and_wait(call);
}

void pw_fork_detached(void (*function)(void *), void *argument)
{
    setsid();
    if (copy_process(SIGCHLD) != 0)
        return;
    function(argument);
    leave();
}

static void fork_detached(void *argument)
{
    const struct call *call = argument;
    pw_fork_detached(call->function, call->argument);
}

int pw_start_detached(void (*function)(void *), void *argument)
{
    return pw_run_unseen(fork_detached, &(struct call){function, argument});
}
