#include "common/text/command.h"

#include "common/clock.h"

#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 20 };

static bool read_to_end(int fd, int64_t deadline_ns, GString *output)
{
    char block[4096];
    for (int64_t left_ns; (left_ns = deadline_ns - pw_now_ns()) > 0 && output->len < MOST_BYTES;) {
        if (poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left_ns / PW_NS_PER_MS) + 1) <= 0)
            continue;
        ssize_t size = read(fd, block, sizeof block);
        if (size <= 0)
            return size == 0;
        g_string_append_len(output, block, size);
    }
    return false;
}

char *pw_command_output(const char *const *words, int timeout_ms)
{
    GPid pid;
    int fd;
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL;
    if (!g_spawn_async_with_pipes(NULL, (char **)words, NULL, flags, NULL, NULL, &pid, NULL, &fd,
                                  NULL, NULL))
        return NULL;
    GString *output = g_string_new(NULL);
    bool has_ended = read_to_end(fd, pw_now_ns() + timeout_ms * PW_NS_PER_MS, output);
    close(fd);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return g_string_free(output, !has_ended);
}
