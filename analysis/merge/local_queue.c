#include "analysis/merge/local_queue.h"

#include "common/rows.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct peer {
    pid_t pid;
    int fd;
};

static GArray *peers; /* by their number in the queue; a child has only the first */

/* A failure ends the connection, so that the rest of a message is not taken for the next. */
static bool transfer(int peer, void *data, size_t size, bool sends)
{
    int fd = PW_ROW(struct peer, peers, peer)->fd;
    for (size_t done = 0; done < size;) {
        ssize_t count = sends ? send(fd, (char *)data + done, size - done, MSG_NOSIGNAL)
                              : recv(fd, (char *)data + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            shutdown(fd, SHUT_RDWR);
            return false;
        }
        done += (size_t)MAX(count, 0);
    }
    return true;
}

static void send_message(int to, const GByteArray *message)
{
    guint size = message->len;
    if (transfer(to, &size, sizeof size, true))
        transfer(to, message->data, size, true);
}

static GByteArray *receive_message(int from)
{
    guint size;
    if (!transfer(from, &size, sizeof size, false))
        return NULL;
    g_autoptr(GByteArray) message = g_byte_array_set_size(g_byte_array_new(), size);
    return transfer(from, message->data, size, false) ? g_steal_pointer(&message) : NULL;
}

static _Noreturn void serve(int fd, const struct pw_work *work)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (guint i = 1; i < peers->len; i++)
        close(PW_ROW(struct peer, peers, i)->fd);
    PW_ROW(struct peer, peers, 0)->fd = fd;
    pw_work_queue_serve(&(struct pw_work_queue){0, send_message, receive_message}, work);
    _exit(EXIT_SUCCESS);
}

static bool start_child(const struct pw_work *work)
{
    int fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds) < 0)
        return false;
    pid_t pid = fork();
    close(fds[pid == 0 ? 0 : 1]);
    if (pid == 0)
        serve(fds[1], work);
    if (pid < 0)
        close(fds[0]);
    else
        PW_APPEND(peers, struct peer, pid, fds[0]);
    return pid > 0;
}

void pw_work_locally(int process_count, const GPtrArray *tasks, const struct pw_work *work)
{
    peers = PW_APPEND(PW_ARRAY_OF(struct peer), struct peer, .fd = -1);
    while ((int)peers->len < process_count && start_child(work))
        continue;
    struct pw_work_queue queue = {(int)peers->len, send_message, receive_message};
    pw_work_queue_lead(&queue, tasks, work);
    pw_work_queue_close(&queue);
    for (guint i = 1; i < peers->len; i++) {
        close(PW_ROW(struct peer, peers, i)->fd);
        waitpid(PW_ROW(struct peer, peers, i)->pid, NULL, 0);
    }
    g_clear_pointer(&peers, g_array_unref);
}
