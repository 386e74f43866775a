/* pwrwrap-recorder: measures one node for one launch. pwrwrap starts it, with the socket open.
 * Given a connected socket instead, it relays the readings of some GPUs to the recorder there.
 *
 * It links no HDF5, so that it starts fast and stays small. When the ranks have gone,
 * pwrwrap-finisher turns the spool into files, just as a recovery would read it. */
#include "common/file.h"
#include "recorder/finishing.h"
#include "recorder/heap.h"
#include "recorder/relays/remote_nvml.h"
#include "recorder/session.h"
#include "sensors/energy/passed_counters.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

/* Among them are pipes whose end the launcher waits for. */
static void close_inherited_descriptors(void)
{
    PW_EACH_NAME (name, AT_FDCWD, "/proc/self/fd", "[0-9]*") {
        int fd = (int)strtol(name, NULL, 10);
        if (fd > PW_RECORDER_LISTEN_FD && !pw_is_passed_counter(fd))
            close(fd);
    }
}

/* Each rank takes a descriptor, and one more for each counter. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* -1 if it is no socket. */
static int is_listening(int fd)
{
    int listening = 0;
    socklen_t size = sizeof listening;
    return getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) < 0 ? -1 : listening;
}

int main(void)
{
    static struct pw_recorder recorder;
    struct pw_error error;
    int waiter_fd;
    if (is_listening(PW_RECORDER_LISTEN_FD) < 0) {
        fputs("pwrwrap-recorder is started by pwrwrap\n", stderr);
        return EXIT_FAILURE;
    }
    dup2(STDOUT_FILENO, STDERR_FILENO); /* both lead nowhere from here on */
    close_inherited_descriptors();
    if (!is_listening(PW_RECORDER_LISTEN_FD))
        return pw_relay_serve(PW_RECORDER_LISTEN_FD);
    allow_many_descriptors();
    pw_tune_recorder_heap();
    if (!pw_session_run(&recorder, PW_RECORDER_LISTEN_FD, &waiter_fd))
        return EXIT_FAILURE;
    if (waiter_fd >= 0) {
        dup2(waiter_fd, STDOUT_FILENO);
        dup2(waiter_fd, STDERR_FILENO); /* for the loader, if the finisher does not start */
        close(waiter_fd);
    }
    if (pw_recorder_save(&recorder, &error) == 0)
        pw_finish(&recorder, waiter_fd >= 0, &error);
    dprintf(STDOUT_FILENO, "pwrwrap: warning: %s; the run is incomplete\n", error.text);
    return EXIT_FAILURE;
}
