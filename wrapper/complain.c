#include "wrapper/complain.h"

#include "common/clock.h"
#include "common/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Long enough for ranks to start, and for a launcher to end a job in which one has failed. */
enum { PATIENCE_MS = 2000, RETRY_MS = 5 };

/* Keeps the name taken until the node's other ranks have seen it. */
static void wait_for_peers(int listen_fd, int peers)
{
    struct pollfd watched = {.fd = listen_fd, .events = POLLIN};
    listen(listen_fd, SOMAXCONN);
    while (peers-- > 0 && poll(&watched, 1, PATIENCE_MS) > 0)
        close(accept(listen_fd, NULL, NULL));
}

/* Exiting before the speaker has spoken could get it killed. It listens once it has. */
static void wait_for_speaker(const char *name)
{
    for (int waited_ms = 0; waited_ms < PATIENCE_MS; waited_ms += RETRY_MS) {
        int fd = pw_link_connect(name);
        if (fd >= 0) {
            close(fd);
            return;
        }
        pw_sleep_ms(RETRY_MS);
    }
}

void pw_complain(const struct pw_launch *launch, enum pw_reach reach, const char *message)
{
    if (launch->rank != launch->local_rank) { /* not on the first node, which goes first */
        pw_sleep_ms(PATIENCE_MS);
        if (reach == PW_WHOLE_JOB)
            return;
    }
    char name[PW_SOCKET_NAME_SIZE];
    snprintf(name, sizeof name, "pwrwrap-%u-%016" PRIx64 "-said", geteuid(),
             pw_hash_text(launch->key, message));
    int fd = pw_link_bind(name);
    if (fd < 0 && errno == EADDRINUSE) {
        wait_for_speaker(name);
        return;
    }
    fprintf(stderr, "pwrwrap: %s\n", message);
    if (fd >= 0) {
        wait_for_peers(fd, (launch->local_size ? launch->local_size : launch->size) - 1);
        close(fd);
    }
}
